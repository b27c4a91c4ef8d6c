import { admit } from '../../src/simulate/admission.js';
import { object, ownedBy, pod, podSpec, snapshotOf } from './builders.js';

/** A workload whose pods are labelled `app=NAME`. `spec` is as for `pod`; `rest` goes into the workload's own spec. */
export function workload(kind, name, spec = {}, { labels, annotations, metadata, status, ...rest } = {}) {
  const podLabels = { app: name.split('/').at(-1) };
  const isJob = kind === 'Job' || kind === 'CronJob';
  const template = {
    metadata: { labels: podLabels },
    spec: podSpec(isJob ? { restartPolicy: 'Never', ...spec } : spec),
  };
  const specs = {
    Job: { template },
    CronJob: { schedule: '0 0 1 1 *', jobTemplate: { spec: { template } } },
    ReplicationController: { selector: podLabels, template },
    StatefulSet: { serviceName: podLabels.app, selector: { matchLabels: podLabels }, template },
  };
  const own = specs[kind] ?? { selector: { matchLabels: podLabels }, template };
  return object(kind, name, { labels, annotations, metadata, spec: { ...own, ...rest }, ...(status && { status }) });
}

/** A pod of `owner` as admission leaves it. */
function podOf(owner, name, fields, cluster) {
  const { metadata, spec } = owner.spec.template;
  const { nodeName, labels, ...rest } = fields;
  const made = pod(`${owner.metadata.namespace}/${name}`, {
    owner,
    labels: { ...metadata.labels, ...labels },
    nodeName,
  });
  const admitted = admit({ ...made, spec: { ...spec, ...rest } }, snapshotOf(cluster));
  return { ...made, spec: JSON.parse(JSON.stringify({ ...admitted.spec, nodeName })) };
}

/** A Deployment's ReplicaSet of one revision, `NAME-rNUMBER`. */
export const replicaSet = (deployment, number, { status, ...spec } = {}) =>
  object('ReplicaSet', `${deployment.metadata.namespace}/${deployment.metadata.name}-r${number}`, {
    annotations: { 'deployment.kubernetes.io/revision': String(number) },
    metadata: ownedBy(deployment),
    spec: { template: deployment.spec.template, ...spec },
    ...(status && { status }),
  });

/** That ReplicaSet, and a pod for each of `nodes`; undefined leaves that pod Pending. */
export function revision(deployment, number, nodes, cluster = []) {
  const owner = replicaSet(deployment, number);
  const labels = { 'pod-template-hash': `r${number}` };
  return [
    owner,
    ...nodes.map((nodeName, i) => podOf(owner, `${owner.metadata.name}-${i}`, { nodeName, labels }, cluster)),
  ];
}

/** The workload with what its controller has made: a pod for each of `nodes`, Pending where that is undefined. */
export function deployed(owner, nodes = [undefined], { cluster = [], ...fields } = {}) {
  if (owner.kind === 'Deployment') return [owner, ...revision(owner, 1, nodes, cluster)];
  return [
    owner,
    ...nodes.map((nodeName, i) => podOf(owner, `${owner.metadata.name}-${i}`, { nodeName, ...fields }, cluster)),
  ];
}

/** The objects, with each ReplicaSet among them saying that the API server refuses its pods. */
export const refusedBy = (message, objects) =>
  objects.map((each) =>
    each.kind === 'ReplicaSet'
      ? {
          ...each,
          status: { conditions: [{ type: 'ReplicaFailure', status: 'True', reason: 'FailedCreate', message }] },
        }
      : each,
  );
