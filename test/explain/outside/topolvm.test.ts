import { expect, test } from '@jest/globals';
import { node, pod, refused } from '../../support/builders.js';
import { explained } from '../explained.js';

const gibibytes = (amount) => ({ 'capacity.topolvm.io/ssd': String(amount * 2 ** 30) });
const lvmNode = (name, free) => {
  const plain = node(name);
  return { ...plain, metadata: { ...plain.metadata, annotations: gibibytes(free) } };
};
const db = (message, annotations = gibibytes(10)) =>
  pod('db', {
    annotations,
    requests: { 'topolvm.io/capacity': '1' },
    status: refused(`0/1 nodes are available: ${message}.`),
  });
const FULL = '1 out of VG free space';

test('a volume group that is too small is the cause, and no device plugin', () => {
  const { codes, evidence } = explained(db(FULL), [lvmNode('a', 5), node('b')]);
  expect(codes[0]).toBe('InsufficientStorageCapacity');
  expect(evidence).toContain('has 5Gi free on a; the pod wants 10Gi.\nb reports no volume group');
});

test("without the annotations, the extender's word stands", () => {
  expect(explained(db(FULL, {}), [node('a')]).codes[0]).toBe('InsufficientStorageCapacity');
});

test('room in one group lifts that cause, but proves nothing', () => {
  const { codes, verdict } = explained(db(FULL), [lvmNode('a', 5), lvmNode('b', 10)]);
  expect(codes).not.toContain('InsufficientStorageCapacity');
  expect(verdict).not.toBe('schedulable');
});

test('a scheduler that counts the resource lacks the extender', () => {
  expect(explained(db('1 Insufficient topolvm.io/capacity'), [lvmNode('a', 50)]).summary).toContain(
    'not told to ignore',
  );
});
