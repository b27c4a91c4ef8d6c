// The building blocks of the schemas. A file's scalars arrive as they were written, so numbers and flags take text too.
import * as v from 'valibot';
import { maskCredentials } from '../credentials.js';
import { parseQuantity } from '../quantity.js';

export type Schema<T> = v.GenericSchema<unknown, T>;

export type Output<S extends Schema<unknown>> = v.InferOutput<S>;

export const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** What lies at a path in data of unknown shape. */
export const valueAt = (value: unknown, ...path: string[]): unknown =>
  path.reduce((parent, key) => (isMapping(parent) ? parent[key] : undefined), value);

export const itemsAt = (value: unknown, ...path: string[]): unknown[] => {
  const items = valueAt(value, ...path);
  return Array.isArray(items) ? items : [];
};

export const textAt = (value: unknown, ...path: string[]): string => {
  const found = valueAt(value, ...path);
  return typeof found === 'string' ? found : '';
};

const isNullish = (value: unknown): boolean => value === null || value === undefined;

function describe(value: unknown): string {
  if (isNullish(value)) return 'empty';
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'a mapping';
  return JSON.stringify(typeof value === 'string' ? maskCredentials(value) : value).slice(0, 60);
}

const mustBe =
  (expected: string) =>
  ({ input }: { input: unknown }): string =>
    `must be ${expected}, but is ${describe(input)}`;

/** `convert` returns undefined for a value that it cannot take. */
function scalar<T>(expected: string, convert: (written: string) => T | undefined): Schema<T> {
  return v.pipe(
    v.unknown(),
    v.rawTransform(({ dataset: { value }, addIssue, NEVER }) => {
      const isScalar = typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
      const converted = isScalar ? convert(String(value)) : undefined;
      if (converted === undefined) addIssue({ message: mustBe(expected) });
      return converted ?? NEVER;
    }),
  );
}

const toInteger = (written: string): number | undefined =>
  written.trim() !== '' && Number.isInteger(Number(written)) ? Number(written) : undefined;

/** YAML 1.1's spellings, which kubectl follows. */
export const toFlag = (written: string): boolean | undefined =>
  /^(true|yes|on|y)$/i.test(written) ? true : /^(false|no|off|n)$/i.test(written) ? false : undefined;

function toTimestamp(written: string): string | undefined {
  const match = /^(\d{4}-\d\d-\d\d)(?:[Tt ](\d\d:\d\d:\d\d(?:\.\d+)?) ?(?:[Zz]|\+00:?00|([+-]\d\d:\d\d))?)?$/.exec(
    written,
  );
  if (!match) return undefined;
  const [, day = '', time = '00:00:00', zone = 'Z'] = match;
  const timestamp = `${day}T${time}${zone}`;
  if (Number.isNaN(Date.parse(timestamp))) return undefined;
  return timestamp === written ? written : timestamp;
}

/** Not masked, and so only for what is evaluated or compared, where `token=a` is a selector. */
export const verbatim: Schema<string> = v.union([v.string(), scalar('text', (written) => written)], mustBe('text'));
/** Masked. Text that needs no mask takes the first way, which is faster. */
export const text: Schema<string> = v.union(
  [
    v.custom<string>((value) => typeof value === 'string' && maskCredentials(value) === value),
    scalar('text', maskCredentials),
  ],
  mustBe('text'),
);
export const integer = scalar('a whole number', toInteger);
export const flag = scalar('true or false', toFlag);
export const timestamp = scalar('a time such as 2026-03-02T10:00:00Z', toTimestamp);
export const quantity = scalar('a quantity such as 500m or 2Gi', (written) =>
  parseQuantity(written) === undefined ? undefined : written.trim(),
);
export const integerOrPercent = scalar<number | string>('a whole number or a percentage', (written) =>
  /^\d+%$/.test(written) ? written : toInteger(written),
);
/** Unquoted, `True` is a boolean to most YAML tools, which then write it as `true`. */
export const conditionStatus = scalar('text', (written) =>
  written === 'true' ? 'True' : written === 'false' ? 'False' : maskCredentials(written),
);

/** Go reads a null in a map or list of strings as the empty string. */
const textOrEmpty = v.nullish(text, '');

export const list = <T>(item: Schema<T>): Schema<readonly T[]> => v.array(item, mustBe('a list'));
export const texts = list(textOrEmpty);

/** valibot's own objects and records would take a list too. */
const anyMapping = v.custom<Record<string, unknown>>(isMapping, mustBe('a mapping'));

function withoutNulls<T>(entries: Iterable<readonly [string, T | null | undefined]>): Record<string, T> {
  let kept: Record<string, T> = {};
  for (const [key, value] of entries) {
    if (value === null || value === undefined) continue;
    // Assignment is much faster than `Object.fromEntries`, but would take this one key for the prototype.
    if (key === '__proto__') kept = { ...kept, [key]: value };
    else kept[key] = value;
  }
  return kept;
}

/** By way of a Map, since valibot's records drop keys such as `prototype`, which are valid labels. */
export const record = <T>(
  value: Schema<T | null | undefined>,
  keeps: (key: string) => boolean = () => true,
): Schema<Readonly<Record<string, T>>> =>
  v.pipe(
    anyMapping,
    v.transform((input) => {
      const entries = new Map<string, unknown>();
      for (const key of Object.keys(input)) if (keeps(key)) entries.set(key, input[key]);
      return entries;
    }),
    v.map(v.string(), value),
    v.transform((entries) => withoutNulls(entries)),
  );

export const labels = record(textOrEmpty);
export const quantities = record(v.nullish(quantity));

interface RequiredField<T> {
  required: Schema<T>;
}
type Fields = Record<string, Schema<unknown> | RequiredField<unknown>>;
type ValueOf<F> = F extends RequiredField<infer T> ? T : F extends Schema<unknown> ? Output<F> : never;

/** An intersection as one object type, which is how an editor then shows it. */
export type Merged<T> = { [K in keyof T]: T[K] };

type MappingOf<F extends Fields> = Merged<
  { [K in keyof F as F[K] extends RequiredField<unknown> ? K : never]: ValueOf<F[K]> } & {
    [K in keyof F as F[K] extends RequiredField<unknown> ? never : K]?: ValueOf<F[K]>;
  }
>;

export const required = <T>(schema: Schema<T>): RequiredField<T> => ({ required: schema });

/** Keeps these fields and drops all others. A field is optional unless it is `required`, and then null is absent. */
export function mapping<F extends Fields>(fields: F): Schema<MappingOf<F>> {
  const entries = Object.entries(fields).map(
    ([key, field]) => [key, 'required' in field ? field.required : v.nullish(field)] as const,
  );
  return v.pipe(
    anyMapping,
    v.object(Object.fromEntries(entries), 'is missing'),
    v.transform(
      (read) => (Object.values(read).some(isNullish) ? withoutNulls(Object.entries(read)) : read) as MappingOf<F>,
    ),
  );
}

export const mappings = <F extends Fields>(fields: F) => list(mapping(fields));

/** Changes what is written before the schema reads it. */
export const prepared = <T>(change: (written: unknown) => unknown, schema: Schema<T>): Schema<T> =>
  v.pipe(v.unknown(), v.transform(change), schema);

export const mapped = <T, U>(schema: Schema<T>, change: (value: T) => U): Schema<U> =>
  v.pipe(schema, v.transform(change));
