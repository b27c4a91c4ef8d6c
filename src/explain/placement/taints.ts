import { isNodeReady, lifeOf, nameSuccessors, RECOVERY_TIME, successorsOf } from '../../knowledge/node-life.js';
import { isControlPlaneKey } from '../../knowledge/node-roles.js';
import { groupBy, isNonEmpty, own } from '../../model/collections.js';
import { COST, type KubectlCall, type Proposal } from '../../model/edit.js';
import { createdAt } from '../../model/history.js';
import type { Condition, Taint } from '../../model/kube/index.js';
import { conditionOf, isReady } from '../../model/pods.js';
import { describeDuration } from '../../model/prose.js';
import type { NodeInfo } from '../../model/snapshot.js';
import { describeTaint, managedTaintPurpose, OUT_OF_SERVICE } from '../../model/taints.js';
import { isRetiredKey } from '../../model/well-known-labels.js';
import type { NodeVerdict } from '../../predicates/predicate.js';
import { specCulprit } from '../case.js';
import type { WaitHelps } from '../explanation.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { tolerationOrigin, type Origin } from '../origins.js';
import { alikeRejections, isPoolBlocker, rejectionsOf, type Rejection } from '../rejections.js';
import { networkDebt } from '../ties/debt.js';
import { tolerationTypo, type TolerationTypo } from '../typos.js';
import {
  ageOf,
  ago,
  describeOwnTolerations,
  describeToleration,
  HAS,
  IS,
  nameNodes,
  namePods,
  quote,
} from '../wording.js';
import { explainAlike, nodesThat, theNodes, type PlacementContext, type Rejected } from './context.js';

export const TAINT_CAUSES = defineCauses('scheduling', {
  /**
   * A node has a `NoSchedule` or `NoExecute` taint for which the pod has no toleration. The taint is read from the
   * node, as current schedulers do not name it. Add the toleration if the pod belongs there.
   */
  UntoleratedTaint: {},
  /**
   * The pod has a toleration that nearly matches the taint. Mend it. The toleration may:
   *
   * - have no operator and no value, which means `Equal` to `""`, while the taint has a value;
   * - have another value or effect. Both must be equal, unless it uses `Exists` or omits `effect`;
   * - have a mistyped key, or name `…/master` where the taint is `…/control-plane`.
   */
  TolerationMismatch: {},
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
  /** A node is Ready again, and still has the taint `node.kubernetes.io/out-of-service`. Remove the taint. */
  NodeLeftOutOfService: {},
  /**
   * A node joined less than ten minutes ago and is not up yet, while earlier nodes are. It is the cure and not a fault:
   * wait for it. After ten minutes it counts as `NodeUnhealthy` or `NodeNotInitialized`.
   */
  NodeBooting: {},
});

type Tainted = Rejected<'untoleratedTaint'>;

const COMPARISONS: Partial<Record<string, string>> = { Gt: 'wants a value above', Lt: 'wants a value below' };

function explainTypo({ kind, toleration }: TolerationTypo, taint: Taint): string {
  switch (kind) {
    case 'missingOperator':
      return `The toleration has no value and ${toleration.operator ? 'the operator' : 'no operator, which means'} Equal, so it matches only an empty value; the taint's is "${taint.value ?? ''}". The operator Exists matches any value.`;
    case 'wrongValue':
      return `The toleration ${COMPARISONS[toleration.operator ?? ''] ?? 'has the value'} "${toleration.value ?? ''}"; the taint's is "${taint.value ?? ''}".`;
    case 'wrongEffect':
      return `The toleration names the effect ${toleration.effect ?? ''}; the taint's is ${taint.effect}.`;
    case 'renamedKey':
      return `The pod tolerates ${describeToleration(toleration)}, the ${isRetiredKey(taint.key) ? 'newer' : 'retired'} name of that taint.`;
    case 'mistypedKey':
      return `The pod tolerates ${describeToleration(toleration)}, which looks like a mistyping of that key.`;
  }
}

function mismatch(tainted: Tainted, typo: TolerationTypo): Finding {
  const { taint } = tainted.blocker;
  const origin = (): Origin => tolerationOrigin(tainted, typo.toleration);
  return TAINT_CAUSES.TolerationMismatch({
    culprit: specCulprit(tainted),
    headline: () => `its toleration does not match the taint ${describeTaint(taint)} on ${theNodes(tainted)}`,
    evidence: () => [explainTypo(typo, taint), ...origin().evidence],
    advice: () => origin().advice,
  });
}

function untolerated(tainted: Tainted, isOneTaint: boolean): Finding {
  const { taint } = tainted.blocker;
  return TAINT_CAUSES.UntoleratedTaint({
    culprit: `Taint/${taint.key}`,
    headline: () =>
      isOneTaint
        ? `it does not tolerate the taint ${describeTaint(taint)} on ${theNodes(tainted)}`
        : `${nodesThat(tainted, HAS)} taints that it does not tolerate`,
    evidence: () => [
      isOneTaint && isControlPlaneKey(taint.key) && 'That taint keeps ordinary pods off the control plane.',
      isOneTaint && taint.key === 'CriticalAddonsOnly' && "That taint keeps the node for the cluster's own add-ons.",
      describeOwnTolerations(tainted.pod),
    ],
  });
}

