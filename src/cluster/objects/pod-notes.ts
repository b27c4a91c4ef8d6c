// What admission and the kubelet would make of a pod spec, noted from fields that are about to be dropped.
import { ANNOTATION } from '../../model/annotations.js';
import { own, unique } from '../../model/collections.js';
import { maskCredentials } from '../../model/credentials.js';
import type { PodSpec, SecuritySetting } from '../../model/kube/index.js';
import { isMapping, itemsAt, textAt, toFlag, valueAt } from '../../model/kube/values.js';
import { milli, parseQuantity } from '../../model/quantity.js';

/** Everything at a path, through lists too. */
function valuesAt(value: unknown, path: readonly string[], depth = 0): unknown[] {
  if (value === undefined || value === null) return [];
  if (Array.isArray(value)) return value.flatMap((item) => valuesAt(item, path, depth));
  const key = path[depth];
  return key === undefined ? [value] : valuesAt(valueAt(value, key), path, depth + 1);
}

const paths = (...dotted: string[]): string[][] => dotted.map((path) => path.split('.'));

const OF_POD = paths('hostPID', 'hostIPC', 'os.name');
const OF_CONTEXT = paths(
  ...['privileged', 'allowPrivilegeEscalation', 'runAsNonRoot', 'runAsUser', 'procMount', 'sysctls.name'],
  ...['capabilities.add', 'capabilities.drop', 'seccompProfile.type', 'appArmorProfile.type'],
  ...['seLinuxOptions.type', 'seLinuxOptions.user', 'seLinuxOptions.role', 'windowsOptions.hostProcess'],
);
const HANDLERS = paths('livenessProbe', 'readinessProbe', 'startupProbe', 'lifecycle.postStart', 'lifecycle.preStop');
const PROFILE_ANNOTATION = /^(?:container\.)?(apparmor|seccomp)\.security\.(?:alpha|beta)\.kubernetes\.io\//;

/** A file may spell a flag in any of YAML's ways. */
const spelt = (value: unknown): string =>
  typeof value === 'string' ? maskCredentials(String(toFlag(value) ?? value)) : JSON.stringify(value);

const settingsAt = (holder: unknown, fields: readonly string[][]): SecuritySetting[] =>
  holder
    ? fields.flatMap((path) => valuesAt(holder, path).map((value) => ({ field: path.join('.'), value: spelt(value) })))
    : [];

function settingsOfContainer(container: unknown): SecuritySetting[] {
  const hasHost = (handler: unknown): boolean => ['httpGet', 'tcpSocket'].some((way) => textAt(handler, way, 'host'));
  const probes = HANDLERS.filter((path) => hasHost(valueAt(container, ...path)));
  return [
    ...settingsAt(valueAt(container, 'securityContext'), OF_CONTEXT),
    ...probes.map((path) => ({ field: 'host', value: `set in ${path.join('.')}` })),
  ].map((setting) => ({ container: textAt(container, 'name'), ...setting }));
}

const keysOf = (value: unknown): string[] =>
  isMapping(value) ? Object.keys(value).filter((key) => value[key] !== null) : [];

const OF_VOLUME = paths('configMap', 'projected.sources.configMap');
const OF_CONTAINER = paths('envFrom.configMapRef', 'env.valueFrom.configMapKeyRef');

/** Every namespace is given these. */
const PUBLISHED = ['kube-root-ca.crt', 'openshift-service-ca.crt'];

/** The kubelet sets up only the volumes that a container mounts. A file that names no mount at all is a sketch. */
function configMapsOf(volumes: readonly unknown[], containers: readonly unknown[]): string[] {
  const mounted = valuesAt(containers, ['volumeMounts', 'name']);
  const used = volumes.filter((volume) => mounted.length === 0 || mounted.includes(valueAt(volume, 'name')));
  const references = [
    ...OF_VOLUME.flatMap((path) => valuesAt(used, path)),
    ...OF_CONTAINER.flatMap((path) => valuesAt(containers, path)),
  ].filter((reference) => spelt(valueAt(reference, 'optional') ?? false) !== 'true');
  return unique(references.map((reference) => textAt(reference, 'name'))).filter(
    (name) => name && !PUBLISHED.includes(name),
  );
}

