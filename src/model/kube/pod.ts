import { isMapping, isNullish, valueAt } from '../collections.js';
import {
  conditions,
  LABELLED,
  labelSelector,
  metadata,
  name,
  named,
  nodeSelector,
  nodeSelectorTerm,
  tolerations,
} from './meta.js';
import { NOTED_OF_CONTAINER, NOTED_OF_INIT_CONTAINER, NOTED_OF_SPEC, NOTED_OF_VOLUME } from './noted.js';
import { claimTemplate, hostPath, inTreeDisks } from './storage.js';
import {
  flag,
  integer,
  InvalidField,
  labels,
  list,
  mapped,
  mapping,
  mappings,
  ownText,
  quantities,
  required,
  text,
  texts,
  timestamp,
} from './values.js';

const resources = mapping({ requests: [2, quantities], limits: [1, quantities] });

/** Only the mounts that set `bindMountOptions`. */
const volumeMounts = mapped(mappings({ name: [1, name], bindMountOptions: [8, texts] }), (mounts) => {
  const kept: typeof mounts = mounts.filter((mount) => mount.bindMountOptions?.length);
  return kept.length > 0 ? kept : undefined;
});

const CONTAINER = {
  name: [1, name],
  image: [2, text],
  resources: [8, resources],
  ports: [6, mappings({ containerPort: [3, integer], hostPort: [2, integer], hostIP: [5, text], protocol: [4, text] })],
  restartPolicy: [24, text],
  restartPolicyRules: [25, mappings({ action: [1, text] })],
  volumeMounts: [9, volumeMounts],
} as const;

const containers = mapped(list(mapping(CONTAINER, NOTED_OF_CONTAINER)), (all) => {
  if (all.length === 0) throw new InvalidField('must hold a container');
  return all;
});

const podAffinityTerm = mapping({
  topologyKey: [3, required(text)],
  labelSelector: [1, labelSelector],
  namespaces: [2, texts],
  namespaceSelector: [4, labelSelector],
  matchLabelKeys: [5, texts],
  mismatchLabelKeys: [6, texts],
});
const weight = [1, required(integer)] as const;
const weightedTerms = mappings({ weight, podAffinityTerm: [2, required(podAffinityTerm)] });
const preferredTerms = mappings({ weight, preference: [2, required(nodeSelectorTerm)] });

const podAffinity = mapping({
  requiredDuringSchedulingIgnoredDuringExecution: [1, list(podAffinityTerm)],
  preferredDuringSchedulingIgnoredDuringExecution: [2, weightedTerms],
});

const nodeAffinity = mapping({
  requiredDuringSchedulingIgnoredDuringExecution: [1, nodeSelector],
  preferredDuringSchedulingIgnoredDuringExecution: [2, preferredTerms],
});

const affinity = mapping({
  nodeAffinity: [1, nodeAffinity],
  podAffinity: [2, podAffinity],
  podAntiAffinity: [3, podAffinity],
});

const spreadConstraints = mappings({
  topologyKey: [2, required(text)],
  maxSkew: [1, required(integer)],
  whenUnsatisfiable: [3, required(text)],
  labelSelector: [4, labelSelector],
  minDomains: [5, integer],
  nodeAffinityPolicy: [6, text],
  nodeTaintsPolicy: [7, text],
  matchLabelKeys: [8, texts],
});

/** The sources that count towards a node's attach limit, or that two pods can conflict over. */
export const DISK_SOURCES = {
  ...inTreeDisks,
  persistentVolumeClaim: [2, 10, mapping({ claimName: [1, required(ownText)], readOnly: [2, flag] })],
  ephemeral: [2, 29, mapping({ volumeClaimTemplate: [1, claimTemplate] })],
  iscsi: [2, 8, mapping({ iqn: [2, required(text)], readOnly: [6, flag] })],
  rbd: [2, 11, mapping({ image: [2, required(text)], monitors: [1, texts], pool: [4, text], readOnly: [8, flag] })],
  csi: [2, 28, mapping({ driver: [1, required(text)] })],
} as const;

const VOLUME = {
  name: [1, required(ownText)],
  ...DISK_SOURCES,
  hostPath: [2, 1, hostPath],
  emptyDir: [2, 2, mapping({ medium: [1, text] })],
  configMap: named,
  secret: [2, 6, mapping({ secretName: [1, text] })],
  image: [2, 30, mapping({ reference: [1, text] })],
} as const;

const resourceClaims = mappings({
  name: [1, name],
  resourceClaimName: [3, text],
  resourceClaimTemplateName: [4, text],
});

