// How a rule of the API server is written down.
import { valueAt, type Path } from '../../model/collections.js';
import { maskCredentials } from '../../model/credentials.js';

/** Why the API server would refuse an object. */
export interface Fault {
  path: Path;
  /** Reads on from the field's name. */
  problem: string;
}

/**
 * What a value is held to. Text says what is wrong with it, and nothing or false that it is sound. A function decides
 * which rule applies, a list holds several, and a mapping has rules for the value's fields, present or not.
 */
export type Rule<Value, Parent = unknown> =
  | string
  | false
  | 0
  | undefined
  | ((value: Value, parent: Parent) => Rule<Value, Parent>)
  | readonly Rule<Value, Parent>[]
  | Map<string | number, unknown>
  | FieldRules<NonNullable<Value>>;

type FieldRules<T> = T extends object ? { [K in keyof T]?: Rule<T[K], T> } : never;

export function faultsBy(rule: unknown, value: unknown, parent?: unknown, path: Path = []): Fault[] {
  if (!rule) return [];
  if (typeof rule === 'string') return [{ path, problem: rule }];
  if (Array.isArray(rule)) return rule.flatMap((one) => faultsBy(one, value, parent, path));
  if (typeof rule === 'function') return faultsBy(Reflect.apply(rule, null, [value, parent]), value, parent, path);
  const fields = rule instanceof Map ? [...(rule as Map<string | number, unknown>)] : Object.entries(rule);
  return fields.flatMap(([key, inner]) => faultsBy(inner, valueAt(value, key), value, [...path, key]));
}

/** A rule for each item of a list. */
export const eachItem = <T>(items: readonly T[] = [], ruleFor: (item: T, index: number) => Rule<T>) =>
  new Map(items.map((item, index) => [index, ruleFor(item, index)]));

/** A rule for each entry of a mapping. */
export const eachEntry = <T>(entries: Readonly<Record<string, T>> = {}, ruleFor: (key: string, value: T) => Rule<T>) =>
  new Map(Object.entries(entries).map(([key, value]) => [key, ruleFor(key, value)]));

export const quoted = (value: unknown): string => maskCredentials(JSON.stringify(value)).slice(0, 80);

export const given = (value: unknown) => !value && 'is missing';
