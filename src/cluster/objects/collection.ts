import { compare, memoize } from '../../model/collections.js';
import { qualifiedName, type Kind, type KubeObject } from '../../model/kinds.js';
import { isSlim } from '../../model/pods.js';
import { needKey, Snapshot, type Read, type SnapshotFacts } from '../../model/snapshot.js';

export const inKeyOrder = <T>(map: ReadonlyMap<string, T>): T[] =>
  [...map].sort(([a], [b]) => compare(a, b)).map(([, value]) => value);

/** A list from a cache, or the older of two dumps, may bring a copy that is older or slimmer than the one at hand. */
function isOutdated(copy: KubeObject, held: KubeObject): boolean {
  const [version, heldVersion] = [copy.metadata.resourceVersion, held.metadata.resourceVersion];
  if (!version || !heldVersion) return false;
  if (version !== heldVersion) return Number(version) < Number(heldVersion);
  return copy.kind === 'Pod' && held.kind === 'Pod' && isSlim(copy) && !isSlim(held);
}

/** The objects and reads of a source so far. The order in which they arrive leaves no trace. */
export class Collection {
  private readonly kinds = new Map<Kind, Map<string, KubeObject>>();
  private readonly sorted = new WeakMap<ReadonlyMap<string, KubeObject>, KubeObject[]>();
  private readonly reads = new Map<string, Read>();
  private latest?: Snapshot;

  /** Replaces the object of that kind and name, unless that one is newer, or whole and of the same version. */
  add(object: KubeObject): void {
    let objects = this.kinds.get(object.kind);
    if (!objects) this.kinds.set(object.kind, (objects = new Map<string, KubeObject>()));
    const key = qualifiedName(object);
    const held = objects.get(key);
    if (held && isOutdated(object, held)) return;
    objects.set(key, object);
    this.sorted.delete(objects);
  }

  /** Replaces what was recorded for the same need. */
  record(read: Read): void {
    this.reads.set(needKey(read), read);
  }

  /** By kind, then by name. */
  objects(): KubeObject[] {
    const lists = inKeyOrder(this.kinds).map(memoize(inKeyOrder<KubeObject>, this.sorted));
    return new Array<KubeObject>().concat(...lists);
  }

  snapshot(facts: Omit<SnapshotFacts, 'reads'>): Snapshot {
    return (this.latest = Snapshot.of(this.objects(), { ...facts, reads: inKeyOrder(this.reads) }, this.latest));
  }
}
