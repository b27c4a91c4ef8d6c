import { groupBy, own, sortBy, uniqueBy } from '../../model/collections.js';
import { count, listOf } from '../../model/prose.js';
import { describeLabel, describeRequirement, meets } from '../../model/selectors.js';
import type { NodeInfo } from '../../model/snapshot.js';
import { HOSTNAME, isRetiredKey } from '../../model/well-known-labels.js';
import { specCulprit, type Case } from '../case.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { selectorMisses, unexplained, type SelectorMiss } from '../intended.js';
import { originNeeds, requirementOrigin, type Origin } from '../origins.js';
import { nodesOf, pinOf, rejectionsOf, type Rejection } from '../rejections.js';
import type { Contradiction, RequirementTypo } from '../typos.js';
import { describeSelection, describeValues, nameNodes } from '../wording.js';
import { locate, someNodes, type PlacementContext } from './context.js';
import { LOST_NODE_CAUSES, lostHostOf, pinnedToNothing } from './lost-node.js';

export const SELECTOR_CAUSES = defineCauses('scheduling', {
  /**
   * No node meets the `nodeSelector` and required node affinity. The cause names the requirement that no node meets
   * and the values that nodes do have, or says that each requirement is met only by different nodes. An entry that a
   * RuntimeClass added is traced to it. Change the selector, label a node if the label is true of it, or add such a
   * node.
   */
  NodeSelectorUnmatched: { standsAlone: true, trueOfOtherPools: true, newNodeHelps: true },
  /**
   * A key or value differs from one that nodes have by case, by a letter or two, by its prefix, or as `"true"` does
   * from `""`. Mend the selector.
   */
  NodeSelectorMistyped: {},
  /**
   * No node could ever meet the affinity: one term wants two values of one key, or every term is empty. The
   * expressions of a term are ANDed. To accept either value, list both in one `In` expression.
   */
  NodeSelectorContradictory: {},
  /**
   * The pod selects a well-known label, such as `kubernetes.io/os`, and the nodes carry it only under its other name,
   * such as `beta.kubernetes.io/os`. Give the nodes the current label, or select the one that they have.
   */
  NodeLabelRenamed: {},
});

const MOST_VALUES = 4;

const fieldOf = ({ source }: SelectorMiss): string => (source === 'nodeSelector' ? source : 'node affinity');

const textOf = ({ requirement }: SelectorMiss): string => describeRequirement(requirement);

const valueOn = (node: NodeInfo, { source, requirement }: SelectorMiss): string | undefined =>
  source === 'matchFields' ? node.name : own(node.labels, requirement.key);

const originOf = (scope: PlacementContext, { source, requirement, typo }: SelectorMiss): Origin =>
  source === 'matchFields' ? { evidence: [], advice: [] } : requirementOrigin(scope, requirement, typo);

function valuesHeld(
  { snapshot }: PlacementContext,
  { source, requirement: { key, operator, values = [] } }: SelectorMiss,
): string[] {
  if (source === 'matchFields' || operator === 'Exists') return [];
  const namesake = key === HOSTNAME ? snapshot.nodes.find(({ name }) => values.includes(name)) : undefined;
  if (namesake) return [`That is a node's name, but its label is ${describeValues([namesake], key)}.`];
  const byValue = groupBy(snapshot.nodes, ({ labels }) => own(labels, key));
  const held = sortBy(byValue, ([, nodes]) => -nodes.length).flatMap(([value, nodes]) =>
    value === undefined
      ? []
      : `${value || '""'} on ${nodes.length === 1 ? nodes[0].name : count(nodes.length, 'node')}`,
  );
  return [held.length > 0 ? `That label is ${listOf(held, MOST_VALUES)}.` : 'No node has that label with any value.'];
}

export function contradictory(situation: Case, { key, values }: Contradiction): Finding {
  return SELECTOR_CAUSES.NodeSelectorContradictory({
    headline: `its node affinity wants ${key} to be ${listOf(values)} at once`,
    culprit: specCulprit(situation),
    evidence: [
      'The expressions of one term are ANDed, and a label has one value. For "or", list the values in one expression.',
    ],
  });
}

function describeTypo({ kind, written, meant }: RequirementTypo): string {
  if (kind === 'flagValue') return `Labels are compared as text, so "${written}" is not "${meant}".`;
  if (kind === 'renamedKey') {
    const [retired, current] = isRetiredKey(written) ? [written, meant] : [meant, written];
    return `${retired} is the retired name of ${current}, and the scheduler takes neither for the other.`;
  }
  return written.toLowerCase() === meant.toLowerCase()
    ? `Labels are case-sensitive, so "${written}" is not "${meant}".`
    : `"${written}" looks like a mistyping of "${meant}".`;
}

