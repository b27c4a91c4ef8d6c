import { AUTO_MODE } from '../../knowledge/drivers.js';
import type { Proposal } from '../../model/edit.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { DaemonSet, StorageClass, Taint } from '../../model/kube/index.js';
import { appendAt, patched, type Patch } from '../../model/patch.js';
import { controllerOf, isReady } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { hasLabels, matchesNodeSelector } from '../../model/selectors.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';
import { describeTaint, exactToleration, managedTaintPurpose, untoleratedTaints } from '../../model/taints.js';
import { isRegisteredAnywhere, nodePluginsOf, registeredDrivers } from '../../simulate/provisioner.js';
import { defineCauses, type Finding, type FindingDetails } from '../finding.js';
import { isYoungerThan, nameNodes } from '../wording.js';
import { describeWorkingClasses } from './classes.js';

export const DRIVER_CAUSES = defineCauses('storage', {
  /**
   * No CSINode lists the CSI driver that the class or volume needs, no DaemonSet registers it, and it has not
   * answered the claim. An in-tree provisioner is followed to its CSI driver. **Fix:** Install the driver, or make an
   * unbound claim anew with a class that works. On EKS Auto Mode installing does not help: its nodes run only
   * `ebs.csi.eks.amazonaws.com`, and no other node does.
   */
  CSIDriverNotInstalled: { simulated: true, provisionerFault: true },
  /**
   * The driver's node plugin is not registered on the node that matters. It shows as a claim that cannot be
   * provisioned there, a missing topology label, or a failed mount. The driver's DaemonSet is checked for a taint
   * that it does not tolerate, a selector, or a pod that is not ready. **Fix:** Get the DaemonSet onto the node. Do
   * not add the driver's label by hand.
   */
  CSIDriverNotOnNode: { simulated: true },
});

type Absence = Pick<FindingDetails, 'evidence' | 'advice' | 'waitHelps'>;

/** A node plugin needs about this long to come up on a new node. */
const USUAL_REGISTRATION = 3 * 60_000;

function selects({ spec }: DaemonSet, { name, labels }: NodeInfo): boolean {
  const { nodeSelector, affinity } = spec.template.spec;
  const required = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return hasLabels(nodeSelector, labels) && matchesNodeSelector(required, labels, name);
}

const isMeantFor = (plugin: DaemonSet, node: NodeInfo): boolean =>
  selects(plugin, node) &&
  untoleratedTaints(node.node, plugin.spec.template.spec.tolerations).every(({ key }) => managedTaintPurpose(key));

function tolerate(plugin: DaemonSet, taints: readonly Taint[]): Proposal {
  const path = ['spec', 'template', 'spec', 'tolerations'];
  const patch = taints.reduce<Patch>(
    (earlier, taint) => [...earlier, appendAt(patched(plugin, earlier), path, exactToleration(taint))],
    [],
  );
  return {
    title: `let DaemonSet ${plugin.metadata.name} tolerate ${listOf(taints.map(describeTaint))}`,
    edits: [{ type: 'patch', object: plugin, patch }],
    notes: ['This restarts the plugin on every node. If an add-on or chart manages it, set the toleration there too.'],
  };
}

function whyAbsent(plugin: DaemonSet, node: NodeInfo, snapshot: Snapshot): Absence {
  const subject = `The driver's DaemonSet ${qualifiedName(plugin)}`;
  if (!selects(plugin, node)) {
    return {
      evidence: [`${subject} leaves out ${node.name} by its nodeSelector or node affinity.`],
      advice: [
        { title: `widen the node selection of ${plugin.metadata.name}, or run the pod on a node that it covers` },
      ],
    };
  }
  const taints = untoleratedTaints(node.node, plugin.spec.template.spec.tolerations).filter(
    ({ key }) => managedTaintPurpose(key) === undefined,
  );
  const pod = node.pods.find(
    (it) => controllerOf(it)?.name === plugin.metadata.name && namespaceOf(it) === namespaceOf(plugin),
  );
  if (!pod && taints.length > 0) {
    const evidence = [`${subject} does not tolerate the taint ${listOf(taints.map(describeTaint))} of ${node.name}.`];
    return { evidence, advice: [tolerate(plugin, taints)] };
  }
  const state = pod
    ? `has the pod ${pod.metadata.name} there, which ${isReady(pod) ? 'has not registered' : 'is not ready'}`
    : `has no pod running on ${node.name}`;
  const isNew = isYoungerThan(USUAL_REGISTRATION, node.node, snapshot);
  const args = pod ? ['describe', 'pod', pod.metadata.name] : ['why-pending', `daemonset/${plugin.metadata.name}`];
  return {
    evidence: [`${subject} ${state}.`],
    waitHelps: isNew ? null : undefined,
    advice: [{ title: 'find out why the node plugin is not up', calls: [{ namespace: namespaceOf(plugin), args }] }],
  };
}

