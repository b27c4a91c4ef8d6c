import { expect, test } from '@jest/globals';
import { isTypoOf, nearNames } from '../../src/model/prose.js';

test.each([
  ['True', 'true', true],
  ['fast_disk', 'fast-disk', true],
  ['worklaod', 'workload', true],
  ['example.com/pol', 'example.com/pool', true],
  ['pool-1', 'pool-2', false],
  ['east-a', 'east-b', false],
  ['us-east-1a', 'us-east-1b', false],
  ['amd64', 'arm64', false],
  ['ssd', 'hdd', false],
  ['sdd', 'ssd', true],
  ['example.com/gpu', 'example.com/cpu', false],
  ['gpupool', 'cpupool', false],
  ['xlarge', 'large', false],
  ['owrkload', 'workload', true],
  ['true', 'true', false],
])('%s for %s is a typo: %p', (written, existing, isTypo) => {
  expect(isTypoOf(written, existing)).toBe(isTypo);
});

test('near names come nearest first, and unrelated ones not at all', () => {
  expect(nearNames('web', ['db', 'web-7d9f-x2', 'wbe', 'web-0'])).toEqual(['web-0', 'wbe', 'web-7d9f-x2']);
});
