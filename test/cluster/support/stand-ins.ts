import { setTimeout as sleep } from 'node:timers/promises';
import { ignoring } from './api.js';
import { tendPod } from './kubelet.js';
import { tendClaim } from './provisioner.js';

const HANDS_OFF_KEY = 'why-pending.test/hands-off';

/** Annotations for a pod or claim that the stand-ins must leave as the test wrote it. */
export const HANDS_OFF = { [HANDS_OFF_KEY]: 'true' };

const DUTIES = { Pod: tendPod, PersistentVolumeClaim: tendClaim };

/** Runs the stand-ins for the kubelet and the provisioner, round after round. */
export class StandIns {
  #turn = Promise.resolve();
  #stopped = false;
  #running;

  constructor(readonly api) {}

  start() {
    this.#running = this.#run().catch((error) => error);
  }

  /** Throws what broke a stand-in, if anything did. */
  async stop() {
    this.#stopped = true;
    const error = await this.#running;
    if (error) throw error;
  }

  /** Runs `action` while no round does. */
  alone(action) {
    const result = this.#turn.then(action);
    this.#turn = result.catch(() => {});
    return result;
  }

  async #run() {
    while (!this.#stopped) {
      await this.alone(() => this.#round());
      await sleep(150);
    }
  }

  async #round() {
    for (const [kind, tend] of Object.entries(DUTIES)) {
      const objects = (await this.api.list(kind)).filter(({ metadata }) => !metadata.annotations?.[HANDS_OFF_KEY]);
      // An object may have gone, changed or been served since it was listed.
      await Promise.all(objects.map((found) => tend(this.api, found).catch(ignoring(404, 409))));
    }
  }
}
