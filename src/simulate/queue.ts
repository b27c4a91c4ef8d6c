// The scheduler's queue. Nothing else chooses a pod's node.
import { memoize, sortBy } from '../model/collections.js';
import { gangOf, isMemberOf, stillNeeded, type Gang } from '../model/gangs.js';
import { qualifiedName } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { controllerKey } from '../model/owners.js';
import { controllerOf, isSimulated, isTerminating, lacksNode, priorityOf, schedulingShape } from '../model/pods.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { ClusterState, gainsByPlacements, hasTopologyRules } from './cluster-state.js';
import { pinnedNode } from './controller-pods.js';
import { getsOwnNode, ownNodeFor } from './fargate.js';
import type { NodesOnDemand } from './new-nodes.js';
import { NodeOrder, OpenedNodes } from './node-order.js';
import { chooseVictims } from './preemption.js';
import type { Progress } from './progress.js';
import type { Scenario } from './scenario.js';
import { POD_PLACED, type Simulation } from './simulation.js';

/** A pod that cannot take room back by preemption may lose it to one of any priority. */
const canPreempt = ({ spec }: Pod): boolean => spec.preemptionPolicy !== 'Never' && !spec.resourceClaims?.length;

/** A StatefulSet's or a DaemonSet's pods are not alike. This is the same for one of them and its replacement. */
export function placeInSet(pod: Pod): string | undefined {
  const kind = controllerOf(pod)?.kind;
  return kind === 'StatefulSet' ? pod.metadata.name : kind === 'DaemonSet' ? pinnedNode(pod) : undefined;
}

const pendingIn = memoize((snapshot: Snapshot) => {
  const all = snapshot.list('Pod').filter(lacksNode);
  return { all, gainingByPlacements: all.filter(gainsByPlacements) };
});

const NO_COMPANY: ReadonlyMap<Pod, string> = new Map();

export class Queue {
  /** One pod of each shape that has had a turn. */
  readonly tried = new Map<string, Pod>();
  private triedUnlikePods = false;
  private foundNode = false;
  private lastTried?: string;
  private cursor: number;
  /** For each shape of pod that found no node, how many changes it has seen. */
  private readonly seen = new Map<string, number>();
  private readonly rivals = new Set<Pod>();
  private readonly placedWithGang = new Set<Pod>();
  private changesSeen = 0;
  private readonly opened: OpenedNodes;

  /** `watched` gives the `placeInSet` of the one pod whose landings are noted, if not every pod's. */
  constructor(
    private readonly simulation: Simulation,
    private readonly scenario: Scenario,
    private readonly watched: ReadonlyMap<Progress, string | undefined>,
    private readonly notesEveryLanding: boolean,
    private readonly onDemand?: NodesOnDemand,
  ) {
    this.opened = new OpenedNodes(simulation);
    this.cursor = scenario.order === 'contend' ? simulation.start.nodes.length >> 1 : 0;
  }

  /** Whether another order of pods, or of nodes, could have ended otherwise. It cannot where nothing moved. */
  get hadChoices(): boolean {
    return this.triedUnlikePods && (this.foundNode || this.simulation.changes.length > 0);
  }

  /** Tries each waiting pod once. False if none was placed. */
  run(): boolean {
    const { changes } = this.simulation;
    const before = changes.length;
    const [pods, untracked] = this.queued();
    const opened = this.opened.latest;
    // Most edits of a plan concern one workload, so the pods of the others get a turn only once room is made.
    let turns = this.inTurn(
      pods.filter((pod) => !this.isIdle(pod, opened)),
      untracked,
    );
    for (let turn = 0, pod = turns[0]; pod; pod = turns[++turn]) {
      if (!pod.spec.schedulingGates?.length && !this.placedWithGang.has(pod) && !this.placeOnOwnNode(pod))
        this.attempt(pod);
      if (turns.length === pods.length || this.opened.latest === opened) continue;
      turns = this.inTurn(pods, untracked);
      turn = turns.indexOf(pod);
    }
    return changes.length > before;
  }

  /** Whether no node has opened since a pod like it was refused. A random order counts every pod, so skips none. */
  private isIdle(pod: Pod, opened: number): boolean {
    const seen = this.seen.get(schedulingShape(pod)) ?? -1;
    return seen >= opened && this.scenario.order !== 'chance' && !gainsByPlacements(pod);
  }

  private progressIfWatched(pod: Pod): Progress | undefined {
    if (this.rivals.has(pod) && !this.simulation.waiting.has(qualifiedName(pod))) return undefined;
    const progress = this.simulation.progressOf(pod);
    return this.watched.has(progress) ? progress : undefined;
  }

  /** The cluster's other Pending pods join only once something has happened that could help them. */
  private queued(): [all: Pod[], untracked: ReadonlySet<Pod>] {
    const { changes, start, waiting } = this.simulation;
    const news = changes.slice(this.changesSeen);
    this.changesSeen = changes.length;
    const woken = news.some((change) => change !== POD_PLACED) ? 'all' : 'gainingByPlacements';
    if (news.length > 0) for (const pod of pendingIn(start)[woken]) this.rivals.add(pod);
    const untracked = [...this.rivals].filter((pod) => !this.simulation.isTracked(pod));
    return [[...untracked, ...waiting.values()], new Set(untracked)];
  }

