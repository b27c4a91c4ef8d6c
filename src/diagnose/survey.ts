import { componentNeeds } from '../changes/index.js';
import { pileNeeds } from '../changes/neighbours.js';
import type { Source } from '../cluster/source.js';
import { awaitsNode } from '../explain/case.js';
import type { Explanation } from '../explain/explanation.js';
import { needsOfAll } from '../explain/finding.js';
import { explainMissingPods, missingPodsNeeds } from '../explain/missing-pods/index.js';
import { reportedBy } from '../explain/missing-pods/shortfall.js';
import { PLACEMENT_STAGE } from '../explain/registry.js';
import { mayBeLost, terminationNeeds } from '../explain/terminating.js';
import { memoize, uniqueBy } from '../model/collections.js';
import type { CustomResource } from '../model/custom-resources.js';
import { namespaceOf, qualifiedName } from '../model/kinds.js';
import type { Pod, Workload } from '../model/kube/index.js';
import { podsOf } from '../model/owners.js';
import { isPending, isTerminating } from '../model/pods.js';
import { needKey, type Need, type Read } from '../model/reads.js';
import type { Unread } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { isPasted } from '../model/unprinted.js';
import { usesDevices } from '../predicates/dynamic-resources/claims.js';
import { loadDeviceSelectors } from '../predicates/dynamic-resources/selectors.js';
import { answerPods, oneOfEachShape } from './alike.js';
import type { Answer } from './answer.js';
import { answerByCause, areManyWorkloads, sharedRejections } from './by-cause.js';
import { answerResource, readCustomOwners, requireCustom } from './custom-targets.js';
import {
  gatherEvidence,
  inquestsOf,
  MOST_INQUESTS,
  resourceInquest,
  withOnlyQuoted,
  workloadInquest,
} from './evidence.js';
import { lateNeeds, moveNeeds, podNeeds, when } from './needs.js';
import { cannotRead, notFound, requireNode } from './not-found.js';
import { analyse, type Scope } from './query.js';
import { Reader } from './reader.js';
import { withRootCauses } from './root-causes.js';
import { cronJobNeeds, explainSuspect, operatorPodsIn, suspectNeeds, workloadLists } from './scan.js';
import { findSubjects, selectionNeeds, type Subjects } from './subjects.js';
import { isCustom } from './targets.js';
import { failedRead } from './unread.js';
import { sketchOf, tryOut, whatIfNeeds } from './what-if.js';
import { proofNeeds, workloadAnswer } from './workload-answer.js';

/** The answers at one moment, and what they rest on. */
export interface Survey {
  snapshot: Snapshot;
  needs: readonly Need[];
  answers: readonly Answer[];
  notes?: readonly string[];
  displaces?: string[];
  unchecked?: readonly string[];
  /** The logs and custom resources that could not be read. */
  unread?: readonly Unread[];
  /** The lists of workloads that a report without names asked for and did not get. */
  unlisted?: readonly Read[];
}

const hasNoPods = (workload: Workload, snapshot: Snapshot): boolean => podsOf(workload, snapshot).length === 0;

/** Why the workload lacks pods. A CronJob between runs lacks none: the question is whether its next would start. */
function shortageOf(workload: Workload, snapshot: Snapshot): Explanation | undefined {
  const explanation = explainMissingPods(workload, snapshot);
  const isBetweenRuns = workload.kind === 'CronJob' && !workload.spec.suspend && explanation?.verdict === 'running';
  return isBetweenRuns ? undefined : explanation;
}

const isUnexplained = (shortage: Explanation | undefined): boolean =>
  !shortage || shortage.findings[0]?.traits.unexplained === true;

/** A workload without pods is answered by the pod that it would make, unless it cannot or will not make one. */
const needsTrial = (workload: Workload, snapshot: Snapshot, { node }: Scope): boolean =>
  hasNoPods(workload, snapshot) && (node !== undefined || isUnexplained(shortageOf(workload, snapshot)));

const isScan = ({ targets }: Scope): boolean => targets.length === 0;

