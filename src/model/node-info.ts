// A node and its pods, as in the scheduler's cache. It is immutable, so what is summed over its pods is summed once.
import type { Labels, Node, Pod } from './kube/index.js';
import { controllerOf, isTerminating, priorityOf, requiredTerms } from './pods.js';
import { addAmounts, allocatables, placedRequests, type Amounts } from './requests.js';
import type { Behaviour } from './versions.js';

/** What many answers ask about the pods on a node. */
interface Tenancy {
  /** Infinity on an empty node. */
  lowestPriority: number;
  /** The latest `creationTimestamp`. Empty if there is none. */
  newest: string;
  terminating: readonly Pod[];
  runByJobs: readonly Pod[];
  /** Those with a required anti-affinity. */
  repelling: readonly Pod[];
}

const NO_PODS: readonly Pod[] = [];
const EMPTY: Tenancy = { lowestPriority: Infinity, newest: '', terminating: [], runByJobs: [], repelling: [] };

/** `known` is the tenancy of the node's other pods. */
function tenancyOf(pods: readonly Pod[], known = EMPTY): Tenancy {
  let { lowestPriority, newest, terminating, runByJobs, repelling } = known;
  for (const pod of pods) {
    lowestPriority = Math.min(lowestPriority, priorityOf(pod));
    const { creationTimestamp = '' } = pod.metadata;
    if (creationTimestamp > newest) newest = creationTimestamp;
    if (isTerminating(pod)) terminating = [...terminating, pod];
    if (controllerOf(pod)?.kind === 'Job') runByJobs = [...runByJobs, pod];
    if (requiredTerms(pod, 'podAntiAffinity').length > 0) repelling = [...repelling, pod];
  }
  return { lowestPriority, newest, terminating, runByJobs, repelling };
}

interface Room {
  behaviour: Behaviour;
  /** What the placed pods hold, with their number as the resource `pods`. */
  used: Amounts;
  /** As numbers, which a pass over all nodes compares much faster. */
  freeCpu: number;
  freeMemory: number;
}

/** Changed snapshots share the ones they leave alone, so these are good cache keys. */
export class NodeInfo {
  readonly name: string;
  readonly labels: Labels;
  #tenancy?: Tenancy;
  #room?: Room;
  #allocatable?: Amounts;

  constructor(
    readonly node: Node,
    /** Placed pods, terminating ones included. */
    readonly pods = NO_PODS,
    /** Unbound pods to which the scheduler has promised this node. */
    readonly nominated = NO_PODS,
  ) {
    this.name = node.metadata.name;
    this.labels = node.metadata.labels ?? {};
  }

  get tenancy(): Tenancy {
    return (this.#tenancy ??= tenancyOf(this.pods));
  }

  get allocatable(): Amounts {
    return (this.#allocatable ??= allocatables(this.node));
  }

  room(behaviour: Behaviour): Room {
    return this.#room?.behaviour === behaviour ? this.#room : this.#measure(behaviour, this.pods);
  }

  with({ node = this.node, nominated = this.nominated }: Partial<Pick<NodeInfo, 'node' | 'nominated'>>): NodeInfo {
    const next = new NodeInfo(node, this.pods, nominated);
    next.#tenancy = this.#tenancy;
    if (this.#room) next.#measure(this.#room.behaviour, NO_PODS, this.#room.used);
    return next;
  }

  withPod(pod: Pod): NodeInfo {
    const next = new NodeInfo(this.node, [...this.pods, pod], this.nominated);
    next.#tenancy = this.#tenancy && tenancyOf([pod], this.#tenancy);
    next.#allocatable = this.#allocatable;
    if (this.#room) next.#measure(this.#room.behaviour, [pod], this.#room.used);
    return next;
  }

  withoutPod(pod: Pod): NodeInfo {
    const others = this.pods.filter((other) => other !== pod);
    return new NodeInfo(this.node, others, this.nominated);
  }

  /** `known` is what all pods but `more` hold. */
  #measure(behaviour: Behaviour, more: readonly Pod[], known?: Amounts): Room {
    const used = new Map(known).set('pods', BigInt(this.pods.length));
    for (const pod of more) addAmounts(used, placedRequests(pod, behaviour));
    const free = (resource: string) => Number((this.allocatable.get(resource) ?? 0n) - (used.get(resource) ?? 0n));
    return (this.#room = { behaviour, used, freeCpu: free('cpu'), freeMemory: free('memory') });
  }
}
