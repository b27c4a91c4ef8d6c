// Deploying something that does not exist yet, or a new version of something that does.
import { groupBy, sortBy } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { Pod, Workload } from '../model/kube/index.js';
import { podsOf } from '../model/owners.js';
import { controllerOf, isPlaced, isTerminating } from '../model/pods.js';
import type { Placement } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { admit } from './admission.js';
import { bindAtOnce, claimsOf } from './binder.js';
import { claimRefusal } from './claim-limits.js';
import {
  asKubeletSees,
  memberName,
  podFromTemplate,
  replicasOf,
  siblingOf,
  wantsDaemonPod,
  type Identity,
} from './controller-pods.js';
import { isTooLarge, rehearse } from './rehearsal.js';
import { newestReplicaSet } from './rollout-state.js';
import { haveSameTemplate } from './same-template.js';
import { asSimulated, isSimulated } from '../model/simulated.js';
import { Stage } from './stage.js';
import { isOutdatedMember } from './successor.js';

export interface Deployed {
  /** The first replica that does not fit, or else the first. Admitted, and without a node. */
  pod: Pod;
  /** The cluster as that replica finds it. */
  before: Snapshot;
  /** The cluster with every replica that fits. */
  after: Snapshot;
  placement: Placement;
  /** How many of those that fit run already, and would not be replaced. */
  kept: number;
  /** Every node that a replica could go to first, and those that later ones did. */
  landings: ReadonlySet<string>;
  /** The replicas would fit, but the rolling update could not get past the pods that are there now. */
  stalled: boolean;
  /** Why admission would refuse `pod`. */
  refusal?: string;
}

type Subject = Pod | Workload;

/** The subject as the cluster would hold it, and the pods of the version that is there now. */
interface Applied {
  subject: Subject;
  predecessors: readonly Pod[];
  /** Whether those pods are to be replaced. */
  revised: boolean;
}

const rollsOut = ({ kind }: Subject): boolean =>
  kind === 'Deployment' || kind === 'StatefulSet' || kind === 'DaemonSet';

/** A manifest that leaves `replicas` to an autoscaler keeps the number that there is. */
function withLiveReplicas(manifest: Workload, existing: Workload): Workload {
  const scales = manifest.kind === 'Deployment' || manifest.kind === 'StatefulSet' || manifest.kind === 'ReplicaSet';
  if (!scales || existing.kind !== manifest.kind) return manifest;
  return {
    ...manifest,
    spec: { ...manifest.spec, replicas: manifest.spec.replicas ?? existing.spec.replicas },
  };
}

/** Whether pods of an earlier template still run, though the workload has moved on. */
function isMidRollout(workload: Workload, snapshot: Snapshot): boolean {
  const running = podsOf(workload, snapshot).filter(isRunning);
  if (workload.kind !== 'Deployment') return running.some((pod) => isOutdatedMember(pod, workload));
  const newest = newestReplicaSet(workload, snapshot);
  return running.some((pod) => controllerOf(pod)?.name !== newest);
}

function apply(manifest: Subject, snapshot: Snapshot): Applied {
  const existing = snapshot.get(manifest.kind, manifest.metadata.name, namespaceOf(manifest));
  if (!existing) return { subject: manifest, predecessors: [], revised: true };
  if (existing.kind === 'Pod' || manifest.kind === 'Pod')
    return { subject: manifest, predecessors: existing.kind === 'Pod' ? [existing] : [], revised: true };
  // A revised workload is marked, so that trying it out again still knows its pods to be of an older version.
  const revised =
    isSimulated(existing) ||
    manifest.kind === 'Job' ||
    manifest.kind === 'CronJob' ||
    !haveSameTemplate(manifest, existing) ||
    isMidRollout(existing, snapshot);
  const subject = {
    ...withLiveReplicas(manifest, existing),
    metadata: revised ? asSimulated(manifest.metadata) : manifest.metadata,
  };
  return { subject, predecessors: podsOf(existing, snapshot), revised };
}

/** How many pods are wanted, and the identity of each by its position. */
function replicasWanted(subject: Subject, snapshot: Snapshot): [number, (position: number) => Identity] {
  const { name } = subject.metadata;
  if (subject.kind === 'Pod') return [1, () => ({ name })];
  if (subject.kind === 'StatefulSet')
    return [replicasOf(subject), (position) => ({ name: memberName(subject, position) })];
  const numbered = (position: number): Identity => ({ name: `${name}-${position + 1}` });
  if (subject.kind !== 'DaemonSet')
    return ['suspend' in subject.spec && subject.spec.suspend ? 0 : replicasOf(subject), numbered];
  const nodes = snapshot.nodes.filter((node) => wantsDaemonPod(subject, node));
  return [nodes.length, (position) => ({ ...numbered(position), node: nodes[position]?.name })];
}

