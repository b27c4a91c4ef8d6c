// An entry that only waits for another pod gets that pod's answer.
import { waitOf } from '../explain/waits/index.js';
import type { Wait } from '../explain/waits/infrastructure-pods.js';
import { sortBy, unique } from '../model/collections.js';
import { qualifiedName } from '../model/kinds.js';
import type { Pod, Workload } from '../model/kube/index.js';
import { nameOf, type Cause, type Fix, type PodReport } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { answerPods } from './alike.js';
import type { Answer, Asked } from './answer.js';

/** What each pod or workload waits for, by `Kind namespace/name`. */
export type Waits = ReadonlyMap<string, Wait>;

const MOST_FIXES = 3;

const keyOfObject = (object: Pod | Workload): string => `${object.kind} ${qualifiedName(object)}`;
const keyOfEntry = (report: PodReport): string => `${report.kind ?? 'Pod'} ${nameOf(report)}`;

/** Follows each wait to its end. */
export function waitsOf(subjects: readonly (Pod | Workload)[], snapshot: Snapshot): Waits {
  const waits = new Map<string, Wait>();
  const reached = new Set(subjects);
  for (const object of reached) {
    const wait = waitOf(object, snapshot);
    if (!wait) continue;
    waits.set(keyOfObject(object), wait);
    reached.add(wait.root);
  }
  return waits;
}

export const awaitedPods = (waits: Waits): Pod[] => unique([...waits.values()].map(({ root }) => root));

/** `links` are the waits that lead from the entry to the root. */
function under({ report, findings, isReplayed }: Answer, root: Answer, links: readonly Wait[]): Answer {
  const name = root.report.namespace === report.namespace ? root.report.name : nameOf(root.report);
  const said = report.causes.flatMap(({ evidence = [] }) => evidence);
  const causes = root.report.causes.slice(0, 1).map((cause): Cause => {
    const evidence = [
      ...links.flatMap(({ link }) => link ?? []),
      ...(cause.evidence ?? []).filter((line) => !said.includes(line)),
    ];
    return { ...cause, message: `Pod ${name}: ${cause.message}`, evidence, rules: undefined };
  });
  // A proof is of a place for the root pod, and says nothing of this one.
  const fixes = root.report.fixes.map((fix): Fix => {
    const notes = [`This is for ${name}${fix.proven ? ', and proven for it' : ''}.`, ...(fix.notes ?? [])];
    return { ...fix, proven: false, opens: [], notes };
  });
  const isGuess = links.some((link) => link.isGuess);
  return {
    report: {
      ...report,
      summary: `it ${isGuess ? 'probably ' : ''}waits for pod ${name}, which is Pending: ${root.report.summary}`,
      waitHelps: isGuess ? null : root.report.waitHelps,
      noFix: fixes.length > 0 ? undefined : report.noFix,
      causes: [...causes, ...report.causes],
      fixes: [...fixes.slice(0, MOST_FIXES - 1), ...report.fixes].slice(0, MOST_FIXES),
    },
    findings: [...root.findings, ...findings],
    isReplayed,
  };
}

/** Puts each symptom after its root, and under the root's cause, so that triage tells them as one. */
export function withRootCauses(answers: Answer[], waits: Waits, snapshot: Snapshot, options: Asked): Answer[] {
  if (waits.size === 0) return answers;
  const known = new Map(answers.map((answer) => [keyOfEntry(answer.report), answer]));
  const unasked = awaitedPods(waits).filter((pod) => !known.has(keyOfObject(pod)));
  for (const answer of answerPods(unasked, snapshot, { ...options, node: undefined }))
    known.set(keyOfEntry(answer.report), answer);

  const waitFor = ({ report, findings: [first] }: Answer): Wait | undefined => {
    const wait = waits.get(keyOfEntry(report));
    return wait && first?.traits.waitsFor?.includes(wait.role) ? wait : undefined;
  };
  const nextAfter = (answer: Answer): Answer | undefined => {
    const wait = waitFor(answer);
    return wait && known.get(keyOfObject(wait.root));
  };
  const followed = answers.map((answer) => {
    const reached = new Set([answer]);
    for (const link of reached) reached.add(nextAfter(link) ?? link);
    const chain = [...reached];
    const root = chain.at(-1) ?? answer;
    if (nextAfter(root) === answer) return { answer: inCircle(answer, chain), isSymptom: false };
    const links = chain.slice(0, -1).flatMap((link) => waitFor(link) ?? []);
    return root === answer ? { answer, isSymptom: false } : { answer: under(answer, root, links), isSymptom: true };
  });
  return sortBy(followed, ({ isSymptom }) => Number(isSymptom)).map(({ answer }) => answer);
}

function inCircle({ report, findings }: Answer, circle: readonly Answer[]): Answer {
  const names = circle.map((member) => nameOf(member.report)).sort();
  return {
    report: { ...report, summary: `${report.summary}; each waits for the other`, waitHelps: false },
    findings: [{ code: 'InitContainerWaiting', traits: {}, culprit: names.join() }, ...findings],
  };
}
