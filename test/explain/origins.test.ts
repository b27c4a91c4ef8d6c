import { expect, test } from '@jest/globals';
import { ANNOTATION } from '../../src/model/well-known.js';
import { ask } from '../diagnose/ask.js';
import { node, object, pod, podSpec } from '../support/builders.js';
import { claim, DEFAULT_CLASS, mounting, storageClass, volume } from '../support/volumes.js';
import { deployed, workload } from '../support/workloads.js';
import { explained } from './explained.js';

/** The answer for a Deployment's pod to which admission has added `fields`. */
async function admitted(fields, cluster, { template = {}, annotations } = {}) {
  const [web, set, made] = deployed(workload('Deployment', 'web', template));
  const subject = { ...made, metadata: { ...made.metadata, annotations }, spec: { ...made.spec, ...fields } };
  const { pods, kinds } = await ask([web, set, subject, ...cluster], [subject.metadata.name]);
  const [{ causes, fixes }] = pods;
  return {
    kinds,
    evidence: causes[0].evidence.join('\n'),
    fixes: fixes.flatMap(({ title, commands }) => [title, ...commands]).join('\n'),
  };
}

const general = node('a', { labels: { pool: 'general', os: 'linux' } });
const mutating = (name, namespaceSelector) =>
  object('MutatingWebhookConfiguration', name, {
    webhooks: [{ name, namespaceSelector, rules: [{ operations: ['CREATE'], resources: ['pods'] }] }],
  });

test.each([
  ['genral', '"os=linux,pool=general"'],
  ['retired', '"os=linux"'],
])("a namespace's selector pool=%s is changed in its annotation", async (value, mended) => {
  const annotations = { [ANNOTATION.namespaceNodeSelector]: `os=linux, pool=${value}` };
  const cluster = [general, object('Namespace', 'shop', { annotations })];
  const { evidence, fixes } = await admitted({ nodeSelector: { os: 'linux', pool: value } }, cluster);
  expect(evidence).toContain('Namespace shop adds pool');
  expect(fixes).toMatch(new RegExp(`patch namespace shop .*${mended}`));
});

test("a RuntimeClass's mistyped selector is corrected there", async () => {
  const nodeSelector = { pool: 'genral' };
  const cluster = [general, object('RuntimeClass', 'safe', { scheduling: { nodeSelector } })];
  const { fixes } = await admitted({ nodeSelector }, cluster, { template: { runtimeClassName: 'safe' } });
  expect(fixes).toMatch(/patch runtimeclass safe .*"pool":"general"/);
});

test('an injected container is put down to the webhook that the namespace asks for', async () => {
  const proxy = { name: 'proxy', image: 'proxy:1', resources: { requests: { cpu: '6' } } };
  const cluster = [
    general,
    object('Namespace', 'shop', { labels: { mesh: 'on' } }),
    mutating('identity', {}),
    mutating('mesh', { matchLabels: { mesh: 'on' } }),
    mutating('other', { matchLabels: { other: 'on' } }),
  ];
  const { evidence, fixes } = await admitted({ containers: [...podSpec().containers, proxy] }, cluster);
  expect(evidence).toContain(
    'MutatingWebhookConfiguration mesh (namespace shop has the label mesh=on) probably added it',
  );
  expect(fixes).toContain('change the cpu request of proxy in the settings of the webhook behind mesh');
});

test("a LimitRange's mistyped default is corrected there", async () => {
  const range = object('LimitRange', 'house', {
    spec: { limits: [{ type: 'Container', defaultRequest: { cpu: '500' } }] },
  });
  const annotations = { [ANNOTATION.limitRanger]: 'LimitRanger plugin set: cpu request for container app' };
  const { fixes } = await admitted(podSpec({ requests: { cpu: '500' } }), [general, range], { annotations });
  expect(fixes).toMatch(/patch limitrange house .*"500m"/);
});

test("a namespace's default toleration is named", async () => {
  const toleration = { key: 'pool', value: 'old', effect: 'NoSchedule' };
  const annotations = { [ANNOTATION.namespaceTolerations]: JSON.stringify([toleration]) };
  const cluster = [
    node('a', { taints: [{ ...toleration, value: 'new' }] }),
    object('Namespace', 'shop', { annotations }),
  ];
  expect((await admitted({ tolerations: [toleration] }, cluster)).evidence).toContain(
    'defaultTolerations of namespace shop',
  );
});

test('no webhook is read for a pod that is as its template says', async () => {
  const { kinds } = await admitted({}, [general], { template: { nodeSelector: { pool: 'none' } } });
  expect(kinds.filter((kind) => /Webhook/.test(kind))).toEqual([]);
});

test('a PriorityClass that never preempts is named, and said to be the default where the template has none', () => {
  const [web, set, made] = deployed(workload('Deployment', 'web', { requests: { cpu: '2' } }));
  const subject = {
    ...made,
    spec: { ...made.spec, priority: 10, priorityClassName: 'polite', preemptionPolicy: 'Never' },
  };
  const { preemption } = explained(subject, [
    web,
    set,
    general,
    pod('batch', { nodeName: 'a', requests: { cpu: '4' } }),
  ]);
  expect(preemption).toContain('the default PriorityClass polite has preemptionPolicy: Never');
});

test('a claim whose template names no class is said to have the default', () => {
  const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: {} }];
  const [set, member] = deployed(workload('StatefulSet', 'db', mounting('data-db-0'), { volumeClaimTemplates }));
  const manual = storageClass('fast', { annotations: DEFAULT_CLASS, provisioner: 'kubernetes.io/no-provisioner' });
  expect(explained(member, [set, general, manual, claim('data-db-0')]).evidence).toContain(
    'the default StorageClass, fast',
  );
});

test('a volume without a class is given the class of the claim that names it', async () => {
  const cluster = [
    general,
    storageClass('fast', { annotations: DEFAULT_CLASS }),
    volume('bucket', { storageClassName: undefined }),
  ];
  const { evidence, fixes } = await admitted({}, [...cluster, claim('data', { volumeName: 'bucket' })], {
    template: mounting('data'),
  });
  expect(evidence).toContain('fast is the default StorageClass');
  expect(fixes).toMatch(/^give volume bucket the class fast/);
});
