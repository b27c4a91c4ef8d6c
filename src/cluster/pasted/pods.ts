// A described pod or pod template as a plain object. The schemas check it, and drop what is not to be kept.
import { groupBy, own, unlessEmpty } from '../../model/collections.js';
import type { Labels, Requirement } from '../../model/kube/index.js';
import type { UnprintedField } from '../../model/unprinted.js';
import { BLANK, saidIn, type EventRow } from './events.js';
import { dateIn, rowsOf, splitAt, type Printed } from './outline.js';

const EFFECT = /:(NoSchedule|PreferNoSchedule|NoExecute)$/;

/** `key=value:NoSchedule`, of which each part may be missing. */
export function taintIn(text: string): { key?: string; value?: string; effect?: string } {
  const [key, value] = splitAt(text.replace(EFFECT, ''), '=');
  return { key: key || undefined, value, effect: EFFECT.exec(text)?.[1] };
}

/** Before 1.19, kubectl printed no operator, so there a toleration without a value is taken to match any. */
function tolerationIn(text: string): object {
  const taint = taintIn(text.replace(/(^| )(op=Exists|for \d+s)\b/g, ''));
  return { ...taint, operator: taint.value ? 'Equal' : 'Exists', tolerationSeconds: / for (\d+)s$/.exec(text)?.[1] };
}

const REQUIREMENT = /(!?)([\w./-]{1,320})(?:(!=|==?)([\w.-]*)| (in|notin) [([]([^()[\]]*)[)\]]| (exists))?/gi;

/** `a=b,c in (d,e),!f` */
export const asRequirements = (text: string): Requirement[] =>
  [...text.matchAll(REQUIREMENT)].map(([, not, key = '', sign, value = '', set, values]) => {
    if (!sign && !set) return { key, operator: not ? 'DoesNotExist' : 'Exists' };
    const operator = sign === '!=' || set?.toLowerCase() === 'notin' ? 'NotIn' : 'In';
    return { key, operator, values: values?.split(/[, ]+/) ?? [value] };
  });

export function selectorIn(text: string): object {
  const byForm = groupBy(asRequirements(text), ({ operator, values }) => operator === 'In' && values?.length === 1);
  const matchLabels = Object.fromEntries((byForm.get(true) ?? []).map(({ key, values }) => [key, values?.[0]]));
  return { matchLabels, matchExpressions: byForm.get(false) };
}

function spreadIn(text: string): object[] {
  const [, topologyKey, whenUnsatisfiable, maxSkew, selector] =
    /^([^\s:]+):(\w+) when max skew (\d+) is exceeded(?: for selector (.*))?/.exec(text) ?? [];
  return topologyKey
    ? [{ topologyKey, whenUnsatisfiable, maxSkew, labelSelector: selector && selectorIn(selector) }]
    : [];
}

const PORT = /\b(\d{1,5})\/(\w+)/g;

const resourcesIn = (of: Printed): object => ({ requests: of.pairs('Requests', ':'), limits: of.pairs('Limits', ':') });

function containerOf(container: Printed): object {
  const portsAt = (key: string) => [...(container.get(key) ?? container.get(`${key}s`) ?? '').matchAll(PORT)];
  const hostPorts = portsAt('Host Port').map(([, port]) => Number(port) || undefined);
  return {
    name: container.key,
    image: container.get('Image'),
    resources: resourcesIn(container),
    ports: portsAt('Port').map(([, containerPort, protocol], i) => ({
      containerPort,
      protocol,
      hostPort: hostPorts[i],
    })),
    // Only the Services that an init container names are noted from it.
    command: [...container.at('Command').lines, ...container.at('Args').lines],
  };
}

/** For each type of volume, its field in the API, and the printed key of each field in that. */
const SOURCES: Readonly<Record<string, readonly [field: string, keys: Labels]>> = {
  PersistentVolumeClaim: ['persistentVolumeClaim', { claimName: 'ClaimName', readOnly: 'ReadOnly' }],
  EphemeralVolume: ['ephemeral', {}],
  ConfigMap: ['configMap', { name: 'Name' }],
  Secret: ['secret', { secretName: 'SecretName' }],
  EmptyDir: ['emptyDir', { medium: 'Medium' }],
  HostPath: ['hostPath', { path: 'Path' }],
  LocalVolume: ['local', { path: 'Path' }],
  Image: ['image', { reference: 'Reference' }],
  CSI: ['csi', { driver: 'Driver', volumeHandle: 'VolumeHandle' }],
  AWSElasticBlockStore: ['awsElasticBlockStore', { volumeID: 'VolumeID', readOnly: 'ReadOnly' }],
  GCEPersistentDisk: ['gcePersistentDisk', { pdName: 'PDName', readOnly: 'ReadOnly' }],
  AzureDisk: ['azureDisk', { diskName: 'DiskName', diskURI: 'DiskURI' }],
};

