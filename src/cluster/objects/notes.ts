// What is learnt from fields that are about to be dropped. It is kept in the plugin's own annotations.
import { hash, randomBytes } from 'node:crypto';
import { own, unique } from '../../model/collections.js';
import { maskCredentials } from '../../model/credentials.js';
import { OWNED_FIELDS } from '../../model/history.js';
import { isClusterDnsName } from '../../model/init-hosts.js';
import { isWorkloadKind, namespaceOf, withAnnotations, WORKLOAD_KINDS } from '../../model/kinds.js';
import type { DaemonSet, Kind, KubeObject, Labels, PodTemplate } from '../../model/kube/index.js';
import { isMapping, itemsAt, textAt, valueAt } from '../../model/kube/values.js';
import { isSlim } from '../../model/pods.js';
import { ANNOTATION } from '../../model/well-known.js';
import { addSpecNotes, asWritten } from './pod-notes.js';
import { canBeSlim } from './slim.js';

const entriesAt = (value: unknown, ...path: string[]): [string, unknown][] => {
  const found = valueAt(value, ...path);
  return isMapping(found) ? Object.entries(found) : [];
};

const commandOf = (container: unknown): string =>
  [...itemsAt(container, 'command'), ...itemsAt(container, 'args')].map((word) => textAt(word)).join(' ');

const variablesOf = (container: unknown): [name: string, value: string][] =>
  itemsAt(container, 'env').map((entry) => [textAt(entry, 'name'), textAt(entry, 'value')]);

const containersIn = (spec: unknown): unknown[] => [...itemsAt(spec, 'containers'), ...itemsAt(spec, 'initContainers')];

const WITH_FIELD_OWNERS = new Set(['Node', 'Deployment', 'StatefulSet', 'DaemonSet', 'LimitRange', 'ResourceQuota']);

function fieldOwners(raw: unknown): string | undefined {
  const owners = itemsAt(raw, 'metadata', 'managedFields').flatMap((entry) => {
    const [manager, operation, time] = ['manager', 'operation', 'time'].map((field) => valueAt(entry, field));
    const owned = OWNED_FIELDS.filter((field) => valueAt(entry, 'fieldsV1', 'f:spec', `f:${field}`));
    return owned.map((field) => ({ field, manager, operation, time }));
  });
  return owners.length > 0 ? maskCredentials(JSON.stringify(owners)) : undefined;
}

/** These are kept, and so are compared by value and need no digest. */
const KEPT_FIELD =
  /^(name|image|resources|ports|containers|initContainers|nodeSelector|affinity|tolerations|topologySpreadConstraints|(priority|runtime)ClassName|schedulerName|schedulingGates|resourceClaims|hostNetwork|serviceAccount)$/;

/** Never saved, so a digest cannot be tried against guesses. Digests under different keys cannot be compared. */
let key: string | undefined;
const digest = (value: unknown): string =>
  hash('sha256', (key ??= randomBytes(32).toString('hex')) + JSON.stringify([value]), 'base64url').slice(0, 8);

function* droppedIn(fields: unknown, where: string): Generator<[string, unknown]> {
  for (const [field, value] of entriesAt(fields).filter(([name]) => !KEPT_FIELD.test(name))) {
    const noun = own({ env: 'environment variable', volumes: 'volume' }, field);
    if (noun === undefined) yield [`${field}${where}`, value];
    else for (const item of itemsAt(value)) yield [`${noun} ${textAt(item, 'name')}${where}`, item];
  }
}

/** Only for a template as the API server gives it, which always has a `dnsPolicy`: a saved one has lost the fields. */
function unreadDigests(template: unknown): string | undefined {
  const spec = valueAt(template, 'spec');
  if (valueAt(spec, 'dnsPolicy') === undefined) return undefined;
  const fields = [
    ['', ''],
    ...entriesAt(template, 'metadata', 'annotations').map(([name, value]) => [`annotation ${name}`, value]),
    ...droppedIn(spec, ''),
    ...containersIn(spec).flatMap((container) => [...droppedIn(container, ` of ${textAt(container, 'name')}`)]),
  ];
  return JSON.stringify(Object.fromEntries(fields.map(([name, value]) => [name, digest(value)])));
}

