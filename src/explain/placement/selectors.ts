import { groupBy, own, sortBy, uniqueBy } from '../../model/collections.js';
import { templateOf } from '../../model/owners.js';
import { count, listOf } from '../../model/prose.js';
import { describeLabel, describeRequirement, meets } from '../../model/selectors.js';
import type { NodeInfo } from '../../model/snapshot.js';
import { isRetiredKey } from '../../model/well-known-labels.js';
import { nodesOf, pinOf, rejectionsOf, type Rejection } from '../rejections.js';
import { selectorMisses, unexplained, type SelectorMiss } from '../selector-misses.js';
import type { Contradiction, RequirementSlip } from '../slips.js';
import { describeValues, nameNodes } from '../wording.js';
import { HAS, locate, nodesThat, workloadOf, type Draft, type Located, type Scope } from './scope.js';

const MOST_VALUES = 4;

const fieldOf = ({ source }: SelectorMiss): string => (source === 'nodeSelector' ? source : 'node affinity');

const valueOn = (node: NodeInfo, { source, requirement }: SelectorMiss): string | undefined =>
  source === 'matchFields' ? node.name : own(node.labels, requirement.key);

/** Says where a nodeSelector entry comes from, if not from the workload's template. */
function originOf({ pod, owners, snapshot }: Scope, { source, requirement: { key } }: SelectorMiss): string[] {
  if (source !== 'nodeSelector') return [];
  const { runtimeClassName = '' } = pod.spec;
  if (own(snapshot.get('RuntimeClass', runtimeClassName)?.scheduling?.nodeSelector, key) !== undefined) {
    return [`RuntimeClass ${runtimeClassName} adds ${key} to the nodeSelector of every pod that uses it.`];
  }
  const [maker] = owners.chain;
  if (!maker || own(templateOf(maker).spec.nodeSelector, key) !== undefined) return [];
  const suspect =
    runtimeClassName && !snapshot.knows('RuntimeClass') ? `RuntimeClass ${runtimeClassName}` : 'a webhook';
  return [`The template does not select ${key} now. It has changed since, or ${suspect} or the namespace added it.`];
}

function valuesHeld({ snapshot }: Scope, miss: SelectorMiss): string[] {
  const { key } = miss.requirement;
  const byValue = [...groupBy(snapshot.nodes, (node) => valueOn(node, miss))];
  const held = sortBy(byValue, ([, nodes]) => -nodes.length).flatMap(([value, nodes]) =>
    value === undefined ? [] : `${value || '""'} (${nodes.length === 1 ? nodes[0].name : count(nodes.length, 'node')})`,
  );
  if (miss.source === 'matchFields') return [];
  return [
    held.length > 0 ? `The values of ${key} are ${listOf(held, MOST_VALUES)}.` : `No node has ${key} with any value.`,
  ];
}

function contradictory(scope: Scope, { key, values }: Contradiction): Draft {
  return {
    code: 'NodeSelectorContradictory',
    headline: `its node affinity wants ${key} to be ${listOf(values)} at once`,
    culprit: workloadOf(scope),
    evidence: [
      'The expressions of one term are ANDed, and a label has one value. For "or", list the values in one expression.',
    ],
  };
}

function describeSlip({ kind, written, meant }: RequirementSlip): string {
  if (kind === 'flagValue') return `Labels are compared as text, so "${written}" is not "${meant}".`;
  if (kind === 'renamedKey') {
    const [retired, current] = isRetiredKey(written) ? [written, meant] : [meant, written];
    return `${retired} is the retired name of ${current}, and the scheduler takes neither for the other.`;
  }
  return written.toLowerCase() === meant.toLowerCase()
    ? `Labels are case-sensitive, so "${written}" is not "${meant}".`
    : `"${written}" looks like a mistyping of "${meant}".`;
}

