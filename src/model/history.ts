// When things happened, and who did them. Files saved by an earlier release lack the notes on managers and digests.
import * as v from 'valibot';
import { sortBy } from './collections.js';
import type { KubeEvent, Node, Pod } from './kube/index.js';
import { ANNOTATION } from './well-known.js';
import { conditionOf } from './pods.js';

/** The fields of `spec` whose managers are noted. */
export const OWNED_FIELDS = ['taints', 'unschedulable', 'replicas', 'template', 'limits', 'hard'] as const;

const FIELD_OWNER = v.object({
  field: v.picklist(OWNED_FIELDS),
  manager: v.optional(v.string()),
  operation: v.optional(v.string()),
  /** When the manager last changed any field that it owns. */
  time: v.optional(v.string()),
});

type FieldOwner = v.InferOutput<typeof FIELD_OWNER>;

type Annotated = Pick<KubeEvent, 'metadata'>;

function noted<T>({ metadata }: Annotated, key: string, schema: v.GenericSchema<unknown, T>): T | undefined {
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), schema), metadata.annotations?.[key]);
  return parsed.success ? parsed.output : undefined;
}

export const fieldOwnersOf = (object: Annotated, field?: FieldOwner['field']): FieldOwner[] =>
  (noted(object, ANNOTATION.fieldOwners, v.array(FIELD_OWNER)) ?? []).filter(
    (owner) => (field ?? owner.field) === owner.field,
  );

/** The names of the fields outside the model in which two revisions' templates differ. Undefined if that is not known. */
export function unreadDifferences(a: Annotated, b: Annotated, key: string = ANNOTATION.unreadDigests) {
  const [ofA, ofB] = [a, b].map((revision) => noted(revision, key, v.record(v.string(), v.string())));
  // The entry without a name is the same exactly when both were digested with one key.
  if (!ofA || !ofB || ofA[''] !== ofB['']) return undefined;
  return Object.keys({ ...ofA, ...ofB }).filter((name) => ofA[name] !== ofB[name]);
}

/** Milliseconds since the epoch. */
export const timeOf = (timestamp: string | undefined): number | undefined => Date.parse(timestamp ?? '') || undefined;

export const oldestFirst = <T extends Annotated>(objects: Iterable<T>): T[] =>
  sortBy(objects, ({ metadata }) => metadata.creationTimestamp ?? '');

/** Objects of the same age are ordered by name. */
export const newestFirst = <T extends Annotated>(objects: Iterable<T>): T[] =>
  sortBy(
    objects,
    (object) => -(createdAt(object) ?? 0),
    ({ metadata }) => metadata.name,
  );

export const createdAt = ({ metadata }: Annotated): number | undefined => timeOf(metadata.creationTimestamp);

/** Milliseconds since the epoch. Old-style and new-style events keep their time in different fields. */
export const lastSeen = ({ series, lastTimestamp, eventTime, firstTimestamp, metadata }: KubeEvent): number =>
  timeOf(series?.lastObservedTime ?? lastTimestamp ?? eventTime ?? firstTimestamp ?? metadata.creationTimestamp) ?? 0;

export const firstSeen = (event: KubeEvent): number =>
  timeOf(event.firstTimestamp ?? event.eventTime) ?? lastSeen(event);

export const timesSeen = (event: KubeEvent): number => event.series?.count ?? event.count ?? 1;

export const reporterOf = (event: KubeEvent): string => event.reportingComponent || (event.source?.component ?? '');

/** Timestamps are in whole seconds, and controllers take a moment. */
export const MOMENT = 2000;

export const readyChangedAt = (object: Pod | Node) => timeOf(conditionOf(object, 'Ready')?.lastTransitionTime);
