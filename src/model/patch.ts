// JSON patches: applied to the snapshot for the proof, and handed to kubectl as they are.
import jsonPatch, { type Operation } from 'fast-json-patch';
import { isMapping, valueAt, type Path } from './collections.js';

export type Patch = readonly Operation[];

export const pointer = (path: Path): string =>
  path.map((part) => `/${jsonPatch.escapePathComponent(String(part))}`).join('');

export const pathOf = (text: string): string[] =>
  text
    .split('/')
    .slice(1)
    .map((part) => jsonPatch.unescapePathComponent(part));

/** Sets a field, making whichever of its parents are missing. */
export function setAt(document: unknown, path: Path, value: unknown): Operation {
  const [parent, field] = [path.slice(0, -1), path.at(-1) ?? ''];
  if (valueAt(document, ...parent) === undefined) return setAt(document, parent, { [field]: value });
  return { op: valueAt(document, ...path) === undefined ? 'add' : 'replace', path: pointer(path), value };
}

/** The API server stores an empty list as none. */
export const isUnset = (document: unknown, path: Path): boolean => valueAt(document, ...path, 0) === undefined;

export const appendAt = (document: unknown, path: Path, item: unknown): Operation =>
  isUnset(document, path)
    ? ({ ...setAt(document, path, [item]), op: 'add' } as Operation)
    : { op: 'add', path: pointer([...path, '-']), value: item };

export const removeAt = (path: Path): Operation => ({ op: 'remove', path: pointer(path) });

/** Removes a field that may not be there. */
export const removeIfSet = (document: unknown, path: Path): Operation[] =>
  valueAt(document, ...path) === undefined ? [] : [removeAt(path)];

export const renameAt = (parent: Path, from: string, to: string): Operation => ({
  op: 'move',
  from: pointer([...parent, from]),
  path: pointer([...parent, to]),
});

/** The same patch, for a document that holds the patched one at `path`. */
export const under = (path: Path, patch: Patch): Operation[] =>
  patch.map((operation) => ({
    ...operation,
    path: pointer(path) + operation.path,
    ...('from' in operation && { from: pointer(path) + operation.from }),
  }));

const plain = <T>(value: T): T => jsonPatch.deepClone(value) as T;

export const patched = <T>(document: T, patch: Patch): T =>
  patch.length === 0 ? document : jsonPatch.applyPatch(plain(document), plain(patch)).newDocument;

export const difference = (from: object, to: object): Operation[] => jsonPatch.compare(plain(from), plain(to));

function inverseOf(document: unknown, operation: Operation): Operation[] {
  const path = pathOf(operation.path);
  const [parent, value] = [valueAt(document, ...path.slice(0, -1)), valueAt(document, ...path)];
  if (operation.op === 'move') return [{ op: 'move', from: operation.path, path: operation.from }];
  if (operation.op === 'remove') return [{ op: 'add', path: operation.path, value }];
  if (operation.op === 'add' && Array.isArray(parent))
    return [removeAt(path.at(-1) === '-' ? [...path.slice(0, -1), parent.length] : path)];
  return [value === undefined ? removeAt(path) : { op: 'replace', path: operation.path, value }];
}

/** The patch that leads from the patched document back to `document`. */
export const inverse = (document: unknown, patch: Patch): Operation[] =>
  patch.flatMap((operation, done) => inverseOf(patched(document, patch.slice(0, done)), operation)).toReversed();

/** A merge patch: `null` removes a field. With `byName`, as in a strategic one, items that have a name are merged too. */
export function merged(document: unknown, patch: unknown, byName = false): unknown {
  if (byName && Array.isArray(document) && Array.isArray(patch) && patch.every((item) => valueAt(item, 'name'))) {
    const namesake = (list: unknown[], item: unknown): unknown =>
      list.find((other) => valueAt(other, 'name') === valueAt(item, 'name'));
    const kept = document.map((item) => merged(item, namesake(patch, item) ?? {}, byName));
    return [...kept, ...(patch as unknown[]).filter((item) => !namesake(document, item))];
  }
  if (!isMapping(patch)) return patch;
  const changed = Object.entries(patch).map(([key, value]) => [key, merged(valueAt(document, key), value, byName)]);
  const all: object = { ...(isMapping(document) && document), ...Object.fromEntries(changed as [string, unknown][]) };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== null));
}

export const isSame = (a: unknown, b: unknown): boolean => fingerprint(a) === fingerprint(b);

/** JSON that is the same for equal values, whatever the order of their keys. */
export const fingerprint = (value: unknown): string =>
  JSON.stringify([value], (_, inner: unknown) =>
    isMapping(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))) : inner,
  );
