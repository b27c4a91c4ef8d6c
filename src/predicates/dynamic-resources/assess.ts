import { memoize, unique } from '../../model/collections.js';
import type { Pod } from '../../model/kube/index.js';
import { allocatableOf } from '../../model/requests.js';
import { matchesNodeSelector } from '../../model/selectors.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';
import { canAllocate, MAX_DEVICES_PER_CLAIM } from './allocation.js';
import type { Demand, DeviceBlocker } from './blockers.js';
import { claimsOf, isSimulated, wishesOf } from './claims.js';
import { extendedDemands } from './extended-resources.js';
import { holdersOf, inventoryOf } from './inventory.js';
import { tallyOf, wantsAll, type Doubt } from './tally.js';

const rule = 'DynamicResources';

/** A blocker stands whatever is in doubt. */
export interface Assessment {
  blockers: readonly DeviceBlocker[];
  doubt?: Doubt;
  /** The scheduler may meet an error here, which ends its attempt on every node. */
  mayAbort?: boolean;
}

function allocate(demands: readonly Demand[], node: NodeInfo, snapshot: Snapshot): Assessment {
  if (demands.length === 0) return { blockers: [] };
  if (!snapshot.knows('ResourceSlice') || !snapshot.knows('ResourceClaim')) return { blockers: [], doubt: 'unread' };
  const devices = inventoryOf(snapshot.list('ResourceSlice'))(node);
  const holders = holdersOf(snapshot.list('ResourceClaim'));
  const slots = demands.flatMap((demand) =>
    (demand.spec.devices?.requests ?? []).map((request) => ({
      demand,
      request,
      options: wishesOf(request).map(([wish, names]) => ({ ...tallyOf(wish, devices, holders, snapshot), names })),
    })),
  );
  if (slots.some(({ options }) => options.length === 0)) return { blockers: [], doubt: 'unread' };

  const options = slots.flatMap((slot) => slot.options);
  const doubt = options.find((option) => option.doubt)?.doubt;
  const mayAbort = options.some(
    ({ absentAttribute, doubt, wanted }) =>
      absentAttribute !== undefined || doubt === 'selectorUnknown' || wanted > MAX_DEVICES_PER_CLAIM,
  );
  const lacking = slots.flatMap(({ demand, request, options: [first, ...rest] }): DeviceBlocker[] =>
    first && [first, ...rest].every((option) => !option.doubt && option.free.length < option.wanted)
      ? [{ rule, reason: 'devicesLacking', demand, request, tallies: [first, ...rest] }]
      : [],
  );
  if (lacking.length > 0) return { blockers: lacking, mayAbort };

  const takesAll = options.filter(({ wish }) => wantsAll(wish));
  const possible = takesAll.some((option) => option.doubt) ? undefined : canAllocate(slots);
  // Taking all devices in breach of a constraint is an error too, even if a later alternative would do.
  const mayBreach = slots.some(
    (slot) =>
      slot.demand.spec.devices?.constraints?.length &&
      slot.options.some(({ wish }) => wantsAll(wish)) &&
      (!possible || slot.options.length > 1),
  );
  if (possible) return { blockers: [], mayAbort: mayAbort || mayBreach };
  if (doubt || possible === undefined) return { blockers: [], doubt: doubt ?? 'searchTooLong', mayAbort };
  const free = unique(options.flatMap((option) => option.free));
  return { blockers: [{ rule, reason: 'devicesConflict', demands, free }], mayAbort: mayAbort || mayBreach };
}

const simulatedPods = memoize((pods: readonly Pod[]) => pods.filter(isSimulated));

/** Prepares the pod's claims once, and then says for each node whether they can be met there. */
export function assessDevices(pod: Pod, snapshot: Snapshot): (node: NodeInfo) => Assessment {
  const claims = claimsOf(pod, snapshot);
  if (claims.blockers.length > 0) return () => ({ blockers: claims.blockers });
  const extended = extendedDemands(pod, snapshot);

  const assessAlone = memoize((node: NodeInfo): Assessment => {
    const elsewhere = claims.allocated
      .filter((claim) => !matchesNodeSelector(claim.status?.allocation?.nodeSelector, node.labels, node.name))
      .map((claim): DeviceBlocker => ({ rule, reason: 'deviceClaimElsewhere', claim }));
    if (elsewhere.length > 0) return { blockers: elsewhere };
    if (!claims.allRead) return { blockers: [], doubt: 'unread' };
    const isServed = ({ name }: Demand): boolean => allocatableOf(node.node, name) === 0n;
    const own = [...claims.demands, ...extended.filter(isServed)];
    const alone = allocate(own, node, snapshot);
    if (own.length === 0 || alone.blockers.length > 0 || alone.doubt) return alone;
    // Replicas that a simulation has put here have no claims yet, but will take devices too.
    const earlier = simulatedPods(node.pods).flatMap((other) => [
      ...claimsOf(other, snapshot).demands.filter(({ source }) => source === 'ResourceClaimTemplate'),
      ...extendedDemands(other, snapshot).filter(isServed),
    ]);
    return earlier.length > 0 ? allocate([...earlier, ...own], node, snapshot) : alone;
  });

  let mayAbort: boolean | undefined;
  return (node) => {
    const assessment = assessAlone(node);
    if (assessment.blockers.length > 0 || assessment.doubt) return assessment;
    mayAbort ??= snapshot.nodes.some((other) => assessAlone(other).mayAbort);
    return mayAbort ? { blockers: [], doubt: 'errorElsewhere' } : assessment;
  };
}
