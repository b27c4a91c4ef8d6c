import { Ajv, type ErrorObject } from 'ajv';
import bundled from './bundled-schemas.json' with { type: 'json' };
import { groupBy, isMapping, memoize, textAt, valueAt, type Path } from '../../model/collections.js';
import { isCustomGroup } from '../../model/custom-resources.js';
import { spellPath } from '../../model/kube/values.js';
import { pathOf } from '../../model/patch.js';
import { isTypoOf, listOf, nearNames } from '../../model/prose.js';
import { parseQuantity } from '../../model/quantity.js';
import { apiGroupOf, type RawObject } from '../files/walk.js';
import type { Source } from '../source.js';
import { faultsBy, given, quoted, type Fault } from './faults.js';
import { documentFor, REF_PREFIX, schemasIn, Shape, typeKey, type ApiSchemas, type JsonSchema } from './openapi.js';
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
  'date-time': 'a time such as 2026-03-02T10:00:00Z',
};

const FORMATS = {
  quantity: (text: string) => parseQuantity(text) !== undefined,
  int32: { type: 'number', validate: (n: number) => n >= -(2 ** 31) && n < 2 ** 31 },
  byte: (text: string) => /^[A-Za-z\d+/]*={0,2}$/.test(text.replace(/[\r\n]/g, '')),
  'date-time': /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/,
} as const;

/** Compiling takes nearly all of the time, so the validators are not optimised. */
const validatorOf = memoize(({ definitions }: ApiSchemas) =>
  new Ajv({
    ...{ allErrors: true, strict: false, formats: FORMATS, logger: false, ownProperties: true },
    ...{ meta: false, validateSchema: false, inlineRefs: false, messages: false, code: { optimize: false } },
  }).addSchema({ definitions }, 'api'),
);

/** As Go reads it: a null field is absent, and a null item or entry is an empty one. */
function withoutNulls(value: unknown, shape: Shape): unknown {
  const { type, format, properties } = shape.schema;
  if (value === null) return type === 'object' ? {} : format === 'quantity' || type === 'integer' ? 0 : '';
  if (Array.isArray(value)) return value.map((item, index) => withoutNulls(item, shape.at(index)));
  if (!isMapping(value)) return value;
  const entries = Object.entries(value).filter(([key, child]) => child !== null || !properties?.[key]);
  return Object.fromEntries(entries.map(([key, child]) => [key, withoutNulls(child, shape.at(key))]));
}

/** How many levels below a mapping a misplaced field's home is looked for. */
const SEARCH_DEPTH = 3;

function homeOf(field: string, path: Path, root: Shape): Path | undefined {
  const below = (at: Path): Path[] => {
    const keys = root.at(...at).fields.filter((key) => key !== 'status');
    return keys.map((key) => (root.at(...at, key).schema.items ? [...at, key, 0] : [...at, key]));
  };
  // A field is more often one level off than deep inside a sibling.
  let level: Path[] = path.map((_, i) => path.slice(0, path.length - i)).concat([[]]);
  for (let depth = 0; depth <= SEARCH_DEPTH; depth++, level = level.flatMap(below)) {
    const home = level.find((at) => root.at(...at).fields.includes(field));
    if (home) return home;
  }
  return undefined;
}

/** A typo of the name, else the nearest place that has such a field, else a name that is somewhat like it. */
function hintFor(field: string, path: Path, root: Shape): string {
  const near = nearNames(field, root.at(...path).fields);
  const typo = near.find((name) => isTypoOf(field, name));
  const home = typo ? undefined : homeOf(field, path, root);
  if (home) return ` here; it belongs ${home.length > 0 ? `in ${spellPath(home)}` : 'at the top'}`;
  const meant = typo ?? near[0];
  return meant ? `; did you mean ${meant}?` : '';
}

function valueProblem(keyword: string, value: unknown, schema: JsonSchema): string {
  const allowed = (schema.enum ?? []).filter((one) => one !== '').map(String);
  if (keyword === 'enum') return `must be ${listOf(allowed, 8, 'or')}, but is ${quoted(value)}`;
  const format = keyword === 'format' || schema.format === 'quantity' ? schema.format : undefined;
  // The value may be a password, and as it was parsed it need not look as it was written.
  if (schema.type === 'string' && typeof value !== 'object' && typeof value !== 'string')
    return `must be text, but reads as a ${typeof value}: put it in quotes`;
  if (format === 'byte') return 'must be base64';
  const expected = [format ?? schema.type ?? []].flat().map((type) => EXPECTED[type] ?? type);
  const found = Array.isArray(value) ? 'a list' : isMapping(value) ? 'a mapping' : quoted(value);
  const isStructure = typeof value === 'string' && (schema.type === 'object' || schema.type === 'array');
  return `must be ${expected.join(' or ')}, but is ${isStructure ? 'text' : found}`;
}

