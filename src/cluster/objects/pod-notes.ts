// What admission and the kubelet would make of a pod spec, noted from fields that are about to be dropped.
import { flatten, isMapping, isNullish, itemsAt, textAt, unique, valueAt } from '../../model/collections.js';
import { maskCredentials } from '../../model/credentials.js';
import { isClusterDnsName } from '../../model/init-hosts.js';
import { namespaceOf } from '../../model/kinds.js';
import type { DaemonSet, KubeObject, PodSpec, SecuritySetting } from '../../model/kube/index.js';
import { podSecurityContext, securityContext } from '../../model/kube/noted.js';
import { toFlag, type Schema } from '../../model/kube/values.js';
import { ANNOTATION } from '../../model/well-known.js';

const commandOf = (container: unknown): string =>
  [...itemsAt(container, 'command'), ...itemsAt(container, 'args')].map((word) => textAt(word)).join(' ');

const variablesOf = (container: unknown): [name: string, value: string][] =>
  itemsAt(container, 'env').map((entry) => [textAt(entry, 'name'), textAt(entry, 'value')]);

export const containersIn = (spec: unknown): unknown[] => [
  ...itemsAt(spec, 'containers'),
  ...itemsAt(spec, 'initContainers'),
];

const HOST = String.raw`([a-z][-a-z\d]*(?:\.[a-z][-a-z\d]*)*)`;
/** Where a host may stand. What is found is neither shown, saved nor sent until `isHost` accepts it. */
const PLACES = [
  String.raw`\b(?:nc|ncat|netcat|nslookup|dig|ping|getent hosts|telnet)\s+(?:-\S+\s+(?:\d+\s+)?)*["']?`,
  String.raw`\s(?:-h|--host(?:name)?)[\s=]+["']?`,
  String.raw`(?:://|/dev/tcp/)`,
  String.raw`(?:^|[\s"'=,])(?=[-a-z\d.]+:\d{2,5}(?:$|[\s"',/]))`,
].map((before) => new RegExp(before + HOST, 'g'));
const HOST_VARIABLE = /(HOST(NAME)?S?|SERVERS?|SERVICE(_NAME)?|ADDR(ESS)?|UR[IL]|ENDPOINT)$/i;
const MOST_HOSTS = 8;
const LONGEST_SCRIPT = 20_000;

function possibleHostsIn(container: unknown): string[] {
  const variables = variablesOf(container).filter(([name]) => HOST_VARIABLE.test(name));
  const words = [commandOf(container), ...variables.map(([, value]) => (value.includes(':') ? value : `://${value}`))];
  const script = words
    .join(' ')
    .slice(0, LONGEST_SCRIPT)
    .replace(/:\/\/\S*@/g, '://');
  const mayBeService = (host: string): boolean =>
    host !== 'localhost' && (host.split('.').length <= 2 || isClusterDnsName(host));
  const hosts = PLACES.flatMap((place) => [...script.matchAll(place)].map(([, host = '']) => host));
  return unique(hosts).filter(mayBeService).slice(0, MOST_HOSTS);
}

/** As `container=host,...`. */
export const initHosts = (raw: unknown): string =>
  itemsAt(raw, 'spec', 'initContainers')
    .flatMap((container) => possibleHostsIn(container).map((host) => `${textAt(container, 'name')}=${host}`))
    .join();

