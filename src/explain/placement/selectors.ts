import { knownOperator } from '../../knowledge/owners.js';
import { groupBy, isNonEmpty, own, present, sortBy, uniqueBy, type Some } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import { namespaceOf } from '../../model/kinds.js';
import { customOwnerOf } from '../../model/owners.js';
import { count, HAS, listOf } from '../../model/prose.js';
import { describeLabel, describeSelection, meets } from '../../model/selectors.js';
import type { NodeInfo } from '../../model/snapshot.js';
import { hostDataOf } from '../../model/storage.js';
import { HOSTNAME, isRetiredKey } from '../../model/well-known.js';
import { isSelected, nodesOf, pinOf, rejectionsOf, type Case } from '../case.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { requirementText, selectorMisses, unexplained, type SelectorMiss } from '../intended.js';
import { describingOwner, nameOwner } from '../operators.js';
import { originNeeds, requirementOrigin } from '../origins.js';
import type { Contradiction, RequirementTypo } from '../typos.js';
import { describeValues, nameNodes } from '../wording.js';
import { describeNodes, type PlacementContext } from './context.js';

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
  /**
   * The pod asks by name or hostname for a node that is not in the cluster. A DaemonSet's pod is removed without
   * help, and an operator's is left to that operator. Else bring the machine back, or name another; what is in a
   * `hostPath` stays behind.
   */
  PinnedNodeMissing: {},
});

const MOST_VALUES = 4;

const textOf = ({ requirement }: SelectorMiss): string => requirementText(requirement);

const itWants = (miss: SelectorMiss): string =>
  `its ${miss.source === 'nodeSelector' ? miss.source : 'node affinity'} wants ${textOf(miss)}`;

const valueOn = (node: NodeInfo, { source, requirement }: SelectorMiss): string | undefined =>
  source === 'matchFields' ? node.name : own(node.labels, requirement.key);

/** Adds where a requirement comes from, if not from the template, and how to change it there. */
const withOrigin = (finding: Finding, podCase: Case, { source, requirement, typo }: SelectorMiss): Finding =>
  source === 'matchFields' ? finding : finding.adding(() => requirementOrigin(podCase, requirement, typo?.mended));

function valuesHeld({ snapshot }: Case, { source, requirement }: SelectorMiss): string | undefined {
  const { key, operator, values = [] } = requirement;
  if (source === 'matchFields' || operator === 'Exists') return undefined;
  const namesake = key === HOSTNAME ? snapshot.nodes.find(({ name }) => values.includes(name)) : undefined;
  if (namesake) return `That is a node's name, but its label is ${describeValues([namesake], key)}.`;
  const labelled = snapshot.nodes.filter(({ labels }) => Object.hasOwn(labels, key));
  const byValue = groupBy(labelled, ({ labels }) => labels[key] || '""');
  const held = sortBy(byValue, ([, nodes]) => -nodes.length).map(
    ([value, nodes]) => `${value} on ${nodes.length === 1 ? nodes[0].name : count(nodes.length, 'node')}`,
  );
  return held.length > 0 ? `That label is ${listOf(held, MOST_VALUES)}.` : 'No node has that label with any value.';
}

export const contradictory = ({ key, values }: Contradiction): Finding =>
  SELECTOR_CAUSES.NodeSelectorContradictory({
    headline: `its node affinity wants ${key} to be ${listOf(values)} at once`,
    evidence:
      'The expressions of one term are ANDed, and a label has one value. For "or", list the values in one expression.',
  });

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

function mistyped(podCase: Case, miss: SelectorMiss, typo: RequirementTypo, nodes: NodeInfo[]): Finding {
  const have = describeNodes(nodes, podCase).nodesThat(HAS);
  const headline = () => `${itWants(miss)}, but ${have} ${describeValues(nodes, typo.mended.key)}`;
  const evidence = describeTypo(typo);
  return typo.kind === 'renamedKey'
    ? SELECTOR_CAUSES.NodeLabelRenamed({ culprit: `Label/${typo.written}`, headline, evidence })
    : SELECTOR_CAUSES.NodeSelectorMistyped({ headline, evidence });
}

