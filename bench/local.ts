// The rows that need no cluster.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { bundle } from '../scripts/lib/bundle.js';
import { DIST, LAUNCHER } from '../scripts/lib/paths.js';
import { assertFullAnswer, inRounds, measure, median } from './measure.js';
import { count, mebibytes, ratio, row, seconds } from './table.js';
import { CASES, PODS_PER_NODE } from './world.js';

export const KUBERNETES_NODE_LIMIT = 5000;
const NAMES = Object.keys(CASES);

const node = (...args) => ({ program: process.execPath, args });

export async function startUpRows(runs) {
  const help = node(LAUNCHER, '--help');
  await measure(help);
  // These runs are short, so they are both noisy and cheap.
  const rounds = await inRounds({ help, bare: node('-e', '0') }, runs * 5);
  return [
    row('`--help`: wall time', [median(rounds, (round) => round.help.wall)], seconds),
    row('`--help`: against `node -e 0`', [median(rounds, (round) => round.help.wall / round.bare.wall)], ratio),
  ];
}

export async function inMemoryRows(nodes, runs) {
  const script = join(DIST, 'bench-in-memory.cjs');
  writeFileSync(script, (await bundle('bench/in-memory.ts')).code);
  const commands = NAMES.map((name) => [name, { ...node(script, `${nodes}`, name), withUsage: true }]);
  const rounds = await inRounds(Object.fromEntries(commands), runs);
  for (const name of NAMES) assertFullAnswer(JSON.parse(rounds[0][name].stdout).answer);

  const perCase = (figureOf) => NAMES.map((name) => median(rounds, (round) => figureOf(round[name])));
  const cpu = perCase(({ stdout }) => JSON.parse(stdout).cpu);
  const memory = perCase((result) => result.mebibytes);
  const size = `In memory, ${count(nodes)} nodes`;
  return [
    row(`${size}, ${count(nodes * PODS_PER_NODE)} pods: CPU time to replay and fix`, cpu, seconds),
    row(`${size}: peak memory`, memory, mebibytes),
  ];
}
