import { expect, test } from '@jest/globals';
import { describeCluster, waitFor } from '../../cluster/support/index.js';
import { node } from '../../support/builders.js';
import { deviceClaim, deviceClass, DRIVER, gpus, podClaiming, resourceSlice } from '../../support/devices.js';
import { SAMPLE_DEVICE, SELECTIONS } from './selector-table.js';

function selectionOf({ spec, status }) {
  if (spec.nodeName) return true;
  const message = status.conditions?.find(({ type }) => type === 'PodScheduled')?.message;
  if (message?.includes('cannot allocate all claims')) return false;
  const absentAttribute = /no such key: (\w+)/.exec(message)?.[1];
  return absentAttribute ? { absentAttribute } : message;
}

describeCluster(
  'device selectors',
  (cluster) => {
    test('the real scheduler makes the same of each', async () => {
      const devices = SELECTIONS.map((_, index) => ({ name: `gpu-${index}`, ...SAMPLE_DEVICE }));
      const names = SELECTIONS.map((_, index) => `case-${index}`);
      await cluster.create(node('a'), deviceClass('gpu'), resourceSlice('a', devices));
      await cluster.create(...SELECTIONS.map(([where], index) => deviceClaim(names[index], [{ where }])));
      await cluster.create(...names.map((name) => podClaiming([name], {}, name)));

      const seen = await waitFor('every pod to be tried', async () => {
        const pods = await Promise.all(names.map(async (name) => (await cluster.pods(name))[0]));
        const rows = pods.map((pod, index) => [SELECTIONS[index][0], selectionOf(pod)]);
        return rows.every(([, selection]) => selection !== undefined) && rows;
      });
      expect(seen).toEqual(SELECTIONS);
    });

    test('an error on one node holds the pod off another, unless an earlier rule rejects the first', async () => {
      const constraints = [{ matchAttribute: `${DRIVER}/numa` }];
      await cluster.create(node('mixed'), node('even', { labels: { pool: 'even' } }), deviceClass('gpu'));
      await cluster.create(
        resourceSlice('mixed', gpus({ numa: 0 }, { numa: 1 })),
        resourceSlice('even', gpus({ numa: 0 })),
      );
      await cluster.create(
        deviceClaim('all', [{ allocationMode: 'All' }], { constraints }),
        podClaiming(['all'], {}, 'anywhere'),
      );
      await waitFor('the error', async () => /constraint/.test(selectionOf((await cluster.pods('anywhere'))[0])));
      const { pods } = await cluster.report(['anywhere', '-n', 'shop']);
      expect(pods).toMatchObject([{ verdict: 'blocked', causes: [{ code: 'DeviceConstraintUnmet' }] }]);

      await cluster.create(podClaiming(['all'], { nodeSelector: { pool: 'even' } }, 'selective'));
      expect(await cluster.boundPods('selective')).toMatchObject([{ spec: { nodeName: 'even' } }]);
    });
  },
  { version: '1.34.3' },
);
