import { groupBy, memoize, unique } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { ancestorsOf } from '../../model/owners.js';
import { controllerOf, isPlaced, isTerminating } from '../../model/pods.js';
import { count, listOf } from '../../model/prose.js';
import type { Snapshot } from '../../model/snapshot.js';
import { blockersOf, fits } from '../../predicates/blockers.js';
import { stalledRollout, type StalledRollout } from '../../simulate/revisions.js';
import { awaitsNode, caseOf, failedRules, nodesOf, type Case } from '../case.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { namePods } from '../wording.js';
import type { PlacementContext } from './context.js';

export const ROLLOUT_CAUSES = defineCauses('scheduling', {
  /**
   * A Deployment's new pod would fit without the old ones, and the strategy lets none of them stop until a new one is
   * ready. It is found by replaying the pod without them. The default `maxUnavailable` of 25% rounds down to 0 below
   * four replicas. Raise `maxUnavailable`, or use `Recreate`. The causes that follow say how the old pods are in the
   * way.
   */
  RolloutDeadlock: { deadlock: true, standsAlone: true },
});

const CAUSES = defineCauses('workloads', {
  /**
   * Two rollouts, or two distributed jobs that each have only some of their pods, hold the room that the other needs.
   * Let one rollout stop an old pod, or stop one job. It is looked for only while at most 12 workloads have a pod
   * without a node.
   */
  MutualWait: { deadlock: true },
});

export function describeBudget({ deployment: { spec }, maxUnavailable }: StalledRollout): string {
  const written = spec.strategy?.rollingUpdate?.maxUnavailable ?? '25%';
  if (maxUnavailable > 0) return `maxUnavailable (${written}) is used up`;
  const isRounded = typeof written === 'string' && Number.parseInt(written) > 0;
  return isRounded
    ? `maxUnavailable is ${written} of ${count(spec.replicas ?? 1, 'replica')}, which rounds down to 0`
    : 'maxUnavailable is 0';
}

/** The nodes meant for the pod that would take it without some pods, and the rules by which they reject it now. */
function openedWithout(pods: readonly Pod[], scope: PlacementContext): Pick<Finding, 'nodes' | 'rules'> | undefined {
  const hosts = new Set(pods.map(({ spec }) => spec.nodeName));
  // A full node stays full unless one of the pods is on it, so most of a large cluster needs no second replay.
  const mayOpen = scope.meant.filter((one) => hosts.has(one.node.name) || blockersOf(one, 'insufficient').length === 0);
  const opened = new Set(nodesOf(scope.without(pods, nodesOf(mayOpen)).filter(fits)));
  const rules = failedRules(scope.meant.filter(({ node }) => opened.has(node)));
  return opened.size > 0 ? { nodes: [...opened], rules } : undefined;
}

/** The pod would have a node but for the old pods, which are waiting for it. */
export const rolloutDeadlock: Detector<PlacementContext> = (scope) => {
  const rollout = stalledRollout(scope.pod, scope.snapshot);
  const opened = rollout && openedWithout(rollout.oldPods, scope);
  if (!opened) return undefined;
  return ROLLOUT_CAUSES.RolloutDeadlock({
    ...opened,
    headline: 'its rollout is deadlocked: the old pods are in its way, and none may stop until a new one is ready',
    evidence: () => `It would fit without ${namePods(rollout.oldPods)}, but ${describeBudget(rollout)}.`,
  });
};

/** With more, the cluster is simply full, and a replay for each would be slow. */
const MOST_WORKLOADS = 12;

/** Kinds whose pods often work only all together. A Spark driver owns its executors. */
const RUNS_AS_ONE = /.Job$|^(JobSet|LeaderWorkerSet|RayCluster|SparkApplication|Pod)$/;

/** A plain Job's pods finish one by one, unless they are numbered, as those of distributed training are. */
const runsAsOne = (kind: string, { metadata }: Pod): boolean =>
  kind === 'Job' ? metadata.labels?.['batch.kubernetes.io/job-completion-index'] !== undefined : RUNS_AS_ONE.test(kind);

/** A workload that has some of its pods, and keeps them until the rest start. */
interface PartlyPlaced {
  name: string;
  waiting: Pod;
  kept: readonly Pod[];
  isRollout: boolean;
}

