import { covers } from '../../src/model/reads.js';
import { Snapshot } from '../../src/model/snapshot.js';
import { NOW } from '../support/builders.js';

/** Hands out only the objects that were asked for, and notes each round of reads. */
export class FakeSource {
  rounds = [];
  #reads = [];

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
    return Snapshot.of(this.objects.filter(isRead), { now: NOW, serverVersion: 'v1.34.3', reads: [...this.#reads] });
  }
}
