import { own } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { LimitRangeItem, Pod, PodSpec, ResourceList, Resources, Workload } from '../model/kube/index.js';
import { ownersOf } from '../model/owners.js';
import { containersOf } from '../model/pods.js';
import { formatQuantity, milli } from '../model/quantity.js';
import { podRequests, type Amounts } from '../model/requests.js';
import { hasLabels } from '../model/selectors.js';
import type { Snapshot } from '../model/snapshot.js';
import { POD_SECURITY_ENFORCE } from '../model/well-known-labels.js';
import { lastFailure } from '../model/workload-status.js';
import { limitsFor, SYSTEM_PRIORITIES } from './admission.js';
import { podLimits, quotaRefusal } from './quota.js';
import { replicaSetsOf } from './revisions.js';

function* rangeViolations({ requests, limits }: Resources, range: LimitRangeItem): Generator<string> {
  for (const [resource, min] of Object.entries(range.min ?? {})) {
    if (milli(own(requests, resource)) < milli(min)) yield `a ${resource} request of at least ${min}`;
  }
  for (const [resource, max] of Object.entries(range.max ?? {})) {
    const limit = own(limits, resource);
    if (limit === undefined || milli(limit) > milli(max)) yield `a ${resource} limit of at most ${max}`;
  }
  for (const [resource, ratio] of Object.entries(range.maxLimitRequestRatio ?? {})) {
    const [request, limit] = [milli(own(requests, resource)), milli(own(limits, resource))];
    if (limit === 0n || limit * 1000n > request * milli(ratio))
      yield `a ${resource} limit of at most ${ratio} times its request`;
  }
}

const asList = (amounts: Amounts): ResourceList =>
  Object.fromEntries([...amounts].map(([resource, amount]) => [resource, formatQuantity(resource, amount)]));

function* resourceRefusals(pod: Pod, snapshot: Snapshot): Generator<string> {
  const { spec } = pod;
  const behaviour = snapshot.behaviour;
  const containers = containersOf(spec);
  for (const { name, resources = {} } of containers) {
    for (const [resource, limit] of Object.entries(resources.limits ?? {})) {
      if (milli(own(resources.requests, resource)) > milli(limit))
        yield `container ${name} requests more ${resource} than its limit of ${limit}`;
    }
  }
  if (snapshot.list('LimitRange', namespaceOf(pod)).length === 0) return;
  const total = { requests: asList(podRequests(spec, behaviour)), limits: asList(podLimits(spec, behaviour)) };
  const subjects = [
    ...containers.map(({ name, resources = {} }) => ({ type: 'Container', who: `container ${name}`, resources })),
    { type: 'Pod', who: 'the pod', resources: total },
  ];
  for (const { type, who, resources } of subjects) {
    for (const range of limitsFor(type, namespaceOf(pod), snapshot)) {
      for (const need of rangeViolations(resources, range))
        yield `LimitRange ${range.name} needs ${who} to have ${need}`;
    }
  }
}

function* classRefusals(
  { priorityClassName, runtimeClassName, nodeSelector }: PodSpec,
  snapshot: Snapshot,
): Generator<string> {
  const lacks = (kind: 'PriorityClass' | 'RuntimeClass', name: string): boolean =>
    snapshot.knows(kind, undefined, name) && !snapshot.get(kind, name);
  if (priorityClassName && !SYSTEM_PRIORITIES.has(priorityClassName) && lacks('PriorityClass', priorityClassName)) {
    yield `there is no PriorityClass ${priorityClassName}`;
  }
  if (!runtimeClassName) return;
  if (lacks('RuntimeClass', runtimeClassName)) yield `there is no RuntimeClass ${runtimeClassName}`;
  if (!hasLabels(snapshot.get('RuntimeClass', runtimeClassName)?.scheduling?.nodeSelector, nodeSelector)) {
    yield `its nodeSelector contradicts that of RuntimeClass ${runtimeClassName}`;
  }
}

/** Of what Pod Security forbids, only this is among the fields that are read. */
export const usesHost = (spec: PodSpec): boolean =>
  spec.hostNetwork === true ||
  (spec.volumes ?? []).some(({ hostPath }) => hostPath) ||
  containersOf(spec).some(({ ports = [] }) => ports.some(({ hostPort }) => hostPort));

function podSecurityRefusal(pod: Pod, snapshot: Snapshot): string | undefined {
  const level = own(snapshot.get('Namespace', namespaceOf(pod))?.metadata.labels, POD_SECURITY_ENFORCE);
  return (level === 'baseline' || level === 'restricted') && usesHost(pod.spec)
    ? `its namespace enforces the Pod Security level ${level}, which forbids the host's network, ports and paths`
    : undefined;
}

/** Refusals that `admissionRefusal` works out afresh, and those that are no verdict on the pod. */
const JUDGED_AFRESH =
  /(exceeded|failed) quota|insufficient quota|usage per (Container|Pod)|limit to request|must be less than or equal to|PriorityClass|RuntimeClass|persistentvolumeclaims?|already exists|being deleted/i;

/**
 * A refusal that the controller is meeting now, for a reason that no replay can judge. It holds for a template that
 * the replay has edited too, but not for another revision's, unless a webhook is down.
 */
export function ongoingRefusal(controller: Workload, now: Snapshot, start: Snapshot): string | undefined {
  const atStart = ({ kind, metadata }: Workload): Workload | undefined =>
    start.get(kind, metadata.name, metadata.namespace);
  const [above] = ownersOf(controller, now).chain;
  const deployment = above?.kind === 'Deployment' ? atStart(above) : undefined;
  const sets = deployment?.kind === 'Deployment' ? replicaSetsOf(deployment, start) : [];
  const failureOf = (maker: Workload | undefined): string | undefined => maker && lastFailure(maker, maker, start);
  const failure =
    failureOf(atStart(controller) ?? sets.at(-1)) ??
    sets.map(failureOf).find((message) => message?.includes('failed calling webhook'));
  return failure === undefined || JUDGED_AFRESH.test(failure) ? undefined : failure.replace(/^Error creating: /, '');
}

/** Why the API server would refuse to create an admitted pod, as far as its built-in checks go. */
export function admissionRefusal(pod: Pod, snapshot: Snapshot): string | undefined {
  const [refusal] = [...classRefusals(pod.spec, snapshot), ...resourceRefusals(pod, snapshot)];
  return refusal ?? podSecurityRefusal(pod, snapshot) ?? quotaRefusal(pod, snapshot);
}
