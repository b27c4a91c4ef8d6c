import { StringDecoder } from 'node:string_decoder';
import { isDeepStrictEqual } from 'node:util';
import * as v from 'valibot';
import { once, setMaxListeners } from 'node:events';
import { Failure } from '../../model/failure.js';
import { KINDS, qualifiedName, type KubeObject } from '../../model/kinds.js';
import type { Need } from '../../model/reads.js';
import { pause, type Client } from './client.js';
import { JSON_TYPE, listPath, objectOfKind } from './documents.js';
import { hasStatus, RequestProblem, STATUS, StatusProblem } from './problems.js';
import { detailOf, newestVersion, readList, readObjects } from './reads.js';
import type { Result, Store } from './store.js';

/** The server ends each watch after this long, so a longer silence means that the connection is dead. */
const WATCH_SECONDS = 60;
const SILENCE_MS = (WATCH_SECONDS + 15) * 1000;
const MOST_FAILURES_IN_A_ROW = 10;
/** Pauses, in units of the first backoff: between two watches, and between two reads by one who may not watch. */
const [RESUME_BACKOFFS, POLL_BACKOFFS] = [5, 25];
const MOST_DOUBLINGS = 6;

const EVENT = v.pipe(v.string(), v.parseJson(), v.object({ type: v.string(), object: v.unknown() }));
const VERSIONED = v.object({ metadata: v.object({ resourceVersion: v.string() }) });

const byName = (objects: readonly KubeObject[]): Map<string, KubeObject> =>
  new Map(objects.map((object) => [qualifiedName(object), object]));

/** By way of JSON, since the decoders differ in which absent fields they leave undefined. */
const contentOf = (object: KubeObject): unknown =>
  JSON.parse(JSON.stringify({ ...object, metadata: { ...object.metadata, resourceVersion: undefined } }));

/** Keeps the result of one read up to date. */
class Watch {
  private readonly need: Need;
  private readonly version: string;
  private objects: Map<string, KubeObject>;
  /** Undefined when the objects must be listed before they can be watched. */
  private resourceVersion?: string;
  private failures = 0;
  private mayWatch = true;

  constructor(
    private readonly client: Client,
    private readonly start: Result,
    private readonly onChange: () => void,
  ) {
    this.need = start.read;
    this.version = start.version ?? KINDS[start.read.kind].versions[0];
    this.objects = byName(start.objects);
    this.resourceVersion = start.resourceVersion;
  }

  get result(): Result {
    return { ...this.start, objects: [...this.objects.values()], resourceVersion: this.resourceVersion };
  }

  /** Ends only by throwing: the signal's reason, or a `Failure` when the server stays away. */
  async run(signal: AbortSignal): Promise<never> {
    const { backoff } = this.client.limits;
    for (;;) {
      let wait = backoff * (this.mayWatch ? RESUME_BACKOFFS : POLL_BACKOFFS);
      try {
        if (this.resourceVersion === undefined || !this.mayWatch) await this.list();
        if (this.mayWatch) await this.watch(signal);
        this.failures = 0;
      } catch (error) {
        if (!(error instanceof RequestProblem)) throw error;
        wait = this.recover(error);
      }
      await pause(wait, signal);
    }
  }

  /** Returns how long to wait before the next try. */
  private recover(problem: RequestProblem): number {
    if (hasStatus(problem, 410)) this.resourceVersion = undefined;
    if (hasStatus(problem, 403) || hasStatus(problem, 405)) this.mayWatch = false;
    if (++this.failures < MOST_FAILURES_IN_A_ROW)
      return this.client.waitAfter(problem, Math.min(this.failures, 1 + MOST_DOUBLINGS));
    throw new Failure(
      `Lost the watch of ${KINDS[this.need.kind].resource}: ${problem.message}.`,
      'Run it again when the API server is back.',
    );
  }

  private async list(): Promise<void> {
    this.client.budget.restart();
    // Only a list gives a version to watch from, but someone who cannot watch may be unable to list as well.
    const read = this.mayWatch ? readList : readObjects;
    const notOlderThan = newestVersion(this.objects.values());
    const { objects, resourceVersion } = await read(this.client, this.need, this.version, { notOlderThan });
    const changed = objects.length !== this.objects.size || !objects.every((object) => this.isKnown(object));
    this.objects = byName(objects);
    this.resourceVersion = resourceVersion;
    if (changed) this.onChange();
  }

