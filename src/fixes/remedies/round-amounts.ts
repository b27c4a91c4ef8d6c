const MEBIBYTE = 1024n ** 2n;

/** From which amount on, in which steps. Largest first. */
type Ladder = readonly (readonly [from: bigint, step: bigint])[];

const CPU_LADDER: Ladder = [
  [4000n, 1000n],
  [1000n, 250n],
  [100n, 50n],
  [10n, 10n],
];

const BYTE_LADDER: Ladder = [
  [4096n * MEBIBYTE, 1024n * MEBIBYTE],
  [512n * MEBIBYTE, 256n * MEBIBYTE],
  [32n * MEBIBYTE, 32n * MEBIBYTE],
];

/** The nearest amount at or below this one that a person would write. Undefined if too small to run anything on. */
export function roundDown(resource: string, amount: bigint): bigint | undefined {
  const step = (resource === 'cpu' ? CPU_LADDER : BYTE_LADDER).find(([from]) => amount >= from)?.[1];
  return step === undefined ? undefined : amount - (amount % step);
}

/** The largest amount up to `most` that passes a test which, once failed, fails for all larger amounts. 0 if none does. */
export function largestThat(passes: (amount: bigint) => boolean, most: bigint): bigint {
  let [low, high] = [0n, most];
  while (low < high) {
    const middle = (low + high + 1n) / 2n;
    if (passes(middle)) low = middle;
    else high = middle - 1n;
  }
  return low;
}
