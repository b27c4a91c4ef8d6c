import { describe, expect, test } from '@jest/globals';
import { openDump } from '../../../src/cluster/files/index.js';
import { minutesAgo, node, object, pod } from '../../support/builders.js';
import { fileOf, folderOf, FOLDERS, json, listOf, NODES, openPaths, openText, PODS, realNode } from './dumps.js';
import { stdinOf, stored, typedList } from './dumps.js';

const [dns, web] = PODS;
const claim = (name) => stored(object('PersistentVolumeClaim', name, { spec: {} }));
const openFiles = (...documents) => openPaths(...documents.map((document) => fileOf(json(document))));
const known = (snapshot) =>
  snapshot.facts.reads.map(({ kind, namespace }) => (namespace ? `${kind}:${namespace}` : kind)).join(' ');
const refusedBy = (count) =>
  stored(
    pod('web', {
      status: { conditions: [{ type: 'PodScheduled', status: 'False', message: `0/${count} nodes are available` }] },
    }),
  );

describe('what a dump holds in full', () => {
  test.each([
    ['get -A', [listOf([...NODES, dns, web, claim('data')])], 'Node PersistentVolumeClaim Pod'],
    ['get -n', [listOf([...NODES, web, claim('data')])], 'Node PersistentVolumeClaim:shop Pod:shop'],
    ['get -n, twice', [listOf(NODES), listOf([dns]), listOf([web])], 'Node Pod:kube-system Pod:shop'],
    [
      'pods with -A, claims with -n',
      [listOf([...NODES, dns, web]), listOf([claim('data')])],
      'Node PersistentVolumeClaim:shop Pod',
    ],
    ['a pod and a claim by name', [listOf(NODES), web, claim('data')], 'Node'],
    ['a node by name', [realNode('a'), listOf([refusedBy(3)])], 'Pod:shop'],
    ['every node by name', [realNode('a'), realNode('b'), listOf([refusedBy(2)])], 'Node Pod:shop'],
    ['nodes that some pods do not run on', [listOf([realNode('b')]), listOf([dns, web])], 'Pod'],
    ['an empty typed list', [listOf([web]), typedList('PersistentVolumeClaim', [])], 'PersistentVolumeClaim Pod:shop'],
    ['an empty untyped list', [listOf([web]), listOf([])], 'Pod:shop'],
    ['the first page of a list', [listOf(NODES), typedList('Pod', [dns, web], { continue: 'more' })], 'Node'],
    ['a file written by hand', [listOf([node('a'), pod('web')])], 'Node Pod'],
    ['a pod written by hand beside real nodes', [listOf([...NODES, pod('web')])], 'Node Pod:shop'],
  ])('%s', async (_, documents, expected) => {
    expect(known(await openFiles(...documents))).toBe(expected);
  });

  test('cluster-info dump without -A has two namespaces, and their empty lists speak for them alone', async () => {
    const lists = [dns, web].flatMap((one) => [typedList('Event', []), typedList('Pod', [one])]);
    const snapshot = await openText([typedList('Node', NODES), ...lists].map(json).join(''));
    expect(known(snapshot)).toBe('Event:kube-system Event:shop Node Pod:kube-system Pod:shop');
  });

  test.each([
    ['cluster-info dump', 'Node Pod'],
    ['must-gather', 'Node Pod:kube-system Pod:shop'],
  ])('the folder of %s', async (name, expected) => {
    expect(known(await openPaths(folderOf(FOLDERS[name])))).toBe(expected);
  });
});

test('a read records, once, only what the dump cannot tell', async () => {
  const source = await openDump([fileOf(json(listOf([...NODES, web]))), fileOf(json(claim('data')))], stdinOf(''));
  const needs = [
    { kind: 'Node' },
    { kind: 'Pod', namespace: 'shop', labelSelector: 'app=web' },
    { kind: 'PersistentVolumeClaim', namespace: 'shop', name: 'data' },
    { kind: 'PersistentVolumeClaim', namespace: 'shop' },
    { kind: 'Pod' },
    { kind: 'StorageClass' },
  ];
  await source.read(needs);
  await source.read(needs);
  expect(source.snapshot().facts.reads.filter(({ outcome }) => outcome !== 'read')).toEqual([
    {
      kind: 'PersistentVolumeClaim',
      namespace: 'shop',
      outcome: 'notInDump',
      detail: 'the dump has only some of them',
    },
    { kind: 'Pod', outcome: 'notInDump', detail: 'the dump has only those in shop' },
    { kind: 'StorageClass', outcome: 'notInDump' },
  ]);
});

test.each([
  ['a creation', pod('old'), 14],
  [
    'a heartbeat',
    node('b', { status: { conditions: [{ type: 'Ready', status: 'True', lastHeartbeatTime: minutesAgo(3) }] } }),
    3,
  ],
  ['an event', object('Event', 'e', { involvedObject: {}, series: { lastObservedTime: minutesAgo(2) } }), 2],
  ['a lease', object('Lease', 'l', { spec: { renewTime: minutesAgo(1) } }), 1],
  ['no deadline for deletion', pod('going', { metadata: { deletionTimestamp: minutesAgo(-60) } }), 14],
])('now is the newest time in the dump: %s', async (_, newest, minutes) => {
  expect((await openFiles(listOf([newest, web]))).now).toBe(Date.parse(minutesAgo(minutes)));
});

describe("the server's version", () => {
  const kubelets = ['v1.9.11', 'v1.30.2-eks-1', 'v1.29.4'].map((kubeletVersion, i) =>
    node(`n${i}`, { status: { nodeInfo: { kubeletVersion } } }),
  );
  const apiServer = pod('kube-system/api', {
    containers: [{ name: 'api', image: 'example.com/kube-apiserver:v1.31.0' }],
  });
  const told = { clientVersion: { gitVersion: 'v1.35.0' }, serverVersion: { gitVersion: 'v1.32.1' } };

  test.each([
    ['from kubectl version', [told, listOf([...kubelets, apiServer])], 'v1.32.1'],
    ["from the API server's image", [listOf([...kubelets, apiServer])], 'v1.31.0'],
    ['from the newest kubelet', [listOf(kubelets)], 'v1.30.2-eks-1'],
    ['unknown', [listOf([node('a')])], undefined],
  ])('is %s', async (_, documents, version) => {
    expect((await openFiles(...documents)).facts.serverVersion).toBe(version);
  });
});
