import { expect, test } from '@jest/globals';
import { Reader } from '../../src/diagnose/reader.js';
import { FakeSource } from './fake-source.js';

const many = (make) => Array.from({ length: 30 }, (_, i) => make(i));

test('many names become one read of their namespace', async () => {
  const source = new FakeSource([]);
  await new Reader(source).readAll(() => many((i) => ({ kind: 'Job', namespace: 'shop', name: `job-${i}` })));
  expect(source.asked).toEqual([{ kind: 'Job', namespace: 'shop' }]);
});

test('many namespaces become one read of the cluster', async () => {
  const source = new FakeSource([]);
  await new Reader(source).readAll(() => many((i) => ({ kind: 'Job', namespace: `team-${i}` })));
  expect(source.asked).toEqual([{ kind: 'Job' }]);
});

test('each namespace is tried when the cluster is denied', async () => {
  const source = new FakeSource([], ({ namespace }) => (namespace ? 'read' : 'forbidden'));
  const snapshot = await new Reader(source).readAll(() => many((i) => ({ kind: 'Job', namespace: `team-${i}` })));
  expect(snapshot.knows('Job', 'team-7')).toBe(true);
});

test('small reads do not wait for the nodes', async () => {
  let releaseNodes;
  const nodesRead = new Promise((resolve) => (releaseNodes = () => resolve('read')));
  const source = new FakeSource([], ({ kind }) => {
    if (kind === 'Deployment') releaseNodes();
    return kind === 'Node' ? nodesRead : 'read';
  });
  const snapshot = await new Reader(source).readAll((sofar) => [
    { kind: 'Node' },
    { kind: sofar.knows('ReplicaSet') ? 'Deployment' : 'ReplicaSet' },
  ]);
  expect(snapshot.facts.reads.map(({ kind }) => kind).sort()).toEqual(['Deployment', 'Node', 'ReplicaSet']);
});

test('a failure of the slow read is thrown', async () => {
  const source = new FakeSource([], ({ kind }) => (kind === 'Node' ? Promise.reject(new Error('gone')) : 'read'));
  await expect(new Reader(source).readAll(() => [{ kind: 'Node' }, { kind: 'Job' }])).rejects.toThrow('gone');
});
