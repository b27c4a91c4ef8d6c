// Which proxy, if any, stands before the server.
import { isIP, BlockList } from 'node:net';
import { Failure } from '../../model/failure.js';
import { hostOf } from './target.js';

const LOOPBACK = ['127.0.0.0/8', '::1'];

/** The cluster's `proxy-url`, else the environment's proxy by Go's rules, which differ from npm's and curl's. */
export function proxyFor(server: URL, proxyUrl: string | undefined, env: NodeJS.ProcessEnv): URL | undefined {
  if (proxyUrl !== undefined) return parseProxy(proxyUrl, 'The proxy-url');
  const variable = (name: string): string => [env[name], env[name.toLowerCase()]].find(Boolean) ?? '';
  const name = server.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const proxy = variable(name);
  const exemptions = [...LOOPBACK, ...variable('NO_PROXY').toLowerCase().split(',')];
  const isExempt = server.hostname === 'localhost' || exemptions.some((entry) => exempts(entry.trim(), server));
  if (!proxy || isExempt) return undefined;
  return parseProxy(proxy.includes('://') ? proxy : `http://${proxy}`, name);
}

function parseProxy(text: string, origin: string): URL {
  if (/^(https?|socks5h?):\/\//i.test(text) && URL.canParse(text)) return new URL(text);
  throw new Failure(`${origin} is not an http, https or socks5 URL.`, 'Mend it, or remove it to connect directly.');
}

/** An entry is `*`, a CIDR range, or an address or domain with an optional port. */
function exempts(entry: string, server: URL): boolean {
  if (entry === '*') return true;
  const [, name = entry, port] = /^\[(.+)\](?::(\d+))?$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  const serverPort = server.port || (server.protocol === 'https:' ? '443' : '80');
  if (name === '' || (port !== undefined && port !== serverPort)) return false;
  const host = hostOf(server);
  if (isIP(host)) return isInRange(host, name);
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function isInRange(address: string, range: string): boolean {
  const [network = '', bits] = range.split('/');
  if (isIP(network) !== isIP(address)) return false;
  const [family, size] = isIP(address) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  if (bits !== undefined && !(/^\d+$/.test(bits) && Number(bits) <= size)) return false;
  const list = new BlockList();
  list.addSubnet(network, Number(bits ?? size), family);
  return list.check(address, family);
}
