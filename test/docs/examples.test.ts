import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { readPage } from '../../scripts/lib/generated-docs.js';
import { ROOT } from '../../scripts/lib/paths.js';
import { runPlugin } from '../support/run.js';

const FIRST_CAUSES = {
  'allowed-topologies.yaml': ['TopologyKeyNotReported'],
  'bad-release.yaml': ['RequestExceedsNodeSize'],
  'fragmentation.yaml': ['FreeResourcesFragmented'],
  'new-deployment.yaml': ['InsufficientResources'],
  'rollout-deadlock.yaml': ['RolloutDeadlock'],
  'taint.yaml': ['UntoleratedTaint'],
  'triage.yaml': ['UntoleratedTaint', 'NodeSelectorMistyped', 'RequestMistyped'],
  'volume-zone.yaml': ['VolumeNodeAffinityConflict'],
};

test.each(readdirSync(join(ROOT, 'examples')))('the command in %s finds the cause and proves a fix', async (file) => {
  const [, command] = /^# +kubectl why-pending (.*)$/m.exec(readPage(join('examples', file)));
  const { stdout, stderr, code } = await runPlugin([...command.split(' '), '-o', 'json']);
  expect({ stderr, code }).toEqual({ stderr: '', code: 1 });

  const { pods, unread } = JSON.parse(stdout);
  expect(unread).toEqual([]);
  expect(new Set(pods.map(({ causes }) => causes[0].code))).toEqual(new Set(FIRST_CAUSES[file]));
  for (const { fixes, scheduler } of pods.filter(({ sameAs }) => !sameAs)) {
    expect(fixes[0]).toMatchObject({ proven: true });
    expect(scheduler?.agreement).not.toBe('differs');
  }
});