const isByCause = (pods: readonly Pod[], snapshot: Snapshot, scope: Scope): boolean =>
  isScan(scope) && scope.node === undefined && areManyWorkloads(pods, snapshot);

const scanLists = (scope: Scope): Need[] => (isScan(scope) ? workloadLists(scope.namespace) : []);

function subjectNeeds(scope: Scope, snapshot: Snapshot): Need[] {
  const subjects = findSubjects(scope, snapshot);
  const { pods, workloads, suspects } = subjects;
  const workloadNeeds = (workload: Workload): Need[] => [
    ...missingPodsNeeds(workload, snapshot),
    ...when(needsTrial(workload, snapshot, scope), () => whatIfNeeds(workload, snapshot)),
  ];
  const needs = [
    ...selectionNeeds(scope),
    ...scanLists(scope),
    ...podNeeds(pods, snapshot, scope.node !== undefined),
    ...pods.flatMap((pod) => (isPending(pod) && !isTerminating(pod) ? [] : terminationNeeds(pod))),
    ...workloads.flatMap(workloadNeeds),
    ...when(isScan(scope), () => [operatorPodsIn(scope.namespace), ...cronJobNeeds(scope.namespace, snapshot)]),
    ...subjects.suspectPods.flatMap(terminationNeeds),
    ...suspectNeeds(suspects, scope.namespace, snapshot),
  ];
  return uniqueBy(needs, needKey);
}

/** An entry for the workload itself, when it lacks pods. */
function answerWorkload(workload: Workload, snapshot: Snapshot, scope: Scope): Answer[] {
  const [trial] = needsTrial(workload, snapshot, scope) ? tryOut([workload], snapshot, scope) : [];
  const explanation = shortageOf(workload, snapshot);
  // That its pod would fit is no all-clear for a workload which should long have made it.
  const trialSaysMore = isUnexplained(explanation) && (trial?.report.verdict === 'blocked' || explanation?.waitHelps);
  if (trial && (!explanation || trialSaysMore)) return [trial];
  return explanation ? [workloadAnswer(workload, explanation, snapshot, scope, trial?.report.focus)] : [];
}

function answerSubjects(
  { pods, workloads, suspects, suspectPods }: Subjects,
  awaited: readonly Pod[],
  snapshot: Snapshot,
  scope: Scope,
): Answer[] {
  const named = workloads.map((workload) => ({ workload, entries: answerWorkload(workload, snapshot, scope) }));
  const explainedByWorkload = new Set(
    named.flatMap(({ workload, entries }) => (entries.length > 0 ? podsOf(workload, snapshot) : [])),
  );
  const isRepeat = (pod: Pod): boolean => explainedByWorkload.has(pod) && !isPending(pod) && mayBeLost(pod);
  const others = pods.filter((pod) => !isRepeat(pod));
  return [
    ...named.flatMap(({ entries }) => entries),
    ...suspects.flatMap((workload) => {
      const explanation = explainSuspect(workload, snapshot);
      return explanation ? workloadAnswer(workload, explanation, snapshot, scope) : [];
    }),
    ...answerPods(suspectPods, snapshot, { ...scope, node: undefined }).filter(
      ({ report }) => report.verdict === 'blocked',
    ),
    ...(isByCause(others, snapshot, scope)
      ? answerByCause(others, awaited, snapshot, scope)
      : answerPods(others, snapshot, scope)),
  ];
}

/** Without its pods a report would say "nothing is Pending" of what it never saw. */
function requireSelection(scope: Scope, { pods, workloads, suspects }: Subjects, snapshot: Snapshot): void {
  const saysItLacksPods = (one: Workload): boolean => isPasted(one) && reportedBy(one, snapshot) === 'short';
  for (const need of selectionNeeds(scope).filter(({ name }) => name === undefined)) {
    const failed = failedRead(need, snapshot);
    // What an operator owns is looked for among all kinds, and a dump has only those of which there are some.
    const isSpared =
      pods.length > 0 ||
      [...workloads, ...suspects].some(saysItLacksPods) ||
      (need.kind !== 'Pod' && scope.targets.some(isCustom));
    if (failed && (failed.outcome !== 'notInDump' || !isSpared)) throw cannotRead(need, failed);
  }
}

