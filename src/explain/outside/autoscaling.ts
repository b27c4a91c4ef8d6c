// What holds for whoever adds nodes: the Cluster Autoscaler, Karpenter, or a platform that makes them to order.
import { parseKarpenterEvent } from '../../events/autoscalers.js';
import { poolOf } from '../../knowledge/pools.js';
import { OPT_OUTS, PROVIDERS } from '../../knowledge/providers.js';
import { isDefined, memoize, own, sortBy } from '../../model/collections.js';
import type { Edit } from '../../model/edit.js';
import { lastSeen } from '../../model/history.js';
import { AUTOSCALER_STATUS } from '../../model/kinds.js';
import type { KubeEvent, Pod } from '../../model/kube/index.js';
import { gatesOf } from '../../model/pods.js';
import type { Read, Snapshot } from '../../model/snapshot.js';
import { fits, type Blocker } from '../../predicates/blockers.js';
import type { Case } from '../case.js';
import { defineCauses, type Finding } from '../finding.js';

export const SCALE_UP_CAUSES = defineCauses('capacity', {
  /**
   * The cloud did not deliver: a `FailedScaleUp` event, a group in back-off or unhealthy, or a NodeClaim that cannot
   * launch. The cloud's error is quoted from the autoscaler's status or Karpenter's events. Karpenter replaces a
   * claim that fails, so its claims are counted from the first, and a pool whose nodes do not register is named. Both
   * try again, but a quota or a stock-out needs a person.
   */
  ScaleUpFailed: { nodeGroup: 'mayGrow', cloudRefuses: true },
  /**
   * By the `NotTriggerScaleUp` event, a node group is at its maximum size, the cluster is at its limit, or a setting
   * such as the expander rules the group out. The event names no group, and tells every pod of all that are full or
   * in back-off. So a pool is named only if an empty node of it would take the pod. Raise the limit.
   */
  ScaleUpAtLimit: { nodeGroup: 'atMaximum' },
  /**
   * No group of the Cluster Autoscaler makes a node that would take the pod. Each reason is quoted with its number of
   * groups. Change the pod, or add a group. A group scaled to zero must declare its labels and taints to the
   * autoscaler.
   */
  ScaleUpRefused: { inconclusive: true },
  /**
   * Wait. The Cluster Autoscaler (`TriggeredScaleUp`) or Karpenter (`Nominated`) asked for a node within the last 15
   * minutes. The report names the group or NodeClaim, and says since when.
   */
  ScaleUpUnderWay: { nodeGroup: 'mayGrow' },
  /**
   * A node was first asked for more than 15 minutes ago, which is when both autoscalers give up by default, and the
   * pod still has none. Read the autoscaler's status or the NodeClaim for the cloud's error.
   */
  ScaleUpOverdue: { nodeGroup: 'mayGrow' },
  /**
   * The Cluster Autoscaler has said nothing about the pod, and none of the pods that have its label is ready. Its log is
   * quoted. Get it running.
   */
  AutoscalerNotRunning: {},
  /**
   * An annotation tells the platform that makes a node for each pod, such as Fargate, to leave this pod alone, and the
   * cluster has no other nodes. Remove the annotation, or add ordinary nodes.
   */
  PodOptsOutOfPlatform: {},
});

export const POOL_LABEL = 'karpenter.sh/nodepool';

/** Both autoscalers give up on a node that has not joined after this long. */
export const PROVISION_TIME = 15 * 60_000;

/** What one program has said about a pod, newest first. Within one second, the later write is the newer. */
export function parsedEventsOf<Said>(pod: Pod, snapshot: Snapshot, parse: (event: KubeEvent) => Said | undefined) {
  const said = snapshot.eventsAbout(pod).flatMap((event) => {
    const parsed = parse(event);
    return parsed ? { ...parsed, event } : [];
  });
  return sortBy(
    said,
    ({ event }) => -lastSeen(event),
    ({ event }) => -(Number(event.metadata.resourceVersion) || 0),
  );
}

/** What a new node would have against the pod too. */
const ON_ANY_NODE = new Set<Blocker['reason']>([
  'claimMissing',
  'claimLost',
  'claimDeleting',
  'claimNotOwned',
  'claimUnbound',
  'volumeMissing',
  'claimHeldByOnePod',
  'deviceObjectMissing',
  'deviceClaimNotMade',
  'deviceClaimUnusable',
]);

/** Whether the pod lacks a node that fits, and not something that a new node would lack too. */
export const wantsNewNode = ({ pod, verdicts }: Case): boolean =>
  gatesOf(pod).length === 0 &&
  !verdicts.some(fits) &&
  !verdicts[0]?.blockers.some(({ reason }) => ON_ANY_NODE.has(reason));

/** The platform that would make a node to order, where the pod lacks only room. Karpenter's pools may not allow one. */
export function platformThatAddsRoom({ verdicts }: Case): string | undefined {
  return verdicts
    .filter(({ blockers }) => blockers.length > 0 && blockers.every(({ reason }) => reason === 'insufficient'))
    .flatMap(({ node }) => poolOf(node.node) ?? [])
    .map(({ provider }) => (provider === 'karpenter' ? undefined : PROVIDERS[provider].nodesMadeBy))
    .find(isDefined);
}

/** Whether a node or an event shows that the cluster runs Karpenter. */
const showsKarpenter = memoize(
  (snapshot: Snapshot): boolean =>
    snapshot.nodes.some(({ labels }) => POOL_LABEL in labels) || snapshot.list('Event').some(parseKarpenterEvent),
);

/** Whether a failed read is worth reporting. NodePools are asked for on the chance that there are some. */
export function isMissed({ kind, name, outcome }: Read, snapshot: Snapshot): boolean {
  if (kind === 'NodePool') return showsKarpenter(snapshot);
  // The autoscaler's status only adds to its events, and few dumps hold it.
  return kind !== 'ConfigMap' || name !== AUTOSCALER_STATUS.name || outcome !== 'notInDump';
}

export function platformOptOuts({ pod, owners: { top }, snapshot }: Case): Finding | undefined {
  const row = OPT_OUTS.find(({ key, value }) => own(pod.metadata.annotations, key) === value);
  if (!row || !snapshot.knows('Node')) return undefined;
  const { key, value, platform, note, onItsNodes } = row;
  if (!snapshot.nodes.every(({ labels }) => own(labels, key) === onItsNodes)) return undefined;
  const patch = { spec: { template: { metadata: { annotations: { [key]: null } } } } };
  const edits: Edit[] = top?.kind === 'Deployment' ? [{ type: 'merge', object: top, patch }] : [];
  const title = `if it is to run on ${platform}, remove the annotation ${key}`;
  return SCALE_UP_CAUSES.PodOptsOutOfPlatform({
    headline: `its annotation ${key}: ${value} keeps ${platform} from making a node for it`,
    advice: { title, edits, notes: [note], kinds: ['mendsRoot'] },
  });
}
