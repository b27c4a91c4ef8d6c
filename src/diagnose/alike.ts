// Pods that are alike are replayed once. The later ones refer to the first.
import type { Blamed } from '../changes/index.js';
import { caseOf, type Case } from '../explain/case.js';
import type { Finding } from '../explain/finding.js';
import type { RankedRejections } from '../explain/ranking.js';
import { adviceOnly } from '../fixes/index.js';
import type { Candidate } from '../fixes/judge.js';
import { shortlist } from '../fixes/ranking.js';
import { spellCandidates } from '../fixes/spell/fix.js';
import type { Spelling } from '../fixes/spell/shell.js';
import { goalOf, subjectOf } from '../fixes/subject.js';
import type { NamedObject } from '../model/edit.js';
import { qualifiedName } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { ownersOf } from '../model/owners.js';
import type { Snapshot } from '../model/snapshot.js';
import { workloadId } from '../model/workload-names.js';
import {
  fullAnswer,
  identityOf,
  inquire,
  searchLater,
  UNSEARCHED,
  waysOutOf,
  type Answer,
  type Asked,
  type Inquiry,
} from './answer.js';
import {
  alikeSets,
  areDistinctMembers,
  MOST_PODS_WITH_OWN_FIXES,
  MOST_SEARCHES_A_WORKLOAD,
  type PodSet,
} from './pod-shapes.js';
import type { Scope } from './query.js';

/** Whether the candidate changes or looks at `pod`, and so is of no use to `other`. */
function isOnlyFor(pod: Pod, other: Pod, { proposal: { edits = [], calls = [] } }: Candidate): boolean {
  const named = [
    ...calls.flatMap(({ args }) => args),
    ...edits
      .flatMap((edit): readonly NamedObject[] => ('pods' in edit ? edit.pods : 'object' in edit ? [edit.object] : []))
      .map(({ metadata }) => metadata.name),
  ];
  return named.includes(pod.metadata.name) && !named.includes(other.metadata.name);
}

/** A StatefulSet's members each have claims of their own. */
const mayBeAboutClaims = ({ rules }: Finding): boolean => rules?.some((rule) => rule.includes('Volume')) ?? true;

export interface AlikePods {
  pods: PodSet;
  /** An earlier set of the same workload stands for it: no fix is searched for, and that set's changes are its own. */
  isSurplus: boolean;
  inquire: (shared?: RankedRejections) => Inquiry;
  /** `answerOne` gives the first pod's answer. The others' follow from it. */
  answer: (inquiry: Inquiry, answerOne: (inquiry: Inquiry) => Answer, spelling: Spelling) => [Answer, ...Answer[]];
}

function answerSet(
  set: PodSet,
  areFew: boolean,
  ...[inquiry, answerOne, spelling]: Parameters<AlikePods['answer']>
): [Answer, ...Answer[]] {
  const [first, second] = set;
  const { stuck, explanation, changes } = inquiry;
  const { snapshot } = stuck;
  const model = answerOne(inquiry);
  if (!second) return [model];
  if (areDistinctMembers(set) && explanation.findings.some(mayBeAboutClaims))
    return [model, ...set.slice(1).map((pod) => answerOne(inquire(caseOf(pod, snapshot), undefined, changes)))];

  const [ways] = model.report.fixes.length > 0 ? (model.recovery?.waysOut() ?? []) : [];
  const candidates = shortlist(ways?.ranked ?? []);
  const common = candidates.filter((candidate) => !isOnlyFor(first, second, candidate));
  const isPersonal = common.length < candidates.length || (model.report.focus !== undefined && !stuck.owners.top);
  const { focus } = model.report;
  const shared = isPersonal && {
    fixes: ways ? spellCandidates(common, ways.goal, spelling).fixes : [],
    focus: focus && { ...focus, fixes: [] },
    ...UNSEARCHED,
  };
  const copyFor = (pod: Pod): Answer => {
    const twin: Case = { ...stuck, pod };
    const id = workloadId(pod, snapshot);
    // A pod without a controller is a workload of its own, and a plan must clear or leave each.
    const recovery =
      model.recovery && id !== model.recovery.id
        ? {
            ...model.recovery,
            id,
            pod: model.recovery.pod && pod,
            waysOut: searchLater(pod, snapshot, spelling),
            late: {},
          }
        : model.recovery;
    const { report, ...facts } =
      isPersonal && areFew
        ? answerOne(inquire(twin, undefined, changes))
        : { ...model, recovery, report: { ...model.report, ...identityOf(twin), ...shared, scheduler: undefined } };
    const withoutNodes = { nodes: undefined, nodeGroups: undefined, funnel: undefined };
    return { ...facts, report: { ...report, ...withoutNodes, sameAs: qualifiedName(first) } };
  };
  return [model, ...set.slice(1).map(copyFor)];
}

export function alikePods(pods: readonly Pod[], snapshot: Snapshot): AlikePods[] {
  const areFew = pods.length <= MOST_PODS_WITH_OWN_FIXES;
  const workloads = new Map<string, { sets: number; changes?: readonly Blamed[] }>();
  return alikeSets(pods, snapshot).map((set) => {
    const [first] = set;
    const { namespace, name, owner } = identityOf({ pod: first, owners: ownersOf(first, snapshot) });
    const key = JSON.stringify([namespace, owner ?? name]);
    const workload = workloads.get(key) ?? { sets: 0 };
    workloads.set(key, workload);
    const isSurplus = workload.sets++ >= MOST_SEARCHES_A_WORKLOAD && !areFew;
    return {
      pods: set,
      isSurplus,
      inquire: (shared) => {
        const stuck = caseOf(first, snapshot, undefined, shared?.verdicts);
        const inquiry = inquire(stuck, shared, isSurplus ? workload.changes : undefined);
        workload.changes ??= inquiry.changes;
        return inquiry;
      },
      answer: (...args) => answerSet(set, areFew, ...args),
    };
  });
}

/** A set's full answers. `countsNodes` is as for `findWaysOut`. */
export function answerInFull(set: AlikePods, asked: Asked, countsNodes?: boolean): [Answer, ...Answer[]] {
  const answerOne = (inquiry: Inquiry): Answer => {
    const { stuck, explanation } = inquiry;
    if (!set.isSurplus) return fullAnswer(inquiry, waysOutOf(inquiry, asked.spelling, countsNodes), asked);
    const answer = fullAnswer(inquiry, adviceOnly(goalOf(subjectOf(stuck), explanation.findings)), asked);
    return { ...answer, report: { ...answer.report, noFix: undefined, ...UNSEARCHED } };
  };
  return set.answer(set.inquire(), answerOne, asked.spelling);
}

export const answerPods = (
  pods: readonly Pod[],
  snapshot: Snapshot,
  asked: Asked & Pick<Scope, 'progress'>,
): Answer[] =>
  alikePods(pods, snapshot).flatMap((set) => {
    asked.progress?.(`Replaying ${qualifiedName(set.pods[0])}`);
    return answerInFull(set, asked);
  });
