// Every kind that is read, but for its `kind` and `apiVersion`. A field that is not named here is dropped.
import { isMapping, valueAt } from '../collections.js';
import {
  conditions,
  labelSelector,
  metadata,
  METADATA,
  name,
  nodeSelector,
  requirements,
  taint,
  taints,
  tolerations,
  withSpec,
} from './meta.js';
import { NOTED_OF_NODE_METADATA } from './noted.js';
import { POD_SCHEMA, podTemplate } from './pod.js';
import { claimTemplate, STORAGE_SCHEMAS } from './storage.js';
import {
  flag,
  integer,
  integerOrPercent,
  labels,
  lenient,
  list,
  mapping,
  mappings,
  prepared,
  quantities,
  quantity,
  record,
  required,
  text,
  texts,
  timestamp,
  verbatim,
} from './values.js';

const selectors = mappings({ cel: mapping({ expression: required(verbatim) }) });

const exactRequest = {
  deviceClassName: required(text),
  selectors,
  allocationMode: text,
  count: integer,
  adminAccess: flag,
  tolerations,
  capacity: mapping({ requests: quantities }),
  derivedAttributes: mappings({ name: text }),
};

const claimSpec = mapping({
  devices: mapping({
    requests: mappings({ name, exactly: mapping(exactRequest), firstAvailable: mappings({ name, ...exactRequest }) }),
    constraints: mappings({ requests: texts, matchAttribute: text, distinctAttribute: text }),
  }),
});

const nodeSelection = { nodeName: text, nodeSelector, allNodes: flag };
const deviceId = { driver: required(text), pool: required(text), device: required(text) };
const counters = record(mapping({ value: required(quantity) }));

const requestPolicy = mapping({
  default: quantity,
  validValues: list(quantity),
  validRange: mapping({ min: quantity, max: quantity, step: quantity }),
});

const results = mappings({
  ...deviceId,
  request: text,
  adminAccess: flag,
  /** Set if the claim has only a share of the device. */
  shareID: text,
  consumedCapacity: quantities,
  bindingConditions: texts,
  bindingFailureConditions: texts,
});

const devices = mappings({
  name,
  ...nodeSelection,
  attributes: record(mapping({ string: text, int: integer, bool: flag, version: text })),
  capacity: record(mapping({ value: required(quantity), requestPolicy })),
  taints,
  consumesCounters: mappings({ counterSet: required(text), counters, compatibilityGroups: texts }),
  allowMultipleAllocations: flag,
  bindsToNode: flag,
  /** Only its keys. */
  nodeAllocatableResources: record(mapping({})),
  bindingConditions: texts,
});

const sliceSpec = mapping({
  driver: required(text),
  pool: required(mapping({ name, generation: integer, resourceSliceCount: integer })),
  ...nodeSelection,
  perDeviceNodeSelection: flag,
  devices,
  sharedCounters: mappings({ name, counters }),
  skipNodeOperations: texts,
});

/** Absent matches no device, and `{}` all. */
const deviceSelector = mapping({ driver: text, pool: text, device: text });

const DEVICE_SCHEMAS = {
  ResourceClaim: mapping({
    metadata,
    spec: claimSpec,
    status: mapping({
      allocation: mapping({ nodeSelector, devices: mapping({ results }), allocationTimestamp: timestamp }),
      devices: mappings({ ...deviceId, conditions }),
      reservedFor: mappings({ name, resource: text, uid: text }),
    }),
  }),
  ResourceClaimTemplate: mapping({ metadata, spec: mapping({ spec: claimSpec }) }),
  DeviceClass: mapping({ metadata, spec: mapping({ selectors, extendedResourceName: text }) }),
  DeviceTaintRule: mapping({ metadata, spec: required(mapping({ taint: required(taint), deviceSelector })) }),
  ResourceSlice: mapping({ metadata, spec: required(sliceSpec) }),
};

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
  persistentVolumeClaimRetentionPolicy: mapping({ whenScaled: text }),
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

const WORKLOAD_SCHEMAS = {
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
    spec: mapping({ scaleTargetRef: mapping({ kind: text, name: text }), minReplicas: integer, maxReplicas: integer }),
    status: mapping({ lastScaleTime: timestamp }),
  }),
};

const nodeStatus = mapping({
  allocatable: [2, quantities],
  capacity: [1, quantities],
  conditions: [4, conditions],
  nodeInfo: [7, mapping({ kubeletVersion: [7, text], operatingSystem: [9, text], architecture: [10, text] })],
  declaredFeatures: [14, texts],
});

const limits = mappings({
  type: required(text),
  min: quantities,
  max: quantities,
  default: quantities,
  defaultRequest: quantities,
  maxLimitRequestRatio: quantities,
});