export async function prepare(pods: readonly Pod[], scope: Scope, snapshot: Snapshot): Promise<void> {
  if (scope.node !== undefined && pods.length > 0) requireNode(scope.node, snapshot);
  if (pods.some((pod) => usesDevices(pod, snapshot))) await loadDeviceSelectors();
}

export async function requireSubjects(scope: Scope, snapshot: Snapshot, reader: Reader): Promise<Subjects> {
  const subjects = findSubjects(scope, snapshot);
  const [missing] = subjects.missing;
  if (missing) throw await notFound(missing, scope.namespace ?? 'default', reader, snapshot);
  requireSelection(scope, subjects, snapshot);
  return subjects;
}

function needsAfterReplay(pods: readonly Pod[], found: Subjects, basis: Snapshot, scope: Scope): Need[] {
  const beyond = when(basis.knows('Node'), () =>
    oneOfEachShape(pods.filter(awaitsNode)).flatMap((pod) => needsOfAll(PLACEMENT_STAGE, pod, basis)),
  );
  const share = (unlike: readonly Pod[]) => sharedRejections(unlike, basis, scope);
  return [...lateNeeds(pods, basis, isByCause(found.pods, basis, scope) ? share : undefined), ...beyond];
}

/** Answers for the pods and workloads in scope. They are looked up after each stage, as they may change meanwhile. */
export async function surveyCluster(scope: Scope, source: Source): Promise<Survey> {
  const reader = new Reader(source, scope);
  await requireSubjects(scope, await reader.readAll(() => selectionNeeds(scope)), reader);
  const idle: CustomResource[] = [];
  for (const target of scope.targets.filter(isCustom))
    idle.push(...(await requireCustom(target, scope.namespace ?? 'default', source)));
  const needsIn = memoize((current: Snapshot) => subjectNeeds(scope, current));
  const basis = await reader.readAll(needsIn);
  const found = await requireSubjects(scope, basis, reader);
  const sketches = found.workloads.filter((workload) => hasNoPods(workload, basis)).map(sketchOf);
  const { pods } = found;
  await prepare([...pods, ...sketches], scope, basis);

  await readCustomOwners([...pods, ...found.workloads, ...found.suspects], source);

  const inquests = [
    ...inquestsOf(pods, basis),
    ...[...found.workloads, ...found.suspects].slice(0, MOST_INQUESTS).map(workloadInquest),
    ...idle.map(resourceInquest),
  ];
  const evidence = await gatherEvidence(inquests, reader, source, scope);
  const late = await analyse(scope, 'Replaying the filters', () =>
    needsAfterReplay(
      uniqueBy([...pods, ...evidence.awaited], qualifiedName),
      found,
      evidence.awaited.length > 0 ? source.snapshot() : basis,
      scope,
    ),
  );
  // These only bring a fix or its proof, so they are not missed if they cannot be read.
  const extras = [
    ...moveNeeds(pods, basis),
    ...proofNeeds([...found.workloads, ...found.suspects], basis),
    ...componentNeeds(evidence.tiedPods, source.snapshot()),
  ];
  const snapshot = withOnlyQuoted(
    await reader.readAll((current) => [...late, ...extras, ...pileNeeds(current)]),
    evidence.quoted,
  );
  const subjects = await requireSubjects(scope, snapshot, reader);
  return analyse(scope, 'Searching for causes and fixes', () => {
    const awaited = evidence.awaited.flatMap((pod) => snapshot.get('Pod', pod.metadata.name, namespaceOf(pod)) ?? []);
    const own = [
      ...idle.map((one) => answerResource(one, snapshot, scope)),
      ...answerSubjects(subjects, awaited, snapshot, scope),
    ];
    const unlisted = scanLists(scope).flatMap((need) => failedRead(need, snapshot) ?? []);
    const needs = [...needsIn(snapshot), ...podNeeds(awaited, snapshot, false), ...late, ...evidence.refused];
    return { snapshot, needs, answers: withRootCauses(own, snapshot, scope), unlisted, unread: evidence.unread };
  });
}
