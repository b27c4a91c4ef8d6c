import { own, sortBy } from '../../model/collections.js';
import { podsOf, revisionOf } from '../../model/owners.js';
import { isPlaced, isTerminating } from '../../model/pods.js';
import { count, LACKS, listOf } from '../../model/prose.js';
import { describeSelector, matchesSelector } from '../../model/selectors.js';
import type { NodeVerdict } from '../../predicates/blockers.js';
import { describeRejection } from '../blocker-messages.js';
import { distanceOf, distinctBlockers, isSelected } from '../case.js';
import { defineCauses, type Finding } from '../finding.js';
import { valuesOf } from '../wording.js';
import { explainEach, nearTopologyKey, type Rejected } from './context.js';
import { emptiestDomains, hasTooFewDomains, wantedNode, type Skew } from './node-count.js';

export const SPREAD_CAUSES = defineCauses('scheduling', {
  /**
   * A `DoNotSchedule` spread constraint goes by a label that the nodes lack. Use a key that they have, or
   * `ScheduleAnyway`.
   */
  SpreadKeyMissing: {},
  /**
   * The pod may use fewer domains than `minDomains`, so the minimum is taken as 0 and each domain holds at most
   * `maxSkew` pods. Lower `minDomains`, or give the pod another domain.
   */
  SpreadMinDomainsUnmet: {},
  /**
   * The pod may go only to the domains with the fewest matching pods, and cannot run there. The cause shows the count
   * in each domain, what blocks the emptiest, and whether pods of an earlier revision are counted. Make room in that
   * domain, or set `nodeTaintsPolicy: Honor` if its nodes are tainted.
   */
  SpreadSkewExceeded: { oldPodsMayCauseIt: true },
});

const MOST_DOMAINS = 5;

function keyMissing(rejected: Rejected<'spreadKeyMissing'>): Finding {
  const { topologyKey } = rejected.blocker.constraint;
  const isOnNoNode = valuesOf(rejected.snapshot.nodes, topologyKey).length === 0;
  return SPREAD_CAUSES.SpreadKeyMissing({
    culprit: `Label/${topologyKey}`,
    headline: `it must spread over ${topologyKey}, a label that ${isOnNoNode ? 'no node has' : rejected.nodesThat(LACKS)}`,
    evidence: () => [
      nearTopologyKey(rejected, topologyKey),
      'With whenUnsatisfiable: DoNotSchedule, a node without the label takes no replica, not even the first.',
    ],
  });
}

function describeCounts({ counts, constraint }: Skew): string {
  const byName = sortBy(counts, ([domain]) => domain);
  const domains = sortBy(byName, ([, pods]) => pods).map(([domain, pods]) => `${pods} in ${domain}`);
  const shown =
    domains.length > MOST_DOMAINS
      ? `${domains.slice(0, MOST_DOMAINS - 1).join(', ')}, and up to ${domains.at(-1) ?? ''} (${count(domains.length, 'domain')} in all)`
      : listOf(domains, MOST_DOMAINS);
  return `Pods with ${describeSelector(constraint.labelSelector)}: ${shown}.`;
}

type Skewed = Rejected<'skewExceeded'>;

/** The node that comes nearest to taking the pod in a domain that has the fewest pods. */
function nearestInEmptiest({ verdicts, blocker: { counts, minimum, constraint } }: Skewed): NodeVerdict | undefined {
  const isCounted = (verdict: NodeVerdict): boolean =>
    constraint.nodeAffinityPolicy === 'Ignore' || isSelected(verdict);
  const isEmptiest = ({ node }: NodeVerdict): boolean =>
    counts.get(own(node.labels, constraint.topologyKey) ?? '') === minimum;
  return sortBy(verdicts.filter(isEmptiest).filter(isCounted), distanceOf)[0];
}

function policyHint({ behaviour, blocker: { constraint } }: Skewed, emptiest: NodeVerdict): string | false {
  if (!behaviour.spreadPolicies) return false;
  if (constraint.nodeTaintsPolicy !== 'Honor' && emptiest.blockers.some(({ rule }) => rule === 'TaintToleration'))
    return 'A tainted node counts as a domain unless the constraint sets nodeTaintsPolicy: Honor.';
  return !isSelected(emptiest) && 'With nodeAffinityPolicy: Ignore, nodes that the pod does not select count too.';
}

function oldRevisionHint({ pod, owners, snapshot, blocker: { constraint } }: Skewed): string | false {
  if (owners.top?.kind !== 'Deployment' || constraint.matchLabelKeys?.includes('pod-template-hash')) return false;
  const old = podsOf(owners.top, snapshot)
    .filter((other) => isPlaced(other) && !isTerminating(other) && revisionOf(other) !== revisionOf(pod))
    .filter((other) => matchesSelector(constraint.labelSelector, other.metadata.labels));
  return (
    old.length > 0 &&
    `That counts ${count(old.length, 'pod')} of an earlier revision, as matchLabelKeys does not name pod-template-hash.`
  );
}

function tooFewDomains(skewed: Skewed): Finding {
  const { constraint, counts } = skewed.blocker;
  const { topologyKey, minDomains = 1, maxSkew } = constraint;
  const uncounted = valuesOf(skewed.snapshot.nodes, topologyKey).filter((domain) => !counts.has(domain));
  return SPREAD_CAUSES.SpreadMinDomainsUnmet({
    headline: `it must spread over ${minDomains} values of ${topologyKey} (minDomains), and its nodes have only ${counts.size}`,
    evidence: () => [
      describeCounts(skewed.blocker),
      `With too few domains the minimum is taken as 0, so each holds at most ${count(maxSkew, 'pod')} (maxSkew).`,
      uncounted.length > 0 && `Not counted, since the pod may use no node there: ${listOf(uncounted)}.`,
    ],
    advice: () => [uncounted.length === 0 && wantedNode(skewed)],
  });
}

function skewExceeded(skewed: Skewed): Finding {
  const skew = skewed.blocker;
  if (hasTooFewDomains(skewed, skew)) return tooFewDomains(skewed);
  const { topologyKey, maxSkew } = skew.constraint;
  const finding = SPREAD_CAUSES.SpreadSkewExceeded({
    headline: `on ${skewed.theNodes} it would exceed its maxSkew of ${maxSkew} over ${topologyKey}`,
    evidence: () => [describeCounts(skew), oldRevisionHint(skewed)],
  });
  const emptiest = nearestInEmptiest(skewed);
  const blocker = emptiest && distinctBlockers(emptiest)[0];
  if (!blocker) return finding;
  const { node } = emptiest;
  const domain = own(node.labels, topologyKey) ?? '';
  const tied = emptiestDomains(skew).length;
  const where = tied > 1 ? `one of ${tied} domains such as ${domain}` : domain;
  return finding.with({ headline: `its spread over ${topologyKey} sends it to ${where}, where it cannot run` }).adding({
    evidence: () => [
      `${domain} has the fewest (${skew.minimum}), and ${domain === node.name ? 'it' : `its best node, ${node.name},`} ${describeRejection({ node, blocker })}.`,
      policyHint(skewed, emptiest),
    ],
  });
}

export const spread = [explainEach('spreadKeyMissing', keyMissing), explainEach('skewExceeded', skewExceeded)];
