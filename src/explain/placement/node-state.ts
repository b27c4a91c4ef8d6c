// Cordons, and the taints by which controllers mark a node's state.
import { own } from '../../model/collections.js';
import type { Condition } from '../../model/kube/index.js';
import { conditionOf, isReady } from '../../model/pods.js';
import { describeDuration } from '../../model/prose.js';
import type { NodeInfo } from '../../model/snapshot.js';
import { managedTaintPurpose } from '../../model/taints.js';
import { defineCauses, type Advice, type Detector, type Finding } from '../finding.js';
import { alikeRejections, nodesOf, rejectionsOf, type Alike, type Rejection } from '../rejections.js';
import { ageOf, IS, namePods, quote } from '../wording.js';
import { locate, nodesThat, type PlacementContext } from './context.js';

export const NODE_STATE_CAUSES = defineCauses('scheduling', {
  /** A node has `spec.unschedulable` set. Uncordon it, once whoever cordoned it is done. */
  NodeCordoned: {},
  /**
   * A node has a taint that stands for a condition: not ready, unreachable, under pressure, or without a network. The
   * cause quotes that condition. Repair the node. The taint must be neither removed nor tolerated.
   */
  NodeUnhealthy: {},
  /**
   * A node still has the taint that a cloud controller manager, Karpenter, Cluster API or a node agent removes after
   * setting it up. If the node joined more than ten minutes ago, waiting will not help: install or repair that
   * controller.
   */
  NodeNotInitialized: {},
  /**
   * An autoscaler or a termination handler has tainted a node that it is taking away. The pod needs a replacement
   * node.
   */
  NodeBeingRemoved: { newNodeHelps: true },
});

/** A node that is starting or briefly unwell may right itself within this time. */
const SETTLING_TIME = 10 * 60_000;

const CONDITIONS: Readonly<Record<string, readonly [type: string, state: string]>> = {
  'not-ready': ['Ready', 'not ready'],
  unreachable: ['Ready', 'unreachable'],
  'memory-pressure': ['MemoryPressure', 'under memory pressure'],
  'disk-pressure': ['DiskPressure', 'under disk pressure'],
  'pid-pressure': ['PIDPressure', 'short of process IDs'],
  'network-unavailable': ['NetworkUnavailable', 'without a pod network'],
};

const mayYetSettle = (age: number | undefined): false | null =>
  age !== undefined && age > SETTLING_TIME ? false : null;

const describeNode = ({ name }: NodeInfo) => ({ args: ['describe', 'node', name] });

const podsOn = ({ name }: NodeInfo) => ({
  args: ['get', 'pods', '--all-namespaces', '--field-selector', `spec.nodeName=${name}`],
});

function describeCondition(node: NodeInfo, { type, status, reason, message }: Condition, age?: number): string {
  const since = age === undefined ? '' : ` for ${describeDuration(age)}`;
  const words = message ? `: ${quote(message)}` : '.';
  return `${node.name} has had ${type}=${status}${reason ? ` (${reason})` : ''}${since}${words}`;
}

function repairAdvice(node: NodeInfo, condition: Condition | undefined): Advice {
  const lacksNetwork =
    condition?.type === 'NetworkUnavailable' || /\bcni\b|NetworkPlugin/i.test(condition?.message ?? '');
  const step = lacksNetwork
    ? 'Install the network plugin (CNI), or repair its pod on the node.'
    : condition?.status === 'Unknown'
      ? 'Check that the machine is up and that its kubelet can reach the API server.'
      : 'Its conditions and events say what is wrong.';
  return {
    title: `repair ${node.name}`,
    notes: [step, 'The taint goes once the node is well. Removing or tolerating it cures nothing.'],
    calls: [lacksNetwork ? podsOn(node) : describeNode(node)],
  };
}

