import { isDefined } from '../model/collections.js';
import type { Pod, Workload } from '../model/kube/index.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { prepareFilters } from '../predicates/index.js';
import type { PreparedFilters } from '../predicates/verdicts.js';
import { admitClaim } from './admission.js';
import { bindAtOnce, bindOnNode } from './binder.js';
import { chargedForClaim, claimRefusal } from './claim-limits.js';
import { claimsMadeFor, pinnedNode } from './controller-pods.js';
import { victimsOn } from './preemption.js';
import { chargedQuotas } from './quota.js';
import { admissionRefusal } from './refusals.js';

/**
 * Scoring is not replayed, so which of several fitting nodes wins is not known. These are its two extremes:
 * each pod on the next node in turn, or all on one node until it is full.
 */
export type Habit = 'spread' | 'pack';

export interface StageOptions {
  habit: Habit;
  /** Lets a pod that is pinned to a node evict others there. */
  preempts?: boolean;
  /** The name of the one pod whose landings are noted, if not every pod's. */
  follows?: string;
}

/** A copy of the cluster on which pods are created, scheduled and deleted, one step at a time. */
export class Stage {
  /** Every node that the first pod could have gone to, and those that later ones did. */
  readonly landings = new Set<string>();
  readonly evicted: Pod[] = [];
  /** Why the last pod could not be created, if it could not. */
  refusal?: string;
  private cursor = 0;

  constructor(
    public snapshot: Snapshot,
    private readonly options: StageOptions,
  ) {}

  /** Passes an admitted pod through quota and makes its claims. False if it is refused. */
  create(pod: Pod, workload: Workload | undefined): boolean {
    this.refusal = admissionRefusal(pod, this.snapshot);
    if (this.refusal !== undefined) return false;
    const quotas = chargedQuotas(pod, 1n, this.snapshot);
    if (quotas.length > 0) this.snapshot = this.snapshot.with({ put: quotas });
    for (const wanted of claimsMadeFor(pod, workload)) {
      const { name, namespace, ownerReferences } = wanted.metadata;
      const isReplacement = this.snapshot.get('PersistentVolumeClaim', name, namespace) !== undefined;
      if (!ownerReferences && isReplacement) continue;
      const claim = admitClaim(wanted, this.snapshot);
      this.refusal = isReplacement ? undefined : claimRefusal(claim, this.snapshot);
      if (this.refusal !== undefined) return false;
      const charged = isReplacement ? [] : chargedForClaim(claim, this.snapshot);
      this.snapshot = bindAtOnce(claim, this.snapshot.with({ put: [claim, ...charged] }));
    }
    return true;
  }

  delete(pod: Pod): void {
    const holdsRoom = pod.spec.nodeName ?? pod.status?.nominatedNodeName;
    const [put, remove] = [chargedQuotas(pod, -1n, this.snapshot), holdsRoom ? [pod] : []];
    if (put.length + remove.length > 0) this.snapshot = this.snapshot.with({ put, remove });
  }

  /** The pod, running on the node that it was given; undefined if none takes it. */
  schedule(pod: Pod): Pod | undefined {
    const node = this.choose(pod) ?? this.preempt(pod);
    if (!node) return undefined;
    if (this.isFollowed(pod)) this.landings.add(node.name);
    const status = { ...pod.status, phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
    const placed = { ...pod, spec: { ...pod.spec, nodeName: node.name }, status };
    this.snapshot = bindOnNode(pod, node, this.snapshot).with({ put: [placed] });
    return placed;
  }

  private isFollowed({ metadata: { name } }: Pod): boolean {
    return (this.options.follows ?? name) === name;
  }

  private choose(pod: Pod): NodeInfo | undefined {
    const filters = prepareFilters(pod, this.snapshot);
    const pin = pinnedNode(pod);
    if (pin !== undefined) return [this.snapshot.node(pin)].filter(isDefined).find((node) => filters.accepts(node));
    if (this.landings.size > 0 || !this.isFollowed(pod)) return this.nextAccepting(filters);
    for (const node of this.snapshot.nodes) if (filters.accepts(node)) this.landings.add(node.name);
    return this.landings.size > 0 ? this.nextAccepting(filters) : undefined;
  }

  private nextAccepting(filters: PreparedFilters): NodeInfo | undefined {
    const { nodes } = this.snapshot;
    const packs = this.options.habit === 'pack';
    for (let tried = 0; tried < nodes.length; tried++) {
      const position = (this.cursor + tried) % nodes.length;
      const node = nodes.at(packs ? -1 - position : position);
      if (!node || !filters.accepts(node)) continue;
      this.cursor = packs ? position : position + 1;
      return node;
    }
    return undefined;
  }

  private preempt(pod: Pod): NodeInfo | undefined {
    const pin = this.options.preempts ? pinnedNode(pod) : undefined;
    const victims = pin === undefined ? undefined : victimsOn(pin, pod, this.snapshot);
    if (pin === undefined || !victims) return undefined;
    this.evicted.push(...victims);
    this.snapshot = this.snapshot.with({ remove: victims });
    return this.snapshot.node(pin);
  }
}
