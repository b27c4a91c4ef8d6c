import { expect, test } from '@jest/globals';
import { minutesAgo, node, object } from '../support/builders.js';
import { answerFor } from '../support/fixes.js';
import { deployed, workload } from '../support/workloads.js';

const MISSING_ACCOUNT = 'Error creating: error looking up service account shop/ads: serviceaccount "ads" not found';

/** A mistyped selector, and a ReplicaSet that was refused once and made its pod 14 minutes ago. */
function answerWithRefusal(minutes) {
  const objects = deployed(workload('Deployment', 'ads', { nodeSelector: { disktype: 'ssd' } }));
  const { kind, metadata } = objects[1];
  const involvedObject = { kind, ...metadata };
  const refusal = {
    involvedObject,
    reason: 'FailedCreate',
    message: MISSING_ACCOUNT,
    lastTimestamp: minutesAgo(minutes),
  };
  return answerFor([node('a', { labels: { 'disk-type': 'ssd' } }), ...objects, object('Event', 'refusal', refusal)]);
}

test.each([20, 14])('a refusal of %d minutes ago is over once the pod has been made', (minutes) => {
  expect(answerWithRefusal(minutes)).toMatchObject({
    fixes: [{ title: 'change the nodeSelector to disk-type=ssd', proven: true }],
    noFix: undefined,
  });
});

test('a refusal that still stands leaves no fix, and the answer says so', () => {
  const { fixes, noFix } = answerWithRefusal(1);
  expect(fixes).toEqual([]);
  expect(noFix).toMatch(/disk-type=ssd, since the API server would refuse the new pod: .*"ads" not found/);
});
