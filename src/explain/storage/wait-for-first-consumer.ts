import { provisioningHistory } from '../../events/provisioner.js';
import { ANNOTATION } from '../../model/annotations.js';
import { sortBy, unique } from '../../model/collections.js';
import type { StorageClass } from '../../model/kube/index.js';
import { listOf } from '../../model/prose.js';
import { describeAmount } from '../../model/quantity.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';
import { obstacleFor, type Obstacle } from '../../simulate/provisioner.js';
import { culpritOf } from '../case.js';
import { defineCauses, type Finding } from '../finding.js';
import { nodesOf, type Rejection } from '../rejections.js';
import { nameNodes, valuesOf } from '../wording.js';
import {
  claimRejections,
  describeNeed,
  describeRequest,
  remakeClaim,
  selectedNodeOf,
  type Chain,
  type StorageContext,
} from './chain.js';
import { driverNotOnNodes } from './node-plugin.js';
import {
  absentDriver,
  failureFinding,
  isRecent,
  PROVISIONING_CAUSES,
  provisioningFinding,
  quoteFailure,
  reportedFailure,
} from './provisioning.js';
import { noMatchingVolume } from './static-volumes.js';
import { describeNodesAt, describeTerms, topologyTerms, whyRejected } from './topology.js';

export const TOPOLOGY_CAUSES = defineCauses('storage', {
  /**
   * The class's `allowedTopologies` match none of the nodes that could take the pod. The answer sets the allowed
   * values beside those that the nodes have. **Fix:** Widen `allowedTopologies`, which can be edited in place, or add
   * a node within them.
   */
  AllowedTopologiesExcludeNodes: {},
  /**
   * The driver publishes CSIStorageCapacity objects, and none has room for the claim on the nodes in question. The
   * largest offer is named. For TopoLVM's extender, the capacity annotations of the pod and the nodes are compared;
   * other fixes for such a pod are not proven. **Fix:** Add or free space, or make the claim anew with a smaller
   * request.
   */
  InsufficientStorageCapacity: {},
});

function unreportedKey(
  obstacle: Obstacle & { reason: 'topologyKeyNotReported' },
  chain: Chain,
  node: NodeInfo,
  snapshot: Snapshot,
): Finding {
  const { driver, reportedKeys, unreportedKeys } = obstacle;
  const className = obstacle.storageClass.metadata.name;
  const failure = provisioningHistory(chain.events).failures.find(({ kind }) => kind === 'topology');
  return PROVISIONING_CAUSES.TopologyKeyNotReported({
    headline: `StorageClass ${className} restricts its volumes by a key that its driver does not report`,
    message: `The allowedTopologies of class ${className} use ${listOf(unreportedKeys)}, but on ${node.name} the driver ${driver} reports only ${listOf(reportedKeys)}.`,
    evidence: [
      `The scheduler goes by all of a node's labels, the provisioner by the driver's keys alone, so claim ${chain.name} gets no volume.`,
      failure && quoteFailure(failure, snapshot),
    ],
    culprit: `StorageClass/${className}`,
    holdsPod: true,
    advice: [
      { title: `write the allowedTopologies of ${className} with ${listOf(reportedKeys, 3, 'or')}`, lastResort: true },
    ],
  });
}

/** Set if the claim could be provisioned on none of the nodes. */
function obstacleOnAll(chain: Chain, nodes: readonly NodeInfo[], snapshot: Snapshot): Finding | undefined {
  const obstacleOn = (node: NodeInfo): Obstacle | undefined => obstacleFor(chain.claim, node, snapshot);
  const [first] = nodes;
  if (!first || nodes.some((node) => (obstacleOn(node)?.reason ?? 'unchecked') === 'unchecked')) return undefined;
  const obstacle = obstacleOn(first);
  if (obstacle?.reason === 'topologyKeyNotReported') return unreportedKey(obstacle, chain, first, snapshot);
  const without = nodes.filter((node) => obstacleOn(node)?.reason === 'driverNotOnNode').map(({ name }) => name);
  const consequence = `claim ${chain.name} of class ${obstacle?.storageClass.metadata.name ?? ''} can have no volume there`;
  return (
    absentDriver(chain, snapshot) ??
    driverNotOnNodes(obstacle?.driver ?? '', without, consequence, snapshot).with({ holdsPod: true })
  );
}

function staleSelection({ name, claim }: Chain, selected: string, state: string): Finding {
  return PROVISIONING_CAUSES.StaleSelectedNode({
    rules: ['VolumeBinding'],
    headline: `its claim is promised to node ${selected}, which ${state}`,
    message: `Claim ${name} has no volume yet, and its annotation ${ANNOTATION.selectedNode} rules out every node but ${selected}.`,
    culprit: culpritOf(claim),
    advice: [
      {
        title: 'let the scheduler choose again',
        edits: [{ type: 'annotate', object: claim, key: ANNOTATION.selectedNode }],
        lastResort: true,
      },
    ],
  });
}

