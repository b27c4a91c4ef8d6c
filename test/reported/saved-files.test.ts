// Situations kept with `--save`, each with its right answer. CONTRIBUTING.md shows how to add one.
import { fileURLToPath } from 'node:url';
import { expect, test } from '@jest/globals';
import { runPlugin } from '../support/run.js';

test.each([
  {
    file: 'spread-counts-old-revision.yaml',
    args: ['deployment/catalog', '-n', 'shop'],
    answer: { verdict: 'blocked', cause: 'RolloutDeadlock', fix: 'let an old pod go first (maxUnavailable: 1)' },
  },
  {
    file: 'volume-on-removed-node.yaml',
    args: ['index-0', '-n', 'logs'],
    answer: { verdict: 'blocked', cause: 'VolumeNodeGone', fix: undefined },
  },
])('$file', async ({ file, args, answer }) => {
  const path = fileURLToPath(new URL(`fixtures/${file}`, import.meta.url));
  const { stdout } = await runPlugin([...args, '--from', path, '-o', 'json']);
  const [{ verdict, causes, fixes }] = JSON.parse(stdout).pods;
  expect({ verdict, cause: causes[0]?.code, fix: fixes.find(({ proven }) => proven)?.title }).toEqual(answer);
});
