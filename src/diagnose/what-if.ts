import type { CauseCode } from '../explain/codes.js';
import { Failure } from '../model/failure.js';
import { isWorkloadKind, namespaceOf, type KubeObject } from '../model/kinds.js';
import type { Pod, Volume, Workload } from '../model/kube/index.js';
import { templateOf } from '../model/owners.js';
import { DEFAULT_SCHEDULER, schedulerOf } from '../model/pods.js';
import type { Need } from '../model/reads.js';
import type { Verdict } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { admitClaim } from '../simulate/admission.js';
import { deploy, type Deployed } from '../simulate/what-if.js';
import { answerSituation, situationOf, type Answer, type AnswerOptions } from './answer.js';
import { all, named, replayNeeds, when } from './needs.js';

type Deployable = Pod | Workload;

export const WEBHOOK_NOTE =
  'Admission webhooks are not run: a sidecar, toleration or request that one adds is not counted.';

const isDeployable = (object: KubeObject): object is Deployable => object.kind === 'Pod' || isWorkloadKind(object.kind);

/** The pods and workloads of some manifests. */
export function deployablesOf(objects: readonly KubeObject[]): Deployable[] {
  const deployables = objects.filter(isDeployable);
  if (deployables.length > 0) return deployables;
  throw new Failure(
    'The input to -f holds no pod or workload.',
    'Give a Pod, Deployment, StatefulSet, DaemonSet, ReplicaSet, Job or CronJob.',
  );
}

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
    // The subject may replace one that is there already.
    named(subject),
    ...when(subject.kind === 'Deployment', () => all(['ReplicaSet'], namespaceOf(subject))),
  ];
}

/** The snapshot with the manifests' claims, classes and the like. Applying them would leave live storage bound. */
export function withCompanions(objects: readonly KubeObject[], snapshot: Snapshot): Snapshot {
  const isLiveStorage = ({ kind, metadata }: KubeObject): boolean =>
    (kind === 'PersistentVolumeClaim' || kind === 'PersistentVolume') &&
    snapshot.get(kind, metadata.name, metadata.namespace) !== undefined;
  const companions = objects.filter((object) => !isDeployable(object) && !isLiveStorage(object));
  const base = snapshot.with({ put: companions.filter((object) => object.kind !== 'PersistentVolumeClaim') });
  const claims = companions.filter((object) => object.kind === 'PersistentVolumeClaim');
  return base.with({ put: claims.map((claim) => admitClaim(claim, base)) });
}

/** Puts first a cause that no filter shows. */
function blockedBy({ report }: Answer, code: CauseCode, summary: string): Answer {
  const cause = { code, message: `${summary.charAt(0).toUpperCase()}${summary.slice(1)}.` };
  return {
    report: { ...report, verdict: 'blocked', summary, waitHelps: false, causes: [cause, ...report.causes] },
    findings: [{ code, culprit: summary }],
  };
}

/** For a subject of which no new pod would be made, so that the replay of one says nothing. */
function withoutNewPod({ report: { namespace, name, focus } }: Answer, verdict: Verdict, summary: string): Answer {
  return { report: { namespace, name, verdict, summary, waitHelps: null, causes: [], fixes: [], focus }, findings: [] };
}

function outcomeOf(replayed: Answer, { refusal, stalled, kept, placement: { wanted } }: Deployed): Answer {
  if (wanted < 0) return blockedBy(replayed, 'PodCreationFailed', `the API server would refuse ${wanted} replicas`);
  if (wanted === 0) return withoutNewPod(replayed, 'running', 'it asks for none, is suspended, or suits no node');
  if (kept === wanted)
    return withoutNewPod(replayed, 'schedulable', 'its pods run already, with the same images and scheduling fields');
  if (stalled)
    return blockedBy(
      replayed,
      'RolloutDeadlock',
      'its rollout would stall, since the pods that run now are in the way of the new ones',
    );
  if (refusal === undefined) return replayed;
  const { report, findings } = blockedBy(
    replayed,
    'PodCreationFailed',
    `the API server would refuse its pod: ${refusal}`,
  );
  return { findings, report: { ...report, fixes: report.fixes.map((fix) => ({ ...fix, proven: false, opens: [] })) } };
}

function notesOn(subject: Deployable, { pod, kept }: Deployed): string[] | undefined {
  const { nodeName } = sketchOf(subject).spec;
  const notes = [
    nodeName && `With nodeName the pod skips the scheduler. If it does not fit ${nodeName}, the kubelet fails it.`,
    schedulerOf(pod) !== DEFAULT_SCHEDULER &&
      `It names scheduler ${schedulerOf(pod)}, which must be running. The replay is of the default rules.`,
    kept > 0 && 'Its environment and arguments are not compared with the live ones. A change there starts a rollout.',
  ].filter((note) => typeof note === 'string');
  return notes.length > 0 ? notes : undefined;
}

function areOneGang(a: Deployable, b: Deployable): boolean {
  const [group, other] = [a, b].map((subject) => sketchOf(subject).spec.schedulingGroup?.podGroupName);
  return group !== undefined && group === other && namespaceOf(a) === namespaceOf(b);
}

/** Deploys each subject in turn, so that each sees the room that the earlier ones took. */
export function tryOut(subjects: readonly Deployable[], start: Snapshot, options: AnswerOptions): Answer[] {
  let snapshot = start;
  return subjects.map((subject, position) => {
    // A gang's pods start together or not at all.
    const company = subjects.slice(position + 1).filter((other) => areOneGang(subject, other));
    const deployed = deploy(
      subject,
      snapshot,
      company.map((object) => ({ type: 'apply', object })),
    );
    const situation = situationOf(deployed.pod, deployed.before, snapshot);
    snapshot = deployed.after;
    const { report, findings } = outcomeOf(answerSituation(situation, options), deployed);
    const identity = { kind: subject.kind, name: subject.metadata.name, owner: undefined, pendingSince: undefined };
    const placement = deployed.placement.wanted > 0 ? deployed.placement : undefined;
    return { report: { ...report, ...identity, placement, notes: notesOn(subject, deployed) }, findings };
  });
}