function afterSelection(chain: Chain, selected: string, context: StorageContext): Finding[] {
  const { snapshot } = context;
  const verdict = context.verdicts.find(({ node }) => node.name === selected);
  if (!verdict && snapshot.knows('Node', undefined, selected) && !snapshot.node(selected))
    return [
      staleSelection(chain, selected, 'no longer exists').with({ holdsPod: true }),
      ...expectedFailures(chain, context),
    ];
  const finding = (verdict && obstacleOnAll(chain, [verdict.node], snapshot)) ?? provisioningFinding(chain, context);
  if (!verdict?.blockers.length) return [finding];
  const stale = staleSelection(chain, selected, 'cannot take the pod').with({
    evidence: () => [whyRejected([verdict])],
  });
  return finding.traits.awaitsProvisioner ? [stale] : [finding, stale];
}

/** What the provisioner would do on the nodes that the pod could get. */
function expectedFailures(chain: Chain, context: StorageContext): Finding[] {
  const { snapshot } = context;
  // A provisioner that is out of room gives the claim back to the scheduler, so it may have no selected node.
  const failure = reportedFailure(chain, snapshot);
  if (failure && isRecent(failure, snapshot)) return [failureFinding(failure, chain, snapshot)];
  const finding = obstacleOnAll(chain, nodesOf(context.open.length > 0 ? context.open : context.meant), snapshot);
  return finding ? [finding] : [];
}

function outsideTopologies(chain: Chain, storageClass: StorageClass, context: StorageContext): Finding[] {
  const excluded = new Set(nodesOf(claimRejections(context.verdicts, 'topologyNotAllowed', chain)));
  const meant = nodesOf(context.meant).filter((node) => excluded.has(node));
  if (meant.length === 0) return [];
  const className = storageClass.metadata.name;
  const terms = topologyTerms(storageClass);
  const allowed = context.verdicts.filter(({ node }) => !excluded.has(node));
  const absentKeys = unique(terms.flat().map(({ key }) => key)).filter(
    (key) => valuesOf(context.snapshot.nodes, key).length === 0,
  );
  const where = allowed.length === 0 ? 'where there is no node' : 'where no node can take the pod';
  return [
    TOPOLOGY_CAUSES.AllowedTopologiesExcludeNodes({
      rules: ['VolumeBinding'],
      headline: `StorageClass ${className} makes volumes only ${absentKeys.length > 0 && allowed.length === 0 ? 'under a label that no node has' : where}`,
      message: `Claim ${chain.name} needs a new volume, and the allowedTopologies of ${className} require ${describeTerms(terms)}.`,
      evidence: () => [describeNodesAt(meant, terms.flat()), allowed.length > 0 && whyRejected(allowed)],
      culprit: `StorageClass/${className}`,
      advice: [{ title: `widen the allowedTopologies of ${className}, or add a node within them`, lastResort: true }],
    }),
  ];
}

function noCapacity(
  chain: Chain,
  rejections: readonly Rejection<'noCapacity'>[],
  storageClass: StorageClass,
): Finding[] {
  const [best] = sortBy(rejections, ({ blocker }) => -(blocker.largest ?? -1n));
  if (!best) return [];
  const { largest } = best.blocker;
  const [className, driver] = [storageClass.metadata.name, storageClass.provisioner];
  const most = largest === undefined ? undefined : describeAmount('storage', largest);
  const nodes = nameNodes(nodesOf(rejections));
  return [
    TOPOLOGY_CAUSES.InsufficientStorageCapacity({
      rules: ['VolumeBinding'],
      headline: most
        ? `class ${className} has no room for its ${describeRequest(chain.claim)} volume on ${nodes}`
        : `${driver} reports no capacity for class ${className} on ${nodes}`,
      message: most
        ? `${describeNeed(chain)} must fit in one piece, and the most that ${driver} reports is ${most}, on ${best.node.name}.`
        : `${describeNeed(chain)} needs a CSIStorageCapacity with room, because the CSIDriver sets storageCapacity.`,
      culprit: `StorageClass/${className}`,
      advice: largest
        ? [
            { title: `have an administrator add or free space behind class ${className}`, lastResort: true },
            remakeClaim(chain.claim, `with at most ${most ?? ''}, if that is enough`),
          ]
        : [{ title: 'have an administrator check the driver and its storage there', lastResort: true }],
    }),
  ];
}

/** For an unbound claim of a WaitForFirstConsumer class, whose volume depends on the node. */
export function delayedFindings(chain: Chain, storageClass: StorageClass, context: StorageContext): Finding[] {
  const selected = selectedNodeOf(chain.claim);
  if (selected) return afterSelection(chain, selected, context);
  if (context.open.length > 0) return expectedFailures(chain, context);
  if (claimRejections(context.meant, 'noStaticVolume', chain).length > 0)
    return [noMatchingVolume(chain, context.snapshot, context).with({ rules: ['VolumeBinding'] })];
  const [excluded] = outsideTopologies(chain, storageClass, context);
  const full = noCapacity(chain, claimRejections(context.meant, 'noCapacity', chain), storageClass);
  const ahead = expectedFailures(chain, context);
  if (!excluded) return [...full, ...ahead];
  // A key that the driver does not report is then a second fault of the same field, and one edit mends both.
  const sameField = ahead.filter(({ traits }) => traits.inAllowedTopologies);
  const evidence = (): string[] => sameField.map(({ message }) => message);
  return [excluded.adding({ evidence }), ...full, ...ahead.filter((finding) => !sameField.includes(finding))];
}
