// What quotas and LimitRanges allow a new claim.
import { own, sortBy } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { ClaimTemplate, PersistentVolumeClaim, ResourceQuota } from '../model/kube/index.js';
import { amountOf, describeAmount, formatQuantity } from '../model/quantity.js';
import type { Snapshot } from '../model/snapshot.js';
import { classNameOf, defaultClasses, requestedBytes } from '../model/storage.js';
import { limitsFor } from './admission.js';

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
