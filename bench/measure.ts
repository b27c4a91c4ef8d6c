import { existsSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { run } from '../test/support/run.js';

const USAGE_FILE = join(tmpdir(), `why-pending-usage-${process.pid}.json`);
const PRELOAD = `--require ${JSON.stringify(join(import.meta.dirname, 'report-usage.cjs'))}`;

/** Runs `{ program, args, env, input, exitCode }` once. Times are in seconds. Only Node.js reports its usage. */
export async function measure({ program, args, env, input, exitCode = 0, withUsage = false }) {
  const probe = withUsage && { NODE_OPTIONS: PRELOAD, BENCH_USAGE_FILE: USAGE_FILE };
  const started = performance.now();
  const result = await run(program, args, { env: { ...env, ...probe }, input, timeout: 1_800_000 });
  const wall = (performance.now() - started) / 1000;
  const usage = existsSync(USAGE_FILE) && JSON.parse(readFileSync(USAGE_FILE, 'utf8'));
  rmSync(USAGE_FILE, { force: true });
  if (result.code !== exitCode)
    throw new Error(`${program} ${args.join(' ')} exited with ${result.code}:\n${result.stderr}`);
  return { ...result, ...usage, wall };
}

/** Runs the named commands in turn, `runs` times over, so that a busy moment falls on all of them alike. */
export async function inRounds(commands, runs) {
  const rounds = [];
  while (rounds.length < runs) {
    const round = {};
    for (const [name, command] of Object.entries(commands)) round[name] = await measure(command);
    rounds.push(round);
  }
  return rounds;
}

/** The median over the rounds. A ratio is taken within each round first. */
export function median(rounds, figureOf) {
  const sorted = rounds.map(figureOf).sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

/** A fast answer counts only if it is the full one. */
export function assertFullAnswer({ name, verdict, fixes }) {
  if (verdict !== 'blocked' || !fixes.some(({ proven }) => proven)) {
    throw new Error(`${name} should be blocked with a proven fix, but is ${verdict} with ${JSON.stringify(fixes)}.`);
  }
}
