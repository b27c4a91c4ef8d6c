import { caseOf } from '../explain/case.js';
import type { CauseDefinition } from '../explain/finding.js';
import { REFUSAL_CAUSES } from '../explain/missing-pods/refusals.js';
import { platformThatAddsRoom } from '../explain/outside/autoscaling.js';
import { ROLLOUT_CAUSES } from '../explain/placement/deadlocks.js';
import { CONFIG_CAUSES } from '../explain/starting/config.js';
import { ATTACH_CAUSES } from '../explain/starting/multi-attach.js';
import { isDefined, sortBy } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { Pod, Volume } from '../model/kube/index.js';
import { templateOf, workloadPods } from '../model/owners.js';
import { controllerOf, DEFAULT_SCHEDULER, isPlaced, schedulerOf } from '../model/pods.js';
import { count, listOf } from '../model/prose.js';
import { all, type Need } from '../model/reads.js';
import type { Verdict } from '../model/report.js';
import { hasLabels } from '../model/selectors.js';
import type { Snapshot } from '../model/snapshot.js';
import { admit } from '../simulate/admission.js';
import { claimsMadeFor, wantsDaemonPod } from '../simulate/controller-pods.js';
import { extendedResourcesOf, getsOwnNode, holdersOf, mayGetOwnNode, neighbourIn } from '../simulate/platform.js';
import { needsConstraint } from '../simulate/pod-security.js';
import { haveSameTemplate } from '../simulate/successor.js';
import { deploy, deployAll, progressIn, startsInFull, type Deployable, type Deployed } from '../simulate/what-if.js';
import { answerCase, type Answer, type Asked } from './answer.js';
import { named, ownerNeeds, replayNeeds, revisionNeeds, when } from './needs.js';

export const WEBHOOK_NOTE =
  'Admission webhooks are not run: what one adds is counted only where the pods that run now show it.';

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
    ...revisionNeeds(subject, snapshot),
    ...when(subject.kind === 'Deployment', () => all(['ReplicaSet'], namespaceOf(subject))),
  ];
}

