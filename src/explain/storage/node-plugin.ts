import { AUTO_MODE, csiDriverOf, isCsi, makerOf, nodePluginsOf, registeredDrivers } from '../../knowledge/drivers.js';
import { sortBy } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import { namesOf, namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { DaemonSet, StorageClass, Taint } from '../../model/kube/index.js';
import { appendAt, patched, type Patch } from '../../model/patch.js';
import { controllerOf, isReady } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';
import { defaultClasses, provisions } from '../../model/storage.js';
import { describeTaint, exactToleration, managedTaintPurpose, untoleratedTaints } from '../../model/taints.js';
import { selectsNode } from '../../predicates/node-affinity.js';
import { defineCauses, type Finding, type FindingDetails } from '../finding.js';
import { isYoungerThan, nameNodes } from '../wording.js';

export const DRIVER_CAUSES = defineCauses('storage', {
  /**
   * No CSINode lists the CSI driver that the class or volume needs, no DaemonSet registers it, and it has not
   * answered the claim. An in-tree provisioner is followed to its CSI driver. **Fix:** Install the driver, or make an
   * unbound claim anew with a class that works. On EKS Auto Mode installing does not help: its nodes run only
   * `ebs.csi.eks.amazonaws.com`, and no other node does.
   */
  CSIDriverNotInstalled: { simulated: true, provisionerFault: true, holdsPod: true },
  /**
   * The driver's node plugin is not registered on the node that matters. It shows as a claim that cannot be
   * provisioned there, a missing topology label, or a failed mount. The driver's DaemonSet is checked for a taint
   * that it does not tolerate, a selector, or a pod that is not ready. **Fix:** Get the DaemonSet onto the node. Do
   * not add the driver's label by hand.
   */
  CSIDriverNotOnNode: { simulated: true },
});

type Absence = Partial<FindingDetails>;

/** A node plugin needs about this long to come up on a new node. */
const USUAL_REGISTRATION = 3 * 60_000;

function tolerate(plugin: DaemonSet, taints: readonly Taint[]): Proposal {
  const path = ['spec', 'template', 'spec', 'tolerations'];
  let patch: Patch = [];
  for (const taint of taints) patch = [...patch, appendAt(patched(plugin, patch), path, exactToleration(taint))];
  return {
    title: `let DaemonSet ${plugin.metadata.name} tolerate ${listOf(taints.map(describeTaint))}`,
    edits: [{ type: 'patch', object: plugin, patch }],
    notes: ['This restarts the plugin on every node. If an add-on or chart manages it, set the toleration there too.'],
  };
}

/** A plugin that is kept off the node owes the pod nothing: the reason is known. */
function whyAbsent(plugin: DaemonSet, node: NodeInfo, snapshot: Snapshot): Absence {
  const [{ name }, namespace, { template }] = [plugin.metadata, namespaceOf(plugin), plugin.spec];
  const saying = (state: string): string => `The driver's DaemonSet ${qualifiedName(plugin)} ${state}.`;
  if (!selectsNode(template, node)) {
    const evidence = saying(`leaves out ${node.name} by its nodeSelector or node affinity`);
    const title = `widen the node selection of ${name}, or run the pod on a node that it covers`;
    return { evidence, advice: { title }, debt: undefined };
  }
  const taints = untoleratedTaints(node.node, template.spec.tolerations).filter(({ key }) => !managedTaintPurpose(key));
  const pod = node.pods.find((it) => controllerOf(it)?.name === name && namespaceOf(it) === namespace);
  if (!pod && taints.length > 0) {
    const evidence = saying(`does not tolerate the taint ${listOf(taints.map(describeTaint))} of ${node.name}`);
    return { evidence, advice: [tolerate(plugin, taints)], debt: undefined };
  }
  const state =
    pod && `has the pod ${pod.metadata.name} there, which ${isReady(pod) ? 'has not registered' : 'is not ready'}`;
  const args = pod ? ['describe', 'pod', pod.metadata.name] : ['why-pending', `daemonset/${name}`];
  return {
    evidence: saying(state ?? `has no pod running on ${node.name}`),
    waitHelps: isYoungerThan(USUAL_REGISTRATION, node.node, snapshot) ? null : undefined,
    advice: { title: 'find out why the node plugin is not up', calls: [{ namespace, args }] },
  };
}

/** `result` is what follows from that, as a clause. */
export function driverNotOnNodes(driver: string, names: string[], result: string, snapshot: Snapshot): Finding {
  const [node, where] = [snapshot.node(names[0] ?? ''), listOf(names)];
  const plugins = nodePluginsOf(driver, snapshot);
  const plugin = plugins.find(({ spec }) => node && selectsNode(spec.template, node)) ?? plugins[0];
  const nodes = names.flatMap((name) => snapshot.node(name) ?? []);
  const witness = snapshot.knows('CSINode') ? 'CSINode' : 'kubelet';
  return DRIVER_CAUSES.CSIDriverNotOnNode({
    headline: `the CSI driver ${driver} does not run on ${where}`,
    message: `The ${witness} of ${where} does not list ${driver}, so ${result}.`,
    culprit: `CSIDriver/${driver}`,
    debt: node && { role: 'node plugin', program: driver, nodes: [node.name] },
    advice: { title: `have an administrator run the node plugin of ${driver} on ${where}`, lastResort: true },
    ...(node && plugin && whyAbsent(plugin, node, snapshot)),
    ...autoModeMismatch(driver, nodes),
  });
}

/** A provisioner that is not CSI leaves no sign of itself but the volumes that it has made. */
function isServed({ provisioner }: StorageClass, snapshot: Snapshot): boolean {
  const driver = csiDriverOf(provisioner);
  if (isCsi(driver, snapshot)) return registeredDrivers(snapshot).includes(driver);
  return snapshot.list('PersistentVolume').some((volume) => makerOf(volume) === driver);
}

/** The classes whose provisioner is evidently present, the default first. */
export function workingClasses(snapshot: Snapshot): StorageClass[] {
  const [preferred] = defaultClasses(snapshot);
  const working = snapshot.list('StorageClass').filter((it) => provisions(it) && isServed(it, snapshot));
  return sortBy(working, (it) => (it === preferred ? '' : it.metadata.name));
}

export function describeWorkingClasses(snapshot: Snapshot): string {
  const working = listOf(namesOf(workingClasses(snapshot)), 5);
  return working && `Classes with a working provisioner: ${working}.`;
}

/**
 * Set if no node has the CSI driver, and no DaemonSet is there to bring it. `need` is what needs it, as the subject of a
 * sentence. `storageClass` is given for a claim that could still use another.
 */
export function driverNotInstalled(driver: string, need: string, snapshot: Snapshot, storageClass?: StorageClass) {
  if (!snapshot.knows('CSINode') || snapshot.nodes.length === 0) return undefined;
  if (registeredDrivers(snapshot).includes(driver) || nodePluginsOf(driver, snapshot).length > 0) return undefined;
  const inTree = storageClass?.provisioner !== driver && storageClass?.provisioner;
  const others = listOf(registeredDrivers(snapshot).toSorted());
  const notes = ['The claim and the pod can stay as they are.'];
  return DRIVER_CAUSES.CSIDriverNotInstalled({
    headline: `the CSI driver ${driver} is not installed`,
    message: `${need} needs ${driver}, which no node's CSINode lists${others && `; they list ${others}`}.`,
    evidence: () => [
      inTree && `The class names the in-tree provisioner ${inTree}, whose work now goes to that driver.`,
      storageClass && describeWorkingClasses(snapshot),
    ],
    culprit: `CSIDriver/${driver}`,
    advice: { title: `have an administrator install ${driver}`, notes },
    ...autoModeMismatch(driver, snapshot.nodes),
  });
}

const { builtIn: BUILT_IN, ordinary: ORDINARY, label: COMPUTE_TYPE } = AUTO_MODE;
const MOVING_DATA = 'A claim that has a volume already keeps its driver: its data must be moved by a snapshot.';
const isAuto = ({ labels }: NodeInfo): boolean => labels[COMPUTE_TYPE] === 'auto';

/** Set where the driver is not on these nodes, and installing it would change nothing. */
function autoModeMismatch(driver: string, nodes: readonly NodeInfo[]): Absence | undefined {
  const mismatch = (runs: string, fact: string, title: string, ...notes: string[]): Absence => ({
    headline: `its volume needs ${driver}, which ${runs} on EKS Auto Mode's nodes`,
    evidence: fact,
    waitHelps: false,
    advice: { title, notes: [...notes, MOVING_DATA] },
  });
  if (driver === ORDINARY && nodes.length > 0 && nodes.every(isAuto)) {
    const fact = `Installing it changes nothing on ${nameNodes(nodes)}. Auto Mode has its own driver, but makes no class for it.`;
    return mismatch('does not run', fact, `make the claim anew with a class whose provisioner is ${BUILT_IN}`);
  }
  if (driver !== BUILT_IN || nodes.length === 0 || nodes.some(isAuto)) return undefined;
  const fact = `That driver is built into those nodes, and cannot be installed on ${nameNodes(nodes)}.`;
  const title = `run the pod on an Auto Mode node, or make the claim anew with a class of ${ORDINARY}`;
  return mismatch('runs only', fact, title, `The nodeSelector ${COMPUTE_TYPE}=auto asks for such a node.`);
}
