// A device, or a size of huge page, of which the nodes have none at all. That is not the same as all being in use.
import { own, unique } from '../../model/collections.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { ObjectMeta, Pod, PodSpec } from '../../model/kube/index.js';
import { nearNames } from '../../model/near-names.js';
import { isReady } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { amountOf, isExtendedResource } from '../../model/quantity.js';
import { allocatableOf, podRequests } from '../../model/requests.js';
import { hasLabels } from '../../model/selectors.js';
import type { NodeInfo } from '../../model/snapshot.js';
import { describeTaint, untoleratedTaints } from '../../model/taints.js';
import { defineCauses, type Advice, type Finding } from '../finding.js';
import { nodesOf, type Alike } from '../rejections.js';
import { HAS, nameNodes } from '../wording.js';
import { nodesThat, type PlacementContext } from './context.js';

export const NOT_OFFERED_CAUSES = defineCauses('scheduling', {
  /**
   * The nodes have none at all of a device or of a size of huge page, which differs from all being in use. The cause
   * names the nodes that offer it but are not selected, a similar name that is offered, or the state of the device
   * plugin. A device in a node's capacity but not in its allocatable is unhealthy. The API does not mark device
   * plugins, so one is recognised by its name, labels or image. Repair or install the plugin.
   */
  ResourceNotOffered: {},
});

/** Nothing in the API marks a device plugin, so it is told by its name, labels or image. */
function findPlugin<T extends { metadata: ObjectMeta }>(
  resource: string,
  candidates: readonly T[],
  specOf: (candidate: T) => PodSpec,
): T | undefined {
  const [domain = '', device = ''] = resource.split('/');
  const hints = [domain.split('.').at(-2) ?? domain, device];
  const scoreOf = (candidate: T): number => {
    const { name, labels = {} } = candidate.metadata;
    const { containers, volumes = [] } = specOf(candidate);
    if (containers.some(({ resources }) => own(resources?.requests, resource) !== undefined)) return 0;
    const text = [name, ...Object.entries(labels).flat(), ...containers.map(({ image }) => image)].join(' ');
    const mountsSocket = volumes.some(({ hostPath }) => hostPath?.path.includes('device-plugins'));
    const role =
      mountsSocket || /device.?plugin|virt-handler/i.test(text) ? 2 : Number(/plugin|agent|driver/i.test(text));
    return hints.some((hint) => text.includes(hint)) ? role : 0;
  };
  return candidates.find((it) => scoreOf(it) === 2) ?? candidates.find((it) => scoreOf(it) === 1);
}

function describePlugin(plugin: Pod, node: NodeInfo): string {
  const waiting = plugin.status?.containerStatuses?.find(({ state }) => state?.waiting)?.state?.waiting?.reason;
  const state = isReady(plugin)
    ? 'is running but has registered none'
    : `is not ready${waiting ? ` (${waiting})` : ''}`;
  return `${qualifiedName(plugin)} looks like the device plugin on ${node.name}; it ${state}.`;
}

function whyNoPlugin({ snapshot }: PlacementContext, node: NodeInfo, resource: string): string {
  const absent = `No pod on ${node.name} looks like a device plugin for it`;
  const daemonSet = findPlugin(resource, snapshot.list('DaemonSet'), ({ spec }) => spec.template.spec);
  if (!daemonSet) return `${absent}.`;
  const { tolerations, nodeSelector } = daemonSet.spec.template.spec;
  const [taint] = untoleratedTaints(node.node, tolerations);
  const why = taint
    ? `does not tolerate ${describeTaint(taint)}`
    : hasLabels(nodeSelector, node.labels)
      ? 'has no pod there'
      : 'does not select that node';
  return `${absent}: DaemonSet ${qualifiedName(daemonSet)} ${why}.`;
}

function aboutPlugin(
  scope: PlacementContext,
  node: NodeInfo,
  resource: string,
): { evidence: string[]; advice: Advice[] } {
  const plugin = findPlugin(resource, node.pods, ({ spec }) => spec);
  const reported = own(node.node.status?.capacity, resource);
  const history = reported === undefined ? [] : [`${node.name} once had it registered, and now reports 0.`];
  const seen = plugin
    ? [describePlugin(plugin, node)]
    : scope.snapshot.knows('Pod')
      ? [whyNoPlugin(scope, node, resource)]
      : [];
  const advice: Advice = {
    title: `${plugin ? 'repair' : 'install'} the device plugin for ${resource} on the nodes that have the device`,
    notes: [
      'A node offers a device only when its driver works and its device plugin has registered it with the kubelet.',
    ],
    calls: [
      plugin
        ? { namespace: namespaceOf(plugin), args: ['logs', plugin.metadata.name, '--all-containers', '--tail=50'] }
        : { args: ['get', 'daemonsets', '--all-namespaces'] },
    ],
  };
  return { evidence: [...history, ...seen], advice: [advice] };
}

