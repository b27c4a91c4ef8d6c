import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { ROOT } from '../scripts/lib/paths.js';
import { groupBy } from '../src/model/collections.js';

const DECLARATION = /^(?:export )?(?:abstract )?(?:interface|type|class) (\w+)/gm;

test('a type name has one meaning in all of src', () => {
  const declared = readdirSync(join(ROOT, 'src'), { recursive: true })
    .filter((file) => file.endsWith('.ts'))
    .flatMap((file) =>
      [...readFileSync(join(ROOT, 'src', file), 'utf8').matchAll(DECLARATION)].map(([, name]) => ({ name, file })),
    );
  expect(declared.length).toBeGreaterThan(300);
  expect([...groupBy(declared, ({ name }) => name).values()].filter((places) => places.length > 1)).toEqual([]);
});
