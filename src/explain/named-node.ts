import { present } from '../model/collections.js';
import { qualifiedName } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { isSamePod } from '../model/pods.js';
import { count, listOf } from '../model/prose.js';
import { RULE_NAMES, type Focus } from '../model/report.js';
import { describeSelection } from '../model/selectors.js';
import type { NodeInfo } from '../model/snapshot.js';
import { describeTaint, isHardTaint } from '../model/taints.js';
import type { NodeVerdict } from '../predicates/blockers.js';
import { prepareFilters, type PreparedFilters } from '../predicates/index.js';
import { failedRules, isSibling, type Case } from './case.js';
import { nodeReport } from './node-table.js';
import { nodeEvidence } from './placement/index.js';
import { namePods } from './wording.js';

type NamedNodeSummary = Pick<Focus, 'summary' | 'evidence'>;

/** The pod as the scheduler would see it if it came now. A DaemonSet's pin is lifted: the question is about its kind. */
function candidateOf({ pod, owners: { top } }: Case): Pod {
  const affinity = top?.kind === 'DaemonSet' ? top.spec.template.spec.affinity : pod.spec.affinity;
  return { ...pod, spec: { ...pod.spec, nodeName: undefined, affinity } };
}

function permitted({ pod, snapshot }: Case, node: NodeInfo, filters: PreparedFilters): NamedNodeSummary {
  const { nodeName } = pod.spec;
  const others = snapshot.nodes.filter((other) => other !== node && filters.accepts(other));
  const taints = (node.node.spec?.taints ?? []).filter(isHardTaint).map(describeTaint);
  const selection = describeSelection(pod);
  const evidence = present([
    taints.length > 0 &&
      others.length > 0 &&
      `The pod tolerates ${listOf(taints)}, but a toleration only permits a node. It takes a nodeSelector or an affinity to attract the pod.`,
    others.length > 0 &&
      `The scheduler chooses by score among the ${count(others.length + 1, 'node')} that fit${selection ? ` ${selection}` : ''}.`,
    nodeName && `It went to ${nodeName}, and a pod is never moved once it has a node.`,
  ]);
  const draw = others.length > 0 ? ', but nothing draws the pod there' : '';
  return { summary: `nothing forbids ${node.name}${draw}`, evidence };
}

function answerFor(podCase: Case, verdict: NodeVerdict, filters: PreparedFilters): NamedNodeSummary {
  const { node, blockers, unchecked } = verdict;
  const rules = failedRules([verdict]);
  const summary = `${node.name} is ruled out by ${listOf(rules, rules.length)}`;
  if (blockers.length > 0) return { summary, evidence: nodeEvidence(podCase, verdict) };
  if (unchecked.length === 0) return permitted(podCase, node, filters);
  return { summary: `no rule that could be checked forbids ${node.name}, but some could not be checked`, evidence: [] };
}

/** Why the pod, running or not, does not go to one node. */
export function explainFocus(podCase: Case, nodeName: string): Omit<Focus, 'fixes'> {
  const { pod, snapshot, owners } = podCase;
  const node = snapshot.node(nodeName);
  const unread = `${nodeName} could not be read, so no rule could be checked there`;
  if (!node) return { name: nodeName, blockers: [], unchecked: [...RULE_NAMES], summary: unread, evidence: [] };
  const siblings = node.pods.filter((other) => !isSamePod(other, pod) && isSibling(podCase, other));
  const unblocked = { name: nodeName, blockers: [], unchecked: [], evidence: [] };
  if (pod.spec.nodeName === nodeName) return { ...unblocked, summary: `it is on ${nodeName} already` };
  if (owners.top?.kind === 'DaemonSet' && siblings[0])
    return { ...unblocked, summary: `its DaemonSet has a pod on ${nodeName} already, ${qualifiedName(siblings[0])}` };
  const filters = prepareFilters(candidateOf(podCase), snapshot);
  const verdict = filters.judge(node);
  const { summary, evidence } = answerFor(podCase, verdict, filters);
  const company = siblings.length > 0 ? [`Of its workload, ${nodeName} runs ${namePods(siblings)}.`] : [];
  return { ...nodeReport(verdict), summary, evidence: [...evidence, ...company] };
}
