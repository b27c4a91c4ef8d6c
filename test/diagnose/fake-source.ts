import { spellsKind } from '../../src/model/custom-resources.js';
import { covers, Snapshot } from '../../src/model/snapshot.js';
import { NOW } from '../support/builders.js';

/** Hands out only the objects that were asked for, and notes each round of reads. */
export class FakeSource {
  rounds = [];
  #reads = [];
  #custom = new Set();

  constructor(
    readonly objects,
    readonly outcomeOf = () => 'read',
  ) {}

  get asked() {
    return this.rounds.flat();
  }

  async read(needs) {
    this.rounds.push(needs);
    const outcomes = await Promise.all(needs.map(this.outcomeOf));
    this.#reads.push(...needs.map((need, i) => ({ ...need, outcome: outcomes[i] })));
  }

  snapshot() {
    const isRead = ({ kind, metadata: { namespace, name } }) =>
      this.#reads.some((read) => read.outcome === 'read' && covers(read, { ...read, kind, namespace, name }));
    const facts = { now: NOW, serverVersion: 'v1.34.3', reads: [...this.#reads], customResources: [...this.#custom] };
    return Snapshot.of(this.objects.filter(isRead), facts);
  }

  async readCustom({ type, name }) {
    const ofType = this.objects.filter((object) => spellsKind(type, object));
    for (const object of ofType) if ((name ?? object.metadata.name) === object.metadata.name) this.#custom.add(object);
    return ofType.length > 0 ? 'read' : 'notServed';
  }
}
