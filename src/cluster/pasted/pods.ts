// A described pod or pod template as a plain object. The schemas check it, and drop what is not to be kept.
import { own } from '../../model/collections.js';
import type { Labels } from '../../model/kube/index.js';
import type { UnprintedField } from '../../model/unprinted.js';
import { BLANK, saidIn, type EventRow } from './events.js';
import { at, dateIn, linesOf, pairsOf, printed, rowsOf, splitAt, type Printed } from './outline.js';
import type { Described } from './split.js';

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
export const parseRequirements = (text = ''): { key?: string; operator: string; values?: string[] }[] =>
  [...text.matchAll(REQUIREMENT)].map(([, not, key, sign, value, set, values]) => {
    if (!sign && !set) return { key, operator: not ? 'DoesNotExist' : 'Exists' };
    const operator = sign === '!=' || set?.toLowerCase() === 'notin' ? 'NotIn' : 'In';
    return { key, operator, values: values?.split(/[, ]+/) ?? [value ?? ''] };
  });

export function selectorIn(text: string | undefined): object | undefined {
  const requirements = parseRequirements(text);
  const isLabel = ({ operator, values }: (typeof requirements)[number]): boolean =>
    operator === 'In' && values?.length === 1;
  const matchLabels = Object.fromEntries(
    requirements.filter(isLabel).map(({ key = '', values }) => [key, values?.[0]]),
  );
  const others = requirements.filter((one) => !isLabel(one));
  return text === undefined ? undefined : { matchLabels, matchExpressions: others.length > 0 ? others : undefined };
}

function spreadIn(text: string): object[] {
  const [, topologyKey, whenUnsatisfiable, maxSkew, selector] =
    /^([^\s:]+):(\w+) when max skew (\d+) is exceeded(?: for selector (.*))?/.exec(text) ?? [];
  return topologyKey ? [{ topologyKey, whenUnsatisfiable, maxSkew, labelSelector: selectorIn(selector) }] : [];
}

const resourcesIn = (entry: Printed | undefined): object => ({
  requests: pairsOf(at(entry, 'Requests'), ':'),
  limits: pairsOf(at(entry, 'Limits'), ':'),
});

function portsOf(container: Printed): object[] {
  const listed = (key: string): string[][] =>
    [...(printed(container, key) ?? printed(container, `${key}s`) ?? '').matchAll(/\b(\d{1,5})\/(\w+)/g)].map((port) =>
      port.slice(1),
    );
  const hostPorts = listed('Host Port').map(([port]) => Number(port) || undefined);
  return listed('Port').map(([containerPort, protocol], i) => ({ containerPort, protocol, hostPort: hostPorts[i] }));
}

const containersIn = (section: Printed | undefined): Printed[] => section?.children.filter(({ key }) => key) ?? [];

const containerOf = (container: Printed): object => ({
  name: container.key,
  image: printed(container, 'Image'),
  resources: resourcesIn(container),
  ports: portsOf(container),
  // Only the Services that an init container names are noted from it.
  command: [...linesOf(at(container, 'Command')), ...linesOf(at(container, 'Args'))],
});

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

export const fieldsOf = (entry: Printed | undefined, keys: Labels): object =>
  Object.fromEntries(Object.entries(keys).map(([field, key]) => [field, printed(entry, key)]));

export function sourceIn(volume: Printed | undefined): object {
  const [field, keys = {}] = own(SOURCES, printed(volume, 'Type')?.split(' ')[0] ?? '') ?? [];
  return field ? { [field]: fieldsOf(volume, keys) } : {};
}

/** No kubectl prints affinity or claims for devices, and only newer ones print spread constraints. */
const NEVER_PRINTED = ['affinity', 'topologySpreadConstraints', 'resourceClaims'] as const;

/** These keys are printed even for an empty field. One is missing from a text that is cut, and from older templates. */
const ALWAYS_PRINTED = [
  ['containers', 'Containers'],
  ['volumes', 'Volumes'],
  ['nodeSelector', 'Node-Selectors'],
  ['tolerations', 'Tolerations'],
] as const;

export const unprintedIn = (pod?: Printed): UnprintedField[] => [
  ...NEVER_PRINTED,
  ...ALWAYS_PRINTED.flatMap(([field, key]) => (at(pod, key) ? [] : field)),
];

