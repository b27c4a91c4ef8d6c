import { minutesAgo, node, object, ownedBy, pod, podSpec } from '../support/builders.js';

export const REFUSED = {
  conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', lastTransitionTime: minutesAgo(14) }],
};

export const tainted = (name) => node(name, { taints: [{ key: 'pool', value: 'gpu', effect: 'NoSchedule' }] });

export const stuck = (name, fields = {}) => pod(name, { status: REFUSED, ...fields });

/** Any workload whose pods carry `app=NAME`. `spec` describes its pod. */
export function workload(kind, name, { replicas, controls, ...spec } = {}) {
  const labels = { app: name.split('/').at(-1) };
  const isBatch = kind === 'Job' || kind === 'CronJob';
  const template = { metadata: { labels }, spec: podSpec({ ...spec, ...(isBatch && { restartPolicy: 'Never' }) }) };
  if (kind === 'CronJob')
    return object(kind, name, { spec: { schedule: '0 0 1 1 *', jobTemplate: { spec: { template } } } });
  if (kind === 'Job') return object(kind, name, { spec: { template, ...controls } });
  return object(kind, name, { spec: { replicas, selector: { matchLabels: labels }, template, ...controls } });
}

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

export const claim = (name, spec = {}) =>
  object('PersistentVolumeClaim', name, {
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } }, ...spec },
  });

export const mounting = (claimName) => ({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });
