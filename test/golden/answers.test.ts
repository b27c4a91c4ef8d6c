// The whole answer for every fixture, as text and as JSON. `UPDATE_GOLDEN=1` rewrites them: read the difference.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, test } from '@jest/globals';
import { exitCodeOf, render } from '../../src/library/index.js';
import { ask, pathOf, QUESTIONS } from './questions.js';

function expectGolden(file, actual) {
  const path = pathOf(`answers/${file}`);
  const portable = actual.replaceAll(pathOf('.'), '');
  if (process.env.UPDATE_GOLDEN) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, portable);
  }
  expect(portable).toBe(readFileSync(path, 'utf8'));
}

test.each(QUESTIONS)('$name', async ({ name, options }) => {
  const [summary, whole] = [await ask({ ...options, shown: 'summary' }), await ask(options)];
  expectGolden(`${name}.txt`, `${render(summary, { width: 100 })}\n[exit ${exitCodeOf(summary)}]\n`);
  expectGolden(`${name}.json`, render(whole, { format: 'json' }));
});