/** Words what the validator found. */
function worded({ keyword, instancePath, params }: ErrorObject, object: unknown, root: Shape): Fault | [] {
  const path: (string | number)[] = [];
  for (const part of pathOf(instancePath)) path.push(Array.isArray(valueAt(object, ...path)) ? Number(part) : part);
  // The server ignores a status, so it may be incomplete.
  if (path[0] === 'status' && (keyword === 'required' || keyword === 'enum')) return [];
  const { additionalProperty: extra, missingProperty: missing } = params as Record<string, string | undefined>;
  if (missing !== undefined) return { path: [...path, missing], problem: 'is missing' };
  if (extra !== undefined) return { path: [...path, extra], problem: `is not a field${hintFor(extra, path, root)}` };
  return { path, problem: valueProblem(keyword, valueAt(object, ...path), root.at(...path).schema) };
}

const BUNDLED: ApiSchemas & { version: string } = bundled;
export const BUNDLED_VERSION = BUNDLED.version;

const keyOf = (object: RawObject): string => typeKey(textAt(object, 'apiVersion'), object.kind);
const someText = (text: unknown) => given(typeof text === 'string' && text);

export class Catalogue {
  private constructor(
    private readonly schemas: ApiSchemas,
    readonly isServers: boolean,
  ) {}

  /** The server's schemas, or the bundled ones if it has none to give, and what definitions among the objects add. */
  static async for(objects: readonly RawObject[], source: Source): Promise<Catalogue> {
    const documents = await source.readOpenApi?.(objects.map((object) => textAt(object, 'apiVersion')));
    const known = new Catalogue(documents ? schemasIn(documents) : BUNDLED, documents !== undefined);
    const definitions = objects
      .filter((object) => keyOf(object) === 'apiextensions.k8s.io/v1 CustomResourceDefinition')
      .filter((object) => known.faultsOf(object).length === 0)
      .map((object) => documentFor(known.asDecoded(object)));
    return definitions.length > 0 ? new Catalogue(schemasIn(definitions, known.schemas), known.isServers) : known;
  }

  /** Why the object's type is not known. Without a server, any custom kind may be installed. */
  whyUnknown(object: RawObject): string | undefined {
    const isCustom = isCustomGroup(apiGroupOf(object));
    if (this.shapeOf(object) || (isCustom && !this.isServers)) return undefined;
    const holder = this.isServers ? 'the cluster' : `Kubernetes ${BUNDLED_VERSION}`;
    const lacks = `${holder} has no kind ${object.kind} in ${textAt(object, 'apiVersion')}`;
    const nearest = this.nearestTo(object);
    // An operator may well have a kind of the same name.
    if (nearest && (!isCustom || nearNames(keyOf(object), [nearest]).length > 0))
      return `${lacks}; did you mean ${nearest}?`;
    return isCustom ? `${lacks}, and no CustomResourceDefinition here adds it` : lacks;
  }

  faultsOf(object: RawObject): Fault[] {
    const head = faultsBy({ apiVersion: someText, metadata: { name: someText } }, object);
    const root = this.shapeOf(object);
    if (!root) return head;
    const [decoded, validator] = [withoutNulls(object, root), validatorOf(this.schemas)];
    const errors = validator.validate(`api${REF_PREFIX}${root.definition}`, decoded) ? [] : validator.errors;
    const faults = (errors ?? []).flatMap((error) => worded(error, decoded, root));
    return faults.length > 0 ? faults : [...head, ...ruleFaults(decoded, root)];
  }

  /** As the server reads it. */
  asDecoded(object: RawObject): RawObject {
    const root = this.shapeOf(object);
    return root ? (withoutNulls(object, root) as RawObject) : object;
  }

  /** The type that was probably meant, as `apiVersion kind`. */
  private nearestTo(object: RawObject): string | undefined {
    const keys = Object.keys({ ...this.schemas.types, ...BUNDLED.types }).filter((key) => key !== keyOf(object));
    const byKind = groupBy(keys, (key) => key.slice(key.indexOf(' ') + 1));
    const candidates = byKind.get(object.kind) ?? byKind.get(nearNames(object.kind, byKind.keys())[0] ?? '');
    return candidates?.find((key) => !/v\d+(alpha|beta)/.test(key)) ?? candidates?.[0];
  }

  private shapeOf(object: RawObject): Shape | undefined {
    const definition = this.schemas.types[keyOf(object)];
    return definition === undefined ? undefined : new Shape({ $ref: REF_PREFIX + definition }, this.schemas);
  }
}