function pinnedToNothing({ pod, owners, snapshot }: Case, host: string): Finding {
  const headline = `it is pinned to ${host}, which is not in the cluster`;
  const finding = SELECTOR_CAUSES.PinnedNodeMissing({ culprit: `Node/${host}`, headline });
  if (owners.top?.kind === 'DaemonSet') {
    const line =
      'The DaemonSet made this pod for that node. The control plane removes it, and it needs no replacement.';
    return finding.with({ waitHelps: true, evidence: [line] });
  }
  const paths = hostDataOf(pod, snapshot);
  const evidence = [
    'The node was probably removed or replaced.',
    paths.length > 0 && `What the pod kept in hostPath ${listOf(paths)} is on that machine, and on no other.`,
  ];
  const title = `if the machine still exists, have it join again as ${host}`;
  const rejoin = { title, lastResort: paths.length === 0 };
  const owner = customOwnerOf(pod, snapshot);
  if (!owner) return finding.with({ evidence, advice: [rejoin] });
  const { afterLostNode } = knownOperator(owner);
  const leave: Proposal = {
    title: afterLostNode
      ? `deal with the lost node through ${nameOwner(owner)}, not through the pod`
      : `see whether ${nameOwner(owner)} names that node, or its operator chose it`,
    calls: describingOwner(owner, namespaceOf(pod)),
    notes: [
      afterLostNode ?? "If the operator chose it, follow the operator's own steps for a lost node.",
      'A selector that is edited by hand is put back.',
    ],
  };
  const waitHelps = afterLostNode ? null : false;
  return finding.with({ waitHelps, needsNoChange: true, evidence, advice: [leave, rejoin] });
}

function unmatched(podCase: Case, misses: readonly [SelectorMiss, ...SelectorMiss[]]): Finding {
  const { pod, snapshot } = podCase;
  const meeting = (miss: SelectorMiss): NodeInfo[] =>
    snapshot.nodes.filter((node) => meets(miss.requirement, valueOn(node, miss)));
  const unmet = misses.find((miss) => meeting(miss).length === 0);
  const { key, operator, values = [] } = (unmet ?? misses[0]).requirement;
  const culprit = `Label/${describeLabel(key, values.join())}`;
  if (!unmet) {
    const headline = (): string => `no one node meets all that it selects: ${describeSelection(pod) ?? ''}`;
    return misses.slice(0, 3).reduce((finding, miss) => {
      const evidence = (): string[] => [`${textOf(miss)} is met only by ${nameNodes(meeting(miss))}.`];
      return withOrigin(finding.adding({ evidence }), podCase, miss);
    }, SELECTOR_CAUSES.NodeSelectorUnmatched({ culprit, headline }));
  }
  // A machine that is there under another hostname label is not lost.
  const isLostHost =
    key === HOSTNAME && operator === 'In' && values.length > 0 && !values.some((value) => snapshot.node(value));
  if (isLostHost) return pinnedToNothing(podCase, listOf(values, 3, 'or'));
  const headline = `${itWants(unmet)}, which no node ${operator === 'In' ? 'has' : 'meets'}`;
  const evidence = () => [valuesHeld(podCase, unmet)];
  return withOrigin(SELECTOR_CAUSES.NodeSelectorUnmatched({ culprit, headline, evidence }), podCase, unmet);
}

function whyUnselected(scope: PlacementContext): Some<Finding> {
  const named = rejectionsOf(scope.meant, 'namedNodeMissing')[0]?.blocker.nodeName;
  if (named)
    return SELECTOR_CAUSES.PinnedNodeMissing({
      culprit: `Node/${named}`,
      headline: `its node affinity names ${named}, which is not in the cluster`,
      evidence:
        'In this release of Kubernetes that fails the whole attempt, although another term names a node that exists.',
    });
  const pin = scope.meant.flatMap(({ blockers }) => blockers.map(pinOf)).find(Boolean);
  if (pin !== undefined && !scope.snapshot.node(pin)) return pinnedToNothing(scope, pin);
  const missesOn = selectorMisses(scope);
  const all = scope.meant.flatMap((verdict) => missesOn(verdict).map((miss) => ({ ...miss, node: verdict.node })));
  if (all.length === 0) {
    const headline = 'its required node affinity has only empty terms, and an empty term matches no node';
    return SELECTOR_CAUSES.NodeSelectorContradictory({ headline });
  }
  const clash = all.find((miss) => miss.contradiction)?.contradiction;
  const typos = [...groupBy(all, (miss) => miss.typo)].map(
    ([typo, misses]) => typo && withOrigin(mistyped(scope, misses[0], typo, nodesOf(misses)), scope, misses[0]),
  );
  const plain = uniqueBy(unexplained(all), textOf);
  return [clash && contradictory(clash), ...typos, isNonEmpty(plain) && unmatched(scope, plain)];
}

/** Why no node meets the pod's nodeSelector and node affinity. Where some do, those are the ones meant. */
export const selectors: Detector<PlacementContext> = {
  needs: originNeeds,
  detect(scope) {
    const nodes = nodesOf(scope.meant.filter((verdict) => !isSelected(verdict)));
    return nodes.length > 0 && present(whyUnselected(scope)).map((one) => one.with({ rules: ['NodeAffinity'], nodes }));
  },
};
