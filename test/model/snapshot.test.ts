import { describe, expect, test } from '@jest/globals';
import { Snapshot, UNFINISHED_PODS } from '../../src/model/snapshot.js';
import { node, pod, snapshotOf } from '../support/builders.js';
import { event } from '../support/said.js';

const namesOf = (objects) => objects.map(({ metadata }) => metadata.name);

test('a node holds its placed and nominated pods, and no finished ones', () => {
  const pods = [
    pod('running', { nodeName: 'a' }),
    pod('done', { nodeName: 'a', status: { phase: 'Succeeded' } }),
    pod('promised', { status: { nominatedNodeName: 'a' } }),
  ];
  const { pods: placed, nominated } = snapshotOf([node('a'), ...pods]).node('a');
  expect([namesOf(placed), namesOf(nominated)]).toEqual([['running'], ['promised']]);
});

test('a later snapshot shares its nodes with an earlier one, unless a pod or a node differs', () => {
  const objects = [node('a'), pod('web', { nodeName: 'a' })];
  const earlier = snapshotOf(objects);
  expect(Snapshot.of([...objects, event(objects[1], 'Started')], earlier.facts, earlier).nodes).toBe(earlier.nodes);
  expect(
    Snapshot.of([objects[0], pod('db', { nodeName: 'a' })], earlier.facts, earlier).nodes.map(({ pods }) =>
      namesOf(pods),
    ),
  ).toEqual([['db']]);
});

describe('a changed snapshot', () => {
  const web = pod('web', { nodeName: 'a' });
  const before = snapshotOf([node('a'), node('b'), node('c'), web, pod('ops/db', { nodeName: 'c' })]);
  const after = before.with({ put: [pod('web', { nodeName: 'b' })] });

  test('shows the change, and leaves the original as it was', () => {
    expect(after.nodes.map(({ pods }) => namesOf(pods))).toEqual([[], ['web'], ['db']]);
    expect(after.list('Pod', 'shop').map(({ spec }) => spec.nodeName)).toEqual(['b']);
    expect(before.get('Pod', 'web', 'shop')).toBe(web);
  });

  test('shares the nodes that did not change', () => {
    expect(after.node('c')).toBe(before.node('c'));
  });

  test('can lose objects and gain nodes', () => {
    const grown = after.with({ put: [node('aa')], remove: [web] });
    expect(grown.nodes.map(({ name }) => name)).toEqual(['a', 'aa', 'b', 'c']);
    expect(namesOf(grown.list('Pod'))).toEqual(['db']);
  });
});

test.each([
  [{ kind: 'Pod', fieldSelector: UNFINISHED_PODS }, [true, true]],
  [{ kind: 'Pod', namespace: 'shop' }, [false, true]],
  [{ kind: 'Pod', labelSelector: 'app=web' }, [false, false]],
  [{ kind: 'Pod', outcome: 'forbidden' }, [false, false]],
])('after the read %j, all pods and those of shop are known: %j', (read, known) => {
  const snapshot = Snapshot.of([], { now: 0, reads: [{ outcome: 'read', ...read }] });
  expect([snapshot.knows('Pod'), snapshot.knows('Pod', 'shop')]).toEqual(known);
});

test('events come newest first, without those of an earlier pod of the same name', () => {
  const web = pod('web');
  const earlier = { ...web, metadata: { ...web.metadata, uid: 'earlier' } };
  const events = [event(web, 'Old', '', { minutes: 5 }), event(earlier, 'Foreign'), event(web, 'New')];
  expect(
    snapshotOf([web, ...events])
      .eventsAbout(web)
      .map(({ reason }) => reason),
  ).toEqual(['New', 'Old']);
});
