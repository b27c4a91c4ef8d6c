import http from 'node:http';
import https from 'node:https';
import { unescape } from 'node:querystring';

const REUSE = { keepAlive: true, keepAliveMsecs: 30_000 };

/** The `user:password` of a URL, if it has any. */
export const userInfoOf = ({ username, password }: URL): string | undefined =>
  username || password ? `${unescape(username)}:${unescape(password)}` : undefined;

export const basicAuthorization = (userInfo: string): string => `Basic ${Buffer.from(userInfo).toString('base64')}`;

/** One agent for the whole run, so that connections are reused. A proxy's library is loaded only when it is used. */
export async function createAgent(server: URL, proxy: URL | undefined, closed: AbortSignal): Promise<http.Agent> {
  const secure = server.protocol === 'https:';
  if (!proxy) return secure ? new https.Agent(REUSE) : new http.Agent(REUSE);
  if (proxy.protocol.startsWith('socks')) {
    const { SocksProxyAgent } = await import('socks-proxy-agent');
    // As with kubectl, the proxy resolves the name: the server's may be known only on its side.
    return new SocksProxyAgent(proxy.href.replace(/^socks5:/, 'socks5h:'), REUSE);
  }
  // The password goes in a header, because these agents write their URL to the DEBUG log.
  const userInfo = userInfoOf(proxy);
  const headers = userInfo === undefined ? {} : { 'Proxy-Authorization': basicAuthorization(userInfo) };
  const options = { ...REUSE, headers, signal: closed };
  return secure
    ? new (await import('https-proxy-agent')).HttpsProxyAgent(proxy.origin, options)
    : new (await import('http-proxy-agent')).HttpProxyAgent(proxy.origin, options);
}
