// The agent that carries requests to the server, directly or through a proxy.
import http from 'node:http';
import https from 'node:https';
import { unescape } from 'node:querystring';
import { hostOf } from './target.js';
import type { SecureOptions } from './tls.js';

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
