import { expect, jest, test } from '@jest/globals';
import { causeEntries } from '../../scripts/lib/cause-entries.js';
import { defineCauses, detectAll } from '../../src/explain/finding.js';
import { unique } from '../../src/model/collections.js';

test('every cause is defined once', () => {
  const codes = causeEntries().map(({ code }) => code);
  expect(codes).toEqual(unique(codes));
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

test("a finding has its cause's usual facts unless it gives its own, and a lone item stands for a list", () => {
  const { Held } = defineCauses('scheduling', { Held: { holdsPod: true, waitHelps: null } });
  const details = { culprit: 'Node/a', headline: 'it is held', evidence: 'So it is.', advice: { title: 'wait' } };
  expect(Held(details)).toMatchObject({ waitHelps: null, evidence: ['So it is.'], advice: [{ title: 'wait' }] });
  expect(Held({ ...details, waitHelps: true })).toMatchObject({ holdsPod: true, waitHelps: true });
});

test('a stage passes on what its detectors have found, be that nothing, one finding or several', () => {
  const found = (headline: string) => Example({ culprit: 'Node/a', headline });
  const stage = [() => undefined, () => found('one'), { detect: (_, earlier) => [found(`after ${earlier.length}`)] }];
  expect(detectAll(stage, {}).map(({ headline }) => headline)).toEqual(['one', 'after 1']);
});
