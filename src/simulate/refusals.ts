import { own } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { LimitRangeItem, Pod, PodSpec, ResourceList, Resources } from '../model/kube/index.js';
import { containersOf } from '../model/pods.js';
import { formatQuantity, milli } from '../model/quantity.js';
import { podRequests, type Amounts } from '../model/requests.js';
import { hasLabels } from '../model/selectors.js';
import type { Snapshot } from '../model/snapshot.js';
import { behaviourOf } from '../model/versions.js';
import { limitsFor, SYSTEM_PRIORITIES } from './admission.js';
import { podLimits, quotaRefusal } from './quota.js';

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
  const behaviour = behaviourOf(snapshot.facts.serverVersion);
  const total = { requests: asList(podRequests(spec, behaviour)), limits: asList(podLimits(spec, behaviour)) };
  const containers = containersOf(spec);
  for (const { name, resources = {} } of containers) {
    for (const [resource, limit] of Object.entries(resources.limits ?? {})) {
      if (milli(own(resources.requests, resource)) > milli(limit))
        yield `container ${name} requests more ${resource} than its limit of ${limit}`;
    }
  }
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

/** Why the API server would refuse to create an admitted pod, as far as its built-in checks go. */
export function admissionRefusal(pod: Pod, snapshot: Snapshot): string | undefined {
  const [refusal] = [...classRefusals(pod.spec, snapshot), ...resourceRefusals(pod, snapshot)];
  return refusal ?? quotaRefusal(pod, snapshot);
}
