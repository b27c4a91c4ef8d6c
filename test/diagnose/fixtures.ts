import { node, object, ownedBy, pod, refused } from '../support/builders.js';
import { workload as anyWorkload } from '../support/workloads.js';

export { claim, mounting } from '../support/volumes.js';

export const tainted = (name) => node(name, { taints: [{ key: 'pool', value: 'gpu', effect: 'NoSchedule' }] });

export const stuck = (name, fields = {}) => pod(name, { status: refused(undefined, { minutes: 14 }), ...fields });

/** With `replicas` beside the fields of its pod. */
export const workload = (kind, name, { replicas, ...spec } = {}) => anyWorkload(kind, name, spec, { replicas });

/** A Deployment, its ReplicaSet, and pods that the scheduler has refused. */
export function stuckDeployment(name, replicas, spec = {}) {
  const deployment = workload('Deployment', name, { replicas, ...spec });
  const replicaSet = object('ReplicaSet', `${name}-5d8f`, { metadata: ownedBy(deployment), spec: deployment.spec });
  const { labels } = deployment.spec.template.metadata;
  const pods = Array.from({ length: replicas }, (_, i) =>
    stuck(`${name}-5d8f-${i}`, { labels, owner: replicaSet, ...spec }),
  );
  return [deployment, replicaSet, ...pods];
}
