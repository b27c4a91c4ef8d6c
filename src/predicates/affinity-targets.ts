// The pods that a term of inter-pod affinity is about, and the domains in which they run.
import { flatten, groupBy, memoize, memoizeByValue, own } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { Labels, Pod, PodAffinityTerm } from '../model/kube/index.js';
import { matchesSelector, requirementsOf } from '../model/selectors.js';
import type { NodeInfo, Snapshot, SnapshotFacts } from '../model/snapshot.js';
import { nodeScan, placedPodSearch, type PodsInDomain } from './caches.js';
import { PASSED } from './predicate.js';

const NAME_LABEL = 'kubernetes.io/metadata.name';

/** A namespace as a term sees it. One that was not read is known by the label that holds its name alone. */
export interface KnownNamespace {
  name: string;
  labels: Labels;
  read: boolean;
}

export function knownNamespace(name: string, snapshot: Snapshot): KnownNamespace {
  const found = snapshot.get('Namespace', name);
  const read = found !== undefined || snapshot.knows('Namespace', undefined, name);
  return { name, labels: { ...found?.metadata.labels, [NAME_LABEL]: name }, read };
}

const needsNamespaceLabels = ({ namespaceSelector = {} }: PodAffinityTerm): boolean =>
  requirementsOf(namespaceSelector).some(({ key }) => key !== NAME_LABEL);

/** Whether a term of `owner` reaches into a namespace. Undefined if that depends on labels that were not read. */
export function reaches(term: PodAffinityTerm, owner: Pod, namespace: KnownNamespace): boolean | undefined {
  const { namespaces = [], namespaceSelector } = term;
  if (!namespaceSelector && namespaces.length === 0) return namespace.name === namespaceOf(owner);
  if (namespaces.includes(namespace.name)) return true;
  if (!namespace.read && needsNamespaceLabels(term)) return undefined;
  return matchesSelector(namespaceSelector, namespace.labels);
}

/** The pods that some of a pod's own terms are about. */
export interface Targets {
  includes: (other: Pod) => boolean;
  /** All that `includes` depends on. */
  question: unknown;
  /** Whether every pod and namespace that could matter was read. */
  allRead: boolean;
}

function targetsAsWritten(term: PodAffinityTerm, pod: Pod, snapshot: Snapshot): Targets {
  const { labelSelector, namespaces = [], namespaceSelector } = term;
  const isReached = memoizeByValue((name: string) => reaches(term, pod, knownNamespace(name, snapshot)) === true);
  const byLabels = needsNamespaceLabels(term);
  const listed = namespaces.length > 0 ? namespaces : [namespaceOf(pod)];
  const selected =
    byLabels && snapshot.list('Namespace').map(({ metadata }) => [metadata.name, isReached(metadata.name)]);
  const knowsPods = namespaceSelector ? snapshot.knows('Pod') : listed.every((name) => snapshot.knows('Pod', name));
  return {
    includes: (other) => matchesSelector(labelSelector, other.metadata.labels) && isReached(namespaceOf(other)),
    question: [labelSelector, namespaceOf(pod), namespaces, namespaceSelector, selected, snapshot.knows('Namespace')],
    allRead: !labelSelector || (knowsPods && snapshot.knows('Node') && (!byLabels || snapshot.knows('Namespace'))),
  };
}

/** Allows for a fault of some releases, which turns `NotIn` and `DoesNotExist` on namespaces into "all namespaces". */
export function targetsOf(term: PodAffinityTerm, pod: Pod, snapshot: Snapshot): Targets {
  const { behaviour } = snapshot;
  const written = targetsAsWritten(term, pod, snapshot);
  const mayBeFaulty = behaviour.negativeNamespaceSelectorsMatchAll && !behaviour.negativeNamespaceSelectorsMended;
  if (!mayBeFaulty || !matchesSelector(term.namespaceSelector, {})) return written;
  // An empty selector means all namespaces in every release.
  if (requirementsOf(term.namespaceSelector ?? {}).length === 0) return written;
  const widened = targetsAsWritten({ ...term, namespaceSelector: {} }, pod, snapshot);
  if (!behaviour.negativeNamespaceSelectorsInDoubt) return widened;
  const isDisputed = (other: Pod): boolean => widened.includes(other) && !written.includes(other);
  const disputedOn = placedPodSearch(['disputed', written.question], isDisputed);
  const matters = isDisputed(pod) || snapshot.nodes.some((node) => disputedOn(node).length > 0);
  return { ...written, allRead: written.allRead && !matters };
}

const scanTargets = nodeScan<PodsInDomain>();

const byDomain = memoize((found: readonly PodsInDomain[]): ReadonlyMap<string, readonly Pod[]> => {
  const podsOf = (nodes: [PodsInDomain, ...PodsInDomain[]]) =>
    nodes.length === 1 ? nodes[0].pods : flatten(nodes.map(({ pods }) => pods));
  return new Map([...groupBy(found, ({ domain }) => domain)].map(([domain, nodes]) => [domain, podsOf(nodes)]));
});

/** The placed targets, by their node's value of a topology key. */
export function targetsByDomain({ includes, question }: Targets, topologyKey: string, snapshot: Snapshot) {
  const targetsOn = placedPodSearch(['affinity', question], includes);
  const found = scanTargets(snapshot, [question, topologyKey], (node) => {
    const domain = own(node.labels, topologyKey);
    const pods = targetsOn(node);
    return domain !== undefined && pods.length > 0 ? { domain, pods } : undefined;
  });
  return byDomain(found);
}

/** By topology key and value: the one node that has had it in any changed copy of a snapshot, or `''` if several have. */
const holdersSeen = memoize<SnapshotFacts, (topologyKey: string) => Map<string | undefined, string>>(() =>
  memoizeByValue(() => new Map<string | undefined, string>()),
);
const scanHolders = nodeScan<never>();

/** For each value of the key that only one node has, such as a hostname, that node. */
export function soleNodeByDomain(topologyKey: string, snapshot: Snapshot): (domain?: string) => NodeInfo | undefined {
  const holders = holdersSeen(snapshot.facts)(topologyKey);
  scanHolders(snapshot, topologyKey, ({ name, labels }) => {
    const domain = own(labels, topologyKey);
    holders.set(domain, (holders.get(domain) ?? name) === name ? name : '');
    return undefined;
  });
  return (domain) => {
    const node = snapshot.node(holders.get(domain) ?? '');
    return node && own(node.labels, topologyKey) === domain ? node : undefined;
  };
}

/** The placed targets of one domain. A replay prepares a filter for each pod, and most take the first node tried. */
export function targetsInDomain(targets: Targets, topologyKey: string, snapshot: Snapshot) {
  const targetsOn = placedPodSearch(['affinity', targets.question], targets.includes);
  const soleNodeIn = soleNodeByDomain(topologyKey, snapshot);
  let all: ReadonlyMap<string, readonly Pod[]> | undefined;
  return (domain: string): readonly Pod[] => {
    const node = soleNodeIn(domain);
    return node ? targetsOn(node) : ((all ??= targetsByDomain(targets, topologyKey, snapshot)).get(domain) ?? PASSED);
  };
}
