import { spell } from '../fixes/spell/commands.js';
import { groupBy, sortBy, unique, uniqueBy } from '../model/collections.js';
import type { Spelling } from '../model/edit.js';
import { AUTOSCALER_STATUS, KINDS, qualifiedName, WORKLOAD_KINDS, type Kind } from '../model/kinds.js';
import { podsOf } from '../model/owners.js';
import { claimNamesOf, isPending } from '../model/pods.js';
import { listOf } from '../model/prose.js';
import type { Report, Unread } from '../model/report.js';
import { covers, succeeded, UNFINISHED_PODS, type Need, type Read, type Snapshot } from '../model/snapshot.js';
import { isPasted, isUnprinted, pastedKinds } from '../model/unprinted.js';

const ofEach = <K extends Kind>(kinds: readonly K[], text: string) =>
  Object.fromEntries(kinds.map((kind) => [kind, text])) as Record<K, string>;

const ADMISSION = 'what admission adds or refuses';
const VOLUMES = 'where volumes are or can be made';

/** Completes "So this is not known: …". */
const LEAVES_OPEN: Readonly<Record<Kind, string>> = {
  ...ofEach(WORKLOAD_KINDS, 'which workload to edit'),
  ...ofEach(['LimitRange', 'ResourceQuota', 'RuntimeClass', 'ServiceAccount'], ADMISSION),
  ...ofEach(['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration'], ADMISSION),
  ...ofEach(['PersistentVolumeClaim', 'PersistentVolume', 'StorageClass'], VOLUMES),
  ...ofEach(['CSINode', 'CSIDriver', 'CSIStorageCapacity'], VOLUMES),
  ...ofEach(['ResourceClaim', 'ResourceClaimTemplate', 'DeviceClass', 'ResourceSlice'], 'which devices are free'),
  ...ofEach(['NodePool', 'NodeClaim'], 'whether a new node will come'),
  Node: "each node's labels, taints and size",
  Pod: 'what other pods hold',
  Namespace: 'what a namespace adds to pods or forbids, and which ones an affinity term selects',
  Event: 'what changed, and what the scheduler, provisioners and kubelets said',
  Lease: 'whether the scheduler is running',
  PodDisruptionBudget: 'whether a pod may be evicted',
  Workload: 'what the queue says',
  Service: 'which pods serve what it waits for',
  PriorityClass: 'which priorities exist',
  PodGroup: 'how many pods of a gang must fit together',
  ControllerRevision: 'what earlier revisions asked for',
  HorizontalPodAutoscaler: 'whether an autoscaler sets the replicas',
  DaemonSet: 'where node plugins run',
  VolumeAttachment: 'where volumes are attached',
  DeviceTaintRule: 'which devices are tainted',
  ConfigMap: "the sizes and errors of the autoscaler's node groups",
  PodMetrics: 'what pods use',
};

/** The read that should have met the need, if none did. */
export function failedRead(need: Need, snapshot: Snapshot): Read | undefined {
  if (KINDS[need.kind].isOptional || snapshot.answers(need) || snapshot.hasRead(need)) return undefined;
  const failures = snapshot.facts.reads.filter((read) => !succeeded(read) && covers(read, need));
  const narrowest = failures.find((read) => read.namespace === need.namespace) ?? failures[0];
  return narrowest ?? { ...need, outcome: 'notInDump' };
}

const isPodsOwn = ({ kind, name }: Need): boolean => kind === 'ConfigMap' && name !== AUTOSCALER_STATUS.name;

function unreadOf(read: Read): Unread {
  const { kind, namespace, outcome, detail } = read;
  const reason = outcome === 'forbidden' || outcome === 'notInDump' ? outcome : 'failed';
  const leavesOpen = isPodsOwn(read) ? 'whether the ConfigMaps that pods need exist' : LEAVES_OPEN[kind];
  const { resource } = KINDS[kind];
  return { resource, reason, namespace, detail: reason === 'forbidden' ? undefined : detail, leavesOpen };
}

/** One request for read access, in words that an administrator can act on. */
function accessRequestFor(denied: readonly Need[]): string | undefined {
  if (denied.length === 0) return undefined;
  const resourceOf = ({ kind, name = '' }: Need): string =>
    kind === 'ConfigMap' ? `configmaps/${name}` : [KINDS[kind].resource, KINDS[kind].group].filter(Boolean).join('.');
  const places = [...groupBy(denied, (need) => need.namespace)].map(([namespace, needs]) => {
    const resources = listOf(unique(needs.map(resourceOf)), Infinity);
    return `${resources} ${namespace === undefined ? 'cluster-wide' : `in namespace ${namespace}`}`;
  });
  return (
    `To find out why a pod is Pending, please grant me get, list and watch on ${places.join(', and on ')}. ` +
    'No write access and no Secrets are needed.'
  );
}

