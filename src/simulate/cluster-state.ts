// The cluster during one run. As in the scheduler's cache, placing a pod changes one node and copies nothing else.
import { isDefined } from '../model/collections.js';
import { qualifiedName } from '../model/kinds.js';
import type { Pod, Volume } from '../model/kube/index.js';
import { REQUIRED, schedulingShape } from '../model/pods.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { usesDevices } from '../predicates/dynamic-resources/claims.js';
import { prepareFilters, reserve, type PreparedFilters } from '../predicates/index.js';

/** Whether another pod's arrival can open a node to it. */
export const gainsByPlacements = ({ spec: { affinity, topologySpreadConstraints = [] } }: Pod): boolean =>
  affinity?.podAffinity?.[REQUIRED] !== undefined ||
  topologySpreadConstraints.some(({ whenUnsatisfiable }) => whenUnsatisfiable === 'DoNotSchedule');

/** Whether pods on one node can decide its fate on another. */
export const hasTopologyRules = (pod: Pod): boolean =>
  gainsByPlacements(pod) || pod.spec.affinity?.podAntiAffinity?.[REQUIRED] !== undefined;

const isOnAnyNode = ({ hostPath, emptyDir, configMap, secret, image, ...rest }: Volume): boolean =>
  Boolean(hostPath ?? emptyDir ?? configMap ?? secret ?? image) || Object.keys(rest).length === 1;

/** Whether the pod takes nothing but room on its node, and so needs only that node to be up to date. */
export const isNodeLocal = (pod: Pod, snapshot: Snapshot): boolean =>
  !hasTopologyRules(pod) &&
  !pod.status?.nominatedNodeName &&
  (pod.spec.volumes ?? []).every(isOnAnyNode) &&
  !usesDevices(pod, snapshot);

/** Pods that were put or removed, by name. */
type PodChanges = Map<string, { pod: Pod; exists: boolean }>;

function withPods(changes: PodChanges, snapshot: Snapshot, moved?: readonly NodeInfo[]): Snapshot {
  const [put, remove]: [Pod[], Pod[]] = [[], []];
  for (const { pod, exists } of changes.values()) (exists ? put : remove).push(pod);
  return snapshot.with({ put, remove }, moved);
}

export class ClusterState {
  private changedNodes?: NodeInfo[];
  private readonly onNodes: PodChanges = new Map();
  /** No filter looks at a pod that holds no room, so these wait until the end. */
  private readonly offNodes: PodChanges = new Map();
  private readonly filtersByShape = new Map<string, PreparedFilters>();

  /** `objects` is up to date in all but pods. Nodes are changed only through `reset`. */
  constructor(public objects: Snapshot) {}

  get nodes(): readonly NodeInfo[] {
    return this.changedNodes ?? this.objects.nodes;
  }

  node(name = ''): NodeInfo | undefined {
    return this.nodes[this.objects.positionOf(name)];
  }

  /** Names that are no node's are left out. */
  positionsOf(names: readonly string[]): number[] {
    return names.map((name) => this.objects.positionOf(name)).filter((position) => position >= 0);
  }

  /** With every pod that holds room. */
  snapshot(): Snapshot {
    if (this.onNodes.size > 0) this.objects = withPods(this.onNodes, this.objects, this.changedNodes);
    this.onNodes.clear();
    this.changedNodes = undefined;
    return this.objects;
  }

  /** With every pod. */
  whole(): Snapshot {
    return withPods(this.offNodes, this.snapshot());
  }

  /** The cluster as far as the pod's filters, and what it reserves, depend on it. */
  seenBy(pod: Pod): Snapshot {
    return isNodeLocal(pod, this.objects) ? this.objects : this.snapshot();
  }

  /** Goes on from a changed copy of `snapshot()`. */
  reset(snapshot: Snapshot): void {
    this.objects = snapshot;
    this.filtersByShape.clear();
  }

  filtersFor(pod: Pod): PreparedFilters {
    if (!isNodeLocal(pod, this.objects)) return prepareFilters(pod, this.snapshot());
    const filters = this.filtersByShape.get(schedulingShape(pod)) ?? prepareFilters(pod, this.objects);
    this.filtersByShape.set(schedulingShape(pod), filters);
    return filters;
  }

  /** For a trial: the pod takes its room, and no controller hears of it. */
  bind(pod: Pod, node: NodeInfo): void {
    this.objects = reserve(pod, node, this.seenBy(pod));
    const bound = { ...pod, spec: { ...pod.spec, nodeName: node.name } };
    this.replacePod(bound, pod, bound);
  }

  replacePod(pod: Pod, old: Pod | undefined, next: Pod | undefined): void {
    const holders = [old, next]
      .filter(isDefined)
      .filter(({ spec, status }) => spec.nodeName ?? status?.nominatedNodeName);
    const key = qualifiedName(pod);
    const change = { pod, exists: next !== undefined };
    this.offNodes.delete(key);
    if (!holders.every((holder) => isNodeLocal(holder, this.objects))) {
      // Such a pod reaches beyond its node, so the snapshot works out all that follows.
      this.reset(withPods(new Map([[key, change]]), this.snapshot()));
      return;
    }
    (holders.length > 0 ? this.onNodes : this.offNodes).set(key, change);
    for (const holder of holders) {
      const position = this.objects.positionOf(holder.spec.nodeName ?? '');
      const node = this.nodes[position];
      if (!node) continue;
      this.changedNodes ??= this.nodes.slice();
      this.changedNodes[position] = holder === next ? node.withPod(holder) : node.withoutPod(holder);
    }
  }
}
