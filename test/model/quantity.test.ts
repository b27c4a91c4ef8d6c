import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { amountOf, describeAmount, formatQuantity, parseQuantity } from '../../src/model/quantity.js';

const RUNS = { seed: 1, numRuns: 300 };
const whole = fc.bigInt({ min: 0n, max: 2n ** 63n });

test.each([
  ['1', 1000n],
  ['500m', 500n],
  ['.5', 500n],
  ['5.', 5000n],
  ['+1k', 1_000_000n],
  ['-1', -1000n],
  ['1.5Ki', 1_536_000n],
  ['129e6', 129_000_000_000n],
  ['1E3', 1_000_000n],
  ['1E', 10n ** 21n],
  ['1n', 1n],
  ['1.0001', 1001n],
  ['9007199254740993', 9_007_199_254_740_993_000n],
])('%s is %d thousandths', (text, thousandths) => {
  expect(parseQuantity(text)).toBe(thousandths);
});

test.each(['', '.', 'Gi', '1K', '1ki', '1GB', '1 Gi', '1e', '1e3Ki', '0x10', '1,5', '--1', '1e9999'])(
  '"%s" is no quantity',
  (text) => {
    expect(parseQuantity(text)).toBeUndefined();
  },
);

test('CPU is counted in millicores, and all else in whole units rounded up', () => {
  expect([amountOf('cpu', '400m'), amountOf('memory', '400m'), amountOf('memory', undefined)]).toEqual([400n, 1n, 0n]);
});

test.each([
  ['cpu', 1500n, '1500m'],
  ['memory', 2n ** 30n, '1Gi'],
  ['memory', 2_000_000_000n, '2G'],
  ['memory', 2_572_177_408n, '~2.4Gi'],
  ['pods', 1024n, '1024'],
])('%s %d reads as %s', (resource, amount, text) => {
  expect(describeAmount(resource, amount)).toBe(text);
});

test('a formatted amount parses to itself', () => {
  const amounts = fc.tuple(whole, fc.constantFrom(1n, 1000n, 1024n, 2n ** 30n)).map(([count, unit]) => count * unit);
  fc.assert(
    fc.property(fc.constantFrom('cpu', 'memory', 'hugepages-2Mi', 'example.com/gpu'), amounts, (resource, amount) => {
      expect(amountOf(resource, formatQuantity(resource, amount))).toBe(amount);
    }),
    RUNS,
  );
});

test('every suffix multiplies exactly', () => {
  const suffixes = [
    ...['k', 'M', 'G', 'T', 'P', 'E'].map((suffix, index) => [suffix, 1000n ** BigInt(index + 1)]),
    ...['Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'].map((suffix, index) => [suffix, 2n ** BigInt(10 * index + 10)]),
    ['e7', 10_000_000n],
  ];
  fc.assert(
    fc.property(whole, fc.constantFrom(...suffixes), (count, [suffix, size]) => {
      expect(parseQuantity(`${count}${suffix}`)).toBe(count * size * 1000n);
    }),
    RUNS,
  );
});

test('a fraction of a thousandth is rounded up, by less than one', () => {
  fc.assert(
    fc.property(whole, (nanos) => {
      const excess = parseQuantity(`${nanos}n`) * 1_000_000n - nanos;
      expect(excess >= 0n && excess < 1_000_000n).toBe(true);
    }),
    RUNS,
  );
});

test('no text makes it throw, and neither a long text nor an exponent makes the arithmetic grow', () => {
  const pieces = fc.constantFrom('9', '9'.repeat(40), '0', '.', '-', '+', 'e', 'E', 'e999', 'Ei', 'm', ' ', '\n', '٣');
  fc.assert(
    fc.property(fc.oneof(fc.string({ unit: 'binary' }), fc.string({ unit: pieces })), (text) => {
      expect(String(parseQuantity(text) ?? 0).length).toBeLessThan(1100);
    }),
    RUNS,
  );
  expect(parseQuantity('9'.repeat(65))).toBeUndefined();
});
