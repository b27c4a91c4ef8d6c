// A device, or a size of huge page, of which the nodes have none at all. That is not the same as all being in use.
import { own, unique } from '../../model/collections.js';
import { describing, lastLogLines, type KubectlCall } from '../../model/edit.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { DaemonSet, Pod } from '../../model/kube/index.js';
import { isReady } from '../../model/pods.js';
import { DOES, HAS, listOf, nearNames } from '../../model/prose.js';
import { amountOf, isExtendedResource } from '../../model/quantity.js';
import { allocatableOf, podRequests } from '../../model/requests.js';
import type { NodeInfo } from '../../model/snapshot.js';
import { describeTaint } from '../../model/taints.js';
import { selectsNode } from '../../predicates/node-affinity.js';
import { taintsAgainst } from '../../simulate/controller-pods.js';
import type { Case } from '../case.js';
import { defineCauses, type Finding, type FindingDetails, type Remarks } from '../finding.js';
import type { Debt } from '../ties/debt.js';
import { partiesTo } from '../ties/parties.js';
import { describeUnready } from '../ties/pod-statements.js';
import { nameNodes } from '../wording.js';
import { describeNodes, type Rejected } from './context.js';

export const NOT_OFFERED_CAUSES = defineCauses('scheduling', {
  /**
   * The nodes have none at all of a device or of a size of huge page, which differs from all being in use. The cause
   * names the nodes that offer it but are not selected, a similar name that is offered, or the state of the device
   * plugin. A device in a node's capacity but not in its allocatable is unhealthy. The plugin is found by the
   * kubelet's folder that it mounts, and its log is quoted. Repair or install the plugin.
   */
  ResourceNotOffered: {},
});

/** Nothing in the API marks a device plugin, so it is told by its name, labels or image. */
function findPlugin<T extends Pod | DaemonSet>(resource: string, candidates: readonly T[]): T | undefined {
  const [domain = '', device = ''] = resource.split('/');
  const hints = [domain.split('.').at(-2) ?? domain, device];
  const scoreOf = (candidate: Pod | DaemonSet): number => {
    const { name, labels = {} } = candidate.metadata;
    const { containers, volumes = [] } = candidate.kind === 'Pod' ? candidate.spec : candidate.spec.template.spec;
    if (containers.some(({ resources }) => own(resources?.requests, resource) !== undefined)) return 0;
    const text = [name, ...Object.entries(labels).flat(), ...containers.map(({ image }) => image)].join(' ');
    if (!hints.some((hint) => text.includes(hint))) return 0;
    const mountsSocket = volumes.some(({ hostPath }) => hostPath?.path.includes('device-plugins'));
    return mountsSocket || /device.?plugin|virt-handler/i.test(text) ? 2 : Number(/plugin|agent|driver/i.test(text));
  };
  return candidates.find((it) => scoreOf(it) === 2) ?? candidates.find((it) => scoreOf(it) === 1);
}

function describePlugin(plugin: Pod, node: NodeInfo): string {
  const state = isReady(plugin) ? 'is running but has registered none' : describeUnready(plugin);
  return `${qualifiedName(plugin)} looks like the device plugin on ${node.name}; it ${state}.`;
}

function whyNoPlugin({ snapshot }: Case, node: NodeInfo, resource: string): string {
  const absent = `No pod on ${node.name} looks like a device plugin for it`;
  const daemonSet = findPlugin(resource, snapshot.list('DaemonSet'));
  if (!daemonSet) return `${absent}.`;
  const [taint] = taintsAgainst(daemonSet, node.node);
  const otherwise = selectsNode(daemonSet.spec.template, node) ? 'has no pod there' : 'does not select that node';
  const why = taint ? `does not tolerate ${describeTaint(taint)}` : otherwise;
  return `${absent}: DaemonSet ${qualifiedName(daemonSet)} ${why}.`;
}

const logsOf = (plugin: Pod): KubectlCall[] => lastLogLines(plugin.metadata.name, namespaceOf(plugin));

type Lacking = Rejected<'insufficient'>;

const pluginDebt = ({ blocker, nodes }: Lacking): Debt => ({
  role: 'device plugin',
  program: blocker.resource,
  names: [blocker.resource],
  nodes: nodes.map(({ name }) => name),
});

function pluginOn(lacking: Lacking): Pod | undefined {
  const { pod, node, snapshot, blocker } = lacking;
  const parties = partiesTo({ debt: { ...pluginDebt(lacking), nodes: [node.name] }, subject: pod, snapshot });
  return parties.find(({ isTied, pods }) => isTied && pods[0])?.pods[0] ?? findPlugin(blocker.resource, node.pods);
}

