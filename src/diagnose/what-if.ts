import { caseOf } from '../explain/case.js';
import type { CauseDefinition } from '../explain/finding.js';
import { REFUSAL_CAUSES } from '../explain/missing-pods/refusals.js';
import { platformThatAddsRoom } from '../explain/outside/suited-pools.js';
import { ROLLOUT_CAUSES } from '../explain/placement/deadlocks.js';
import { ATTACH_CAUSES } from '../explain/starting/multi-attach.js';
import { namespaceOf } from '../model/kinds.js';
import type { Pod, Volume } from '../model/kube/index.js';
import { templateOf, workloadId } from '../model/owners.js';
import { DEFAULT_SCHEDULER, schedulerOf } from '../model/pods.js';
import { count, listOf } from '../model/prose.js';
import type { Need } from '../model/reads.js';
import type { Verdict } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { simulate } from '../simulate/run.js';
import { deploy, deployAll, startsInFull, type Deployable, type Deployed } from '../simulate/what-if.js';
import { answerCase, type Answer, type Asked } from './answer.js';
import { all, named, replayNeeds, when } from './needs.js';

export const WEBHOOK_NOTE =
  'Admission webhooks are not run: a sidecar, toleration or request that one adds is not counted.';

/** A pod that uses what the subject's pods would use. It serves only to tell what to read. */
export function sketchOf(subject: Deployable): Pod {
  if (subject.kind === 'Pod') return subject;
  const { spec } = templateOf(subject);
  const templates = subject.kind === 'StatefulSet' ? (subject.spec.volumeClaimTemplates ?? []) : [];
  const claims = templates.map(({ metadata }): Volume => ({ name: metadata?.name ?? '', ephemeral: {} }));
  return { kind: 'Pod', metadata: subject.metadata, spec: { ...spec, volumes: [...(spec.volumes ?? []), ...claims] } };
}

export function whatIfNeeds(subject: Deployable, snapshot: Snapshot): Need[] {
  return [
    ...replayNeeds(sketchOf(subject), snapshot).filter((need) => need.kind !== 'Event'),
    { kind: 'PriorityClass' },
    { kind: 'Namespace', name: namespaceOf(subject) },
    // The subject may replace one that is there already.
    named(subject),
    ...when(subject.kind === 'Deployment', () => all(['ReplicaSet'], namespaceOf(subject))),
  ];
}

/** Puts first a cause that no filter shows. */
function blockedBy({ report }: Answer, definition: CauseDefinition, summary: string): Answer {
  const finding = definition({ headline: summary, culprit: summary });
  const cause = { code: finding.code, message: `${summary.charAt(0).toUpperCase()}${summary.slice(1)}.` };
  return {
    report: { ...report, verdict: 'blocked', summary, waitHelps: false, causes: [cause, ...report.causes] },
    findings: [finding],
  };
}

/** For a subject of which no new pod would be made, so that the replay of one says nothing. */
function withoutNewPod({ report: { namespace, name, focus } }: Answer, verdict: Verdict, summary: string): Answer {
  return { report: { namespace, name, verdict, summary, waitHelps: null, causes: [], fixes: [], focus }, findings: [] };
}

function outcomeOf(
  replayed: Answer,
  { refusal, stalled, kept, unstarted, detached, placement: { wanted, fit } }: Deployed,
): Answer {
  if (wanted === 0) return withoutNewPod(replayed, 'running', 'it asks for none, is suspended, or suits no node');
  if (unstarted > 0)
    return withoutNewPod(
      replayed,
      'unknown',
      `it keeps its pods, and ${unstarted} of them ${unstarted === 1 ? 'has' : 'have'} not started: ask about the workload`,
    );
  if (kept === wanted)
    return withoutNewPod(replayed, 'schedulable', 'its pods run already, with the same images and scheduling fields');
  if (stalled)
    return blockedBy(
      replayed,
      ROLLOUT_CAUSES.RolloutDeadlock,
      'its rollout would stall, since the pods that run now are in the way of the new ones',
    );
  const fits = replayed.report.verdict === 'schedulable';
  if (fits && detached > 0)
    return blockedBy(
      replayed,
      ATTACH_CAUSES.VolumeAttachedElsewhere,
      `${count(detached, 'replica')} may land on another node than the pods that use the same volume, which attaches to only one`,
    );
  if (refusal === undefined && fits && fit < wanted) {
    const summary = 'its pod fits, but its controller would not get as far as making all of them';
    return { ...replayed, report: { ...replayed.report, verdict: 'unknown', summary } };
  }
  if (refusal === undefined) return replayed;
  const { report, findings } = blockedBy(
    replayed,
    REFUSAL_CAUSES.PodCreationFailed,
    `the API server would refuse its pod: ${refusal}`,
  );
  return { findings, report: { ...report, fixes: report.fixes.map((fix) => ({ ...fix, proven: false, opens: [] })) } };
}

