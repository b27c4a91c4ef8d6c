import { own } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Labels, Pod, PodAffinityTerm } from '../../model/kube/index.js';
import { matchesSelector, requirementsOf } from '../../model/selectors.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';
import { behaviourOf } from '../../model/versions.js';
import { placedPodSearch } from '../placed-pods.js';
import { PASSED } from '../predicate.js';
import { questionCache } from '../question-cache.js';

const NAME_LABEL = 'kubernetes.io/metadata.name';

export const requiredTerms = (pod: Pod, kind: 'podAffinity' | 'podAntiAffinity'): readonly PodAffinityTerm[] =>
  pod.spec.affinity?.[kind]?.requiredDuringSchedulingIgnoredDuringExecution ?? PASSED;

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

/** A fault of some releases turns a pod's own `NotIn` or `DoesNotExist` on namespaces into "all namespaces". */
function asApplied(term: PodAffinityTerm, snapshot: Snapshot): PodAffinityTerm {
  const { negativeNamespaceSelectorsMatchAll } = behaviourOf(snapshot.facts.serverVersion);
  const matchesAll = negativeNamespaceSelectorsMatchAll && matchesSelector(term.namespaceSelector, {});
  return matchesAll ? { ...term, namespaceSelector: {} } : term;
}

export function targetsOf(written: PodAffinityTerm, pod: Pod, snapshot: Snapshot): Targets {
  const term = asApplied(written, snapshot);
  const { labelSelector, namespaces = [], namespaceSelector } = term;
  const reached = new Map<string, boolean>();
  const isReached = (name: string): boolean => {
    if (!reached.has(name)) reached.set(name, reaches(term, pod, knownNamespace(name, snapshot)) === true);
    return reached.get(name) === true;
  };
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

const groupings = questionCache<readonly NodeInfo[], ReadonlyMap<string, readonly Pod[]>>();

/** The placed targets, by their node's value of a topology key. */
export function targetsByDomain(
  { includes, question }: Targets,
  topologyKey: string,
  snapshot: Snapshot,
): ReadonlyMap<string, readonly Pod[]> {
  const targetsOn = placedPodSearch(['affinity', question], includes);
  return groupings([question, topologyKey], (nodes) => {
    const domains = new Map<string, Pod[]>();
    for (const node of nodes) {
      const found = targetsOn(node);
      const domain = found.length > 0 ? own(node.labels, topologyKey) : undefined;
      if (domain === undefined) continue;
      const pods = domains.get(domain);
      if (pods) pods.push(...found);
      else domains.set(domain, [...found]);
    }
    return domains;
  })(snapshot.nodes);
}
