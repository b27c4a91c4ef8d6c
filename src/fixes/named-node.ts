// Fixes for `--node`: what would let the pod onto that node, or draw it there.
import type { Case } from '../explain/case.js';
import { explain } from '../explain/index.js';
import { own } from '../model/collections.js';
import { COST, type Step } from '../model/edit.js';
import type { NodeInfo } from '../model/node-info.js';
import { setAt } from '../model/patch.js';
import type { Fix } from '../model/pod-report.js';
import { isPlaced } from '../model/pods.js';
import { describeLabel } from '../model/selectors.js';
import { HOSTNAME } from '../model/well-known-labels.js';
import { prepareFilters } from '../predicates/index.js';
import { emptyDraft, extend, type Draft } from './draft.js';
import { judgeDraft, proposalOf } from './drafted.js';
import { unproven, type Candidate } from './judge.js';
import { holdsOn, nodeProblemsOn } from './problems.js';
import { Search } from './search.js';
import type { Spelling } from './spell/commands.js';
import { asFix } from './spell/fix.js';
import { goalOf, subjectOf, type Subject } from './subject.js';

/** A role that only this node has says more than its name does. */
function attraction(node: NodeInfo, { spec, snapshot }: Subject): Step | undefined {
  const isOnlyHere = (key: string): boolean =>
    key in node.labels &&
    snapshot.nodes.every((other) => other === node || own(other.labels, key) !== node.labels[key]);
  const roles = Object.keys(node.labels).filter((key) => key.startsWith('node-role.kubernetes.io/'));
  const key = [...roles.sort(), HOSTNAME].find(isOnlyHere);
  if (key === undefined) return undefined;
  const value = node.labels[key] ?? '';
  return {
    kind: 'select',
    title: `add nodeSelector ${describeLabel(key, value)}`,
    cost: COST.complete,
    specPatch: [setAt(spec, ['nodeSelector', key], value)],
    notes: [`The pod can then run only on ${node.name}.`],
  };
}

const forPlacedPod = (draft: Draft): Candidate =>
  unproven(proposalOf(draft), ['the pod already has a node, so there is no placement to replay']);

export function findFocusFixes(stuck: Case, nodeName: string, spelling: Spelling): Fix[] {
  const { pod, snapshot } = stuck;
  const node = snapshot.node(nodeName);
  if (!node || pod.spec.nodeName === nodeName) return [];
  const subject = subjectOf(stuck);
  const unbound = { pod: { ...pod, spec: { ...pod.spec, nodeName: undefined } }, snapshot };
  const root = emptyDraft({ ...subject, ...unbound });
  const target = nodeProblemsOn(prepareFilters(unbound.pod, snapshot).judge(node), holdsOn(unbound, []), unbound);
  const goal = goalOf(subject, target.problems.length > 0 ? explain(stuck).findings : []);
  const choice = { candidates: [], changes: [], goal };
  const search = new Search(choice, new Set([nodeName]), isPlaced(pod) ? forPlacedPod : judgeDraft);
  const step = isPlaced(pod) && target.problems.length + target.unchecked.length === 0 && attraction(node, subject);
  const { found } = search.run(root, [target], step ? [extend(root, step)] : []);
  return found.map((candidate) => asFix(candidate, goal, spelling));
}
