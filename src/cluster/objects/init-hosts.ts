import { ANNOTATION } from '../../model/annotations.js';
import { unique } from '../../model/collections.js';
import { isClusterDnsName } from '../../model/init-hosts.js';
import type { Pod } from '../../model/kube/index.js';
import { valueAt } from '../../model/kube/values.js';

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

const itemsOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const textOf = (value: unknown): string => (typeof value === 'string' ? value : '');

const mayBeService = (host: string): boolean =>
  host !== 'localhost' && (host.split('.').length <= 2 || isClusterDnsName(host));

function hostsIn(container: unknown): string[] {
  const variables = itemsOf(valueAt(container, 'env'))
    .filter((entry) => HOST_VARIABLE.test(textOf(valueAt(entry, 'name'))))
    .map((entry) => textOf(valueAt(entry, 'value')))
    .map((value) => (value.includes(':') ? value : `://${value}`));
  const words = ['command', 'args'].flatMap((field) => itemsOf(valueAt(container, field))).map(textOf);
  const script = [...words, ...variables]
    .join(' ')
    .slice(0, LONGEST_SCRIPT)
    .replace(/:\/\/\S*@/g, '://');
  const hosts = PLACES.flatMap((place) => [...script.matchAll(place)].map(([, host = '']) => host));
  return unique(hosts).filter(mayBeService).slice(0, MOST_HOSTS);
}

/** Notes, as `container=host`, what may be hosts in the commands of a starting pod's init containers. */
export function withInitHosts(pod: Pod, raw: unknown): Pod {
  if (!pod.spec.nodeName) return pod;
  const pairs = itemsOf(valueAt(raw, 'spec', 'initContainers')).flatMap((container) =>
    hostsIn(container).map((host) => `${textOf(valueAt(container, 'name'))}=${host}`),
  );
  if (pairs.length === 0) return pod;
  const annotations = { [ANNOTATION.initHosts]: pairs.join(), ...pod.metadata.annotations };
  return { ...pod, metadata: { ...pod.metadata, annotations } };
}