function unhealthy(scope: PlacementContext, nodes: readonly NodeInfo[], node: NodeInfo, key: string): Finding {
  const [type, state] = own(CONDITIONS, key.slice(key.indexOf('/') + 1)) ?? ['', `marked ${key}`];
  const condition = conditionOf(node.node, type);
  const age = ageOf(condition?.lastTransitionTime, scope.snapshot);
  return NODE_STATE_CAUSES.NodeUnhealthy({
    headline: `${nodesThat(scope, nodes, IS)} ${state}`,
    culprit: `Taint/${key}`,
    evidence: condition ? [describeCondition(node, condition, age)] : [],
    waitHelps: mayYetSettle(age),
    advice: [repairAdvice(node, condition)],
  });
}

function starterOf(key: string): string {
  if (key.startsWith('node.cloudprovider.kubernetes.io/')) return 'the cloud controller manager';
  if (key.startsWith('karpenter.sh/')) return 'Karpenter';
  return key.startsWith('node.cluster.x-k8s.io/') ? 'Cluster API' : `the agent behind ${key.split('/')[0] ?? key}`;
}

function uninitialized(scope: PlacementContext, nodes: readonly NodeInfo[], node: NodeInfo, key: string): Finding {
  const starter = starterOf(key);
  const age = ageOf(node.node.metadata.creationTimestamp, scope.snapshot);
  const isAgent = managedTaintPurpose(key) === 'agentStartup';
  const unready = isAgent ? node.pods.filter((pod) => !isReady(pod)) : [];
  return NODE_STATE_CAUSES.NodeNotInitialized({
    headline: `${nodesThat(scope, nodes, IS)} still waiting to be set up by ${starter}`,
    culprit: `Taint/${key}`,
    evidence: [
      ...(age === undefined ? [] : [`${node.name} joined ${describeDuration(age)} ago.`]),
      ...(unready.length > 0 ? [`Not ready on ${node.name}: ${namePods(unready)}.`] : []),
    ],
    waitHelps: mayYetSettle(age),
    advice: [
      {
        title: `see that ${starter} is installed and running`,
        notes: ['It removes the taint when the node is set up. Removing or tolerating it by hand skips that work.'],
        calls: [isAgent ? podsOn(node) : { namespace: 'kube-system', args: ['get', 'pods', '-o', 'wide'] }],
      },
    ],
  });
}

const beingRemoved = (scope: PlacementContext, nodes: readonly NodeInfo[], _node: NodeInfo, key: string): Finding =>
  NODE_STATE_CAUSES.NodeBeingRemoved({
    headline: `${nodesThat(scope, nodes, IS)} being shut down or removed`,
    culprit: `Taint/${key}`,
    evidence: ['A controller set that taint, and it must stay. The pod needs a replacement node.'],
    waitHelps: null,
  });

const BY_PURPOSE = {
  condition: unhealthy,
  cloudStartup: uninitialized,
  agentStartup: uninitialized,
  removal: beingRemoved,
};

function cordoned(scope: PlacementContext, rejections: readonly Rejection[]): Finding[] {
  const nodes = nodesOf(rejections);
  if (!nodes[0]) return [];
  const headline = `${nodesThat(scope, nodes, IS)} cordoned`;
  const evidence = ['A cordon stays until whoever set it, a person or an upgrade, lifts it.'];
  return [
    locate(
      rejections,
      NODE_STATE_CAUSES.NodeCordoned({ headline, culprit: `Node/${nodes[0].name}`, evidence, waitHelps: null }),
    ),
  ];
}

function detect(scope: PlacementContext): Finding[] {
  const byKey = alikeRejections(scope.meant, 'untoleratedTaint', ({ taint }) => taint.key);
  const purposeOf = ([{ blocker }]: Alike<'untoleratedTaint'>) => managedTaintPurpose(blocker.taint.key);
  const cordonTaints = byKey.filter((alike) => purposeOf(alike) === 'cordon').flat();
  const marked = byKey.flatMap((alike) => {
    const purpose = purposeOf(alike);
    if (purpose === undefined || purpose === 'cordon') return [];
    const [{ node, blocker }] = alike;
    return locate(alike, BY_PURPOSE[purpose](scope, nodesOf(alike), node, blocker.taint.key));
  });
  return [...marked, ...cordoned(scope, [...rejectionsOf(scope.meant, 'cordoned'), ...cordonTaints])];
}

export const nodeState: Detector<PlacementContext> = { causes: NODE_STATE_CAUSES, detect };
