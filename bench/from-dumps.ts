// The rows that read a generated dump with `--from`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LAUNCHER } from '../scripts/lib/paths.js';
import { writeDump } from './dump.js';
import { inRounds, measure, median } from './measure.js';
import { count, mebibytes, ratio, row, seconds } from './table.js';
import { times } from './world.js';

const INTERRUPTIONS = 8;

const folder = mkdtempSync(join(tmpdir(), 'why-pending-dumps-'));
process.once('exit', () => rmSync(folder, { recursive: true }));

function triageOf(shape, ...args) {
  const file = join(folder, `${Object.values(shape).join('-')}.json`);
  writeDump(file, shape);
  return { program: process.execPath, args: [LAUNCHER, '--from', file, '-A', ...args], exitCode: 1, withUsage: true };
}

async function workloadRows({ nodes, few, many }, runs) {
  const commands = { few: triageOf({ nodes, workloads: few }), many: triageOf({ nodes, workloads: many }) };
  const rounds = await inRounds(commands, runs);
  if (!rounds[0].many.stdout.includes('It leaves nothing Pending.'))
    throw new Error(`The plan should clear every workload:\n${rounds[0].many.stdout}`);
  const title = `Dump, \`-A\`, ${count(nodes)} nodes, ${count(many)} workloads`;
  return [
    row(`${title}: CPU time`, [median(rounds, (round) => round.many.cpu)], seconds),
    row(`${title}: CPU against ${few}`, [median(rounds, (round) => round.many.cpu / round.few.cpu)], ratio),
  ];
}

async function statefulSetRows(runs) {
  const asJson = (kind) => triageOf({ nodes: 1000, replicas: 250, kind }, '-o', 'json');
  const rounds = await inRounds({ set: asJson('StatefulSet'), deployment: asJson('Deployment') }, runs);
  const title = 'Dump, `-o json`, 1,000 nodes, StatefulSet of 250';
  return [
    row(
      `${title}: CPU against a Deployment`,
      [median(rounds, ({ set, deployment }) => set.cpu / deployment.cpu)],
      ratio,
    ),
    row(`${title}: peak memory`, [median(rounds, ({ set }) => set.mebibytes)], mebibytes),
  ];
}

export async function dumpRows(runs) {
  return [
    ...(await workloadRows({ nodes: 100, few: 50, many: 2000 }, runs)),
    ...(await workloadRows({ nodes: 1000, few: 1, many: 500 }, runs)),
    ...(await statefulSetRows(runs)),
  ];
}

/** Undefined if the run had ended by then. */
async function timeToExit({ program, args }, after) {
  const child = spawn(program, args, { stdio: 'ignore' });
  const exited = once(child, 'exit');
  await sleep(after * 1000);
  const sent = performance.now();
  if (!child.kill('SIGINT')) return undefined;
  await exited;
  return (performance.now() - sent) / 1000;
}

/** At moments spread evenly over a long run. */
export async function interruptRows() {
  const command = triageOf({ nodes: 1000, workloads: 500 });
  const { wall } = await measure(command);
  const waits = [];
  for (const share of times(INTERRUPTIONS, (index) => (index + 0.5) / INTERRUPTIONS))
    waits.push((await timeToExit(command, share * wall)) ?? 0);
  return [row(`Ctrl-C to exit: the longest of ${INTERRUPTIONS}`, [Math.max(...waits)], seconds)];
}
