import { own } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { ClaimTemplate, Container, Pod, PodSpec, Requirement, ResourceQuota } from '../model/kube/index.js';
import { containersOf, mapContainers } from '../model/pods.js';
import { amountOf, describeAmount, formatQuantity, milli } from '../model/quantity.js';
import type { CountedObject } from '../model/release.js';
import { podRequests, type Amounts } from '../model/requests.js';
import { meets } from '../model/selectors.js';
import type { Snapshot } from '../model/snapshot.js';
import { classNameOf, defaultClasses, requestedBytes } from '../model/storage.js';
import type { Behaviour } from '../model/versions.js';

/** What a pod is limited to in all, summed as its requests are. */
export function podLimits(spec: PodSpec, behaviour: Behaviour): Amounts {
  const asRequests = <T extends Pick<Container, 'resources'>>(holder: T): T => ({
    ...holder,
    resources: { requests: holder.resources?.limits },
  });
  return podRequests(mapContainers(asRequests(spec), asRequests), behaviour);
}

/** The resource behind a quota's entry: `cpu` for `limits.cpu`. */
export const resourceOf = (entry: string): string => entry.replace(/^(requests|limits)\./, '');

type QuotaScope = Omit<Requirement, 'key'> & { scopeName: string };

/** What one object takes of the quotas of its namespace. */
export interface Charge {
  namespace: string;
  /** As in "… and the pod needs 2". */
  who: string;
  isIn: (scope: QuotaScope) => boolean;
  of: (entry: string) => bigint;
}

const isBestEffort = (spec: PodSpec): boolean =>
  [spec, ...containersOf(spec)].every(({ resources }) =>
    [resources?.requests, resources?.limits].every((list) => milli(list?.cpu) + milli(list?.memory) === 0n),
  );

const looksAcrossNamespaces = ({ affinity }: PodSpec): boolean =>
  [affinity?.podAffinity, affinity?.podAntiAffinity]
    .flatMap((terms) => [
      ...(terms?.requiredDuringSchedulingIgnoredDuringExecution ?? []),
      ...(terms?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map(({ podAffinityTerm }) => podAffinityTerm),
    ])
    .some(({ namespaces = [], namespaceSelector }) => namespaces.length > 0 || namespaceSelector);

const POD_SCOPES: Readonly<Record<string, (spec: PodSpec, scope: QuotaScope) => boolean>> = {
  BestEffort: isBestEffort,
  NotBestEffort: (spec) => !isBestEffort(spec),
  Terminating: (spec) => spec.activeDeadlineSeconds !== undefined,
  NotTerminating: (spec) => spec.activeDeadlineSeconds === undefined,
  CrossNamespacePodAffinity: looksAcrossNamespaces,
  PriorityClass: (spec, scope) => meets({ ...scope, key: '' }, spec.priorityClassName || undefined),
};

/** Of an extended resource, only `requests.` is counted. */
const POD_ENTRY = /^(requests\.|hugepages-|(limits\.)?(cpu|memory|ephemeral-storage)$)/;

export const podCharge = (pod: Pod, { behaviour }: Snapshot): Charge => ({
  namespace: namespaceOf(pod),
  who: 'the pod',
  isIn: (scope) => own(POD_SCOPES, scope.scopeName)?.(pod.spec, scope) ?? false,
  of(entry) {
    if (!POD_ENTRY.test(entry)) return entry === 'pods' || entry === 'count/pods' ? 1n : 0n;
    return (entry.startsWith('limits.') ? podLimits : podRequests)(pod.spec, behaviour).get(resourceOf(entry)) ?? 0n;
  },
});

/** For a claim that is `grownFrom` so many bytes, only the difference. */
export function claimCharge(claim: ClaimTemplate, namespace: string, snapshot: Snapshot, grownFrom?: bigint): Charge {
  const className = classNameOf(claim) ?? defaultClasses(snapshot)[0]?.metadata.name;
  const amounts = {
    'requests.storage': requestedBytes(claim) - (grownFrom ?? 0n),
    persistentvolumeclaims: BigInt(grownFrom === undefined),
  };
  return {
    namespace,
    who: `claim ${claim.metadata?.name ?? ''}`,
    isIn: (scope) =>
      scope.scopeName === 'VolumeAttributesClass' &&
      meets({ ...scope, key: '' }, claim.spec.volumeAttributesClassName || undefined),
    of: (entry) =>
      own(amounts, entry.replace(`${className ?? '?'}.storageclass.storage.k8s.io/`, '').replace('count/', '')) ?? 0n,
  };
}

/** For an object that quotas only count. */
export const countCharge = ({ namespace, counts }: CountedObject): Charge => ({
  namespace,
  who: 'it',
  isIn: () => false,
  of: (entry) => BigInt(own(counts, entry) ?? 0),
});

export const scopesOf = ({ spec }: ResourceQuota): QuotaScope[] => [
  ...(spec?.scopes ?? []).map((scopeName) => ({ scopeName, operator: 'Exists' })),
  ...(spec?.scopeSelector?.matchExpressions ?? []),
];

const quotasFor = ({ namespace, isIn }: Charge, snapshot: Snapshot): ResourceQuota[] =>
  snapshot.list('ResourceQuota', namespace).filter((quota) => scopesOf(quota).every(isIn));

/** Each limit of a quota, and what a new object wants of it. */
const linesOf = ({ metadata, spec, status }: ResourceQuota, charge: Charge) =>
  Object.entries(spec?.hard ?? status?.hard ?? {}).map(([resource, limit]) => {
    const used = amountOf(resourceOf(resource), own(status?.used, resource));
    const hard = amountOf(resourceOf(resource), limit);
    return { quota: metadata.name, resource, wanted: charge.of(resource), used, hard };
  });

export type QuotaLine = ReturnType<typeof linesOf>[number];

export const quotaLines = (charge: Charge, snapshot: Snapshot): QuotaLine[] =>
  quotasFor(charge, snapshot).flatMap((quota) => linesOf(quota, charge));

/** The first limit that the charge would pass. */
export const quotaExcess = (charge: Charge, snapshot: Snapshot): QuotaLine | undefined =>
  quotaLines(charge, snapshot).find(({ wanted, used, hard }) => wanted > 0n && used + wanted > hard);

export function quotaRefusal(charge: Charge, snapshot: Snapshot): string | undefined {
  const excess = quotaExcess(charge, snapshot);
  if (!excess) return undefined;
  const { quota, resource, hard, used, wanted } = excess;
  const show = (amount: bigint): string => describeAmount(resourceOf(resource), amount);
  return `ResourceQuota ${quota} allows ${show(hard)} of ${resource}; ${show(used)} is used and ${charge.who} needs ${show(wanted)}`;
}

/** The cluster once so many such objects have been created, or for a negative number deleted. */
export function charged(charge: Charge, snapshot: Snapshot, copies = 1n): Snapshot {
  const put = quotasFor(charge, snapshot).map((quota) => {
    const used = { ...quota.status?.used };
    for (const line of linesOf(quota, charge))
      used[line.resource] = formatQuantity(resourceOf(line.resource), line.used + copies * line.wanted);
    return { ...quota, status: { ...quota.status, used } };
  });
  return snapshot.with({ put });
}