const scopeRequirements = mappings({ scopeName: required(text), operator: required(text), values: texts });
const scopeSelector = mapping({ matchExpressions: scopeRequirements });
const quotaSpec = mapping({ hard: quantities, scopes: texts, scopeSelector });

/** A webhook's URL is left out: it may hold a token. */
const webhooks = mappings({
  name,
  failurePolicy: text,
  clientConfig: mapping({ service: mapping({ namespace: required(text), name }) }),
  rules: mappings({ operations: texts, resources: texts }),
  namespaceSelector: labelSelector,
  objectSelector: labelSelector,
});

const nodePoolTemplate = mapping({
  metadata: mapping({ labels }),
  spec: mapping({ requirements, taints, nodeClassRef: mapping({ group: text, kind: text, name: text }) }),
});

const nodePoolSpec = mapping({ replicas: integer, limits: quantities, template: nodePoolTemplate });

const integerOrZero = prepared((written) => written ?? 0, integer);

export const SCHEMAS = {
  Pod: POD_SCHEMA,
  ...WORKLOAD_SCHEMAS,
  ...STORAGE_SCHEMAS,
  ...DEVICE_SCHEMAS,
  Node: mapping({
    metadata: [1, required(mapping(METADATA, NOTED_OF_NODE_METADATA))],
    spec: [2, mapping({ unschedulable: [4, flag], taints: [5, taints] })],
    status: [3, nodeStatus],
  }),
  Namespace: mapping({ metadata }),
  ServiceAccount: mapping({ metadata }),
  // Always in the core `v1` form: the fields of `events.k8s.io` are renamed first.
  Event: mapping({
    metadata,
    involvedObject: required(mapping({ kind: text, namespace: text, name: text, uid: text, fieldPath: text })),
    related: mapping({ kind: text, namespace: text, name: text }),
    type: text,
    reason: text,
    message: text,
    source: mapping({ component: text }),
    reportingComponent: text,
    count: integer,
    firstTimestamp: timestamp,
    lastTimestamp: timestamp,
    eventTime: timestamp,
    series: mapping({ count: integer, lastObservedTime: timestamp }),
  }),
  LimitRange: mapping({ metadata, spec: mapping({ limits }) }),
  ResourceQuota: mapping({ metadata, spec: quotaSpec, status: mapping({ hard: quantities, used: quantities }) }),
  RuntimeClass: mapping({
    metadata,
    overhead: mapping({ podFixed: quantities }),
    scheduling: mapping({ nodeSelector: labels, tolerations }),
  }),
  PriorityClass: mapping({ metadata, value: required(integerOrZero), globalDefault: flag, preemptionPolicy: text }),
  PodGroup: mapping({
    metadata,
    spec: mapping({
      schedulingPolicy: mapping({ gang: mapping({ minCount: required(integer) }) }),
      /** Only whether there are any. */
      schedulingConstraints: mapping({}),
      parentCompositePodGroupName: text,
    }),
  }),
  PodDisruptionBudget: mapping({
    metadata,
    spec: mapping({
      selector: labelSelector,
      minAvailable: integerOrPercent,
      maxUnavailable: integerOrPercent,
      unhealthyPodEvictionPolicy: text,
    }),
    status: mapping({ disruptionsAllowed: integer, expectedPods: integer, conditions }),
  }),
  Service: mapping({ metadata, spec: mapping({ selector: labels }) }),
  MutatingWebhookConfiguration: mapping({ metadata, webhooks }),
  ValidatingWebhookConfiguration: mapping({ metadata, webhooks }),
  Lease: mapping({
    metadata,
    spec: mapping({ holderIdentity: text, leaseDurationSeconds: integer, renewTime: timestamp }),
  }),
  // The only data that is kept is the Cluster Autoscaler's account of its node groups.
  ConfigMap: mapping({ metadata, data: mapping({ status: text }) }),
  PodMetrics: mapping({ metadata, containers: mappings({ usage: quantities }) }),
  // Karpenter's two kinds.
  NodePool: mapping({ metadata, spec: nodePoolSpec, status: mapping({ conditions, resources: quantities }) }),
  NodeClaim: mapping({ metadata, status: mapping({ nodeName: text, conditions }) }),
  // Kueue's.
  Workload: mapping({
    metadata,
    spec: mapping({ queueName: text, active: flag }),
    status: mapping({
      conditions,
      requeueState: mapping({ count: integer, requeueAt: timestamp }),
      /** Where MultiKueue has sent it. */
      clusterName: text,
      admission: mapping({ clusterQueue: text }),
      admissionChecks: mappings({ name, state: text, message: text }),
    }),
  }),
};
