import { memoize, own } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { LabelSelector, Pod, SpreadConstraint } from '../model/kube/index.js';
import { isTerminating } from '../model/pods.js';
import { matchesSelector, requirementsOf } from '../model/selectors.js';
import type { NodeInfo } from '../model/snapshot.js';
import { untoleratedTaints } from '../model/taints.js';
import type { Behaviour } from '../model/versions.js';
import { nodeScan, placedPodSearch, type PodsInDomain } from './caches.js';
import { requiredNodeAffinity, selectsNode } from './node-affinity.js';
import { allOf, PASSED, UNCHECKED, type Filter, type FilterInput, type Predicate } from './predicate.js';

const rule = 'PodTopologySpread';

type PodsByDomain = ReadonlyMap<string, number>;

const isHard = ({ whenUnsatisfiable }: SpreadConstraint): boolean => whenUnsatisfiable === 'DoNotSchedule';

/** The constraint's selector, narrowed by the pod's own values for `matchLabelKeys`. */
function spreadSelector(constraint: SpreadConstraint, pod: Pod, behaviour: Behaviour): LabelSelector | undefined {
  const { labelSelector, matchLabelKeys = [] } = constraint;
  if (!labelSelector || !behaviour.spreadMatchLabelKeys) return labelSelector;
  const sameValues = matchLabelKeys.flatMap((key) => {
    const value = own(pod.metadata.labels, key);
    return value === undefined ? [] : { key, operator: 'In', values: [value] };
  });
  return { matchExpressions: [...requirementsOf(labelSelector), ...sameValues] };
}

/** Which nodes form a constraint's domains, and everything that this depends on. */
function eligibility(constraint: SpreadConstraint, { pod, behaviour }: FilterInput) {
  const { topologySpreadConstraints = [], nodeSelector, tolerations = [] } = pod.spec;
  const keys = topologySpreadConstraints.filter(isHard).map(({ topologyKey }) => topologyKey);
  const byAffinity = !behaviour.spreadPolicies || constraint.nodeAffinityPolicy !== 'Ignore';
  const byTaints = behaviour.spreadPolicies && constraint.nodeTaintsPolicy === 'Honor';
  return {
    inputs: [keys, byAffinity && [nodeSelector, requiredNodeAffinity(pod)], byTaints && tolerations],
    isEligible: (node: NodeInfo): boolean =>
      keys.every((key) => Object.hasOwn(node.labels, key)) &&
      (!byAffinity || selectsNode(pod, node)) &&
      (!byTaints || untoleratedTaints(node.node, tolerations).length === 0),
  };
}

const scanCounts = nodeScan<PodsInDomain>();

const byDomain = memoize((nodes: readonly PodsInDomain[]): PodsByDomain => {
  const counts = new Map<string, number>();
  for (const { domain, pods } of nodes) counts.set(domain, (counts.get(domain) ?? 0) + pods.length);
  return counts;
});

function minimumOf(counts: PodsByDomain, minDomains: number): number {
  let minimum = counts.size < Math.max(1, minDomains) ? 0 : Infinity;
  for (const count of counts.values()) minimum = Math.min(minimum, count);
  return minimum;
}

function constraintFilter(constraint: SpreadConstraint, index: number, subject: FilterInput): Filter<typeof rule> {
  const { pod, snapshot, behaviour, nominatedAhead } = subject;
  const { topologyKey, maxSkew } = constraint;
  const namespace = namespaceOf(pod);
  const selector = spreadSelector(constraint, pod, behaviour);
  const isPeer = (other: Pod): boolean =>
    namespaceOf(other) === namespace && matchesSelector(selector, other.metadata.labels);
  const countsPlaced = !(behaviour.emptySpreadSelectorCountsNothing && requirementsOf(selector ?? {}).length === 0);
  const peers = ['spread', namespace, selector, countsPlaced];
  const peersOn = placedPodSearch(peers, (other) => countsPlaced && isPeer(other) && !isTerminating(other));
  const { inputs, isEligible } = eligibility(constraint, subject);

  const placed = byDomain(
    scanCounts(snapshot, [topologyKey, peers, inputs], (node) => {
      const domain = own(node.labels, topologyKey);
      return domain !== undefined && isEligible(node) ? { domain, pods: peersOn(node) } : undefined;
    }),
  );
  const minDomains = behaviour.minDomains ? (constraint.minDomains ?? 1) : 1;
  const placedMinimum = minimumOf(placed, minDomains);
  const self = isPeer(pod) ? 1 : 0;
  const allRead = snapshot.knows('Pod', namespace) && snapshot.knows('Node');
  const keyMissing = [{ rule, reason: 'spreadKeyMissing', index, constraint }] as const;

  return (node) => {
    const domain = own(node.labels, topologyKey);
    if (domain === undefined) return keyMissing;
    if (!allRead) return UNCHECKED;
    const promised = node.nominated.length > 0 && isEligible(node) ? nominatedAhead(node).filter(isPeer).length : 0;
    const count = (placed.get(domain) ?? 0) + promised;
    const counts = promised > 0 ? new Map(placed).set(domain, count) : placed;
    const minimum = promised > 0 ? minimumOf(counts, minDomains) : placedMinimum;
    const skew = count + self - minimum;
    return skew > maxSkew
      ? [{ rule, reason: 'skewExceeded', index, constraint, domain, counts, minimum, skew }]
      : PASSED;
  };
}

export const podTopologySpread: Predicate<typeof rule> = (subject) =>
  allOf(
    (subject.pod.spec.topologySpreadConstraints ?? []).map((constraint, index) =>
      isHard(constraint) ? constraintFilter(constraint, index, subject) : undefined,
    ),
  );
