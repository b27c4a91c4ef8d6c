import * as v from 'valibot';
import type * as Kube from '../../../model/kube/index.js';
import { body, conditions, labels, labelSelector } from './meta.js';
import { tolerations } from './pod.js';
import { flag, integer, integerOrPercent, list, partial, quantities, shape, text, texts, timestamp } from './values.js';

export const taints = list(shape<Kube.Taint>({ key: text, effect: text }, { value: text, timeAdded: timestamp }));

const limitRangeItem = shape<Kube.LimitRangeItem>(
  { type: text },
  {
    min: quantities,
    max: quantities,
    default: quantities,
    defaultRequest: quantities,
    maxLimitRequestRatio: quantities,
  },
);

const webhooks = list(
  shape<Kube.Webhook>(
    { name: text },
    {
      failurePolicy: text,
      clientConfig: partial({ service: shape({ namespace: text, name: text }, {}) }),
      rules: list(partial({ operations: texts, resources: texts })),
      namespaceSelector: labelSelector,
      objectSelector: labelSelector,
    },
  ),
);

export const CLUSTER_SCHEMAS = {
  Node: body<Kube.Node>(
    {},
    {
      spec: partial({ unschedulable: flag, taints }),
      status: partial({
        allocatable: quantities,
        capacity: quantities,
        conditions,
        nodeInfo: partial({ operatingSystem: text, architecture: text }),
        declaredFeatures: texts,
      }),
    },
  ),
  Namespace: body<Kube.Namespace>({}, {}),
  Event: body<Kube.KubeEvent>(
    { involvedObject: partial({ kind: text, namespace: text, name: text, uid: text, fieldPath: text }) },
    {
      related: partial({ kind: text, namespace: text, name: text }),
      type: text,
      reason: text,
      message: text,
      source: partial({ component: text }),
      reportingComponent: text,
      count: integer,
      firstTimestamp: timestamp,
      lastTimestamp: timestamp,
      eventTime: timestamp,
      series: partial({ count: integer, lastObservedTime: timestamp }),
    },
  ),
  LimitRange: body<Kube.LimitRange>({}, { spec: partial({ limits: list(limitRangeItem) }) }),
  ResourceQuota: body<Kube.ResourceQuota>(
    {},
    {
      spec: partial({
        hard: quantities,
        scopes: texts,
        scopeSelector: partial({
          matchExpressions: list(shape({ scopeName: text, operator: text }, { values: texts })),
        }),
      }),
      status: partial({ hard: quantities, used: quantities }),
    },
  ),
  RuntimeClass: body<Kube.RuntimeClass>(
    {},
    { overhead: partial({ podFixed: quantities }), scheduling: partial({ nodeSelector: labels, tolerations }) },
  ),
  PriorityClass: body<Kube.PriorityClass>(
    { value: v.nullish(integer, 0) },
    { globalDefault: flag, preemptionPolicy: text },
  ),
  PodGroup: body<Kube.PodGroup>(
    {},
    {
      spec: partial({
        schedulingPolicy: partial({ gang: shape({ minCount: integer }, {}) }),
        schedulingConstraints: partial({}),
        parentCompositePodGroupName: text,
      }),
    },
  ),
  PodDisruptionBudget: body<Kube.PodDisruptionBudget>(
    {},
    {
      spec: partial({
        selector: labelSelector,
        minAvailable: integerOrPercent,
        maxUnavailable: integerOrPercent,
        unhealthyPodEvictionPolicy: text,
      }),
      status: partial({ disruptionsAllowed: integer, expectedPods: integer }),
    },
  ),
  Service: body<Kube.Service>({}, { spec: partial({ selector: labels }) }),
  MutatingWebhookConfiguration: body<Kube.MutatingWebhookConfiguration>({}, { webhooks }),
  ValidatingWebhookConfiguration: body<Kube.ValidatingWebhookConfiguration>({}, { webhooks }),
  Lease: body<Kube.Lease>(
    {},
    { spec: partial({ holderIdentity: text, leaseDurationSeconds: integer, renewTime: timestamp }) },
  ),
};
