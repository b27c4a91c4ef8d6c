import type { AdmissionRefusal } from '../../events/failed-create.js';
import { own } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import { podsOf, templateOf } from '../../model/owners.js';
import { count, listOf } from '../../model/prose.js';
import { amountOf, describeAmount, formatQuantity } from '../../model/quantity.js';
import { resourceOf } from '../../simulate/quota.js';
import { defineCauses, type Advice } from '../finding.js';
import { RETRY_NOTE, type MissingPodsCause, type ShortWorkload } from './cause.js';

export const QUOTA_CAUSES = defineCauses('workloads', {
  /**
   * A ResourceQuota has no room for another pod. The report shows what is used, allowed and needed, by the quota's
   * present status, and says to wait if there is room by now. Raise the quota, ask for less, or let a rollout go
   * without a surge.
   */
  QuotaExceeded: { overResourceLimit: true },
  /**
   * The cluster, as on GKE, admits a critical PriorityClass only where a ResourceQuota covers it. Add one, or drop
   * the class.
   */
  PriorityClassNeedsQuota: {},
});

/** A rollout that surges needs quota for old and new pods at once. */
function rolloutAdvice({ workload, shortfall, snapshot }: ShortWorkload): Advice[] {
  if (workload.kind !== 'Deployment' || podsOf(workload, snapshot).length <= shortfall.have) return [];
  const strategy = { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } };
  return [
    {
      title: 'let the rollout remove an old pod before it adds a new one',
      notes: ['Old pods hold part of the quota. One replica fewer will serve during each step.'],
      edits: [{ type: 'merge', object: workload, patch: { spec: { strategy } } }],
    },
  ];
}

export function quotaExceeded(
  refusal: Extract<AdmissionRefusal, { by: 'quota' }>,
  refused: ShortWorkload,
): MissingPodsCause {
  const { workload, shortfall, snapshot } = refused;
  const namespace = namespaceOf(workload);
  const now = snapshot.get('ResourceQuota', refusal.quota, namespace)?.status;
  const lines = [...refusal.requested].map(([key, requested]) => {
    const amount = (quantity: string | undefined): bigint => amountOf(resourceOf(key), quantity);
    const used = amount(own(now?.used, key) ?? refusal.used.get(key));
    return { key, wanted: amount(requested), used, hard: amount(own(now?.hard, key) ?? refusal.limited.get(key)) };
  });
  const exceeded = lines.filter(({ wanted, used, hard }) => used + wanted > hard);
  const missing = shortfall.wanted - shortfall.have;
  const enough = exceeded.map(
    ({ key, wanted, used }) => [key, formatQuantity(resourceOf(key), used + BigInt(missing) * wanted)] as const,
  );
  const account = {
    cause: QUOTA_CAUSES.QuotaExceeded,
    culprit: `ResourceQuota/${namespace}/${refusal.quota}`,
    evidence: lines.map(({ key, wanted, used, hard }) => {
      const show = (amount: bigint): string => describeAmount(resourceOf(key), amount);
      return `${key}: ${show(used)} of ${show(hard)} is used, and the next pod needs ${show(wanted)}.`;
    }),
  } as const;
  if (exceeded.length === 0) {
    const evidence = [...account.evidence, RETRY_NOTE];
    return {
      ...account,
      because: `ResourceQuota ${refusal.quota} was full, and has room now`,
      evidence,
      waitHelps: true,
    };
  }
  const quota = { kind: 'ResourceQuota', metadata: { name: refusal.quota, namespace } };
  return {
    ...account,
    because: `ResourceQuota ${refusal.quota} has too little ${listOf(exceeded.map(({ key }) => key))} left`,
    advice: [
      ...rolloutAdvice(refused),
      {
        title: `have the quota's owner raise it for ${count(missing, 'more pod')}`,
        edits: [{ type: 'merge', object: quota, patch: { spec: { hard: Object.fromEntries(enough) } } }],
      },
      { title: 'ask for less, or scale down something else in the namespace' },
    ],
  };
}

export function quotaScopeMissing(classes: readonly string[], { workload }: ShortWorkload): MissingPodsCause {
  const namespace = namespaceOf(workload);
  const used = templateOf(workload).spec.priorityClassName ?? listOf(classes, 3, 'or');
  const yaml = `kind: ResourceQuota
spec:
  hard: { pods: '100' }
  scopeSelector:
    matchExpressions:
      - { scopeName: PriorityClass, operator: In, values: ${JSON.stringify(classes)} }`;
  return {
    cause: QUOTA_CAUSES.PriorityClassNeedsQuota,
    because: `the cluster admits PriorityClass ${used} only where a ResourceQuota covers it, and namespace ${namespace} has none`,
    culprit: `Namespace/${namespace}`,
    advice: [
      { title: `have an administrator add a ResourceQuota for that class to ${namespace}`, yaml },
      {
        title: `or drop priorityClassName from ${workload.kind} ${workload.metadata.name}`,
        notes: ['Its pods can then be preempted, and are evicted sooner.'],
      },
    ],
  };
}
