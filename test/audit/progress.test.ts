import { expect, test } from '@jest/globals';
import { surveyAudit } from '../../src/diagnose/audit.js';
import { FakeSource } from '../diagnose/fake-source.js';
import { running } from '../drain/support.js';
import { zoned } from './support.js';

async function messagesOf(objects) {
  const said = [];
  const progress = (text) => said.push(text);
  await surveyAudit({ targets: [], spelling: { connectionArgs: [] }, progress }, new FakeSource(objects));
  return said;
}

test('an audit counts its losses, and says which it has come to', async () => {
  const said = await messagesOf([...zoned(['a1', 'b1']), ...running('web', '1', ['a1', 'b1'])]);
  expect(said).toEqual(['Looking at 5 losses', ...[1, 2, 3, 4, 5].map((at) => `Replaying loss ${at} of 5`)]);
});

test('it goes on speaking while it searches for remedies', async () => {
  const said = await messagesOf([...zoned(['a1', 'b1']), ...running('web', '3', ['a1', 'b1'])]);
  const later = said.slice(said.indexOf('Replaying loss 5 of 5') + 1);
  expect(later.length).toBeGreaterThan(1);
  expect(new Set(later)).toEqual(new Set(['Searching for causes and remedies']));
});