/** `raw` is the pod or the template that `spec` was read from. A saved one has its notes, or has lost the fields. */
export function withSpecNotes(spec: PodSpec, raw: unknown, isSaved: boolean): PodSpec {
  const written = valueAt(raw, 'spec');
  const containers = [...itemsAt(written, 'initContainers'), ...itemsAt(written, 'containers')];
  const hasLostFields = isSaved && ![written, ...containers].some((holder) => valueAt(holder, 'securityContext'));
  const wasNotPrinted = valueAt(raw, 'metadata', 'annotations', ANNOTATION.unprintedFields) !== undefined;
  if (spec.securitySettings || hasLostFields || wasNotPrinted) return spec;
  const [volumes, annotations] = [itemsAt(written, 'volumes'), valueAt(raw, 'metadata', 'annotations')];
  const droppedTypes = volumes.flatMap((volume, at) =>
    keysOf(volume).filter((type) => !(type in (spec.volumes?.[at] ?? {}))),
  );
  const securitySettings = [
    ...settingsAt(written, OF_POD),
    ...settingsAt(valueAt(written, 'securityContext'), OF_CONTEXT),
    ...containers.flatMap(settingsOfContainer),
    ...unique(droppedTypes).map((value) => ({ field: 'volume type', value })),
    ...keysOf(annotations).flatMap((key) => {
      const profile = PROFILE_ANNOTATION.exec(key)?.[1];
      return profile ? { field: `${profile} annotation`, value: spelt(textAt(annotations, key)) } : [];
    }),
  ];
  const configMaps = configMapsOf(volumes, containers);
  const serviceAccountName = spec.serviceAccountName || textAt(written, 'serviceAccount');
  return {
    ...spec,
    securitySettings,
    ...(configMaps.length > 0 && { configMaps }),
    ...(serviceAccountName && { serviceAccountName }),
  };
}

/** What the API server writes into a template that leaves it out, by the field's name. */
const DEFAULTS: Readonly<Record<string, string>> = {
  dnsPolicy: 'ClusterFirst',
  restartPolicy: 'Always',
  schedulerName: 'default-scheduler',
  terminationGracePeriodSeconds: '30',
  terminationMessagePath: '/dev/termination-log',
  terminationMessagePolicy: 'File',
  protocol: 'TCP',
  scheme: 'HTTP',
  path: '/',
  timeoutSeconds: '1',
  periodSeconds: '10',
  successThreshold: '1',
  failureThreshold: '3',
  defaultMode: '420',
  apiVersion: 'v1',
  expirationSeconds: '3600',
  volumeMode: 'Filesystem',
  divisor: '0',
};

/** The server drops these where they are false or zero. */
const OMITTED_IF_ZERO =
  /^(host(Network|PID|IPC|Port)|readOnly|stdin(Once)?|tty|initialDelaySeconds|\w+Threshold|(timeout|period)Seconds)$/;

/** Others than the manifest write these, and applying it leaves them. */
const NOT_THE_MANIFESTS =
  /^(creationTimestamp|serviceAccount|kubectl\.kubernetes\.io\/restartedAt|(batch\.kubernetes\.io\/)?(controller-uid|job-name))$/;

function isDefault(key: string, value: string, parent: Record<string, unknown>): boolean {
  if (key === 'imagePullPolicy' || key === 'pullPolicy') {
    const image = textAt(parent, 'image') || textAt(parent, 'reference');
    return value === (/:latest(@|$)|(^|\/)[^/:@]*$/.test(image) ? 'Always' : 'IfNotPresent');
  }
  if (key === 'hostPort' && value === String(parent.containerPort)) return true;
  return value === '' || value === own(DEFAULTS, key) || (/^(false|0)$/.test(value) && OMITTED_IF_ZERO.test(key));
}

/** A template in a form in which a manifest and what the server made of it are equal. Undefined for what is empty. */
export function asWritten(value: unknown, isQuantity = false): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map((item) => asWritten(item)) : undefined;
  if (value === null || value === undefined) return undefined;
  if (!isMapping(value)) {
    const written = typeof value === 'string' ? value : JSON.stringify(value);
    return isQuantity && parseQuantity(written) !== undefined ? String(milli(written)) : written;
  }
  const fields = Object.keys(value)
    .sort()
    .map(
      (key) => [key, asWritten(value[key], isQuantity || /^(requests|limits|sizeLimit|divisor)$/.test(key))] as const,
    )
    .filter(([key, inner]) => inner !== undefined && !NOT_THE_MANIFESTS.test(key))
    .filter(([key, inner]) => typeof inner !== 'string' || !isDefault(key, inner, value));
  return fields.length > 0 ? fields : undefined;
}
