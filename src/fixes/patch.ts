// JSON patches: applied to the snapshot for the proof, and handed to kubectl as they are.
import jsonPatch, { type Operation } from 'fast-json-patch';

export type Patch = readonly Operation[];
export type Path = readonly (string | number)[];

const pointer = (path: Path): string => path.map((part) => `/${jsonPatch.escapePathComponent(String(part))}`).join('');

const valueAt = (document: unknown, path: Path): unknown =>
  path.reduce(
    (parent, part) =>
      typeof parent === 'object' && parent !== null && Object.hasOwn(parent, part)
        ? (parent as Record<string, unknown>)[part]
        : undefined,
    document,
  );

/** Sets a field, making whichever of its parents are missing. */
export function setAt(document: unknown, path: Path, value: unknown): Operation {
  const [parent, field] = [path.slice(0, -1), path.at(-1) ?? ''];
  if (valueAt(document, parent) === undefined) return setAt(document, parent, { [field]: value });
  return { op: valueAt(document, path) === undefined ? 'add' : 'replace', path: pointer(path), value };
}

export const appendAt = (document: unknown, path: Path, item: unknown): Operation =>
  valueAt(document, path) === undefined
    ? setAt(document, path, [item])
    : { op: 'add', path: pointer([...path, '-']), value: item };

export const removeAt = (path: Path): Operation => ({ op: 'remove', path: pointer(path) });

/** Removes a field that may not be there. */
export const removeIfSet = (document: unknown, path: Path): Operation[] =>
  valueAt(document, path) === undefined ? [] : [removeAt(path)];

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