function aboutPlugin(lacking: Lacking, resource: string): Remarks {
  const { node, snapshot } = lacking;
  const plugin = pluginOn(lacking);
  return {
    evidence: () => [
      own(node.node.status?.capacity, resource) && `${node.name} once had it registered, and now reports 0.`,
      plugin ? describePlugin(plugin, node) : snapshot.knows('Pod') && whyNoPlugin(lacking, node, resource),
    ],
    advice: {
      title: `${plugin ? 'repair' : 'install'} the device plugin for ${resource} on the nodes that have the device`,
      notes: [
        'A node offers a device only when its driver works and its device plugin has registered it with the kubelet.',
      ],
      calls: plugin ? logsOf(plugin) : [{ args: ['get', 'daemonsets', '--all-namespaces'] }],
    },
  };
}

/** What the nodes offer in its place, such as the right spelling or a slice of the same card. */
function offeredInstead({ pod, behaviour, nodes, blocker: { resource } }: Lacking): string | false {
  const asked = podRequests(pod.spec, behaviour);
  const isKin = (other: string): boolean =>
    isExtendedResource(resource)
      ? isExtendedResource(other) && !other.includes('/pod-eni')
      : other.startsWith('hugepages-');
  const offeredBy = ({ node }: NodeInfo): string[] =>
    Object.keys(node.status?.allocatable ?? {}).filter((other) => allocatableOf(node, other) > 0n);
  const offered = unique(nodes.flatMap(offeredBy)).filter((other) => isKin(other) && !asked.has(other));
  const [near] = nearNames(resource, offered.sort());
  if (near !== undefined) return `${near} is offered, and may be what was meant.`;
  return offered.length > 0 && `Offered there instead: ${listOf(offered)}.`;
}

/** The kubelet counts a device that its plugin reports in the capacity, and in the allocatable only while healthy. */
function unhealthy(lacking: Lacking, resource: string): FindingDetails {
  const { node, nodes, verdicts } = lacking;
  const plugin = pluginOn(lacking);
  const capacity = own(node.node.status?.capacity, resource) ?? '';
  const usual = resource.endsWith('/kvm')
    ? 'The machine needs /dev/kvm: hardware virtualization, or nested virtualization if it is itself a VM.'
    : 'The usual causes are a driver that failed, a hardware fault, or a plugin that has just stopped.';
  return {
    needsNoChange: nodes.length === verdicts.length,
    debt: pluginDebt(lacking),
    headline: `it requests ${resource}, which ${describeNodes(nodes, lacking, lacking.meant).nodesThat(HAS)} only in an unhealthy state`,
    evidence: `${node.name} has a capacity of ${capacity}, but none is healthy: a plugin has registered the device, and none is allocatable.`,
    advice: {
      title: `find out why ${plugin ? qualifiedName(plugin) : 'its device plugin'} holds the device unhealthy`,
      calls: plugin ? logsOf(plugin) : describing('node', node.name),
      notes: [usual],
    },
  };
}

export function notOffered(lacking: Lacking): Finding {
  const { resource } = lacking.blocker;
  const finding = NOT_OFFERED_CAUSES.ResourceNotOffered({
    culprit: `Resource/${resource}`,
    headline: `it requests ${resource}, which no node offers at all`,
    evidence: () => offeredInstead(lacking),
  });
  const isDevice = isExtendedResource(resource);
  const nodes = lacking.nodes.filter(({ node }) => amountOf(resource, own(node.status?.capacity, resource)) > 0n);
  if (nodes[0] && isDevice) return finding.with(unhealthy({ ...lacking, nodes, node: nodes[0] }, resource));
  const elsewhere = lacking.snapshot.nodes.filter((other) => allocatableOf(other.node, resource) > 0n);
  if (elsewhere.length > 0)
    return finding.with({
      headline: () => `it requests ${resource}, which ${lacking.nodesThat(DOES)} not offer`,
      evidence: () => [`Other rules keep it off the nodes that do: ${nameNodes(elsewhere)}.`, offeredInstead(lacking)],
    });
  if (isDevice) return finding.with({ debt: pluginDebt(lacking) }).adding(() => aboutPlugin(lacking, resource));
  return finding.adding({ evidence: 'Huge pages must be reserved on the machine before its kubelet starts.' });
}
