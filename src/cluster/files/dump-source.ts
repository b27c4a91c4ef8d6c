import type { KubeObject } from '../../model/kinds.js';
import { covers, succeeded, type Need, type Read } from '../../model/reads.js';
import { listOf } from '../../model/prose.js';
import { Snapshot, type SnapshotFacts } from '../../model/snapshot.js';
import type { Source } from '../source.js';

/** Everything is at hand from the start; a read only records what the dump cannot tell. */
export class DumpSource implements Source {
  private current: Snapshot;

  constructor(
    private readonly objects: readonly KubeObject[],
    facts: SnapshotFacts,
  ) {
    this.current = Snapshot.of(objects, facts);
  }

  read(needs: readonly Need[]): Promise<void> {
    const { facts } = this.current;
    const reads = [...facts.reads];
    for (const need of needs)
      if (!this.isAnswered(need) && !reads.some((read) => covers(read, need))) reads.push(this.missing(need));
    if (reads.length > facts.reads.length) this.current = Snapshot.of(this.objects, { ...facts, reads });
    return Promise.resolve();
  }

  snapshot(): Snapshot {
    return this.current;
  }

  private isAnswered({ kind, namespace, name }: Need): boolean {
    const { current } = this;
    return current.knows(kind, namespace, name) || (name !== undefined && !!current.get(kind, name, namespace));
  }

  private missing(need: Need): Read {
    const namespaces = this.current.facts.reads.flatMap((read) =>
      read.kind === need.kind && succeeded(read) && !read.name && !read.labelSelector ? (read.namespace ?? []) : [],
    );
    if (namespaces.length > 0)
      return {
        ...need,
        outcome: 'notInDump',
        detail: `the dump has only those in ${listOf([...new Set(namespaces)])}`,
      };
    const hasSome = need.name === undefined && this.current.list(need.kind, need.namespace).length > 0;
    return { ...need, outcome: 'notInDump', ...(hasSome && { detail: 'the dump has only some of them' }) };
  }
}
