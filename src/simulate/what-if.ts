// Deploying something that does not exist yet, or a new version of something that does.
import { groupBy, sortBy } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { Pod, Workload } from '../model/kube/index.js';
import { podsOf, templateOf } from '../model/owners.js';
import type { Placement } from '../model/report.js';
import { hasLabels, matchesNodeSelector } from '../model/selectors.js';
import type { Snapshot } from '../model/snapshot.js';
import { untoleratedTaints } from '../model/taints.js';
import { admit } from './admission.js';
import { bindAtOnce, claimsOf } from './binder.js';
import {
  daemonTolerations,
  memberNames,
  podFromTemplate,
  replicasOf,
  siblingOf,
  type Identity,
} from './controller-pods.js';
import { rehearse } from './rehearsal.js';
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

function identitiesOf(subject: Pod | Workload, snapshot: Snapshot): Identity[] {
  const { name } = subject.metadata;
  if (subject.kind === 'Pod') return [{ name }];
  if (subject.kind === 'StatefulSet') return memberNames(subject).map((member) => ({ name: member }));
  if (subject.kind !== 'DaemonSet')
    return Array.from({ length: replicasOf(subject) }, (_, i) => ({ name: `${name}-${i + 1}` }));
  const { spec } = templateOf(subject);
  const required = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  const tolerations = daemonTolerations(spec);
  return snapshot.nodes
    .filter(
      ({ name: node, labels }) => hasLabels(spec.nodeSelector, labels) && matchesNodeSelector(required, labels, node),
    )
    .filter(({ node }) => untoleratedTaints(node, tolerations).length === 0)
    .map((node) => ({ name: `${name}-${node.name}`, node: node.name }));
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
  const identities = identitiesOf(subject, snapshot);
  const [first = { name: subject.metadata.name }] = identities;
  const model = subject.kind === 'Pod' ? admit(subject, snapshot) : podFromTemplate(subject, first, snapshot);
  const stage = new Stage(workload ? snapshot.with({ put: [workload] }) : snapshot, { habit: 'spread' });
  for (const pod of predecessorsOf(subject, snapshot)) stage.delete(pod);
  // A claim of the cluster's own that is still unbound is stuck.
  for (const claim of claimsOf(model, snapshot))
    if (isSimulated(claim)) stage.snapshot = bindAtOnce(claim, stage.snapshot);

  const placed: Pod[] = [];
  let shown: Pick<Deployed, 'pod' | 'before' | 'refusal'> | undefined;
  let failed: typeof shown;
  for (const identity of identities) {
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
    placement: placementOf(identities.length, placed),
  };
}

export function deploy(subject: Pod | Workload, snapshot: Snapshot): Deployed {
  const deployed = deployAfresh(subject, snapshot);
  const { pod, placement } = deployed;
  const live = predecessorsOf(subject, snapshot).filter((old) => !isSimulated(old));
  if (subject.kind !== 'Deployment' || live.length === 0 || placement.fit < placement.wanted) return deployed;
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
