// Deploying something that does not exist yet, or a new version of something that does.
import { groupBy, sortBy } from '../model/collections.js';
import type { Edit } from '../model/edit.js';
import { namespaceOf } from '../model/kinds.js';
import type { Pod, Workload } from '../model/kube/index.js';
import { isPlaced, isTerminating } from '../model/pods.js';
import type { Placement } from '../model/report.js';
import { isSimulated } from '../model/simulated.js';
import type { Snapshot } from '../model/snapshot.js';
import { workloadId, workloadPods } from '../model/workload-names.js';
import { admit } from './admission.js';
import { bindAtOnce, claimsOf } from './binder.js';
import { claimRefusal } from './claim-limits.js';
import { podFromTemplate } from './controller-pods.js';
import { isWhole, settle, type Outcome } from './settle.js';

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
  /** The replicas would fit, but the rolling update could not get past the pods that are there now. */
  stalled: boolean;
  /** Why admission would refuse `pod`. */
  refusal?: string;
  outcome: Outcome;
}

function placementOf(wanted: number, placed: readonly Pod[]): Placement {
  const nodes = [...groupBy(placed, (pod) => pod.spec.nodeName ?? '')].map(([name, pods]) => ({
    name,
    replicas: pods.length,
  }));
  return { wanted, fit: placed.length, nodes: sortBy(nodes, ({ name }) => name) };
}

/** Read off the scenario in which the manifest fares worst. */
function deployedIn(outcome: Outcome, manifest: Pod | Workload, model: Pod): Deployed {
  const id = workloadId(manifest, outcome.runs[0].snapshot);
  const [{ snapshot: after, progress } = outcome.runs[0]] = sortBy(
    outcome.runs,
    (run) => run.progress.get(id)?.placed ?? 0,
  );
  const { wanted = 0, attempt } = progress.get(id) ?? {};
  const applied = after.get(manifest.kind, manifest.metadata.name, namespaceOf(manifest)) ?? manifest;
  const pods = workloadPods(applied, after).filter((pod) => !isTerminating(pod));
  const [placed, waiting] = [pods.filter(isPlaced), pods.find((pod) => !isPlaced(pod))];
  const shown = waiting ? { pod: waiting, snapshot: after, refusal: undefined } : attempt;
  return {
    pod: shown?.pod ?? model,
    before: shown?.snapshot ?? after,
    refusal: placed.length < wanted ? shown?.refusal : undefined,
    after,
    placement: placementOf(wanted, placed),
    kept: placed.filter((pod) => !isSimulated(pod)).length,
    stalled: false,
    outcome,
  };
}

/** `edits` are made first. */
export function deploy(manifest: Pod | Workload, start: Snapshot, edits: readonly Edit[] = []): Deployed {
  const model = manifest.kind === 'Pod' ? admit(manifest, start) : podFromTemplate(manifest, manifest.metadata, start);
  // Claims that came with the manifest bind now. The cluster's own stay as they are.
  const claims = claimsOf(model, start).filter(isSimulated);
  const refusal = claims.map((claim) => claimRefusal(claim, start)).find(Boolean);
  const snapshot = claims.reduce((earlier, claim) => bindAtOnce(claim, earlier), start);
  const apply = (replaces?: true): Deployed =>
    deployedIn(
      settle(snapshot, [...edits, { type: 'apply', object: manifest, replaces }], [manifest]),
      manifest,
      model,
    );

  const rolled = apply();
  const own = rolled.outcome.workloads.get(workloadId(manifest, rolled.after));
  const nowhere = placementOf(rolled.placement.wanted, []);
  if (refusal !== undefined) return { ...rolled, refusal, after: snapshot, placement: nowhere };
  if (isWhole(own) || !own?.outdated) return rolled;
  // With the old pods out of the way, it shows whether they are the obstacle.
  const alone = apply(true);
  return alone.placement.fit < alone.placement.wanted
    ? alone
    : { ...rolled, kept: 0, stalled: true, placement: nowhere };
}
