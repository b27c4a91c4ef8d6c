// Answers for manifests that are not applied yet. They are one release, and are judged together.
import type { Source } from '../../cluster/source.js';
import { NOT_TRIED_CAUSES } from '../../explain/explanation.js';
import { knownOperator } from '../../knowledge/owners.js';
import { unique } from '../../model/collections.js';
import { Failure } from '../../model/failure.js';
import { KINDS, namespaceOf } from '../../model/kinds.js';
import type { Workload } from '../../model/kube/index.js';
import { idOf } from '../../model/owners.js';
import { listOf } from '../../model/prose.js';
import { covers, type Need, type Read } from '../../model/reads.js';
import type { Release, Untried } from '../../model/release.js';
import type { Snapshot } from '../../model/snapshot.js';
import { admissionNeeds, startNeeds } from '../../simulate/refusals.js';
import type { Answer } from '../answer.js';
import { named, ownerNeeds, replayNeeds } from '../needs.js';
import { analyse, type Scope } from '../query.js';
import { Reader } from '../reader.js';
import { prepare, type Survey } from '../survey.js';
import { failedRead, gapNote, isMadeUp, narrowedPods } from '../unread.js';
import { answerDeployed, sampleNeeds, sketchOf, whatIfNeeds, type Trial } from '../what-if.js';
import { dependencyNeeds, isDeployable, liveVersionOf, withDependencies } from './dependencies.js';
import { effectsOf, victimsOf } from './displaced-workloads.js';
import { beyondQuota, countNeeds, judgeUpdate, type Untold } from './refused-objects.js';
import { replayStages, stagesOf, type Stage, type StageOutcome } from './stages.js';

function withoutTrial(entry: Untold): Answer {
  const finding = NOT_TRIED_CAUSES.NotTried({ headline: entry.summary, culprit: entry.summary });
  const causes = [{ code: finding.code, message: entry.summary }];
  const waitHelps = entry.verdict === 'blocked' ? false : null;
  return { report: { ...entry, waitHelps, causes, fixes: [] }, findings: [finding] };
}

const isOperators = (object: Untried): boolean =>
  object.why !== 'custom' || knownOperator(object).resources !== undefined;

function untriedEntry({ place, why, apiVersion, ...identity }: Untried): Untold {
  const reason =
    typeof why === 'object'
      ? why.unknownKind
      : `how a ${identity.kind} of ${apiVersion} makes its pods is not known. Once it is applied, ask about it by name`;
  return { ...identity, verdict: 'unknown', summary: `${place}: ${reason}` };
}

function customNotes({ untried }: Release): string[] {
  const kinds = unique(untried.filter((object) => !isOperators(object)).map(({ kind }) => kind));
  return kinds.length > 0
    ? [`Any pods that an operator makes for ${listOf(kinds, 3, 'or')} objects are not counted.`]
    : [];
}

const LIVE_POD = {
  verdict: 'unknown',
  summary: 'it would fit if it were made anew. It exists, and applying it may change little but its images',
} as const;

const HOOK_NOTE = 'It is a hook that runs first, when nothing of the release is there but hooks of no greater weight.';

const isNewNamespace = (name: string | undefined, snapshot: Snapshot): boolean =>
  name !== undefined && snapshot.knows('Namespace', undefined, name) && !snapshot.get('Namespace', name);

function missingNamespaceNotes({ objects }: Release, snapshot: Snapshot): string[] {
  const isMissing = (name: string): boolean =>
    isNewNamespace(name, snapshot) &&
    !objects.some(({ kind, metadata }) => kind === 'Namespace' && metadata.name === name);
  return unique(objects.filter(isDeployable).map(namespaceOf))
    .filter(isMissing)
    .map((name) => `Namespace ${name} does not exist, and must be created first.`);
}

function requireWorkload({ objects, untried }: Release): void {
  if (objects.some(isDeployable) || untried.some(isOperators)) return;
  throw new Failure(
    'The input to -f holds no pod or workload.',
    'Give a Pod, Deployment, StatefulSet, DaemonSet, ReplicaSet, Job or CronJob.',
  );
}

function schemaNotes({ bundledSchema }: Release, { facts }: Snapshot): string[] {
  const minor = /\d+\.\d+/.exec(facts.serverVersion ?? '')?.[0];
  if (!bundledSchema || !minor || minor === bundledSchema) return [];
  return [`Fields were checked against Kubernetes ${bundledSchema}. The cluster's ${minor} may lack some of them.`];
}

/** The manifests themselves answer for what they bring. */
const needsOfStage = ({ subjects, dependencies }: Stage, snapshot: Snapshot): Need[] =>
  subjects
    .flatMap((subject) => [
      ...whatIfNeeds(subject, snapshot),
      ...startNeeds(sketchOf(subject)),
      ...sampleNeeds(subject, snapshot),
    ])
    .filter(
      (need) =>
        !['ConfigMap', 'ServiceAccount'].includes(need.kind) || !dependencies.some((one) => covers(need, named(one))),
    );

