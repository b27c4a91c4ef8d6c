// Kubernetes' OpenAPI v3 documents as JSON Schema, made as strict as the API server is with `kubectl apply`.
import { isMapping, own, unique, unlessEmpty, valueAt, type Path } from '../../model/collections.js';
import { apiVersionOf } from '../../model/kinds.js';

export interface JsonSchema {
  $ref?: string;
  type?: string | string[];
  format?: string;
  enum?: unknown[];
  required?: string[];
  properties?: Record<string, this>;
  additionalProperties?: this | boolean;
  items?: this;
}

export interface ApiSchemas {
  /** By `typeKey`, the name of the type's definition. */
  types: Record<string, string>;
  definitions: Record<string, JsonSchema>;
}

interface OpenApiSchema extends JsonSchema {
  allOf?: OpenApiSchema[];
  oneOf?: OpenApiSchema[];
  default?: unknown;
  'x-kubernetes-int-or-string'?: boolean;
  'x-kubernetes-preserve-unknown-fields'?: boolean;
  'x-kubernetes-embedded-resource'?: boolean;
  'x-kubernetes-group-version-kind'?: { group: string; version: string; kind: string }[];
}

export const REF_PREFIX = '#/definitions/';
const CHECKED_FORMATS = ['int32', 'byte', 'date-time'];
const FORMAT_BY_NAME: Readonly<Record<string, string>> = {
  'api.resource.Quantity': 'quantity',
  'util.intstr.IntOrString': 'int32',
};
const BUILT_IN = /^io\.k8s\.(api|apimachinery|apiextensions-apiserver|kube-aggregator)\.(pkg\.(apis\.)?)?/;

/** Marked as required, though the server takes their absence for an empty value and accepts that. */
const NOT_REQUIRED: Readonly<Record<string, readonly string[]>> = {
  'apiextensions.v1.CustomResourceDefinitionVersion': ['served', 'storage'],
  'apps.v1.StatefulSetSpec': ['serviceName'],
  'core.v1.HTTPHeader': ['value'],
  'core.v1.LimitRangeSpec': ['limits'],
  'core.v1.PreferredSchedulingTerm': ['preference'],
  'core.v1.Sysctl': ['value'],
  'batch.v1.PodFailurePolicyOnPodConditionsPattern': ['status'],
  'rbac.v1.RoleRef': ['apiGroup'],
  'scheduling.v1.PriorityClass': ['value'],
  'storage.v1.CSIDriver': ['spec'],
  'storage.v1.CSINodeSpec': ['drivers'],
  'storage.v1.TokenRequest': ['audience'],
};

export const typeKey = (apiVersion: string, kind: string): string => `${apiVersion} ${kind}`;

const nameOf = (reference: string): string => reference.slice(reference.lastIndexOf('/') + 1).replace(BUILT_IN, '');

function typeOf(schema: OpenApiSchema): JsonSchema['type'] {
  if (schema['x-kubernetes-int-or-string'] ?? schema.format === 'int-or-string') return ['integer', 'string'];
  return schema.type ?? unlessEmpty((schema.oneOf ?? []).flatMap(({ type }) => type ?? []));
}

/** A built-in type's defaults are only Go's zero values; a custom type's are filled in before it is checked. */
function convert(schema: OpenApiSchema, name: string, isCustom: boolean): JsonSchema {
  const reference = schema.$ref ?? schema.allOf?.[0]?.$ref;
  if (reference) return { $ref: REF_PREFIX + nameOf(reference) };
  const { properties, additionalProperties, items, format = '' } = schema;
  const inner = (child: OpenApiSchema): JsonSchema => convert(child, '', isCustom);
  const isOpen = schema['x-kubernetes-preserve-unknown-fields'] ?? schema['x-kubernetes-embedded-resource'];
  const isNeeded = (key: string): boolean =>
    isCustom ? properties?.[key]?.default === undefined : !NOT_REQUIRED[name]?.includes(key);
  return {
    type: typeOf(schema),
    format: FORMAT_BY_NAME[name] ?? CHECKED_FORMATS.find((checked) => checked === format),
    enum: schema.enum && (isCustom ? schema.enum : unique([...schema.enum, ''])),
    required: schema.required?.filter(isNeeded),
    properties: properties && Object.fromEntries(Object.entries(properties).map(([key, one]) => [key, inner(one)])),
    additionalProperties:
      typeof additionalProperties === 'object'
        ? inner(additionalProperties)
        : (additionalProperties ?? (properties && !isOpen ? false : undefined)),
    items: items && inner(items),
  };
}

/** The schemas in the documents that a server gives under `/openapi/v3`, added to those that are `known`. */
export function schemasIn(documents: readonly unknown[], known?: ApiSchemas): ApiSchemas {
  const found: ApiSchemas = { types: { ...known?.types }, definitions: { ...known?.definitions } };
  for (const schemas of documents.map((document) => valueAt(document, 'components', 'schemas')).filter(isMapping))
    for (const [fullName, schema] of Object.entries(schemas as Record<string, OpenApiSchema>)) {
      const name = nameOf(fullName);
      found.definitions[name] = convert(schema, name, !BUILT_IN.test(fullName));
      // Lists, options and statuses are not applied.
      if (!JSON.stringify(schema.properties?.metadata ?? '').includes('ObjectMeta')) continue;
      for (const { group, version, kind } of schema['x-kubernetes-group-version-kind'] ?? [])
        found.types[typeKey(apiVersionOf(group, version), kind)] = name;
    }
  return found;
}

interface DefinitionSpec {
  group: string;
  names: { kind: string };
  versions: { name: string; served?: boolean; schema?: { openAPIV3Schema?: OpenApiSchema } }[];
}

/** The document that a server would give once it had this CustomResourceDefinition, which must be valid. */
export function documentFor(definition: unknown): unknown {
  const { group, names, versions } = valueAt(definition, 'spec') as DefinitionSpec;
  const head = { apiVersion: {}, kind: {}, metadata: { $ref: 'meta.v1.ObjectMeta' } };
  const schemas = versions
    .filter(({ served }) => served)
    .map(({ name: version, schema }): [string, OpenApiSchema] => [
      `${group}.${version}.${names.kind}`,
      {
        ...schema?.openAPIV3Schema,
        properties: { ...schema?.openAPIV3Schema?.properties, ...head },
        'x-kubernetes-group-version-kind': [{ group, version, kind: names.kind }],
      },
    ]);
  return { components: { schemas: Object.fromEntries(schemas) } };
}

/** A place in the schema of a type. */
export class Shape {
  /** Empty unless the place has a type of its own. */
  readonly definition: string;
  readonly schema: JsonSchema;

  constructor(
    written: JsonSchema,
    private readonly schemas: ApiSchemas,
  ) {
    this.definition = written.$ref?.slice(REF_PREFIX.length) ?? '';
    this.schema = schemas.definitions[this.definition] ?? written;
  }

  get fields(): string[] {
    return Object.keys(this.schema.properties ?? {});
  }

  at(...[key, ...rest]: Path): Shape {
    if (key === undefined) return this;
    const { items, properties, additionalProperties } = this.schema;
    const child = typeof key === 'number' ? items : (own(properties, key) ?? additionalProperties);
    return new Shape(typeof child === 'object' ? child : {}, this.schemas).at(...rest);
  }
}