function topOf(pod: Pod, snapshot: Snapshot): { kind: string; name: string } {
  const top = ancestorsOf(pod, snapshot).findLast((owner) => owner.kind !== 'CronJob');
  const { kind, name } = top ?? { kind: 'Pod', name: pod.metadata.name };
  return { kind, name: `${kind} ${namespaceOf(pod)}/${name}` };
}

const partlyPlacedIn = memoize((snapshot: Snapshot): PartlyPlaced[] => {
  const unplaced = snapshot.list('Pod').filter((pod) => awaitsNode(pod) && controllerOf(pod));
  const waiting = [...groupBy(unplaced, (pod) => topOf(pod, snapshot).name)];
  if (waiting.length < 2 || waiting.length > MOST_WORKLOADS) return [];
  const placed = unique(unplaced.map(namespaceOf))
    .flatMap((namespace) => snapshot.list('Pod', namespace))
    .filter((pod) => isPlaced(pod) && !isTerminating(pod));
  const byTop = groupBy(placed, (pod) => topOf(pod, snapshot).name);
  return waiting.flatMap(([name, [pod]]) => {
    const isJob = runsAsOne(topOf(pod, snapshot).kind, pod);
    const kept = isJob ? byTop.get(name) : stalledRollout(pod, snapshot)?.oldPods;
    return kept ? { name, waiting: pod, kept, isRollout: !isJob } : [];
  });
});

export const mayWaitMutually = (snapshot: Snapshot): boolean => partlyPlacedIn(snapshot).length > 1;

/** Those of the other workloads that have a pod on a node which would take this one's waiting pod without them. */
function inTheWayOf(workload: PartlyPlaced, podCase: Case): PartlyPlaced[] {
  const others = partlyPlacedIn(podCase.snapshot).filter((other) => other !== workload);
  const opened = podCase.without(others.flatMap(({ kept }) => kept)).filter(fits);
  const names = new Set(opened.map(({ node }) => node.name));
  return others.filter(({ kept }) => kept.some(({ spec }) => names.has(spec.nodeName ?? '')));
}

function detectMutualWait(scope: PlacementContext, earlier: readonly Finding[]): Finding | undefined {
  const { pod, snapshot, hypothetical } = scope;
  // A rollout that is in its own way need not wait for anyone else.
  if (earlier.some(({ traits }) => traits.deadlock) || hypothetical || !snapshot.knows('Pod')) return undefined;
  const all = partlyPlacedIn(snapshot);
  const own = all.find(({ name }) => name === topOf(pod, snapshot).name);
  const rivals = own && all.length > 1 ? inTheWayOf(own, scope) : [];
  const [rival] = rivals;
  if (!own || !rival || !inTheWayOf(rival, caseOf(rival.waiting, snapshot)).includes(own)) return undefined;
  const keptByOthers = all.flatMap((other) => (other === own ? [] : other.kept));
  const opened = openedWithout(keptByOthers, scope);
  if (!opened) return undefined;
  const names = rivals.map(({ name }) => name);
  const culprit = [own.name, ...names].sort().join();
  const headline = `it needs what ${listOf(names)} ${rivals.length > 1 ? 'hold' : 'holds'}, and they wait for what ${own.name} holds`;
  const finding = CAUSES.MutualWait({ ...opened, culprit, headline });
  if (own.isRollout && rival.isRollout) {
    const title = `let the rollout of ${rival.name} stop an old pod first (maxUnavailable: 1)`;
    const advice = { title, notes: ['It has one replica fewer until both rollouts have moved on.'] };
    return finding.with({ evidence: 'Each rollout keeps its old pods until a new one is ready.', advice });
  }
  const title = 'stop one of them, and start it again when the other has finished';
  return finding.with({
    waitHelps: null,
    evidence: 'Each has only some of its pods. If those cannot finish without the rest, none of them ever will.',
    prevention: 'A queue or gang scheduler, such as Kueue or Volcano, starts all of a job or none.',
    advice: { title, notes: ['Its work so far may be lost.'] },
  });
}

export const mutualWait: Detector<PlacementContext> = {
  // Other Deployments' rollouts may be stalled too.
  needs: (pod, snapshot) =>
    stalledRollout(pod, snapshot) ? [{ kind: 'Deployment', namespace: namespaceOf(pod) }] : [],
  detect: detectMutualWait,
};
