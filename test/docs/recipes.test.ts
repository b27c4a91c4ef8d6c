// The manual's examples that are neither generated nor run by the test of their own subject.
import { expect, test } from '@jest/globals';
import { markdownPages, readPage } from '../../scripts/lib/generated-docs.js';
import { LAUNCHER } from '../../scripts/lib/paths.js';
import { toOclifArgv } from '../../src/commands/arguments.js';
import { run, runPlugin } from '../support/run.js';
import { blocksIn } from './blocks.js';

const [HAND_WRITTEN, SNAPSHOT_INFO] = blocksIn('docs/dumps.md', 'yaml');

/** jq is no requirement of the project, but CI has it. */
const hasJq = process.env.CI === 'true' || (await run('sh', ['-c', 'command -v jq'])).code === 0;

test('every command in the manual has only flags that exist', () => {
  const commands = markdownPages().flatMap((page) => [
    ...readPage(page).matchAll(/kubectl why-pending ([^`|&#'\n]+)/g),
  ]);
  const { args } = JSON.parse(blocksIn('docs/install.md', 'json')[0]).mcpServers['why-pending'];
  expect(commands.length).toBeGreaterThan(20);
  for (const words of [...commands.map(([, line]) => line.trim().split(/ +/)), args.slice(1)]) {
    expect(() => toOclifArgv(words)).not.toThrow();
  }
});

test('the install commands and the changelog name this version', () => {
  const { version } = JSON.parse(readPage('package.json'));
  const named = readPage('docs/install.md').match(/(?<=why-pending(-|\/v))\d+\.\d+\.\d+/g);
  expect(new Set(named)).toEqual(new Set([version]));
  expect(readPage('CHANGELOG.md')).toContain(`\n## ${version}\n`);
});

test('the cluster that is written by hand gets an answer with every rule checked', async () => {
  const { stdout } = await runPlugin(['--from', '-', '-o', 'json'], { input: HAND_WRITTEN });
  const { pods } = JSON.parse(stdout);
  expect(pods[0].nodes.map(({ unchecked = [] }) => unchecked)).toEqual([[]]);
  expect(pods[0].causes[0].code).toBe('RequestExceedsNodeSize');
});

test('the first item of a saved file is read', async () => {
  const { stdout } = await runPlugin(['--from', '-', '-o', 'json'], {
    input: `${SNAPSHOT_INFO}\n---\n${HAND_WRITTEN}`,
  });
  expect(JSON.parse(stdout)).toMatchObject({ context: 'prod', serverVersion: 'v1.34.3' });
});

test("the nightly audit's CronJob is valid, and fits", async () => {
  const [input] = blocksIn('docs/maintenance.md', 'yaml');
  const { stdout } = await runPlugin(['-f', '-', '--from', 'examples/fragmentation.yaml', '-o', 'json'], { input });
  expect(JSON.parse(stdout).pods).toMatchObject([{ kind: 'CronJob', name: 'audit', placement: { fit: 1 } }]);
});

(hasJq ? test : test.skip)("the audit's recipe passes a loss by design, and fails any other", async () => {
  const recipe = blocksIn('docs/maintenance.md', 'sh').find((block) => block.includes('jq'));
  const ask = (DUMP, input?) =>
    run('sh', ['-c', `kubectl() { shift; "$NODE" "$LAUNCHER" "$@" --from "$DUMP"; }\n${recipe}`], {
      env: { NODE: process.execPath, LAUNCHER, DUMP },
      input,
    });
  const barePod = `
- { kind: Node, metadata: { name: a }, status: { allocatable: { cpu: 2 } } }
- { kind: Node, metadata: { name: b }, status: { allocatable: { cpu: 2 } } }
- { kind: Pod, metadata: { name: debug }, spec: { nodeName: a, containers: [{ name: app }] } }`;
  expect((await runPlugin(['--audit', '-A', '--from', '-'], { input: barePod })).code).toBe(1);
  expect(await ask('-', barePod)).toMatchObject({ code: 0, stdout: 'true\n' });
  expect(await ask('examples/rollout-deadlock.yaml')).toMatchObject({ code: 1, stdout: 'false\n' });
});
