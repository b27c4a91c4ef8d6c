import { expect, test } from '@jest/globals';
import { node, pod } from '../support/builders.js';
import { describeCluster } from './support/index.js';

describeCluster('kubectl why-pending', (cluster) => {
  test('names the taint that holds a pod, and its fix gets the pod bound', async () => {
    const taints = [{ key: 'dedicated', value: 'batch', effect: 'NoSchedule' }];
    await cluster.create(node('worker', { taints }), pod('web'));
    await cluster.refusedPod('web');

    const stuck = await cluster.plugin(['web', '-n', 'shop']);
    expect(stuck).toMatchObject({ code: 1, stderr: '', stdout: expect.stringContaining('dedicated=batch') });

    const [fix] = (await cluster.report(['web', '-n', 'shop'])).pods[0].fixes;
    expect(fix).toMatchObject({ proven: true, opens: ['worker'] });
    await cluster.runFix(fix);

    const [bound] = await cluster.boundPods('web');
    expect(bound.spec.nodeName).toBe('worker');
  });
});
