import { quotaAmounts, unspecifiedKeys } from '../../events/failed-create.js';
import { own } from '../../model/collections.js';
import { COST, type Proposal } from '../../model/edit.js';
import { podsOf, templateOf } from '../../model/owners.js';
import { count, listOf } from '../../model/prose.js';
import { amountOf, describeAmount, formatQuantity } from '../../model/quantity.js';
import { resourceOf } from '../../simulate/quota.js';
import { defineCauses, type Finding } from '../finding.js';
import { namesOf, says } from '../wording.js';
import { RETRY_NOTE, type RefusedWorkload, type ShortWorkload } from './shortfall.js';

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
  /**
   * A quota on CPU or memory admits only pods in which every container states them. Set the requests or limits named.
   */
  QuotaNeedsResources: {},
  /**
   * The pod is outside a LimitRange's bounds, or requests more than the default limit that one adds. Set requests and
   * limits within the bounds.
   */
  LimitRangeViolated: { overResourceLimit: true },
});

/** A rollout that surges needs quota for old and new pods at once. */
function rolloutAdvice({ workload, shortfall, snapshot }: ShortWorkload): Proposal[] {
  if (workload.kind !== 'Deployment' || podsOf(workload, snapshot).length <= shortfall.have) return [];
  const strategy = { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } };
  return [
    {
      title: 'let the rollout remove an old pod before it adds a new one',
      cost: COST.adjust,
      notes: ['Old pods hold part of the quota. One replica fewer will serve during each step.'],
      edits: [{ type: 'merge', object: workload, patch: { spec: { strategy } } }],
    },
  ];
}

export function quotaExceeded(refused: RefusedWorkload): Finding {
  const { refusal, namespace, shortfall, snapshot, because } = refused;
  const { name } = refusal;
  const now = snapshot.get('ResourceQuota', name, namespace)?.status;
  const lines = [...quotaAmounts(refusal, 'requested')].map(([key, requested]) => {
    const amount = (quantity: string | undefined): bigint => amountOf(resourceOf(key), quantity);
    const used = amount(own(now?.used, key) ?? quotaAmounts(refusal, 'used').get(key));
    return {
      key,
      wanted: amount(requested),
      used,
      hard: amount(own(now?.hard, key) ?? quotaAmounts(refusal, 'limited').get(key)),
    };
  });
  const exceeded = lines.filter(({ wanted, used, hard }) => used + wanted > hard);
  const missing = shortfall.wanted - shortfall.have;
  const enough = exceeded.map(
    ({ key, wanted, used }) => [key, formatQuantity(resourceOf(key), used + BigInt(missing) * wanted)] as const,
  );
  const about = {
    culprit: `ResourceQuota/${namespace}/${name}`,
    evidence: lines.map(({ key, wanted, used, hard }) => {
      const show = (amount: bigint): string => describeAmount(resourceOf(key), amount);
      return `${key}: ${show(used)} of ${show(hard)} is used, and the next pod needs ${show(wanted)}.`;
    }),
  };
  if (exceeded.length === 0) {
    const headline = because(`ResourceQuota ${name} was full, and has room now`);
    return QUOTA_CAUSES.QuotaExceeded({ ...about, headline, waitHelps: true }).adding({ evidence: [RETRY_NOTE] });
  }
  const quota = { kind: 'ResourceQuota', metadata: { name, namespace } };
  return QUOTA_CAUSES.QuotaExceeded({
    ...about,
    headline: because(`ResourceQuota ${name} has too little ${listOf(exceeded.map(({ key }) => key))} left`),
    advice: [
      ...rolloutAdvice(refused),
      {
        title: `have the quota's owner raise it for ${count(missing, 'more pod')}`,
        edits: [{ type: 'merge', object: quota, patch: { spec: { hard: Object.fromEntries(enough) } } }],
      },
      { title: 'ask for less, or scale down something else in the namespace' },
    ],
  });
}

export function quotaScopeMissing({ refusal, namespace, workload, because }: RefusedWorkload): Finding {
  const classes = refusal.detail.split(' ');
  const used = templateOf(workload).spec.priorityClassName ?? listOf(classes, 3, 'or');
  const yaml = `kind: ResourceQuota
spec:
  hard: { pods: '100' }
  scopeSelector:
    matchExpressions:
      - { scopeName: PriorityClass, operator: In, values: ${JSON.stringify(classes)} }`;
  return QUOTA_CAUSES.PriorityClassNeedsQuota({
    headline: because(
      `the cluster admits PriorityClass ${used} only where a ResourceQuota covers it, and namespace ${namespace} has none`,
    ),
    culprit: `Namespace/${namespace}`,
    advice: [
      { title: `have an administrator add a ResourceQuota for that class to ${namespace}`, yaml },
      {
        title: `or drop priorityClassName from ${workload.kind} ${workload.metadata.name}`,
        notes: ['Its pods can then be preempted, and are evicted sooner.'],
      },
    ],
  });
}

export const inTemplate = ({ workload }: ShortWorkload): string => `in ${workload.kind} ${workload.metadata.name}`;

export function quotaUnspecified(refused: RefusedWorkload): Finding {
  const { refusal, namespace, because } = refused;
  return QUOTA_CAUSES.QuotaNeedsResources({
    headline: because(`ResourceQuota ${refusal.name} admits only pods that set ${listOf(unspecifiedKeys(refusal))}`),
    culprit: `ResourceQuota/${namespace}/${refusal.name}`,
    evidence: [says('The API server', refusal.text)],
    advice: [{ title: `set them for every container ${inTemplate(refused)}` }],
  });
}

export function outsideLimitRange(refused: RefusedWorkload): Finding {
  const { refusal, namespace, snapshot, because } = refused;
  const names = listOf(namesOf(snapshot.list('LimitRange', namespace)), 3, 'or');
  const calls = [{ namespace, args: ['describe', 'limitrange'] }];
  return QUOTA_CAUSES.LimitRangeViolated({
    headline: because(`its resources are outside the bounds of ${names ? `LimitRange ${names}` : 'a LimitRange'}`),
    culprit: `LimitRange/${namespace}`,
    evidence: [says('The API server', refusal.text)],
    advice: [{ title: `bring requests and limits within bounds ${inTemplate(refused)}`, calls }],
  });
}

/** The template passed validation, so a limit below the request was added to it later. */
export function requestAboveLimit(refused: RefusedWorkload): Finding {
  const { refusal, namespace, snapshot, because } = refused;
  const range = snapshot
    .list('LimitRange', namespace)
    .find(({ spec }) => spec?.limits?.some((item) => own(item.default, refusal.name)));
  const adder = range ? `LimitRange ${range.metadata.name}` : 'admission';
  return QUOTA_CAUSES.LimitRangeViolated({
    headline: because(`its ${refusal.name} request is above the default limit that ${adder} adds`),
    culprit: `LimitRange/${namespace}`,
    evidence: [says('The API server', refusal.text)],
    advice: [{ title: `set a ${refusal.name} limit no lower than the request ${inTemplate(refused)}` }],
  });
}
