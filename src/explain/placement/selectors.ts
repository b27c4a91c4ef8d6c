import { knownOperator } from '../../knowledge/owners.js';
import { groupBy, isNonEmpty, own, sortBy, uniqueBy } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import { namespaceOf } from '../../model/kinds.js';
import { customOwnerOf } from '../../model/owners.js';
import { count, listOf } from '../../model/prose.js';
import { describeLabel, describeRequirement, meets } from '../../model/selectors.js';
import type { NodeInfo } from '../../model/snapshot.js';
import { HOSTNAME, isRetiredKey } from '../../model/well-known-labels.js';
import { specCulprit, type Case } from '../case.js';
import { defineCauses, present, type Detector, type Finding } from '../finding.js';
import { selectorMisses, unexplained, type SelectorMiss } from '../intended.js';
import { describeCall, nameOwner } from '../operators.js';
import { NO_ORIGIN, originNeeds, requirementOrigin, type Origin } from '../origins.js';
import { isSelected, nodesOf, pinOf, rejectionsOf } from '../rejections.js';
import type { Contradiction, RequirementTypo } from '../typos.js';
import { describeSelection, describeValues, nameNodes } from '../wording.js';
import { someNodes, type PlacementContext } from './context.js';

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

const fieldOf = ({ source }: SelectorMiss): string => (source === 'nodeSelector' ? source : 'node affinity');

const textOf = ({ requirement }: SelectorMiss): string => describeRequirement(requirement);

const valueOn = (node: NodeInfo, { source, requirement }: SelectorMiss): string | undefined =>
  source === 'matchFields' ? node.name : own(node.labels, requirement.key);

/** Adds where a requirement comes from, if not from the template, and how to change it there. */
function withOrigin(finding: Finding, situation: Case, { source, requirement, typo }: SelectorMiss): Finding {
  const origin = (): Origin => (source === 'matchFields' ? NO_ORIGIN : requirementOrigin(situation, requirement, typo));
  return finding.adding({ evidence: () => origin().evidence, advice: () => origin().advice });
}

function valuesHeld({ snapshot }: Case, { source, requirement }: SelectorMiss): string | undefined {
  const { key, operator, values = [] } = requirement;
  if (source === 'matchFields' || operator === 'Exists') return undefined;
  const namesake = key === HOSTNAME ? snapshot.nodes.find(({ name }) => values.includes(name)) : undefined;
  if (namesake) return `That is a node's name, but its label is ${describeValues([namesake], key)}.`;
  const byValue = groupBy(snapshot.nodes, ({ labels }) => own(labels, key));
  const held = sortBy(byValue, ([, nodes]) => -nodes.length).flatMap(([value, nodes]) =>
    value === undefined
      ? []
      : `${value || '""'} on ${nodes.length === 1 ? nodes[0].name : count(nodes.length, 'node')}`,
  );
  return held.length > 0 ? `That label is ${listOf(held, MOST_VALUES)}.` : 'No node has that label with any value.';
}

