import { afterEach, expect, jest, test } from '@jest/globals';
import fc from 'fast-check';
import { MAX_REASON_LENGTH, parseSchedulerMessage } from '../../src/events/scheduler.js';

const RUNS = { seed: 1, numRuns: 300 };
const OPENING = '0/3 nodes are available:';
const NOT_HELPFUL = `preemption: ${OPENING} 3 Preemption is not helpful for scheduling.`;
const TAILS = [
  '',
  ` ${NOT_HELPFUL}`,
  ` ${NOT_HELPFUL}.`,
  ` no new claims to deallocate, ${NOT_HELPFUL}`,
  ' still not schedulable',
];

const countsOf = ({ reasons }) => reasons.map(({ count, text }) => [count, text]);

afterEach(() => jest.restoreAllMocks());

test.each(TAILS)('counts the reasons before "%s"', (tail) => {
  const message = parseSchedulerMessage(
    `${OPENING} 1 node(s) had taint {k: }, that the pod didn't tolerate, 2 Insufficient example.com/gpu.${tail}`,
  );
  expect(message).toMatchObject({ kind: 'noFit', nodes: 3, cut: false, podWide: undefined });
  expect(message.reasons).toMatchObject([
    { count: 1, rule: 'TaintToleration' },
    { count: 2, resource: 'example.com/gpu' },
  ]);
});

test.each([
  `${OPENING} pod has unbound immediate PersistentVolumeClaims. ${NOT_HELPFUL}.`,
  `${OPENING} pod has unbound immediate PersistentVolumeClaims. not found`,
  `${OPENING} 3 pod has unbound immediate PersistentVolumeClaims.`,
  'error while running "VolumeBinding" filter plugin for pod "web": pod has unbound immediate PersistentVolumeClaims',
  'pod has unbound immediate PersistentVolumeClaims (repeated 2 times)',
])('a pod-wide rejection: %s', (text) => {
  expect(parseSchedulerMessage(text)).toMatchObject({
    kind: 'noFit',
    reasons: [],
    podWide: { blocker: 'claimUnbound' },
  });
});

test('only the second "not found" is noise', () => {
  const { podWide } = parseSchedulerMessage(`${OPENING} persistentvolumeclaim "data" not found. not found`);
  expect(podWide.text).toBe('persistentvolumeclaim "data" not found');
});

test('there may be no reason at all', () => {
  expect(parseSchedulerMessage(`${OPENING} ${NOT_HELPFUL}`)).toMatchObject({
    reasons: [],
    podWide: undefined,
  });
});

test("the preemption clause's counts are kept apart", () => {
  const clause = `${OPENING} 1 Insufficient memory, 2 No preemption victims found for incoming pod`;
  const message = parseSchedulerMessage(`${OPENING} 3 Insufficient cpu. preemption: ${clause}.`);
  expect(countsOf(message)).toEqual([[3, 'Insufficient cpu']]);
});

test('a preemption clause may be a sentence', () => {
  const message = parseSchedulerMessage(
    `${OPENING} 3 Too many pods. preemption: not eligible due to preemptionPolicy=Never..`,
  );
  expect(countsOf(message)).toEqual([[3, 'Too many pods']]);
});

test.each([
  ['1 Too many pods, 2 Insufficient mem ...', true],
  [`1 Too many pods. preemption: ${OPENING} 1 No preem ...`, false],
])('an event that was cut: %s', (rest, cut) => {
  const message = parseSchedulerMessage(`${OPENING} ${rest}`);
  expect([countsOf(message), message.cut]).toEqual([[[1, 'Too many pods']], cut]);
});

test.each([
  ['no nodes available to schedule pods', { kind: 'noNodes' }],
  ['Scheduling is blocked due to non-empty scheduling gates', { kind: 'gated' }],
  ['skip schedule deleting pod: shop/web', { kind: 'deleting' }],
  ['running PreBind plugin "VolumeBinding": binding volumes: context deadline exceeded', { kind: 'volumeWait' }],
  ['Failed to bind volumes: provisioning failed for PVC "data"', { kind: 'volumeWait' }],
  ['binding rejected: running Bind plugin "DefaultBinder": denied', { kind: 'error' }],
  ['nodeinfo not found for node name "gone"', { kind: 'error', missingNode: 'gone' }],
  ['pod group is unschedulable', { kind: 'gang' }],
  ['0/3 nodes are unavailable: 3 Insufficient cpu.', { kind: 'unknown' }],
])('%s', (text, message) => {
  expect(parseSchedulerMessage(text)).toEqual(message);
});

test('any reasons come back as they went in, whatever follows them', () => {
  const reason = fc.tuple(
    fc.integer({ min: 1, max: 5000 }),
    fc.stringMatching(/^[A-Za-z]+((, | |: |\.|\/|")[A-Za-z]+)*$/),
  );
  fc.assert(
    fc.property(fc.array(reason, { minLength: 1 }), fc.constantFrom(...TAILS), (reasons, tail) => {
      const body = reasons.map((each) => each.join(' ')).join(', ');
      expect(countsOf(parseSchedulerMessage(`${OPENING} ${body}.${tail}`))).toEqual(reasons);
    }),
    RUNS,
  );
});

/** Hostile text: the grammar's own pieces in any order, some repeated at length. */
const jumble = fc
  .array(
    fc.tuple(
      fc.oneof(
        fc.constantFrom(
          OPENING,
          'preemption: ',
          ', 1 ',
          '. ',
          ' ...',
          '.',
          '9',
          ' ',
          '"',
          'node(s) had taint {',
          'request ',
          'not found',
        ),
        fc.string({ unit: 'binary' }),
      ),
      fc.constantFrom(1, 1, 1, 400),
    ),
  )
  .map((pieces) => pieces.map(([piece, times]) => piece.repeat(times)).join(''));

const hostile = fc.tuple(fc.constantFrom('', `${OPENING} `, `${OPENING} 1 `), jumble).map((parts) => parts.join(''));

test('no text makes it throw', () => {
  fc.assert(
    fc.property(hostile, (text) => {
      expect(parseSchedulerMessage(text).kind).toEqual(expect.any(String));
    }),
    RUNS,
  );
});

/** Whether a pattern's work is linear in its input: it tries one start and has at most two repeats, or has none. */
function isLinear(source) {
  const repeats = source.replace(/\\./g, 'x').match(/[*+]/g)?.length ?? 0;
  return repeats === 0 || (source.startsWith('^') && repeats <= 2);
}

test('work is linear: patterns read each character a bounded number of times, and only simple ones read long text', () => {
  const patternsOnLongText = new Set();
  const { exec } = RegExp.prototype;
  fc.assert(
    fc.property(hostile, (text) => {
      const read = new Map();
      // `split` makes one pass, as a sticky pattern that it tries at each position.
      jest.spyOn(RegExp.prototype, 'exec').mockImplementation(function (input) {
        if (!this.sticky) read.set(this.source, (read.get(this.source) ?? 0) + input.length);
        if (input.length > MAX_REASON_LENGTH) patternsOnLongText.add(this.source);
        return exec.call(this, input);
      });
      parseSchedulerMessage(text);
      jest.restoreAllMocks();
      expect(Math.max(...read.values())).toBeLessThanOrEqual(2 * text.length);
    }),
    { ...RUNS, numRuns: 40 },
  );
  expect(patternsOnLongText.size).toBeGreaterThan(0);
  expect([...patternsOnLongText].filter((source) => !isLinear(source))).toEqual([]);
});
