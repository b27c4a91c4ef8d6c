import { describe, expect, test } from '@jest/globals';
import { project } from '../../../src/cluster/objects/project.js';
import { pod } from '../../support/builders.js';
import {
  everythingIn,
  fileOf,
  folderOf,
  FOLDERS,
  FORMS,
  json,
  listOf,
  NODES,
  openPaths,
  openText,
  PODS,
  stored,
  typedList,
  yaml,
} from './dumps.js';

const EXPECTED = [...PODS, ...NODES].map((object) => project(object, 'whole'));

describe.each(Object.entries(FORMS))('%s', (_, content) => {
  test('gives the cluster from a file', async () => {
    const snapshot = await openPaths(fileOf(content));
    expect(everythingIn(snapshot)).toEqual(EXPECTED);
    expect(snapshot.facts.reads).toEqual(['Node', 'Pod'].map((kind) => ({ kind, outcome: 'read' })));
  });

  test('gives it from standard input that trickles', async () => {
    expect(everythingIn(await openText(content, 3))).toEqual(EXPECTED);
  });
});

test.each(Object.entries(FOLDERS))('the folder of %s gives the cluster', async (_, files) => {
  const snapshot = await openPaths(folderOf(files));
  expect(everythingIn(snapshot)).toEqual(EXPECTED);
  expect(snapshot.knows('Node')).toBe(true);
  expect(snapshot.knows('Pod', 'shop')).toBe(true);
});

test('several paths add up, and the newer copy of an object wins', async () => {
  const older = { ...PODS[1], metadata: { ...PODS[1].metadata, resourceVersion: '4', labels: {} } };
  const snapshot = await openPaths(fileOf(json(listOf(PODS))), fileOf(yaml(listOf(NODES))), fileOf(yaml(older)));
  expect(everythingIn(snapshot)).toEqual(EXPECTED);
});

test('unquoted scalars stay as they were written', async () => {
  const snapshot = await openText(`
kind: Pod
metadata:
  name: 007
  labels: &labels { a: 1.10, b: 010, c: 1e3, d: 2026-03-02, e: no, f: True, g: 12345678901234567890, h: !!str 1.0, i: }
spec:
  nodeSelector: { <<: *labels, a: 0x1F }
  priority: !!int 5
  containers: [{ name: app, resources: { requests: { cpu: .5, memory: 129e6 } }, env: !vault [x] }]
`);
  const { metadata, spec } = snapshot.get('Pod', '007', 'default');
  expect(Object.values(metadata.labels).join()).toBe('1.10,010,1e3,2026-03-02,no,True,12345678901234567890,1.0,');
  expect(spec.nodeSelector).toEqual({ ...metadata.labels, a: '0x1F' });
  expect(spec.priority).toBe(5);
  expect(spec.containers[0].resources.requests).toEqual({ cpu: '.5', memory: '129e6' });
});

describe('a list too long to be parsed at once', () => {
  const note = `${'x'.repeat(2000)}\n- kind: Pod\n---\nitems:\n`;
  const pods = Array.from({ length: 1500 }, (_, i) => stored(pod(`p${i}`, { annotations: { note } })));
  const lineOf = (text, part) => text.slice(0, text.indexOf(part)).split('\n').length;

  test.each([
    ['YAML', () => yaml(listOf(pods))],
    [
      'indented YAML with CRLF',
      () =>
        yaml(listOf(pods))
          .replace(/^(?=[- ])/gm, '  ')
          .replaceAll('\n', '\r\n'),
    ],
    ['YAML that names its kind last', () => yaml(typedList('Pod', pods))],
    ['JSON', () => json(listOf(pods))],
    ['a JSON array', () => json(pods)],
  ])('in %s gives every item, and the line of a fault near its end', async (_, make) => {
    const text = make();
    const snapshot = await openText(`${text}---\n${yaml(NODES[0])}`, 65_536);
    expect(snapshot.list('Pod').map(({ metadata }) => metadata.name)).toEqual(pods.map((_, i) => `p${i}`).sort());
    expect(snapshot.nodes).toHaveLength(1);
    const broken = text.replace(/(name"?: )"?p1400"?/, '$1["fault"]');
    await expect(openText(broken, 65_536)).rejects.toThrow(`line ${lineOf(broken, 'fault')}: Pod shop: metadata.name`);
  });
});
