import * as v from 'valibot';
import type * as Kube from '../../../model/kube/index.js';
import { body, conditions, labelSelector as selector } from './meta.js';
import { podTemplate as template } from './pod.js';
import { claimTemplate } from './storage.js';
import {
  flag,
  integer,
  integerOrPercent,
  isMapping,
  list,
  partial,
  shape,
  text,
  timestamp,
  valueAt,
} from './values.js';

const strategy = partial<Kube.Strategy>({
  type: text,
  rollingUpdate: partial({ maxSurge: integerOrPercent, maxUnavailable: integerOrPercent, partition: integer }),
});

const jobSpec = shape<Kube.JobSpec>(
  { template },
  {
    selector,
    parallelism: integer,
    completions: integer,
    completionMode: text,
    suspend: flag,
    manualSelector: flag,
    managedBy: text,
    backoffLimit: integer,
    podFailurePolicy: partial({
      rules: list(partial({ action: text, onPodConditions: list(partial({ type: text })) })),
    }),
  },
);

/** A ReplicationController's selector is a map, and by default its template's labels. A saved one is converted already. */
function withLabelSelector(spec: unknown): unknown {
  if (!isMapping(spec) || isMapping(valueAt(spec, 'selector', 'matchLabels'))) return spec;
  const isSet = Object.keys(spec.selector ?? {}).length > 0;
  return {
    ...spec,
    selector: { matchLabels: isSet ? spec.selector : (valueAt(spec, 'template', 'metadata', 'labels') ?? {}) },
  };
}

const reports = { observedGeneration: integer, conditions };
const counts = { replicas: integer, readyReplicas: integer };

export const WORKLOAD_SCHEMAS = {
  Deployment: body<Kube.Deployment>(
    {
      spec: shape({ template }, { selector, replicas: integer, strategy, paused: flag, revisionHistoryLimit: integer }),
    },
    { status: partial({ ...reports, ...counts, updatedReplicas: integer }) },
  ),
  ReplicaSet: body<Kube.ReplicaSet>(
    { spec: shape({ template }, { selector, replicas: integer }) },
    { status: partial({ ...reports, ...counts }) },
  ),
  ReplicationController: body<Kube.ReplicationController>(
    {
      spec: v.pipe(
        v.unknown(),
        v.transform(withLabelSelector),
        shape<Kube.ReplicaSet['spec']>({ template }, { selector, replicas: integer }),
      ),
    },
    { status: partial({ ...reports, ...counts }) },
  ),
  StatefulSet: body<Kube.StatefulSet>(
    {
      spec: shape(
        { template },
        {
          selector,
          replicas: integer,
          serviceName: text,
          ordinals: partial({ start: integer }),
          podManagementPolicy: text,
          updateStrategy: strategy,
          volumeClaimTemplates: list(claimTemplate),
        },
      ),
    },
    {
      status: partial({ ...reports, ...counts, updatedReplicas: integer, currentRevision: text, updateRevision: text }),
    },
  ),
  DaemonSet: body<Kube.DaemonSet>(
    { spec: shape({ template }, { selector, updateStrategy: strategy }) },
    {
      status: partial({
        ...reports,
        desiredNumberScheduled: integer,
        currentNumberScheduled: integer,
        updatedNumberScheduled: integer,
        numberReady: integer,
      }),
    },
  ),
  ControllerRevision: body<Kube.ControllerRevision>(
    {},
    {
      revision: integer,
      data: v.fallback(partial<NonNullable<Kube.ControllerRevision['data']>>({ spec: partial({ template }) }), {}),
    },
  ),
  HorizontalPodAutoscaler: body<Kube.HorizontalPodAutoscaler>(
    {},
    {
      spec: partial({ scaleTargetRef: partial({ kind: text, name: text }), maxReplicas: integer }),
      status: partial({ lastScaleTime: timestamp }),
    },
  ),
  Job: body<Kube.Job>(
    { spec: jobSpec },
    { status: partial({ ...reports, active: integer, ready: integer, succeeded: integer, failed: integer }) },
  ),
  CronJob: body<Kube.CronJob>(
    { spec: shape({ jobTemplate: shape({ spec: jobSpec }, {}) }, { schedule: text, suspend: flag }) },
    {},
  ),
};
