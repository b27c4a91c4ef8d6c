// What the API server and the platform add to an object as it is created. Webhooks are not run.
import { own, sortBy } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type {
  Container,
  Labels,
  LimitRangeItem,
  PersistentVolumeClaim,
  Pod,
  PodAffinity,
  PodAffinityTerm,
  PodSpec,
  Requirement,
  Toleration,
} from '../model/kube/index.js';
import { asSimulated, DEFAULT_SCHEDULER, mapContainers, REQUIRED } from '../model/pods.js';
import { formatQuantity } from '../model/quantity.js';
import { podRequests } from '../model/requests.js';
import type { Snapshot } from '../model/snapshot.js';
import { classNameOf, defaultClasses } from '../model/storage.js';
import { isTolerated } from '../model/taints.js';
import type { Behaviour } from '../model/versions.js';
import { namespaceSelector, resourceTolerations } from './platform.js';

/** The namespace's limits for one type of thing, such as `Container`, each with its LimitRange's name. */
export const limitsFor = (type: string, namespace: string, snapshot: Snapshot): (LimitRangeItem & { name: string })[] =>
  snapshot
    .list('LimitRange', namespace)
    .flatMap(({ metadata, spec }) => (spec?.limits ?? []).map((item) => ({ ...item, name: metadata.name })))
    .filter((item) => item.type === type);

function withContainerDefaults(spec: PodSpec, ranges: readonly LimitRangeItem[]): PodSpec {
  const fill = ({ resources, ports, ...container }: Container): Container => {
    let [requests, limits] = [{ ...resources?.limits, ...resources?.requests }, { ...resources?.limits }];
    for (const range of ranges) {
      requests = { ...range.min, ...range.max, ...range.default, ...range.defaultRequest, ...requests };
      limits = { ...range.max, ...range.default, ...limits };
    }
    if (spec.hostNetwork) ports = ports?.map((port) => ({ ...port, hostPort: port.hostPort || port.containerPort }));
    return { ...container, resources: { requests, limits }, ports };
  };
  return mapContainers(spec, fill);
}

/** A pod-level limit makes a pod-level request of what the containers ask for, or else of the limit itself. */
function withPodLevelRequests(spec: PodSpec, behaviour: Behaviour): PodSpec {
  const { limits, requests } = spec.resources ?? {};
  // From 1.37 a pod-level request has the others filled in too.
  if (Object.keys({ ...limits, ...(behaviour.podLevelDefaultsLast && requests) }).length === 0) return spec;
  const ofContainers = [...podRequests({ ...spec, resources: undefined, overhead: undefined }, behaviour)]
    .filter(([resource]) => resource === 'cpu' || resource === 'memory')
    .map(([resource, amount]) => [resource, formatQuantity(resource, amount)] as const);
  return { ...spec, resources: { limits, requests: { ...limits, ...Object.fromEntries(ofContainers), ...requests } } };
}

/** The pod's own selector wins. */
function constrained(spec: PodSpec, selector: Labels = {}, tolerations: readonly Toleration[] = []): PodSpec {
  const nodeSelector = Object.keys(selector).length > 0 ? { ...selector, ...spec.nodeSelector } : spec.nodeSelector;
  return { ...spec, nodeSelector, tolerations: [...(spec.tolerations ?? []), ...tolerations] };
}

function withRuntimeClass(spec: PodSpec, snapshot: Snapshot): PodSpec {
  const runtimeClass = snapshot.get('RuntimeClass', spec.runtimeClassName ?? '');
  if (!runtimeClass) return spec;
  const { scheduling, overhead } = runtimeClass;
  return constrained({ ...spec, overhead: overhead?.podFixed }, scheduling?.nodeSelector, scheduling?.tolerations);
}

const defaultTolerations = ({ tolerations }: PodSpec): Toleration[] =>
  ['node.kubernetes.io/not-ready', 'node.kubernetes.io/unreachable']
    .filter((key) => !isTolerated({ key, effect: 'NoExecute' }, tolerations))
    .map((key) => ({ key, operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 300 }));

/** Every cluster has these, even when a dump leaves them out. */
export const SYSTEM_PRIORITIES = new Map([
  ['system-cluster-critical', 2_000_000_000],
  ['system-node-critical', 2_000_001_000],
]);

function withPriority(spec: PodSpec, snapshot: Snapshot): PodSpec {
  const defaults = snapshot.list('PriorityClass').filter(({ globalDefault }) => globalDefault);
  const name = spec.priorityClassName || sortBy(defaults, ({ value }) => value)[0]?.metadata.name;
  const { value, preemptionPolicy = spec.preemptionPolicy } = snapshot.get('PriorityClass', name ?? '') ?? {};
  const priority = value ?? SYSTEM_PRIORITIES.get(name ?? '') ?? spec.priority ?? 0;
  return { ...spec, priorityClassName: name, priority, preemptionPolicy };
}

