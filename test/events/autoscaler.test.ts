import { expect, test } from '@jest/globals';
import { parseAutoscalerEvent } from '../../src/events/autoscalers.js';

test('a scale-up of several groups, one of them named by its URL', () => {
  const message =
    'pod triggered scale-up: [{https://cloud.example/zones/b/instanceGroups/big-grp 0->2 (max: 9)} {small 1->2 (max: 3)}]';
  expect(parseAutoscalerEvent({ reason: 'TriggeredScaleUp', message }).scaleUps).toEqual([
    { group: 'big-grp', from: 0, to: 2, max: 9 },
    { group: 'small', from: 1, to: 2, max: 3 },
  ]);
});

test('a refusal in the wording of old releases', () => {
  const message =
    "pod didn't trigger scale-up (it wouldn't fit if a new node is added): 2 Insufficient cpu, 1 max limit reached";
  expect(parseAutoscalerEvent({ reason: 'NotTriggerScaleUp', message }).refusals).toEqual([
    { why: 'misfit', groups: 2, text: 'Insufficient cpu' },
    { why: 'groupAtMax', groups: 1, text: 'max limit reached' },
  ]);
});
