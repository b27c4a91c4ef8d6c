// What quotas and LimitRanges allow a new pod or claim.
import { own, sortBy } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type {
  ClaimTemplate,
  Container,
  PersistentVolumeClaim,
  Pod,
  PodSpec,
  ResourceQuota,
} from '../model/kube/index.js';
import { containersOf } from '../model/pods.js';
import { amountOf, describeAmount, formatQuantity } from '../model/quantity.js';
import { podRequests, type Amounts } from '../model/requests.js';
import { meets } from '../model/selectors.js';
import type { Snapshot } from '../model/snapshot.js';
import { classNameOf, defaultClasses, requestedBytes } from '../model/storage.js';
import type { Behaviour } from '../model/versions.js';
import { limitsFor } from './admission.js';

/** What a pod is limited to in all, summed as its requests are. */
export function podLimits(spec: PodSpec, behaviour: Behaviour): Amounts {
  const asRequests = <T extends Pick<Container, 'resources'>>(holder: T): T => ({
    ...holder,
    resources: { requests: holder.resources?.limits },
  });
  const containers = spec.containers.map(asRequests);
  return podRequests(
    { ...asRequests(spec), containers, initContainers: spec.initContainers?.map(asRequests) },
    behaviour,
  );
}

const isBestEffort = (spec: PodSpec): boolean =>
  [spec, ...containersOf(spec)].every(({ resources }) =>
    Object.keys({ ...resources?.requests, ...resources?.limits }).every((name) => name !== 'cpu' && name !== 'memory'),
  );

/** A scope that cannot be judged from the fields at hand is taken to apply, which errs toward refusal. */
function appliesTo({ spec }: ResourceQuota, pod: Pod): boolean {
  const scopes = [
    ...(spec?.scopes ?? []).map((scopeName) => ({ scopeName, operator: 'Exists' })),
    ...(spec?.scopeSelector?.matchExpressions ?? []),
  ];
  return scopes.every((scope) => {
    if (scope.scopeName === 'PriorityClass')
      return meets({ ...scope, key: '' }, pod.spec.priorityClassName || undefined);
    if (scope.scopeName.endsWith('BestEffort')) return isBestEffort(pod.spec) === (scope.scopeName === 'BestEffort');
    return scope.scopeName !== 'Terminating';
  });
}

/** The resource behind a quota's entry: `cpu` for `limits.cpu`. */
export const resourceOf = (entry: string): string => entry.replace(/^(requests|limits)\./, '');

function charge(entry: string, { spec }: Pod, behaviour: Behaviour): bigint {
  if (entry === 'pods' || entry === 'count/pods') return 1n;
  return (entry.startsWith('limits.') ? podLimits : podRequests)(spec, behaviour).get(resourceOf(entry)) ?? 0n;
}

const hardOf = (quota: ResourceQuota): [string, string][] =>
  Object.entries(quota.spec?.hard ?? quota.status?.hard ?? {});
const usedOf = (quota: ResourceQuota, entry: string): bigint =>
  amountOf(resourceOf(entry), own(quota.status?.used, entry));
const quotasOf = (pod: Pod, snapshot: Snapshot): ResourceQuota[] =>
  snapshot.list('ResourceQuota', namespaceOf(pod)).filter((quota) => appliesTo(quota, pod));

/** A quota on CPU or memory makes every container state it. */
function leavesOut(entry: string, spec: PodSpec): Container | undefined {
  const resource = resourceOf(entry);
  const side = entry.startsWith('limits.') ? 'limits' : 'requests';
  if ((resource !== 'cpu' && resource !== 'memory') || spec.resources) return undefined;
  return containersOf(spec).find(({ resources }) => resources?.[side]?.[resource] === undefined);
}

/** Why a quota would refuse one more such pod. */
export function quotaRefusal(pod: Pod, snapshot: Snapshot): string | undefined {
  const behaviour = snapshot.behaviour;
  for (const quota of quotasOf(pod, snapshot)) {
    for (const [entry, hard] of hardOf(quota)) {
      const silent = leavesOut(entry, pod.spec);
      if (silent) return `ResourceQuota ${quota.metadata.name} needs container ${silent.name} to set ${entry}`;
      const [wanted, used] = [charge(entry, pod, behaviour), usedOf(quota, entry)];
      if (wanted === 0n || used + wanted <= amountOf(resourceOf(entry), hard)) continue;
      const show = (amount: bigint): string => describeAmount(resourceOf(entry), amount);
      return `ResourceQuota ${quota.metadata.name} allows ${hard} of ${entry}; ${show(used)} is used and the pod needs ${show(wanted)}`;
    }
  }
  return undefined;
}

