// Deploying manifests together: things that do not exist yet, and new versions of things that do.
import { groupBy, sortBy, unique } from '../model/collections.js';
import type { Edit } from '../model/edit.js';
import { isWorkloadKind, namespaceOf, type KubeObject } from '../model/kinds.js';
import type { PersistentVolumeClaim, Pod, Workload } from '../model/kube/index.js';
import { liveVersionOf, workloadId, workloadPods } from '../model/owners.js';
import { isPlaced, isSimulated, isTerminating } from '../model/pods.js';
import type { Placement } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { claimsOf } from '../model/storage.js';
import { admit } from './admission.js';
import { bindAtOnce } from './binder.js';
import { podFromTemplate } from './controller-pods.js';
import { podsLacking, type Attempt, type Progress } from './progress.js';
import { prove, type Proof } from './prove.js';
import { charged, claimCharge } from './quota.js';
import { claimRefusal } from './refusals.js';
import type { Outcome, Run } from './run.js';

export type Deployable = Pod | Workload;

export const isDeployable = (object: KubeObject): object is Deployable =>
  object.kind === 'Pod' || isWorkloadKind(object.kind);

/** Its attempt is the first replica that does not fit, or else the first: admitted, and without a node. */
export interface Deployed extends Attempt {
  manifest: Deployable;
  /** Undefined if nothing happens to it. */
  progress?: Progress;
  placement: Placement;
  /** How many replicas would not run. */
  lacking: number;
  /** Those that have a node already, and would not be replaced. */
  kept: readonly Pod[];
  /** The replicas would fit, but the rolling update could not get past the pods that are there now. */
  stalled?: boolean;
  /** The whole release would start if the scheduler chose other nodes, or took its pods in another order. */
  isChance: boolean;
  outcome: Outcome;
  /** The scenario that all this is read off. */
  run: Run;
}

function placementOf(wanted: number, placed: readonly Pod[]): Placement {
  const byNode = groupBy(placed, (pod) => pod.spec.nodeName ?? '');
  const nodes = [...byNode].map(([name, pods]) => ({ name, replicas: pods.length }));
  return { wanted, fit: placed.length, nodes: sortBy(nodes, ({ name }) => name) };
}

const modelOf = (manifest: Deployable, start: Snapshot): Pod =>
  manifest.kind === 'Pod' ? admit(manifest, start) : podFromTemplate(manifest, manifest.metadata, start);

/** All are read off one scenario, the worst, so that no room is counted twice. */
function deployedIn(proof: Proof, manifests: readonly Deployable[], start: Snapshot): Deployed[] {
  const { outcome, worst: run } = proof;
  const isChance = proof.lacking > 0 && proof.leastLacking === 0;
  const after = run.snapshot;
  return manifests.map((manifest) => {
    const progress = run.progress.get(workloadId(manifest, after));
    const pods = workloadPods(liveVersionOf(manifest, after) ?? manifest, after).filter((pod) => !isTerminating(pod));
    const [placed, waiting] = [pods.filter(isPlaced), pods.find((pod) => !isPlaced(pod))];
    const [placement, lacking] = [placementOf(progress?.wanted ?? 0, placed), podsLacking(progress)];
    const kept = placed.filter((pod) => !isSimulated(pod));
    const attempt = waiting ? undefined : progress?.attempt;
    const { pod, snapshot } = attempt ?? { pod: waiting ?? modelOf(manifest, start), snapshot: after };
    const refusal = placement.fit < placement.wanted ? attempt?.refusal : undefined;
    return { manifest, progress, placement, lacking, kept, isChance, outcome, run, pod, snapshot, refusal };
  });
}

/** Claims that came with the manifests count against quotas, and bind now. One that has a uid has been made already. */
export function withClaimsMade(manifests: readonly Deployable[], start: Snapshot) {
  let snapshot = start;
  const make = (claim: PersistentVolumeClaim): string | undefined => {
    const refusal = claimRefusal(claim, snapshot);
    const made = { ...claim, metadata: { ...claim.metadata, uid: `uid-of-${claim.metadata.name}` } };
    const charge = claimCharge(claim, namespaceOf(claim), snapshot);
    if (!refusal) snapshot = bindAtOnce(made, charged(charge, snapshot.with({ put: [made] })));
    return refusal;
  };
  const unmade = (pod: Pod) => unique(claimsOf(pod, snapshot)).filter((it) => isSimulated(it) && !it.metadata.uid);
  const refusals = manifests.map((manifest) => unmade(modelOf(manifest, start)).map(make).find(Boolean));
  return { snapshot, refusals };
}

/** Applies the manifests at once, as `kubectl apply` does. `rolls` is as for the edit. */
export function deployAll(manifests: readonly Deployable[], start: Snapshot, rolls?: boolean): Deployed[] {
  if (manifests.length === 0) return [];
  const { snapshot, refusals } = withClaimsMade(manifests, start);
  const apply = (replacing: readonly Deployable[]): Deployed[] => {
    const edits = manifests.map((object): Edit => ({
      type: 'apply',
      object,
      // Left undefined, it is true for what always starts over, such as a Job.
      replaces: replacing.includes(object) || undefined,
      rolls,
    }));
    return deployedIn(prove(snapshot, edits, manifests), manifests, start);
  };
  const rolled = apply([]);
  const unfinished = rolled.filter(({ progress }) => progress?.outdated).map(({ manifest }) => manifest);
  // With the old pods out of the way, it shows whether they are the obstacle.
  const afresh = unfinished.length > 0 ? apply(unfinished) : [];
  return rolled.map((deployed, at) => {
    const [refusal, alone, { wanted }] = [refusals[at], afresh[at], deployed.placement];
    const nowhere = { ...deployed, placement: placementOf(wanted, []), lacking: wanted };
    if (refusal !== undefined) return { ...nowhere, refusal, isChance: false };
    if (!alone || !unfinished.includes(deployed.manifest)) return deployed;
    return alone.placement.fit < alone.placement.wanted || alone.progress?.obstacle
      ? alone
      : { ...nowhere, kept: [], stalled: true };
  });
}
