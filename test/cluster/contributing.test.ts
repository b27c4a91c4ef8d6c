// CONTRIBUTING.md's commands that compare the replay with the real scheduler.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { exampleWith } from '../docs/blocks.js';
import { outputOf, run } from '../support/run.js';
import { RECORDINGS } from '../support/trials.js';
import { findBinaries } from './support/binaries.js';

const UNSET = { WHY_PENDING_KUBE_BIN: undefined, WHY_PENDING_KUBE_VERSION: undefined, JEST_WORKER_ID: undefined };

/** `npm` is the body of a shell function that takes the program's place. */
const runWith = (npm, script) =>
  outputOf(run('sh', ['-ec', `npm() { ${npm}; }\n${script}`], { env: UNSET, timeout: 600_000 }));

const hasMicromamba = process.env.CI === 'true' || (await run('sh', ['-c', 'command -v micromamba'])).code === 0;

(hasMicromamba ? test : test.skip)(
  'each line picks its version and its clusters, of which the first is run',
  async () => {
    const script = exampleWith('CONTRIBUTING.md', 'FOLDER').replace('FOLDER', findBinaries());
    // `npm test` would build again, under the other tests' feet.
    const output = await runWith(`shift 2; command npm run -s jest -- "$@" -t 'seed 1$' 2>&1`, script);
    const runs = [...output.matchAll(/Kubernetes v([\d.]+), 1 clusters[^]*?Tests: .*?1 passed, (\d+) total/g)];
    expect(runs.map(([, version, seeds]) => [version, Number(seeds)])).toEqual([
      ['1.29.4', 500],
      ['1.34.3', 20],
    ]);
  },
  900_000,
);

test('the commands that record again name every recording, with its seeds', async () => {
  const variables = ['RECORD', 'KUBE_VERSION:-any', 'SCENE:-all', 'SEEDS'].map((name) => `\${WHY_PENDING_${name}}`);
  const named = await runWith(`echo ${variables.join(' ')} "$@"`, exampleWith('CONTRIBUTING.md', 'WHY_PENDING_RECORD'));
  const recorded = readdirSync(RECORDINGS).map((file) => {
    const lines = readFileSync(new URL(file, RECORDINGS), 'utf8').trim().split('\n');
    const seeds = [lines[0], lines.at(-1)].map((line) => JSON.parse(line).seed).join('-');
    const which = file.includes('devices') ? 'any devices' : `${file.slice(1, -'.jsonl'.length)} all`;
    return `1 ${which} ${seeds} test -- test/cluster/differential`;
  });
  expect(new Set(named.trim().split('\n'))).toEqual(new Set(recorded));
});
