import type { Blamed } from '../changes/index.js';
import type { Case } from '../explain/case.js';
import type { Explanation } from '../explain/explanation.js';
import { isReservedAgainst } from '../knowledge/node-roles.js';
import type { NodeInfo } from '../model/snapshot.js';
import { replay } from '../predicates/index.js';
import { isOutdated } from '../simulate/revisions.js';
import { whyTemplateIsIgnored } from './delivery.js';
import { emptyDraft, extend, foresee, type Draft } from './draft.js';
import { holdsOn, nodeProblemsOn } from './problems.js';
import { prove } from './proof.js';
import { reversalCandidates } from './reversals.js';
import { search, type Candidate } from './search.js';
import { subjectOf, type Subject } from './subject.js';
import { targetsAmong } from './targets.js';

/** A StatefulSet never replaces a Pending pod, even when its template has been mended since. */
function firstDraft(subject: Subject): Draft {
  const draft = emptyDraft(subject);
  const { pod, workload } = subject;
  if (!workload || !isOutdated(pod, workload) || whyTemplateIsIgnored(workload, pod)) return draft;
  const title = `have ${pod.metadata.name} made anew from the current template`;
  const notes = [
    'The template has changed since the pod was made, and a StatefulSet does not replace a pod that never ran.',
  ];
  return extend(draft, { kind: 'replacePod', title, cost: 0, edit: { type: 'replacePod' }, notes });
}

/** No fix sends a pod to the control plane or to a virtual node, unless it was meant for that. */
export const mayGoTo = (node: NodeInfo, { pod, snapshot }: Case, { intended }: Explanation): boolean =>
  intended.has(node.name) || !isReservedAgainst(pod, node, snapshot);

export function candidatesFor(situation: Case, explanation: Explanation, blamed: readonly Blamed[]): Candidate[] {
  const { pod, verdicts } = situation;
  if (explanation.verdict !== 'blocked' || verdicts.length === 0) return [];
  const root = firstDraft(subjectOf(situation));
  if (explanation.findings[0]?.needsNoChange && root.steps.length === 0) return [];
  const edited = foresee(root);
  const reversals = reversalCandidates(root.subject, blamed, explanation.findings);
  if (!edited) return reversals;
  const holds = holdsOn(edited, explanation.findings);
  const standings = (edited.pod === pod ? verdicts : replay(edited.pod, edited.snapshot)).map((verdict) =>
    nodeProblemsOn(verdict, holds, edited),
  );
  // With a node open, or promised to it, the pod waits for something that no edit brings sooner.
  const isOpen = standings.some(({ problems, unchecked }) => problems.length + unchecked.length === 0);
  const isPromised = pod.status?.nominatedNodeName !== undefined && explanation.waitHelps === true;
  if (root.steps.length === 0 && (isOpen || isPromised)) return [];
  const allowed = standings.filter(({ node }) => mayGoTo(node, situation, explanation));
  const targets = targetsAmong(allowed, explanation.intended);
  return search(
    root,
    targets,
    explanation,
    (draft, standing) => prove(draft, explanation.findings, standing),
    reversals,
  );
}
