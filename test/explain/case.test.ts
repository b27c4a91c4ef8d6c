import { expect, test } from '@jest/globals';
import { fits } from '../../src/predicates/blockers.js';
import { node, pod } from '../support/builders.js';
import { situationOf } from './explained.js';

const ports = [{ containerPort: 80, hostPort: 80 }];
const [onA, onB] = ['a', 'b'].map((nodeName) => pod(`proxy-${nodeName}`, { nodeName, ports }));
const situation = situationOf(pod('web', { ports }), [node('a'), node('b'), onA, onB]);

test('replays the pod once', () => {
  expect(situation.verdicts.map(fits)).toEqual([false, false]);
  expect(situation.verdicts).toBe(situation.verdicts);
});

test("judges today's nodes once some pods are gone, and leaves its own verdicts as they were", () => {
  const [a, b] = situation.snapshot.nodes;
  expect(situation.without([onA]).map(fits)).toEqual([true, false]);
  expect(situation.without([onA])[0].node).toBe(a);
  expect(situation.without([onB], [b]).map(fits)).toEqual([true]);
  expect(situation.verdicts.some(fits)).toBe(false);
});