  /** Most writes, such as a kubelet's heartbeat, touch no field that is kept, and so cannot change an answer. */
  private isKnown(object: KubeObject): boolean {
    const known = this.objects.get(qualifiedName(object));
    if (!known) return false;
    return (
      known.metadata.resourceVersion === object.metadata.resourceVersion ||
      isDeepStrictEqual(contentOf(known), contentOf(object))
    );
  }

  private watch(signal: AbortSignal): Promise<void> {
    const path = listPath(this.need, this.version, {
      watch: 'true',
      resourceVersion: this.resourceVersion,
      allowWatchBookmarks: 'true',
      timeoutSeconds: String(WATCH_SECONDS),
    });
    const consume = async ({ body }: { body: AsyncIterable<Buffer> }): Promise<void> => {
      for await (const line of linesOf(body)) this.apply(v.parse(EVENT, line));
    };
    return this.client.stream({ path, accept: JSON_TYPE, consume }, SILENCE_MS, signal);
  }

  private apply({ type, object: raw }: v.InferOutput<typeof EVENT>): void {
    if (type === 'ERROR') {
      const status = v.parse(STATUS, raw).code ?? 500;
      throw new StatusProblem(`the watch ended with status ${status}`, { status });
    }
    if (type !== 'BOOKMARK') {
      const object = objectOfKind(raw, this.need.kind, detailOf(this.need));
      const isNews = type === 'DELETED' || !this.isKnown(object);
      if (type === 'DELETED') this.objects.delete(qualifiedName(object));
      else this.objects.set(qualifiedName(object), object);
      if (isNews) this.onChange();
    }
    this.resourceVersion = v.parse(VERSIONED, raw).metadata.resourceVersion;
    this.failures = 0;
  }
}

/** A last line without its end is left out: the next watch brings that event again. */
async function* linesOf(body: AsyncIterable<Buffer>): AsyncGenerator<string> {
  const decoder = new StringDecoder();
  let rest = '';
  for await (const chunk of body) {
    const lines = (rest + decoder.write(chunk)).split('\n');
    rest = lines.pop() ?? '';
    yield* lines.filter((line) => line.trim());
  }
}

/** Changes come in bursts, as when a Deployment is scaled; one answer is enough for each. */
const GATHER_MS = 100;

/** Keeps some results in the store up to date, whether or not anyone is waiting for the next change. */
export class WatchSet {
  private readonly stopper = new AbortController();
  private readonly ended: AbortSignal;
  private readonly changed = new Set<Watch>();
  private readonly events = new EventTarget();
  private hasNews = false;

  constructor(
    client: Client,
    private readonly store: Store,
    readonly results: readonly Result[],
    private readonly signal: AbortSignal,
  ) {
    this.ended = AbortSignal.any([signal, this.stopper.signal]);
    setMaxListeners(0, this.ended);
    for (const result of results) {
      const watch: Watch = new Watch(client, result, () => {
        this.gather(watch);
      });
      watch.run(this.ended).catch((error: unknown) => {
        this.stopper.abort(error);
      });
    }
  }

  get isActive(): boolean {
    return !this.ended.aborted;
  }

  /** Yields whenever the store has changed. Ends when the signal aborts, and throws if a watch is lost. */
  async *changes(): AsyncGenerator<void> {
    try {
      while (this.isActive) {
        if (!this.hasNews) await once(this.events, 'news', { signal: this.ended }).catch(() => undefined);
        if (!this.hasNews) continue;
        this.hasNews = false;
        yield;
      }
      if (!this.signal.aborted) throw this.stopper.signal.reason;
    } finally {
      this.stopper.abort();
    }
  }

  private gather(watch: Watch): void {
    if (this.changed.size === 0) {
      setTimeout(() => {
        this.publish();
      }, GATHER_MS);
    }
    this.changed.add(watch);
  }

  private publish(): void {
    if (!this.isActive) return;
    for (const watch of this.changed) this.store.put(watch.result);
    this.changed.clear();
    this.hasNews = true;
    this.events.dispatchEvent(new Event('news'));
  }
}
