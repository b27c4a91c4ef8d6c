import { afterEach, expect, test } from '@jest/globals';
import { node, object } from '../support/builders.js';
import { outputOf } from '../support/run.js';
import { workload } from '../support/workloads.js';
import { describeCluster, waitFor } from './support/index.js';

const hungry = (name, replicas, spec = {}) =>
  workload('Deployment', name, { limits: { cpu: '1' }, ...spec }, { replicas });

const listOf = (items) =>
  JSON.stringify({ apiVersion: 'v1', kind: 'List', items }, (key, value) => (key === 'uid' ? undefined : value));

describeCluster('a release', (cluster) => {
  const apply = (...items) => outputOf(cluster.kubectl(['apply', '-f', '-'], { input: listOf(items) }));
  const entryFor = async (...items) => (await cluster.report(['-f', '-'], { input: listOf(items) })).pods[0];
  const placed = async (app) => (await cluster.pods(`app=${app}`)).filter(({ spec }) => spec.nodeName).length;
  afterEach(() => outputOf(cluster.kubectl(['-n', 'shop', 'delete', 'resourcequotas,limitranges', '--all'])));

  test('meets its own quota and preempts as -f foretold', async () => {
    await cluster.create(node('a'), hungry('batch', 4));
    await cluster.boundPods('app=batch', 4);
    const classes = [
      object('ResourceQuota', 'team', { spec: { hard: { 'limits.cpu': '5' } } }),
      object('PriorityClass', 'urgent', { value: 1000 }),
    ];
    const web = hungry('web', 1, { priorityClassName: 'urgent' });

    const report = await cluster.report(['-f', '-'], { input: listOf([web, ...classes]) });
    expect(report).toMatchObject({ pods: [{ verdict: 'schedulable' }], displaces: ['shop/Deployment/batch'] });
    expect(report.notes[0]).toContain('left with 3 of 4 pods');
    // The quota counts the limits of the four pods that run, which the list of all pods leaves out.
    classes[0].spec.hard['limits.cpu'] = '4';
    const [refused] = (await cluster.report(['-f', '-'], { input: listOf([web, ...classes]) })).pods;
    expect(refused).toMatchObject({ verdict: 'blocked', summary: expect.stringContaining('ResourceQuota team') });

    classes[0].spec.hard['limits.cpu'] = '5';
    await apply(...classes, web);
    await cluster.boundPods('app=web');
    await waitFor('the victim to be made again', async () => (await cluster.pods('app=batch')).length === 4);
    expect(await placed('batch')).toBe(3);
  });

  test('that reverts a stalled rollout needs no room', async () => {
    const web = (word) =>
      workload('Deployment', 'web', {
        containers: [{ name: 'app', image: 'app:1', args: [word], resources: { requests: { cpu: '3' } } }],
      });
    await cluster.create(node('a'), object('ConfigMap', 'settings'));
    await apply(web('good'));
    const [serving] = await cluster.boundPods('app=web');
    await apply(web('bad'));
    await cluster.refusedPod('app=web');

    expect(await entryFor(web('other'))).toMatchObject({ verdict: 'blocked' });
    expect(await entryFor(web('good'))).toMatchObject({ verdict: 'schedulable' });
    await apply(web('good'));
    expect((await cluster.boundPods('app=web')).map(({ metadata }) => metadata.uid)).toEqual([serving.metadata.uid]);
  });

  test("that raises a LimitRange's default gives it to the new pods", async () => {
    const range = (cpu) =>
      object('LimitRange', 'defaults', { spec: { limits: [{ type: 'Container', default: { cpu } }] } });
    const web = (image) => workload('Deployment', 'web', { containers: [{ name: 'app', image }] });
    await cluster.create(node('a'), object('ConfigMap', 'settings'));
    await apply(range('1'), web('app:1'));
    await cluster.boundPods('app=web');

    expect(await entryFor(web('app:2'), range('1'))).toMatchObject({ verdict: 'schedulable' });
    expect(await entryFor(web('app:2'), range('5'))).toMatchObject({ summary: expect.stringContaining('5 cpu') });
    await apply(range('5'));
    await waitFor('admission to have the new default', async () => {
      const { stdout } = await cluster.kubectl([
        '-n',
        'shop',
        'run',
        'probe',
        '--image=app',
        '--dry-run=server',
        '-o',
        'json',
      ]);
      return stdout.includes('"cpu": "5"');
    });
    await apply(web('app:2'));
    expect((await cluster.refusedPod('app=web')).spec.containers[0].resources.requests).toEqual({ cpu: '5' });
  });

  test('that mends a StatefulSet leaves the Pending pod, which -f says to delete', async () => {
    const db = (cpu) => workload('StatefulSet', 'db', { requests: { cpu } });
    await cluster.create(node('a'), object('ConfigMap', 'settings'));
    await apply(db('8'));
    const { uid } = (await cluster.refusedPod('db-0')).metadata;

    expect(await entryFor(db('1'))).toMatchObject({
      verdict: 'unknown',
      summary: expect.stringContaining('delete db-0'),
    });
    await apply(db('1'));
    await outputOf(cluster.kubectl(['-n', 'shop', 'wait', 'sts/db', '--for=jsonpath={.status.observedGeneration}=2']));
    expect(await cluster.pods('db-0')).toMatchObject([{ metadata: { uid } }]);
    await outputOf(cluster.kubectl(['-n', 'shop', 'delete', 'pod', 'db-0', '--wait=false']));
    await cluster.boundPods('db-0');
  });
});