const REGISTRATION_FLAG = /kubelet-registration-path[= ]+["']?([^\s"']+)/;
/** A CSI driver keeps its socket in a folder of the kubelet's that is, by convention, named after it. */
const PLUGIN_FOLDER = /[\\/]plugins[\\/]+(?!kubernetes\.io\b)([a-z\d][\w.-]*)(?:[\\/]|$)/i;

function registrationPath(container: unknown): string | undefined {
  const valueOf = (wanted: string) => variablesOf(container).find(([name]) => name === wanted)?.[1];
  const path = REGISTRATION_FLAG.exec(commandOf(container))?.[1];
  return path?.replace(/\$\((\w+)\)/g, (reference, name: string) => valueOf(name) || reference);
}

export function registeredDriver({ metadata, spec }: DaemonSet, raw: unknown): string | undefined {
  const paths = [
    ...itemsAt(raw, 'spec', 'template', 'spec', 'containers').map(registrationPath),
    ...(spec.template.spec.volumes ?? []).map(({ hostPath }) => hostPath?.path).filter((at) => at?.includes('kubelet')),
  ];
  // A saved DaemonSet has lost its arguments, which tell more than its paths.
  const noted = metadata.annotations?.[ANNOTATION.registersDriver];
  return noted ?? paths.map((path) => PLUGIN_FOLDER.exec(path ?? '')?.[1]).find(Boolean);
}

const FLAG = /(?:^|\s)--?([\w-]+)[= ]([^\s-]\S*)/g;

/** The values of the flags and variables of such a name, if they look like names. */
function settingsIn(spec: unknown, setting: RegExp): string {
  const pairs = containersIn(spec).flatMap((container) => {
    const flags = commandOf(container).slice(0, LONGEST_SCRIPT).matchAll(FLAG);
    return [...Array.from(flags, (match) => match.slice(1)), ...variablesOf(container)];
  });
  const values = pairs.flatMap(([name = '', value = '']) => (setting.test(name.replace(/[-_]/g, '')) ? value : []));
  const names = values.filter((value) => /^[a-z\d][a-z\d.,/-]{0,252}$/.test(value) && maskCredentials(value) === value);
  return unique(names).join();
}

const SERVED = /^((csi)?drivername|provisioner(name)?|schedulername)$/i;

export function rolesOf(object: KubeObject, raw: unknown): Record<string, string> {
  const spec = valueAt(raw, 'spec', 'template', 'spec');
  const isConfined = itemsAt(spec, 'containers').some((one) => /(^| )--namespaced(=true)?( |$)/.test(commandOf(one)));
  return {
    [ANNOTATION.serves]: settingsIn(spec, object.kind === 'Job' ? /^(secret|configmap)name$/i : SERVED),
    [ANNOTATION.watches]: settingsIn(spec, /^(watch|managed)namespaces?$/i) || (isConfined ? namespaceOf(object) : ''),
  };
}

/** Everything at a path, through lists too, added to `found`. */
function valuesAt(value: unknown, path: readonly string[], found: unknown[] = [], depth = 0): unknown[] {
  const key = path[depth];
  if (Array.isArray(value)) for (const item of value) valuesAt(item, path, found, depth);
  else if (key === undefined && !isNullish(value)) found.push(value);
  else if (key !== undefined && isMapping(value)) valuesAt(value[key], path, found, depth + 1);
  return found;
}

const paths = (...dotted: string[]): string[][] => dotted.map((path) => path.split('.'));

const leavesOf = ({ item, fields = item?.fields }: Schema): string[][] =>
  fields?.flatMap(({ name, schema }) => leavesOf(schema).map((path) => [name, ...path])) ?? [[]];

const OF_POD = paths('hostPID', 'hostIPC', 'os.name');
const [OF_POD_CONTEXT, OF_CONTEXT] = [leavesOf(podSecurityContext), leavesOf(securityContext)];
const HANDLERS = paths('livenessProbe', 'readinessProbe', 'startupProbe', 'lifecycle.postStart', 'lifecycle.preStop');
const PROFILE_ANNOTATION = /^(?:container\.)?(apparmor|seccomp)\.security\.(?:alpha|beta)\.kubernetes\.io\//;

/** A file may spell a flag in any of YAML's ways. */
const spelt = (value: unknown): string =>
  typeof value === 'string' ? maskCredentials(String(toFlag(value) ?? value)) : JSON.stringify(value);

const keysOf = (value: unknown): string[] =>
  isMapping(value) ? Object.keys(value).filter((key) => value[key] !== null) : [];

/** Every pod of a dump comes here, so this makes no lists on the way. */
function securitySettingsOf(raw: unknown, containers: readonly unknown[], spec: PodSpec): SecuritySetting[] {
  const settings: SecuritySetting[] = [];
  const note = (holder: unknown, fields: readonly string[][], owner?: { container: string }): void => {
    for (const path of holder ? fields : [])
      for (const value of valuesAt(holder, path))
        settings.push({ ...owner, field: path.join('.'), value: spelt(value) });
  };
  note(valueAt(raw, 'spec'), OF_POD);
  note(valueAt(raw, 'spec', 'securityContext'), OF_POD_CONTEXT);
  for (const container of containers) {
    const owner = { container: textAt(container, 'name') };
    note(valueAt(container, 'securityContext'), OF_CONTEXT, owner);
    for (const path of HANDLERS) {
      const handler = valueAt(container, ...path);
      if (handler && (textAt(handler, 'httpGet', 'host') || textAt(handler, 'tcpSocket', 'host')))
        settings.push({ ...owner, field: 'host', value: `set in ${path.join('.')}` });
    }
  }
  const droppedTypes = itemsAt(raw, 'spec', 'volumes').map((volume, at) =>
    keysOf(volume).filter((type) => !(type in (spec.volumes?.[at] ?? {}))),
  );
  for (const value of new Set(flatten(droppedTypes))) settings.push({ field: 'volume type', value });
  const annotations = valueAt(raw, 'metadata', 'annotations');
  for (const key of keysOf(annotations)) {
    const profile = PROFILE_ANNOTATION.exec(key)?.[1];
    if (profile) settings.push({ field: `${profile} annotation`, value: spelt(textAt(annotations, key)) });
  }
  return settings;
}

const OF_VOLUME = paths('configMap', 'projected.sources.configMap');
const OF_CONTAINER = paths('envFrom.configMapRef', 'env.valueFrom.configMapKeyRef');
/** Every namespace is given these. */
const PUBLISHED = ['kube-root-ca.crt', 'openshift-service-ca.crt'];

/** The kubelet sets up only the volumes that a container mounts. A file that names no mount at all is a sketch. */
function configMapsOf(volumes: readonly unknown[], containers: readonly unknown[]): string[] {
  const mounted = valuesAt(containers, ['volumeMounts', 'name']);
  const used = volumes.filter((volume) => mounted.length === 0 || mounted.includes(valueAt(volume, 'name')));
  const references: unknown[] = [];
  for (const path of OF_VOLUME) valuesAt(used, path, references);
  for (const path of OF_CONTAINER) valuesAt(containers, path, references);
  if (references.length === 0) return [];
  const needed = references.filter((reference) => spelt(valueAt(reference, 'optional') ?? false) !== 'true');
  const names = unique(needed.map((reference) => textAt(reference, 'name')));
  return names.filter((name) => name && !PUBLISHED.includes(name));
}

/** `spec` has just been read from the pod or template `raw`. A saved one has its notes, or has lost the fields. */
export function addSpecNotes(spec: PodSpec, raw: unknown, isSaved: boolean): void {
  const written = valueAt(raw, 'spec');
  const containers = [...itemsAt(written, 'initContainers'), ...itemsAt(written, 'containers')];
  const hasLostFields = isSaved && ![written, ...containers].some((holder) => valueAt(holder, 'securityContext'));
  const wasNotPrinted = valueAt(raw, 'metadata', 'annotations', ANNOTATION.unprintedFields) !== undefined;
  if (spec.securitySettings || hasLostFields || wasNotPrinted) return;

  spec.securitySettings = securitySettingsOf(raw, containers, spec);
  const configMaps = configMapsOf(itemsAt(written, 'volumes'), containers);
  if (configMaps.length > 0) spec.configMaps = configMaps;
  const olderName = textAt(written, 'serviceAccount');
  if (olderName) spec.serviceAccountName ||= olderName;
}