/** Where an answer rests on kubectl's text for people: one command for the same objects in full, and for what was missed. */
export function settlingCommand(failures: readonly Read[], snapshot: Snapshot, spelling: Spelling): string | undefined {
  const pasted = pastedKinds(snapshot);
  if (pasted.length === 0) return undefined;
  const hasClaims = snapshot
    .list('Pod')
    .some((pod) => isPending(pod) && (isUnprinted(pod, 'volumes') || claimNamesOf(pod).length > 0));
  const storage: Kind[] = hasClaims ? ['PersistentVolumeClaim', 'PersistentVolume', 'StorageClass', 'CSINode'] : [];
  const owners: Kind[] = [...pasted, ...failures.map(({ kind }) => kind)].includes('ReplicaSet') ? ['Deployment'] : [];
  // kubectl fails on a kind that the cluster does not serve, and no ConfigMap or Lease should be passed around for this.
  const missed = failures
    .map(({ kind }) => kind)
    .filter((kind) => /^(|apps|batch|storage\.k8s\.io)$/.test(KINDS[kind].group) && kind !== 'ConfigMap');
  const kinds = unique<Kind>(['Pod', 'Node', 'Event', ...owners, ...pasted, ...storage, ...missed]);
  return spell([{ args: ['get', kinds.map((kind) => KINDS[kind].resource).join(), '-A', '-o', 'yaml'] }], spelling);
}

/** Says each kind once for the cluster, or else once for each namespace. */
export function describeUnread(
  failures: readonly Read[],
  others: readonly Unread[] = [],
): Pick<Report, 'unread' | 'accessRequest'> {
  const clusterWide = new Set(failures.filter((read) => !read.namespace).map((read) => read.kind));
  const distinct = uniqueBy(
    failures.filter((read) => !read.namespace || !clusterWide.has(read.kind)),
    ({ kind, namespace = '' }) => `${kind}/${namespace}`,
  );
  const sorted = sortBy(distinct, ({ kind, namespace = '' }) => `${KINDS[kind].resource} ${namespace}`);
  const denied = sorted.filter((read) => read.outcome === 'forbidden');
  return { unread: [...sorted.map(unreadOf), ...others], accessRequest: accessRequestFor(denied) };
}

/** A cluster that was written by hand has no rules but those that its author wrote. */
export const isMadeUp = ({ nodes }: Snapshot): boolean =>
  nodes.every(({ node }) => !node.metadata.resourceVersion && !isPasted(node));

/** A dump that was narrowed by a selector looks whole. A workload gives it away that counts ready pods and has none. */
export function narrowedPods(snapshot: Snapshot): Read[] {
  const isLive = snapshot.facts.reads.some((read) => read.fieldSelector === UNFINISHED_PODS && succeeded(read));
  if (isLive || isMadeUp(snapshot)) return [];
  const bare = (['ReplicaSet', 'StatefulSet', 'DaemonSet'] as const)
    .flatMap((kind) => snapshot.list(kind))
    .filter((one) => (one.kind === 'DaemonSet' ? one.status?.numberReady : one.status?.readyReplicas))
    .find((one) => podsOf(one, snapshot).length === 0);
  const detail = bare && `it lacks the ready pods of ${bare.kind} ${qualifiedName(bare)}`;
  return detail && snapshot.knows('Pod') ? [{ kind: 'Pod', outcome: 'notInDump', detail }] : [];
}

/** How to get past the reads that keep `-f` or `--drain` from a verdict. Only `--raw` tells the kind of an empty list. */
export function gapNote(gaps: readonly Read[], spelling: Spelling): string {
  const paths = gaps
    .filter(({ outcome, kind }) => outcome === 'notInDump' && kind !== 'ConfigMap')
    .map(({ kind }) => KINDS[kind])
    .map(({ group, versions, resource }) => `${group ? `/apis/${group}` : '/api'}/${versions[0]}/${resource}`);
  const [first = '', ...others] = unique(paths);
  const likewise = others.length > 0 ? ` Do the same for ${listOf(others, Infinity)}.` : '';
  const add = `To find out, pass the output of \`${spell([{ args: ['get', '--raw', first] }], spelling)}\` as another --from.${likewise}`;
  const ask = gaps.some(({ outcome }) => outcome === 'notInDump') ? 'Ask the cluster itself to find out the rest.' : '';
  return `${paths.length > 0 ? add : ask} To accept what could not be judged, add --allow-unchecked.`.trim();
}
