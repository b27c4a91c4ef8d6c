import { sortBy, unique } from '../../model/collections.js';
import type { CustomNeed } from '../../model/custom-resources.js';
import type { KubeObject } from '../../model/kinds.js';
import { logKey, type LogNeed, type LogTail } from '../../model/logs.js';
import { isPending, isSamePod } from '../../model/pods.js';
import { covers, needKey, succeeded, UNFINISHED_PODS, type Need, type ReadOutcome } from '../../model/reads.js';
import type { Snapshot, SnapshotFacts } from '../../model/snapshot.js';
import type { ConnectionFlags } from '../connection/flags.js';
import { Connection } from '../connection/index.js';
import { inKeyOrder } from '../objects/collection.js';
import type { Source } from '../source.js';
import { Client, limitsFor, type Limits } from './client.js';
import { CustomResources } from './custom-resources.js';
import { isSingle, readOpenApi, readServerInfo, type ServerInfo } from './documents.js';
import { readLog } from './logs.js';
import { detailOf, newestVersion, readNeed } from './reads.js';
import { Store, type Result } from './store.js';
import { WatchSet } from './watch.js';

interface LiveSourceHooks {
  /** Gets each request with its status, time and bytes. */
  log?: (line: string) => void;
  /** Gets counts during a long read. */
  progress?: (text: string) => void;
  /** Called before a credential plugin is given the terminal. */
  beforePrompt?: () => void;
  signal?: AbortSignal;
}

/** Finds the cluster as kubectl would. Nothing is sent until the first read. */
export function connect(flags: ConnectionFlags, hooks: LiveSourceHooks = {}): Promise<LiveSource> {
  return new Promise((resolve) => {
    const limits = limitsFor(flags['request-timeout']);
    resolve(new LiveSource(new Connection(flags, hooks), limits, hooks));
  });
}

/** Logs and statuses cannot be watched, and a watch may answer twice a second. */
const EVIDENCE_LIFE_MS = 15_000;

/** A pod that is asked for by name is wanted whole, which the cluster's list would not give. */
const serves = (wider: Need, need: Need): boolean =>
  covers(wider, need) && (need.name === undefined || detailOf(wider) === 'whole');

const narrowness = ({ namespace, name, labelSelector, fieldSelector }: Need): number =>
  [namespace, name, labelSelector, fieldSelector].filter(Boolean).length;

/** An API server, as far as it has been read. Reads may overlap. */
export class LiveSource implements Source {
  readonly defaultNamespace: string;
  private readonly client: Client;
  private readonly store = new Store();
  private readonly underWay = new Map<Need, Promise<void>>();
  private readonly custom: CustomResources;
  private readonly logs = new Map<string, LogTail>();
  private evidence: Pick<SnapshotFacts, 'customResources' | 'customReads' | 'logs'> = {};
  private evidenceSince = performance.now();
  private watchSets: WatchSet[] = [];
  private server: ServerInfo = { skew: 0 };
  private serverRead?: Promise<ServerInfo>;

  constructor(
    private readonly connection: Connection,
    limits: Limits,
    private readonly hooks: LiveSourceHooks,
  ) {
    this.defaultNamespace = connection.target.namespace;
    this.client = new Client(connection, limits, hooks.log);
    this.custom = new CustomResources(this.client);
  }

  async read(needs: readonly Need[]): Promise<void> {
    this.serverRead ??= readServerInfo(this.client);
    [this.server] = await Promise.all([this.serverRead, ...sortBy(needs, narrowness).map((need) => this.start(need))]);
    this.client.assertReachable();
  }

  async readCustom(need: CustomNeed): Promise<ReadOutcome> {
    const outcome = await this.custom.read(need);
    this.evidence = { ...this.evidence, ...this.custom.facts };
    return outcome;
  }

  async readLogs(needs: readonly LogNeed[]): Promise<void> {
    const fresh = needs.filter((need) => !this.logs.has(logKey(need)));
    if (fresh.length === 0) return;
    for (const tail of await Promise.all(fresh.map((need) => readLog(this.client, need))))
      this.logs.set(logKey(tail), tail);
    this.evidence = { ...this.evidence, logs: inKeyOrder(this.logs) };
  }

  readOpenApi(apiVersions: readonly string[]): Promise<unknown[] | undefined> {
    return readOpenApi(this.client, apiVersions);
  }

  snapshot(): Snapshot {
    const { version, skew } = this.server;
    return this.store.snapshot({
      now: Date.now() + skew,
      serverVersion: version,
      context: this.connection.target.context,
      ...this.evidence,
    });
  }

  /** Yields after objects that `needs` ask for have changed; `snapshot()` then shows them. Ends when `signal` aborts. */
  async *follow(needs: readonly Need[], signal: AbortSignal): AsyncGenerator<void> {
    await this.read(needs);
    const results = unique(needs.flatMap((need) => this.resultFor(need) ?? [])).filter(isWatchable);
    const watches = new WatchSet(this.client, this.store, results, AbortSignal.any([signal, this.connection.closed]));
    this.watchSets.push(watches);
    yield* watches.changes();
  }

  /** Forgets what is not being followed, so that it is read again, with the whole time limit. */
  refresh(): void {
    this.watchSets = this.watchSets.filter(({ isActive }) => isActive);
    const kept = new Set(this.watchSets.flatMap(({ results }) => results.map(({ read }) => needKey(read))));
    this.store.keepOnly((need) => kept.has(needKey(need)));
    this.client.budget.restart();
    if (performance.now() - this.evidenceSince > EVIDENCE_LIFE_MS) {
      this.logs.clear();
      this.custom.forgetStatuses();
      [this.evidence, this.evidenceSince] = [this.custom.facts, performance.now()];
    }
    if (this.server.version === undefined) this.serverRead = undefined;
  }

  close(): void {
    this.connection.close();
  }

  private resultFor(need: Need): Result | undefined {
    return this.store.get(need) ?? this.store.results.find(({ read }) => succeeded(read) && serves(read, need));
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

  private async fetch(need: Need): Promise<void> {
    const notOlderThan = newestVersion(this.store.objectsOf(need.kind));
    const result = await readNeed(this.client, need, { notOlderThan, progress: this.hooks.progress });
    this.store.put(result);
    await Promise.all(this.podsGoneFrom(result).map((gone) => this.fetch(gone)));
  }

  /** The Pending pods, read by name, that a later list lacks: they have been deleted or have finished. */
  private podsGoneFrom({ read: list, objects }: Result): Need[] {
    if (list.outcome !== 'read' || list.fieldSelector !== UNFINISHED_PODS) return [];
    const isGone = (pod: KubeObject): boolean =>
      pod.kind === 'Pod' && isPending(pod) && !objects.some((other) => other.kind === 'Pod' && isSamePod(other, pod));
    return this.store.results
      .filter(({ read }) => isSingle(read) && covers(list, { ...read, fieldSelector: UNFINISHED_PODS }))
      .filter((result) => result.objects.some(isGone))
      .map(({ read: { kind, namespace, name } }) => ({ kind, namespace, name }));
  }
}

/** Only what a server has handed out can be watched. */
const isWatchable = ({ version }: Result): boolean => version !== undefined;
