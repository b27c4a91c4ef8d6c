import { expect, test } from '@jest/globals';
import { behaviourOf, versionNote } from '../../src/model/versions.js';

test.each([
  ['v1.31.4-eks-2d5f260', 'v1.31.4'],
  ['v1.30.5+k3s1', 'v1.30.5'],
  ['1.29', 'v1.29.0'],
  ['v1.17.5', 'v1.24.0'],
  ['v1.45.0', 'v1.37.99'],
  ['v2.0.0', 'v1.37.99'],
  ['v0.0.0-master', 'v1.34.99'],
  [undefined, 'v1.34.99'],
])('%s is replayed as %s', (version, release) => {
  expect(behaviourOf(version)).toEqual(behaviourOf(release));
});

test.each([
  ['v1.26.15', false],
  ['v1.27.13', false],
  ['v1.27.14', true],
  ['v1.28.0', false],
  ['v1.29.5-gke.1091002', true],
  ['v1.30.0', true],
])('a backported change in %s: %s', (version, present) => {
  expect(behaviourOf(version).missingNamedNodesIgnored).toBe(present);
});

test.each([
  ['v1.24.0', undefined],
  ['v1.37.9', undefined],
  ['v1.23.17', expect.stringMatching(/v1\.23\.17\) is older .* 1\.24 were replayed/)],
  ['v1.38.0', expect.stringMatching(/v1\.38\.0\) is newer .* 1\.37 were replayed/)],
  [undefined, expect.stringMatching(/not known.* 1\.34 were replayed/)],
])('the note for %s', (version, note) => {
  expect(versionNote(version)).toEqual(note);
});