/** The reads for want of which a new pod may be refused, or not start, unseen. */
function gapsIn({ deployed, start }: StageOutcome): Read[] {
  const isSpared = ({ kind, namespace, outcome }: Read): boolean =>
    (outcome === 'notInDump' && isMadeUp(start) && (kind === 'Namespace' || kind === 'LimitRange')) ||
    ((kind === 'LimitRange' || kind === 'ResourceQuota') && isNewNamespace(namespace, start));
  return deployed
    .filter(({ kept, placement }) => kept < placement.wanted)
    .map(({ manifest }) => sketchOf(manifest))
    .flatMap((pod) => [...admissionNeeds(pod), ...startNeeds(pod)])
    .flatMap((need) => failedRead(need, start) ?? [])
    .filter((read) => !isSpared(read));
}

export async function surveyRelease(release: Release, scope: Scope, source: Source): Promise<Survey> {
  requireWorkload(release);
  const reader = new Reader(source, scope);
  const ownNeeds = (snapshot: Snapshot): Need[] => [
    ...stagesOf(release.objects, release, snapshot).stages.flatMap((stage) => needsOfStage(stage, snapshot)),
    ...release.objects.flatMap((object) => dependencyNeeds(object, snapshot)),
    ...countNeeds(release, snapshot),
  ];
  const basis = await reader.readAll(ownNeeds);
  // A hook is deleted before it is made again.
  const settled = new Map(
    release.objects.flatMap((object) => {
      const ruling = release.hooks.has(object) ? undefined : judgeUpdate(object, basis);
      const identity = { kind: object.kind, namespace: namespaceOf(object), name: object.metadata.name };
      return ruling ? [[object, { ...identity, ...ruling }] as const] : [];
    }),
  );
  const objects = release.objects.filter((object) => !settled.has(object));
  const { stages, idle, occasion } = stagesOf(objects, release, basis);
  const whole = withDependencies(stages.find(({ when }) => when === 'with')?.dependencies ?? [], basis);
  await prepare(objects.filter(isDeployable).map(sketchOf), scope, whole);
  const replayOn = (snapshot: Snapshot) =>
    analyse(scope, 'Replaying the manifests', () => replayStages(stages, release, snapshot));

  // Whom the release preempts shows only in a replay. Their controllers then decide what becomes of them.
  const first = await replayOn(basis);
  const victims = first.flatMap(({ deployed }) => victimsOf(deployed));
  const victimNeeds = (snapshot: Snapshot): Need[] =>
    victims.flatMap((pod) => [...ownerNeeds(pod, snapshot), ...replayNeeds(pod, snapshot)]);
  const snapshot = victims.length > 0 ? await reader.readAll(victimNeeds) : basis;
  const outcomes = victims.length > 0 ? await replayOn(snapshot) : first;

  const answersOf = ({ when, subjects, deployed, start }: StageOutcome): Trial[] =>
    answerDeployed(deployed, start, scope).map(({ report, ...facts }, at) => {
      const kind = release.writtenAs.get(subjects[at] as Workload) ?? report.kind;
      const isEarly = when === 'before' && report.verdict === 'blocked';
      const notes = isEarly ? [...(report.notes ?? []), HOOK_NOTE] : report.notes;
      const subject = subjects[at];
      const isUpdate = subject?.kind === 'Pod' && !release.hooks.has(subject) && liveVersionOf(subject, start);
      const doubt = isUpdate && report.verdict === 'schedulable' && LIVE_POD;
      return { ...facts, report: { ...report, kind, notes, ...doubt } };
    });
  const tried = await analyse(scope, 'Searching for causes and fixes', () => outcomes.flatMap(answersOf));
  const untried = release.untried.filter(isOperators);
  const untold = [...settled.values(), ...beyondQuota(release, basis, whole)];
  const effects = outcomes.map(({ deployed, start }) => effectsOf(deployed, start));
  const needs = ownNeeds(snapshot);
  const unjudged = [
    ...tried.filter(({ report, isRisk }) => report.verdict === 'unknown' && !isRisk).map(({ report }) => report),
    ...untold.filter(({ verdict }) => verdict === 'unknown'),
    ...untried.filter(({ why }) => typeof why === 'string'),
  ];
  const gaps = [...outcomes.flatMap(gapsIn), ...narrowedPods(snapshot)];
  const unchecked = unique([
    ...gaps.map(({ kind }) => KINDS[kind].resource),
    ...unjudged.map(({ kind = 'Pod', namespace, name }) => idOf({ kind, namespace, name })),
  ]);
  const isUndecided = tried.some(({ report }) => report.nodes?.some((node) => node.unchecked.length > 0));
  const wanted = isUndecided ? needs.flatMap((need) => failedRead(need, snapshot) ?? []) : gaps;
  const idleNames = listOf(idle.map(({ metadata }) => metadata.name));
  return {
    snapshot,
    needs,
    answers: [...tried, ...[...untold, ...untried.map(untriedEntry)].map(withoutTrial)],
    displaces: unique(effects.flatMap(({ displaces }) => displaces)).sort(),
    unchecked,
    notes: [
      ...effects.flatMap(({ notes }) => notes),
      ...(unchecked.length > 0 ? [`Not judged: ${listOf(unchecked, 6)}. ${gapNote(wanted, scope.spelling)}`] : []),
      ...(idleNames ? [`Hooks that do not run on ${occasion} are left out: ${idleNames}.`] : []),
      ...release.notes,
      ...customNotes(release),
      ...missingNamespaceNotes(release, snapshot),
      ...schemaNotes(release, snapshot),
    ],
  };
}
