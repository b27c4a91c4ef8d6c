// Fixes for `--node`: what would let the pod onto that node, or draw it there.
import type { Case } from '../explain/case.js';
import { explain } from '../explain/index.js';
import { own } from '../model/collections.js';
import { COST } from '../model/edit.js';
import { setAt } from '../model/patch.js';
import { isPlaced } from '../model/pods.js';
import type { Fix } from '../model/report.js';
import { describeLabel } from '../model/selectors.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { HOSTNAME } from '../model/well-known-labels.js';
import { prepareFilters } from '../predicates/index.js';
import { emptyDraft, extend, type Draft, type Step } from './draft.js';
import { judgeDraft, proposalOf } from './drafted.js';
import { unproven, type Candidate } from './judge.js';
import { holdsOn, nodeProblemsOn } from './problems.js';
import { specEdit } from './remedies/remedy.js';
import { Search } from './search.js';
import type { Spelling } from './spell/commands.js';
import { asFix } from './spell/fix.js';
import { goalOf, subjectOf } from './subject.js';

/** A role that only this node has says more than its name does. */
function distinguishingKey(node: NodeInfo, snapshot: Snapshot): string | undefined {
  const isOnlyHere = (key: string): boolean =>
    snapshot.nodes.every((other) => other === node || own(other.labels, key) !== node.labels[key]);
  const roles = Object.keys(node.labels).filter((key) => key.startsWith('node-role.kubernetes.io/'));
  return [...roles.sort(), HOSTNAME].find((key) => key in node.labels && isOnlyHere(key));
}

function attraction(draft: Draft, node: NodeInfo): Step | undefined {
  const key = distinguishingKey(node, draft.cluster);
  if (key === undefined) return undefined;
  const value = node.labels[key] ?? '';
  return {
    kind: 'select',
    title: `add nodeSelector ${describeLabel(key, value)}`,
    cost: COST.complete,
    edit: specEdit(setAt(draft.spec, ['nodeSelector', key], value)),
    notes: [`The pod can then run only on ${node.name}.`],
  };
}

export function findFocusFixes(situation: Case, nodeName: string, spelling: Spelling): Fix[] {
  const { pod, snapshot } = situation;
  const node = snapshot.node(nodeName);
  if (!node || pod.spec.nodeName === nodeName) return [];
  const unbound = { ...pod, spec: { ...pod.spec, nodeName: undefined } };
  const subject = subjectOf(situation);
  const root = emptyDraft({ ...subject, pod: unbound });
  const edited = { pod: unbound, snapshot };
  const target = nodeProblemsOn(prepareFilters(unbound, snapshot).judge(node), holdsOn(edited, []), edited);
  const findings = target.problems.length > 0 ? explain(situation).findings : [];
  const goal = goalOf(subject, findings);
  const forPlacedPod = (draft: Draft): Candidate =>
    unproven(proposalOf(draft), ['only a fix for a pod without a node can be']);
  const search = new Search({ findings, intended: new Set([nodeName]) }, (draft, opened) =>
    isPlaced(pod) ? forPlacedPod(draft) : judgeDraft(draft, goal, opened),
  );
  const isOpen = isPlaced(pod) && target.problems.length + target.unchecked.length === 0;
  const step = isOpen ? attraction(root, node) : undefined;
  const found = step ? [forPlacedPod(extend(root, step))] : search.run(root, [target]).found;
  return found.map((candidate) => asFix(candidate, goal, spelling));
}
