import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { LAUNCHER, ROOT } from '../../scripts/lib/paths.js';
import { FLAG_NAMES, FLAGS } from '../../src/commands/flags.js';
import { stuckDeployment, tainted } from '../diagnose/fixtures.js';
import { run } from '../support/run.js';
import { scratchFolder } from './support.js';

const page = readFileSync(join(ROOT, 'docs/scripting.md'), 'utf8');
const shellLines = [...page.matchAll(/^```sh\n([^`]*)\n```$/gm)].flatMap(([, code]) => code.split('\n'));
const aliases = shellLines.filter((line) => line.startsWith('alias '));
const oneLiners = shellLines.filter((line) => !aliases.includes(line));

const DUMP = scratchFolder().write('cluster.json', [tainted('gpu-1'), ...stuckDeployment('web', 2)]);
const KUBECTL = 'kubectl() { shift; "$NODE" "$LAUNCHER" "$@" --from "$DUMP"; }';
const shell = (...lines) =>
  run('sh', ['-c', [KUBECTL, ...lines].join('\n')], { env: { NODE: process.execPath, LAUNCHER, DUMP } });

/** jq is no requirement of the project, but CI has it. */
const hasJq = process.env.CI === 'true' || (await shell('command -v jq')).code === 0;

test('the page has every flag that is not for the connection', () => {
  const own = FLAG_NAMES.filter((name) => !FLAGS[name].helpGroup && !FLAGS[name].hidden);
  expect(own.filter((name) => !page.includes(`\`--${name}\``))).toEqual([]);
});

test.each(aliases)('%s', async (alias) => {
  const { stdout, stderr } = await shell(alias, /^alias (\w+)/.exec(alias)[1]);
  expect({ stdout, stderr }).toEqual({ stdout: expect.stringContaining('pool=gpu:NoSchedule'), stderr: '' });
});

(hasJq ? test : test.skip)('the jq one-liners print what the page says', async () => {
  const results = await Promise.all(oneLiners.map((line) => shell(line)));
  expect(results.map(({ stdout, stderr }) => stdout + stderr)).toEqual([
    expect.stringMatching(/^shop\/web-5d8f-0 [A-Z]\w+\nshop\/web-5d8f-1 [A-Z]\w+\n$/),
    '{"shop":2}\n',
    expect.stringMatching(/^kubectl .*tolerations/),
    'gpu-1 TaintToleration\n',
  ]);
});