  private inTurn(pods: readonly Pod[], untracked: ReadonlySet<Pod>): Pod[] {
    const isWatched = (pod: Pod): boolean => !untracked.has(pod) && this.watched.has(this.simulation.progressOf(pod));
    const watchedFirst = this.scenario.order === 'pack';
    const byAge = sortBy(pods, ({ metadata }) => metadata.creationTimestamp ?? '~');
    return sortBy(
      watchedFirst ? byAge.toReversed() : this.scenario.shuffled(byAge),
      (pod) => (!watchedFirst && !canPreempt(pod) && isWatched(pod) ? Infinity : -priorityOf(pod)),
      (pod) => Number(isWatched(pod) !== watchedFirst),
      this.scenario.turnOf,
    );
  }

  /** A pod that found no node is tried again only where something has changed. */
  private nodesFor(pod: Pod, isFresh: boolean, isWatched: boolean): NodeOrder {
    const seen = this.seen.get(schedulingShape(pod)) ?? (isFresh ? undefined : 0);
    return this.orderIn(
      this.simulation.cluster,
      pod,
      isWatched,
      seen === undefined ? undefined : this.openedTo(pod, seen),
    );
  }

  /** The scenario's order of the nodes at the positions `opened`, or of all that the pod could go to. */
  private orderIn(cluster: ClusterState, pod: Pod, isWatched: boolean, opened?: readonly number[]): NodeOrder {
    const pin = pinnedNode(pod);
    const some = opened ?? (pin === undefined ? undefined : cluster.positionsOf([pin]));
    const { order, shuffled, preferenceOf } = this.scenario;
    const positions = order === 'chance' ? shuffled(some ?? [...cluster.nodes.keys()]) : some;
    return new NodeOrder(cluster, positions, this.cursor, order === 'pack', preferenceOf(pod, isWatched));
  }

  /** Undefined if it may be any node. */
  private openedTo(pod: Pod, seen: number): readonly number[] | undefined {
    const { changes, changesToLastDeparture } = this.simulation;
    if (changes.length > seen && gainsByPlacements(pod)) return undefined;
    const opened = this.opened.since(seen);
    if (!hasTopologyRules(pod)) return opened;
    // A pod that leaves, or a label that changes, can open a whole domain. A new node opens only itself.
    return changesToLastDeparture > seen || (opened && this.opened.hasOldNode(opened)) ? undefined : opened;
  }

  /** False unless it is a new pod for which the platform makes a node. */
  private placeOnOwnNode(pod: Pod): boolean {
    const { cluster } = this.simulation;
    if (!isSimulated(pod) || !getsOwnNode(pod, cluster.objects)) return false;
    cluster.reset(cluster.snapshot().with({ put: [ownNodeFor(cluster.snapshot())] }));
    for (const node of cluster.nodes.slice(-1)) this.simulation.place(pod, node);
    return true;
  }

  private attempt(pod: Pod): void {
    const { simulation } = this;
    const watched = this.progressIfWatched(pod);
    const isRival = !watched && !isSimulated(pod);
    const nodes = this.nodesFor(pod, !isRival, watched !== undefined);
    this.tried.set(schedulingShape(pod), pod);
    // An estimate takes a gang's pods one by one.
    const gang = this.onDemand ? undefined : gangOf(pod, simulation.cluster.objects);
    const chosen = nodes.length > 0 ? this.choose(pod, nodes, isRival, watched) : undefined;
    // A gang preempts as a whole, which is not replayed.
    const node =
      chosen ?? (gang || nodes.length === 0 ? undefined : this.preempt(pod, nodes)) ?? this.openFor(pod, isRival);
    // Where nodes were not read, one of those may take it.
    if (!chosen && !isRival && !simulation.start.knows('Node')) simulation.progressOf(pod).unchecked = true;
    if (node) this.goOnFrom(node, nodes);
    const company = gang && node ? this.companyOf(pod, node, gang, isRival) : NO_COMPANY;
    this.foundNode ||= node !== undefined;
    if (node || (nodes.length > 0 && !isRival)) this.noteTried(pod);
    if (!node || !company) {
      this.seen.set(schedulingShape(pod), simulation.changes.length);
      return;
    }
    if (this.isFollowed(pod, watched)) watched?.landings.add(node.name);
    simulation.place(pod, node);
    for (const [member, nodeName] of company) this.placeWithGang(member, nodeName);
  }

  /** The next pod starts at the next node, or at the same one where pods are packed. */
  private goOnFrom(node: NodeInfo, nodes: NodeOrder): void {
    const { order } = this.scenario;
    this.cursor += nodes.turnOf(node) + Number(order !== 'pack' && order !== 'fragment');
  }