/** What the nodes offer in its place, such as the right spelling or a slice of the same card. */
function offeredInstead({ pod, behaviour }: PlacementContext, nodes: readonly NodeInfo[], resource: string): string[] {
  const asked = podRequests(pod.spec, behaviour);
  const isKin = (other: string): boolean =>
    isExtendedResource(resource)
      ? isExtendedResource(other) && !other.includes('/pod-eni')
      : other.startsWith('hugepages-');
  const offered = unique(
    nodes.flatMap(({ node }) =>
      Object.keys(node.status?.allocatable ?? {}).filter(
        (it) => isKin(it) && !asked.has(it) && allocatableOf(node, it) > 0n,
      ),
    ),
  ).sort();
  const [near] = nearNames(resource, offered);
  if (near !== undefined) return [`${near} is offered, and may be what was meant.`];
  return offered.length > 0 ? [`Offered there instead: ${listOf(offered)}.`] : [];
}

/** The kubelet counts a device that its plugin reports in the capacity, and in the allocatable only while healthy. */
function unhealthy(scope: PlacementContext, nodes: readonly NodeInfo[], node: NodeInfo, resource: string): Finding {
  const plugin = findPlugin(resource, node.pods, ({ spec }) => spec);
  const capacity = own(node.node.status?.capacity, resource) ?? '';
  const usual = resource.endsWith('/kvm')
    ? 'The machine needs /dev/kvm: hardware virtualization, or nested virtualization if it is itself a VM.'
    : 'The usual causes are a driver that failed, a hardware fault, or a plugin that has just stopped.';
  const logs = plugin && {
    namespace: namespaceOf(plugin),
    args: ['logs', plugin.metadata.name, '--all-containers', '--tail=50'],
  };
  return NOT_OFFERED_CAUSES.ResourceNotOffered({
    headline: `it requests ${resource}, which ${nodesThat(scope, nodes, HAS)} only in an unhealthy state`,
    culprit: `Resource/${resource}`,
    evidence: [
      `${node.name} has a capacity of ${capacity}, but none is healthy: a plugin has registered the device, and none is allocatable.`,
    ],
    needsNoChange: nodes.length === scope.verdicts.length,
    advice: [
      {
        title: `find out why ${plugin ? qualifiedName(plugin) : 'its device plugin'} holds the device unhealthy`,
        calls: [logs ?? { args: ['describe', 'node', node.name] }],
        notes: [usual],
      },
    ],
  });
}

export function notOffered(scope: PlacementContext, shortages: Alike<'insufficient'>): Finding {
  const [{ node, blocker }] = shortages;
  const { resource } = blocker;
  const nodes = nodesOf(shortages);
  const registered = nodes.filter((one) => amountOf(resource, own(one.node.status?.capacity, resource)) > 0n);
  if (registered[0] && isExtendedResource(resource)) return unhealthy(scope, registered, registered[0], resource);
  const elsewhere = scope.snapshot.nodes.filter((other) => allocatableOf(other.node, resource) > 0n);
  const instead = offeredInstead(scope, nodes, resource);
  const draft = { culprit: `Resource/${resource}` };
  if (elsewhere.length > 0) {
    return NOT_OFFERED_CAUSES.ResourceNotOffered({
      ...draft,
      headline: `it requests ${resource}, which ${nodesThat(scope, nodes, ['does', 'do'])} not offer`,
      evidence: [`Other rules keep it off the nodes that do: ${nameNodes(elsewhere)}.`, ...instead],
    });
  }
  const { evidence, advice } = isExtendedResource(resource)
    ? aboutPlugin(scope, node, resource)
    : { evidence: ['Huge pages must be reserved on the machine before its kubelet starts.'], advice: [] };
  return NOT_OFFERED_CAUSES.ResourceNotOffered({
    ...draft,
    headline: `it requests ${resource}, which no node offers at all`,
    evidence: [...instead, ...evidence],
    advice,
  });
}
