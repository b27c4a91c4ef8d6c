// Workloads that each have some of their pods, keep them until the rest start, and so leave no room for the rest.
import { groupBy, memoize, unique } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { ancestorsOf } from '../../model/owners.js';
import { controllerOf, isPending, isPlaced, isTerminating } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import type { Need } from '../../model/reads.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';
import { prepareFilters } from '../../predicates/index.js';
import { stalledRollout } from '../../simulate/rollout-state.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { nodesOf } from '../rejections.js';
import type { PlacementContext } from './context.js';

export const MUTUAL_WAIT_CAUSES = defineCauses('workloads', {
  /**
   * Two rollouts, or two distributed jobs that each have only some of their pods, hold the room that the other needs.
   * Let one rollout stop an old pod, or stop one job. It is looked for only while at most 12 workloads have a pod
   * without a node.
   */
  MutualWait: { deadlock: true },
});

/** With more, the cluster is simply full, and a replay for each would be slow. */
const MOST_WORKLOADS = 12;

/** Kinds whose pods often work only all together. A Spark driver owns its executors. */
const RUNS_AS_ONE = /.Job$|^(JobSet|LeaderWorkerSet|RayCluster|SparkApplication|Pod)$/;

/** A plain Job's pods finish one by one, unless they are numbered, as those of distributed training are. */
const runsAsOne = (kind: string, { metadata }: Pod): boolean =>
  kind === 'Job' ? metadata.labels?.['batch.kubernetes.io/job-completion-index'] !== undefined : RUNS_AS_ONE.test(kind);

interface PartlyPlaced {
  name: string;
  waiting: Pod;
  /** The pods that it keeps until the waiting one has started. */
  kept: readonly Pod[];
  isRollout: boolean;
}

function topOf(pod: Pod, snapshot: Snapshot): { kind: string; name: string } {
  const { kind, name } = ancestorsOf(pod, snapshot).findLast((owner) => owner.kind !== 'CronJob') ?? {
    kind: 'Pod',
    name: pod.metadata.name,
  };
  return { kind, name: `${kind} ${namespaceOf(pod)}/${name}` };
}

const partlyPlacedIn = memoize((snapshot: Snapshot): PartlyPlaced[] => {
  const unplaced = snapshot.list('Pod').filter((pod) => isPending(pod) && !pod.spec.nodeName && controllerOf(pod));
  const waiting = [...groupBy(unplaced, (pod) => topOf(pod, snapshot).name)];
  if (waiting.length < 2 || waiting.length > MOST_WORKLOADS) return [];
  const placed = unique(unplaced.map(namespaceOf))
    .flatMap((namespace) => snapshot.list('Pod', namespace))
    .filter((pod) => isPlaced(pod) && !isTerminating(pod));
  const byTop = groupBy(placed, (pod) => topOf(pod, snapshot).name);
  return waiting.flatMap(([name, [pod]]) => {
    const { kind } = topOf(pod, snapshot);
    const isJob = runsAsOne(kind, pod);
    const kept = isJob ? byTop.get(name) : stalledRollout(pod, snapshot)?.oldPods;
    return kept ? { name, waiting: pod, kept, isRollout: !isJob } : [];
  });
});

export const mayWaitMutually = (snapshot: Snapshot): boolean => partlyPlacedIn(snapshot).length > 1;

/** What must be read to tell whether other Deployments' rollouts are stalled too. */
const needs = (pod: Pod, snapshot: Snapshot): Need[] =>
  stalledRollout(pod, snapshot) ? [{ kind: 'Deployment', namespace: namespaceOf(pod) }] : [];

function nodesOpenWithout(pod: Pod, others: readonly PartlyPlaced[], snapshot: Snapshot): NodeInfo[] {
  const without = snapshot.with({ remove: others.flatMap(({ kept }) => kept) });
  const filters = prepareFilters(pod, without);
  return without.nodes.filter((node) => filters.accepts(node));
}

function detect({ pod, snapshot, meant, hypothetical }: PlacementContext, earlier: readonly Finding[]): Finding[] {
  // A rollout that is in its own way need not wait for anyone else.
  if (earlier.some(({ traits }) => traits.deadlock)) return [];
  if (hypothetical || !snapshot.knows('Pod')) return [];
  const all = partlyPlacedIn(snapshot);
  const own = all.find(({ name }) => name === topOf(pod, snapshot).name);
  const others = all.filter((one) => one !== own);
  const opened = new Set(
    own && others.length > 0 ? nodesOpenWithout(pod, others, snapshot).map(({ name }) => name) : [],
  );
  const rivals = others.filter(({ kept }) => kept.some(({ spec }) => opened.has(spec.nodeName ?? '')));
  const [rival] = rivals;
  if (!own || !rival) return [];
  const hasOwnPodThere = (node: NodeInfo): boolean => own.kept.some(({ spec }) => spec.nodeName === node.name);
  if (
    !nodesOpenWithout(
      rival.waiting,
      all.filter((one) => one !== rival),
      snapshot,
    ).some(hasOwnPodThere)
  )
    return [];

  const names = listOf(rivals.map(({ name }) => name));
  const isCertain = own.isRollout && rival.isRollout;
  const verdicts = meant.filter(({ node }) => opened.has(node.name));
  const finding = MUTUAL_WAIT_CAUSES.MutualWait({
    headline: `it needs what ${names} ${rivals.length > 1 ? 'hold' : 'holds'}, and they wait for what ${own.name} holds`,
    culprit: [own, ...rivals]
      .map(({ name }) => name)
      .sort()
      .join(),
    rules: unique(verdicts.flatMap(({ blockers }) => blockers.map(({ rule }) => rule))),
    evidence: [
      isCertain
        ? 'Each rollout keeps its old pods until a new one is ready.'
        : 'Each has only some of its pods. If those cannot finish without the rest, none of them ever will.',
    ],
    waitHelps: isCertain ? false : null,
    advice: [
      isCertain
        ? {
            title: `let the rollout of ${rival.name} stop an old pod first (maxUnavailable: 1)`,
            notes: ['It has one replica fewer until both rollouts have moved on.'],
          }
        : {
            title: 'stop one of them, and start it again when the other has finished',
            notes: ['Its work so far may be lost.'],
          },
    ],
    prevention: isCertain
      ? undefined
      : 'A queue or gang scheduler, such as Kueue or Volcano, starts all of a job or none.',
  });
  return verdicts.length > 0 ? [finding.with({ nodes: nodesOf(verdicts) })] : [];
}

export const mutualWait: Detector<PlacementContext> = { causes: MUTUAL_WAIT_CAUSES, needs, detect };
