/**
 * Holds the replay against the real scheduler on random clusters, cell by cell. See docs/rules.md.
 *
 *   WHY_PENDING_SEEDS=1-200     which clusters; each seed is one
 *   WHY_PENDING_SCENE=devices   clusters that are all about devices, in place of those with a bit of everything
 *   WHY_PENDING_RECORD=1        also write the verdicts to test/predicates/recorded
 */
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { writeFileSync } from 'node:fs';
import { loadDeviceSelectors } from '../../src/predicates/dynamic-resources/selectors.js';
import { allocationScene } from '../support/allocation-arbitraries.js';
import { clusterScene } from '../support/cluster-arbitraries.js';
import { cellsOf, crossChecksOf, disagreementsOf, RECORDINGS } from '../support/trials.js';
import { Oracle } from './differential/oracle.js';
import { recordTrial, stage } from './differential/trial.js';
import { describeCluster } from './support/index.js';

const PODS_PER_CLUSTER = 5;
const [sceneOf, rules, suffix] =
  process.env.WHY_PENDING_SCENE === 'devices' ? [allocationScene, ['DynamicResources'], '-devices'] : [clusterScene];

function seedsOf(range) {
  const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(range) ?? [];
  if (!(Number(first) <= Number(last)))
    throw new Error(`WHY_PENDING_SEEDS is "${range}", not a seed or a range such as 1-200.`);
  return Array.from({ length: last - first + 1 }, (_, index) => Number(first) + index);
}

function summarize(trials, version) {
  const cells = trials.flatMap((trial) => cellsOf(trial));
  const checks = trials.flatMap(crossChecksOf);
  const equal = cells.filter(({ scheduler, replay }) => scheduler === replay).length;
  const rejections = cells.filter(({ scheduler }) => scheduler === 'rejects').length;
  const agreeing = checks.filter(({ agreement }) => agreement === 'agrees').length;
  return (
    `Kubernetes ${version}, ${trials.length} clusters: ${equal} of ${cells.length} verdicts agree ` +
    `(${rejections} are rejections), and ${agreeing} of ${checks.length} messages.\n`
  );
}

describeCluster(
  'the replay and the real scheduler',
  (cluster) => {
    const oracle = new Oracle(cluster, rules);
    const trials = [];

    beforeAll(() => Promise.all([oracle.start(), loadDeviceSelectors()]));

    afterAll(() => {
      oracle.stop();
      process.stderr.write(summarize(trials, cluster.version));
      if (!process.env.WHY_PENDING_RECORD) return;
      const lines = trials.map((trial) => `${JSON.stringify(trial)}\n`);
      writeFileSync(new URL(`${cluster.version}${suffix ?? ''}.jsonl`, RECORDINGS), lines.join(''));
    });

    test.each(seedsOf(process.env.WHY_PENDING_SEEDS || '1-20'))('agree on the cluster of seed %i', async (seed) => {
      const scenes = sceneOf({ minor: cluster.minor, pending: PODS_PER_CLUSTER });
      const [{ objects, pods }] = fc.sample(scenes, { seed, numRuns: 1, unbiased: true });
      await stage(objects, oracle);
      let trial = await recordTrial(pods, oracle);
      // Nothing shows when the scheduler's caches have caught up. A fault of the replay's is still there the second time.
      if (disagreementsOf(trial).length > 0) trial = await recordTrial(pods, oracle);
      trials.push({ seed, ...trial });
      expect(disagreementsOf(trial)).toEqual([]);
    });
  },
  { scheduler: false, controllers: false, standIns: false },
);
