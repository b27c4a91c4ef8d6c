import { delimiter, dirname, join } from 'node:path';
import { ROOT } from '../../../scripts/lib/paths.js';
import { outputOf, run, start } from '../../support/run.js';
import { ControlPlane } from './control-plane.js';
import { Stage } from './stage.js';
import { StandIns } from './stand-ins.js';
import { addUser } from './users.js';
import { waitFor } from './wait.js';

const isRefused = ({ spec, status }) =>
  !spec.nodeName && status.conditions?.some(({ type, status }) => type === 'PodScheduled' && status === 'False');

/** A control plane with its stand-ins, and what a test does to it. See index.ts. */
export class Cluster extends ControlPlane {
  async start() {
    await super.start();
    this.standIns = new StandIns(this.api);
    this.stage = new Stage(this.api, this.standIns, this.options.controllers !== false);
    if (this.options.standIns !== false) this.standIns.start();
  }

  async stop() {
    try {
      await this.standIns?.stop();
    } finally {
      await super.stop();
    }
  }

  create(...manifests) {
    return this.stage.create(manifests.flat());
  }

  clear() {
    this.workspace.assertRunning();
    return this.stage.clear();
  }

  user(rights = {}) {
    return addUser(this, rights);
  }

  async pods(reference) {
    const [, namespace = 'shop', which] = /^(?:([a-z0-9-]+)\/)?(.*)$/.exec(reference);
    const query = which.includes('=') ? { labelSelector: which } : { fieldSelector: `metadata.name=${which}` };
    return (await this.api.list('Pod', { namespace, ...query })).filter(({ metadata }) => !metadata.deletionTimestamp);
  }

  refusedPod(reference) {
    return waitFor(`the scheduler to refuse ${reference}`, async () => (await this.pods(reference)).find(isRefused));
  }

  boundPods(reference, count = 1) {
    return waitFor(`${reference} to be bound`, async () => {
      const pods = await this.pods(reference);
      return pods.length >= count && pods.every(({ spec }) => spec.nodeName) && pods;
    });
  }

  /** What a shell needs to reach this cluster, with kubectl and the plugin on its PATH. */
  env(kubeconfig = this.kubeconfig) {
    const PATH = [this.bin, ROOT, dirname(process.execPath), process.env.PATH].join(delimiter);
    return { PATH, KUBECONFIG: kubeconfig, KUBECACHEDIR: join(this.workspace.dir, 'kubectl-cache') };
  }

  kubectl(args, options?) {
    return run('kubectl', args, this.#runOptions(options));
  }

  startPlugin(args, options?) {
    return start('kubectl', ['why-pending', ...args], this.#runOptions(options));
  }

  plugin(args, options?) {
    return this.startPlugin(args, options).done;
  }

  async report(args, options?) {
    const { stdout, stderr, code } = await this.plugin([...args, '-o', 'json'], options);
    if (!stdout) throw new Error(`The plugin exited with ${code} and no report:\n${stderr}`);
    return JSON.parse(stdout);
  }

  async runFix({ commands }, options?) {
    for (const command of commands) await outputOf(run('sh', ['-ec', command], this.#runOptions(options)));
  }

  #runOptions({ user, env, ...rest } = {}) {
    return { ...rest, env: { ...this.env(user?.kubeconfig), ...env } };
  }
}