const SPEC = {
  containers: [2, required(containers)],
  initContainers: [20, list(mapping(CONTAINER, NOTED_OF_INIT_CONTAINER))],
  resources: [40, resources],
  overhead: [32, quantities],
  nodeName: [10, text],
  nodeSelector: [7, labels],
  affinity: [18, affinity],
  tolerations: [22, tolerations],
  topologySpreadConstraints: [33, spreadConstraints],
  volumes: [1, list(mapping(VOLUME, NOTED_OF_VOLUME))],
  resourceClaims: [39, resourceClaims],
  schedulerName: [19, text],
  schedulingGates: [38, mappings({ name: [1, name] })],
  priority: [25, integer],
  priorityClassName: [24, text],
  preemptionPolicy: [31, text],
  runtimeClassName: [29, text],
  serviceAccountName: [8, text],
  imagePullSecrets: [15, list(named)],
  hostNetwork: [11, flag],
  hostUsers: [37, flag],
  activeDeadlineSeconds: [5, integer],
  /** No field of the API: what Pod Security judges, noted before it is dropped. Absent where that is not known. */
  securitySettings: mappings({ container: text, field: required(text), value: required(text) }),
  /** No field of the API: the ConfigMaps without which the pod does not start. */
  configMaps: texts,
  workloadRef: [42, named],
  schedulingGroup: [43, mapping({ podGroupName: [1, text] })],
  /** No field of the API: the paths of those that were dropped unread, which a newer scheduler may obey. */
  unknownFields: texts,
} as const;

/** The other fields of a PodSpec, as of 1.37, that are not read because no filter looks at them. */
const IGNORED_BY_FILTERS = new Set([
  ...Object.keys(NOTED_OF_SPEC),
  ...['automountServiceAccountToken', 'dnsConfig', 'dnsPolicy', 'enableServiceLinks', 'ephemeralContainers'],
  ...['hostAliases', 'hostname', 'hostnameOverride', 'readinessGates', 'restartPolicy', 'serviceAccount'],
  ...['setHostnameAsFQDN', 'shareProcessNamespace', 'subdomain', 'terminationGracePeriodSeconds'],
]);

/** Everything in these is for the scheduler, so an unknown field at any depth counts. */
const READ_IN_FULL = ['affinity', 'tolerations', 'topologySpreadConstraints', 'schedulingGroup'];

const mayHoldUnknown = (key: string): boolean =>
  READ_IN_FULL.includes(key) || !(Object.hasOwn(SPEC, key) || IGNORED_BY_FILTERS.has(key));

function droppedFrom(written: unknown, read: unknown, path: string): string[] {
  if (isNullish(written)) return [];
  if (read === undefined) return [path];
  if (Array.isArray(written) && Array.isArray(read))
    return written.flatMap((item, index) => droppedFrom(item, read[index], `${path}[${index}]`));
  if (!isMapping(written) || !isMapping(read)) return [];
  return Object.keys(written).flatMap((key) => droppedFrom(written[key], read[key], `${path}.${key}`));
}

/** Only for a spec that is still to be scheduled. */
function withUnknownFields<T extends { nodeName?: string }>(spec: T, written: unknown): T {
  const keys = spec.nodeName ? [] : Object.keys(written as object).filter(mayHoldUnknown);
  const unknownFields = keys.flatMap((key) => droppedFrom(valueAt(written, key), valueAt(spec, key), key));
  return unknownFields.length > 0 ? { ...spec, unknownFields } : spec;
}

const knownSpec = mapping(SPEC, NOTED_OF_SPEC);
const spec = required(mapped(knownSpec, withUnknownFields));

const containerState = mapping({
  waiting: [1, mapping({ reason: [1, text], message: [2, text] })],
  running: [2, mapping({ startedAt: [1, timestamp] })],
  terminated: [3, mapping({ exitCode: [1, integer], reason: [3, text] })],
});

const containerStatuses = mappings({
  name: [1, name],
  ready: [4, flag],
  started: [9, flag],
  restartCount: [5, integer],
  state: [2, containerState],
  lastState: [3, containerState],
  resources: [11, resources],
  allocatedResources: [10, quantities],
});

const status = mapping({
  phase: [1, text],
  reason: [4, text],
  message: [3, text],
  startTime: [7, timestamp],
  nominatedNodeName: [11, text],
  conditions: [2, conditions],
  containerStatuses: [8, containerStatuses],
  initContainerStatuses: [10, containerStatuses],
  resources: [20, resources],
  allocatedResources: [19, quantities],
  resourceClaimStatuses: [15, mappings({ name: [1, name], resourceClaimName: [2, text] })],
});

export const POD_SCHEMA = mapping({ metadata: [1, metadata], spec: [2, spec], status: [3, status] });

export const podTemplate = mapping({ spec, metadata: mapping(LABELLED) });
