import { own, sortBy } from '../../model/collections.js';
import type { SpreadConstraint } from '../../model/kube/index.js';
import { podsOf, revisionOf } from '../../model/owners.js';
import { isPlaced, isTerminating } from '../../model/pods.js';
import { count, listOf } from '../../model/prose.js';
import { describeSelector, matchesSelector } from '../../model/selectors.js';
import type { NodeVerdict } from '../../predicates/verdicts.js';
import { describeRejection } from '../blocker-messages.js';
import { specCulprit } from '../case.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { alikeRejections, distanceOf, distinctBlockers, isSelected, nodesOf, type Alike } from '../rejections.js';
import { valuesOf } from '../wording.js';
import { locate, nodesThat, theNodes, type PlacementContext } from './context.js';
import { emptiestDomains, hasTooFewDomains, nearTopologyKey, type Skew } from './domains.js';
import { wantedNode } from './wanted-node.js';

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

function keyMissing(scope: PlacementContext, alike: Alike<'spreadKeyMissing'>): Finding {
  const { topologyKey } = alike[0].blocker.constraint;
  const isOnNoNode = valuesOf(scope.snapshot.nodes, topologyKey).length === 0;
  const lack = isOnNoNode ? 'no node has' : nodesThat(scope, nodesOf(alike), ['lacks', 'lack']);
  return SPREAD_CAUSES.SpreadKeyMissing({
    headline: `it must spread over ${topologyKey}, a label that ${lack}`,
    culprit: `Label/${topologyKey}`,
    evidence: [
      ...nearTopologyKey(scope, topologyKey),
      'With whenUnsatisfiable: DoNotSchedule, a node without the label takes no replica, not even the first.',
    ],
  });
}

function describeCounts({ counts, constraint }: Skew): string {
  const domains = sortBy(
    counts,
    ([, pods]) => pods,
    ([domain]) => domain,
  ).map(([domain, pods]) => `${pods} in ${domain}`);
  const shown =
    domains.length > MOST_DOMAINS
      ? `${domains.slice(0, MOST_DOMAINS - 1).join(', ')}, and up to ${domains.at(-1) ?? ''} (${count(domains.length, 'domain')} in all)`
      : listOf(domains, MOST_DOMAINS);
  return `Pods with ${describeSelector(constraint.labelSelector)}: ${shown}.`;
}

/** The node that comes nearest to taking the pod in a domain that has the fewest pods. */
function nearestInEmptiest(
  { verdicts }: PlacementContext,
  { counts, minimum, constraint }: Skew,
): NodeVerdict | undefined {
  const isCounted = (verdict: NodeVerdict): boolean =>
    constraint.nodeAffinityPolicy === 'Ignore' || isSelected(verdict);
  const isEmptiest = ({ node }: NodeVerdict): boolean =>
    counts.get(own(node.labels, constraint.topologyKey) ?? '') === minimum;
  return sortBy(verdicts.filter(isEmptiest).filter(isCounted), distanceOf)[0];
}

function policyHint(
  { behaviour }: PlacementContext,
  { blockers }: NodeVerdict,
  constraint: SpreadConstraint,
): string[] {
  const fails = (rule: string): boolean => blockers.some((blocker) => blocker.rule === rule);
  if (!behaviour.spreadPolicies) return [];
  if (fails('TaintToleration') && constraint.nodeTaintsPolicy !== 'Honor') {
    return ['A tainted node counts as a domain unless the constraint sets nodeTaintsPolicy: Honor.'];
  }
  return fails('NodeAffinity')
    ? ['With nodeAffinityPolicy: Ignore, nodes that the pod does not select count too.']
    : [];
}

function oldRevisionHint(
  { pod, owners, snapshot }: PlacementContext,
  { labelSelector, matchLabelKeys }: SpreadConstraint,
): string[] {
  if (owners.top?.kind !== 'Deployment' || matchLabelKeys?.includes('pod-template-hash')) return [];
  const old = podsOf(owners.top, snapshot).filter(
    (other) =>
      isPlaced(other) &&
      !isTerminating(other) &&
      revisionOf(other) !== revisionOf(pod) &&
      matchesSelector(labelSelector, other.metadata.labels),
  );
  return old.length > 0
    ? [
        `That counts ${count(old.length, 'pod')} of an earlier revision, as matchLabelKeys does not name pod-template-hash.`,
      ]
    : [];
}

function tooFewDomains(scope: PlacementContext, skew: Skew): Finding {
  const { topologyKey, minDomains = 1, maxSkew } = skew.constraint;
  const uncounted = valuesOf(scope.snapshot.nodes, topologyKey).filter((domain) => !skew.counts.has(domain));
  return SPREAD_CAUSES.SpreadMinDomainsUnmet({
    headline: `it must spread over ${minDomains} values of ${topologyKey} (minDomains), and its nodes have only ${skew.counts.size}`,
    culprit: specCulprit(scope),
    evidence: [
      describeCounts(skew),
      `With too few domains the minimum is taken as 0, so each holds at most ${count(maxSkew, 'pod')} (maxSkew).`,
      ...(uncounted.length > 0 ? [`Not counted, since the pod may use no node there: ${listOf(uncounted)}.`] : []),
    ],
    advice: uncounted.length > 0 ? [] : [wantedNode(scope)],
  });
}

function skewed(scope: PlacementContext, alike: Alike<'skewExceeded'>): Finding {
  const skew = alike[0].blocker;
  const { constraint, minimum } = skew;
  const { topologyKey, maxSkew } = constraint;
  const emptiest = nearestInEmptiest(scope, skew);
  const [blocker] = emptiest ? distinctBlockers(emptiest) : [];
  const draft = { culprit: specCulprit(scope) };
  const counted = [describeCounts(skew), ...oldRevisionHint(scope, constraint)];
  if (!emptiest || !blocker) {
    const headline = `on ${theNodes(scope, nodesOf(alike))} it would exceed its maxSkew of ${maxSkew} over ${topologyKey}`;
    return SPREAD_CAUSES.SpreadSkewExceeded({ ...draft, headline, evidence: counted });
  }
  const { node } = emptiest;
  const domain = own(node.labels, topologyKey) ?? '';
  const tied = emptiestDomains(skew).length;
  const where = tied > 1 ? `one of ${tied} domains such as ${domain}` : domain;
  return SPREAD_CAUSES.SpreadSkewExceeded({
    ...draft,
    headline: `its spread over ${topologyKey} sends it to ${where}, where it cannot run`,
    evidence: [
      ...counted,
      `${domain} holds the minimum at ${minimum}, and ${domain === node.name ? 'it' : `its nearest node, ${node.name},`} ${describeRejection({ node, blocker })}.`,
      ...policyHint(scope, emptiest, constraint),
    ],
  });
}

function detect(scope: PlacementContext): Finding[] {
  return [
    ...alikeRejections(scope.meant, 'spreadKeyMissing', ({ constraint }) => constraint.topologyKey).map((alike) =>
      locate(alike, keyMissing(scope, alike)),
    ),
    ...alikeRejections(scope.meant, 'skewExceeded', ({ index }) => index).map((alike) =>
      locate(
        alike,
        hasTooFewDomains(scope, alike[0].blocker) ? tooFewDomains(scope, alike[0].blocker) : skewed(scope, alike),
      ),
    ),
  ];
}

export const spread: Detector<PlacementContext> = { causes: SPREAD_CAUSES, detect };
