// The building blocks of the schemas. One schema reads JSON and YAML, gives the type, and tells how to decode protobuf.
// Every object of a dump passes here, and plain functions take a fraction of the time of a validation library.
import { isMapping, isNullish, type Path } from '../collections.js';
import { maskCredentials } from '../credentials.js';
import { Failure } from '../failure.js';
import { parseQuantity } from '../quantity.js';

export const spellPath = (path: Path): string =>
  path.map((key, i) => (typeof key === 'number' ? `[${key}]` : i > 0 ? `.${key}` : key)).join('');

/** An object has a field that it cannot have. The path lets a file's reader find the line. */
export class InvalidField extends Failure {
  constructor(
    readonly problem: string,
    readonly path: Path = [],
    subject = '',
  ) {
    super(`${subject}: ${spellPath(path)} ${problem}`);
  }
}

export interface Schema<T = unknown> {
  /** Throws `InvalidField`. What reads as undefined is left out of its mapping or record. */
  read: (written: unknown) => T;
  type: 'text' | 'ownText' | 'integer' | 'flag' | 'timestamp' | 'quantity' | 'unread' | 'list' | 'record' | 'mapping';
  isRequired?: boolean;
  /** Of a list or a record. */
  item?: Schema;
  keepsKey?: (key: string) => boolean;
  /** Of a mapping. */
  fields?: readonly SchemaField[];
  /** Of a mapping: fields that are dropped, once `cluster/objects` has taken its notes from them. */
  noted?: readonly SchemaField[];
  /** Set by `cluster/objects/slim.ts`: whether a value that has been read is kept. */
  keeps?: (value: never) => unknown;
}

export interface SchemaField {
  name: string;
  schema: Schema;
  /** Its number in protobuf, after that of the struct that holds it if JSON writes that inline. */
  numbers: readonly number[];
}

export type Output<S extends Schema> = ReturnType<S['read']>;

function readOr<T, U>({ read }: Schema<T>, written: unknown, otherwise: (fault: InvalidField) => U): T | U {
  try {
    return read(written);
  } catch (error) {
    if (error instanceof InvalidField) return otherwise(error);
    throw error;
  }
}

/** Reads a value, and names `subject` if it is invalid. */
export const validate = <T>(schema: Schema<T>, written: unknown, subject: () => string): T =>
  readOr(schema, written, ({ problem, path }) => {
    throw new InvalidField(problem, path, subject());
  });

function readAt<T>(key: string | number, { read }: Schema<T>, written: unknown): T {
  try {
    return read(written);
  } catch (error) {
    throw error instanceof InvalidField ? new InvalidField(error.problem, [key, ...error.path]) : error;
  }
}

export function refuse(expected: string, written: unknown): never {
  if (written === undefined) throw new InvalidField('is missing');
  const structure = written === null ? 'empty' : Array.isArray(written) ? 'a list' : 'a mapping';
  const shown = JSON.stringify(typeof written === 'string' ? maskCredentials(written) : written).slice(0, 60);
  throw new InvalidField(`must be ${expected}, but is ${typeof written === 'object' ? structure : shown}`);
}

export const required = <T>(schema: Schema<T>) => ({ ...schema, isRequired: true as const });

export const mapped = <T, U>(schema: Schema<T>, change: (value: T, written: unknown) => U): Schema<U> => ({
  ...schema,
  read: (written) => change(schema.read(written), written),
});

/** Changes what is written before the schema reads it. */
export const prepared = <T>(change: (written: unknown) => unknown, schema: Schema<T>): Schema<T> => ({
  ...schema,
  read: (written) => schema.read(change(written)),
});

/** Reads what is invalid as `fallback`. */
export const lenient = <T, U>(schema: Schema<T>, fallback: U): Schema<T | U> => ({
  ...schema,
  read: (written) => readOr(schema, written, () => fallback),
});

/** A file's scalars arrive as they were written, so each takes text. `convert` gives undefined for what it cannot take. */
const scalar = <T>(type: Schema['type'], expected: string, convert: (written: string) => T | undefined): Schema<T> => ({
  type,
  read(written) {
    const isScalar = typeof written === 'string' || typeof written === 'number' || typeof written === 'boolean';
    return (isScalar ? convert(String(written)) : undefined) ?? refuse(expected, written);
  },
});

const toInteger = (written: string): number | undefined =>
  written.trim() !== '' && Number.isInteger(Number(written)) ? Number(written) : undefined;

/** YAML 1.1's spellings, which kubectl follows. */
export const toFlag = (written: string): boolean | undefined =>
  /^(true|yes|on|y)$/i.test(written) ? true : /^(false|no|off|n)$/i.test(written) ? false : undefined;

const TIME = /^(\d{4}-\d\d-\d\d)(?:[Tt ](\d\d:\d\d:\d\d(?:\.\d+)?) ?(?:[Zz]|\+00:?00|([+-]\d\d:\d\d))?)?$/;
const SERVERS_TIME = /^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])T([01]\d|2[0-3])(:[0-5]\d){2}Z$/;

