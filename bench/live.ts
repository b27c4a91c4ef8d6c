// The rows that need a cluster. A `site` is `{ nodes, env, server, caFile, token }`.
import { join } from 'node:path';
import { assertFullAnswer, inRounds, measure, median } from './measure.js';
import { count, mebibytes, megabytes, ratio, row, seconds } from './table.js';
import { CASES, NAMESPACE, PODS_PER_NODE, stuckPodName, TRIAGE_WORKLOADS } from './world.js';

const NAMES = Object.keys(CASES);
const LIMITS_BY_NODES = {
  10: { help: 1.5 },
  100: { kubectl: 0.25 },
  1000: {
    download: 1.25,
    mebibytes: 200,
    megabytes: 12,
    triage: 1.5,
    drain: { node: 1.5, third: 4 },
    audit: { times: 6, mebibytes: 400 },
  },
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

/** Each size has the baseline that tells most there. On a large cluster kubectl would take half a minute a run. */
function baselineFor(site, paths) {
  const limits = LIMITS_BY_NODES[site.nodes] ?? {};
  if (site.nodes < 100)
    return { title: '`--help`', command: kubectl(site, 'why-pending', '--help'), limit: limits.help };
  if (site.nodes < 1000)
    return { title: '`kubectl get pods -A`', command: kubectl(site, 'get', 'pods', '-A'), limit: limits.kubectl };
  return { title: 'a bare download', command: download(site, paths), limit: limits.download };
}

export async function onePodRows(site, runs) {
  const [commands, traffic] = [{}, []];
  let baseline;
  for (const name of NAMES) {
    const { paths, megabytes } = await rehearse(site, name);
    traffic.push(megabytes);
    baseline = baselineFor(site, paths);
    Object.assign(commands, { [name]: onePod(site, name), [`${name} baseline`]: baseline.command });
  }
  const rounds = await inRounds(commands, runs);
  const perCase = (figureOf) =>
    NAMES.map((name) => median(rounds, (round) => figureOf(round[name], round[`${name} baseline`])));
  const limits = LIMITS_BY_NODES[site.nodes] ?? {};
  const size = `One pod, ${count(site.nodes)} nodes`;
  return [
    row(
      `${size}, ${count(site.nodes * PODS_PER_NODE)} pods: wall time`,
      perCase(({ wall }) => wall),
      seconds,
    ),
    row(
      `${size}: against ${baseline.title}`,
      perCase(({ wall }, other) => wall / other.wall),
      ratio,
      baseline.limit,
    ),
    row(
      `${size}: CPU time`,
      perCase(({ cpu }) => cpu),
      seconds,
    ),
    ...(site.nodes < 1000
      ? []
      : [
          row(
            `${size}: peak memory`,
            perCase((result) => result.mebibytes),
            mebibytes,
            limits.mebibytes,
          ),
          row(`${size}: bytes read`, traffic, megabytes, limits.megabytes),
        ]),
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

/** Every restart and every node is survived. No zone is, so the audit includes an estimate of new nodes. */
export async function auditRows(site, runs) {
  const singles = Object.fromEntries(NAMES.map((name) => [name, onePod(site, name)]));
  const rounds = await inRounds({ audit: plugin(site, '--audit', '-A', '-o', 'json'), ...singles }, runs);
  const { audit, unchecked } = JSON.parse(rounds[0].audit.stdout);
  if (unchecked || audit.losses.some(({ kind }) => kind !== 'zone') || !audit.losses[0].remedies[0]?.nodes)
    throw new Error('The audit should check everything, find only zones, and count the nodes to add.');
  const toOnePod = NAMES.map((name) => median(rounds, (round) => round.audit.wall / round[name].wall));
  const limits = LIMITS_BY_NODES[site.nodes]?.audit;
  const title = `\`--audit -A\`, ${count(site.nodes)} nodes, ${count(audit.tried.restart)} workloads`;
  return [
    row(`${title}: wall time`, [median(rounds, (round) => round.audit.wall)], seconds),
    row(`${title}: against one pod`, toOnePod, ratio, limits?.times),
    row(`${title}: peak memory`, [median(rounds, (round) => round.audit.mebibytes)], mebibytes, limits?.mebibytes),
  ];
}