export const contradictory = (situation: Case, { key, values }: Contradiction): Finding =>
  SELECTOR_CAUSES.NodeSelectorContradictory({
    culprit: specCulprit(situation),
    headline: `its node affinity wants ${key} to be ${listOf(values)} at once`,
    evidence: [
      'The expressions of one term are ANDed, and a label has one value. For "or", list the values in one expression.',
    ],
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

function mistyped(scope: PlacementContext, miss: SelectorMiss, typo: RequirementTypo, nodes: NodeInfo[]): Finding {
  const isRenamed = typo.kind === 'renamedKey';
  const finding = SELECTOR_CAUSES[isRenamed ? 'NodeLabelRenamed' : 'NodeSelectorMistyped']({
    culprit: isRenamed ? `Label/${typo.written}` : specCulprit(scope),
    headline: () =>
      `its ${fieldOf(miss)} wants ${textOf(miss)}, but ${someNodes({ ...scope, nodes })} ${nodes.length === 1 ? 'has' : 'have'} ${describeValues(nodes, typo.mended.key)}`,
    evidence: () => [describeTypo(typo)],
  });
  return withOrigin(finding, scope, miss);
}

/** Paths that every node has, and that hold nothing of the pod's own. */
const SYSTEM_PATH = /^\/($|(dev|proc|sys|run|etc|lib|usr|boot|var\/(run|log|lib\/kubelet))(\/|$))/;

function pinnedToNothing({ pod, owners, snapshot }: Case, host: string): Finding {
  const headline = `it is pinned to ${host}, which is not in the cluster`;
  const finding = SELECTOR_CAUSES.PinnedNodeMissing({ culprit: `Node/${host}`, headline });
  if (owners.top?.kind === 'DaemonSet') {
    const line =
      'The DaemonSet made this pod for that node. The control plane removes it, and it needs no replacement.';
    return finding.with({ waitHelps: true, evidence: [line] });
  }
  const paths = (pod.spec.volumes ?? [])
    .flatMap(({ hostPath }) => hostPath?.path ?? [])
    .filter((path) => !SYSTEM_PATH.test(path));
  const evidence = [
    'The node was probably removed or replaced.',
    paths.length > 0 && `What the pod kept in hostPath ${listOf(paths)} is on that machine, and on no other.`,
  ];
  const rejoin = {
    title: `if the machine still exists, have it join again as ${host}`,
    lastResort: paths.length === 0,
  };
  const owner = customOwnerOf(pod, snapshot);
  if (!owner) return finding.with({ evidence, advice: [rejoin] });
  const { afterLostNode } = knownOperator(owner);
  const leave: Proposal = {
    title: afterLostNode
      ? `deal with the lost node through ${nameOwner(owner)}, not through the pod`
      : `see whether ${nameOwner(owner)} names that node, or its operator chose it`,
    calls: [describeCall(owner, namespaceOf(pod))],
    notes: [
      afterLostNode ?? "If the operator chose it, follow the operator's own steps for a lost node.",
      'A selector that is edited by hand is put back.',
    ],
  };
  return finding.with({
    waitHelps: afterLostNode ? null : false,
    needsNoChange: true,
    evidence,
    advice: [leave, rejoin],
  });
}

function unmatched(situation: Case, misses: readonly [SelectorMiss, ...SelectorMiss[]]): Finding {
  const { pod, snapshot } = situation;
  const meeting = (miss: SelectorMiss): NodeInfo[] =>
    snapshot.nodes.filter((node) => meets(miss.requirement, valueOn(node, miss)));
  const unmet = misses.find((miss) => meeting(miss).length === 0);
  const { key, operator, values = [] } = (unmet ?? misses[0]).requirement;
  const culprit = `Label/${describeLabel(key, values.join())}`;
  if (!unmet) {
    const headline = (): string => `no one node meets all that it selects: ${describeSelection(pod) ?? ''}`;
    return misses.slice(0, 3).reduce((finding, miss) => {
      const evidence = (): string[] => [`${textOf(miss)} is met only by ${nameNodes(meeting(miss))}.`];
      return withOrigin(finding.adding({ evidence }), situation, miss);
    }, SELECTOR_CAUSES.NodeSelectorUnmatched({ culprit, headline }));
  }
  // A machine that is there under another hostname label is not lost.
  const isLostHost =
    key === HOSTNAME && operator === 'In' && values.length > 0 && !values.some((value) => snapshot.node(value));
  if (isLostHost) return pinnedToNothing(situation, listOf(values, 3, 'or'));
  const finding = SELECTOR_CAUSES.NodeSelectorUnmatched({
    culprit,
    headline: () =>
      `its ${fieldOf(unmet)} wants ${textOf(unmet)}, which no node ${operator === 'In' ? 'has' : 'meets'}`,
    evidence: () => [valuesHeld(situation, unmet)],
  });
  return withOrigin(finding, situation, unmet);
}

const namesMissingNode = (name: string): Finding =>
  SELECTOR_CAUSES.PinnedNodeMissing({
    culprit: `Node/${name}`,
    headline: `its node affinity names ${name}, which is not in the cluster`,
    evidence: [
      'In this release of Kubernetes that fails the whole attempt, although another term names a node that exists.',
    ],
  });

function whyUnselected(scope: PlacementContext): Finding[] {
  const [named] = rejectionsOf(scope.meant, 'namedNodeMissing');
  if (named) return [namesMissingNode(named.blocker.nodeName)];
  const pin = scope.meant.flatMap(({ blockers }) => blockers.map(pinOf)).find(Boolean);
  if (pin !== undefined && !scope.snapshot.node(pin)) return [pinnedToNothing(scope, pin)];

  const missesOn = selectorMisses(scope);
  const all = scope.meant.flatMap((verdict) => missesOn(verdict).map((miss) => ({ ...miss, node: verdict.node })));
  if (all.length === 0) {
    const headline = 'its required node affinity has only empty terms, and an empty term matches no node';
    return [SELECTOR_CAUSES.NodeSelectorContradictory({ culprit: specCulprit(scope), headline })];
  }
  const clash = all.find((miss) => miss.contradiction)?.contradiction;
  const byTypo = [...groupBy(all, (miss) => miss.typo)];
  const plain = uniqueBy(unexplained(all), textOf);
  return present([
    clash && contradictory(scope, clash),
    ...byTypo.map(([typo, misses]) => typo && mistyped(scope, misses[0], typo, nodesOf(misses))),
    isNonEmpty(plain) && unmatched(scope, plain),
  ]);
}

/** Why no node meets the pod's nodeSelector and node affinity. Where some do, those are the ones meant. */
export const selectors: Detector<PlacementContext> = {
  causes: SELECTOR_CAUSES,
  needs: originNeeds,
  detect(scope) {
    const nodes = nodesOf(scope.meant.filter((verdict) => !isSelected(verdict)));
    return nodes.length > 0 ? whyUnselected(scope).map((one) => one.with({ rules: ['NodeAffinity'], nodes })) : [];
  },
};