type Keyed = Pick<PodAffinityTerm, 'labelSelector' | 'matchLabelKeys' | 'mismatchLabelKeys'>;

type Rewrite = <T extends Keyed>(term: T) => T;

function rewriteTerms(spec: PodSpec, inAffinity: Rewrite, inSpread: Rewrite): PodSpec {
  const rewritten = (terms: PodAffinity | undefined): PodAffinity | undefined =>
    terms && {
      [REQUIRED]: terms[REQUIRED]?.map(inAffinity),
      preferredDuringSchedulingIgnoredDuringExecution: terms.preferredDuringSchedulingIgnoredDuringExecution?.map(
        (preference) => ({ ...preference, podAffinityTerm: inAffinity(preference.podAffinityTerm) }),
      ),
    };
  const [podAffinity, podAntiAffinity] = [spec.affinity?.podAffinity, spec.affinity?.podAntiAffinity].map(rewritten);
  const affinity = spec.affinity && { ...spec.affinity, podAffinity, podAntiAffinity };
  return { ...spec, affinity, topologySpreadConstraints: spec.topologySpreadConstraints?.map(inSpread) };
}

/** The API server writes a pod's `matchLabelKeys` into its selectors, and refuses a pod in which that is already done. */
export function mergeLabelKeys(spec: PodSpec, labels: Labels | undefined, behaviour: Behaviour): PodSpec {
  const impliedBy = (operator: string, keys: readonly string[] = []): Requirement[] =>
    keys.flatMap((key) => {
      const value = own(labels, key);
      return value === undefined ? [] : { key, operator, values: [value] };
    });
  const merge: Rewrite = (term) => {
    const implied = [...impliedBy('In', term.matchLabelKeys), ...impliedBy('NotIn', term.mismatchLabelKeys)];
    if (!term.labelSelector || implied.length === 0) return term;
    const matchExpressions = [...(term.labelSelector.matchExpressions ?? []), ...implied];
    return { ...term, labelSelector: { ...term.labelSelector, matchExpressions } };
  };
  const mergeIf = (isOn: boolean): Rewrite => (isOn ? merge : (term) => term);
  return rewriteTerms(spec, mergeIf(behaviour.mergesAffinityLabelKeys), mergeIf(behaviour.mergesSpreadLabelKeys));
}

/** The spec as it was submitted. */
export function unmergeLabelKeys(spec: PodSpec): PodSpec {
  const unmerge: Rewrite = (term) => {
    const { matchExpressions = [], ...rest } = term.labelSelector ?? {};
    const wasMerged = ({ key, operator, values }: Requirement): boolean =>
      values?.length === 1 &&
      (operator === 'In' ? term.matchLabelKeys : term.mismatchLabelKeys)?.includes(key) === true;
    const written = matchExpressions.filter((requirement) => !wasMerged(requirement));
    if (written.length === matchExpressions.length) return term;
    return { ...term, labelSelector: written.length > 0 ? { ...rest, matchExpressions: written } : rest };
  };
  return rewriteTerms(spec, unmerge, unmerge);
}

/** The pod as the API server would store it. Admitting it again changes nothing that matters. */
export function admit(pod: Pod, snapshot: Snapshot): Pod {
  const [{ behaviour }, namespace] = [snapshot, namespaceOf(pod)];
  let spec = withContainerDefaults({ ...pod.spec, schedulerName: pod.spec.schedulerName || DEFAULT_SCHEDULER }, []);
  if (!behaviour.podLevelDefaultsLast) spec = withPodLevelRequests(spec, behaviour);
  spec = withContainerDefaults(spec, limitsFor('Container', namespace, snapshot));
  if (behaviour.podLevelDefaultsLast) spec = withPodLevelRequests(spec, behaviour);
  spec = withRuntimeClass(withPriority(constrained(spec, {}, defaultTolerations(spec)), snapshot), snapshot);
  spec = constrained(spec, namespaceSelector(namespace, snapshot), resourceTolerations(spec, snapshot));
  spec = mergeLabelKeys(unmergeLabelKeys(spec), pod.metadata.labels, behaviour);
  return { ...pod, spec, status: { phase: 'Pending' } };
}

/** A new claim gets the default class if it names none. */
export function admitClaim(claim: PersistentVolumeClaim, snapshot: Snapshot): PersistentVolumeClaim {
  const storageClassName = classNameOf(claim) ?? defaultClasses(snapshot)[0]?.metadata.name;
  const status = claim.status ?? { phase: 'Pending' };
  return { ...claim, metadata: asSimulated(claim.metadata), spec: { ...claim.spec, storageClassName }, status };
}
