/** `Map.groupBy`, which Node 20 lacks. Groups keep the order of their first items. */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, [T, ...T[]]> {
  const groups = new Map<K, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** `flat`, which V8 runs several times slower than this. */
export function flatten<T>(lists: Iterable<readonly T[]>): T[] {
  const all: T[] = [];
  for (const list of lists) for (const item of list) all.push(item);
  return all;
}

export const unique = <T>(items: Iterable<T>): T[] => [...new Set(items)];

/** The first item of each key. */
export const uniqueBy = <T>(items: Iterable<T>, keyOf: (item: T) => unknown): T[] =>
  Array.from(groupBy(items, keyOf).values(), ([first]) => first);

export const findNamed = <T extends { name: string }>(items: readonly T[] | undefined, name: string): T | undefined =>
  items?.find((item) => item.name === name);

type SortKey = string | number | bigint;

/** Orders by code point, so that output is the same in every locale. */
export const compare = (a: SortKey, b: SortKey): number => (a < b ? -1 : a > b ? 1 : 0);

/** A stable sort, ascending by the first key, then the next. Keys are computed once an item. */
export function sortBy<T>(items: Iterable<T>, ...keysOf: ((item: T) => SortKey)[]): T[] {
  const all = [...items];
  const columns = keysOf.map((keyOf) => all.map((item) => keyOf(item)));
  const positions = all.map((_, position) => position);
  positions.sort((a, b) => {
    for (const keys of columns) {
      const order = compare(keys[a] ?? 0, keys[b] ?? 0);
      if (order !== 0) return order;
    }
    return 0;
  });
  return positions.map((position) => all[position] as T);
}

export function sumOf<T>(items: Iterable<T>, amountOf: (item: T) => number): number {
  let sum = 0;
  for (const item of items) sum += amountOf(item);
  return sum;
}

/** A report leaves an empty list out. */
export const unlessEmpty = <T>(items: T[]): T[] | undefined => (items.length > 0 ? items : undefined);

export const isDefined = <T>(value: T | undefined): value is T => value !== undefined;

/** A record's own entry: a label or resource may be called `constructor`. */
export const own = <T>(record: Readonly<Record<string, T>> | undefined, key: string): T | undefined =>
  record !== undefined && Object.hasOwn(record, key) ? record[key] : undefined;

/** Caches a function of an immutable object for as long as that object lives. */
export function memoize<K extends object, V>(compute: (key: K) => V, cache = new WeakMap<K, V>()): (key: K) => V {
  return (key) => {
    let value = cache.get(key);
    if (value === undefined) cache.set(key, (value = compute(key)));
    return value;
  };
}

/** The same for a function of a name or the like. Where the keys may be many, it forgets them all once it holds `most`. */
export function memoizeByValue<K, V>(compute: (item: K) => V, keyOf = (item: K): unknown => item, most = Infinity) {
  const cache = new Map<unknown, V>();
  return (item: K): V => {
    const key = keyOf(item);
    let value = cache.get(key);
    if (value !== undefined || cache.has(key)) return value as V;
    if (cache.size >= most) cache.clear();
    cache.set(key, (value = compute(item)));
    return value;
  };
}

export const isNonEmpty = <T>(items: readonly T[]): items is readonly [T, ...T[]] => items.length > 0;

/** A list in which `condition && item` stands for an item that may be left out. */
export type Sparse<T> = readonly (T | false | '' | undefined)[];

/** Nothing, one item, or such a list. */
export type Some<T> = Sparse<T> | Sparse<T>[number];

export const present = <T>(items: Some<T>): T[] => (Array.isArray(items) ? items : [items]).filter(Boolean) as T[];

export const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const isNullish = (value: unknown): value is null | undefined => value === null || value === undefined;

export type Path = readonly (string | number)[];

/** What lies at a path in data of unknown shape. */
export function valueAt(value: unknown, ...path: Path): unknown {
  for (const key of path)
    value = typeof value === 'object' && value ? own(value as Record<string, unknown>, String(key)) : undefined;
  return value;
}

export const itemsAt = (value: unknown, ...path: string[]): unknown[] => {
  const items = valueAt(value, ...path);
  return Array.isArray(items) ? items : [];
};

export const textAt = (value: unknown, ...path: string[]): string => {
  const found = valueAt(value, ...path);
  return typeof found === 'string' ? found : '';
};
