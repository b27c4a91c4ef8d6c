// Deploying something that does not exist yet, or a new version of something that does.
import { groupBy, sortBy } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { Pod, Workload } from '../model/kube/index.js';
import { podsOf } from '../model/owners.js';
import type { Placement } from '../model/report.js';

import type { Snapshot } from '../model/snapshot.js';

import { admit } from './admission.js';
import { bindAtOnce, claimsOf } from './binder.js';
import {
  memberName,
  podFromTemplate,
  replicasOf,
  siblingOf,
  wantsDaemonPod,
  type Identity,
} from './controller-pods.js';
import { isTooLarge, rehearse } from './rehearsal.js';
import { isSimulated } from './simulated.js';
import { Stage } from './stage.js';

export interface Deployed {
  /** The first replica that does not fit, or else the first. Admitted, and without a node. */
  pod: Pod;
  /** The cluster as that replica finds it. */
  before: Snapshot;
  /** The cluster with every replica that fits. */
  after: Snapshot;
  placement: Placement;
  /** Every node that a replica could go to first, and those that later ones did. */
  landings: ReadonlySet<string>;
  /** The replicas would fit, but the rolling update could not get past the pods that are there now. */
  stalled: boolean;
  /** Why admission would refuse `pod`. */
  refusal?: string;
}

/** How many pods are wanted, and the identity of each by its position. */
function replicasWanted(subject: Pod | Workload, snapshot: Snapshot): [number, (position: number) => Identity] {
  const { name } = subject.metadata;
  if (subject.kind === 'Pod') return [1, () => ({ name })];
  if (subject.kind === 'StatefulSet')
    return [replicasOf(subject), (position) => ({ name: memberName(subject, position) })];
  if (subject.kind !== 'DaemonSet') return [replicasOf(subject), (position) => ({ name: `${name}-${position + 1}` })];
  const nodes = snapshot.nodes.filter((node) => wantsDaemonPod(subject, node));
  return [nodes.length, (position) => ({ name: `${name}-${position + 1}`, node: nodes[position]?.name })];
}

/** The pods of the version that is there now. They give way to the new ones. */
function predecessorsOf({ kind, metadata }: Pod | Workload, snapshot: Snapshot): Pod[] {
  const existing = snapshot.get(kind, metadata.name, namespaceOf({ metadata }));
  if (!existing) return [];
  return existing.kind === 'Pod' ? [existing] : podsOf(existing, snapshot);
}

function placementOf(wanted: number, placed: readonly Pod[]): Placement {
  const nodes = [...groupBy(placed, (pod) => pod.spec.nodeName ?? '')].map(([name, pods]) => ({
    name,
    replicas: pods.length,
  }));
  return { wanted, fit: placed.length, nodes: sortBy(nodes, ({ name }) => name) };
}

function deployAfresh(subject: Pod | Workload, snapshot: Snapshot): Deployed {
  const workload = subject.kind === 'Pod' ? undefined : subject;
  const [wanted, identityAt] = replicasWanted(subject, snapshot);
  const first = identityAt(0);
  const model = subject.kind === 'Pod' ? admit(subject, snapshot) : podFromTemplate(subject, first, snapshot);
  const stage = new Stage(workload ? snapshot.with({ put: [workload] }) : snapshot, { habit: 'spread' });
  for (const pod of predecessorsOf(subject, snapshot)) stage.delete(pod);
  // A claim of the cluster's own that is still unbound is stuck.
  for (const claim of claimsOf(model, snapshot))
    if (isSimulated(claim)) stage.snapshot = bindAtOnce(claim, stage.snapshot);

  const placed: Pod[] = [];
  let shown: Pick<Deployed, 'pod' | 'before' | 'refusal'> | undefined;
  let failed: typeof shown;
  for (let position = 0; position < wanted; position++) {
    const identity = identityAt(position);
    const pod = siblingOf(model, workload, identity);
    const isCreated = stage.create(pod, workload);
    const attempt = { pod, before: stage.snapshot, refusal: stage.refusal };
    const outcome = (isCreated && stage.schedule(pod)) || undefined;
    shown ??= attempt;
    if (outcome) placed.push(outcome);
    else failed ??= attempt;
    // The replicas that follow are alike, but for a DaemonSet's, which each have a node of their own.
    if (failed && identity.node === undefined) break;
  }
  const unscaled = { pod: siblingOf(model, workload, first), before: stage.snapshot };
  return {
    ...(failed ?? shown ?? unscaled),
    after: stage.snapshot,
    landings: stage.landings,
    stalled: false,
    placement: placementOf(wanted, placed),
  };
}

export function deploy(subject: Pod | Workload, snapshot: Snapshot): Deployed {
  const deployed = deployAfresh(subject, snapshot);
  const { pod, placement } = deployed;
  const live = predecessorsOf(subject, snapshot).filter((old) => !isSimulated(old));
  if (subject.kind !== 'Deployment' || live.length === 0 || isTooLarge(subject) || placement.fit < placement.wanted)
    return deployed;
  const before = snapshot.with({
    put: [subject],
    remove: predecessorsOf(subject, snapshot).filter(isSimulated),
  });
  const { stalled } = rehearse(
    { snapshot: before, workload: subject, pods: live, model: pod, revised: true },
    { habit: 'spread' },
  );
  return stalled
    ? { ...deployed, before, after: before, stalled, placement: placementOf(placement.wanted, []) }
    : deployed;
}