/** A change of which nothing is read, such as to the environment, also starts a rollout. */
function unseenChangeNote({ manifest, after }: Deployed): string {
  const applied = after.get(manifest.kind, manifest.metadata.name, namespaceOf(manifest));
  const restarted =
    applied && applied.kind !== 'Pod' ? simulate(after, [{ type: 'restart', object: applied }], [applied]) : undefined;
  const stalls = restarted?.workloads.get(workloadId(manifest, after))?.outdated;
  return `Its environment and arguments are not compared with the live ones. A change there starts a rollout${stalls ? ', which could not finish' : ''}.`;
}

function competitionNote(deployed: Deployed, release: readonly Deployed[], start: Snapshot): string | undefined {
  const rivals = release.filter((other) => other !== deployed && other.placement.fit > other.kept);
  if (startsInFull(deployed) || rivals.length === 0 || !startsInFull(deploy(deployed.manifest, start)))
    return undefined;
  const names = listOf(rivals.map(({ manifest }) => manifest.metadata.name));
  return `It would start if it were applied alone, but it competes with ${names} of the same release. Among equal priorities, whichever comes last waits.`;
}

function notesOn(deployed: Deployed, release: readonly Deployed[], start: Snapshot): string[] | undefined {
  const { manifest, pod, kept } = deployed;
  const { nodeName } = sketchOf(manifest).spec;
  const notes = [
    competitionNote(deployed, release, start),
    nodeName && `With nodeName the pod skips the scheduler. If it does not fit ${nodeName}, the kubelet fails it.`,
    schedulerOf(pod) !== DEFAULT_SCHEDULER &&
      `It names scheduler ${schedulerOf(pod)}, which must be running. The replay is of the default rules.`,
    kept > 0 && unseenChangeNote(deployed),
  ].filter((note) => typeof note === 'string');
  return notes.length > 0 ? notes : undefined;
}

/** A failure that a new node, or another choice of nodes, would avoid is neither certain nor ruled out. */
function asChance(answer: Answer, doubt: string): Answer {
  const summary = `${doubt}, ${answer.report.summary}`;
  return { ...answer, report: { ...answer.report, verdict: 'unknown', summary } };
}

/** A fix for one manifest is proven in the cluster that has the others. */
function originOf(deployed: Deployed, release: readonly Deployed[], start: Snapshot): Snapshot {
  const others = release.filter((other) => other !== deployed).map(({ manifest }) => manifest);
  const [first] = others.length > 0 ? deployAll(others, start) : [];
  return (first?.outcome.runs[deployed.outcome.runs.indexOf(deployed.run)] ?? first?.run)?.snapshot ?? start;
}

/** An entry for each of the manifests that were deployed together on `start`. */
export function answerDeployed(release: readonly Deployed[], start: Snapshot, options: Asked): Answer[] {
  return release.map((deployed) => {
    const { manifest, pod, before, isChance } = deployed;
    const starts = startsInFull(deployed);
    const origin = starts && options.node === undefined ? start : originOf(deployed, release, start);
    const situation = caseOf(pod, before, origin);
    const answer = outcomeOf(answerCase(situation, options), deployed);
    const platform = answer.report.verdict === 'blocked' && !deployed.refusal && platformThatAddsRoom(situation);
    const doubt = platform
      ? `${platform} may add a node for it; on today's nodes`
      : isChance && !starts && 'it depends on which nodes the scheduler picks; at worst';
    const { report, findings } = doubt ? asChance(answer, doubt) : answer;
    const identity = { kind: manifest.kind, name: manifest.metadata.name, owner: undefined, pendingSince: undefined };
    const placement = deployed.placement.wanted > 0 ? deployed.placement : undefined;
    return {
      report: { ...report, ...identity, placement, noFix: undefined, notes: notesOn(deployed, release, start) },
      findings,
      isReplayed: true,
    };
  });
}

export const tryOut = (subjects: readonly Deployable[], start: Snapshot, options: Asked): Answer[] =>
  answerDeployed(deployAll(subjects, start), start, options);
