import { memoize } from '../model/collections.js';
import type { EditOf } from '../model/edit.js';
import type { KubeObject } from '../model/kinds.js';
import type { Node, Pod } from '../model/kube/index.js';
import { ownersOf } from '../model/owners.js';
import { controllerOf, isTerminating } from '../model/pods.js';
import { asSimulated } from '../model/simulated.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { managedTaintPurpose } from '../model/taints.js';
import { HOSTNAME } from '../model/well-known-labels.js';
import { devicesOfCopy } from '../predicates/dynamic-resources/index.js';

/** Mirror pods, and those of DaemonSets that are not at hand to make their own. */
const comesWithNode = (pod: Pod, snapshot: Snapshot): boolean =>
  ['Node', 'DaemonSet'].includes(controllerOf(pod)?.kind ?? '') && !ownersOf(pod, snapshot).top && !isTerminating(pod);

/** A healthy copy: without the taints that controllers manage, and with its own name in labels that name the machine. */
function copyOfNode(
  { node, labels, name: sample }: NodeInfo,
  name: string,
  overrides?: Node['metadata']['labels'],
): Node {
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

/** The search for a count asks for the same copies in replay after replay, and what is cached on them is kept too. */
const plainCopiesOf = memoize((sample: NodeInfo) => {
  const copies = new Map<string, Node>();
  return (name: string): Node => {
    const copy = copies.get(name) ?? copyOfNode(sample, name);
    copies.set(name, copy);
    return copy;
  };
});

/** The nodes, and what each starts with. */
export function newNodes({ like, count, labels }: EditOf<'addNodes'>, snapshot: Snapshot): KubeObject[] {
  const [sample, csiNode] = [snapshot.node(like), snapshot.get('CSINode', like)];
  if (!sample) return [];
  const residents = sample.pods.filter((pod) => comesWithNode(pod, snapshot));
  return Array.from({ length: count }, (_, index) => `${like}-new-${snapshot.nodes.length + index}`).flatMap((name) => [
    labels ? copyOfNode(sample, name, labels) : plainCopiesOf(sample)(name),
    ...(csiNode ? [{ ...csiNode, metadata: { ...csiNode.metadata, name } }] : []),
    ...devicesOfCopy(sample, name, snapshot),
    ...residents.map((pod) => ({
      ...pod,
      metadata: asSimulated({ ...pod.metadata, name: `${pod.metadata.name}-${name}` }),
      spec: { ...pod.spec, nodeName: name },
    })),
  ]);
}
