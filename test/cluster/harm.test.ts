// Pastes proven fixes on random, crowded clusters, and compares every workload before and after.
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { node, object, pod, REQUIRED } from '../support/builders.js';
import { between, pick, shape, sometimes } from '../support/chance.js';
import { workload } from '../support/workloads.js';
import { describeCluster } from './support/index.js';
import { atRest } from './support/workloads.js';

const CLUSTERS = Number(process.env.WHY_PENDING_HARM_CLUSTERS ?? 6);
const CLASSES = [object('PriorityClass', 'high', { value: 100 }), object('PriorityClass', 'higher', { value: 200 })];
const apart = (app) => ({
  podAntiAffinity: { [REQUIRED]: [{ topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app } } }] },
});

const app = shape({
  kind: pick('Deployment', 'Deployment', 'StatefulSet', 'Job', 'DaemonSet'),
  replicas: pick(1, 2, 3, 5),
  cpu: pick('500m', '900m', '1300m'),
  priorityClassName: sometimes(25, 'high'),
  isApart: sometimes(25, true),
});

const context = shape({
  nodes: between(2, 3, shape({ cpu: pick('2', '3'), unschedulable: sometimes(25, true) })),
  apps: between(3, 4, app),
});

function objectsOf({ nodes, apps }) {
  const workloads = apps.map(({ kind, replicas, cpu, priorityClassName, isApart }, index) => {
    const name = `app${index}`;
    const size = { Job: { parallelism: replicas, completions: 100 }, DaemonSet: {} }[kind] ?? { replicas };
    return workload(kind, name, { requests: { cpu }, priorityClassName, affinity: isApart && apart(name) }, size);
  });
  return [
    ...CLASSES,
    ...nodes.map(({ cpu, unschedulable }, index) => node(`n${index}`, { allocatable: { cpu }, unschedulable })),
    ...workloads,
  ];
}

describeCluster('a proven fix', (cluster) => {
  test(
    'helps its workload, and takes pods only from those that it says it displaces',
    async () => {
      let pasted = 0;
      for (const [index, made] of fc.sample(context, { seed: 20261227, numRuns: CLUSTERS }).entries()) {
        await cluster.create(objectsOf(made));
        const before = await atRest(cluster);
        const offered = (await cluster.report(['-A'])).pods.flatMap((entry) =>
          entry.fixes.filter(({ proven }) => proven).map((fix) => ({ entry, fix })),
        );
        // Those that may do harm have most to prove.
        const risky = offered.filter(
          ({ fix }) => fix.displaces.length > 0 || /evict|replaces/.test(fix.notes?.join() ?? ''),
        );
        const { entry, fix } =
          (risky.length > 0 ? risky : offered).at(index % Math.max(1, risky.length || offered.length)) ?? {};
        if (fix) {
          await cluster.runFix(fix);
          const after = await atRest(cluster);
          const id = `${entry.namespace}/${entry.owner.kind}/${entry.owner.name}`;
          const harmed = Object.keys(before).filter(
            (each) => (after[each]?.placed ?? 0) < before[each].placed && !fix.displaces.includes(each),
          );
          expect({ title: fix.title, harmed, helped: after[id].waiting < before[id].waiting }).toEqual({
            title: fix.title,
            harmed: [],
            helped: true,
          });
          pasted++;
        }
        await cluster.clear();
      }
      expect(pasted).toBeGreaterThanOrEqual(CLUSTERS / 2);
    },
    60_000 * CLUSTERS,
  );

  const firstFix = async (target) => {
    await atRest(cluster);
    return (await cluster.report([target, '-n', 'shop'])).pods[0].fixes.find(({ proven }) => proven);
  };
  const ssd = node('a', { labels: { disk: 'ssd' } });
  const mistyped = { nodeSelector: { disk: 'SSD' } };

  test('deletes no pod whose copy the server refuses', async () => {
    const [, { metadata }] = await cluster.create(ssd, pod('web', mistyped));
    const fix = await firstFix('web');
    await cluster.kubectl(['label', 'namespace', 'shop', 'pod-security.kubernetes.io/enforce=restricted']);
    expect(await firstFix('web')).toBeUndefined();
    await expect(cluster.runFix(fix)).rejects.toThrow(/violates PodSecurity/);
    expect(await cluster.pods('web')).toMatchObject([{ metadata: { uid: metadata.uid } }]);
  });

  test('leaves a Job alone that has started since', async () => {
    const [a] = await cluster.create(ssd, workload('Job', 'web', mistyped));
    const fix = await firstFix('job/web');
    await cluster.api.patch(a, { metadata: { labels: { disk: 'SSD' } } });
    await atRest(cluster);
    const [{ metadata }] = await cluster.boundPods('app=web');
    await expect(cluster.runFix(fix)).rejects.toThrow();
    expect(await cluster.pods('app=web')).toMatchObject([{ metadata: { uid: metadata.uid } }]);
  });

  test('fails when pasted twice, and its undo leads back to the template before it', async () => {
    const matchExpressions = ['gpu', 'disk'].map((key) => ({ key, operator: 'In', values: ['ssd'] }));
    const affinity = { nodeAffinity: { [REQUIRED]: { nodeSelectorTerms: [{ matchExpressions }] } } };
    const [, set] = await cluster.create(
      node('a', { labels: { disk: 'ssd', gpu: 'none' } }),
      workload('StatefulSet', 'web', { affinity }),
    );
    const fix = await firstFix('sts/web');
    await cluster.runFix(fix);
    await expect(cluster.runFix(fix)).rejects.toThrow();
    await cluster.runFix({ commands: [fix.undo] });
    expect((await cluster.api.reread(set)).spec.template).toEqual(set.spec.template);
  });
});