/** Finds the running pod that is the replica at a position already. */
function incumbents(
  { kind }: Subject,
  running: readonly Pod[],
): (identity: Identity, position: number) => Pod | undefined {
  if (kind !== 'StatefulSet' && kind !== 'DaemonSet') return (_, position) => running[position];
  const byIdentity = new Map(running.map((pod) => [kind === 'DaemonSet' ? pod.spec.nodeName : pod.metadata.name, pod]));
  return ({ name, node }) => byIdentity.get(node ?? name);
}

function placementOf(wanted: number, placed: readonly Pod[]): Placement {
  const nodes = [...groupBy(placed, (pod) => pod.spec.nodeName ?? '')].map(([name, pods]) => ({
    name,
    replicas: pods.length,
  }));
  return { wanted, fit: placed.length, nodes: sortBy(nodes, ({ name }) => name) };
}

const isRunning = (pod: Pod): boolean => isPlaced(pod) && !isTerminating(pod) && !isSimulated(pod);

/** Binds the claims that came with the manifest, and says why one would be refused. The cluster's own stay as they are. */
function createClaims(model: Pod, stage: Stage): string | undefined {
  const claims = claimsOf(model, stage.snapshot).filter(isSimulated);
  const refusal = claims.map((claim) => claimRefusal(claim, stage.snapshot)).find(Boolean);
  for (const claim of claims) stage.snapshot = bindAtOnce(claim, stage.snapshot);
  return refusal;
}

/** Places the replicas as if every pod that is to be replaced had gone. */
function placeReplicas({ subject, predecessors, revised }: Applied, snapshot: Snapshot): Deployed {
  const workload = subject.kind === 'Pod' ? undefined : subject;
  const [wanted, identityAt] = replicasWanted(subject, snapshot);
  const model = asKubeletSees(
    subject.kind === 'Pod' ? admit(subject, snapshot) : podFromTemplate(subject, identityAt(0), snapshot),
  );
  const stage = new Stage(workload ? snapshot.with({ put: [workload] }) : snapshot, { habit: 'spread' });
  const staying = revised ? [] : predecessors.filter(isRunning);
  for (const pod of predecessors) if (revised || !isRunning(pod)) stage.delete(pod);
  const claimsRefusal = createClaims(model, stage);
  const incumbentAt = incumbents(subject, staying);

  const placed: Pod[] = [];
  let shown: Pick<Deployed, 'pod' | 'before' | 'refusal'> | undefined;
  let failed: typeof shown;
  for (let position = 0; position < wanted; position++) {
    const identity = identityAt(position);
    const incumbent = incumbentAt(identity, position);
    if (incumbent) {
      placed.push(incumbent);
      continue;
    }
    const pod = siblingOf(model, workload, identity);
    const isCreated = claimsRefusal === undefined && stage.create(pod, workload);
    const attempt = { pod, before: stage.snapshot, refusal: claimsRefusal ?? stage.refusal };
    const outcome = isCreated && stage.schedule(pod);
    shown ??= attempt;
    if (outcome) placed.push(outcome);
    else failed ??= attempt;
    // The replicas that follow are alike, but for a DaemonSet's, which each have a node of their own.
    if (failed && identity.node === undefined) break;
  }
  return {
    ...(failed ?? shown ?? { pod: siblingOf(model, workload, identityAt(0)), before: stage.snapshot }),
    after: stage.snapshot,
    landings: stage.landings,
    stalled: false,
    kept: placed.filter(isRunning).length,
    placement: placementOf(wanted, placed),
  };
}

export function deploy(manifest: Subject, snapshot: Snapshot): Deployed {
  const applied = apply(manifest, snapshot);
  const { subject, predecessors, revised } = applied;
  const deployed = placeReplicas(applied, snapshot);
  const { pod: model, placement } = deployed;
  const live = predecessors.filter((old) => !isSimulated(old) && !isTerminating(old));
  if (subject.kind === 'Pod' || !rollsOut(subject) || isTooLarge(subject)) return deployed;
  if (!revised || !live.some(isPlaced) || placement.fit < placement.wanted) return deployed;

  const before = snapshot.with({ put: [subject], remove: predecessors.filter(isSimulated) });
  const { stalled, pending } = rehearse(
    { snapshot: before, workload: subject, pods: live, model, revised },
    { habit: 'spread' },
  );
  if (!stalled && pending === 0) return deployed;
  // The pod that the update would wait for: a StatefulSet's Pending member, or else a first new one.
  const waiting = subject.kind === 'StatefulSet' ? live.find((old) => !isPlaced(old)) : undefined;
  const pod = waiting ? siblingOf(model, subject, waiting.metadata) : model;
  return { ...deployed, pod, before, after: before, stalled: true, placement: placementOf(placement.wanted, []) };
}
