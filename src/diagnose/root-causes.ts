// An entry that only waits for another pod gets that pod's answer.
import type { Finding } from '../explain/finding.js';
import { MOST_FIXES } from '../fixes/ranking.js';
import { sortBy } from '../model/collections.js';
import { qualifiedName } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { nameOf, type Cause, type Fix, type PodReport } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { answerPods } from './alike.js';
import type { Answer, Asked } from './answer.js';

const keyOfEntry = (report: PodReport): string => `${report.kind ?? 'Pod'} ${nameOf(report)}`;
const keyOfPod = (pod: Pod): string => `Pod ${qualifiedName(pod)}`;

/** A root that is only guessed comes after the entry's own cause and fixes, and decides nothing. */
function under(answer: Answer, root: Answer, isGuess: boolean): Answer {
  const { report, findings, isReplayed } = answer;
  const name = root.report.namespace === report.namespace ? root.report.name : nameOf(root.report);
  const said = report.causes.flatMap(({ evidence = [] }) => evidence);
  const causes = root.report.causes.slice(0, 1).map((cause): Cause => {
    const evidence = cause.evidence?.filter((line) => !said.includes(line));
    const message = `${isGuess ? `It may wait for pod ${name}` : `Pod ${name}`}: ${cause.message}`;
    return { ...cause, message, evidence, rules: undefined, basis: isGuess ? 'guessed' : cause.basis };
  });
  // A proof is of a place for the root pod, and says nothing of this one.
  const fixes = root.report.fixes.map((fix): Fix => {
    const notes = [`This is for ${name}${fix.proven ? ', and proven for it' : ''}.`, ...(fix.notes ?? [])];
    return { ...fix, proven: false, opens: [], notes };
  });
  const noFix = fixes.length > 0 ? undefined : report.noFix;
  if (isGuess) {
    const all = [...report.fixes, ...fixes.slice(0, 1)].slice(0, MOST_FIXES);
    return { ...answer, report: { ...report, noFix, causes: [...report.causes, ...causes], fixes: all } };
  }
  return {
    report: {
      ...report,
      summary: `it waits for pod ${name}, which is Pending: ${root.report.summary}`,
      waitHelps: root.report.waitHelps,
      noFix,
      causes: [...causes, ...report.causes],
      fixes: [...fixes.slice(0, MOST_FIXES - 1), ...report.fixes].slice(0, MOST_FIXES),
    },
    findings: [...root.findings, ...findings],
    isReplayed,
  };
}

const waitOf = ({ findings }: Answer): Finding['waitsFor'] => findings[0]?.waitsFor;

/** Puts each symptom after its root, and under the root's cause, so that triage tells them as one. */
export function withRootCauses(answers: Answer[], snapshot: Snapshot, options: Asked): Answer[] {
  if (!answers.some(waitOf)) return answers;
  const known = new Map(answers.map((answer) => [keyOfEntry(answer.report), answer]));
  for (const answer of known.values()) {
    const pod = waitOf(answer)?.pod;
    if (!pod || known.has(keyOfPod(pod))) continue;
    for (const root of answerPods([pod], snapshot, { ...options, node: undefined })) known.set(keyOfPod(pod), root);
  }
  const nextAfter = (answer: Answer, mayGuess = false): Answer | undefined => {
    const wait = waitOf(answer);
    return wait && (mayGuess || !wait.isGuess) ? known.get(keyOfPod(wait.pod)) : undefined;
  };
  const followed = answers.map((answer) => {
    const reached = new Set([answer]);
    for (const link of reached) reached.add(nextAfter(link, link === answer) ?? link);
    const chain = [...reached];
    const [root = answer, isGuess = false] = [chain.at(-1), waitOf(answer)?.isGuess];
    if (root === answer) return { answer, isSymptom: false };
    if (nextAfter(root) === answer) return { answer: isGuess ? answer : inCircle(answer, chain), isSymptom: false };
    return { answer: under(answer, root, isGuess), isSymptom: !isGuess };
  });
  return sortBy(followed, ({ isSymptom }) => Number(isSymptom)).map(({ answer }) => answer);
}

/** All in the circle lead with the same finding, so that triage shows them as one. */
function inCircle({ report, findings }: Answer, circle: readonly Answer[]): Answer {
  const shared = sortBy(circle, (member) => nameOf(member.report))[0]?.findings.slice(0, 1) ?? [];
  return {
    report: { ...report, summary: `${report.summary}; each waits for the other`, waitHelps: false },
    findings: [...shared, ...findings],
  };
}
