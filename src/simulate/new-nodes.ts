import { memoize } from '../model/collections.js';
import type { EditOf } from '../model/edit.js';
import type { KubeObject } from '../model/kinds.js';
import type { Labels, Node, Pod } from '../model/kube/index.js';
import { ownersOf } from '../model/owners.js';
import { asSimulated, controllerOf, isTerminating, requiredTerms } from '../model/pods.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { managedTaintPurpose } from '../model/taints.js';
import { HOSTNAME } from '../model/well-known.js';
import { devicesOfCopy } from '../predicates/dynamic-resources/index.js';
import { prepareFilters } from '../predicates/index.js';
import { isNodeLocal } from './cluster-state.js';
import type { Simulation } from './simulation.js';

/** A static pod or a DaemonSet's, of which every new node gets its own. */
export const isNodeAgent = (pod: Pod): boolean => ['Node', 'DaemonSet'].includes(controllerOf(pod)?.kind ?? '');

/** A healthy copy: without the taints that controllers manage, and with its own name in labels that name the machine. */
function copyOfNode({ node, labels, name: sample }: NodeInfo, name: string, overrides?: Labels): Node {
  const renamed = Object.entries(labels).map(
    ([key, value]) => [key, [sample, labels[HOSTNAME]].includes(value) ? name : value] as const,
  );
  return {
    kind: 'Node',
    metadata: asSimulated({
      name,
      labels: { ...Object.fromEntries(renamed), ...overrides },
      annotations: node.metadata.annotations,
    }),
    spec: { taints: node.spec?.taints?.filter(({ key }) => !managedTaintPurpose(key)) },
    status: { ...node.status, conditions: [{ type: 'Ready', status: 'True' }] },
  };
}

/** The nodes, and what each starts with: mirror pods, and those of DaemonSets that will not make their own. */
export function newNodes(
  { like, count, labels }: EditOf<'addNodes'>,
  snapshot: Snapshot,
  makesOwn = (pod: Pod): boolean => ownersOf(pod, snapshot).top !== undefined,
  sample = snapshot.node(like),
): KubeObject[] {
  const csiNode = snapshot.get('CSINode', like);
  if (!sample) return [];
  const residents = sample.pods.filter((pod) => isNodeAgent(pod) && !isTerminating(pod) && !makesOwn(pod));
  return Array.from({ length: count }, (_, index) => `${like}-new-${snapshot.nodes.length + index}`).flatMap((name) => [
    copyOfNode(sample, name, labels),
    ...(csiNode ? [{ ...csiNode, metadata: { ...csiNode.metadata, name } }] : []),
    ...devicesOfCopy(sample, name, snapshot),
    ...residents.map((pod) => ({
      ...pod,
      metadata: asSimulated({ ...pod.metadata, name: `${pod.metadata.name}-${name}` }),
      spec: { ...pod.spec, nodeName: name },
    })),
  ]);
}

/** Half of what Kubernetes supports in one cluster. */
const MOST_OPENED = 2500;

const withCopy = (sample: NodeInfo, snapshot: Snapshot, labels?: Labels): Snapshot =>
  snapshot.with({
    put: newNodes({ type: 'addNodes', like: sample.name, count: 1, labels }, snapshot, () => false, sample),
  });

/** A plan asks this for one pod after another. */
const withPlainCopy = memoize((snapshot: Snapshot) => memoize((sample: NodeInfo) => withCopy(sample, snapshot)));

/** The cluster with a copy of the sample as its last node, on which all the sample's agents run already. */
export const withOneMore = (sample: NodeInfo, snapshot: Snapshot, labels?: Labels): Snapshot =>
  labels ? withCopy(sample, snapshot, labels) : withPlainCopy(snapshot)(sample);

/** The next node like `sample`, if it would take the pod. */
function copyThatTakes(pod: Pod, sample: NodeInfo, snapshot: Snapshot): NodeInfo | undefined {
  const grown = withOneMore(sample, snapshot);
  return grown.nodes.slice(-1).find((copy) => prepareFilters(pod, grown).accepts(copy));
}

/** Whether its fate on a node can depend on more than that node and its pods. */
function looksBeyondHost(pod: Pod, snapshot: Snapshot): boolean {
  const { topologySpreadConstraints = [] } = pod.spec;
  const rest = { ...pod.spec, affinity: undefined, topologySpreadConstraints: undefined };
  const terms = [...requiredTerms(pod, 'podAffinity'), ...requiredTerms(pod, 'podAntiAffinity')];
  const rules = [...terms, ...topologySpreadConstraints];
  return rules.some(({ topologyKey }) => topologyKey !== HOSTNAME) || !isNodeLocal({ ...pod, spec: rest }, snapshot);
}

/** As an autoscaler estimates: a pod that finds no node gets a copy of the first sample that would take it. */
export class NodesOnDemand {
  /** For each sample. */
  readonly counts: number[];
  isOpen = false;

  constructor(private readonly samples: readonly NodeInfo[]) {
    this.counts = samples.map(() => 0);
  }

  /** Whether any of the pods could tell one sample's copy from another's. */
  mindsZones(pods: readonly Pod[], start: Snapshot): boolean {
    const roomOn = memoize((node: NodeInfo) => [...node.allocatable, ...node.room(start.behaviour).used].sort().join());
    const copiesFor = (pod: Pod) => this.samples.map((sample) => copyThatTakes(pod, sample, start));
    const roomsFor = (pod: Pod) => new Set(copiesFor(pod).map((copy) => copy && roomOn(copy)));
    return pods.some((pod) => looksBeyondHost(pod, start) || roomsFor(pod).size > 1);
  }

  openFor(pod: Pod, { cluster, changes, start }: Simulation): NodeInfo | undefined {
    if (!this.isOpen || cluster.nodes.length - start.nodes.length >= MOST_OPENED) return undefined;
    const isLocal = isNodeLocal(pod, start);
    const zone = this.samples.findIndex((sample) =>
      copyThatTakes(pod, sample, isLocal && start.node(sample.name) ? start : cluster.snapshot()),
    );
    const sample = this.samples[zone];
    if (!sample) return undefined;
    this.counts[zone] = (this.counts[zone] ?? 0) + 1;
    cluster.reset(withOneMore(sample, cluster.snapshot()));
    const opened = cluster.nodes.at(-1);
    if (opened) changes.push(opened.name);
    return opened;
  }
}