/** The pod's quotas once so many copies have been created, or for a negative number deleted. */
export function chargedQuotas(pod: Pod, copies: bigint, snapshot: Snapshot): ResourceQuota[] {
  const behaviour = snapshot.behaviour;
  return quotasOf(pod, snapshot).map((quota) => {
    const used = hardOf(quota).map(([entry]) => {
      const amount = usedOf(quota, entry) + copies * charge(entry, pod, behaviour);
      return [entry, formatQuantity(resourceOf(entry), amount)] as const;
    });
    return { ...quota, status: { ...quota.status, used: { ...quota.status?.used, ...Object.fromEntries(used) } } };
  });
}

// What quotas and LimitRanges allow a new claim.

export interface QuotaExcess {
  quota: string;
  resource: string;
  wanted: bigint;
  used: bigint;
  hard: bigint;
}

function chargesOf(claim: ClaimTemplate, snapshot: Snapshot): Map<string, bigint> {
  const className = classNameOf(claim) ?? defaultClasses(snapshot)[0]?.metadata.name;
  const charges = ['', ...(className ? [`${className}.storageclass.storage.k8s.io/`] : [])].flatMap((prefix) => [
    [`${prefix}requests.storage`, requestedBytes(claim)] as const,
    [`${prefix}persistentvolumeclaims`, 1n] as const,
  ]);
  return new Map([...charges, ['count/persistentvolumeclaims', 1n]]);
}

/** The first limit of a quota that one more claim would pass. */
export function claimExcess(claim: ClaimTemplate, namespace: string, snapshot: Snapshot): QuotaExcess | undefined {
  const charges = chargesOf(claim, snapshot);
  for (const { metadata, spec, status } of sortBy(
    snapshot.list('ResourceQuota', namespace),
    (it) => it.metadata.name,
  )) {
    for (const [resource, wanted] of charges) {
      const limit = own(status?.hard ?? spec?.hard, resource);
      const [hard, used] = [amountOf(resource, limit), amountOf(resource, own(status?.used, resource))];
      if (limit !== undefined && used + wanted > hard) return { quota: metadata.name, resource, wanted, used, hard };
    }
  }
  return undefined;
}

/** Why a quota would refuse a new claim. */
export function claimRefusal(claim: PersistentVolumeClaim, snapshot: Snapshot): string | undefined {
  const excess = claimExcess(claim, namespaceOf(claim), snapshot);
  if (!excess) return undefined;
  const { quota, resource, hard, used, wanted } = excess;
  const show = (amount: bigint): string => describeAmount(resource, amount);
  return `ResourceQuota ${quota} allows ${show(hard)} of ${resource}; ${show(used)} is used and claim ${claim.metadata.name} needs ${show(wanted)}`;
}

/** The namespace's quotas once the claim has been created. */
export const chargedForClaim = (claim: PersistentVolumeClaim, snapshot: Snapshot): ResourceQuota[] =>
  snapshot.list('ResourceQuota', namespaceOf(claim)).map((quota) => {
    const charged = [...chargesOf(claim, snapshot)].map(
      ([resource, wanted]) =>
        [resource, formatQuantity(resource, amountOf(resource, own(quota.status?.used, resource)) + wanted)] as const,
    );
    return { ...quota, status: { ...quota.status, used: { ...quota.status?.used, ...Object.fromEntries(charged) } } };
  });

/** A quota gives back what a deleted claim used only after a moment, so the one that replaces it must fit beside it. */
export const admitsClaim = (claim: ClaimTemplate, namespace: string, snapshot: Snapshot): boolean =>
  !claimExcess(claim, namespace, snapshot) &&
  limitsFor('PersistentVolumeClaim', namespace, snapshot).every(
    ({ min, max }) =>
      requestedBytes(claim) >= amountOf('storage', min?.storage) &&
      (max?.storage === undefined || requestedBytes(claim) <= amountOf('storage', max.storage)),
  );
