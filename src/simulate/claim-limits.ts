// What quotas and LimitRanges allow a new claim.
import { own, sortBy } from '../model/collections.js';
import type { ClaimTemplate } from '../model/kube/index.js';
import { amountOf } from '../model/quantity.js';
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

/** A quota gives back what a deleted claim used only after a moment, so the one that replaces it must fit beside it. */
export const admitsClaim = (claim: ClaimTemplate, namespace: string, snapshot: Snapshot): boolean =>
  !claimExcess(claim, namespace, snapshot) &&
  limitsFor('PersistentVolumeClaim', namespace, snapshot).every(
    ({ min, max }) =>
      requestedBytes(claim) >= amountOf('storage', min?.storage) &&
      (max?.storage === undefined || requestedBytes(claim) <= amountOf('storage', max.storage)),
  );