function toTimestamp(written: string): string | undefined {
  if (SERVERS_TIME.test(written)) return written;
  const [, day, time = '00:00:00', zone = 'Z'] = TIME.exec(written) ?? [];
  const timestamp = day && `${day}T${time}${zone}`;
  return timestamp && !Number.isNaN(Date.parse(timestamp)) ? timestamp : undefined;
}

export const timestampOf = (time: number): string => new Date(time).toISOString().replace('.000', '');

export const text = scalar('text', 'text', maskCredentials);
/** Text that is one object's alone, such as its name, and so is not worth remembering while decoding. */
export const ownText = scalar('ownText', 'text', maskCredentials);
/** Not masked, and so only for what is evaluated or compared, where `token=a` is a selector. */
export const verbatim = scalar('text', 'text', (written) => written);
export const integer = scalar('integer', 'a whole number', toInteger);
export const flag = scalar('flag', 'true or false', toFlag);
export const timestamp = scalar('timestamp', 'a time such as 2026-03-02T10:00:00Z', toTimestamp);
export const quantity = scalar('quantity', 'a quantity such as 500m or 2Gi', (written) =>
  parseQuantity(written) === undefined ? undefined : written.trim(),
);
export const integerOrPercent = scalar<number | string>('text', 'a whole number or a percentage', (written) =>
  /^\d+%$/.test(written) ? written : toInteger(written),
);
/** Unquoted, `True` is a boolean to most YAML tools, which then write it as `true`. */
export const conditionStatus = scalar('text', 'text', (written) =>
  written === 'true' ? 'True' : written === 'false' ? 'False' : maskCredentials(written),
);

export const list = <T>(item: Schema<T>): Schema<readonly T[]> => ({
  type: 'list',
  item,
  read: (written) =>
    Array.isArray(written) ? written.map((one, i) => readAt(i, item, one)) : refuse('a list', written),
});

export const record = <T>(
  item: Schema<T | undefined>,
  keepsKey?: (key: string) => boolean,
): Schema<Readonly<Record<string, T>>> => ({
  type: 'record',
  item,
  keepsKey,
  read(written) {
    if (!isMapping(written)) refuse('a mapping', written);
    let kept: Record<string, T> = {};
    for (const key in written) {
      const value = keepsKey?.(key) === false ? undefined : readAt(key, item, written[key]);
      if (value === undefined) continue;
      // Assignment is much faster than `Object.fromEntries`, but would take this one key for the prototype.
      if (key === '__proto__') kept = { ...kept, [key]: value };
      else kept[key] = value;
    }
    return kept;
  },
});

/** Go reads a null in a map or list of strings as the empty string. */
export const orEmpty = (schema: Schema<string>): Schema<string> => prepared((written) => written ?? '', schema);

export const texts = list(orEmpty(text));
export const labels = record(orEmpty(text));
export const quantities = record({ ...quantity, read: (one) => (isNullish(one) ? undefined : quantity.read(one)) });

/** The fields of pods and nodes come after their numbers in Kubernetes' generated.proto files, which never reuse one. */
export type SchemaFields = Readonly<Record<string, Schema | readonly [...number[], Schema]>>;
type SchemaOf<F> = F extends readonly [...number[], infer S] ? S : F;
type ValueOf<F> = SchemaOf<F> extends Schema<infer T> ? Exclude<T, undefined> : never;
type RequiredKeys<F> = { [K in keyof F]: SchemaOf<F[K]> extends { isRequired: true } ? K : never }[keyof F];

/** An intersection as one object type, which is how an editor then shows it. */
export type Merged<T> = { [K in keyof T]: T[K] };

type MappingOf<F> = Merged<
  { [K in RequiredKeys<F>]: ValueOf<F[K]> } & { [K in Exclude<keyof F, RequiredKeys<F>>]?: ValueOf<F[K]> }
>;

const listFields = (fields: SchemaFields): SchemaField[] =>
  Object.entries(fields).map(([name, field]) =>
    'read' in field
      ? { name, schema: field, numbers: [] }
      : { name, schema: field.at(-1) as Schema, numbers: field.slice(0, -1) as number[] },
  );

export const mappingOf = (fields: readonly SchemaField[], noted?: readonly SchemaField[]): Schema<object> => ({
  type: 'mapping',
  fields,
  noted,
  read(written) {
    if (!isMapping(written)) refuse('a mapping', written);
    const kept: Record<string, unknown> = {};
    for (const { name, schema } of fields) {
      const given = written[name];
      const value = isNullish(given) && !schema.isRequired ? undefined : readAt(name, schema, given);
      if (value !== undefined) kept[name] = value;
    }
    return kept;
  },
});

/** Keeps `fields` and drops all others. A field is optional unless it is `required`, and then null is absent. */
export const mapping = <const F extends SchemaFields>(fields: F, noted?: SchemaFields): Schema<MappingOf<F>> =>
  mappingOf(listFields(fields), noted && listFields(noted)) as Schema<MappingOf<F>>;

export const mappings = <const F extends SchemaFields>(fields: F) => list(mapping(fields));
