// The types that a cluster would take, and the checks of each.
import bundled from './bundled-schemas.json' with { type: 'json' };
import { isCustomGroup } from '../../model/custom-resources.js';
import { groupOf } from '../../model/kinds.js';
import { textAt } from '../../model/kube/values.js';
import { nearNames } from '../../model/near-names.js';
import type { RawObject } from '../files/walk.js';
import type { Source } from '../source.js';
import { fault, type Fault } from './faults.js';
import { documentFor, REF_PREFIX, schemasIn, typeKey, type ApiSchemas } from './openapi.js';
import { ruleFaults } from './rules.js';
import { Shapes, withoutNulls } from './shape.js';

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
