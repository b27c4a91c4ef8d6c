// The filter for a pod's device claims, and for the extended resources that devices serve.
import { memoize } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { allocatableOf } from '../../model/requests.js';
import { matchesNodeSelector } from '../../model/selectors.js';
import { all, type Need, type NodeInfo, type Snapshot } from '../../model/snapshot.js';
import { conclude, type Predicate } from '../predicate.js';
import { assessSupply, unchecked, type Assessment, type DeviceBlocker } from './allocation.js';
import { deviceClaimsOf, extendedDemands, extendedRequests, usesDevices, type Demand } from './claims.js';
import { mayErr } from './selectors.js';

const rule = 'DynamicResources';

/** Of the demands for extended resources, those that the node does not report and that hold no devices yet. */
export const unmetOn = (node: NodeInfo, extended: readonly Demand[], pod: Pod, snapshot: Snapshot): Demand[] =>
  extended.filter(
    ({ name, claimName }) =>
      allocatableOf(node.node, name) === 0n && !snapshot.get('ResourceClaim', claimName, namespaceOf(pod)),
  );

/** The scheduler stops looking once it has this many nodes, or more, so it may never come to the others. */
const ENOUGH_NODES = 100;

/**
 * Prepares the pod's claims once, and then says for each node whether they can be met there.
 * `isReached` says whether a node passes the filters that come before this one.
 */
export function assessDevices(
  pod: Pod,
  snapshot: Snapshot,
  isReached: (node: NodeInfo) => boolean | undefined,
): (node: NodeInfo) => Assessment {
  const claims = deviceClaimsOf(pod, snapshot);
  if (claims.blockers.length > 0) return () => ({ blockers: claims.blockers });
  const extended = extendedDemands(pod, snapshot);

  const assessAlone = memoize((node: NodeInfo): Assessment => {
    const elsewhere = claims.allocated
      .filter((claim) => !matchesNodeSelector(claim.status?.allocation?.nodeSelector, node.labels, node.name))
      .map((claim): DeviceBlocker => ({ rule, reason: 'deviceClaimElsewhere', claim }));
    if (!claims.allRead) return { blockers: elsewhere, whyUnchecked: 'unread' };
    const own = [...claims.demands, ...unmetOn(node, extended, pod, snapshot)];
    const alone = assessSupply(own, node, snapshot);
    return elsewhere.length > 0 ? { ...alone, blockers: elsewhere } : alone;
  });

  /** An error on one node ends the whole attempt. This is then the verdict on the nodes that would pass; else null. */
  function aborted(): Assessment | null {
    if (!mayErr([...claims.demands, ...extended], snapshot)) return null;
    const erring = snapshot.nodes.filter((node) => assessAlone(node).error && isReached(node) !== false);
    if (erring.length === 0) return null;
    const certain = erring.find((node) => !assessAlone(node).whyUnchecked && isReached(node));
    const open = snapshot.nodes.filter((node) => assessAlone(node).grants && isReached(node) !== false);
    const error = certain && open.length < ENOUGH_NODES ? assessAlone(certain).error : undefined;
    return error ? { blockers: [{ rule, reason: 'deviceError', error }] } : unchecked('mayErr');
  }

  let abort: Assessment | null | undefined;
  return (node) => {
    const assessment = assessAlone(node);
    if (assessment.blockers.length > 0 || assessment.whyUnchecked) return assessment;
    if (abort === undefined) abort = aborted();
    return abort ?? assessment;
  };
}

/** What the rule reads. Whether a class serves an extended resource shows only once the classes are read. */
export function deviceNeeds(pod: Pod, snapshot: Snapshot): Need[] {
  if (!usesDevices(pod, snapshot)) return extendedRequests(pod, snapshot).length > 0 ? [{ kind: 'DeviceClass' }] : [];
  return [
    ...all(['DeviceClass', 'ResourceSlice']),
    ...all(snapshot.behaviour.deviceTaintRules ? ['DeviceTaintRule'] : []),
    // Any namespace's claims hold devices; the pod's own may be readable when the others are not.
    { kind: 'ResourceClaim' },
    ...all(['ResourceClaim', 'ResourceClaimTemplate'], namespaceOf(pod)),
  ];
}

export const dynamicResources: Predicate<'DynamicResources'> = ({ pod, snapshot, passesBefore }) => {
  if (!usesDevices(pod, snapshot)) return undefined;
  const assess = assessDevices(pod, snapshot, (node) => passesBefore('DynamicResources', node));
  return (node) => {
    const { blockers, whyUnchecked } = assess(node);
    return conclude(blockers, whyUnchecked === undefined);
  };
};