/** Taints that someone set to keep a pool apart. */
export const poolTaints: Detector<PlacementContext> = {
  causes: TAINT_CAUSES,
  detect(scope) {
    const byTaint = alikeRejections(scope.meant, 'untoleratedTaint', ({ taint }) => describeTaint(taint));
    const ofPools = byTaint.filter(([{ blocker }]) => isPoolBlocker(blocker));
    const byTypo = groupBy(ofPools, ([{ blocker }]) => tolerationTypo(blocker.taint, scope.pod.spec.tolerations));
    return [...byTypo].map(([typo, [first, ...others]]) =>
      explainAlike(scope, [...first, ...others.flat()], (tainted) =>
        typo ? mismatch(tainted, typo) : untolerated(tainted, others.length === 0),
      ),
    );
  },
};

const CONDITIONS: Readonly<Record<string, readonly [type: string, state: string]>> = {
  'not-ready': ['Ready', 'not ready'],
  unreachable: ['Ready', 'unreachable'],
  'memory-pressure': ['MemoryPressure', 'under memory pressure'],
  'disk-pressure': ['DiskPressure', 'under disk pressure'],
  'pid-pressure': ['PIDPressure', 'short of process IDs'],
  'network-unavailable': ['NetworkUnavailable', 'without a pod network'],
};

const mayYetRecover = (age = 0): WaitHelps => (age > RECOVERY_TIME ? false : null);

const podsOn = ({ name }: NodeInfo): KubectlCall => ({
  args: ['get', 'pods', '--all-namespaces', '--field-selector', `spec.nodeName=${name}`],
});

function describeCondition(node: NodeInfo, { type, status, reason, message }: Condition, age?: number): string {
  const since = age === undefined ? '' : ` for ${describeDuration(age)}`;
  const words = message ? `: ${quote(message)}` : '.';
  return `${node.name} has had ${type}=${status}${reason ? ` (${reason})` : ''}${since}${words}`;
}

function repairAdvice(node: NodeInfo, condition: Condition | undefined): Proposal {
  const lacksNetwork = networkDebt(condition, []) !== undefined;
  const step = lacksNetwork
    ? 'Install the network plugin (CNI), or repair its pod on the node.'
    : condition?.status === 'Unknown'
      ? 'Check that the machine is up and that its kubelet can reach the API server.'
      : 'Its conditions and events say what is wrong.';
  const describe = { args: ['describe', 'node', node.name] };
  if (condition?.type === 'DiskPressure')
    return {
      title: `free disk space on ${node.name}`,
      cost: COST.complete,
      calls: [describe],
      notes: [
        'On the node: remove unused images (crictl rmi --prune), old logs and other files, or grow the disk.',
        'By default the kubelet wants a share free, 10% of its own disk and 15% of that for images, however large they are. The taint goes five minutes after that.',
      ],
    };
  return {
    title: `repair ${node.name}`,
    notes: [step, 'The taint goes once the node is well. Removing or tolerating it cures nothing.'],
    calls: [lacksNetwork ? podsOn(node) : describe],
  };
}

function unhealthy(tainted: Tainted): Finding {
  const { node, blocker, snapshot } = tainted;
  const { key } = blocker.taint;
  const [type, state] = own(CONDITIONS, key.slice(key.indexOf('/') + 1)) ?? ['', `marked ${key}`];
  const condition = conditionOf(node.node, type);
  const age = ageOf(condition?.lastTransitionTime, snapshot);
  return TAINT_CAUSES.NodeUnhealthy({
    culprit: `Taint/${key}`,
    waitHelps: mayYetRecover(age),
    headline: () => `${nodesThat(tainted, IS)} ${state}`,
    debt: networkDebt(condition, [node.name]),
    evidence: () => [condition && describeCondition(node, condition, age)],
    advice: () => [repairAdvice(node, condition)],
  });
}

/** Who removes a start-up taint. */
function initializerOf(key: string): string {
  if (key.startsWith('node.cloudprovider.kubernetes.io/')) return 'the cloud controller manager';
  if (key.startsWith('karpenter.sh/')) return 'Karpenter';
  return key.startsWith('node.cluster.x-k8s.io/') ? 'Cluster API' : `the agent behind ${key.split('/')[0] ?? key}`;
}

