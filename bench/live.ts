// The rows that need a cluster. A `site` is `{ nodes, env, server, caFile, token }`.
import { join } from 'node:path';
import { ROUND_TRIP_MS, withDelay } from './delay.js';
import { assertFullAnswer, inRounds, measure, median } from './measure.js';
import { count, mebibytes, megabytes, ratio, row, seconds } from './table.js';
import { CASES, NAMESPACE, stuckPodName, TRIAGE_WORKLOADS } from './world.js';

const NAMES = Object.keys(CASES);

const kubectl = ({ env }, ...args) => ({ program: 'kubectl', args, env });
const plugin = (site, ...args) => ({ ...kubectl(site, 'why-pending', ...args), exitCode: 1, withUsage: true });
const onePod = (site, name, ...args) => plugin(site, stuckPodName(name), '-n', NAMESPACE, ...args);

const download = ({ server, caFile, token }, paths) => ({
  program: process.execPath,
  args: [join(import.meta.dirname, 'download.cjs')],
  input: JSON.stringify({ server, caFile, token, paths }),
});

/** An untimed run that warms the caches, checks the answer, and logs what was read. */
async function rehearse(site, name) {
  const { stdout, stderr } = await measure(onePod(site, name, '-v', '-o', 'json'));
  assertFullAnswer(JSON.parse(stdout).pods[0]);
  const requests = [...stderr.matchAll(/GET (\S+) (\d+) \d+ms (\d+) bytes/g)];
  if (requests.length === 0) throw new Error(`-v logged no request:\n${stderr}`);
  return {
    paths: requests.filter(([, , status]) => status === '200').map(([, path]) => path),
    megabytes: requests.reduce((sum, [, , , bytes]) => sum + Number(bytes), 0) / 1e6,
  };
}

/** Each size has the baselines that tell most there. On a large cluster kubectl would take half a minute a run. */
function baselinesFor(site, paths) {
  const floor = { 'a bare download': download(site, paths) };
  if (site.nodes < 100) return { '`--help`': kubectl(site, 'why-pending', '--help'), ...floor };
  return site.nodes < 1000 ? { '`kubectl get pods -A`': kubectl(site, 'get', 'pods', '-A'), ...floor } : floor;
}

export async function onePodRows(site, runs) {
  const figures = [];
  for (const name of NAMES) {
    const { paths, megabytes: read } = await rehearse(site, name);
    const baselines = baselinesFor(site, paths);
    const rounds = await inRounds({ own: onePod(site, name), ...baselines }, runs);
    figures.push({ rounds, read, titles: Object.keys(baselines) });
  }
  const line = (title, format, figureOf) =>
    row(
      `One pod, ${count(site.nodes)} nodes: ${title}`,
      figures.map(({ rounds, read }) => median(rounds, (round) => figureOf({ ...round, read }))),
      format,
    );
  return [
    line('wall time', seconds, ({ own }) => own.wall),
    ...figures[0].titles.map((title) => line(`against ${title}`, ratio, (round) => round.own.wall / round[title].wall)),
    line('CPU time', seconds, ({ own }) => own.cpu),
    line('peak memory', mebibytes, ({ own }) => own.mebibytes),
    line('bytes read', megabytes, ({ read }) => read),
  ];
}

/** What the delay adds, counted in round trips. Opening a connection takes two. */
export function latencyRows(site, runs) {
  return withDelay(site.server, async (server) => {
    const cases = [];
    for (const name of NAMES)
      cases.push(await inRounds({ near: onePod(site, name), far: onePod(site, name, '--server', server) }, runs));
    const perCase = (figureOf) => cases.map((rounds) => median(rounds, figureOf));
    const title = `One pod, ${count(site.nodes)} nodes, ${ROUND_TRIP_MS} ms away`;
    const trips = perCase(({ near, far }) => ((far.wall - near.wall) * 1000) / ROUND_TRIP_MS);
    return [
      row(
        `${title}: wall time`,
        perCase(({ far }) => far.wall),
        seconds,
      ),
      row(`${title}: round trips waited for`, trips, (value) => value.toFixed(1)),
    ];
  });
}

export async function triageRows(site, runs) {
  const { pods } = JSON.parse((await measure(plugin(site, '-A', '-o', 'json'))).stdout);
  if (pods.length < site.nodes) throw new Error(`-A found ${pods.length} of at least ${site.nodes} stuck pods.`);
  const singles = Object.fromEntries(NAMES.map((name) => [name, onePod(site, name)]));
  const rounds = await inRounds({ all: plugin(site, '-A'), ...singles }, runs);
  const toOnePod = NAMES.map((name) => median(rounds, (round) => round.all.wall / round[name].wall));
  const stuck = `${count(pods.length - NAMES.length)} Pending pods of ${TRIAGE_WORKLOADS} workloads`;
  const title = `\`-A\`, ${count(site.nodes)} nodes`;
  return [
    row(`${title}, ${stuck}: wall time`, [median(rounds, ({ all }) => all.wall)], seconds),
    row(`${title}: against one pod`, toOnePod, ratio),
  ];
}

/** One node's pods fit elsewhere. A zone's do not, so that forecast includes the search for new nodes. */
const DRAINS = {
  node: { title: 'one node', target: 'node-00001', exitCode: 0 },
  third: { title: 'a third of them', target: 'topology.kubernetes.io/zone=zone-b', exitCode: 1 },
};

export async function drainRows(site, runs) {
  const commands = Object.fromEntries(NAMES.map((name) => [name, onePod(site, name)]));
  for (const [name, { target, exitCode }] of Object.entries(DRAINS))
    commands[name] = { ...plugin(site, '--drain', target, '-o', 'json'), exitCode };
  const rounds = await inRounds(commands, runs);
  return Object.entries(DRAINS).flatMap(([drained, { title }]) => {
    const { evictions, left } = JSON.parse(rounds[0][drained].stdout).drain;
    if (left.length > 0) throw new Error(`The steps for ${title} leave ${left.length} workloads in trouble.`);
    const toOnePod = NAMES.map((name) => median(rounds, (round) => round[drained].wall / round[name].wall));
    const subject = `\`--drain\`, ${count(site.nodes)} nodes, ${title}`;
    return [
      row(
        `${subject} (${count(evictions)} pods): wall time`,
        [median(rounds, (round) => round[drained].wall)],
        seconds,
      ),
      row(`${subject}: against one pod`, toOnePod, ratio),
    ];
  });
}

/** Every restart and every node is survived. No zone is, so the audit includes an estimate of new nodes. */
export async function auditRows(site, runs) {
  const singles = Object.fromEntries(NAMES.map((name) => [name, onePod(site, name)]));
  const rounds = await inRounds({ audit: plugin(site, '--audit', '-A', '-o', 'json'), ...singles }, runs);
  const { audit, unchecked } = JSON.parse(rounds[0].audit.stdout);
  if (unchecked || audit.losses.some(({ kind }) => kind !== 'zone') || !audit.losses[0].remedies[0]?.nodes)
    throw new Error('The audit should check everything, find only zones, and count the nodes to add.');
  const toOnePod = NAMES.map((name) => median(rounds, (round) => round.audit.wall / round[name].wall));
  const title = `\`--audit -A\`, ${count(site.nodes)} nodes, ${count(audit.tried.restart)} workloads`;
  return [
    row(`${title}: wall time`, [median(rounds, (round) => round.audit.wall)], seconds),
    row(`${title}: against one pod`, toOnePod, ratio),
    row(`${title}: peak memory`, [median(rounds, (round) => round.audit.mebibytes)], mebibytes),
  ];
}
