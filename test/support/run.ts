import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { devNull } from 'node:os';
import { LAUNCHER, ROOT } from '../../scripts/lib/paths.js';

const OUTSIDE_SETTINGS = /^(KUBE|(NO|FORCE)_COLOR$|COLUMNS$|(HTTPS?|NO|ALL)_PROXY$|NODE_EXTRA_CA_CERTS$)/i;

/** The developer's environment, less their clusters, proxies and terminal settings. */
export const cleanEnv = (overrides = {}) => ({
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !OUTSIDE_SETTINGS.test(name))),
  KUBECONFIG: devNull,
  ...overrides,
});

/**
 * Starts a program. `done` gives `{ stdout, stderr, code }` when it ends, whatever the code.
 * `env` is added to `cleanEnv()`; a variable set to undefined is left out.
 */
export function start(program, args, { env, input, cwd = ROOT, timeout = 120_000 } = {}) {
  const child = spawn(program, args, { env: cleanEnv(env), cwd, timeout, killSignal: 'SIGKILL' });
  // The program may end without reading its input.
  child.stdin.on('error', () => {}).end(input);
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (chunk) => (output[stream] += chunk));
  }
  const done = once(child, 'close').then(([code]) => ({ ...output, code }));
  return { child, output, done };
}

export const run = (program, args, options?) => start(program, args, options).done;

/** The built command, from the project's root. `output` holds what it has printed so far. */
export const startPlugin = (args, options?) => start(process.execPath, [LAUNCHER, ...args], options);

export const runPlugin = (args, options?) => startPlugin(args, options).done;

/** The standard output of a run that has to succeed. */
export async function outputOf(running) {
  const { stdout, stderr, code } = await running;
  if (code !== 0) throw new Error(`Exited with ${code}:\n${stdout}${stderr}`);
  return stdout;
}
