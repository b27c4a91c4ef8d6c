import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from '../connection/index.js';
import { Exchange, type ApiRequest, type RequestDeadlines } from './exchange.js';
import { Budget, describeLimit, MOST_ATTEMPTS, PARALLEL_REQUESTS, type Limits } from './limits.js';
import {
  isWorthRetrying,
  RequestProblem,
  StatusProblem,
  TimeoutProblem,
  unauthorized,
  unreachable,
} from './problems.js';

/** Sends GETs gently: few at a time, within the time limits, and with a bounded number of retries. */
export class Client {
  readonly budget: Budget;
  private hasAnswered = false;
  private lastProblem?: RequestProblem;
  private isLoggedOut = false;
  private freeSlots = PARALLEL_REQUESTS;
  private readonly waiting: (() => void)[] = [];

  constructor(
    private readonly connection: Connection,
    readonly limits: Limits,
    private readonly log?: (line: string) => void,
  ) {
    this.budget = new Budget(limits.run);
  }

  /** Runs `attempt`, which may make several requests, until it succeeds or another try is pointless. */
  async retrying<T>(attempt: () => Promise<T>): Promise<T> {
    await this.takeSlot();
    try {
      for (let attempts = 1; ; attempts++) {
        try {
          return await attempt();
        } catch (error) {
          if (!(error instanceof RequestProblem) || !isWorthRetrying(error, this.hasAnswered)) throw error;
          const wait = this.waitAfter(error, attempts);
          if (attempts === MOST_ATTEMPTS || wait >= this.budget.left) throw error;
          await pause(wait, this.connection.closed);
        }
      }
    } finally {
      this.releaseSlot();
    }
  }

  waitAfter(problem: RequestProblem, attempts: number): number {
    const asked = problem instanceof StatusProblem ? problem.refusal.retryAfterMs : undefined;
    return asked ?? this.limits.backoff * 2 ** (attempts - 1);
  }

  /** One request, within what is left of the run's time. */
  get<T>(question: ApiRequest<T>, patience = Infinity): Promise<T> {
    return this.authenticated(question, () => {
      const { silence, request, run } = this.limits;
      const { left } = this.budget;
      if (left <= 0) throw new TimeoutProblem(`the ${describeLimit(run)} allowed for reading ran out`);
      return { signal: this.connection.closed, silence, total: Math.min(request, patience, Math.ceil(left)) };
    });
  }

  /** One request that may stay open for as long as the server keeps sending. */
  stream<T>(question: ApiRequest<T>, silence: number, signal: AbortSignal): Promise<T> {
    return this.authenticated(question, () => ({ signal, silence, total: Infinity }));
  }

  /** Throws if every request so far went unanswered: then there is no partial answer to give. */
  assertReachable(): void {
    if (!this.hasAnswered && this.lastProblem) throw unreachable(this.connection, this.lastProblem);
  }

  private async authenticated<T>(
    question: ApiRequest<T>,
    terms: () => RequestDeadlines,
    mayLogInAgain = true,
  ): Promise<T> {
    // Requests that are still queued must not each start another login.
    if (this.isLoggedOut) throw unauthorized(this.connection);
    const session = await this.budget.excuse(this.connection.session());
    const allowed = terms();
    const exchange = new Exchange(session);
    const started = performance.now();
    let why = '';
    try {
      return await exchange.run(question, allowed);
    } catch (error) {
      why = ` (${error instanceof RequestProblem ? error.message : 'stopped'})`;
      if (error instanceof RequestProblem) this.lastProblem = error;
      if (exchange.status !== 401) throw error;
    } finally {
      this.hasAnswered ||= exchange.status !== undefined;
      const took = Math.round(performance.now() - started);
      this.log?.(`GET ${question.path} ${exchange.status ?? 'failed'} ${took}ms ${exchange.bytes} bytes${why}`);
    }
    if (mayLogInAgain) this.connection.reject(session);
    else this.isLoggedOut = true;
    return this.authenticated(question, terms, false);
  }

  private async takeSlot(): Promise<void> {
    if (this.freeSlots > 0) this.freeSlots--;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));
  }

  private releaseSlot(): void {
    const next = this.waiting.shift();
    if (next) next();
    else this.freeSlots++;
  }
}

/** Rejects with the signal's own reason, as a request does. */
export async function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  await sleep(milliseconds, undefined, { signal }).catch(() => {
    signal.throwIfAborted();
  });
}
