import { expect, test } from '@jest/globals';
import { describeCluster, waitFor } from '../../cluster/support/index.js';
import { node, object } from '../../support/builders.js';
import { workload } from '../../support/workloads.js';

const quota = (namespace, hard) => object('ResourceQuota', `${namespace}/team`, { spec: { hard } });
const range = (namespace, limits) =>
  object('LimitRange', `${namespace}/bounds`, { spec: { limits: [{ type: 'Container', ...limits }] } });
const restricted = (name) =>
  object('Namespace', name, { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } });

describeCluster('pods that the API server refuses', (cluster) => {
  const entryOnceBlocked = (kind, namespace, code) =>
    waitFor(`${code} in ${namespace}`, async () => {
      const { pods } = await cluster.report([`${kind}/web`, '-n', namespace]);
      return pods.find((entry) => entry.kind === kind && entry.causes[0]?.code === code);
    });

  test.each([
    ['QuotaNeedsResources', 'StatefulSet', (ns) => [quota(ns, { 'limits.cpu': '4' })], {}, 'set limits.cpu'],
    [
      'LimitRangeViolated',
      'Job',
      (ns) => [range(ns, { max: { cpu: '1' } })],
      { limits: { cpu: '2' } },
      'LimitRange bounds',
    ],
    [
      'LimitRangeViolated',
      'Deployment',
      (ns) => [range(ns, { default: { cpu: '1' } })],
      { requests: { cpu: '2' } },
      'default limit',
    ],
    ['PodSecurityViolated', 'Deployment', (ns) => [restricted(ns)], {}, 'restricted:latest'],
    ['PriorityClassMissing', 'Deployment', () => [], { priorityClassName: 'urgent' }, 'urgent does not exist'],
    ['RuntimeClassMissing', 'StatefulSet', () => [], { runtimeClassName: 'gvisor' }, 'gvisor does not exist'],
  ])('%s for a %s', async (code, kind, rules, spec, words) => {
    const namespace = `${code}-${kind}`.toLowerCase();
    await cluster.create(...rules(namespace));
    await cluster.stage.settle();
    await cluster.create(workload(kind, `${namespace}/web`, spec));
    expect(await entryOnceBlocked(kind, namespace, code)).toMatchObject({
      verdict: 'blocked',
      summary: expect.stringContaining(words),
    });
  });

  test('a full quota exits 1, and its advice lets the other pods be made', async () => {
    await cluster.create(node('a'), quota('shop', { 'requests.cpu': '1' }));
    await waitFor(
      'the quota to be counted',
      async () => (await cluster.api.list('ResourceQuota', 'shop'))[0].status.used,
    );
    await cluster.create(workload('Deployment', 'web', { requests: { cpu: '600m' } }, { replicas: 3 }));
    await cluster.boundPods('app=web', 1);
    const entry = await entryOnceBlocked('Deployment', 'shop', 'QuotaExceeded');
    expect((await cluster.plugin(['deployment/web', '-n', 'shop'])).code).toBe(1);

    await cluster.runFix(entry.fixes[0]);
    await cluster.boundPods('app=web', 3);
  });
});
