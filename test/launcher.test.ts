import {
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { ROOT } from '../scripts/lib/paths.js';
import { run } from './support/run.js';

let home;
const dist = () => join(home, 'dist');
const cacheFile = () =>
  join(
    dist(),
    readdirSync(dist()).find((name) => name.endsWith('.cache')),
  );
const launch = (name = 'kubectl-why-pending', ...args) => run(process.execPath, [join(home, name), ...args]);
const printed = (stdout) => ({ stdout: `${stdout}\n`, stderr: '', code: 0 });

function build(code) {
  mkdirSync(dist(), { recursive: true });
  writeFileSync(join(dist(), 'plugin.cjs'), code);
}

beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), 'why-pending-launcher-'));
  for (const file of ['package.json', 'kubectl-why-pending', 'kubectl_complete-why_pending']) {
    copyFileSync(join(ROOT, file), join(home, file));
  }
});

afterEach(() => rmSync(home, { recursive: true }));

test('says how to build when there is no build', async () => {
  expect(await launch()).toEqual({ code: 3, stdout: '', stderr: expect.stringMatching(/not built.*\n.*npm ci/) });
});

test('the completer puts __complete before the words typed', async () => {
  build('console.log(JSON.stringify(process.argv.slice(2)))');
  expect(await launch('kubectl_complete-why_pending', '-n', '')).toEqual(printed('["__complete","-n",""]'));
});

test('keeps a good cache', async () => {
  build('console.log("one")');
  await launch();
  const { ino } = statSync(cacheFile());
  expect(await launch()).toEqual(printed('one'));
  expect(statSync(cacheFile()).ino).toBe(ino);
});

test('renews the cache after the first live run that finds a stuck pod, and the first from a dump', async () => {
  build('process.exitCode = Number(process.argv[2])');
  const cacheAfter = async (...args) => {
    await launch('kubectl-why-pending', ...args);
    return statSync(cacheFile()).ino;
  };
  const first = await cacheAfter('0');
  const full = await cacheAfter('1');
  expect(full).not.toBe(first);
  expect([await cacheAfter('1'), await cacheAfter('0')]).toEqual([full, full]);
  const both = await cacheAfter('1', '--from=dump');
  expect(both).not.toBe(full);
  expect([await cacheAfter('1', '--from', 'dump'), await cacheAfter('1')]).toEqual([both, both]);
});

test('does not run the cache of another build of the same length', async () => {
  build('console.log("one")');
  await launch();
  build('console.log("two")');
  expect(await launch()).toEqual(printed('two'));
});

test.each([
  ['emptied', () => ''],
  ['cut short', (bytes) => bytes.subarray(0, 100)],
  ['altered', (bytes) => Buffer.from(bytes.toString('latin1').replace('one', 'bad'), 'latin1')],
])('replaces a cache that was %s', async (_, damage) => {
  build('console.log("one")');
  await launch();
  const damaged = Buffer.from(damage(readFileSync(cacheFile())));
  writeFileSync(cacheFile(), damaged);
  expect(await launch()).toEqual(printed('one'));
  expect(readFileSync(cacheFile())).not.toEqual(damaged);
});

test('runs, and leaves nothing behind, when the cache cannot be written', async () => {
  build('console.log("one")');
  await launch();
  const blocked = cacheFile();
  rmSync(blocked);
  mkdirSync(blocked);
  expect(await launch()).toEqual(printed('one'));
  expect(readdirSync(dist())).toHaveLength(2);
});
