import { isMissed } from '../explain/outside/autoscaling.js';
import { planFor, type StuckWorkload } from '../fixes/plan.js';
import { sizingOf } from '../fixes/scale-ups.js';
import { groupBy, present, unique, unlessEmpty } from '../model/collections.js';
import { KINDS, WORKLOAD_KINDS, type Kind } from '../model/kinds.js';
import { idOf } from '../model/owners.js';
import { controllerOf } from '../model/pods.js';
import { listOf } from '../model/prose.js';
import { isFine, workloadOfEntry, type Plan, type Report } from '../model/report.js';
import type { Read, Snapshot } from '../model/snapshot.js';
import { versionNote } from '../model/versions.js';
import { groupByCause } from './groups.js';
import type { Scope } from './query.js';
import type { Survey } from './survey.js';
import { describeUnread, failedRead, narrowedPods, settlingCommand } from './unread.js';
import { WEBHOOK_NOTE } from './what-if.js';
import { underWorkloads } from './workload-answer.js';

/** These only add detail or further fixes, and few dumps hold them. */
const SELDOM_DUMPED: readonly Kind[] = [
  'LimitRange',
  'ResourceQuota',
  'PodDisruptionBudget',
  'PriorityClass',
  'ServiceAccount',
  'Service',
  'ControllerRevision',
  'ReplicationController',
  'HorizontalPodAutoscaler',
  'MutatingWebhookConfiguration',
  'ValidatingWebhookConfiguration',
];

/** Reads made only in case they add something: the pod's Namespace, and the Jobs that may write what it lacks. */
const isAskedOnChance = (kind: Kind, name: string | undefined): boolean =>
  name === undefined ? kind === 'Job' : kind === 'Namespace';

function failuresThatMattered({ snapshot, needs, answers, unlisted = [] }: Survey, hypothetical: boolean): Read[] {
  if (answers.length > 0 && answers.every(({ report }) => report.verdict === 'running' && !report.focus)) return [];
  const isSpared = ({ kind, name, outcome }: Read): boolean =>
    (!hypothetical || kind === 'HorizontalPodAutoscaler') &&
    outcome === 'notInDump' &&
    (answers.length === 0 || SELDOM_DUMPED.includes(kind) || isAskedOnChance(kind, name));
  const isWorkloadList = (read: Read): boolean => read.outcome === 'notInDump' && unlisted.includes(read);
  return needs
    .flatMap((need) => failedRead(need, snapshot) ?? [])
    .filter((read) => isMissed(read, snapshot) && !isSpared(read) && !isWorkloadList(read))
    .concat(hypothetical ? narrowedPods(snapshot) : []);
}

function nothingPending({ namespace, selector }: Scope): string {
  const pods = selector ? `No pod that matches ${selector.text}` : 'No pod';
  return `${pods} is Pending in ${namespace === undefined ? 'any namespace' : `namespace ${namespace}`}.`;
}

const resourcesOf = (reads: readonly Read[]): string[] => reads.map(({ kind }) => KINDS[kind].resource);

/** kubectl writes nothing for a kind without objects. So a dump that has workloads lacks a kind only if a pod names it. */
function plainlyUnlisted({ unlisted = [], snapshot }: Survey, { namespace }: Scope): Read[] {
  const hasWorkloads = WORKLOAD_KINDS.some((kind) => snapshot.list(kind).length > 0);
  const ownsPods = (kind: Kind): boolean =>
    snapshot.list('Pod', namespace).some((pod) => controllerOf(pod)?.kind === kind);
  return unlisted.filter(
    ({ kind, outcome }) => outcome !== 'notInDump' || ownsPods(kind) || !(hasWorkloads || SELDOM_DUMPED.includes(kind)),
  );
}

function unlistedNote(unlisted: readonly Read[]): string | undefined {
  if (unlisted.length === 0) return undefined;
  const isDump = unlisted.every(({ outcome }) => outcome === 'notInDump');
  const source = isDump ? 'The dump has no list of' : 'Could not list';
  return `${source} ${listOf(resourcesOf(unlisted), Infinity, 'or')}, so any that lack pods are not reported.`;
}

export function headerOf({ facts: { now, context, serverVersion } }: Snapshot) {
  const time = new Date(now).toISOString();
  return { apiVersion: 'why-pending/v1', kind: 'Report', time, context, serverVersion } as const;
}

/** Only for a report without names, of something that is stuck. */
function planOf({ answers, snapshot }: Survey, { targets, spelling, progress }: Scope): Plan | undefined {
  const stuck = answers.filter(({ report }) => !isFine(report));
  if (targets.length > 0 || stuck.length === 0 || stuck.some(({ report }) => report.placement)) return undefined;
  const byWorkload = groupBy(stuck, ({ recovery, report }) => recovery?.id ?? idOf(workloadOfEntry(report)));
  const workloads = [...byWorkload].map(([id, all]): StuckWorkload => {
    const parts = unique(all.flatMap(({ recovery }) => recovery ?? []));
    const searched = parts.filter(({ late }) => !late);
    return {
      id,
      pod: all.every(({ recovery }) => recovery?.pod) ? parts[0]?.pod : undefined,
      waysOut: () => (searched.length > 0 ? searched : parts.slice(0, 1)).flatMap(({ waysOut }) => waysOut()),
      late: searched.length > 0 ? undefined : parts[0]?.late,
      sizing: sizingOf(all.flatMap(({ findings }) => findings)),
      wantsNodes: parts.some(({ wantsNodes }) => wantsNodes),
    };
  });
  return planFor(workloads, snapshot, spelling, () => progress?.('Replaying a plan'));
}

export function reportOf(found: Survey, scope: Scope): Report {
  const survey = { ...found, answers: underWorkloads(found.answers) };
  const pods = survey.answers.map(({ report }) => report);
  const hypothetical = pods.some((pod) => pod.placement);
  const replayed = survey.answers.some(({ isReplayed, report }) => isReplayed ?? report.focus);
  const { unlisted = [] } = survey;
  // A dump is taken as the whole of what was asked about.
  const denied = unlisted.filter(({ outcome }) => outcome !== 'notInDump');
  const unchecked = [...resourcesOf(denied), ...(survey.unchecked ?? [])];
  const failures = failuresThatMattered(survey, hypothetical);
  const isOpen = pods.some(({ verdict }) => verdict !== 'running');
  const settledBy = isOpen ? settlingCommand(failures, survey.snapshot, scope.spelling) : undefined;
  const hasRules = replayed && !(settledBy && survey.snapshot.nodes.length === 0);
  const notes = present([
    pods.length === 0 && nothingPending(scope),
    unlistedNote(pods.length === 0 ? plainlyUnlisted(survey, scope) : denied),
    ...(survey.notes ?? []),
    hypothetical && WEBHOOK_NOTE,
    hasRules && versionNote(survey.snapshot.facts.serverVersion),
  ]);
  return {
    ...headerOf(survey.snapshot),
    pods,
    displaces: survey.displaces,
    groups: groupByCause(survey.answers, survey.snapshot),
    plan: planOf(survey, scope),
    ...describeUnread(failures, survey.unread),
    settledBy,
    unchecked: unlessEmpty(unchecked),
    notes: unlessEmpty(notes),
  };
}
