import { expect, test } from '@jest/globals';
import { Table } from '../../src/model/table.js';

const NAMES = Array.from({ length: 40 }, (_, index) => `p${index}`);
const version = (name, step) => ({ kind: 'Pod', metadata: { name, namespace: 'shop', uid: `${step}` } });

test('every version of a table keeps its contents, whichever is changed next', () => {
  let state = 1;
  const below = (limit) => (state = (state * 48_271) % 2_147_483_647) % limit;
  const first = NAMES.slice(0, 20).map((name) => version(name, 0));
  const versions = [{ table: Table.of(first), expected: new Map(first.map((one) => [one.metadata.name, one])) }];
  for (let step = 1; step < 600; step++) {
    const { table, expected } = below(8) > 0 ? versions.at(-1) : versions[below(versions.length)];
    const [object, isPut, next] = [version(NAMES[below(NAMES.length)], step), below(3) > 0, new Map(expected)];
    if (isPut) next.set(object.metadata.name, object);
    else next.delete(object.metadata.name);
    versions.push({ table: isPut ? table.with([object], []) : table.with([], [object]), expected: next });
  }
  for (const { table, expected } of versions) {
    expect(NAMES.map((name) => table.get(name, 'shop'))).toEqual(NAMES.map((name) => expected.get(name)));
    expect(table.list().length).toBe(expected.size);
  }
});
