// ReplicaSets and Jobs: a number of pods that are alike.
import { groupBy, sortBy } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { CronJob, Job, Pod, Workload } from '../../model/kube/index.js';
import { conditionOf, isPlaced, isReady, isTerminating } from '../../model/pods.js';
import { isSimulated } from '../../model/simulated.js';
import { replicasOf } from '../controller-pods.js';
import type { Scenario } from '../scenario.js';
import type { Simulation } from '../simulation.js';
import type { Progress } from '../progress.js';

/** Takes one step toward what the workload asks for. It is called again whenever one of its pods changes. */
export type Controller<W extends Workload> = (
  workload: W,
  simulation: Simulation,
  scenario: Scenario,
) => Partial<Pick<Progress, 'wanted' | 'outdated'>>;

/** A typo can ask for millions, so no more are made while this many have no node. */
export const MOST_WAITING = 1000;

export const activePods = (controller: Workload, simulation: Simulation): Pod[] =>
  simulation.podsOf(controller).filter((pod) => !isTerminating(pod));

/** Unscheduled pods go first, then unready ones, then those that share a node with `related` ones. The rest is chance. */
function inOrderOfRemoval(
  pods: readonly Pod[],
  related: readonly Pod[],
  { cluster }: Simulation,
  scenario: Scenario,
): Pod[] {
  const nodeOf = ({ spec }: Pod): string => spec.nodeName ?? '';
  const [crowds, own] = [groupBy(related, nodeOf), groupBy(pods, nodeOf)];
  const packs = scenario.order === 'pack';
  return sortBy(
    packs ? sortBy(pods, nodeOf).toReversed() : pods,
    (pod) => Number(isPlaced(pod)) + Number(isReady(pod)),
    (pod) => -(crowds.get(nodeOf(pod))?.length ?? 0),
    (pod) => Number(scenario.isContested(cluster.node(nodeOf(pod)))),
    (pod) => (packs ? 0 : (own.get(nodeOf(pod))?.indexOf(pod) ?? 0)),
  );
}

export function keepReplicas(
  controller: Workload,
  wanted: number,
  simulation: Simulation,
  scenario: Scenario,
  related: readonly Pod[] = [],
): void {
  const active = activePods(controller, simulation);
  if (active.length > wanted) {
    for (const pod of inOrderOfRemoval(active, related, simulation, scenario).slice(0, active.length - wanted))
      simulation.delete(pod);
  }
  const most = Math.min(wanted, active.filter(isPlaced).length + MOST_WAITING);
  for (let made = active.length; made < most; made++) {
    const index = simulation.nextSerial(controller);
    const name = `${simulation.progressOf(controller).workload.name}-${index + 1}`;
    if (simulation.start.get('Pod', name, namespaceOf(controller))) made--;
    else if (!simulation.createFor(controller, { name, index })) return;
  }
}

export const replicaSetController: Controller<Workload & { kind: 'ReplicaSet' | 'ReplicationController' }> = (
  replicaSet,
  simulation,
  scenario,
) => {
  const wanted = replicasOf(replicaSet);
  keepReplicas(replicaSet, wanted, simulation, scenario);
  return { wanted };
};

function activeWanted(job: Job, active: number): number {
  const { parallelism = 1, completions, suspend } = job.spec;
  const succeeded = job.status?.succeeded ?? 0;
  if (suspend || ['Complete', 'Failed'].some((type) => conditionOf(job, type)?.status === 'True')) return 0;
  // In a work queue, one success means that no pod is to be added.
  return Math.max(
    0,
    Math.min(parallelism, completions === undefined ? (succeeded > 0 ? active : Infinity) : completions - succeeded),
  );
}

/** A CronJob that is only a manifest stands for its next Job. */
export const jobController: Controller<Job | CronJob> = (job, simulation, scenario) => {
  if (job.kind === 'CronJob' && !isSimulated(job)) return {};
  const wanted =
    job.kind === 'Job' ? activeWanted(job, activePods(job, simulation).length) : job.spec.suspend ? 0 : replicasOf(job);
  keepReplicas(job, wanted, simulation, scenario);
  return { wanted };
};
