// Nodes that are not for ordinary pods: the control plane's, and virtual ones.
import { isDefined, memoize } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { Node, Pod } from '../model/kube/index.js';
import { claimNameOf, controllerOf, priorityOf } from '../model/pods.js';
import { requirementsIn } from '../model/selectors.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { isHardTaint } from '../model/taints.js';
import { isUnprinted } from '../model/unprinted.js';

const CONTROL_PLANE_KEY =
  /^node(-role)?\.kubernetes\.io\/(control-?plane|master|etcd|microk8s-controlplane)$|^node\.k0sproject\.io\/controller$/;
const ROLE_KEY = /^((node\.)?kubernetes\.io|node\.k0sproject\.io)\/role$/;
const WORKER_KEY = /^node-role\.kubernetes\.io\/(worker|node|compute)$/;
const VIRTUAL_KEY = /^virtual-kubelet\.io\/provider$|\/virtual-node$/;
const VIRTUAL_LABELS = ['type=virtual-kubelet', 'eks.amazonaws.com/compute-type=fargate'];
/** From here on, priorities are the system's. */
const SYSTEM_PRIORITY = 2_000_000_000;

export type NodeRole = 'controlPlane' | 'virtual';

export const isControlPlaneKey = (key: string): boolean => CONTROL_PLANE_KEY.test(key);

/** The role that a label or a taint gives its node. */
function roleMarkedBy(key: string, value = ''): NodeRole | undefined {
  if (isControlPlaneKey(key) || (ROLE_KEY.test(key) && /^(master|control-?plane)$/.test(value))) return 'controlPlane';
  return VIRTUAL_KEY.test(key) || VIRTUAL_LABELS.includes(`${key}=${value}`) ? 'virtual' : undefined;
}

const roles = memoize(({ metadata, spec }: Node) => ({
  role: [
    ...Object.entries(metadata.labels ?? {}).map(([key, value]) => roleMarkedBy(key, value)),
    ...(spec?.taints ?? []).map(({ key, value }) => roleMarkedBy(key, value)),
  ].find(isDefined),
}));

export const roleOf = ({ node }: NodeInfo): NodeRole | undefined => roles(node).role;

/** By a selector or a toleration that names the role. */
function asksFor(role: NodeRole, { spec }: Pod): boolean {
  const selected = requirementsIn(spec).filter(({ operator }) => operator === 'In' || operator === 'Exists');
  if (selected.some(({ key, values }) => roleMarkedBy(key, values?.[0]) === role)) return true;
  return (spec.tolerations ?? []).some(({ key = '', value }) => roleMarkedBy(key, value) === role);
}

/** Not one that comes with the node or the cluster. */
export const isOrdinary = (pod: Pod): boolean =>
  // A node's table does not say whose its pods are.
  !isUnprinted(pod, 'status') &&
  !['DaemonSet', 'Node'].includes(controllerOf(pod)?.kind ?? '') &&
  !namespaceOf(pod).startsWith('kube-') &&
  priorityOf(pod) < SYSTEM_PRIORITY &&
  !asksFor('controlPlane', pod);

const isWorkerToo = ({ labels, pods }: NodeInfo): boolean =>
  Object.keys(labels).some((key) => WORKER_KEY.test(key)) || pods.some(isOrdinary);

const hasRoleTaint = ({ node }: NodeInfo): boolean =>
  node.spec?.taints?.some((taint) => isHardTaint(taint) && isControlPlaneKey(taint.key)) ?? false;

const runsWorkloadsOnControlPlane = memoize((nodes: readonly NodeInfo[]) =>
  nodes.some((node) => roleOf(node) === 'controlPlane' && !hasRoleTaint(node) && isWorkerToo(node)),
);

/** Whether the node's role keeps it for other pods than this one, whatever its taints and cordon say. */
export function isReservedAgainst(pod: Pod, node: NodeInfo, { nodes }: Snapshot): boolean {
  const role = roleOf(node);
  if (role === undefined || asksFor(role, pod)) return false;
  return role === 'virtual' || hasRoleTaint(node) || !runsWorkloadsOnControlPlane(nodes);
}

/** A virtual node hands its pods to a service that has no host's disk or network to share, and attaches no volume. */
export const needsRealNode = (pod: Pod): boolean =>
  pod.spec.hostNetwork === true ||
  (pod.spec.volumes ?? []).some((volume) => volume.hostPath ?? claimNameOf(pod, volume));
