// Deploying manifests together: things that do not exist yet, and new versions of things that do.
import { groupBy, sortBy } from '../model/collections.js';
import type { Edit } from '../model/edit.js';
import { namespaceOf, qualifiedName } from '../model/kinds.js';
import type { Pod, Workload } from '../model/kube/index.js';
import { workloadId, workloadPods } from '../model/owners.js';
import { isPending, isPlaced, isReady, isSimulated, isTerminating } from '../model/pods.js';
import type { Placement } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { admit } from './admission.js';
import { bindAtOnce, claimsOf } from './binder.js';
import { podFromTemplate } from './controller-pods.js';
import type { Progress } from './progress.js';
import { lackingIn } from './prove.js';
import { charged, claimCharge } from './quota.js';
import { claimRefusal } from './refusals.js';
import { simulate, type Outcome, type Run } from './run.js';

export type Deployable = Pod | Workload;

export interface Deployed {
  manifest: Deployable;
  /** The first replica that does not fit, or else the first. Admitted, and without a node. */
  pod: Pod;
  /** The cluster as that replica finds it. */
  before: Snapshot;
  /** The cluster with every replica that fits. */
  after: Snapshot;
  placement: Placement;
  /** How many of those that fit run already, and would not be replaced. */
  kept: number;
  /** How many of those kept are on a node and have not started. */
  unstarted: number;
  /** The replicas would fit, but the rolling update could not get past the pods that are there now. */
  stalled: boolean;
  /** How many have a node and do not start: their volume is attached to another, or they meet the `obstacle`. */
  detached: number;
  obstacle?: string;
  /** The whole release would start if the scheduler chose other nodes, or took its pods in another order. */
  isChance: boolean;
  /** Why admission would refuse `pod`. */
  refusal?: string;
  outcome: Outcome;
  /** The scenario that all this is read off. */
  run: Run;
}

function placementOf(wanted: number, placed: readonly Pod[]): Placement {
  const nodes = [...groupBy(placed, (pod) => pod.spec.nodeName ?? '')].map(([name, pods]) => ({
    name,
    replicas: pods.length,
  }));
  return { wanted, fit: placed.length, nodes: sortBy(nodes, ({ name }) => name) };
}

const modelOf = (manifest: Deployable, start: Snapshot): Pod =>
  manifest.kind === 'Pod' ? admit(manifest, start) : podFromTemplate(manifest, manifest.metadata, start);

export const progressIn = ({ snapshot, progress }: Run, manifest: Deployable): Progress | undefined =>
  progress.get(workloadId(manifest, snapshot));

/** All are read off one scenario, the worst, so that no room is counted twice. */
function deployedIn(outcome: Outcome, manifests: readonly Deployable[], start: Snapshot): Deployed[] {
  const lacking = (run: Run): number =>
    lackingIn(
      run,
      manifests.map((manifest) => workloadId(manifest, run.snapshot)),
    );
  const [run = outcome.runs[0]] = sortBy(outcome.runs, (each) => -lacking(each));
  const isChance = lacking(run) > 0 && outcome.runs.some((each) => lacking(each) === 0);
  const after = run.snapshot;
  return manifests.map((manifest) => {
    const { wanted = 0, attempt, obstacle } = progressIn(run, manifest) ?? {};
    const applied = after.get(manifest.kind, manifest.metadata.name, namespaceOf(manifest)) ?? manifest;
    const pods = workloadPods(applied, after).filter((pod) => !isTerminating(pod));
    const [placed, waiting] = [pods.filter(isPlaced), pods.find((pod) => !isPlaced(pod))];
    const shown = waiting ? { pod: waiting, snapshot: after, refusal: undefined } : attempt;
    return {
      ...{ manifest, after, outcome, run, isChance, obstacle },
      pod: shown?.pod ?? modelOf(manifest, start),
      before: shown?.snapshot ?? after,
      refusal: placed.length < wanted ? shown?.refusal : undefined,
      placement: placementOf(wanted, placed),
      kept: placed.filter((pod) => !isSimulated(pod)).length,
      unstarted: placed.filter((pod) => !isSimulated(pod) && isPending(pod)).length,
      detached: placed.filter((pod) => isSimulated(pod) && !isReady(pod)).length,
      stalled: false,
    };
  });
}

/** Claims that came with the manifests count against quotas, and bind now. The cluster's own stay as they are. */
export function withClaimsMade(manifests: readonly Deployable[], start: Snapshot) {
  let snapshot = start;
  const refusalByClaim = new Map<string, string | undefined>();
  const refusals = manifests.map((manifest) => {
    const claims = claimsOf(modelOf(manifest, start), start).filter(isSimulated);
    for (const claim of claims.filter((each) => !refusalByClaim.has(qualifiedName(each)))) {
      const refusal = claimRefusal(claim, snapshot);
      refusalByClaim.set(qualifiedName(claim), refusal);
      if (!refusal) snapshot = bindAtOnce(claim, charged(claimCharge(claim, namespaceOf(claim), snapshot), snapshot));
    }
    return claims.map((claim) => refusalByClaim.get(qualifiedName(claim))).find(Boolean);
  });
  return { snapshot, refusals };
}

/** Applies the manifests at once, as `kubectl apply` does. `rolls` is as for the edit. */
export function deployAll(manifests: readonly Deployable[], start: Snapshot, rolls?: boolean): Deployed[] {
  const { snapshot, refusals } = withClaimsMade(manifests, start);
  const apply = (replacing: readonly Deployable[]): Deployed[] => {
    const applies = manifests.map((object): Edit => ({
      type: 'apply',
      object,
      replaces: replacing.includes(object) || undefined,
      rolls,
    }));
    return deployedIn(simulate(snapshot, applies, manifests), manifests, start);
  };
  const rolled = apply([]);
  const unfinished = rolled
    .filter(({ run, manifest }) => progressIn(run, manifest)?.outdated)
    .map(({ manifest }) => manifest);
  // With the old pods out of the way, it shows whether they are the obstacle.
  const afresh = unfinished.length > 0 ? apply(unfinished) : [];
  return rolled.map((deployed, at) => {
    const [refusal, alone, nowhere] = [refusals[at], afresh[at], placementOf(deployed.placement.wanted, [])];
    if (refusal !== undefined) return { ...deployed, refusal, isChance: false, placement: nowhere };
    if (!alone || !unfinished.includes(deployed.manifest)) return deployed;
    return alone.placement.fit < alone.placement.wanted || alone.obstacle
      ? alone
      : { ...deployed, kept: 0, stalled: true, placement: nowhere };
  });
}

export const deploy = (manifest: Deployable, start: Snapshot): Deployed =>
  (deployAll([manifest], start) as [Deployed])[0];

/** Whether every replica would run. */
export const startsInFull = ({ placement: { fit, wanted }, detached }: Deployed): boolean => fit - detached >= wanted;