function mistyped(scope: Scope, miss: SelectorMiss, slip: RequirementSlip, nodes: readonly NodeInfo[]): Draft {
  const has = `${nodesThat(scope, nodes, HAS)} ${describeValues(nodes, slip.mended.key)}`;
  return {
    code: slip.kind === 'renamedKey' ? 'NodeLabelRenamed' : 'NodeSelectorMistyped',
    headline: `its ${fieldOf(miss)} wants ${describeRequirement(miss.requirement)}, but ${has}`,
    culprit: slip.kind === 'renamedKey' ? `Label/${slip.written}` : workloadOf(scope),
    evidence: [describeSlip(slip), ...originOf(scope, miss)],
  };
}

function unmatched(scope: Scope, misses: readonly [SelectorMiss, ...SelectorMiss[]]): Draft {
  const meeting = (miss: SelectorMiss): NodeInfo[] =>
    scope.snapshot.nodes.filter((node) => meets(miss.requirement, valueOn(node, miss)));
  const unmet = misses.filter((miss) => meeting(miss).length === 0);
  const [first = misses[0]] = unmet;
  const wanted = (some: readonly SelectorMiss[]): string =>
    listOf(some.map((miss) => describeRequirement(miss.requirement)));
  const metApart = (miss: SelectorMiss): string[] =>
    unmet.includes(miss) ? valuesHeld(scope, miss) : [`${wanted([miss])} is met only by ${nameNodes(meeting(miss))}.`];
  return {
    code: 'NodeSelectorUnmatched',
    headline:
      unmet.length > 0
        ? `its ${fieldOf(first)} wants ${wanted(unmet)}, which no node has`
        : `no node meets ${wanted(misses)} together with the rest of its ${fieldOf(first)}`,
    culprit: `Label/${describeLabel(first.requirement.key, first.requirement.values?.join() ?? '')}`,
    evidence: (unmet.length > 0 ? unmet : misses)
      .slice(0, 3)
      .flatMap((miss) => [...originOf(scope, miss), ...metApart(miss)]),
  };
}

const emptyTerms = (scope: Scope): Draft => ({
  code: 'NodeSelectorContradictory',
  headline: 'its required node affinity has only empty terms, and an empty term matches no node',
  culprit: workloadOf(scope),
});

const pinnedToNothing = ({ owners }: Scope, pin: string): Draft => ({
  code: 'PinnedNodeMissing',
  headline: `it is pinned to ${pin}, which is not in the cluster`,
  culprit: `Node/${pin}`,
  ...(owners.top?.kind === 'DaemonSet' && {
    evidence: ['The DaemonSet made this pod for that node. The control plane removes it, and it needs no replacement.'],
    waitHelps: true,
  }),
});

const namesMissingNode = (name: string): Draft => ({
  code: 'PinnedNodeMissing',
  headline: `its node affinity names ${name}, which is not in the cluster`,
  culprit: `Node/${name}`,
  evidence: [
    'In this release of Kubernetes that fails the whole attempt, although another term names a node that exists.',
  ],
});

/** Why no node meets the pod's nodeSelector and node affinity. Where some do, those are the ones meant. */
export function selectorFindings(scope: Scope): Located[] {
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
  const textOf = (miss: SelectorMiss): string => describeRequirement(miss.requirement);
  const clash = all.find((miss) => miss.contradiction)?.contradiction;
  const [plain, ...morePlain] = uniqueBy(unexplained(all), textOf);
  const drafts = [
    ...(clash ? [contradictory(scope, clash)] : []),
    ...[...groupBy(all, (miss) => miss.slip)].flatMap(([slip, misses]) =>
      slip ? mistyped(scope, misses[0], slip, nodesOf(misses)) : [],
    ),
    ...(plain ? [unmatched(scope, [plain, ...morePlain])] : []),
  ];
  return (drafts.length > 0 ? drafts : [emptyTerms(scope)]).map((draft) => locate(rejections, draft));
}