/** `consequence` is what follows from that, as a clause. */
export function driverNotOnNodes(
  driver: string,
  names: readonly string[],
  consequence: string,
  snapshot: Snapshot,
): Finding {
  const node = snapshot.node(names[0] ?? '');
  const nodes = names.flatMap((name) => snapshot.node(name) ?? []);
  const plugins = nodePluginsOf(driver, snapshot);
  const plugin = plugins.find((it) => node && selects(it, node)) ?? plugins[0];
  const where = listOf(names);
  return DRIVER_CAUSES.CSIDriverNotOnNode({
    headline: `the CSI driver ${driver} does not run on ${where}`,
    message: `The CSINode of ${where} does not list ${driver}, so ${consequence}.`,
    culprit: `CSIDriver/${driver}`,
    debt:
      node && (!plugin || isMeantFor(plugin, node))
        ? { role: 'node plugin', program: driver, nodes: [node.name] }
        : undefined,
    advice: [{ title: `have an administrator run the node plugin of ${driver} on ${where}`, lastResort: true }],
    ...(autoModeMismatch(driver, nodes) ?? (node && plugin && whyAbsent(plugin, node, snapshot))),
  });
}

/** No node has it, and no DaemonSet is there to bring it. Ask only about a CSI driver. */
export const isNotInstalled = (driver: string, snapshot: Snapshot): boolean =>
  snapshot.knows('CSINode') &&
  snapshot.nodes.length > 0 &&
  !isRegisteredAnywhere(driver, snapshot) &&
  nodePluginsOf(driver, snapshot).length === 0;

/** `need` is what needs the driver, as the subject of a sentence. `storageClass` is given for a claim that could still use another. */
export function driverNotInstalled(
  driver: string,
  need: string,
  snapshot: Snapshot,
  storageClass?: StorageClass,
): Finding {
  const inTree = storageClass && storageClass.provisioner !== driver ? storageClass.provisioner : undefined;
  const present = [...registeredDrivers(snapshot)].sort();
  return DRIVER_CAUSES.CSIDriverNotInstalled({
    headline: `the CSI driver ${driver} is not installed`,
    message: `${need} needs ${driver}, which no node's CSINode lists${present.length > 0 ? `; they list ${listOf(present)}` : ''}.`,
    evidence: () => [
      inTree && `The class names the in-tree provisioner ${inTree}, whose work now goes to that driver.`,
      storageClass && describeWorkingClasses(snapshot),
    ],
    culprit: `CSIDriver/${driver}`,
    holdsPod: true,
    advice: [
      { title: `have an administrator install ${driver}`, notes: ['The claim and the pod can stay as they are.'] },
    ],
    ...autoModeMismatch(driver, snapshot.nodes),
  });
}

const { builtIn: BUILT_IN, ordinary: ORDINARY, label: COMPUTE_TYPE } = AUTO_MODE;
const MOVING_DATA = 'A claim that has a volume already keeps its driver: its data must be moved by a snapshot.';

const isAuto = ({ labels }: NodeInfo): boolean => labels[COMPUTE_TYPE] === 'auto';

/** Set where the driver is not on these nodes, and installing it would change nothing. */
function autoModeMismatch(
  driver: string,
  nodes: readonly NodeInfo[],
): Pick<FindingDetails, 'headline' | 'evidence' | 'advice' | 'waitHelps'> | undefined {
  if (nodes.length === 0) return undefined;
  if (driver === ORDINARY && nodes.every(isAuto)) {
    return {
      headline: `its volume needs ${ORDINARY}, which does not run on EKS Auto Mode's nodes`,
      evidence: [
        `Installing it changes nothing on ${nameNodes(nodes)}. Auto Mode has its own driver, but makes no class for it.`,
      ],
      waitHelps: false,
      advice: [{ title: `make the claim anew with a class whose provisioner is ${BUILT_IN}`, notes: [MOVING_DATA] }],
    };
  }
  if (driver !== BUILT_IN || nodes.some(isAuto)) return undefined;
  return {
    headline: `its volume needs ${BUILT_IN}, which runs only on EKS Auto Mode's nodes`,
    evidence: [`That driver is built into those nodes, and cannot be installed on ${nameNodes(nodes)}.`],
    waitHelps: false,
    advice: [
      {
        title: `run the pod on an Auto Mode node, or make the claim anew with a class of ${ORDINARY}`,
        notes: [`The nodeSelector ${COMPUTE_TYPE}=auto asks for such a node.`, MOVING_DATA],
      },
    ],
  };
}
