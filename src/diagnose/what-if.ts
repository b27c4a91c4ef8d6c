import { Failure } from '../model/failure.js';
import { isWorkloadKind, namespaceOf, type KubeObject } from '../model/kinds.js';
import type { Pod, Volume, Workload } from '../model/kube/index.js';
import { templateOf } from '../model/owners.js';
import type { Need } from '../model/reads.js';
import type { Snapshot } from '../model/snapshot.js';
import { admitClaim } from '../simulate/admission.js';
import { deploy } from '../simulate/what-if.js';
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

function refused({ report }: Answer, refusal: string): Answer {
  const cause = { code: 'PodCreationFailed', message: `The API server would refuse its pod: ${refusal}.` } as const;
  const outcome = {
    verdict: 'blocked',
    summary: `the API server would refuse its pod: ${refusal}`,
    waitHelps: false,
  } as const;
  const fixes = report.fixes.map((fix) => ({ ...fix, proven: false, opens: [] }));
  return {
    report: { ...report, ...outcome, causes: [cause, ...report.causes], fixes },
    findings: [{ code: cause.code, culprit: refusal }],
  };
}

/** Deploys each subject in turn, so that each sees the room that the earlier ones took. */
export function tryOut(subjects: readonly Deployable[], start: Snapshot, options: AnswerOptions): Answer[] {
  let snapshot = start;
  return subjects.map((subject) => {
    const { pod, before, after, placement, refusal } = deploy(subject, snapshot);
    snapshot = after;
    const replayed = answerSituation(situationOf(pod, before, true), options);
    const { report, findings } = refusal === undefined ? replayed : refused(replayed, refusal);
    const identity = { kind: subject.kind, name: subject.metadata.name, owner: undefined, pendingSince: undefined };
    return { report: { ...report, ...identity, placement }, findings };
  });
}
