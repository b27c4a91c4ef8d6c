import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';

// Each child holds a pipe from this process, which closes however this process ends, even by SIGKILL.
// `kill 0` reaches only the child's own process group, as it is started detached.
const RUN_UNTIL_PIPE_CLOSES = 'exec 3<&0; (read -r _ <&3; kill -KILL 0) & exec "$@" 3<&-';
const REMOVE_WHEN_PIPE_CLOSES = 'read -r _; rm -rf "$1" || { sleep 1; rm -rf "$1"; }';

/** A temporary folder and the servers that run in it. None of them outlives this process. */
export class Workspace {
  dir = mkdtempSync(join(tmpdir(), 'why-pending-'));
  #servers = new Map();
  #sweeper = shell(REMOVE_WHEN_PIPE_CLOSES, [this.dir], 'ignore');

  /** Returns the file's path. Anything but a string is written as JSON. */
  write(name, content) {
    const file = join(this.dir, name);
    writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content), { mode: 0o600 });
    return file;
  }

  start(program, flags, env = {}) {
    const log = openSync(this.#logFile(basename(program)), 'a');
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    this.#servers.set(basename(program), shell(RUN_UNTIL_PIPE_CLOSES, [program, ...args], log, env));
    closeSync(log);
  }

  async stop(name) {
    const server = this.#servers.get(name);
    this.#servers.delete(name);
    if (server) await release(server);
  }

  /** Throws, with the end of its log, if a server has ended by itself. */
  assertRunning() {
    for (const [name, server] of this.#servers) {
      if (hasEnded(server)) throw new Error(`${name} ended:\n${this.log(name).slice(-2000)}`);
    }
  }

  log(name) {
    return readFileSync(this.#logFile(name), 'utf8');
  }

  async remove() {
    await Promise.all([...this.#servers.keys()].map((name) => this.stop(name)));
    await release(this.#sweeper);
  }

  #logFile(name) {
    return join(this.dir, `${name}.log`);
  }
}

const shell = (script, args, output, env = {}) =>
  spawn('sh', ['-c', script, 'sh', ...args], {
    stdio: ['pipe', output, output],
    detached: true,
    env: { ...process.env, ...env },
  });

const hasEnded = (child) => child.exitCode !== null || child.signalCode !== null;

async function release(child) {
  child.stdin.destroy();
  if (!hasEnded(child)) await once(child, 'exit');
}

/** Distinct loopback ports that were free a moment ago. */
export async function freePorts(count) {
  const probes = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(probes.map((probe) => once(probe, 'listening')));
  const ports = probes.map((probe) => probe.address().port);
  await Promise.all(probes.map((probe) => once(probe.close(), 'close')));
  return ports;
}
