import { expect, jest, test } from '@jest/globals';
import { definedCauses } from '../../scripts/lib/cause-entries.js';
import { defineCauses } from '../../src/explain/finding.js';
import { allCauses } from '../../src/explain/registry.js';

test('every cause is defined once, and is in the registry', () => {
  expect([...allCauses().keys()].sort()).toEqual(
    definedCauses()
      .map(([code]) => code)
      .sort(),
  );
});

const { Example } = defineCauses('scheduling', { Example: { newNodeHelps: true } });

test('a finding has the code and traits of its cause, and its headline as its message', () => {
  expect(
    Example({ culprit: 'Node/a', headline: 'it is an example', evidence: [false, 'So it is.', ''] }),
  ).toMatchObject({
    code: 'Example',
    traits: { newNodeHelps: true },
    message: 'It is an example.',
    evidence: ['So it is.'],
  });
});

test('text is computed only when it is read, and once for a finding and its copies', () => {
  const evidence = jest.fn(() => ['First.']);
  const finding = Example({ culprit: 'Node/a', headline: 'it is an example', evidence });
  const copy = finding.with({ waitHelps: true }).adding({ evidence: ['Second.'] });
  expect([copy.headline, copy.waitHelps, finding.waitHelps]).toEqual(['it is an example', true, undefined]);
  expect(evidence).not.toHaveBeenCalled();
  expect([finding.evidence, copy.evidence]).toEqual([['First.'], ['First.', 'Second.']]);
  expect(evidence).toHaveBeenCalledTimes(1);
});
