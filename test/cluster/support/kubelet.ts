import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';

const READY_CONDITIONS = ['PodScheduled', 'Initialized', 'ContainersReady', 'Ready'];

/** Stands in for every node's kubelet: a bound pod runs at once, and a deleted one is gone at once. */
export async function tendPod(api, pod) {
  if (!pod.spec.nodeName) return;
  if (pod.metadata.deletionTimestamp) return api.remove(pod);
  if (pod.status.phase !== 'Pending') return;
  const now = new Date().toISOString();
  const conditions = READY_CONDITIONS.map((type) => ({ type, status: 'True', lastTransitionTime: now }));
  // The version keeps this from landing on a newer pod of the same name.
  const metadata = { resourceVersion: pod.metadata.resourceVersion };
  await api.patch(pod, { metadata, status: { phase: 'Running', startTime: now, conditions } }, 'status');
}

/** Has the pod's node answer the API server with this log, until the server that is returned is closed. */
export async function serveLog(cluster, { metadata, spec }, log) {
  const path = `/containerLogs/${metadata.namespace}/${metadata.name}/${spec.containers[0].name}`;
  // The API server checks no kubelet's certificate unless it is told to.
  const tls = { cert: readFileSync(cluster.caFile), key: readFileSync(cluster.caFile.replace(/crt$/, 'key')) };
  const server = createServer(tls, ({ url }, response) => {
    const isFound = url.split('?')[0] === path;
    response.writeHead(isFound ? 200 : 404, { connection: 'close' }).end(isFound ? log : '');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const status = {
    addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
    daemonEndpoints: { kubeletEndpoint: { Port: server.address().port } },
  };
  await cluster.api.patch(await cluster.api.get('Node', spec.nodeName), { status }, 'status');
  return server;
}
