// The types that a cluster would take, and the checks of each.
import { Ajv, type ErrorObject } from 'ajv';
import bundled from './bundled-schemas.json' with { type: 'json' };
import { isCustomGroup } from '../../model/custom-resources.js';
import { groupOf } from '../../model/kinds.js';
import { isMapping, spellPath, textAt, type FieldPath } from '../../model/kube/values.js';
import { isTypoOf, nearNames } from '../../model/near-names.js';
import { listOf } from '../../model/prose.js';
import { parseQuantity } from '../../model/quantity.js';
import type { RawObject } from '../files/walk.js';
import type { Source } from '../source.js';
import { fault, fieldAt, quoted, type Fault } from './faults.js';
import {
  childOf,
  documentFor,
  REF_PREFIX,
  resolved,
  schemasIn,
  typeKey,
  type ApiSchemas,
  type JsonSchema,
} from './openapi.js';
import { ruleFaults } from './rules.js';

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
function withoutNulls(value: unknown, schema: JsonSchema, schemas: ApiSchemas): unknown {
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

/** Holds an object to its schema, and words what the validator finds. */
class Shapes {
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

const BUNDLED: ApiSchemas & { version: string } = bundled;

export const BUNDLED_VERSION = BUNDLED.version;

const keyOf = (object: RawObject): string => typeKey(textAt(object, 'apiVersion'), object.kind);

export class Catalogue {
  private static readonly bundled = new Catalogue(BUNDLED, false);
  private shapes?: Shapes;

  private constructor(
    private readonly schemas: ApiSchemas,
    readonly isServers: boolean,
  ) {}

  /** The server's schemas for these objects, or the bundled ones if it has none to give. */
  static async for(objects: readonly RawObject[], source: Source): Promise<Catalogue> {
    const documents = await source.readOpenApi?.(objects.map((object) => textAt(object, 'apiVersion')));
    return documents ? new Catalogue(schemasIn(documents), true) : Catalogue.bundled;
  }

  /** With the kinds that the CustomResourceDefinitions among these objects would add. */
  withDefinitionsIn(objects: readonly RawObject[]): Catalogue {
    const isDefinition = (object: RawObject): boolean =>
      keyOf(object) === 'apiextensions.k8s.io/v1 CustomResourceDefinition' && this.faultsOf(object).length === 0;
    const definitions = objects.filter(isDefinition);
    if (definitions.length === 0) return this;
    const added = schemasIn(definitions.map((object) => documentFor(this.asDecoded(object))));
    const schemas = {
      types: { ...this.schemas.types, ...added.types },
      definitions: { ...this.schemas.definitions, ...added.definitions },
    };
    return new Catalogue(schemas, this.isServers);
  }

  /** Without a server, any custom kind may be installed. */
  lacks(object: RawObject): boolean {
    const mayBeInstalled = !this.isServers && isCustomGroup(groupOf(textAt(object, 'apiVersion')));
    return !this.definitionOf(object) && !mayBeInstalled;
  }

  /** The type that was probably meant, as `apiVersion kind`. */
  nearestTo(object: RawObject): string | undefined {
    const keys = [...Object.keys(this.schemas.types), ...Object.keys(BUNDLED.types)].filter(
      (key) => key !== keyOf(object),
    );
    const kindOf = (key: string): string => key.slice(key.indexOf(' ') + 1);
    const kinds = keys.map(kindOf);
    const [kind] = kinds.includes(object.kind) ? [object.kind] : nearNames(object.kind, kinds);
    const candidates = keys.filter((key) => kindOf(key) === kind);
    const nearest = candidates.find((key) => !/v\d+(alpha|beta)/.test(key)) ?? candidates[0];
    // An operator may well have a kind of the same name.
    const isCustom = isCustomGroup(groupOf(textAt(object, 'apiVersion')));
    return isCustom && nearNames(keyOf(object), [nearest ?? '']).length === 0 ? undefined : nearest;
  }

  faultsOf(object: RawObject): Fault[] {
    const head = [
      ...fault(!textAt(object, 'apiVersion'), ['apiVersion'], 'is missing'),
      ...fault(!textAt(object, 'metadata', 'name'), ['metadata', 'name'], 'is missing'),
    ];
    const definition = this.definitionOf(object);
    if (!definition) return head;
    const decoded = this.asDecoded(object);
    const faults = (this.shapes ??= new Shapes(this.schemas)).faultsOf(decoded, definition);
    if (faults.length > 0) return faults;
    return [...head, ...ruleFaults(decoded, { $ref: REF_PREFIX + definition }, this.schemas)];
  }

  /** As the server reads it. */
  asDecoded(object: RawObject): RawObject {
    const definition = this.definitionOf(object);
    return definition ? (withoutNulls(object, { $ref: REF_PREFIX + definition }, this.schemas) as RawObject) : object;
  }

  private definitionOf(object: RawObject): string | undefined {
    return this.schemas.types[keyOf(object)];
  }
}
