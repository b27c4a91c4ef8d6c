// Why a ResourceQuota or a LimitRange refuses a pod. Each headline reads on from "no pod can be created, because".
import { citedBounds, quotaAmounts, unspecifiedKeys } from '../../events/failed-create.js';
import { own } from '../../model/collections.js';
import { COST, type Proposal } from '../../model/edit.js';
import { namesOf } from '../../model/kinds.js';
import type { LimitRangeItem } from '../../model/kube/index.js';
import { podsOf, templateOf } from '../../model/owners.js';
import { count, listOf } from '../../model/prose.js';
import { amountOf, describeAmount, formatQuantity, milli } from '../../model/quantity.js';
import { resourceOf } from '../../simulate/quota.js';
import { defineCauses, type Finding } from '../finding.js';
import { says } from '../wording.js';
import { LIFTED, RETRY_NOTE, wantedBy, type RefusedWorkload, type ShortWorkload } from './shortfall.js';

const CAUSES = defineCauses('workloads', {
  /**
   * A ResourceQuota has no room for another pod. The report shows what is used, allowed and needed, by the quota's
   * present status, and says so if there is room by now, or no such quota. Raise the quota, ask for less, or let a
   * rollout go without a surge.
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

export function quotaExceeded(refused: RefusedWorkload): Finding {
  const { name, namespace, workload, wanted, have, snapshot } = refused;
  const live = snapshot.get('ResourceQuota', name, namespace);
  const now = live?.status;
  const stillLimited = [...quotaAmounts(refused, 'requested')].filter(([key]) => !now?.hard || own(now.hard, key));
  const lines = stillLimited.map(([key, requested]) => {
    const resource = resourceOf(key);
    const used = amountOf(resource, own(now?.used, key) ?? quotaAmounts(refused, 'used').get(key));
    const hard = amountOf(resource, own(now?.hard, key) ?? quotaAmounts(refused, 'limited').get(key));
    return { key, resource, used, hard, each: amountOf(resource, requested) };
  });
  const culprit = `ResourceQuota/${namespace}/${name}`;
  const evidence = lines.map(({ key, resource, used, hard, each }) => {
    const show = (amount: bigint): string => describeAmount(resource, amount);
    return `${key}: ${show(used)} of ${show(hard)} is used, and the next pod needs ${show(each)}.`;
  });
  if (!live && snapshot.knows('ResourceQuota', namespace)) {
    const headline = `quota ${name} was full, and namespace ${namespace} has no such ResourceQuota now`;
    const where = 'It has been deleted, or it spans namespaces, as a ClusterResourceQuota does on OpenShift.';
    return CAUSES.QuotaExceeded({ headline, culprit, evidence: [...evidence, where, RETRY_NOTE], waitHelps: null });
  }
  const exceeded = lines.filter(({ each, used, hard }) => used + each > hard);
  if (exceeded.length === 0) {
    const headline = `ResourceQuota ${name} was full, and has room now`;
    return CAUSES.QuotaExceeded({ headline, culprit, evidence: [...evidence, RETRY_NOTE], waitHelps: true });
  }
  const hard: Record<string, string> = {};
  for (const { key, resource, used, each } of exceeded)
    hard[key] = formatQuantity(resource, used + BigInt(wanted - have) * each);
  const strategy = { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } };
  // A workload that goes down by it is told so by the replay.
  const fewer = wantedBy(workload, snapshot) > 1 ? ' One replica fewer will serve during each step.' : '';
  const quota = { kind: 'ResourceQuota', metadata: { name, namespace } };
  return CAUSES.QuotaExceeded({
    headline: `ResourceQuota ${name} has too little ${listOf(Object.keys(hard))} left`,
    culprit,
    evidence,
    advice: [
      hasOldPods(refused) && {
        title: 'let the rollout remove an old pod before it adds a new one',
        cost: COST.adjust,
        notes: [`Old pods hold part of the quota.${fewer}`],
        edits: [{ type: 'merge', object: workload, patch: { spec: { strategy } } }],
      },
      {
        title: `have the quota's owner raise it for ${count(wanted - have, 'more pod')}`,
        edits: [{ type: 'merge', object: quota, patch: { spec: { hard } } }],
      },
      { title: 'ask for less, or scale down something else in the namespace' },
    ],
  });
}

export const hasOldPods = ({ workload, have, snapshot }: ShortWorkload): boolean =>
  workload.kind === 'Deployment' && podsOf(workload, snapshot).length > have;

export const quotaUnspecified = ({ name, namespace, text, detail, source }: RefusedWorkload): Finding =>
  CAUSES.QuotaNeedsResources({
    headline: `ResourceQuota ${name} admits only pods that set ${listOf(unspecifiedKeys(detail))}`,
    culprit: `ResourceQuota/${namespace}/${name}`,
    evidence: says('The API server', text),
    advice: { title: `set them for every container in ${source}` },
  });

export function quotaScopeMissing({ detail, namespace, workload, source }: RefusedWorkload): Finding {
  const classes = detail.split(' ');
  const used = templateOf(workload).spec.priorityClassName ?? listOf(classes, 3, 'or');
  const yaml = `kind: ResourceQuota
spec:
  hard: { pods: '100' }
  scopeSelector:
    matchExpressions:
      - { scopeName: PriorityClass, operator: In, values: ${JSON.stringify(classes)} }`;
  const notes = ['Its pods can then be preempted, and are evicted sooner.'];
  return CAUSES.PriorityClassNeedsQuota({
    headline: `the cluster admits PriorityClass ${used} only where a ResourceQuota covers it, and namespace ${namespace} has none`,
    culprit: `Namespace/${namespace}`,
    advice: [
      { title: `have an administrator add a ResourceQuota for that class to ${namespace}`, yaml },
      { title: `or drop priorityClassName from ${source}`, notes },
    ],
  });
}

const boundsOf = ({ min, max, maxLimitRequestRatio }: LimitRangeItem): string[] =>
  [min, max, maxLimitRequestRatio].flatMap((bounds) => Object.values(bounds ?? {}));

export function outsideLimitRange({ by, name: resource, text, namespace, source, snapshot }: RefusedWorkload): Finding {
  const ranges = snapshot.list('LimitRange', namespace);
  const refusal = { culprit: `LimitRange/${namespace}`, evidence: says('The API server', text) };
  const bounds = ranges.flatMap(({ spec }) => spec?.limits ?? []).flatMap(boundsOf);
  const isStillSet = citedBounds(text).some((cited) => bounds.some((bound) => milli(bound) === milli(cited)));
  if (by === 'limitRange' && !isStillSet && snapshot.knows('LimitRange', namespace)) {
    const headline = `a LimitRange refused them, and namespace ${namespace} has ${bounds.length > 0 ? 'other bounds' : 'none'} now`;
    return CAUSES.LimitRangeViolated({ ...refusal, headline, waitHelps: bounds.length === 0 || null }).adding(LIFTED);
  }
  const violated = (headline: string, advice: Proposal) => CAUSES.LimitRangeViolated({ ...refusal, headline, advice });
  if (by === 'limitRange') {
    const which = ranges.length > 0 ? `LimitRange ${listOf(namesOf(ranges), 3, 'or')}` : 'a LimitRange';
    const calls = [{ namespace, args: ['describe', 'limitrange'] }];
    const title = `bring requests and limits within bounds in ${source}`;
    return violated(`its resources are outside the bounds of ${which}`, { title, calls });
  }
  // The template passed validation, so a limit below the request was added to it later.
  const range = ranges.find(({ spec }) => spec?.limits?.some((item) => own(item.default, resource)));
  const adder = range ? `LimitRange ${range.metadata.name}` : 'admission';
  const title = `set a ${resource} limit no lower than the request in ${source}`;
  return violated(`its ${resource} request is above the default limit that ${adder} adds`, { title });
}
