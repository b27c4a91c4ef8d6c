// Fields of pods and nodes that are never kept, and are decoded only for the notes that `cluster/objects` takes.
import { named } from './meta.js';
import { flag, integer, list, mapping, mappings, ownText, text, texts, timestamp, type Schema } from './values.js';

/** Only that it is there. */
const unread: Schema = { type: 'unread', read: () => ({}) };

const ofType = mapping({ type: [1, text] });
const seLinuxOptions = mapping({ type: [3, text], user: [1, text], role: [2, text] });
const windowsOptions = mapping({ hostProcess: [4, flag] });

/** The fields of both contexts are those that Pod Security judges. */
export const podSecurityContext = mapping({
  runAsNonRoot: [3, flag],
  runAsUser: [2, integer],
  sysctls: [7, list(named)],
  seccompProfile: [10, ofType],
  appArmorProfile: [11, ofType],
  seLinuxOptions: [1, seLinuxOptions],
  windowsOptions: [8, windowsOptions],
});

export const securityContext = mapping({
  privileged: [2, flag],
  allowPrivilegeEscalation: [7, flag],
  runAsNonRoot: [5, flag],
  runAsUser: [4, integer],
  procMount: [9, text],
  capabilities: [1, mapping({ add: [1, texts], drop: [2, texts] })],
  seccompProfile: [11, ofType],
  appArmorProfile: [12, ofType],
  seLinuxOptions: [3, seLinuxOptions],
  windowsOptions: [10, windowsOptions],
});

const [httpGet, tcpSocket] = [mapping({ host: [3, text] }), mapping({ host: [2, text] })];
const probe = mapping({ httpGet: [1, 2, httpGet], tcpSocket: [1, 3, tcpSocket] });
const hook = mapping({ httpGet: [2, httpGet], tcpSocket: [3, tcpSocket] });

/** Its flag `optional` has another number in each place. */
const configMapReference = (number: number) => mapping({ name: [1, 1, text], optional: [number, flag] });
const valueFrom = mapping({ configMapKeyRef: [3, configMapReference(3)] });

export const NOTED_OF_CONTAINER = {
  env: [7, mappings({ valueFrom: [3, valueFrom] })],
  envFrom: [19, mappings({ configMapRef: [2, configMapReference(2)] })],
  livenessProbe: [10, probe],
  readinessProbe: [11, probe],
  startupProbe: [22, probe],
  lifecycle: [12, mapping({ postStart: [1, hook], preStop: [2, hook] })],
  securityContext: [15, securityContext],
} as const;

/** For the hosts that it waits for. */
export const NOTED_OF_INIT_CONTAINER = {
  ...NOTED_OF_CONTAINER,
  command: [3, list(ownText)],
  args: [4, list(ownText)],
  env: [7, mappings({ name: [1, text], value: [2, ownText], valueFrom: [3, valueFrom] })],
} as const;

const OTHER_VOLUME_TYPES = {
  ...{ gitRepo: 5, nfs: 7, glusterfs: 9, flexVolume: 12, cephfs: 14, flocker: 15, downwardAPI: 16, fc: 17 },
  ...{ azureFile: 18, vsphereVolume: 20, quobyte: 21, photonPersistentDisk: 23, scaleIO: 25, storageos: 27 },
};

export const NOTED_OF_VOLUME = {
  ...Object.fromEntries(
    Object.entries(OTHER_VOLUME_TYPES).map(([type, number]) => [type, [2, number, unread] as const]),
  ),
  configMap: [2, 19, configMapReference(4)],
  projected: [2, 26, mapping({ sources: [1, mappings({ configMap: [3, configMapReference(4)] })] })],
} as const;

export const NOTED_OF_SPEC = {
  hostPID: [12, flag],
  hostIPC: [13, flag],
  securityContext: [14, podSecurityContext],
  os: [36, named],
  // The last field of 1.37. One with a higher number is unknown.
  evictionResponders: [44, unread],
} as const;

const fieldOwner = mapping({ manager: [1, text], operation: [2, text], time: [4, timestamp], fieldsV1: [7, unread] });

export const NOTED_OF_NODE_METADATA = { managedFields: [17, list(fieldOwner)] } as const;