export function sourceIn(volume: Printed): object {
  const [field, keys = {}] = own(SOURCES, volume.get('Type')?.split(' ')[0] ?? '') ?? [];
  return field ? { [field]: volume.fields(keys) } : {};
}

/** No kubectl prints affinity or claims for devices, and only newer ones print spread constraints. */
const NEVER_PRINTED = ['affinity', 'topologySpreadConstraints', 'resourceClaims'] as const;

/** These keys are printed even for an empty field. One is missing from a text that is cut, and from older templates. */
const ALWAYS_PRINTED = {
  containers: 'Containers',
  volumes: 'Volumes',
  nodeSelector: 'Node-Selectors',
  tolerations: 'Tolerations',
};

export const unprintedIn = (pod?: Printed): UnprintedField[] => [
  ...NEVER_PRINTED,
  ...Object.entries(ALWAYS_PRINTED).flatMap(([field, key]) => (pod?.has(key) ? [] : (field as UnprintedField))),
];

export const podSpecOf = (pod: Printed): object => ({
  ...pod.fields({ priority: 'Priority', priorityClassName: 'Priority Class Name' }),
  ...pod.fields({ runtimeClassName: 'Runtime Class Name', serviceAccountName: 'Service Account' }),
  containers: unlessEmpty(pod.named('Containers').map(containerOf)) ?? [{ name: BLANK.container }],
  initContainers: unlessEmpty(pod.named('Init Containers').map(containerOf)),
  resources: pod.has('Resources') ? resourcesIn(pod.at('Resources')) : undefined,
  volumes: unlessEmpty(pod.named('Volumes').map((volume) => ({ name: volume.key, ...sourceIn(volume) }))),
  nodeSelector: pod.get('Node-Selectors') && pod.pairs('Node-Selectors', '='),
  tolerations: unlessEmpty(pod.at('Tolerations').lines.map(tolerationIn)),
  topologySpreadConstraints: unlessEmpty(pod.at('Topology Spread Constraints').lines.flatMap(spreadIn)),
});

/** kubectl prints why a container waits, and leaves the message to the kubelet's event. */
export function waitingFor(reason: string | undefined, events: readonly EventRow[]): object {
  const said = /^(Create|Run|Pre)\w+Error$/.test(reason ?? '')
    ? /^Error: (?!ErrImage|ImagePull)(.*)/
    : /^(Failed to apply default image tag.*|Container image .* is not present.*)/;
  return { waiting: { reason, message: saidIn(events, said) } };
}

function stateIn(state: Printed, events: readonly EventRow[]): object | undefined {
  if (state.value === 'Waiting') return waitingFor(state.get('Reason'), events);
  if (state.value === 'Running') return { running: { startedAt: dateIn(state.get('Started')) } };
  return state.key ? { terminated: state.fields({ reason: 'Reason', exitCode: 'Exit Code' }) } : undefined;
}

const statusesOf = (containers: readonly Printed[], events: readonly EventRow[]): object[] =>
  containers
    .filter((container) => container.has('State'))
    .map((container) => ({
      name: container.key,
      ...container.fields({ ready: 'Ready', restartCount: 'Restart Count' }),
      state: stateIn(container.at('State'), events),
      lastState: stateIn(container.at('Last State'), []),
    }));

/** Only a node's table has times and messages. */
export const conditionsIn = (object: Printed): object[] =>
  rowsOf(object.at('Conditions').lines).flatMap(([type, status = '', ...rest]) => {
    const [lastHeartbeatTime, lastTransitionTime] = rest.map(dateIn);
    const [reason, message] = rest.filter((cell) => !/^\w{3}, \d/.test(cell));
    const isCondition = /^(True|False|Unknown)$/.test(status);
    return isCondition ? { type, status, lastHeartbeatTime, lastTransitionTime, reason, message } : [];
  });

export const ASSIGNED_TO = /^Successfully assigned \S+ to (\S+)/;

export function podOf(pod: Printed, events: readonly EventRow[]) {
  const [phase] = /^(Pending|Running|Succeeded|Failed|Unknown)$/.exec(pod.get('Status') ?? '') ?? [];
  const hasStarted = pod.named('Containers').some((container) => container.get('State') === 'Running');
  return {
    unprinted: unprintedIn(pod),
    spec: { ...podSpecOf(pod), nodeName: pod.get('Node')?.split('/')[0] || saidIn(events, ASSIGNED_TO) },
    status: {
      ...pod.fields({ reason: 'Reason', message: 'Message', nominatedNodeName: 'NominatedNodeName' }),
      phase: phase ?? (hasStarted ? 'Running' : 'Pending'),
      startTime: dateIn(pod.get('Start Time')),
      conditions: conditionsIn(pod),
      containerStatuses: statusesOf(pod.named('Containers'), events),
      initContainerStatuses: statusesOf(pod.named('Init Containers'), events),
    },
  };
}
