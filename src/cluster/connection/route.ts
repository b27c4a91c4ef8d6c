// How a request reaches the server: through which proxy, and trusting whom.
import { isIP, BlockList } from 'node:net';
import { existsSync, readFileSync } from 'node:fs';
import tls from 'node:tls';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import http from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { unescape } from 'node:querystring';
import { Failure } from '../../model/failure.js';
import { authorityOf, base64, codeOf } from './kubeconfig.js';
import { hostOf, type ConnectionTarget, type Credential } from './target.js';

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

const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

export type SecureOptions = RequestOptions & Pick<tls.ConnectionOptions, 'secureContext' | 'checkServerIdentity'>;

/** The request options that carry trust and identity. client-node is handed only settings that it gets right. */
export async function secureOptions(
  { server, cluster }: ConnectionTarget,
  { token, username, password = '', certificate, key }: Credential,
  env: NodeJS.ProcessEnv,
): Promise<SecureOptions> {
  const authority = authorityOf(cluster);
  const skipTLSVerify = cluster['insecure-skip-tls-verify'] ?? false;
  if (authority && skipTLSVerify)
    throw new Failure('Both a certificate authority and insecure-skip-tls-verify are set.', 'Keep one of them.');
  if (token !== undefined && /[^\t\x20-\x7e]/.test(token))
    throw new Failure('The token holds a line break or another character that no token has.', 'Copy it again.');
  const config = new KubeConfig();
  const caData = skipTLSVerify ? undefined : base64(authority ?? systemAuthorities(env));
  config.loadFromClusterAndUser(
    { name: 'cluster', server: server.origin, caData, skipTLSVerify },
    { name: 'user', token, username, password, certData: base64(certificate), keyData: base64(key) },
  );
  const options: RequestOptions = { rejectUnauthorized: true };
  await config.applyToHTTPSOptions(options);
  const { ca, key: privateKey, ...rest } = options;
  const name = cluster['tls-server-name'] ?? hostOf(server);
  return {
    ...rest,
    secureContext: createContext({ ca, cert: options.cert, key: privateKey }),
    servername: isIP(name) ? '' : name,
    // Behind a proxy, Node would check an IP address's certificate against the wrong name.
    checkServerIdentity: (_host, presented) => tls.checkServerIdentity(name, presented),
  };
}

/** Made once, not for each connection. As in Go, a trusted certificate need not be a root. */
function createContext(pems: tls.SecureContextOptions): tls.SecureContext {
  try {
    return tls.createSecureContext({ ...pems, allowPartialTrustChain: true });
  } catch (error) {
    const problem = `The client certificate and key cannot be used (${codeOf(error) ?? 'unknown error'}).`;
    throw new Failure(problem, 'Check that both are PEM, and that they belong together.');
  }
}

/** kubectl trusts what the system trusts. Node has a list of its own, and can read the system's store from 22.15. */
function systemAuthorities(env: NodeJS.ProcessEnv): string {
  const { getCACertificates } = tls as { getCACertificates?: (store: 'system') => string[] };
  const exists = (file: string | undefined): file is string => file !== undefined && existsSync(file);
  const files = [[env.SSL_CERT_FILE, ...SYSTEM_BUNDLES].find(exists), env.NODE_EXTRA_CA_CERTS].filter(exists);
  const bundles = files.map((file) => readFileSync(file, 'utf8'));
  return [...bundles, ...(getCACertificates?.('system') ?? []), ...tls.rootCertificates].join('\n');
}

const REUSE = { keepAlive: true, keepAliveMsecs: 30_000 };

/** How requests get to the server. One is made for the whole run, so that connections are reused. */
export interface Route {
  options: { protocol: string; hostname: string; port: string; agent: http.Agent };
  headers?: http.OutgoingHttpHeaders;
  /** Goes before each request's path. */
  prefix: string;
}

/** The `user:password` of a URL, if it has any. */
export const userInfoOf = ({ username, password }: URL): string | undefined =>
  username || password ? `${unescape(username)}:${unescape(password)}` : undefined;

export const basicAuthorization = (userInfo: string): string => `Basic ${Buffer.from(userInfo).toString('base64')}`;

const towards = (url: URL, agent?: http.Agent): Route['options'] => ({
  protocol: url.protocol,
  hostname: hostOf(url),
  port: url.port,
  agent: agent ?? (url.protocol === 'https:' ? new https.Agent(REUSE) : new http.Agent(REUSE)),
});

/** A proxy's library is loaded only when it is used. */
export async function createRoute(
  server: URL,
  proxy: URL | undefined,
  { secureContext, rejectUnauthorized }: SecureOptions,
  closed: AbortSignal,
): Promise<Route> {
  const prefix = server.pathname.replace(/\/+$/, '');
  if (!proxy) return { options: towards(server), prefix };
  if (proxy.protocol.startsWith('socks')) {
    const { SocksProxyAgent } = await import('socks-proxy-agent');
    // As with kubectl, the proxy resolves the name: the server's may be known only on its side.
    return { options: towards(server, new SocksProxyAgent(proxy.href.replace(/^socks5:/, 'socks5h:'), REUSE)), prefix };
  }
  // The password goes in a header, because the agent writes its URL to the DEBUG log.
  const userInfo = userInfoOf(proxy);
  const headers = userInfo === undefined ? {} : { 'Proxy-Authorization': basicAuthorization(userInfo) };
  if (server.protocol === 'http:')
    return { options: towards(proxy), headers: { ...headers, Host: server.host }, prefix: server.origin + prefix };
  const { HttpsProxyAgent } = await import('https-proxy-agent');
  // kubectl trusts an HTTPS proxy on the same terms as the server.
  const settings = { ...REUSE, headers, secureContext, rejectUnauthorized, signal: closed };
  return { options: towards(server, new HttpsProxyAgent(proxy.origin, settings)), prefix };
}
