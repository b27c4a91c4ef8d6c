import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { DIST, ROOT } from '../../scripts/lib/paths.js';
import * as library from '../../src/library/index.js';
import { scratchFolder } from '../commands/support.js';
import { run, runPlugin } from '../support/run.js';

const { audit, diagnose, exitCodeOf, Failure, forecastDrain, render, tryManifests, UsageFailure } = library;
const example = (name) => join(ROOT, 'examples', `${name}.yaml`);
const [TAINT, TRIAGE, MANIFEST] = ['taint', 'triage', 'new-deployment'].map(example);
const scratch = scratchFolder();

test('exports only what docs/scripting.md promises', () => {
  const [, section] = readFileSync(join(ROOT, 'docs/scripting.md'), 'utf8').split('## The library');
  const promised = section.matchAll(/^- `(\w+)/gm);
  expect(Object.keys(library).sort()).toEqual([...promised].map(([, name]) => name).sort());
});

test('the example in the manual prints an answer', async () => {
  const [, body] = /```ts\nimport .*\n([^`]*)```/.exec(readFileSync(join(ROOT, 'docs/scripting.md'), 'utf8'));
  const printed = [];
  const fromDump = (options) => diagnose({ ...options, from: [example('bad-release')] });
  const run = new Function('diagnose', 'render', 'console', `return (async () => {${body}})()`);
  await run(fromDump, render, { log: (text) => printed.push(text) });
  expect(printed).toEqual([expect.stringMatching(/^\*\*Deployment shop\/checkout /)]);
});

test.each([
  [['-A'], () => diagnose({ from: [TRIAGE], allNamespaces: true })],
  [
    ['--drain', 'kubernetes.io/hostname!=none'],
    () => forecastDrain({ from: [TRIAGE], nodes: ['kubernetes.io/hostname!=none'] }),
  ],
  [['--audit', '-A'], () => audit({ from: [TRIAGE], allNamespaces: true })],
  [['-f', MANIFEST], () => tryManifests({ from: [TRIAGE], files: ['-'], input: readFileSync(MANIFEST, 'utf8') })],
])('answers as the command does with %j', async (args, ask) => {
  const report = await ask();
  expect(await runPlugin([...args, '--from', TRIAGE])).toEqual({
    code: exitCodeOf(report),
    stdout: render(report),
    stderr: '',
  });
});

test('calls that overlap give what each gives alone', async () => {
  const asks = [TAINT, TRIAGE].map((dump) => () => diagnose({ from: [dump], allNamespaces: true }));
  const alone = [await asks[0](), await asks[1]()];
  expect(await Promise.all(asks.map((ask) => ask()))).toEqual(alone);
});

test.each([
  ['no node to drain', () => forecastDrain({ from: [TAINT], nodes: [] }), UsageFailure],
  ['no manifests', () => tryManifests({ from: [TAINT] }), UsageFailure],
  ['a name in every namespace', () => diagnose({ from: [TAINT], names: ['a'], allNamespaces: true }), UsageFailure],
  ['a missing dump', () => diagnose({ from: [example('missing')] }), Failure],
  ['a failed save', () => diagnose({ from: [TAINT], save: scratch.path('no/such/folder.json') }), Failure],
])('rejects for %s', (_, ask, kind) => expect(ask()).rejects.toBeInstanceOf(kind));

test('a mistyped node is an error that names the nearest', async () => {
  const [{ nodes }] = (await diagnose({ from: [TAINT], allNamespaces: true })).pods;
  const [meant, typed] = [nodes[0].name, `${nodes[0].name}x`];
  await expect(diagnose({ from: [TAINT], allNamespaces: true, node: typed })).rejects.toMatchObject({
    message: `Node ${typed} was not found.`,
    nextStep: expect.stringContaining(meant),
  });
});

test('an abort stops the reading of a dump, and nothing is saved', async () => {
  const [stop, reason, save] = [new AbortController(), new Error('enough'), scratch.path('aborted.json')];
  const asked = diagnose({ from: [TAINT], save, signal: stop.signal });
  stop.abort(reason);
  await expect(asked).rejects.toBe(reason);
  expect(existsSync(save)).toBe(false);
});

test('an abort closes the requests to a server that does not answer', async () => {
  const [stop, reason, server] = [new AbortController(), new Error('enough'), createServer()];
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const connection = {
    server: `http://127.0.0.1:${server.address().port}`,
    kubeconfig: '/dev/null',
    'request-timeout': '0',
  };
  const asked = diagnose({ connection, signal: stop.signal });
  await once(server, 'request');
  stop.abort(reason);
  await expect(asked).rejects.toBe(reason);
  await once(server.close(), 'close');
});

test('the bundle prints nothing and leaves the process as it was, even if a credential plugin complains', async () => {
  const exec = {
    apiVersion: 'client.authentication.k8s.io/v1',
    command: 'sh',
    args: ['-c', 'echo expired >&2; exit 1'],
  };
  const kubeconfig = scratch.path('kubeconfig');
  const config = {
    clusters: [{ name: 'c', cluster: { server: 'https://127.0.0.1:1' } }],
    users: [{ name: 'u', user: { exec } }],
    contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }],
    'current-context': 'c',
  };
  writeFileSync(kubeconfig, JSON.stringify(config));
  const program = `
    const assert = require('node:assert');
    const state = () => [Reflect.ownKeys(globalThis), Object.keys(process.env), process.exitCode,
      ...[process, process.stdout, process.stderr].map((emitter) => emitter.eventNames())];
    const [bundle, dump, kubeconfig] = process.argv.slice(1);
    const before = state();
    const { diagnose, render } = require(bundle);
    diagnose({ from: [dump] })
      .then(render)
      .then(() => assert.rejects(diagnose({ connection: { kubeconfig } }), /credential plugin sh failed/))
      .then(() => assert.deepStrictEqual(state(), before));`;
  const ran = await run(process.execPath, ['-e', program, join(DIST, 'library.cjs'), TAINT, kubeconfig]);
  expect(ran).toEqual({ code: 0, stdout: '', stderr: '' });
});
