import { groupBy, sortBy, unique, uniqueBy } from '../model/collections.js';
import { KINDS, type Kind } from '../model/kinds.js';
import { listOf } from '../model/prose.js';
import { covers, succeeded, type Need, type Read } from '../model/reads.js';
import type { Unread } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { isMet, widen } from './reader.js';

const OWNERS = 'which workload to edit';
const VOLUMES = 'where volumes are or can be made';
const DEVICES = 'which devices are free';
const NEW_NODES = 'whether a new node will come';
const ADMISSION = 'what admission adds or refuses';

/** Completes "It is not known …". */
const LEAVES_OPEN: Readonly<Record<Kind, string>> = {
  Node: "each node's labels, taints and size",
  Pod: 'what other pods hold',
  Namespace: 'which namespaces an affinity term selects',
  Event: 'what the scheduler, provisioners and kubelets said',
  Lease: 'whether the scheduler is running',
  PodDisruptionBudget: 'whether a replica may be moved',
  Workload: 'what the queue says',
  LimitRange: ADMISSION,
  ResourceQuota: ADMISSION,
  RuntimeClass: ADMISSION,
  PriorityClass: 'which priorities exist',
  Deployment: OWNERS,
  ReplicaSet: OWNERS,
  StatefulSet: OWNERS,
  Job: OWNERS,
  CronJob: OWNERS,
  DaemonSet: 'where node plugins run',
  PersistentVolumeClaim: VOLUMES,
  PersistentVolume: VOLUMES,
  StorageClass: VOLUMES,
  CSINode: VOLUMES,
  CSIDriver: VOLUMES,
  CSIStorageCapacity: VOLUMES,
  VolumeAttachment: 'where volumes are attached',
  ResourceClaim: DEVICES,
  ResourceClaimTemplate: DEVICES,
  DeviceClass: DEVICES,
  ResourceSlice: DEVICES,
  NodePool: NEW_NODES,
  NodeClaim: NEW_NODES,
};

/** The read that should have met the need, if none did. */
export function failedRead(need: Need, snapshot: Snapshot): Read | undefined {
  if (isMet(need, snapshot) || (need.kind === 'Pod' && !need.name && snapshot.knows('Pod', need.namespace))) {
    return undefined;
  }
  const failures = snapshot.facts.reads.filter((read) => !succeeded(read) && covers(read, need));
  const narrowest = failures.find((read) => read.namespace === need.namespace) ?? failures[0];
  return narrowest ?? { ...need, outcome: 'notInDump' };
}

/** A dump that lacks other objects of a kind may still hold the one that was wanted. */
const isAtHand = ({ kind, namespace, name }: Need, snapshot: Snapshot): boolean =>
  name !== undefined && snapshot.get(kind, name, namespace) !== undefined;

function unreadOf({ kind, namespace }: Need, { outcome, detail }: Read): Unread {
  const reason = outcome === 'forbidden' || outcome === 'notInDump' ? outcome : 'failed';
  const { resource } = KINDS[kind];
  return {
    resource,
    reason,
    namespace,
    detail: reason === 'failed' ? detail : undefined,
    leavesOpen: LEAVES_OPEN[kind],
  };
}

/** One request for read access, in words that an administrator can act on. */
function accessRequestFor(denied: readonly Need[]): string | undefined {
  if (denied.length === 0) return undefined;
  const resourceOf = ({ kind }: Need): string => [KINDS[kind].resource, KINDS[kind].group].filter(Boolean).join('.');
  const places = [...groupBy(denied, (need) => need.namespace)].map(([namespace, needs]) => {
    const resources = listOf(unique(needs.map(resourceOf)), Infinity);
    return `${resources} ${namespace === undefined ? 'cluster-wide' : `in namespace ${namespace}`}`;
  });
  return (
    `To find out why a pod is Pending, please grant me get, list and watch on ${places.join(', and on ')}. ` +
    'No write access and no Secrets are needed.'
  );
}

/** What the answers needed and did not get. */
export function describeUnread(
  needs: readonly Need[],
  snapshot: Snapshot,
): { unread: Unread[]; accessRequest?: string } {
  const unmet = needs.filter((need) => !isAtHand(need, snapshot) && failedRead(need, snapshot));
  const kinds = uniqueBy(unmet, ({ kind, namespace }) => `${kind}/${namespace ?? ''}`);
  const places = widen(kinds.map(({ kind, namespace }) => ({ kind, namespace }))).filter(
    (place, _, all) => !all.some((other) => other !== place && covers(other, place)),
  );
  const failures = sortBy(
    places,
    (place) => KINDS[place.kind].resource,
    (place) => place.namespace ?? '',
  ).flatMap((place) => {
    const need = kinds.find((one) => one.kind === place.kind && one.namespace === place.namespace);
    const read = failedRead(need ?? kinds.find((one) => covers(place, one)) ?? place, snapshot);
    return read ? [{ place, read }] : [];
  });
  const denied = failures.filter(({ read }) => read.outcome === 'forbidden').map(({ place }) => place);
  return { unread: failures.map(({ place, read }) => unreadOf(place, read)), accessRequest: accessRequestFor(denied) };
}
