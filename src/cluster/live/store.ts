import type { Kind, KubeObject } from '../../model/kinds.js';
import { needKey, type Need, type Read } from '../../model/reads.js';
import type { Snapshot, SnapshotFacts } from '../../model/snapshot.js';
import { Collection } from '../objects/collection.js';

/** One whole read, or the record of why there is none. */
export interface Result {
  read: Read;
  objects: readonly KubeObject[];
  /** The version of the API that served it. */
  version?: string;
  /** Of a list: where a watch goes on from. */
  resourceVersion?: string;
}

/** What has been read, kept by need so that one read can be replaced or forgotten without the others. */
export class Store {
  private readonly byNeed = new Map<string, Result>();
  /** Undefined when it has to be merged again. */
  private merged?: Collection;
  private latest?: Snapshot;

  get results(): Result[] {
    return [...this.byNeed.values()];
  }

  get(need: Need): Result | undefined {
    return this.byNeed.get(needKey(need));
  }

  put(result: Result): void {
    if (this.get(result.read)) this.merged = undefined;
    this.byNeed.set(needKey(result.read), result);
    if (this.merged) addTo(this.merged, result);
    this.latest = undefined;
  }

  keepOnly(isKept: (need: Need) => boolean): void {
    for (const [key, { read }] of this.byNeed) if (!isKept(read)) this.byNeed.delete(key);
    this.merged = undefined;
    this.latest = undefined;
  }

  objectsOf(kind: Kind): KubeObject[] {
    return this.results.flatMap(({ read, objects }) => (read.kind === kind ? objects : []));
  }

  /** The same object until something changes, so that what is cached on it stays of use. */
  snapshot(facts: Omit<SnapshotFacts, 'reads'>): Snapshot {
    if (!this.merged) {
      this.merged = new Collection();
      for (const result of this.results) addTo(this.merged, result);
    }
    const held = this.latest?.facts;
    const isStale = (['serverVersion', 'customResources', 'logs'] as const).some(
      (fact) => held?.[fact] !== facts[fact],
    );
    if (!this.latest || isStale) {
      this.latest = this.merged.snapshot(facts);
    }
    return this.latest;
  }
}

function addTo(collection: Collection, { read, objects }: Result): void {
  collection.record(read);
  for (const object of objects) collection.add(object);
}
