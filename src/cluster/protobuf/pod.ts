import {
  CONDITION,
  configMapReference,
  diskVolume,
  labelSelector,
  NAME_REFERENCE,
  namedMetadata,
  nodeSelectorTerm,
  quantities,
  time,
  volume,
} from './messages.js';
import {
  cached,
  flag,
  inline,
  integer,
  kept,
  map,
  message,
  only,
  optional,
  ownText,
  repeated,
  required,
  text,
  wholeMessage,
  type MessageFields,
} from './wire.js';

const name = required('name', text);
const resources = cached(message({ 2: quantities('requests'), 1: quantities('limits') }));

const port = message({
  2: optional('hostPort', integer),
  3: kept('containerPort', integer),
  4: optional('protocol', text),
  5: optional('hostIP', text),
});

const ofType = message({ 1: optional('type', text) });
const seLinuxOptions = message({ 1: optional('user', text), 2: optional('role', text), 3: optional('type', text) });
const windowsOptions = message({ 4: kept('hostProcess', flag) });

const podSecurityContext = message({
  1: kept('seLinuxOptions', seLinuxOptions),
  2: kept('runAsUser', integer),
  3: kept('runAsNonRoot', flag),
  7: repeated('sysctls', message({ 1: name })),
  8: kept('windowsOptions', windowsOptions),
  10: kept('seccompProfile', ofType),
  11: kept('appArmorProfile', ofType),
});

const securityContext = message({
  1: kept('capabilities', message({ 1: repeated('add', text), 2: repeated('drop', text) })),
  2: kept('privileged', flag),
  3: kept('seLinuxOptions', seLinuxOptions),
  4: kept('runAsUser', integer),
  5: kept('runAsNonRoot', flag),
  7: kept('allowPrivilegeEscalation', flag),
  9: kept('procMount', text),
  10: kept('windowsOptions', windowsOptions),
  11: kept('seccompProfile', ofType),
  12: kept('appArmorProfile', ofType),
});

const HANDLER: MessageFields = {
  2: kept('httpGet', message({ 3: optional('host', text) })),
  3: kept('tcpSocket', message({ 2: optional('host', text) })),
};
const probe = message({ 1: inline(HANDLER) });

const VARIABLE: MessageFields = {
  3: kept('valueFrom', message({ 3: kept('configMapKeyRef', configMapReference(3)) })),
};

/** Security contexts, probes and the environment are dropped again once they are noted. */
const CONTAINER: MessageFields = {
  1: name,
  2: optional('image', text),
  6: repeated('ports', cached(port)),
  7: repeated('env', message(VARIABLE)),
  8: kept('resources', resources),
  9: repeated('volumeMounts', message({ 1: name, 8: repeated('bindMountOptions', text) })),
  10: kept('livenessProbe', probe),
  11: kept('readinessProbe', probe),
  12: kept('lifecycle', message({ 1: kept('postStart', message(HANDLER)), 2: kept('preStop', message(HANDLER)) })),
  15: kept('securityContext', securityContext),
  19: repeated('envFrom', message({ 2: kept('configMapRef', configMapReference(2)) })),
  22: kept('startupProbe', probe),
  24: kept('restartPolicy', text),
  25: repeated('restartPolicyRules', message({ 1: optional('action', text) })),
};

/** Dropped again once the hosts in it are noted. */
const INVOCATION: MessageFields = {
  3: repeated('command', ownText),
  4: repeated('args', ownText),
  7: repeated('env', message({ ...VARIABLE, 1: name, 2: optional('value', ownText) })),
};

const toleration = wholeMessage({
  1: optional('key', text),
  2: optional('operator', text),
  3: optional('value', text),
  4: optional('effect', text),
  5: kept('tolerationSeconds', integer),
});

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';
const weight = required('weight', integer);

const podAffinityTerm = wholeMessage({
  1: kept('labelSelector', labelSelector),
  2: repeated('namespaces', text),
  3: required('topologyKey', text),
  4: kept('namespaceSelector', labelSelector),
  5: repeated('matchLabelKeys', text),
  6: repeated('mismatchLabelKeys', text),
});

const podAffinity = wholeMessage({
  1: repeated(REQUIRED, podAffinityTerm),
  2: repeated(PREFERRED, message({ 1: weight, 2: required('podAffinityTerm', podAffinityTerm) })),
});

const nodeAffinity = wholeMessage({
  1: kept(REQUIRED, message({ 1: repeated('nodeSelectorTerms', nodeSelectorTerm) })),
  2: repeated(PREFERRED, message({ 1: weight, 2: required('preference', nodeSelectorTerm) })),
});

const AFFINITY: MessageFields = {
  1: kept('nodeAffinity', nodeAffinity),
  2: kept('podAffinity', podAffinity),
  3: kept('podAntiAffinity', cached(podAffinity)),
};

