// Holds an object to its schema, and words what the validator finds.
import { Ajv, type ErrorObject } from 'ajv';
import { isMapping } from '../../model/kube/values.js';
import { isTypoOf, nearNames } from '../../model/near-names.js';
import { listOf } from '../../model/prose.js';
import { parseQuantity } from '../../model/quantity.js';
import { spellPath, type FieldPath } from '../objects/project.js';
import { fieldAt, quoted, type Fault } from './faults.js';
import { childOf, REF_PREFIX, resolved, type ApiSchemas, type JsonSchema } from './openapi.js';

const EXPECTED: Readonly<Record<string, string>> = {
  string: 'text',
  integer: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a mapping',
  quantity: 'a quantity such as 500m or 2Gi',
  int32: 'a whole number of at most 2147483647',
  byte: 'base64',
  'date-time': 'a time such as 2026-03-02T10:00:00Z',
};

/** How many levels below a mapping a misplaced field's home is looked for. */
const SEARCH_DEPTH = 3;

const FORMATS = {
  quantity: (text: string) => parseQuantity(text) !== undefined,
  int32: { type: 'number', validate: (n: number) => n >= -(2 ** 31) && n < 2 ** 31 },
  byte: (text: string) => /^[A-Za-z\d+/]*={0,2}$/.test(text.replace(/[\r\n]/g, '')),
  'date-time': /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/,
} as const;

/** As Go reads it: a null field is absent, and a null item or entry is an empty one. */
export function withoutNulls(value: unknown, schema: JsonSchema, schemas: ApiSchemas): unknown {
  const { type, format, properties } = resolved(schema, schemas);
  if (value === null) return type === 'object' ? {} : format === 'quantity' || type === 'integer' ? 0 : '';
  const inner = (child: unknown, key: string | number): unknown =>
    withoutNulls(child, childOf(schema, key, schemas), schemas);
  if (Array.isArray(value)) return value.map(inner);
  if (!isMapping(value)) return value;
  const entries = Object.entries(value).filter(([key, child]) => child !== null || !properties?.[key]);
  return Object.fromEntries(entries.map(([key, child]) => [key, inner(child, key)]));
}

function pathOf({ instancePath }: ErrorObject, object: unknown): FieldPath {
  const path: (string | number)[] = [];
  for (const part of instancePath.split('/').slice(1))
    path.push(Array.isArray(fieldAt(object, path)) ? Number(part) : part.replaceAll('~1', '/').replaceAll('~0', '~'));
  return path;
}

export class Shapes {
  // Compiling takes nearly all of the time, so the validators are not optimised.
  private readonly ajv = new Ajv({
    ...{ allErrors: true, strict: false, formats: FORMATS, logger: false, ownProperties: true },
    ...{ meta: false, validateSchema: false, inlineRefs: false, messages: false, code: { optimize: false } },
  });

  constructor(private readonly schemas: ApiSchemas) {
    this.ajv.addSchema({ definitions: schemas.definitions }, 'api');
  }

  faultsOf(object: unknown, definition: string): Fault[] {
    const root = { $ref: REF_PREFIX + definition };
    if (this.ajv.validate(`api${root.$ref}`, object)) return [];
    // The server ignores a status, so it may be incomplete.
    const matters = ({ keyword, instancePath }: ErrorObject): boolean =>
      !['required', 'enum'].includes(keyword) || !/^\/status(\/|$)/.test(instancePath);
    return (this.ajv.errors ?? []).filter(matters).map((error) => this.faultOf(error, object, root));
  }

  private faultOf(error: ErrorObject, object: unknown, root: JsonSchema): Fault {
    const path = pathOf(error, object);
    const { additionalProperty, missingProperty } = error.params as Record<string, string | undefined>;
    if (missingProperty !== undefined) return { path: [...path, missingProperty], problem: 'is missing' };
    if (additionalProperty !== undefined)
      return {
        path: [...path, additionalProperty],
        problem: `is not a field${this.hintFor(additionalProperty, path, root)}`,
      };
    const [value, schema] = [fieldAt(object, path), this.schemaAt(path, root)];
    if (error.keyword === 'enum') {
      const allowed = (schema.enum ?? []).filter((one) => one !== '').map(String);
      return { path, problem: `must be ${listOf(allowed, 8, 'or')}, but is ${quoted(value)}` };
    }
    const format = error.keyword === 'format' || schema.format === 'quantity' ? schema.format : undefined;
    const expected = [format ?? schema.type ?? []].flat().map((type) => EXPECTED[type] ?? type);
    const found = Array.isArray(value) ? 'a list' : isMapping(value) ? 'a mapping' : quoted(value);
    // The value may be a password, and as it was parsed it need not look as it was written.
    if (schema.type === 'string' && typeof value !== 'object' && typeof value !== 'string')
      return { path, problem: `must be text, but reads as a ${typeof value}: put it in quotes` };
    if (format === 'byte') return { path, problem: 'must be base64' };
    const isStructure = typeof value === 'string' && (schema.type === 'object' || schema.type === 'array');
    return { path, problem: `must be ${expected.join(' or ')}, but is ${isStructure ? 'text' : found}` };
  }

  private schemaAt(path: FieldPath, root: JsonSchema): JsonSchema {
    const { schemas } = this;
    const schema = path.reduce<JsonSchema>((parent, key) => childOf(parent, key, schemas), root);
    return resolved(schema, schemas);
  }

  /** A typo of the name, else the nearest place that has such a field, else a name that is somewhat like it. */
  private hintFor(field: string, path: FieldPath, root: JsonSchema): string {
    const names = Object.keys(this.schemaAt(path, root).properties ?? {});
    const near = nearNames(field, names);
    const typo = near.find((name) => isTypoOf(field, name));
    const home = typo ? undefined : this.homeOf(field, path, root);
    if (home) return ` here; it belongs ${home.length > 0 ? `in ${spellPath(home)}` : 'at the top'}`;
    const meant = typo ?? near[0];
    return meant ? `; did you mean ${meant}?` : '';
  }

  private homeOf(field: string, path: FieldPath, root: JsonSchema): FieldPath | undefined {
    const fieldsAt = (at: FieldPath): string[] => Object.keys(this.schemaAt(at, root).properties ?? {});
    const below = (at: FieldPath): FieldPath[] =>
      fieldsAt(at)
        .filter((key) => key !== 'status')
        .map((key) => (this.schemaAt([...at, key], root).items ? [...at, key, 0] : [...at, key]));
    // A field is more often one level off than deep inside a sibling.
    let level: FieldPath[] = path.map((_, i) => path.slice(0, path.length - i)).concat([[]]);
    for (let depth = 0; depth <= SEARCH_DEPTH; depth++, level = level.flatMap(below)) {
      const home = level.find((at) => fieldsAt(at).includes(field));
      if (home) return home;
    }
    return undefined;
  }
}
