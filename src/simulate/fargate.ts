// Fargate takes the pods that a profile selects, and makes a node for each.
import { own } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { Node, Pod } from '../model/kube/index.js';
import { asSimulated, claimNamesOf, controllerOf, schedulerOf } from '../model/pods.js';
import { amountOf } from '../model/quantity.js';
import { podRequests } from '../model/requests.js';
import type { Snapshot } from '../model/snapshot.js';
import { extendedResourcesOf } from './platform.js';
import { podSecurityViolations } from './pod-security.js';

const FARGATE_SCHEDULER = 'fargate-scheduler';
const FARGATE_TAINT = { key: 'eks.amazonaws.com/compute-type', value: 'fargate', effect: 'NoSchedule' };
const LARGEST_ON_FARGATE = { cpu: '16', memory: '120Gi' };

/** It has no host to share, no devices, and makes no volumes. */
function suitsFargate(pod: Pod, snapshot: Snapshot): boolean {
  const requests = podRequests(pod.spec, snapshot.behaviour);
  return (
    controllerOf(pod)?.kind !== 'DaemonSet' &&
    podSecurityViolations(pod.spec, 'baseline', 0, true).length === 0 &&
    extendedResourcesOf(pod.spec, snapshot).length === 0 &&
    claimNamesOf(pod).every((name) => snapshot.get('PersistentVolumeClaim', name, namespaceOf(pod))?.spec.volumeName) &&
    Object.entries(LARGEST_ON_FARGATE).every(([name, most]) => (requests.get(name) ?? 0n) <= amountOf(name, most))
  );
}

export const getsOwnNode = (pod: Pod, snapshot: Snapshot): boolean =>
  schedulerOf(pod) === FARGATE_SCHEDULER && suitsFargate(pod, snapshot);

/** Profiles are kept by AWS. One may select the pod if others of its namespace run there, or if nothing runs elsewhere. */
export const mayGetOwnNode = (pod: Pod, snapshot: Snapshot): boolean =>
  suitsFargate(pod, snapshot) &&
  (snapshot.list('Pod', namespaceOf(pod)).some((other) => schedulerOf(other) === FARGATE_SCHEDULER) ||
    (snapshot.nodes.length > 0 &&
      snapshot.nodes.every(({ labels }) => own(labels, FARGATE_TAINT.key) === FARGATE_TAINT.value)));

export const ownNodeFor = ({ nodes }: Snapshot): Node => ({
  kind: 'Node',
  metadata: asSimulated({ name: `fargate-new-${nodes.length}`, labels: { [FARGATE_TAINT.key]: FARGATE_TAINT.value } }),
  spec: { taints: [FARGATE_TAINT] },
  status: { allocatable: { pods: '1' }, conditions: [{ type: 'Ready', status: 'True' }] },
});