  /** The other members that must be placed with a gang's pod, and their nodes. Undefined if there are too few. */
  private companyOf(pod: Pod, node: NodeInfo, gang: Gang, isRival: boolean): ReadonlyMap<Pod, string> | undefined {
    const { cluster, start, waiting } = this.simulation;
    if (gang.minCount === undefined) {
      if (isRival && !gang.isMissing) return NO_COMPANY;
      this.simulation.progressOf(pod).unchecked ||= !gang.isMissing;
      return undefined;
    }
    const isOther = (other: Pod): boolean => other !== pod && isMemberOf(gang, other);
    const untracked = pendingIn(start).all.filter((other) => isOther(other) && !this.simulation.isTracked(other));
    const needed = stillNeeded(gang, gang.minCount, cluster.snapshot()) - 1;
    // Nothing is bound unless enough of them fit, so they are tried in a copy.
    const trial = new ClusterState(cluster.snapshot());
    const company = new Map<Pod, string>();
    trial.bind(pod, node);
    for (const member of [...untracked, ...[...waiting.values()].filter(isOther)]) {
      if (company.size >= needed || member.spec.schedulingGates?.length) continue;
      const nodes = this.orderIn(trial, member, !isRival);
      const found = this.choose(member, nodes, isRival, undefined, trial.filtersFor(member));
      if (!found) continue;
      this.goOnFrom(found, nodes);
      company.set(member, found.name);
      trial.bind(member, found);
    }
    return company.size >= needed ? company : undefined;
  }

  /** A rival gets a new node only while it may be keeping a watched pod from one. */
  private openFor(pod: Pod, isRival: boolean): NodeInfo | undefined {
    const isWanted = this.onDemand && (!isRival || [...this.watched.keys()].some(({ waiting }) => waiting > 0));
    // No node so far has taken it, so its like need not try those again.
    if (isWanted) this.seen.set(schedulingShape(pod), this.simulation.changes.length);
    return isWanted ? this.onDemand.openFor(pod, this.simulation) : undefined;
  }

  private placeWithGang(member: Pod, nodeName: string): void {
    const { cluster } = this.simulation;
    const [node, watched] = [cluster.node(nodeName), this.progressIfWatched(member)];
    if (!node) return;
    if (watched?.landings.size === 0) this.choose(member, new NodeOrder(cluster), false, watched);
    if (this.isFollowed(member, watched)) watched?.landings.add(nodeName);
    this.noteTried(member);
    this.placedWithGang.add(member);
    this.simulation.place(member, node);
  }

  /** Records whether the order could matter. It cannot among replicas without affinity or spread rules. */
  private noteTried(pod: Pod): void {
    const kind = pod.spec.volumes?.some((volume) => volume.persistentVolumeClaim)
      ? schedulingShape(pod)
      : controllerKey(pod);
    this.triedUnlikePods ||= this.lastTried !== undefined && (this.lastTried !== kind || hasTopologyRules(pod));
    this.lastTried = kind;
  }

  private isFollowed(pod: Pod, watched: Progress | undefined): boolean {
    return watched !== undefined && [undefined, placeInSet(pod)].includes(this.watched.get(watched));
  }

  /** The pod's node. Where a rule is unchecked, a rival may still take the node, and no other pod does. */
  private choose(
    pod: Pod,
    nodes: NodeOrder,
    isRival: boolean,
    watched?: Progress,
    filters = this.simulation.cluster.filtersFor(pod),
  ): NodeInfo | undefined {
    const notesAll = this.notesEveryLanding && watched?.landings.size === 0 && this.isFollowed(pod, watched);
    let isInDoubt = false as boolean;
    const takes = (node: NodeInfo): boolean => {
      const accepts = filters.mayAccept(node);
      isInDoubt ||= accepts === undefined;
      return accepts ?? (isRival && this.scenario.order !== 'pack');
    };
    const chosen = nodes.find(takes);
    if (chosen && notesAll) for (const { name } of nodes.filter(takes)) watched.landings.add(name);
    if (!chosen && isInDoubt && !isRival) this.simulation.progressOf(pod).unchecked = true;
    return chosen;
  }

  /** A victim that does not finish terminating keeps the pod waiting. */
  private preempt(pod: Pod, order: NodeOrder): NodeInfo | undefined {
    const { simulation } = this;
    const priority = priorityOf(pod);
    const nodes = order.filter(({ tenancy }) => tenancy.lowestPriority < priority);
    if (nodes.length === 0) return undefined;
    const victims = chooseVictims(pod, nodes, simulation.cluster.snapshot(), this.scenario.order === 'pack') ?? [];
    for (const victim of victims.filter((each) => !isTerminating(each))) {
      simulation.progressOf(victim).preempted.push(victim);
      simulation.delete(victim);
    }
    const node = simulation.cluster.node(victims[0]?.spec.nodeName);
    return node && simulation.cluster.filtersFor(pod).accepts(node) ? node : undefined;
  }
}
