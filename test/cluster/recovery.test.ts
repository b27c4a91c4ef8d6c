// From the page to recovery: a healthy cluster, one change, and the first fix pasted.
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { node, object } from '../support/builders.js';
import { ZONE } from '../support/volumes.js';
import { workload } from '../support/workloads.js';
import { describeCluster, waitFor } from './support/index.js';
import { atRest, joinNodes } from './support/workloads.js';

const POOL = 'eks.amazonaws.com/nodegroup';
const WEB = 'shop/Deployment/web';
const poolNode = (name, zone = 'east', pool = 'general') => node(name, { labels: { [POOL]: pool, [ZONE]: zone } });
const NODES = [poolNode('a'), poolNode('b', 'west')];
const cpu = (amount, more = {}) => ({ requests: { cpu: amount }, ...more });
const web = (replicas, spec = cpu('1'), kind = 'Deployment') => workload(kind, 'web', spec, { replicas });

describeCluster('an incident', (cluster) => {
  const kubectl = async (line) =>
    expect(await cluster.kubectl(['-n', 'shop', ...line.split(' ')])).toMatchObject({ code: 0 });
  /** Timestamps are in seconds, and must set what follows apart. */
  const healthy = async (...objects) => {
    await cluster.create(...objects);
    await atRest(cluster);
    await sleep(1500);
  };
  const answer = async (target = 'deploy/web') => {
    await atRest(cluster);
    return (await cluster.report([target, '-n', 'shop'])).pods[0];
  };
  const recovers = async (fix, id = WEB) => {
    await cluster.runFix(fix);
    expect((await atRest(cluster))[id].waiting).toBe(0);
  };

  test('the runs of a CronJob that pile up are suspended', async () => {
    await healthy(poolNode('a'), web(1), workload('CronJob', 'etl/export', cpu('1')));
    await sleep(2000);
    for (const run of ['one', 'two', 'three']) await kubectl(`-n etl create job ${run} --from=cronjob/export`);
    await cluster.boundPods('etl/app=export', 3);
    await kubectl('scale deploy/web --replicas=3');
    const { changes, fixes } = await answer();
    expect(changes.map(({ message }) => message).join()).toContain('CronJob etl/export has 3 runs active at once');
    await recovers(fixes[0]);
  });

  test("a StatefulSet's bad revision is rolled back", async () => {
    await healthy(NODES, web(2, cpu('1'), 'StatefulSet'));
    await kubectl('set resources sts/web --requests=cpu=10');
    const { changes, fixes, impact } = await answer('sts/web');
    expect(impact).toMatchObject({ ready: 1, wanted: 2, state: 'degraded' });
    expect(changes).toMatchObject([
      { code: 'TemplateChanged', proven: true, message: expect.stringContaining('from 1 to 10') },
    ]);
    expect(fixes[0]).toMatchObject({ title: 'roll back to revision 1', proven: true });
    await recovers(fixes[0], 'shop/StatefulSet/web');
  });

  test('the revision at fault is not the last, and a secret that a later one set stays unsaid', async () => {
    await healthy(NODES, web(2));
    await kubectl('patch deploy web -p {"spec":{"template":{"spec":{"nodeSelector":{"disk":"nvme"}}}}}');
    await atRest(cluster);
    await kubectl('set env deploy/web PASSWORD=hunter2');
    const { changes, fixes } = await answer();
    expect(changes).toMatchObject([
      { message: expect.stringMatching(/^Revision 2 .* added the nodeSelector disk=nvme/) },
    ]);
    expect(fixes.map(({ title }) => title).slice(0, 2)).toEqual([
      'roll back to revision 1',
      'keep revision 3, and remove the nodeSelector again',
    ]);
    expect(fixes[0].notes.join()).toContain('environment variable PASSWORD');

    const saved = cluster.workspace.write('saved.json', '');
    const live = await cluster.report(['deploy/web', '-n', 'shop', '--context', 'test', '--save', saved]);
    expect(await readFile(saved, 'utf8')).not.toContain('hunter2');
    const offline = await cluster.report(['deploy/web', '-n', 'shop', '--from', saved]);
    expect(offline.pods).toEqual(live.pods);
    await recovers(fixes[0]);
  });

  test('a neighbour that was scaled up is named, and can be scaled back', async () => {
    await healthy(NODES, web(2), workload('Deployment', 'ml/ranker', cpu('1'), { replicas: 2 }));
    await kubectl('-n ml scale deploy ranker --replicas=6');
    await atRest(cluster);
    await kubectl('rollout restart deploy/web');
    const { changes, fixes, causes } = await answer();
    expect(changes).toMatchObject([
      { code: 'NeighbourGrew', objects: [{ name: 'ranker' }], message: expect.stringContaining('from 2 to 6') },
    ]);
    expect(causes.flatMap(({ evidence = [] }) => evidence).join()).toContain(
      'Deployment ml/ranker holds 6 of the 8 cpu there (in 6 pods)',
    );
    const back = fixes.find(({ title }) => title.startsWith('scale'));
    expect(back).toMatchObject({ proven: true, displaces: ['ml/Deployment/ranker'] });
    await recovers(back);
  });

  test('a pool that is cordoned beside a newer one is left, not uncordoned', async () => {
    await healthy(NODES, web(2, cpu('1', { nodeSelector: { [POOL]: 'general' } })));
    await sleep(1000);
    await cluster.create(poolNode('c', 'east', 'general-2'));
    await kubectl(`drain -l ${POOL}=general`);
    const { changes, fixes, scaleUps, impact } = await answer();
    expect([impact.state, scaleUps]).toEqual(['down', []]);
    expect(changes[0].message).toMatch(/^Pool general .* cordoned .* replaced by pool general-2/);
    expect(fixes[0]).toMatchObject({ title: expect.stringMatching(/^move it to pool general-2/), proven: true });
    await recovers(fixes[0]);
  });

  test('a new quota is blamed for the pods that it refuses', async () => {
    await healthy(NODES, web(3));
    await cluster.create(object('ResourceQuota', 'budget', { spec: { hard: { 'requests.cpu': '2' } } }));
    await atRest(cluster);
    await kubectl(`delete pod ${(await cluster.pods('app=web'))[0].metadata.name}`);
    const { changes, impact } = await answer();
    expect(impact).toMatchObject({ ready: 2, wanted: 3 });
    expect(changes).toMatchObject([{ code: 'AdmissionChanged', objects: [{ kind: 'ResourceQuota', name: 'budget' }] }]);
  });

  test('a DaemonSet that preempts is named, and new nodes are counted with its pods on them', async () => {
    await healthy(NODES, object('PriorityClass', 'agents', { value: 1000 }), web(8));
    await cluster.create(workload('DaemonSet', 'ops/scanner', cpu('2', { priorityClassName: 'agents' })));
    const { changes, scaleUps } = await answer();
    // Four must go, and a replacement that slips into the freed room is preempted too.
    const victims = await cluster.api.list('Event', { namespace: 'shop', fieldSelector: 'reason=Preempted' });
    const told = new RegExp(`DaemonSet ops/scanner arrived .* preempted ${victims.length} pods of web`);
    expect(victims.length).toBeGreaterThanOrEqual(4);
    expect(changes).toMatchObject([{ code: 'NeighbourArrived', message: expect.stringMatching(told) }]);
    expect(scaleUps).toMatchObject([
      { title: 'add 2 nodes to pool general', commands: [expect.stringContaining('desiredSize=4')] },
    ]);
    const [{ like }] = scaleUps[0].nodes;
    expect((await joinNodes(cluster, [{ like, count: 1 }]))[WEB].waiting).toBe(2);
    expect((await joinNodes(cluster, [{ like, count: 1 }]))[WEB].waiting).toBe(0);
  });

  test('one plan clears workloads that want the same room, with nodes in the zones that they need', async () => {
    const topologySpreadConstraints = [
      {
        topologyKey: ZONE,
        maxSkew: 1,
        whenUnsatisfiable: 'DoNotSchedule',
        labelSelector: { matchLabels: { app: 'web' } },
      },
    ];
    await cluster.create(NODES, web(4, cpu('3', { topologySpreadConstraints })));
    await atRest(cluster);
    await cluster.create(
      workload('Deployment', 'api', cpu('3', { nodeSelector: { [ZONE]: 'west' } })),
      workload('Deployment', 'cron', cpu('1', { nodeSelector: { [POOL]: 'genral' } })),
    );
    await atRest(cluster);
    const { plan } = await cluster.report(['-A']);
    expect(plan.steps.map(({ title }) => title)).toEqual([
      `change the nodeSelector to ${POOL}=general`,
      'add 3 nodes to pool general, 1 in east and 2 in west',
    ]);
    expect(plan.left).toEqual([]);
    await cluster.runFix(plan.steps[0]);
    const after = await joinNodes(cluster, plan.steps[1].nodes);
    expect(Object.values(after).map(({ waiting }) => waiting)).toEqual([0, 0, 0]);
  });

  test('--watch gives the answer once, and then a line for each change', async () => {
    await cluster.create(node('a', { unschedulable: true }), web(3));
    await atRest(cluster);
    const watching = cluster.startPlugin(['deploy/web', '-n', 'shop', '-w']);
    await waitFor('the answer', () => watching.output.stdout.includes('Fix'));
    const answered = watching.output.stdout.length;
    await kubectl('uncordon a');
    const { stdout, code } = await watching.done;
    const lines = stdout
      .slice(answered)
      .trim()
      .split(/\n(?=\d\d:)/);
    expect([code, lines.at(-1)]).toEqual([
      0,
      expect.stringMatching(/^\d\d:\d\d:\d\d Deployment shop\/web: no pod is Pending\.$/),
    ]);
    expect(lines.length).toBeLessThanOrEqual(3);
  });
});
