// `npm run bench`. docs/performance.md has the method and the flags.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { addStuck, withFilledCluster } from './fill.js';
import { dumpRows, interruptRows } from './from-dumps.js';
import { auditRows, drainRows, latencyRows, onePodRows, triageRows } from './live.js';
import { inMemoryRows, startUpRows } from './local.js';
import { readOptions } from './options.js';
import { markdown } from './table.js';
import { CASES, NAMESPACE, stuckPodName, triageWorkloads } from './world.js';

const { rows: wanted, sizes, memoryNodes, runs, keep, reuse } = readOptions();
const largest = sizes.at(-1);
const rows = [];
const facts = new Set();

function siteOf(cluster, nodes) {
  const { server, caFile, token, version } = cluster;
  return { nodes, server, caFile, token, version, env: cluster.env() };
}

async function measureSite(site, prepareTriage) {
  facts.add(`Kubernetes ${site.version}`);
  console.error(`Measuring at ${site.nodes} nodes`);
  if (wanted.has('one-pod')) rows.push(...(await onePodRows(site, runs)));
  if (wanted.has('latency') && (reuse || site.nodes === sizes[0])) rows.push(...(await latencyRows(site, runs)));
  if (wanted.has('drain') && (reuse || site.nodes === largest)) rows.push(...(await drainRows(site, runs)));
  if (wanted.has('audit') && (reuse || site.nodes === largest)) rows.push(...(await auditRows(site, runs)));
  if (wanted.has('triage') && (reuse || site.nodes === largest)) {
    await prepareTriage?.();
    rows.push(...(await triageRows(site, runs)));
  }
}

async function measureNewClusters() {
  const isWanted = (nodes) =>
    wanted.has('one-pod') ||
    (nodes === sizes[0] && wanted.has('latency')) ||
    (nodes === largest && ['triage', 'drain', 'audit'].some((name) => wanted.has(name)));
  for (const nodes of sizes.filter(isWanted)) {
    await withFilledCluster(nodes, (cluster) =>
      measureSite(siteOf(cluster, nodes), () => addStuck(cluster, triageWorkloads(nodes))),
    );
  }
}

async function measureAll() {
  if (wanted.has('start-up')) rows.push(...(await startUpRows(runs)));
  if (reuse) await measureSite(JSON.parse(readFileSync(reuse, 'utf8')));
  else await measureNewClusters();
  if (wanted.has('dumps')) rows.push(...(await dumpRows(runs)));
  if (wanted.has('interrupt')) rows.push(...(await interruptRows()));
  if (wanted.has('in-memory')) rows.push(...(await inMemoryRows(memoryNodes, runs)));
  console.log(markdown(rows, [...facts, `medians of ${runs} runs`]));
  console.log(`Where a row has three figures, they are for: ${Object.keys(CASES).join(' / ')}.`);
}

async function hold(cluster) {
  if (wanted.has('triage')) await addStuck(cluster, triageWorkloads(largest));
  const file = cluster.workspace.write('site.json', siteOf(cluster, largest));
  console.log(`The cluster stays up until process ${process.pid} is ended. To measure or profile against it:
  npm run bench -- --reuse ${file} --rows one-pod
  KUBECONFIG=${cluster.kubeconfig} node --cpu-prof kubectl-why-pending ${stuckPodName('resources')} -n ${NAMESPACE}`);
  await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
}

await (keep ? withFilledCluster(largest, hold) : measureAll());
