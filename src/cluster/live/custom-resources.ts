// Operators' kinds are found by discovery, and only their objects' metadata is asked for, unless a status is needed.
import * as v from 'valibot';
import { memoizeByValue } from '../../model/collections.js';
import {
  asCustomResource,
  customKey,
  isCustomGroup,
  MOST_LISTED,
  namesGroup,
  spellsKind,
} from '../../model/custom-resources.js';
import type { CustomNeed, CustomRead, CustomResource } from '../../model/custom-resources.js';
import type { ReadOutcome, SnapshotFacts } from '../../model/snapshot.js';
import { inKeyOrder } from '../objects/collection.js';
import { JSON_TYPE, type Client } from './client.js';
import { hasStatus, onProblem } from './problems.js';
import { apiPath, isImpossibleName, ONLY_METADATA } from './reads.js';

const GROUPS = v.object({
  groups: v.array(v.object({ name: v.string(), versions: v.array(v.object({ groupVersion: v.string() })) })),
});
const RESOURCE = v.object({
  name: v.string(),
  kind: v.string(),
  namespaced: v.boolean(),
  shortNames: v.nullish(v.array(v.string()), []),
});
const RESOURCES = v.object({ resources: v.array(RESOURCE) });
const ITEM = v.object({ metadata: v.unknown(), spec: v.optional(v.unknown()), status: v.optional(v.unknown()) });
const LIST = v.object({ items: v.nullish(v.array(ITEM), []) });

type CustomKind = v.InferOutput<typeof RESOURCE> & { apiVersion: string; spellings: string[] };

const outcomeOf = onProblem((problem): ReadOutcome =>
  hasStatus(problem, 404) ? 'read' : hasStatus(problem, 403) ? 'forbidden' : 'failed',
);

const MOST_KINDS_OF_A_GROUP = 30;

export class CustomResources {
  private readonly statusReads = new Map<string, CustomRead>();
  private readonly found = new Map<string, CustomResource>();
  private groups?: Promise<v.InferOutput<typeof GROUPS>>;

  constructor(private readonly client: Client) {}

  /** In an order that does not depend on which answer came first. */
  get facts(): Pick<SnapshotFacts, 'customResources' | 'customReads'> {
    return { customResources: inKeyOrder(this.found), customReads: inKeyOrder(this.statusReads) };
  }

  forgetStatuses(): void {
    this.statusReads.clear();
    for (const [key, { faults }] of this.found) if (faults) this.found.delete(key);
  }

  /** `notServed` means that the type spells no kind. */
  async read(need: CustomNeed): Promise<ReadOutcome> {
    const { withStatus, ...what } = need;
    const known = withStatus && this.statusReads.get(customKey(need));
    const outcome = known ? (known.outcome as ReadOutcome) : await this.readKinds(need);
    if (withStatus) this.statusReads.set(customKey(need), { ...what, outcome });
    return outcome;
  }

  private async readKinds(need: CustomNeed): Promise<ReadOutcome> {
    try {
      const kinds = await this.discover(need.type);
      const outcomes = await Promise.all(kinds.map((kind) => this.readKind(kind, need).catch(outcomeOf)));
      return outcomes.find((outcome) => outcome !== 'read') ?? outcomes[0] ?? 'notServed';
    } catch (error) {
      return outcomeOf(error) === 'forbidden' ? 'forbidden' : 'failed';
    }
  }

  private async discover(type: string): Promise<CustomKind[]> {
    this.groups ??= this.client.document('/apis', v.parser(GROUPS));
    const suffix = type.toLowerCase().split('.').slice(1).join('.');
    const groups = (await this.groups).groups.filter(({ name }) => isCustomGroup(name) && namesGroup(suffix, name));
    const ofGroups = groups.map(async ({ versions }) => {
      // The preferred version comes first, and need not have every kind of its group.
      for (const { groupVersion } of versions) {
        const kinds = (await this.kindsIn(groupVersion)).filter((kind) => spellsKind(type, kind));
        if (kinds.length > 0) return kinds.slice(0, MOST_KINDS_OF_A_GROUP);
      }
      return [];
    });
    return (await Promise.all(ofGroups)).flat();
  }

  /** None for a group whose server is down, as a metrics adapter's often is. */
  private readonly kindsIn = memoizeByValue(async (apiVersion: string): Promise<CustomKind[]> => {
    const list = await this.client.document(apiPath(apiVersion), v.parser(RESOURCES)).catch(onProblem(() => undefined));
    return (list?.resources ?? [])
      .filter(({ name }) => !isImpossibleName(name))
      .map((resource) => ({ ...resource, apiVersion, spellings: [resource.name, ...resource.shortNames] }));
  });

  private async readKind(
    { apiVersion, kind, name: resource, namespaced, spellings }: CustomKind,
    { namespace, name, withStatus = false }: CustomNeed,
  ): Promise<ReadOutcome> {
    if (isImpossibleName(name) || isImpossibleName(namespace)) return 'read';
    const isList = name === undefined;
    const path = apiPath(apiVersion, resource, namespaced ? namespace : undefined, name);
    const metadata = isList ? ONLY_METADATA.replace('Metadata', 'MetadataList') : ONLY_METADATA;
    const items = await this.client.document(
      isList && withStatus ? `${path}?limit=${MOST_LISTED}` : path,
      (document) => (isList ? v.parse(LIST, document).items : [v.parse(ITEM, document)]),
      withStatus ? JSON_TYPE : `${metadata}, ${JSON_TYPE}`,
    );
    for (const item of items) {
      const object = asCustomResource({ ...item, apiVersion, kind, spellings }, withStatus);
      const key = [apiVersion, kind, object?.metadata.namespace, object?.metadata.name].join('/');
      if (object && (withStatus || !this.found.get(key)?.faults)) this.found.set(key, object);
    }
    return 'read';
  }
}
