import { needKey, type Snapshot, type SnapshotFacts } from '../../model/snapshot.js';
import { Collection } from '../objects/collection.js';
import type { Result } from './reads.js';

/** What has been read, kept by need so that one read can be replaced or forgotten without the others. */
export class Store {
  readonly results = new Map<string, Result>();
  /** How far the server's clock is ahead of this machine's, in milliseconds. */
  skew = 0;
  /** Undefined when it has to be merged again. */
  private merged?: Collection;
  private latest?: Snapshot;

  constructor(public facts: Omit<SnapshotFacts, 'reads' | 'now'>) {}

  note(facts: typeof this.facts): void {
    this.facts = { ...this.facts, ...facts };
    this.latest = undefined;
  }

  put(result: Result): void {
    if (this.results.has(needKey(result.read))) this.merged = undefined;
    this.results.set(needKey(result.read), result);
    if (this.merged) addTo(this.merged, result);
    this.latest = undefined;
  }

  keepOnly(isKept: (key: string) => boolean): void {
    for (const key of this.results.keys()) if (!isKept(key)) this.results.delete(key);
    this.merged = this.latest = undefined;
  }

  /** The same object until something changes, so that what is cached on it stays of use. */
  snapshot(): Snapshot {
    this.merged ??= [...this.results.values()].reduce(addTo, new Collection());
    return (this.latest ??= this.merged.snapshot({ now: Date.now() + this.skew, ...this.facts }));
  }
}

function addTo(collection: Collection, { read, objects }: Result): Collection {
  collection.record(read);
  for (const object of objects) collection.add(object);
  return collection;
}
