import { describe, expect, test } from '@jest/globals';
import { node, pod } from '../support/builders.js';
import { answerFor } from '../support/fixes.js';
import { said } from '../support/said.js';
import { folded, report, shown } from './reports.js';

const loader = pod('loader', { requests: { cpu: '3' } });

describe.each([1, 30])("on %i nodes, an autoscaler's headline is in the text once", (length) => {
  const nodes = Array.from({ length }, (_, i) => node(`worker-${i}`, { unschedulable: true }));

  test.each([
    ['as part of the summary', '1 max node group size reached', 'is at its maximum size', true],
    ['when the summary leaves it out', '2 Insufficient cpu', 'none of its groups makes one', false],
  ])('%s', (_, reasons, words, isInSummary) => {
    const refusal = said(loader, 'cluster-autoscaler', 'NotTriggerScaleUp', `pod didn't trigger scale-up: ${reasons}`);
    const answer = answerFor([loader, refusal, ...nodes]);
    expect(answer.summary.includes(words)).toBe(isInSummary);
    expect(folded(shown(report([answer]))).match(new RegExp(words, 'g'))).toHaveLength(1);
  });
});