export function podSpecOf(pod: Printed | undefined): object {
  const some = <T>(items: T[]): T[] | undefined => (items.length > 0 ? items : undefined);
  return {
    ...fieldsOf(pod, {
      priority: 'Priority',
      priorityClassName: 'Priority Class Name',
      runtimeClassName: 'Runtime Class Name',
      serviceAccountName: 'Service Account',
    }),
    containers: some(containersIn(at(pod, 'Containers')).map(containerOf)) ?? [{ name: BLANK.container }],
    initContainers: some(containersIn(at(pod, 'Init Containers')).map(containerOf)),
    resources: at(pod, 'Resources') && resourcesIn(at(pod, 'Resources')),
    volumes: some(containersIn(at(pod, 'Volumes')).map((volume) => ({ name: volume.key, ...sourceIn(volume) }))),
    nodeSelector: printed(pod, 'Node-Selectors') && pairsOf(at(pod, 'Node-Selectors'), '='),
    tolerations: some(linesOf(at(pod, 'Tolerations')).map(tolerationIn)),
    topologySpreadConstraints: some(linesOf(at(pod, 'Topology Spread Constraints')).flatMap(spreadIn)),
  };
}

/** kubectl prints why a container waits, and leaves the message to the kubelet's event. */
export function waitingFor(reason: string | undefined, events: readonly EventRow[]): object {
  const said = /^(Create|Run|Pre)\w+Error$/.test(reason ?? '')
    ? /^Error: (?!ErrImage|ImagePull)(.*)/
    : /^(Failed to apply default image tag.*|Container image .* is not present.*)/;
  return { waiting: { reason, message: saidIn(events, said) } };
}

function stateIn(state: Printed | undefined, events: readonly EventRow[]): object | undefined {
  if (state?.value === 'Waiting') return waitingFor(printed(state, 'Reason'), events);
  if (state?.value === 'Running') return { running: { startedAt: dateIn(printed(state, 'Started')) } };
  return state && { terminated: fieldsOf(state, { reason: 'Reason', exitCode: 'Exit Code' }) };
}

const statusesIn = (section: Printed | undefined, events: readonly EventRow[]): object[] =>
  containersIn(section)
    .filter((container) => at(container, 'State'))
    .map((container) => ({
      name: container.key,
      ...fieldsOf(container, { ready: 'Ready', restartCount: 'Restart Count' }),
      state: stateIn(at(container, 'State'), events),
      lastState: stateIn(at(container, 'Last State'), []),
    }));

/** Only a node's table has times and messages. */
export const conditionsIn = (object: Printed): object[] =>
  rowsOf(linesOf(at(object, 'Conditions')))
    .filter(([, status = '']) => /^(True|False|Unknown)$/.test(status))
    .map(([type, status, ...rest]) => {
      const [lastHeartbeatTime, lastTransitionTime] = rest.map(dateIn);
      const [reason, message] = rest.filter((cell) => !/^\w{3}, \d/.test(cell));
      return { type, status, lastHeartbeatTime, lastTransitionTime, reason, message };
    });

export function podOf({ outline: pod, events }: Described): { spec: object; status: object } {
  const nodeName = printed(pod, 'Node')?.split('/')[0] || saidIn(events, ASSIGNED_TO);
  const [phase] = /^(Pending|Running|Succeeded|Failed|Unknown)$/.exec(printed(pod, 'Status') ?? '') ?? [];
  const containerStatuses = statusesIn(at(pod, 'Containers'), events);
  const hasStarted = containersIn(at(pod, 'Containers')).some((one) => printed(one, 'State') === 'Running');
  return {
    spec: { ...podSpecOf(pod), nodeName },
    status: {
      ...fieldsOf(pod, { reason: 'Reason', message: 'Message', nominatedNodeName: 'NominatedNodeName' }),
      phase: phase ?? (hasStarted ? 'Running' : 'Pending'),
      startTime: dateIn(printed(pod, 'Start Time')),
      conditions: conditionsIn(pod),
      containerStatuses,
      initContainerStatuses: statusesIn(at(pod, 'Init Containers'), events),
    },
  };
}

export const ASSIGNED_TO = /^Successfully assigned \S+ to (\S+)/;