/** Running pods that show what the platform adds: one of the subject's own or else a neighbour's, and one for each device that it asks for. */
export function sampleNeeds(subject: Deployable, snapshot: Snapshot): Need[] {
  const live = snapshot.get(subject.kind, subject.metadata.name, namespaceOf(subject));
  const newest = sortBy(
    live ? workloadPods(live, snapshot) : [],
    ({ metadata }) => metadata.creationTimestamp ?? '',
  ).slice(-1);
  const holders = extendedResourcesOf(admit(sketchOf(subject), snapshot).spec, snapshot).flatMap((resource) =>
    holdersOf(resource, snapshot).filter(controllerOf).slice(0, 1),
  );
  const neighbour = newest.length > 0 ? [] : [neighbourIn(namespaceOf(subject), snapshot)].filter(isDefined);
  return [...newest, ...neighbour, ...holders].flatMap((pod) => [named(pod), ...ownerNeeds(pod, snapshot)]);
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

/** A DaemonSet may be meant for nodes that are yet to come. One that runs now would lose its pods. */
function suitingNoNode(replayed: Answer, { manifest, after, kept }: Deployed): Answer | undefined {
  if (manifest.kind !== 'DaemonSet' || after.nodes.some((node) => wantsDaemonPod(manifest, node))) return undefined;
  const summary = 'its selector, affinity and tolerations suit no node';
  const stays = (pod: Pod): boolean => {
    const node = after.node(pod.spec.nodeName ?? '');
    return node !== undefined && hasLabels(manifest.spec.template.spec.nodeSelector, node.labels);
  };
  return kept > 0 && !workloadPods(manifest, after).some(stays)
    ? blockedBy(
        withoutNewPod(replayed, 'blocked', summary),
        REFUSAL_CAUSES.PodCreationFailed,
        `${summary}, so its pods would go`,
      )
    : withoutNewPod(replayed, 'unknown', `${summary}, so it would make no pod`);
}

function outcomeOf(answered: Answer, deployed: Deployed): Answer {
  const { manifest, pod, before, refusal, obstacle, stalled, kept, unstarted, detached, placement } = deployed;
  const [{ wanted, fit }, attempt] = [placement, progressIn(deployed.run, manifest)?.attempt];
  // The filters say nothing of use about a pod that is given its own node, or whose claims were never made.
  const isMoot =
    getsOwnNode(pod, before) ||
    (refusal !== undefined &&
      claimsMadeFor(pod, manifest.kind === 'Pod' ? undefined : manifest).some(
        (claim) => !before.get(claim.kind, claim.metadata.name, namespaceOf(pod)),
      ));
  const replayed = isMoot
    ? withoutNewPod(answered, 'schedulable', 'Fargate makes a node for each of its pods')
    : answered;
  const unsuited = suitingNoNode(replayed, deployed);
  if (unsuited) return unsuited;
  if (wanted === 0) return withoutNewPod(replayed, 'running', 'it asks for none, or is suspended');
  if (unstarted > 0)
    return withoutNewPod(
      replayed,
      'unknown',
      `it keeps its pods, and ${unstarted} of them ${unstarted === 1 ? 'has' : 'have'} not started: ask about the workload`,
    );
  if (kept === wanted)
    return withoutNewPod(replayed, 'schedulable', 'its pods run already, and none would be replaced');
  if (obstacle)
    return blockedBy(replayed, CONFIG_CAUSES.ConfigMapMissing, `its pods could not start, since ${obstacle}`);
  if (stalled)
    return blockedBy(
      replayed,
      ROLLOUT_CAUSES.RolloutDeadlock,
      `its rollout would stall, since the pods that run now are in the way of the new ones${attempt?.refusal ? `: ${attempt.refusal}` : ''}`,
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
  if (refusal === undefined && fits && manifest.kind === 'DaemonSet')
    return { ...replayed, report: { ...replayed.report, summary: `its pod fits every node that it suits` } };
  if (refusal === undefined) return replayed;
  const { report, findings } = blockedBy(
    replayed,
    REFUSAL_CAUSES.PodCreationFailed,
    `the API server would refuse its pod: ${refusal}`,
  );
  return { findings, report: { ...report, fixes: report.fixes.map((fix) => ({ ...fix, proven: false, opens: [] })) } };
}

/** Why a subject that starts in the replay may not in the cluster. */
function doubtAbout({ manifest, pod, kept, run }: Deployed, start: Snapshot): string | undefined {
  const live = start.get(manifest.kind, manifest.metadata.name, namespaceOf(manifest));
  const isSame = manifest.kind !== 'Pod' && live && live.kind !== 'Pod' && haveSameTemplate(manifest, live);
  if (kept > 0 && live && isSame === undefined && !deployAll([manifest], start, true).every(startsInFull))
    return 'its environment and arguments cannot be compared with the live ones here. A change starts a rollout, which could not finish';
  const isGranted = live && workloadPods(live, start).some((other) => isPlaced(other) && needsConstraint(other, start));
  if (needsConstraint(pod, start) && !isGranted)
    return 'OpenShift admits its pod only if its ServiceAccount may use a SecurityContextConstraint that allows it. Ask with oc adm policy scc-subject-review';
  return kept > 0 ? undefined : progressIn(run, manifest)?.doubt;
}

function competitionNote(deployed: Deployed, release: readonly Deployed[], start: Snapshot): string | undefined {
  const rivals = release.filter((other) => other !== deployed && other.placement.fit > other.kept);
  if (startsInFull(deployed) || rivals.length === 0 || !startsInFull(deploy(deployed.manifest, start)))
    return undefined;
  const names = listOf(rivals.map(({ manifest }) => manifest.metadata.name));
  return `It would start if it were applied alone, but it competes with ${names} of the same release. Among equal priorities, whichever comes last waits.`;
}

function notesOn(deployed: Deployed, release: readonly Deployed[], start: Snapshot): string[] | undefined {
  const { manifest, pod } = deployed;
  const { nodeName } = sketchOf(manifest).spec;
  const notes = [
    competitionNote(deployed, release, start),
    nodeName && `With nodeName the pod skips the scheduler. If it does not fit ${nodeName}, the kubelet fails it.`,
    schedulerOf(pod) !== DEFAULT_SCHEDULER &&
      !getsOwnNode(pod, start) &&
      `It names scheduler ${schedulerOf(pod)}, which must be running. The replay is of the default rules.`,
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

/** With `isRisk`, the verdict is `unknown` for something that was found, and not for want of something. */
export type Trial = Answer & { isRisk: boolean };

/** An entry for each of the manifests that were deployed together on `start`. */
export function answerDeployed(release: readonly Deployed[], start: Snapshot, options: Asked): Trial[] {
  return release.map((deployed) => {
    const { manifest, pod, before, isChance } = deployed;
    const starts = startsInFull(deployed);
    const origin = starts && options.node === undefined ? start : originOf(deployed, release, start);
    const situation = caseOf(pod, before, origin);
    const answer = outcomeOf(answerCase(situation, options), deployed);
    const lacksNode = answer.report.verdict === 'blocked' && !deployed.refusal && !deployed.obstacle;
    const isNew = !start.get(manifest.kind, manifest.metadata.name, namespaceOf(manifest));
    const platform =
      lacksNode && (platformThatAddsRoom(situation) ?? (isNew && mayGetOwnNode(pod, start) && 'Fargate'));
    const chance = platform
      ? `${platform} may add a node for it; on today's nodes`
      : isChance && !starts && 'it depends on which nodes the scheduler picks; at worst';
    const doubt = answer.report.verdict === 'schedulable' ? doubtAbout(deployed, start) : undefined;
    const { report, findings } = chance
      ? asChance(answer, chance)
      : doubt
        ? withoutNewPod(answer, 'unknown', doubt)
        : answer;
    const identity = { kind: manifest.kind, name: manifest.metadata.name, owner: undefined, pendingSince: undefined };
    const placement = deployed.placement.wanted > 0 ? deployed.placement : undefined;
    return {
      report: { ...report, ...identity, placement, noFix: undefined, notes: notesOn(deployed, release, start) },
      findings,
      isReplayed: true,
      isRisk: !platform && ((isChance && !starts) || deployed.unstarted > 0),
    };
  });
}

export const tryOut = (subjects: readonly Deployable[], start: Snapshot, options: Asked): Answer[] =>
  answerDeployed(deployAll(subjects, start), start, options);
