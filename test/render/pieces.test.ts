import { expect, test } from '@jest/globals';
import { dump } from 'js-yaml';
import { renderInPieces } from '../../src/render/index.js';

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const nodes = times(900, (index) => ({ name: `n${index}`, blockers: [], unchecked: [] }));
const pods = times(7, (index) => ({ name: `p${index}`, summary: 'two\nlines\n', nodes }));
const report = { time: '2026-03-02T10:00:00Z', pods, groups: [{ pods: ['p0'] }], unread: [] };

test.each([
  [{ format: 'json' }, `${JSON.stringify(report, undefined, 2)}\n`],
  [{ format: 'json', streaming: true }, `${JSON.stringify(report)}\n`],
  [{ format: 'yaml' }, dump(report, { lineWidth: -1, noRefs: true })],
])('a large report comes in pieces that make up the whole: %j', (options, whole) => {
  const pieces = [...renderInPieces(report, options)];
  expect(pieces.length).toBeGreaterThan(2);
  expect(pieces.join('')).toBe(whole);
});