const LONGEST_CAUSE = 120;

/** `--record` wrote whole command lines here, so whatever may be a value is left out. */
function changeCause(raw: unknown): string | undefined {
  const cause = textAt(raw, 'metadata', 'annotations', 'kubernetes.io/change-cause');
  const words = /^\S*(kubectl|helm|oc) /.test(cause) ? cause.split(' ').slice(0, 3).join(' ') : cause;
  return maskCredentials(words).replace(/=.*/s, '=…').slice(0, LONGEST_CAUSE);
}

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
const initHosts = (raw: unknown): string =>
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

function registeredDriver({ metadata, spec }: DaemonSet, raw: unknown): string | undefined {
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

function rolesOf(object: KubeObject, raw: unknown): Record<string, string> {
  const spec = valueAt(raw, 'spec', 'template', 'spec');
  const isConfined = itemsAt(spec, 'containers').some((one) => /(^| )--namespaced(=true)?( |$)/.test(commandOf(one)));
  return {
    [ANNOTATION.serves]: settingsIn(spec, object.kind === 'Job' ? /^(secret|configmap)name$/i : SERVED),
    [ANNOTATION.watches]: settingsIn(spec, /^(watch|managed)namespaces?$/i) || (isConfined ? namespaceOf(object) : ''),
  };
}

/** Whether a manifest starts a rollout is told by this. */
const templateDigest = (raw: unknown): string =>
  JSON.stringify({ '': digest(''), template: digest(asWritten(valueAt(raw, 'spec', 'template'))) });

function notesOn(object: KubeObject, raw: unknown, isSaved: boolean): Record<string, string | false | undefined> {
  const { kind } = object;
  if (kind === 'Pod') return { [ANNOTATION.initHosts]: object.spec.nodeName && initHosts(raw) };
  if (kind === 'ReplicaSet' || kind === 'ControllerRevision') {
    const template = valueAt(kind === 'ReplicaSet' ? raw : valueAt(raw, 'data'), 'spec', 'template');
    return { [ANNOTATION.unreadDigests]: unreadDigests(template), [ANNOTATION.changeCause]: changeCause(raw) };
  }
  const isWritten = !isSaved && !object.metadata.annotations?.[ANNOTATION.unreadDigests];
  return {
    [ANNOTATION.unreadDigests]:
      isWritten && /^(Deployment|StatefulSet|DaemonSet|Job)$/.test(kind) && templateDigest(raw),
    ...(isWorkloadKind(kind) && rolesOf(object, raw)),
    [ANNOTATION.registersDriver]: kind === 'DaemonSet' && registeredDriver(object, raw),
    [ANNOTATION.fieldOwners]: WITH_FIELD_OWNERS.has(kind) && fieldOwners(raw),
  };
}

/** Where a kind keeps its pod template. */
const TEMPLATE_PATHS: Partial<Record<Kind, readonly string[]>> = {
  ...Object.fromEntries(WORKLOAD_KINDS.map((kind) => [kind, ['spec', 'template']])),
  Pod: [],
  CronJob: ['spec', 'jobTemplate', 'spec', 'template'],
  ControllerRevision: ['data', 'spec', 'template'],
};

/** `object` has just been read from `raw`, and is not shared yet. */
export function withNotes(object: KubeObject, raw: unknown, isSaved: boolean): KubeObject {
  const path = TEMPLATE_PATHS[object.kind];
  const template = path && (valueAt(object, ...path) as PodTemplate | undefined);
  if (template && !(object.kind === 'Pod' && isSlim(object)))
    addSpecNotes(template.spec, valueAt(raw, ...path), isSaved);
  if (object.kind === 'Pod' && canBeSlim(object)) return object;
  if (object.kind === 'StorageClass' && !isSaved) object.allowVolumeExpansion ??= false;
  const notes = Object.entries(notesOn(object, raw, isSaved)).filter(([, note]) => note);
  return notes.length > 0 ? withAnnotations(object, Object.fromEntries(notes) as Labels) : object;
}
