import { sortBy } from '../../model/collections.js';
import type { CustomNeed } from '../../model/custom-resources.js';
import type { KubeObject } from '../../model/kinds.js';
import { logKey, type LogNeed, type LogTail } from '../../model/logs.js';
import { isPending, isSamePod } from '../../model/pods.js';
import { covers, NARROWING, needKey, succeeded, UNFINISHED_PODS } from '../../model/snapshot.js';
import type { Need, ReadOutcome, Snapshot } from '../../model/snapshot.js';
import type { ConnectionFlags } from '../connection/flags.js';
import { Connection } from '../connection/index.js';
import { inKeyOrder } from '../objects/collection.js';
import type { Source, SourceHooks } from '../source.js';
import { Client } from './client.js';
import { CustomResources } from './custom-resources.js';
import { readOpenApi, readServerInfo } from './discovery.js';
import { limitsFor, type Limits } from './limits.js';
import { readLog } from './logs.js';
import { detailOf, isSingle, readNeed, type Result } from './reads.js';
import { Store } from './store.js';
import { Watches } from './watch.js';

/** Finds the cluster as kubectl would. Nothing is sent until the first read. */
export function connect(flags: ConnectionFlags, hooks: SourceHooks = {}): LiveSource {
  const limits = limitsFor(flags['request-timeout']);
  return new LiveSource(new Connection(flags, hooks), limits, hooks);
}

/** Logs and statuses cannot be watched, and a watch may answer twice a second. */
const EVIDENCE_LIFE_MS = 15_000;

/** A pod that is asked for by name is wanted whole, which the cluster's list would not give. */
const serves = (wider: Need, need: Need): boolean =>
  covers(wider, need) && (need.name === undefined || detailOf(wider) === 'whole');

const narrowness = (need: Need): number => NARROWING.filter((field) => need[field]).length;

/** An API server, as far as it has been read. Reads may overlap. */
export class LiveSource implements Source {
  readonly watches: Watches;
  private readonly client: Client;
  private readonly store: Store;
  private readonly custom: CustomResources;
  private readonly underWay = new Map<Need, Promise<void>>();
  /** Sent on a guess, and kept out of the snapshot until they are asked for. */
  private readonly ahead = new Map<string, Promise<Result>>();
  private readonly logs = new Map<string, LogTail>();
  private evidenceSince = performance.now();
  private serverRead?: Promise<void>;

  constructor(
    readonly connection: Connection,
    limits: Limits,
    private readonly hooks: SourceHooks,
  ) {
    this.client = new Client(connection, limits, hooks.log);
    this.store = new Store({ context: connection.target.context });
    this.custom = new CustomResources(this.client);
    this.watches = new Watches(this.client, this.store, connection.closed);
  }

  async read(needs: readonly Need[]): Promise<void> {
    await Promise.all([this.readServer(), ...sortBy(needs, narrowness).map((need) => this.start(need))]);
    this.client.assertReachable();
  }

  readAhead(needs: readonly Need[]): void {
    for (const need of needs)
      if (!this.resultFor(need) && !this.ahead.has(needKey(need))) this.ahead.set(needKey(need), this.send(need));
    // A failure is thrown by the read that asks for it, if one does.
    void Promise.allSettled([this.readServer(), ...this.ahead.values()]);
  }

  async readCustom(need: CustomNeed): Promise<ReadOutcome> {
    const outcome = await this.custom.read(need);
    this.store.note(this.custom.facts);
    return outcome;
  }

  async readLogs(needs: readonly LogNeed[]): Promise<void> {
    const fresh = needs.filter((need) => !this.logs.has(logKey(need)));
    const tails = await Promise.all(fresh.map((need) => readLog(this.client, need)));
    for (const tail of tails) this.logs.set(logKey(tail), tail);
    if (tails.length > 0) this.store.note({ logs: inKeyOrder(this.logs) });
  }

  readOpenApi(apiVersions: readonly string[]): Promise<unknown[] | undefined> {
    return readOpenApi(this.client, apiVersions);
  }

  snapshot(): Snapshot {
    return this.store.snapshot();
  }

  /** From now on keeps what `needs` ask for up to date, and nothing else. */
  async follow(needs: readonly Need[]): Promise<void> {
    await this.read(needs);
    this.watches.keepOn(needs.flatMap((need) => this.resultFor(need) ?? []));
  }

  /** Forgets what is not being followed, so that it is read again, with the whole time limit. */
  refresh(): void {
    this.ahead.clear();
    this.store.keepOnly((key) => this.watches.running.has(key));
    this.client.budget.restart();
    if (performance.now() - this.evidenceSince > EVIDENCE_LIFE_MS) {
      this.logs.clear();
      this.custom.forgetStatuses();
      this.store.note({ ...this.custom.facts, logs: undefined });
      this.evidenceSince = performance.now();
    }
    if (this.store.facts.serverVersion === undefined) this.serverRead = undefined;
  }

  close(): void {
    this.connection.close();
  }

  private readServer(): Promise<void> {
    return (this.serverRead ??= readServerInfo(this.client).then(({ serverVersion, skew }) => {
      this.store.skew = skew;
      this.store.note({ serverVersion });
    }));
  }

  private resultFor(need: Need): Result | undefined {
    const { results } = this.store;
    return (
      results.get(needKey(need)) ?? [...results.values()].find(({ read }) => succeeded(read) && serves(read, need))
    );
  }

  /** Waits for wider reads, which may cover this one. If they are denied, it is tried on its own. */
  private start(need: Need): Promise<void> {
    const wider = [...this.underWay].flatMap(([other, done]) => (serves(other, need) ? [done] : []));
    const own = { ...need };
    const done = Promise.all(wider)
      .then(() => (this.resultFor(need) ? undefined : this.fetch(need)))
      .finally(() => this.underWay.delete(own));
    this.underWay.set(own, done);
    return done;
  }

  private send(need: Need): Promise<Result> {
    const results = [...this.store.results.values()];
    const known = results.flatMap(({ read, objects }) => (read.kind === need.kind ? objects : []));
    return readNeed(this.client, need, { known, progress: this.hooks.progress });
  }

  private async fetch(need: Need): Promise<void> {
    const sent = this.ahead.get(needKey(need)) ?? this.send(need);
    this.ahead.delete(needKey(need));
    const result = await sent;
    this.store.put(result);
    await Promise.all(this.podsGoneFrom(result).map((gone) => this.fetch(gone)));
  }

  /** The Pending pods, read by name, that a later list lacks: they have been deleted or have finished. */
  private podsGoneFrom({ read: list, objects }: Result): Need[] {
    if (list.outcome !== 'read' || list.fieldSelector !== UNFINISHED_PODS) return [];
    const isGone = (pod: KubeObject): boolean =>
      pod.kind === 'Pod' && isPending(pod) && !objects.some((other) => other.kind === 'Pod' && isSamePod(other, pod));
    return [...this.store.results.values()]
      .filter(({ read }) => isSingle(read) && covers(list, { ...read, fieldSelector: UNFINISHED_PODS }))
      .filter((result) => result.objects.some(isGone))
      .map(({ read: { kind, namespace, name } }) => ({ kind, namespace, name }));
  }
}
