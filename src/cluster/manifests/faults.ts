// How a rule of the API server is written down, and the rules for names, labels and numbers.
import { maskCredentials } from '../../model/credentials.js';
import type { Labels } from '../../model/kube/index.js';
import type { FieldPath } from '../../model/kube/values.js';

/** Why the API server would refuse an object. */
export interface Fault {
  path: FieldPath;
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

export const fieldAt = (value: unknown, path: FieldPath): unknown =>
  path.reduce((parent, key) => (parent as Record<string | number, unknown> | null | undefined)?.[key], value);

export function faultsBy(rule: unknown, value: unknown, parent?: unknown, path: FieldPath = []): Fault[] {
  if (!rule) return [];
  if (typeof rule === 'string') return [{ path, problem: rule }];
  if (Array.isArray(rule)) return rule.flatMap((one) => faultsBy(one, value, parent, path));
  if (typeof rule === 'function') return faultsBy(Reflect.apply(rule, null, [value, parent]), value, parent, path);
  const fields = rule instanceof Map ? [...(rule as Map<string | number, unknown>)] : Object.entries(rule);
  return fields.flatMap(([key, inner]) => faultsBy(inner, fieldAt(value, [key]), value, [...path, key]));
}

/** A rule for each item of a list. */
export const eachItem = <T>(items: readonly T[] = [], ruleFor: (item: T, index: number) => Rule<T>) =>
  new Map(items.map((item, index) => [index, ruleFor(item, index)]));

/** A rule for each entry of a mapping. */
export const eachEntry = <T>(entries: Readonly<Record<string, T>> = {}, ruleFor: (key: string, value: T) => Rule<T>) =>
  new Map(Object.entries(entries).map(([key, value]) => [key, ruleFor(key, value)]));

export const quoted = (value: unknown): string => maskCredentials(JSON.stringify(value)).slice(0, 80);

/** An empty value passes: `filled` is for that. */
const syntax = (pattern: string, demand: string) => {
  const whole = new RegExp(`^(${pattern})$`);
  return (value?: string) => value && !whole.test(value) && `must ${demand}, but is ${quoted(value)}`;
};

const LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
const SUBDOMAIN = `${LABEL}(\\.${LABEL})*`;
const VALUE = '[A-Za-z0-9]([-\\w.]{0,61}[A-Za-z0-9])?';
const ENDS = 'and start and end with a letter or digit';

export const dnsLabel = syntax(
  `(?=.{1,63}$)${LABEL}`,
  `have at most 63 lower-case letters, digits and dashes, ${ENDS}`,
);
export const subdomain = syntax(
  `(?=.{1,253}$)${SUBDOMAIN}`,
  `have at most 253 lower-case letters, digits, dashes and dots, ${ENDS}`,
);
export const labelValue = syntax(VALUE, `have at most 63 letters, digits, dashes, underscores and dots, ${ENDS}`);
export const labelKey = syntax(`((?=[^/]{1,253}/)${SUBDOMAIN}/)?${VALUE}`, 'be a key such as app or example.com/tier');
export const dataKey = syntax('[-\\w.]{1,253}', 'have only letters, digits, dashes, underscores and dots');
export const portName = syntax(
  '(?=.{1,15}$)(?=.*[a-z])[a-z0-9]+(-[a-z0-9]+)*',
  'have at most 15 lower-case letters, digits and dashes, with a letter among them',
);

export const validLabels = (labels?: Labels) => eachEntry(labels, (key) => [labelKey(key || ' '), labelValue]);

export const given = (value: unknown) => !value && 'is missing';
export const filled = (value?: { length: number }) => given(value) || (!value?.length && 'must not be empty');
export const notNegative = (value: unknown) => Number.parseFloat(String(value)) < 0 && 'must not be negative';

export const between = (low: number, high: number) => (value?: number) =>
  value !== undefined && (value < low || value > high) && `must be from ${low} to ${high}, but is ${value}`;

/** No two items may have the same value in this field, nor one that an item of `earlier` has. */
export function usedOnce<T>(field: keyof T & string, items: readonly T[] = [], earlier: readonly T[] = []) {
  const values = [...earlier, ...items].map((item) => item[field]);
  const isRepeated = (item: T, index: number): boolean => values.indexOf(item[field]) < earlier.length + index;
  return new Map(items.map((item, index) => [index, { [field]: isRepeated(item, index) && 'is used twice' }]));
}
