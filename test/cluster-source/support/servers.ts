import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';

/** Listens on loopback. `stop()` also ends the connections that are open. */
export async function listen(server) {
  const sockets = new Set<net.Socket>();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = async () => {
    for (const socket of sockets) socket.destroy();
    await once(server.close(), 'close');
  };
  return { port: server.address().port, sockets, stop };
}

export const sendJson = (response, body, status = 200, headers = {}) =>
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));

export const sendStatus = (response, code, { headers, ...fields }: Record<string, unknown> = {}) =>
  sendJson(response, { kind: 'Status', apiVersion: 'v1', status: 'Failure', code, ...fields }, code, headers);

export const sendPage = (response, status) =>
  response.writeHead(status, { 'content-type': 'text/html' }).end('<html><body>Something went wrong</body></html>');

export const listOf = (items, metadata = {}) => ({
  apiVersion: 'v1',
  kind: `${items[0]?.kind ?? 'Pod'}List`,
  metadata: { resourceVersion: '900', ...metadata },
  items,
});

/** Notes each request, then hands it to `handle(request, response)`, which may be replaced. HTTPS if `tls` is given. */
export async function recordingServer(handle, tls?) {
  const recorder = { requests: [], handle };
  const onRequest = (incoming, response) => {
    const { pathname: path, searchParams } = new URL(incoming.url, 'http://server');
    const request = {
      method: incoming.method,
      url: incoming.url,
      path,
      query: Object.fromEntries(searchParams),
      headers: incoming.headers,
      client: incoming.socket.getPeerCertificate?.().subject?.CN,
      serverName: incoming.socket.servername || undefined,
    };
    recorder.requests.push(request);
    recorder.handle(request, response);
  };
  const listening = await listen(tls ? https.createServer(tls, onRequest) : http.createServer(onRequest));
  return Object.assign(recorder, listening, { url: `${tls ? 'https' : 'http'}://127.0.0.1:${listening.port}` });
}

/** Both proxies below take any host name for loopback, and note in `seen` what they were asked for. */
function tunnel(client, port, greeting) {
  const upstream = net.connect(port, '127.0.0.1', () => {
    client.write(greeting);
    client.pipe(upstream).pipe(client);
  });
  upstream.on('error', () => client.destroy());
  client.on('close', () => upstream.destroy());
}

/** Refuses the user `stranger`. */
export async function httpProxy(tls?) {
  const seen = [];
  const note = ({ headers }) => {
    const login = Buffer.from(headers['proxy-authorization']?.slice('Basic '.length) ?? '', 'base64').toString();
    seen.push([login, headers.host.replace(/:\d+$/, '')].filter(Boolean).join('@'));
    return login;
  };
  const server = tls ? https.createServer(tls) : http.createServer();
  server.on('connect', (request, client) => {
    if (note(request).startsWith('stranger:')) client.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    else tunnel(client, Number(request.url.split(':').at(-1)), 'HTTP/1.1 200 OK\r\n\r\n');
  });
  server.on('request', (request, response) => {
    note(request);
    const { port, pathname, search } = new URL(request.url);
    http.get({ host: '127.0.0.1', port, path: pathname + search, headers: request.headers, agent: false }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
  });
  return { seen, ...(await listen(server)) };
}

/** Takes only requests by name, without a login. */
export async function socksProxy() {
  const seen = [];
  const server = net.createServer((client) => {
    client.once('data', () => {
      client.write(Buffer.from([5, 0]));
      client.once('data', (request) => {
        seen.push(request.subarray(5, -2).toString());
        tunnel(client, request.readUInt16BE(request.length - 2), Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
      });
    });
  });
  return { seen, ...(await listen(server)) };
}
