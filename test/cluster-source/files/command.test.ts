// The forms of files, through the built command. forms.test.ts has them all; this has one of each sort.
import { join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { runPlugin } from '../../support/run.js';
import { fileOf, folderOf, FOLDERS, FORMS, json, listOf, NODES, PODS, yaml } from './dumps.js';

const ask = (args, input?) => runPlugin(['web', '-n', 'shop', '-o', 'json', ...args], { input });

let clean;
beforeAll(async () => {
  clean = await ask(['--from', fileOf(FORMS['a YAML List'])]);
});

test('a clean dump gives an answer, and says which kinds it lacks', () => {
  const { pods, unread } = JSON.parse(clean.stdout);
  expect(clean.code).toBe(1);
  expect(pods[0].nodes).toMatchObject([{ name: 'a', blockers: [{ rule: 'TaintToleration' }], unchecked: [] }]);
  expect(unread).toContainEqual(expect.objectContaining({ resource: 'events', reason: 'notInDump' }));
});

test.each([
  'JSON documents, one a line',
  'YAML documents, with comments and empty ones',
  'cluster-info dump',
  'CRLF and a byte-order mark',
  'UTF-16 from PowerShell',
  'unknown kinds',
  'unquoted numbers in YAML',
])('%s gives the same', async (form) => {
  expect(await ask(['--from', fileOf(FORMS[form])])).toEqual(clean);
});

test('gzip on standard input, several paths and a folder give the same', async () => {
  expect(await ask(['--from', '-'], FORMS.gzip)).toEqual(clean);
  expect(await ask(['--from', fileOf(json(listOf(NODES))), '--from', fileOf(yaml(listOf(PODS)))])).toEqual(clean);
  expect(await ask(['--from', folderOf(FOLDERS['cluster-info dump'])])).toEqual(clean);
});

test('what is saved from a dump gives the same', async () => {
  const saved = join(folderOf(), 'saved.yaml.gz');
  await ask(['--from', fileOf(FORMS['a YAML List']), '--save', saved]);
  expect(await ask(['--from', saved])).toEqual(clean);
});

test("must-gather lacks other namespaces' pods, so what depends on them is unchecked", async () => {
  const { pods } = JSON.parse((await ask(['--from', folderOf(FOLDERS['must-gather'])])).stdout);
  expect(pods[0].nodes[0].unchecked).toContain('NodeResourcesFit');
  expect(pods[0].fixes.filter(({ proven }) => proven)).toEqual([]);
});

test('a few lines written by hand give a full answer', async () => {
  const input = `
- { kind: Node, metadata: { name: a }, status: { allocatable: { cpu: 2 } } }
- { kind: Pod, metadata: { name: hog }, spec: { nodeName: a, containers: [{ name: a, resources: { limits: { cpu: 1.5 } } }] } }
- { kind: Pod, metadata: { name: web, namespace: shop }, spec: { containers: [{ name: a, resources: { limits: { cpu: 1 } } }] } }
`;
  const { pods } = JSON.parse((await ask(['--from', '-'], input)).stdout);
  expect(pods[0].nodes).toMatchObject([{ blockers: [{ rule: 'NodeResourcesFit' }], unchecked: [] }]);
});

test.each([
  [
    FORMS['a YAML List'].replace('100m', '100 mCPU'),
    /standard input, line \d+: Pod kube-system\/dns: spec\S+cpu must be a/,
  ],
  ['Name:  web\nNamespace:  shop\n', /found no pods[^]+kubectl get nodes,pods,\S+ -A -o yaml > dump.yaml/],
])('broken input ends with its cause and no report (%#)', async (input, message) => {
  expect(await ask(['--from', '-'], input)).toEqual({ code: 3, stdout: '', stderr: expect.stringMatching(message) });
});

test('a save that fails does not withhold the report', async () => {
  const outcome = await ask([
    '--from',
    fileOf(FORMS['a YAML List']),
    '--save',
    join(folderOf(), 'absent', 'saved.json'),
  ]);
  expect(outcome).toMatchObject({ code: 3, stdout: clean.stdout, stderr: expect.stringContaining('cannot save to') });
});
