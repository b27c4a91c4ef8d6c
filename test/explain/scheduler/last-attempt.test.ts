import { expect, test } from '@jest/globals';
import { lastAttempt } from '../../../src/explain/scheduler/index.js';
import { minutesAgo, NOW, object, pod, snapshotOf } from '../../support/builders.js';
import { refused } from './situation.js';

const event = (message, age, fields?) =>
  object('Event', `event-${age}`, {
    involvedObject: { kind: 'Pod', namespace: 'shop', name: 'web', uid: pod('web').metadata.uid },
    reason: 'FailedScheduling',
    message,
    eventTime: minutesAgo(age),
    ...fields,
  });

function attemptOf(fields, ...events) {
  const attempt = lastAttempt(pod('web', fields), snapshotOf(events));
  return attempt && [attempt.text, attempt.source, (NOW - attempt.time) / 60_000];
}

test("takes the condition's text, and the newest time", () => {
  expect(attemptOf(refused('now'))).toEqual(['now', 'condition', 10]);
  expect(attemptOf(refused('now'), event('before', 9, { series: { lastObservedTime: minutesAgo(2) } }))).toEqual([
    'now',
    'condition',
    2,
  ]);
});

test('falls back to the newest event', () => {
  expect(attemptOf({}, event('older', 5), event('newer', 3), event('oldest', 7))).toEqual(['newer', 'event', 3]);
});

test.each([
  [
    "an earlier pod's event",
    {},
    event('no', 1, { involvedObject: { kind: 'Pod', namespace: 'shop', name: 'web', uid: 'earlier' } }),
  ],
  ["Karpenter's event", {}, event('no', 1, { source: { component: 'karpenter' } })],
  ["Karpenter's words", {}, event('Failed to schedule pod, incompatible requirements', 1)],
  ['another reason', {}, event('no', 1, { reason: 'NotTriggerScaleUp' })],
  ['what a bound pod has kept', { nodeName: 'a', ...refused('no') }, event('no', 1)],
])('ignores %s', (_, fields, ignored) => {
  expect(attemptOf(fields, ignored)).toBeUndefined();
});
