import { expect, test } from '@jest/globals';
import { parseReport, scratchFolder } from '../commands/support.js';
import { running } from '../drain/support.js';
import { runPlugin } from '../support/run.js';
import { zoned } from './support.js';

const dump = scratchFolder().write('cluster.json', [
  ...zoned(['a1', 'b1', 'c1']),
  ...running('web', '3', ['a1', 'b1', 'c1']),
  ...running('api', '100m', ['a1']),
]);

const audit = (...args) => runPlugin(['--from', dump, '--audit', ...args]);

test('the report follows the schema', async () => {
  const { code, stdout } = await audit('-A', '-o', 'json');
  expect(parseReport(stdout).audit.losses.map(({ kind }) => kind)).toEqual(['node', 'zone']);
  expect(code).toBe(1);
});

test('a named workload is judged alone, and Markdown has the table', async () => {
  const { code, stdout } = await audit('deploy/api', '-o', 'markdown');
  expect(stdout).toContain('| Loss | Outcome | Detail |');
  expect(code).toBe(0);
});

test.each([
  [['deploy/wbe'], 3, /Deployment wbe was not found/],
  [['--drain', 'a1'], 2, /--audit cannot be combined/],
  [['-l', 'app=web'], 2, /--audit cannot be combined/],
])('--audit %j is an error', async (args, code, message) => {
  expect(await audit(...args)).toEqual({ code, stdout: '', stderr: expect.stringMatching(message) });
});
