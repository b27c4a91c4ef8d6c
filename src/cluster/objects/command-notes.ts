// What containers' commands and variables tell before they are dropped: hosts, drivers and roles.
import { unique } from '../../model/collections.js';
import { maskCredentials } from '../../model/credentials.js';
import { isClusterDnsName } from '../../model/init-hosts.js';
import { namespaceOf } from '../../model/kinds.js';
import type { DaemonSet, KubeObject } from '../../model/kube/index.js';
import { itemsAt, textAt, valueAt } from '../../model/kube/values.js';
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
