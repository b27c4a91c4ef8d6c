// The rows that need a cluster. A `site` is `{ nodes, env, server, caFile, token }`.
import { join } from 'node:path';
import { assertFullAnswer, inRounds, measure, median } from './measure.js';
import { count, mebibytes, megabytes, ratio, row, seconds } from './table.js';
import { CASES, NAMESPACE, PODS_PER_NODE, stuckPodName, TRIAGE_WORKLOADS } from './world.js';

const NAMES = Object.keys(CASES);
const LIMITS_BY_NODES = {
  100: { kubectl: 0.35 },
  1000: { kubectl: 0.15, download: 1.5, mebibytes: 200, megabytes: 12, triage: 2, drain: { node: 1.5, third: 4 } },
};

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

export async function measureOnePod(site, runs) {
  const commands = { kubectl: kubectl(site, 'get', 'pods', '-A') };
  const traffic = [];
  for (const name of NAMES) {
    const { paths, megabytes } = await rehearse(site, name);
    traffic.push(megabytes);
    commands[name] = onePod(site, name);
    commands[`${name} download`] = download(site, paths);
  }
  const rounds = await inRounds(commands, runs);
  const perCase = (figureOf) => NAMES.map((name) => median(rounds, (round) => figureOf(round[name], round, name)));
  return {
    nodes: site.nodes,
    megabytes: traffic,
    wall: perCase(({ wall }) => wall),
    cpu: perCase(({ cpu }) => cpu),
    mebibytes: perCase(({ mebibytes }) => mebibytes),
    kubectlWall: median(rounds, (round) => round.kubectl.wall),
    toKubectl: perCase(({ wall }, round) => wall / round.kubectl.wall),
    toDownload: perCase(({ wall }, round, name) => wall / round[`${name} download`].wall),
  };
}

export function onePodRows(figures) {
  const limits = LIMITS_BY_NODES[figures.nodes] ?? {};
  const size = `${count(figures.nodes)} nodes`;
  return [
    row(`${size}, ${count(figures.nodes * PODS_PER_NODE)} pods: wall time`, figures.wall, seconds),
    row(
      `${size}: against \`kubectl get pods -A\` (${seconds(figures.kubectlWall)})`,
      figures.toKubectl,
      ratio,
      limits.kubectl,
    ),
    row(`${size}: against a bare download`, figures.toDownload, ratio, limits.download),
    row(`${size}: CPU time`, figures.cpu, seconds),
    row(`${size}: peak memory`, figures.mebibytes, mebibytes, limits.mebibytes),
    row(`${size}: bytes read`, figures.megabytes, megabytes, limits.megabytes),
  ];
}

export function growthRows(small, large) {
  const title = `From ${count(small.nodes)} to ${count(large.nodes)} nodes`;
  const growth = (figure) => large[figure].map((value, index) => value / small[figure][index]);
  const linear = large.nodes / small.nodes;
  return [
    row(`${title}: wall time`, growth('wall'), ratio, linear),
    row(`${title}: peak memory`, growth('mebibytes'), ratio, linear),
  ];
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
    row(`${title}: against one pod`, toOnePod, ratio, LIMITS_BY_NODES[site.nodes]?.triage),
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
      row(`${subject}: against one pod`, toOnePod, ratio, LIMITS_BY_NODES[site.nodes]?.drain?.[drained]),
    ];
  });
}
