import { expect, test } from '@jest/globals';
import { Collection } from '../../../src/cluster/objects/collection.js';
import { project } from '../../../src/cluster/objects/project.js';
import { node, NOW, pod } from '../../support/builders.js';

const version = (resourceVersion, detail) =>
  project(pod('web', { nodeName: 'a', metadata: { resourceVersion } }), detail);

test.each([
  ['a whole pod over a slim copy', version('10', 'whole'), version('10', 'slim')],
  ['a newer slim pod over an older whole one', version('10', 'slim'), version('9', 'whole')],
])('keeps %s, in either order', (_, better, worse) => {
  for (const order of [
    [better, worse],
    [worse, better],
  ]) {
    const collection = new Collection();
    for (const object of order) collection.add(object);
    expect(collection.objects()).toStrictEqual([better]);
  }
});

test('lists by name whatever the order of arrival, and follows changes', () => {
  const collection = new Collection();
  const names = () =>
    collection
      .snapshot({ now: NOW })
      .list('Pod')
      .map(({ metadata }) => `${metadata.namespace}/${metadata.name}`);
  for (const object of [pod('b'), node('b'), pod('data/b'), pod('a')]) collection.add(object);
  expect(names()).toEqual(['data/b', 'shop/a', 'shop/b']);
  collection.add(pod('c'));
  expect(names()).toEqual(['data/b', 'shop/a', 'shop/b', 'shop/c']);
});

test('keeps the last outcome of each need', () => {
  const collection = new Collection();
  collection.record({ kind: 'Pod', namespace: 'shop', outcome: 'failed' });
  collection.record({ kind: 'Pod', outcome: 'forbidden' });
  collection.record({ kind: 'Pod', namespace: 'shop', outcome: 'read' });
  expect(collection.snapshot({ now: NOW }).facts.reads).toEqual([
    { kind: 'Pod', namespace: 'shop', outcome: 'read' },
    { kind: 'Pod', outcome: 'forbidden' },
  ]);
});
