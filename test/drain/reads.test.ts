import { expect, test } from '@jest/globals';
import { surveyDrain } from '../../src/diagnose/drain.js';
import { FakeSource } from '../diagnose/fake-source.js';
import { pod } from '../support/builders.js';
import { nodes, running } from './support.js';

const DRAINED = Array.from({ length: 12 }, (_, index) => `n${10 + index}`);
const objects = [
  ...nodes(...DRAINED, 'spare'),
  ...running('web', '10m', DRAINED),
  ...running('db', '10m', ['n13', 'n14'], {}, 'StatefulSet'),
  pod('bare', { nodeName: 'n20' }),
];

async function nodesReadWhole(outcomeOf?) {
  const source = new FakeSource(objects, outcomeOf);
  await surveyDrain(DRAINED, { spelling: { connectionArgs: [] } }, source);
  return source.asked.flatMap(({ fieldSelector }) => /^spec\.nodeName=(\w+)/.exec(fieldSelector)?.[1] ?? []).sort();
}

test('a large drain reads whole one pod of a ReplicaSet, and every other pod', async () => {
  expect(await nodesReadWhole()).toEqual(['n10', 'n13', 'n14', 'n20']);
});

test('it reads every replica whole if their ReplicaSet is not to be had', async () => {
  expect(await nodesReadWhole(({ kind }) => (kind === 'ReplicaSet' ? 'forbidden' : 'read'))).toEqual(DRAINED);
});