const spreadConstraint = wholeMessage({
  1: required('maxSkew', integer),
  2: required('topologyKey', text),
  3: required('whenUnsatisfiable', text),
  4: kept('labelSelector', labelSelector),
  5: kept('minDomains', integer),
  6: kept('nodeAffinityPolicy', text),
  7: kept('nodeTaintsPolicy', text),
  8: repeated('matchLabelKeys', text),
});

const resourceClaim = message({
  1: name,
  3: kept('resourceClaimName', text),
  4: kept('resourceClaimTemplateName', text),
});

const containersOf = (fields: MessageFields): MessageFields => ({
  2: required('containers', message(fields), repeated),
  20: repeated('initContainers', message(fields)),
});

const SPEC: MessageFields = {
  ...containersOf(CONTAINER),
  20: repeated('initContainers', message({ ...CONTAINER, ...INVOCATION })),
  1: repeated('volumes', volume),
  5: kept('activeDeadlineSeconds', integer),
  7: map('nodeSelector', text),
  8: optional('serviceAccountName', text),
  10: optional('nodeName', text),
  11: optional('hostNetwork', flag),
  12: optional('hostPID', flag),
  13: optional('hostIPC', flag),
  14: kept('securityContext', podSecurityContext),
  15: repeated('imagePullSecrets', message(NAME_REFERENCE)),
  18: kept('affinity', wholeMessage(AFFINITY)),
  19: optional('schedulerName', text),
  22: repeated('tolerations', toleration),
  24: optional('priorityClassName', text),
  25: kept('priority', integer),
  29: kept('runtimeClassName', text),
  31: kept('preemptionPolicy', text),
  32: quantities('overhead'),
  33: repeated('topologySpreadConstraints', spreadConstraint),
  36: kept('os', message({ 1: name })),
  37: kept('hostUsers', flag),
  38: repeated('schedulingGates', message({ 1: name })),
  39: repeated('resourceClaims', resourceClaim),
  40: kept('resources', resources),
  42: kept('workloadRef', message(NAME_REFERENCE)),
  43: kept('schedulingGroup', wholeMessage({ 1: kept('podGroupName', text) })),
};

const STATE: MessageFields = {
  1: kept('waiting', message({ 1: optional('reason', text), 2: optional('message', text) })),
  2: kept('running', message({ 1: optional('startedAt', time) })),
  3: kept('terminated', message({ 1: kept('exitCode', integer), 3: optional('reason', text) })),
};

const CONTAINER_STATUS: MessageFields = {
  1: name,
  2: kept('state', message(STATE)),
  3: kept('lastState', message(STATE)),
  4: kept('ready', flag),
  5: kept('restartCount', integer),
  9: kept('started', flag),
  10: quantities('allocatedResources'),
  11: kept('resources', resources),
};

const statusesOf = (fields: MessageFields): MessageFields => ({
  8: repeated('containerStatuses', message(fields)),
  10: repeated('initContainerStatuses', message(fields)),
});

const STATUS: MessageFields = {
  ...statusesOf(CONTAINER_STATUS),
  1: optional('phase', text),
  2: repeated('conditions', message(CONDITION)),
  3: optional('message', text),
  4: optional('reason', text),
  7: optional('startTime', time),
  11: optional('nominatedNodeName', text),
  15: repeated('resourceClaimStatuses', message({ 1: name, 2: kept('resourceClaimName', text) })),
  19: quantities('allocatedResources'),
  20: kept('resources', resources),
};

const podOf = (spec: MessageFields, status: MessageFields, lastKnown?: number) =>
  message({ 1: namedMetadata, 2: required('spec', message(spec, lastKnown)), 3: required('status', message(status)) });

/** The highest number in a PodSpec of 1.37. */
const LAST_SPEC_FIELD = 44;

export const wholePod = podOf(SPEC, STATUS, LAST_SPEC_FIELD);

/** Only what `slimPod` looks at. */
export const startedPod = podOf(
  only(
    SPEC,
    [
      'nodeName',
      'nodeSelector',
      'priority',
      'overhead',
      'resources',
      'resourceClaims',
      'hostNetwork',
      'schedulerName',
      'schedulingGroup',
    ],
    {
      ...containersOf(only(CONTAINER, ['name', 'ports', 'resources', 'restartPolicy'])),
      1: repeated('volumes', diskVolume),
      18: kept('affinity', message(only(AFFINITY, ['podAntiAffinity']))),
    },
  ),
  only(STATUS, ['phase', 'allocatedResources', 'resources'], {
    ...statusesOf(
      only(CONTAINER_STATUS, ['name', 'allocatedResources', 'resources'], {
        2: kept('state', message(only(STATE, ['waiting']))),
      }),
    ),
    2: repeated('conditions', message(only(CONDITION, ['type', 'status', 'reason']))),
  }),
);
