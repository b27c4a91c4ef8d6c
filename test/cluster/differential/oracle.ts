/**
 * Gets the real scheduler's verdict on every node from one plugin at a time. The scheduler runs a profile for each
 * plugin, and a copy of the pod goes through each. Its extender is shown the nodes that passed: it notes them and
 * refuses them all, so nothing is ever bound and the cluster stays as it was.
 */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { RULE_NAMES } from '../../../src/model/report.js';
import { waitFor } from '../support/index.js';

/** The default filters together, without preemption. */
export const WHOLE_PROFILE = 'default-scheduler';

const FIRST_MINOR = { DynamicResources: 34, NodeDeclaredFeatures: 36 };
const NONE = { disabled: [{ name: '*' }] };

const profileOf = (rule) => `only-${rule.toLowerCase()}`;
const conditionOf = ({ status }) => status.conditions?.find(({ type }) => type === 'PodScheduled');

export class Oracle {
  #passed = new Map();
  #serial = 0;
  #extender = createServer(async (request, response) => {
    const { Pod, NodeNames } = await json(request);
    this.#passed.set(Pod.metadata.name, NodeNames);
    response.end(JSON.stringify({ NodeNames: [] }));
  });

  constructor(
    readonly cluster,
    readonly asked = RULE_NAMES,
  ) {}

  /** NodeName is left out: a pod that it could reject never reaches the scheduler. */
  get rules() {
    return this.asked.filter((rule) => rule !== 'NodeName' && this.cluster.minor >= (FIRST_MINOR[rule] ?? 0));
  }

  async start() {
    await once(this.#extender.listen(0, '127.0.0.1'), 'listening');
    const alone = (rule) => ({ ...NONE, enabled: ['PrioritySort', rule, 'DefaultBinder'].map((name) => ({ name })) });
    await this.cluster.startScheduler({
      profiles: [
        { schedulerName: WHOLE_PROFILE, plugins: { postFilter: NONE } },
        ...this.rules.map((rule) => ({
          schedulerName: profileOf(rule),
          plugins: { multiPoint: alone(rule), postFilter: NONE },
        })),
      ],
      extenders: [
        {
          urlPrefix: `http://127.0.0.1:${this.#extender.address().port}`,
          filterVerb: 'filter',
          nodeCacheCapable: true,
        },
      ],
    });
  }

  stop() {
    this.#extender.close();
    this.#extender.closeAllConnections();
  }

  /** `{ pod, accepted }`: the pod as admitted, with the scheduler's message, and the nodes that each rule accepts. */
  async ask({ metadata: { namespace, labels }, spec }) {
    const { api } = this.cluster;
    const id = `probe-${this.#serial++}`;
    const copyFor = (schedulerName) => ({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: `${id}-${schedulerName}`, namespace, labels },
      spec: { ...spec, schedulerName },
    });
    const copies = [WHOLE_PROFILE, ...this.rules.map(profileOf)].map(copyFor);
    await Promise.all(copies.map((copy) => api.create(copy)));
    const judged = [];
    for (const copy of copies) judged.push(await this.refused(copy));
    await Promise.all(copies.map((copy) => api.remove(copy)));
    const accepted = this.rules.map((rule) => [rule, (this.#passed.get(`${id}-${profileOf(rule)}`) ?? []).toSorted()]);
    return { pod: judged[0], accepted: Object.fromEntries(accepted) };
  }

  refused(pod) {
    return waitFor(`the scheduler's verdict on ${pod.metadata.name}`, async () => {
      const live = await this.cluster.api.reread(pod);
      return conditionOf(live) && live;
    });
  }
}
