// How a patch is written so that it is safe to paste late or twice: with tests of what it expects, or in a shorter form.
import type { Operation } from 'fast-json-patch';
import { groupBy, isMapping, unique, uniqueBy, valueAt, type Path } from '../../model/collections.js';
import { isWorkloadKind } from '../../model/kinds.js';
import type { KubeObject } from '../../model/kube/index.js';
import { difference, fingerprint, isUnset, patched, pathOf, pointer, type Patch } from '../../model/patch.js';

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
    .filter(
      (item) => Array.isArray(valueAt(document, ...item.slice(0, -1))) && valueAt(document, ...item) !== undefined,
    );
  return items.flatMap((item) => {
    const name = valueAt(document, ...item, 'name');
    if (name !== undefined) return [test([...item, 'name'], name)];
    return item === items.at(-1) ? stringTests(valueAt(document, ...item), item).slice(0, MOST_FIELDS_TESTED) : [];
  });
}

/** A new list would overwrite one that was added since, and an appended item would be there twice. */
function listTests(document: unknown, operation: Operation): Operation[] {
  const path = pathOf(operation.path);
  if (operation.op !== 'add') return [];
  if (path.at(-1) !== '-') return Array.isArray(operation.value) && isUnset(document, path) ? [test(path, null)] : [];
  const list = valueAt(document, ...path.slice(0, -1));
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

const isNamedList = (value: unknown): value is Readonly<Record<string, unknown>>[] =>
  Array.isArray(value) && value.every((item) => isMapping(item) && 'name' in item);

/** Admission adds these to a pod, so they do not belong in its source. */
const isDefaultToleration = (item: unknown): boolean =>
  isMapping(item) && item.tolerationSeconds === 300 && String(item.key).startsWith('node.kubernetes.io/');

/** What differs: `null` for a removed field, changed items of a list of named things, and any other list whole. */
export function mergePatch(before: unknown, after: unknown): unknown {
  if (fingerprint(before) === fingerprint(after)) return undefined;
  if (isMapping(before) && isMapping(after)) {
    const fields = Object.keys({ ...before, ...after }).map(
      (key) => [key, mergePatch(before[key], after[key])] as const,
    );
    return Object.fromEntries(fields.filter(([, changed]) => changed !== undefined));
  }
  if (isNamedList(before) && isNamedList(after) && before.length === after.length) {
    return after.flatMap((item, index) => {
      const changed = mergePatch(before[index], item);
      return isMapping(changed) ? { name: item.name, ...changed } : [];
    });
  }
  return Array.isArray(after) ? after.filter((item) => !isDefaultToleration(item)) : (after ?? null);
}

/** Containers are merged by name. Any other list is merged by a key that may differ, or replaced unseen. */
const IN_OTHER_LIST = /(?<!\/containers|\/initContainers)\/\d+\//;
const WHOLE_ITEM = /\/\d+$/;
const AMOUNT = /^(.*\/containers\/\d+)\/resources\/(requests|limits)\/([\w-]+)$/;

const isMergeable = (change: Patch[number]): boolean =>
  !IN_OTHER_LIST.test(change.path) && !('value' in change && JSON.stringify(change.value).includes('['));

/** The arguments of `kubectl set resources`, if all that changes is amounts of one container. */
function resourceArgs(object: KubeObject, changes: Patch): string[] | undefined {
  const amounts = changes.flatMap((change) => {
    const [, container = '', side, resource = ''] = AMOUNT.exec(change.path) ?? [];
    const value: unknown = 'value' in change && change.value;
    // To this command, 0 means to remove.
    return side && typeof value === 'string' && value !== '0'
      ? { container, side, amount: `${resource}=${value}` }
      : [];
  });
  const [container, another] = unique(amounts.map((each) => each.container));
  if (!container || another || amounts.length < changes.length || object.kind === 'CronJob') return undefined;
  const sides = [...groupBy(amounts, ({ side }) => side)];
  const name = String(valueAt(object, ...pathOf(container), 'name'));
  return [`--containers=${name}`, ...sides.map(([side, all]) => `--${side}=${all.map(({ amount }) => amount).join()}`)];
}

/** kubectl's verb and what follows the object's name. Only a workload's patches have a shorter form. */
export function shortPatch(object: KubeObject, patch: Patch): [verb: string, ...args: string[]] | undefined {
  if (!isWorkloadKind(object.kind)) return undefined;
  const after = patched(object, patch);
  const changes = difference(object, after);
  if (changes.length === 0 || !changes.every(isMergeable)) return undefined;
  if ([...patch, ...changes].some(({ path }) => WHOLE_ITEM.test(path))) return undefined;
  const resources = resourceArgs(object, changes);
  return resources ? ['set resources', ...resources] : ['patch', '-p', JSON.stringify(mergePatch(object, after))];
}
