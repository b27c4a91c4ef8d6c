// The real scheduler's verdicts, as test/cluster/differential.test.ts recorded them. See docs/rules.md.
import { beforeAll, describe, expect, test } from '@jest/globals';
import { readdirSync, readFileSync } from 'node:fs';
import { loadDeviceSelectors } from '../../src/predicates/dynamic-resources/selectors.js';
import { cellsOf, disagreementsOf, RECORDINGS } from '../support/trials.js';

const INPUTS = [
  ...['Pod', 'Namespace', 'PersistentVolumeClaim', 'PersistentVolume', 'StorageClass', 'VolumeAttachment'],
  ...['CSINode', 'CSIDriver', 'CSIStorageCapacity', 'ResourceClaim', 'ResourceSlice', 'DeviceClass'],
  'DeviceTaintRule',
];

beforeAll(loadDeviceSelectors);

describe.each(readdirSync(RECORDINGS))('%s', (file) => {
  const lines = readFileSync(new URL(file, RECORDINGS), 'utf8').trim().split('\n');
  const trials = lines.map((line) => JSON.parse(line));

  test.each(trials)('the replay agrees on the cluster of seed $seed', (trial) => {
    expect(disagreementsOf(trial)).toEqual([]);
  });

  test('every rule both accepts and rejects somewhere', () => {
    const seen = new Set(
      trials.flatMap((trial) => cellsOf(trial)).map(({ rule, scheduler }) => `${rule} ${scheduler}`),
    );
    const rules = Object.keys(trials[0].verdicts[0].accepted);
    expect([...seen].sort()).toEqual(rules.flatMap((rule) => [`${rule} accepts`, `${rule} rejects`]).sort());
  });

  test.each(INPUTS)('without any %s, a verdict is still right, or else unchecked', (kind) => {
    const wrong = trials.flatMap((trial) =>
      cellsOf(trial, [kind]).filter(({ scheduler, replay }) => replay !== scheduler && replay !== 'unchecked'),
    );
    expect(wrong).toEqual([]);
  });
});
