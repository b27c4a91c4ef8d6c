import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { openRelease } from '../../../src/cluster/manifests/index.js';
import { fileOf, folderOf, json, yaml } from '../files/dumps.js';
import { SOUND_TEXT } from './damage.js';
import { gate } from './support.js';

const WEB = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec:
      containers:
        - name: app
          image: web:1
`;
const inPod = (line) => `${WEB}      ${line}\n`;
const inContainer = (line) => inPod(`    ${line}`);
const as = (apiVersion, kind, text = WEB) => text.replace('apps/v1', apiVersion).replace('Deployment', kind);
const entriesOf = ({ report }) => report.pods.map(({ kind, name, verdict }) => `${kind} ${name} ${verdict}`);

test.each([
  [
    inContainer('resource: {}'),
    'line 14: Deployment web: spec.template.spec.containers[0].resource is not a field; did you mean resources?',
  ],
  [
    as('v1', 'ReplicationController').replace('{ matchLabels: { app: web } }', '{ app: api }'),
    "line 7: ReplicationController web: spec.selector does not match the template's labels",
  ],
  [inContainer('nodeSelector: {}'), 'nodeSelector is not a field here; it belongs in spec.template.spec\n'],
  [inContainer('limits: { cpu: 1 }'), 'it belongs in spec.template.spec.containers[0].resources\n'],
  [
    `${WEB}  tolerations: []\n`,
    'line 14: Deployment web: spec.tolerations is not a field here; it belongs in spec.template.spec\n',
  ],
  [inPod('nodeSelector: { ssd: yes }'), 'nodeSelector.ssd must be text, but reads as a boolean: put it in quotes'],
  [
    inPod('dnsPolicy: clusterFirst'),
    'must be ClusterFirst, ClusterFirstWithHostNet, Default or None, but is "clusterFirst"',
  ],
  [
    WEB.replace('replicas: 1', 'replicas: "1"'),
    'line 6: Deployment web: spec.replicas must be a whole number, but is "1"',
  ],
  [
    WEB.replace('labels: { app: web', 'labels: { app: api'),
    "line 7: Deployment web: spec.selector does not match the template's labels",
  ],
  [WEB.replace('replicas: 1', 'replicas: -1'), 'line 6: Deployment web: spec.replicas must not be negative'],
  [inContainer('resources: { requests: { cpu: -1 } }'), 'requests.cpu must not be negative'],
  [inContainer('resources: { requests: { memory: 2GB } }'), 'must be a quantity such as 500m or 2Gi, but is "2GB"'],
  [inContainer('resources: { requests: { cpu: 2 }, limits: { cpu: 1 } }'), 'requests.cpu is above its limit, 1'],
  [inContainer('resources: { requests: { example.com/gpu: 1 } }'), 'needs an equal limit'],
  [WEB.replace('apiVersion: apps/v1\n', ''), 'apiVersion is missing'],
  [
    `${WEB}---\n{ apiVersion: v1, kind: Service, metadata: { name: s }, spec: { port: [] } }`,
    'line 15: Service s: spec.port is not',
  ],
  [
    json({ apiVersion: 'v1', kind: 'List', items: [{ apiVersion: 'v1', kind: 'Pod', metadata: { name: 1.5 } }] }),
    'line 9: Pod: metadata.name must be text',
  ],
  [
    as('argoproj.io/v1alpha1', 'Rollout', inPod('nodeselector: {}')),
    'line 14: Rollout web: spec.template.spec.nodeselector is not',
  ],
  [inPod('nodeSelector: {{ .Values.pool }}'), 'line 14: this template was not rendered'],
  [inPod('{{- with .Values.pool }}\n      nodeSelector: x'), 'line 14: this is a Helm template that was not rendered'],
  [WEB.replace('web:1', '"{{ .Values.image }}"'), 'A template was not rendered'],
  [WEB.replace('web:1', 'web:${TAG}'), 'A variable was not filled in'],
  [WEB + WEB.replace('name: web', 'name: api'), 'line 15: this is a second object in one document'],
  [
    `${WEB}---\n${WEB.replace('web:1', 'web:2')}`,
    'line 15: Deployment web is defined twice, and replaces the one at standard input, line 1',
  ],
])('what the server would refuse is named, and nothing is tried (%#)', async (text, message) => {
  expect(await gate(text)).toEqual({ code: 3, error: expect.stringContaining(message) });
});

test('every fault is listed, and no secret with it', async () => {
  const secret =
    '{ apiVersion: v1, kind: Secret, metadata: { name: s }, data: { a: hunter2! }, stringData: { b: 271828 } }';
  const { error } = await gate(`${inPod('bogus: 1')}---\n${secret}`);
  expect(error.match(/line \d+/g)).toEqual(['line 14', 'line 16', 'line 16']);
  expect(error).not.toMatch(/hunter2|271828/);
});

test.each([
  ['common fields', SOUND_TEXT],
  ['an equal copy', `${WEB}---\n${WEB}`],
  ['nulls', `${inPod('affinity:\n      nodeSelector:')}status: {}\n`],
  ['braces in text', inContainer('args: ["{{ .Values.x }}", "${HOME}"]')],
  [
    'an anchor',
    WEB.replace('{ app: web }', '&app { app: web }').replace('labels: { app: web }', 'labels: { <<: *app }'),
  ],
  ['a repeated apiVersion', `${WEB}apiVersion: apps/v1\n`],
  ['a generated name', WEB.replace('name: web', 'generateName: web-')],
])('%s pass', async (_, text) => {
  expect(await gate(text)).toMatchObject({ code: 0 });
});

test('the last of two equal keys wins', async () => {
  const { report } = await gate(`${WEB}  replicas: 3\n`);
  expect(report.pods[0]).toMatchObject({ namespace: 'shop', placement: { wanted: 3 } });
});

describe('an object with a pod template', () => {
  const huge = inContainer('resources: { requests: { cpu: 640 } }');

  test.each([
    ['argoproj.io/v1alpha1', 'Rollout', huge],
    ['v1', 'ReplicationController', huge.replace(/ {2}selector.*\n/, '')],
  ])('is tried if it is a %s %s', async (apiVersion, kind, text) => {
    const outcome = await gate(as(apiVersion, kind, text));
    expect([outcome.code, ...entriesOf(outcome)]).toEqual([1, `${kind} web blocked`]);
  });

  test.each([
    ['apps/v1', 'Deploymnet', 'did you mean apps/v1 Deployment?'],
    ['app/v1', 'Deployment', 'did you mean apps/v1 Deployment?'],
    ['extensions/v1beta1', 'Deployment', 'did you mean apps/v1 Deployment?'],
    ['serving.knative.dev/v1', 'Service', 'makes its pods is not known'],
  ])('is named as not tried if it is a %s %s', async (apiVersion, kind, reason) => {
    const outcome = await gate(`${WEB.replace('name: web', 'name: ok')}---\n${as(apiVersion, kind)}`);
    expect([outcome.code, ...entriesOf(outcome)]).toEqual([3, 'Deployment ok schedulable', `${kind} web unknown`]);
    expect(outcome.report.pods[1].summary).toMatch(/^standard input, line 16: /);
    expect(outcome.report.pods[1].summary).toContain(reason);
    expect((await gate(as(apiVersion, kind))).report.pods).toHaveLength(1);
  });
});

test("a custom object is held to the release's own definition", async () => {
  const spec = { type: 'object', required: ['size'], properties: { size: { type: 'integer', default: 1 } } };
  const versions = [
    { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object', properties: { spec } } } },
  ];
  const definition = yaml({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'caches.example.com' },
    spec: { group: 'example.com', scope: 'Namespaced', names: { kind: 'Cache', plural: 'caches' }, versions },
  });
  const withCache = (fields) =>
    gate(
      `${WEB}---\n${definition}---\n{ apiVersion: example.com/v1, kind: Cache, metadata: { name: c }, spec: ${fields} }`,
    );
  expect((await withCache('{ sise: 2 }')).error).toContain('spec.sise is not a field; did you mean size?');
  expect((await withCache('{}')).report.notes).toContain(
    'Any pods that an operator makes for Cache objects are not counted.',
  );
});

test.each([
  [{ 'kustomization.yaml': 'resources: [web.yaml]' }, /is a kustomization[^]*Use -k \//],
  [{ 'Chart.yaml': 'apiVersion: v2' }, /is a Helm chart[^]*helm template/],
  [{ 'api.yaml': WEB.replace('kind:', 'Kind:') }, /api.yaml, line 1: .*it has no kind/],
  [
    { 'api.yaml': `${'# licence\n'.repeat(500)}${inPod('bogus: 1').replace('name: web', 'name: api')}` },
    /api.yaml, line 514/,
  ],
])('nothing in a folder is passed over that would be applied (%#)', async (files, message) => {
  const manifests = [folderOf({ 'web.yaml': WEB, 'values.yaml': 'replicas: 2', ...files })];
  expect((await gate('', { files: manifests })).error).toMatch(message);
});

test('--save overwrites no input, by whatever name', async () => {
  const folder = folderOf({ 'web.yaml': WEB });
  const [file, link, dump] = [join(folder, 'web.yaml'), join(folderOf(), 'link.yaml'), fileOf('[]')];
  symlinkSync(file, link);
  for (const query of [
    { files: [file], save: link },
    { files: [folder], save: file },
    { from: [dump], save: dump },
    { connection: { kubeconfig: dump }, save: dump },
  ])
    expect((await gate(WEB, query)).error).toContain('--save would overwrite');
  expect([readFileSync(file, 'utf8'), readFileSync(dump, 'utf8')]).toEqual([WEB, '[]']);
  expect(await gate(WEB, { save: dump })).toMatchObject({ code: 0 });
});

test.each([
  [{ port: 80, nodePort: 30080 }, 1],
  [{ port: 80 }, 0],
])('a load balancer that is given no node ports counts those that it names: %j', async (port, expected) => {
  const spec = { type: 'LoadBalancer', allocateLoadBalancerNodePorts: false, ports: [port] };
  const service = JSON.stringify({ apiVersion: 'v1', kind: 'Service', metadata: { name: 'web' }, spec });
  const inputs = { manifests: ['-'], kustomizations: [], stdin: [service], namespace: 'shop' };
  expect((await openRelease(inputs, {})).counted[0].counts['services.nodeports']).toBe(expected);
});