function uninitialized(tainted: Tainted): Finding {
  const { node, blocker, snapshot } = tainted;
  const { key } = blocker.taint;
  const age = ageOf(node.node.metadata.creationTimestamp, snapshot);
  const isAgent = managedTaintPurpose(key) === 'agentStartup';
  const unready = isAgent ? node.pods.filter((pod) => !isReady(pod)) : [];
  return TAINT_CAUSES.NodeNotInitialized({
    culprit: `Taint/${key}`,
    waitHelps: mayYetRecover(age),
    debt: isAgent
      ? { role: 'node agent', program: key.split('/')[0], nodes: [node.name] }
      : key.startsWith('node.cloudprovider.')
        ? { role: 'cloud controller', names: [node.name] }
        : undefined,
    headline: () => `${nodesThat(tainted, IS)} still waiting to be set up by ${initializerOf(key)}`,
    evidence: () => [
      age !== undefined && `${node.name} joined ${describeDuration(age)} ago.`,
      unready.length > 0 && `Not ready on ${node.name}: ${namePods(unready)}.`,
    ],
    advice: () => [
      {
        title: `see that ${initializerOf(key)} is installed and running`,
        notes: ['It removes the taint when the node is set up. Removing or tolerating it by hand skips that work.'],
        calls: [isAgent ? podsOn(node) : { namespace: 'kube-system', args: ['get', 'pods', '-o', 'wide'] }],
      },
    ],
  });
}

function beingRemoved(tainted: Tainted): Finding {
  const { node, blocker } = tainted;
  const { taint } = blocker;
  const culprit = `Taint/${taint.key}`;
  if (taint.key !== OUT_OF_SERVICE || !tainted.nodes.every(isNodeReady))
    return TAINT_CAUSES.NodeBeingRemoved({
      culprit,
      waitHelps: null,
      headline: () => `${nodesThat(tainted, IS)} being shut down or removed`,
      evidence: ['A controller set that taint, and it must stay. The pod needs a replacement node.'],
    });
  const putBack: Proposal = {
    title: `put ${node.name} back into service`,
    cost: COST.mend,
    edits: [{ type: 'untaint', nodes: [node.name], taint }],
    notes: ['Check first that the node has been repaired, and is not about to be powered off.'],
  };
  return TAINT_CAUSES.NodeLeftOutOfService({
    culprit,
    headline: () => `${nodesThat(tainted, IS)} Ready, but still marked out of service`,
    evidence: ['Whoever sets that taint to free the volumes of a dead node must also take it off.'],
    advice: [putBack],
  });
}

const booting = (tainted: Tainted): Finding =>
  TAINT_CAUSES.NodeBooting({
    culprit: `Node/${tainted.node.name}`,
    waitHelps: true,
    waitUntil: (createdAt(tainted.node.node) ?? 0) + RECOVERY_TIME,
    nodesComing: tainted.nodes.length,
    headline: () =>
      `${nameNodes(tainted.nodes)} joined ${ago(createdAt(tainted.node.node) ?? 0, tainted.snapshot)} and ${tainted.nodes.length > 1 ? 'are' : 'is'} still starting`,
  });

function cordoned(rejected: Rejected): Finding {
  const { node, nodes, snapshot } = rejected;
  const successors = nodes.every((each) => lifeOf(each, snapshot) === 'retiring') ? successorsOf(node, snapshot) : [];
  const isReplaced = successors.length > 0;
  return TAINT_CAUSES.NodeCordoned({
    culprit: `Node/${node.name}`,
    waitHelps: isReplaced ? false : null,
    headline: () =>
      `${nodesThat(rejected, IS)} cordoned${isReplaced ? `, and being replaced by ${nameSuccessors(node, successors)}` : ''}`,
    evidence: [!isReplaced && 'A cordon stays until whoever set it, a person or an upgrade, lifts it.'],
  });
}

const BY_PURPOSE = {
  condition: unhealthy,
  cloudStartup: uninitialized,
  agentStartup: uninitialized,
  removal: beingRemoved,
};

/** Cordons, and the taints by which controllers mark a node's state. */
export const nodeState: Detector<PlacementContext> = {
  causes: TAINT_CAUSES,
  detect(scope) {
    const findings: Finding[] = [];
    let cordons: Rejection[] = rejectionsOf(scope.meant, 'cordoned');
    const isBooting = ({ node }: NodeVerdict): boolean => lifeOf(node, scope.snapshot) === 'booting';
    const starting = rejectionsOf(scope.meant.filter(isBooting), 'untoleratedTaint').filter(
      ({ blocker }) => !isPoolBlocker(blocker),
    );
    if (isNonEmpty(starting)) findings.push(explainAlike(scope, starting, booting));
    const others = starting.length > 0 ? scope.meant.filter((verdict) => !isBooting(verdict)) : scope.meant;
    for (const alike of alikeRejections(others, 'untoleratedTaint', ({ taint }) => taint.key)) {
      const purpose = managedTaintPurpose(alike[0].blocker.taint.key);
      if (purpose === 'cordon') cordons = cordons.concat(alike);
      else if (purpose) findings.push(explainAlike(scope, alike, BY_PURPOSE[purpose]));
    }
    return isNonEmpty(cordons) ? [...findings, explainAlike(scope, cordons, cordoned)] : findings;
  },
};
