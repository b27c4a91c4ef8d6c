// An entry that only waits for another pod gets that pod's answer.
import type { CauseCode } from '../explain/codes.js';
import { podAwaitedBy } from '../explain/missing-pods/index.js';
import { initWaitOf } from '../explain/starting/init-waits.js';
import { sortBy, unique } from '../model/collections.js';
import { qualifiedName } from '../model/kinds.js';
import type { Pod, Workload } from '../model/kube/index.js';
import { nameOf, type Cause, type Fix, type PodReport } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { answerPods } from './alike.js';
import type { Answer, AnswerOptions } from './answer.js';

/** The Pending pod that each pod or workload waits for, by `Kind namespace/name`. */
export type Waits = ReadonlyMap<string, Pod>;

const SYMPTOMS: readonly (CauseCode | undefined)[] = ['InitContainerWaiting', 'WebhookUnreachable'];
const MOST_FIXES = 3;

const keyOfObject = (object: Pod | Workload): string => `${object.kind} ${qualifiedName(object)}`;
const keyOfEntry = (report: PodReport): string => `${report.kind ?? 'Pod'} ${nameOf(report)}`;

/** Follows each wait to its end. */
export function waitsOf(subjects: readonly (Pod | Workload)[], snapshot: Snapshot): Waits {
  const waits = new Map<string, Pod>();
  const reached = new Set(subjects);
  for (const object of reached) {
    const awaited = object.kind === 'Pod' ? initWaitOf(object, snapshot)?.root : podAwaitedBy(object, snapshot);
    if (!awaited) continue;
    waits.set(keyOfObject(object), awaited);
    reached.add(awaited);
  }
  return waits;
}

export const awaitedPods = (waits: Waits): Pod[] => unique(waits.values());

function under({ report, findings }: Answer, root: Answer): Answer {
  const name = root.report.namespace === report.namespace ? root.report.name : nameOf(root.report);
  const { summary, waitHelps } = root.report;
  const cause = root.report.causes
    .slice(0, 1)
    .map((one): Cause => ({ ...one, message: `Pod ${name}: ${one.message}`, rules: undefined }));
  // A proof is of a place for the root pod, and says nothing of this one.
  const fixes = root.report.fixes.map((fix): Fix => {
    const notes = [`This is for ${name}${fix.proven ? ', and proven for it' : ''}.`, ...(fix.notes ?? [])];
    return { ...fix, proven: false, opens: [], notes };
  });
  const isGuess = report.summary.includes(' probably ');
  return {
    report: {
      ...report,
      summary: `it ${isGuess ? 'probably ' : ''}waits for pod ${name}, which is Pending: ${summary}`,
      waitHelps: isGuess ? null : waitHelps,
      causes: [...cause, ...report.causes],
      fixes: [...fixes.slice(0, MOST_FIXES - 1), ...report.fixes].slice(0, MOST_FIXES),
    },
    findings: [...root.findings, ...findings],
  };
}

/** Puts each symptom after its root, and under the root's cause, so that triage tells them as one. */
export function withRootCauses(answers: Answer[], waits: Waits, snapshot: Snapshot, options: AnswerOptions): Answer[] {
  if (waits.size === 0) return answers;
  const known = new Map(answers.map((answer) => [keyOfEntry(answer.report), answer]));
  const unasked = awaitedPods(waits).filter((pod) => !known.has(keyOfObject(pod)));
  for (const answer of answerPods(unasked, snapshot, { ...options, node: undefined }))
    known.set(keyOfEntry(answer.report), answer);

  const nextAfter = ({ report, findings }: Answer): Answer | undefined => {
    const awaited = SYMPTOMS.includes(findings[0]?.code) ? waits.get(keyOfEntry(report)) : undefined;
    return awaited && known.get(keyOfObject(awaited));
  };
  const followed = answers.map((answer) => {
    const chain = new Set([answer]);
    for (const link of chain) chain.add(nextAfter(link) ?? link);
    const root = [...chain].at(-1) ?? answer;
    if (nextAfter(root) === answer) return { answer: inCircle(answer, [...chain]), isSymptom: false };
    return root === answer ? { answer, isSymptom: false } : { answer: under(answer, root), isSymptom: true };
  });
  return sortBy(followed, ({ isSymptom }) => Number(isSymptom)).map(({ answer }) => answer);
}

function inCircle({ report, findings }: Answer, circle: readonly Answer[]): Answer {
  const names = circle.map((member) => nameOf(member.report)).sort();
  const how = names.length > 1 ? 'each waits for the other' : 'so it waits for itself';
  return {
    report: { ...report, summary: `${report.summary}; ${how}`, waitHelps: false },
    findings: [{ code: 'InitContainerWaiting', culprit: names.join() }, ...findings],
  };
}
