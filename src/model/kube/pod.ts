import * as v from 'valibot';
import {
  annotations,
  conditions,
  labelSelector,
  metadata,
  name,
  nodeSelector,
  nodeSelectorTerm,
  tolerations,
  withoutEmptyAnnotations,
} from './meta.js';
import { claimTemplate, hostPath, inTreeDisks } from './storage.js';
import {
  flag,
  integer,
  isMapping,
  labels,
  list,
  mapped,
  mapping,
  mappings,
  prepared,
  quantities,
  required,
  text,
  texts,
  timestamp,
  type Output,
} from './values.js';

const resources = mapping({ requests: quantities, limits: quantities });
const named = mapping({ name: text });

const container = mapping({
  name,
  image: text,
  resources,
  ports: mappings({ containerPort: integer, hostPort: integer, hostIP: text, protocol: text }),
  restartPolicy: text,
  restartPolicyRules: mappings({ action: text }),
  /** Only the mounts that set `bindMountOptions`. */
  volumeMounts: mappings({ name, bindMountOptions: texts }),
});

const containers = list(
  mapped(container, ({ volumeMounts, ...rest }): Output<typeof container> => {
    const kept = volumeMounts?.filter((mount) => mount.bindMountOptions?.length);
    return kept?.length ? { ...rest, volumeMounts: kept } : rest;
  }),
);

const podAffinityTerm = mapping({
  topologyKey: required(text),
  labelSelector,
  namespaces: texts,
  namespaceSelector: labelSelector,
  matchLabelKeys: texts,
  mismatchLabelKeys: texts,
});

const weight = required(integer);

const podAffinity = mapping({
  requiredDuringSchedulingIgnoredDuringExecution: list(podAffinityTerm),
  preferredDuringSchedulingIgnoredDuringExecution: mappings({ weight, podAffinityTerm: required(podAffinityTerm) }),
});

const nodeAffinity = mapping({
  requiredDuringSchedulingIgnoredDuringExecution: nodeSelector,
  preferredDuringSchedulingIgnoredDuringExecution: mappings({ weight, preference: required(nodeSelectorTerm) }),
});

const topologySpreadConstraints = mappings({
  topologyKey: required(text),
  maxSkew: required(integer),
  whenUnsatisfiable: required(text),
  labelSelector,
  minDomains: integer,
  nodeAffinityPolicy: text,
  nodeTaintsPolicy: text,
  matchLabelKeys: texts,
});

const volumes = mappings({
  name,
  ...inTreeDisks,
  persistentVolumeClaim: mapping({ claimName: required(text), readOnly: flag }),
  ephemeral: mapping({ volumeClaimTemplate: claimTemplate }),
  iscsi: mapping({ iqn: required(text), readOnly: flag }),
  rbd: mapping({ image: required(text), monitors: texts, pool: text, readOnly: flag }),
  csi: mapping({ driver: required(text) }),
  hostPath,
  emptyDir: mapping({ medium: text }),
  configMap: named,
  secret: mapping({ secretName: text }),
  image: mapping({ reference: text }),
});

const SPEC_FIELDS = {
  containers: required(v.pipe(containers, v.minLength(1, 'must hold a container'))),
  initContainers: containers,
  resources,
  overhead: quantities,
  nodeName: text,
  nodeSelector: labels,
  affinity: mapping({ nodeAffinity, podAffinity, podAntiAffinity: podAffinity }),
  tolerations,
  topologySpreadConstraints,
  volumes,
  resourceClaims: mappings({ name, resourceClaimName: text, resourceClaimTemplateName: text }),
  schedulerName: text,
  schedulingGates: mappings({ name }),
  priority: integer,
  priorityClassName: text,
  preemptionPolicy: text,
  runtimeClassName: text,
  serviceAccountName: text,
  imagePullSecrets: list(named),
  hostNetwork: flag,
  hostUsers: flag,
  activeDeadlineSeconds: integer,
  /** No field of the API: what Pod Security judges, noted before it is dropped. Absent where that is not known. */
  securitySettings: mappings({ container: text, field: required(text), value: required(text) }),
  /** No field of the API: the ConfigMaps without which the pod does not start. */
  configMaps: texts,
  workloadRef: named,
  schedulingGroup: mapping({ podGroupName: text }),
  /** No field of the API: the paths of those that were dropped unread, which a newer scheduler may obey. */
  unknownFields: texts,
};

/** The fields of a PodSpec, as of 1.37, that are not read because no filter looks at them. */
const IGNORED_BY_FILTERS = new Set([
  ...['automountServiceAccountToken', 'dnsConfig', 'dnsPolicy', 'enableServiceLinks'],
  ...['ephemeralContainers', 'evictionResponders', 'hostAliases', 'hostIPC', 'hostPID', 'hostname', 'hostnameOverride'],
  ...['os', 'readinessGates', 'restartPolicy', 'securityContext', 'serviceAccount', 'setHostnameAsFQDN'],
  ...['shareProcessNamespace', 'subdomain', 'terminationGracePeriodSeconds'],
]);

/** Everything in these is for the scheduler, so an unknown field at any depth counts. */
const READ_IN_FULL = ['affinity', 'tolerations', 'topologySpreadConstraints', 'schedulingGroup'] as const;

function droppedFrom(written: unknown, read: unknown, path: string): string[] {
  if (written === null || written === undefined) return [];
  if (read === undefined) return [path];
  if (Array.isArray(written) && Array.isArray(read))
    return written.flatMap((item, index) => droppedFrom(item, read[index], `${path}[${index}]`));
  if (!isMapping(written) || !isMapping(read)) return [];
  return Object.keys(written).flatMap((key) => droppedFrom(written[key], read[key], `${path}.${key}`));
}

/** Only for a spec that is still to be scheduled. */
function withUnknownFields(spec: unknown): unknown {
  if (!isMapping(spec) || spec.nodeName) return spec;
  const unknownFields = Object.entries(spec).flatMap(([key, value]) => {
    const whole = READ_IN_FULL.find((field) => field === key);
    if (whole) return droppedFrom(value, v.safeParse(SPEC_FIELDS[whole], value).output, key);
    return Object.hasOwn(SPEC_FIELDS, key) || IGNORED_BY_FILTERS.has(key) ? [] : droppedFrom(value, undefined, key);
  });
  return unknownFields.length > 0 ? { ...spec, unknownFields } : spec;
}

const spec = required(prepared(withUnknownFields, mapping(SPEC_FIELDS)));

const containerState = mapping({
  waiting: mapping({ reason: text, message: text }),
  running: mapping({ startedAt: timestamp }),
  terminated: mapping({ exitCode: integer, reason: text }),
});

const containerStatuses = mappings({
  name,
  ready: flag,
  started: flag,
  restartCount: integer,
  state: containerState,
  lastState: containerState,
  resources,
  allocatedResources: quantities,
});

const status = mapping({
  phase: text,
  reason: text,
  message: text,
  startTime: timestamp,
  nominatedNodeName: text,
  conditions,
  containerStatuses,
  initContainerStatuses: containerStatuses,
  resources,
  allocatedResources: quantities,
  resourceClaimStatuses: mappings({ name, resourceClaimName: text }),
});

export const POD_SCHEMA = mapping({ metadata, spec, status });
export const podTemplate = mapping({ spec, metadata: withoutEmptyAnnotations(mapping({ labels, annotations })) });
