import { expect, test } from '@jest/globals';
import { parseSelector } from '../../src/diagnose/query.js';
import { UsageFailure } from '../../src/model/failure.js';
import { meetsLabels } from '../../src/model/selectors.js';

const labels = { app: 'web', 'example.com/tier': 'api', rank: '3', empty: '' };

test.each([
  ['app=web', true],
  ['app == web', true],
  ['app!=web', false],
  ['other!=web', true],
  ['app', true],
  ['!app', false],
  ['empty=', true],
  ['rank>2,rank<4', true],
  ['example.com/tier in (batch, api),app notin (db,cache),!canary', true],
  ['app in (db),rank', false],
])('%s selects the pod: %s', (text, selected) => {
  expect(parseSelector(text).requirements.every((one) => meetsLabels(one, labels))).toBe(selected);
});

test.each(['app=web,', '=web', 'app in web', 'app in (web', 'app=a b', 'app: web'])('%s is refused', (text) => {
  expect(() => parseSelector(text)).toThrow(UsageFailure);
});
