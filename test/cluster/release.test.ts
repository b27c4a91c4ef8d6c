import { expect, test } from '@jest/globals';
import { node, object } from '../support/builders.js';
import { outputOf } from '../support/run.js';
import { workload } from '../support/workloads.js';
import { describeCluster, waitFor } from './support/index.js';

const hungry = (name, replicas, spec = {}) =>
  workload('Deployment', name, { limits: { cpu: '1' }, ...spec }, { replicas });

describeCluster('a release', (cluster) => {
  const placed = async (app) => (await cluster.pods(`app=${app}`)).filter(({ spec }) => spec.nodeName).length;

  test('meets its own quota and preempts as -f foretold', async () => {
    await cluster.create(node('a'), hungry('batch', 4));
    await cluster.boundPods('app=batch', 4);
    const classes = [
      object('ResourceQuota', 'team', { spec: { hard: { 'limits.cpu': '5' } } }),
      object('PriorityClass', 'urgent', { value: 1000 }),
    ];
    const listOf = (items) =>
      JSON.stringify({ apiVersion: 'v1', kind: 'List', items }, (key, value) => (key === 'uid' ? undefined : value));
    const web = hungry('web', 1, { priorityClassName: 'urgent' });

    const report = await cluster.report(['-f', '-'], { input: listOf([web, ...classes]) });
    expect(report).toMatchObject({ pods: [{ verdict: 'schedulable' }], displaces: ['shop/Deployment/batch'] });
    expect(report.notes[0]).toContain('left with 3 of 4 pods');
    // The quota counts the limits of the four pods that run, which the list of all pods leaves out.
    classes[0].spec.hard['limits.cpu'] = '4';
    const [refused] = (await cluster.report(['-f', '-'], { input: listOf([web, ...classes]) })).pods;
    expect(refused).toMatchObject({ verdict: 'blocked', summary: expect.stringContaining('ResourceQuota team') });

    classes[0].spec.hard['limits.cpu'] = '5';
    await outputOf(cluster.kubectl(['apply', '-f', '-'], { input: listOf([...classes, web]) }));
    await cluster.boundPods('app=web');
    await waitFor('the victim to be made again', async () => (await cluster.pods('app=batch')).length === 4);
    expect(await placed('batch')).toBe(3);
  });
});