function mistyped(
  scope: PlacementContext,
  miss: SelectorMiss,
  typo: RequirementTypo,
  nodes: readonly NodeInfo[],
): Finding {
  const has = `${someNodes(scope, nodes)} ${nodes.length === 1 ? 'has' : 'have'} ${describeValues(nodes, typo.mended.key)}`;
  return SELECTOR_CAUSES[typo.kind === 'renamedKey' ? 'NodeLabelRenamed' : 'NodeSelectorMistyped']({
    headline: `its ${fieldOf(miss)} wants ${textOf(miss)}, but ${has}`,
    culprit: typo.kind === 'renamedKey' ? `Label/${typo.written}` : specCulprit(scope),
    evidence: [describeTypo(typo), ...originOf(scope, miss).evidence],
    advice: originOf(scope, miss).advice,
  });
}

function unmatched(scope: PlacementContext, misses: readonly [SelectorMiss, ...SelectorMiss[]]): Finding {
  const meeting = (miss: SelectorMiss): NodeInfo[] =>
    scope.snapshot.nodes.filter((node) => meets(miss.requirement, valueOn(node, miss)));
  const unmet = misses.find((miss) => meeting(miss).length === 0);
  const { key, operator, values = [] } = (unmet ?? misses[0]).requirement;
  const draft = { culprit: `Label/${describeLabel(key, values.join())}` };
  const lost = unmet && lostHostOf(unmet.requirement, scope);
  if (lost) return pinnedToNothing(scope, lost);
  if (unmet) {
    return SELECTOR_CAUSES.NodeSelectorUnmatched({
      ...draft,
      headline: `its ${fieldOf(unmet)} wants ${textOf(unmet)}, which no node ${operator === 'In' ? 'has' : 'meets'}`,
      evidence: [...valuesHeld(scope, unmet), ...originOf(scope, unmet).evidence],
      advice: originOf(scope, unmet).advice,
    });
  }
  return SELECTOR_CAUSES.NodeSelectorUnmatched({
    ...draft,
    headline: `no one node meets all that it selects: ${describeSelection(scope.pod) ?? ''}`,
    evidence: misses
      .slice(0, 3)
      .flatMap((miss) => [
        `${textOf(miss)} is met only by ${nameNodes(meeting(miss))}.`,
        ...originOf(scope, miss).evidence,
      ]),
    advice: misses.slice(0, 3).flatMap((miss) => originOf(scope, miss).advice),
  });
}

const emptyTerms = (scope: PlacementContext): Finding =>
  SELECTOR_CAUSES.NodeSelectorContradictory({
    headline: 'its required node affinity has only empty terms, and an empty term matches no node',
    culprit: specCulprit(scope),
  });

const namesMissingNode = (name: string): Finding =>
  LOST_NODE_CAUSES.PinnedNodeMissing({
    headline: `its node affinity names ${name}, which is not in the cluster`,
    culprit: `Node/${name}`,
    evidence: [
      'In this release of Kubernetes that fails the whole attempt, although another term names a node that exists.',
    ],
  });

/** Why no node meets the pod's nodeSelector and node affinity. Where some do, those are the ones meant. */
function detect(scope: PlacementContext): Finding[] {
  const rejections: Rejection[] = scope.meant.flatMap(({ node, blockers }) =>
    blockers.filter(({ rule }) => rule === 'NodeAffinity').map((blocker) => ({ node, blocker })),
  );
  if (rejections.length === 0) return [];
  const [named] = rejectionsOf(scope.meant, 'namedNodeMissing');
  if (named) return [locate(rejections, namesMissingNode(named.blocker.nodeName))];
  const pin = rejections.map(({ blocker }) => pinOf(blocker)).find(Boolean);
  if (pin !== undefined && !scope.snapshot.node(pin)) return [locate(rejections, pinnedToNothing(scope, pin))];

  const missesOn = selectorMisses(scope);
  const all = scope.meant.flatMap((verdict) => missesOn(verdict).map((miss) => ({ ...miss, node: verdict.node })));
  const clash = all.find((miss) => miss.contradiction)?.contradiction;
  const [plain, ...morePlain] = uniqueBy(unexplained(all), textOf);
  const drafts = [
    ...(clash ? [contradictory(scope, clash)] : []),
    ...[...groupBy(all, (miss) => miss.typo)].flatMap(([typo, misses]) =>
      typo ? mistyped(scope, misses[0], typo, nodesOf(misses)) : [],
    ),
    ...(plain ? [unmatched(scope, [plain, ...morePlain])] : []),
  ];
  return (drafts.length > 0 ? drafts : [emptyTerms(scope)]).map((draft) => locate(rejections, draft));
}

export const selectors: Detector<PlacementContext> = {
  causes: { ...SELECTOR_CAUSES, ...LOST_NODE_CAUSES },
  needs: originNeeds,
  detect,
};
