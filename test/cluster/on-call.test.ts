import { describe, expect, test } from '@jest/globals';
import { listOf, parseReport, scratchFolder } from '../commands/support.js';
import { claim, mounting, tainted, workload } from '../diagnose/fixtures.js';
import { node, object, pod } from '../support/builders.js';
import { runPlugin } from '../support/run.js';
import { describeCluster, waitFor } from './support/index.js';

const scratch = scratchFolder();

describeCluster('the on-call workflow', (cluster) => {
  const reportFor = async (words, options?) =>
    parseReport((await cluster.plugin([...words.split(' '), '-o', 'json'], options)).stdout);

  const allRefused = (reference, count) =>
    waitFor(`${count} pods of ${reference} to be refused`, async () => {
      const pods = await cluster.pods(reference);
      return pods.filter(({ status }) => status.conditions?.length).length === count;
    });

  test('triage groups by cause, and its one fix frees the group', async () => {
    await cluster.create(
      node('a', { unschedulable: true }),
      workload('Deployment', 'web', { replicas: 6 }),
      workload('Deployment', 'data/api', { replicas: 3 }),
      pod('db', mounting('absent')),
    );
    await Promise.all([allRefused('app=web', 6), allRefused('data/app=api', 3), cluster.refusedPod('db')]);

    const { groups, pods } = await reportFor('-A');
    expect(groups.map(({ workloads }) => workloads.map(({ name }) => name))).toEqual([['web', 'api'], ['db']]);
    expect((await reportFor('-n shop -l app=web')).pods).toHaveLength(6);
    expect(await cluster.plugin(['-A'])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/1\. 9 pods.*cordon/),
    });

    await cluster.runFix(pods[0].fixes[0]);
    await cluster.boundPods('app=web', 6);
    await waitFor('data to be calm', async () =>
      /^No pod is Pending.*\n$/.test((await cluster.plugin(['-n', 'data'])).stdout),
    );
  });

  test("workloads answer to kubectl's spellings", async () => {
    const kinds = {
      deploy: 'Deployment',
      sts: 'StatefulSet',
      ds: 'DaemonSet',
      rs: 'ReplicaSet',
      rc: 'ReplicationController',
      job: 'Job',
    };
    const tooLarge = { requests: { cpu: '64' } };
    await cluster.create(
      node('a'),
      Object.entries({ ...kinds, cj: 'CronJob' }).map(([short, kind]) => workload(kind, `my-${short}`, tooLarge)),
    );
    await Promise.all(Object.keys(kinds).map((short) => cluster.refusedPod(`app=my-${short}`)));

    const targets = [...Object.keys(kinds), 'cj'].map((short) => `${short}/my-${short}`);
    const { pods } = await reportFor(`${targets.join(' ')} -n shop`);
    expect(pods.map(({ kind, owner, verdict }) => `${kind ?? owner.kind} ${verdict}`)).toEqual(
      ['CronJob', ...Object.values(kinds)].map((kind) => `${kind} blocked`),
    );
  });

  test('a ReplicationController whose pods are refused is found without its name', async () => {
    await cluster.create(node('a'), workload('ReplicationController', 'legacy', { priorityClassName: 'absent' }));
    await waitFor('the refusal', async () => /PriorityClass/.test((await cluster.plugin(['-n', 'shop'])).stdout));
    expect(await cluster.plugin(['-n', 'shop'])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/^ReplicationController shop\/legacy/),
    });
  });

  test('what-if foretells how many replicas the scheduler places', async () => {
    const defaults = object('LimitRange', 'defaults', {
      spec: { limits: [{ type: 'Container', defaultRequest: { cpu: '1500m' } }] },
    });
    await cluster.create(node('a'), node('b'), tainted('c'), defaults);
    const web = workload('Deployment', 'web', { replicas: 5 });

    const [{ placement }] = (await reportFor('-f -', { input: listOf([web]) })).pods;
    expect(placement).toEqual({ wanted: 5, fit: 4, nodes: ['a', 'b'].map((name) => ({ name, replicas: 2 })) });

    await cluster.create(web);
    await allRefused('app=web', 5);
    expect((await cluster.pods('app=web')).filter(({ spec }) => spec.nodeName)).toHaveLength(4);
  });

  test('--from gives the report that --save gave', async () => {
    await cluster.create(
      tainted('a'),
      node('b'),
      pod('busy', { nodeName: 'b', requests: { cpu: '3' } }),
      claim('data', { storageClassName: 'absent' }),
      pod('db', mounting('data')),
      workload('Deployment', 'web', { replicas: 2, requests: { cpu: '2' } }),
    );
    await Promise.all([cluster.refusedPod('db'), allRefused('app=web', 2)]);
    const tenant = await cluster.user({
      namespaces: { shop: [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }] },
    });

    const file = scratch.path('ticket.json');
    for (const [words, user] of [
      ['db -n shop'],
      ['deploy/web -n shop'],
      ['-A'],
      ['busy -n shop --node a'],
      ['db -n shop', tenant],
    ]) {
      const live = await reportFor(`${words} --context test --save ${file}`, { user });
      const offline = await runPlugin([...words.split(' '), '--from', file, '-o', 'json']);
      expect(JSON.parse(offline.stdout)).toEqual(live);
    }
    expect(JSON.parse((await runPlugin(['--from', file, '-o', 'json'])).stdout).pods).toMatchObject([{ name: 'db' }]);
  });

  test('kubectl completes namespaces, nodes and Pending pods', async () => {
    await cluster.create(tainted('gpu-1'), pod('waiting'), pod('working', { nodeName: 'gpu-1' }));
    const complete = async (...words) => (await cluster.kubectl(['__complete', 'why-pending', ...words])).stdout;
    expect(await complete('-n', 'sh')).toBe('shop\n:4\n');
    expect(await complete('--node', '')).toBe('gpu-1\n:4\n');
    expect(await complete('-n', 'shop', 'w')).toBe('waiting\n:4\n');
  });

  describe('--watch', () => {
    const linesOf = ({ stdout }) => stdout.split('\n').slice(0, -1).map(parseReport);
    const printed = ({ output }, count) => waitFor(`report ${count}`, () => linesOf(output).length >= count);
    const watch = (name) => cluster.startPlugin([name, '-n', 'shop', '-w', '-o', 'json']);

    test('prints each change, and ends when the pod has started', async () => {
      const [a] = await cluster.create(tainted('a'), pod('web', { nodeSelector: { disk: 'ssd' } }));
      await cluster.refusedPod('web');
      const watching = watch('web');
      await printed(watching, 1);
      await cluster.api.patch(a, { spec: { taints: null } });
      await printed(watching, 2);
      await cluster.api.patch(a, { metadata: { labels: { disk: 'ssd' } } });

      const result = await watching.done;
      const reports = linesOf(result).map(({ pods }) => pods[0]);
      expect(reports.slice(0, 2).map(({ nodes }) => nodes[0].blockers.length)).toEqual([2, 1]);
      expect([reports.at(-1).verdict, result.code]).toEqual(['running', 0]);
    });

    test.each([
      ['its workload', workload('Deployment', 'web'), 'app=web'],
      ['a bare pod made anew', pod('web', { nodeSelector: { disk: 'ssd' } }), 'web'],
    ])('follows a replaced pod to %s', async (_, subject, reference) => {
      await cluster.create(tainted('a'), subject);
      const { metadata } = await cluster.refusedPod(reference);
      const watching = watch(metadata.name);
      await printed(watching, 1);
      await cluster.runFix(linesOf(watching.output)[0].pods[0].fixes[0]);
      expect(await watching.done).toMatchObject({ code: 0, stderr: '' });
    });

    test('says nothing while the diagnosis stands, and exits 1 at --timeout', async () => {
      const [a] = await cluster.create(tainted('a'), pod('web'));
      await cluster.refusedPod('web');
      const watching = cluster.startPlugin(['-n', 'shop', '-w', '--timeout', '6s', '-o', 'json']);
      await printed(watching, 1);
      await cluster.api.patch(a, { metadata: { labels: { unrelated: 'yes' } } });
      const result = await watching.done;
      expect(linesOf(result)).toHaveLength(1);
      expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('Timed out') });
    });

    test('ends at Ctrl-C without a word', async () => {
      await cluster.create(tainted('a'), pod('web'));
      await cluster.refusedPod('web');
      const watching = watch('web');
      await printed(watching, 1);
      watching.child.kill('SIGINT');
      expect(await watching.done).toMatchObject({ code: 130, stderr: '' });
    });

    test('says so when the pod is deleted for good', async () => {
      const [, web] = await cluster.create(tainted('a'), pod('web'));
      const watching = watch('web');
      await printed(watching, 1);
      await cluster.api.remove(web);
      expect(await watching.done).toMatchObject({ code: 3, stderr: expect.stringContaining('Pod web was not found') });
    });
  });
});
