import { minutesAgo, node } from './builders.js';

/** The pod, deleted so that its grace period ended `minutes` ago. */
export const terminating = (pod, minutes = 10, metadata = {}) => ({
  ...pod,
  metadata: { ...pod.metadata, deletionTimestamp: minutesAgo(minutes), ...metadata },
});

export const unready = (pod) => ({
  ...pod,
  status: { ...pod.status, conditions: [{ type: 'Ready', status: 'False' }] },
});

export const unreachable = (name, { taints = [], ...fields } = {}) =>
  node(name, {
    taints: [{ key: 'node.kubernetes.io/unreachable', effect: 'NoSchedule' }, ...taints],
    status: { conditions: [{ type: 'Ready', status: 'Unknown', lastTransitionTime: minutesAgo(15) }] },
    ...fields,
  });
