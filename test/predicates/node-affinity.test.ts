import { expect, test } from '@jest/globals';
import { replay } from '../../src/predicates/index.js';
import { node, pod, REQUIRED, snapshotOf } from '../support/builders.js';
import { PASSES, ruleTable } from './outcomes.js';

const NO_TERM = ['noTermMatches'];
const NODES = [node('a', { labels: { disk: 'ssd', cores: '16', spare: '' } })];
const terms = (...nodeSelectorTerms) => ({ affinity: { nodeAffinity: { [REQUIRED]: { nodeSelectorTerms } } } });
const label = (key, operator, ...values) => ({ matchExpressions: [{ key, operator, values }] });
const named = (name, operator = 'In') => ({ matchFields: [{ key: 'metadata.name', operator, values: [name] }] });

ruleTable('NodeAffinity', NODES, [
  ['a selector that matches', { nodeSelector: { disk: 'ssd', spare: '' } }, [], PASSES],
  [
    'each key that does not is listed',
    { nodeSelector: { disk: 'hdd', gpu: '' } },
    [],
    ['selectorMismatch', 'selectorMismatch'],
  ],
  [
    'selector and affinity must both hold',
    { nodeSelector: { gpu: 'yes' }, ...terms(named('b')) },
    [],
    ['selectorMismatch', ...NO_TERM],
  ],
  ['terms are ORed', terms(label('disk', 'In', 'hdd'), label('disk', 'Exists')), [], PASSES],
  ['labels and fields are ANDed', terms({ ...label('disk', 'Exists'), ...named('a', 'NotIn') }), [], NO_TERM],
  ['an empty term matches no node', terms({}), [], NO_TERM],
  ['NotIn holds for an absent key', terms(label('gpu', 'NotIn', 'yes')), [], PASSES],
  ['Gt compares numbers, not text', terms(label('cores', 'Gt', '8')), [], PASSES],
  ['and is strict', terms(label('cores', 'Gt', '16')), [], NO_TERM],
  ['a term that cannot be parsed leaves the others', terms(label('cores', 'Lt', 'many'), named('a')), [], PASSES],
  ['a named node that is gone is ignored', terms(named('a'), named('gone')), [], PASSES, { version: 'v1.29.5' }],
  ['but used to fail the attempt', terms(named('a'), named('gone')), [], ['namedNodeMissing'], { version: 'v1.29.4' }],
  ['unless some term names no node', terms(label('disk', 'Exists'), named('gone')), [], PASSES, { version: 'v1.29.4' }],
]);

test('says what each term lacks', () => {
  const subject = pod('web', terms({ ...label('disk', 'Exists'), ...named('b') }, {}));
  const [{ blockers }] = replay(subject, snapshotOf(NODES));
  const requirement = named('b').matchFields[0];
  expect(blockers).toEqual([
    { rule: 'NodeAffinity', reason: 'noTermMatches', terms: [[{ requirement, list: 'matchFields', index: 0 }], []] },
  ]);
});
