// A JSON patch goes by position. Pasted late or twice it would hit another item, so it first tests what it expects.
import { join } from 'shlex';
import type { Operation } from 'fast-json-patch';
import { uniqueBy } from '../../model/collections.js';
import { isUnset, patched, pathOf, pointer, valueAt, type Patch, type Path } from '../../model/patch.js';

const MOST_FIELDS_TESTED = 3;
const LONGEST_LIST_TESTED = 200;

const test = (path: Path, value: unknown): Operation => ({ op: 'test', path: pointer(path), value });

/** Tests of single strings: the API server adds defaults that would fail the test of a whole item. */
function stringTests(value: unknown, path: Path): Operation[] {
  if (typeof value === 'string') return value ? [test(path, value)] : [];
  const entries = typeof value === 'object' && value !== null ? Object.entries(value) : [];
  return entries.flatMap(([key, inner]) => stringTests(inner, [...path, key]));
}

function itemTests(document: unknown, path: Path): Operation[] {
  const items = path
    .map((_, depth) => path.slice(0, depth + 1))
    .filter((item) => Array.isArray(valueAt(document, item.slice(0, -1))) && valueAt(document, item) !== undefined);
  return items.flatMap((item) => {
    const name = valueAt(document, [...item, 'name']);
    if (name !== undefined) return [test([...item, 'name'], name)];
    return item === items.at(-1) ? stringTests(valueAt(document, item), item).slice(0, MOST_FIELDS_TESTED) : [];
  });
}

/** A new list would overwrite one that was added since, and an appended item would be there twice. */
function listTests(document: unknown, operation: Operation): Operation[] {
  const path = pathOf(operation.path);
  if (operation.op !== 'add') return [];
  if (path.at(-1) !== '-') return Array.isArray(operation.value) && isUnset(document, path) ? [test(path, null)] : [];
  const list = valueAt(document, path.slice(0, -1));
  return JSON.stringify(list).length <= LONGEST_LIST_TESTED ? [test(path.slice(0, -1), list)] : [];
}

export function guarded(document: unknown, patch: Patch): Operation[] {
  const operations = patch.flatMap((operation, done) => {
    const found = patched(document, patch.slice(0, done));
    const tests = [...itemTests(found, pathOf(operation.path)), ...listTests(found, operation)];
    return [...tests, operation];
  });
  return uniqueBy(operations, (operation) => (operation.op === 'test' ? JSON.stringify(operation) : operation));
}
