import { buffer } from 'node:stream/consumers';
import { memoize } from '../../../src/model/collections.js';
import { makeCertificate } from './certificates.js';
import { recordingServer } from './servers.js';

const certificateFor = memoize(({ workspace }) => makeCertificate(workspace.dir, 'proxy', { names: ['IP:127.0.0.1'] }));

/**
 * Stands between the plugin and a real API server, and notes every request. Set `fault` to a function of
 * `(request, response, upstream)` that returns true if it has taken the request, and anything else to let it pass.
 */
export async function faultProxy(cluster) {
  const tls = certificateFor(cluster);

  const proxy = await recordingServer(async (request, response) => {
    const open = (url = request.url) => {
      const { accept, authorization = '', 'accept-encoding': encoding = 'identity' } = request.headers;
      return cluster.api.open(request.method, url, { headers: { accept, authorization, 'accept-encoding': encoding } });
    };
    const upstream = {
      async pass(url?) {
        const answer = await open(url);
        response.on('close', () => answer.destroy());
        answer.on('error', () => response.destroy()).pipe(response.writeHead(answer.statusCode, answer.headers));
      },
      async fetch() {
        const answer = await open();
        const headers = Object.entries(answer.headers).filter(([name]) => /^content-(type|encoding)$/.test(name));
        return { headers: Object.fromEntries(headers), body: await buffer(answer) };
      },
    };
    if ((await proxy.fault?.(request, response, upstream)) !== true) await upstream.pass();
  }, tls);

  /** Flags that send the plugin this way. */
  proxy.flags = ['--server', proxy.url, '--certificate-authority', tls.certFile];
  return proxy;
}
