import { conditions, labelSelector, metadata, withSpec } from './meta.js';
import { podTemplate } from './pod.js';
import { claimTemplate } from './storage.js';
import {
  flag,
  integer,
  integerOrPercent,
  isMapping,
  lenient,
  list,
  mapping,
  mappings,
  prepared,
  required,
  text,
  timestamp,
  valueAt,
} from './values.js';

const makesPods = { template: required(podTemplate), selector: labelSelector };
const replicated = { ...makesPods, replicas: integer };
const reports = { observedGeneration: integer, conditions };
/** The API leaves out a count of zero. */
const replicaStatus = { ...reports, replicas: integer, readyReplicas: integer };

const strategy = mapping({
  type: text,
  rollingUpdate: mapping({ maxSurge: integerOrPercent, maxUnavailable: integerOrPercent, partition: integer }),
});

const statefulSetSpec = mapping({
  ...replicated,
  serviceName: text,
  ordinals: mapping({ start: integer }),
  podManagementPolicy: text,
  updateStrategy: strategy,
  volumeClaimTemplates: list(claimTemplate),
});

const jobSpec = mapping({
  ...makesPods,
  parallelism: integer,
  completions: integer,
  completionMode: text,
  suspend: flag,
  manualSelector: flag,
  managedBy: text,
  backoffLimit: integer,
  backoffLimitPerIndex: integer,
  podFailurePolicy: mapping({ rules: mappings({ action: text, onPodConditions: mappings({ type: text }) }) }),
});

/** A ReplicationController's selector is a map, by default its template's labels. A saved one is converted already. */
export function withLabelSelector(spec: unknown): unknown {
  if (!isMapping(spec) || isMapping(valueAt(spec, 'selector', 'matchLabels'))) return spec;
  const isSet = Object.keys(spec.selector ?? {}).length > 0;
  const matchLabels = isSet ? spec.selector : valueAt(spec, 'template', 'metadata', 'labels');
  return { ...spec, selector: { matchLabels } };
}

const deploymentSpec = mapping({ ...replicated, strategy, paused: flag, revisionHistoryLimit: integer });
const rolloutStatus = { ...replicaStatus, updatedReplicas: integer };
const cronJobSpec = mapping({
  jobTemplate: required(mapping({ spec: required(jobSpec) })),
  schedule: text,
  suspend: flag,
});

/** The template of a StatefulSet or a DaemonSet. Operators keep other data here. */
const revisionData = lenient(mapping({ spec: mapping({ template: podTemplate }) }), undefined);

export const WORKLOAD_SCHEMAS = {
  Deployment: withSpec(deploymentSpec, rolloutStatus),
  ReplicaSet: withSpec(mapping(replicated), replicaStatus),
  ReplicationController: withSpec(prepared(withLabelSelector, mapping(replicated)), replicaStatus),
  StatefulSet: withSpec(statefulSetSpec, { ...rolloutStatus, currentRevision: text, updateRevision: text }),
  DaemonSet: withSpec(mapping({ ...makesPods, updateStrategy: strategy }), {
    ...reports,
    desiredNumberScheduled: integer,
    currentNumberScheduled: integer,
    updatedNumberScheduled: integer,
    numberReady: integer,
  }),
  Job: withSpec(jobSpec, { ...reports, active: integer, ready: integer, succeeded: integer, failed: integer }),
  CronJob: mapping({ metadata, spec: required(cronJobSpec) }),
  ControllerRevision: mapping({ metadata, revision: integer, data: revisionData }),
  HorizontalPodAutoscaler: mapping({
    metadata,
    spec: mapping({ scaleTargetRef: mapping({ kind: text, name: text }), maxReplicas: integer }),
    status: mapping({ lastScaleTime: timestamp }),
  }),
};
