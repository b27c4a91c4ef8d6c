import { json } from 'node:stream/consumers';
import pLimit from 'p-limit';
import { setTimeout as sleep } from 'node:timers/promises';
import { Failure } from '../../model/failure.js';
import type { Connection } from '../connection/index.js';
import { Exchange, type ApiRequest, type Reply, type RequestDeadlines } from './exchange.js';
import { Budget, describeLimit, type Limits } from './limits.js';
import { onProblem, RequestProblem } from './problems.js';

/** Enough for the widest round of a usual answer, which would otherwise take two. */
const PARALLEL_REQUESTS = 24;
const MOST_ATTEMPTS = 5;
export const JSON_TYPE = 'application/json';

/** Sends GETs gently: few at a time, within the time limits, and with a bounded number of retries. */
export class Client {
  readonly budget: Budget;
  private hasAnswered = false;
  private lastProblem?: RequestProblem;
  private isLoggedOut = false;
  private readonly inTurn = pLimit(PARALLEL_REQUESTS);

  constructor(
    private readonly connection: Connection,
    readonly limits: Limits,
    private readonly log?: (line: string) => void,
  ) {
    this.budget = new Budget(limits.run);
  }

  /** Runs `attempt`, which may make several requests, until it succeeds or another try is pointless. */
  retrying<T>(attempt: () => Promise<T>): Promise<T> {
    const from = (attempts: number): Promise<T> =>
      attempt().catch(
        onProblem(async (problem) => {
          const wait = this.waitAfter(problem, attempts);
          const isLast = attempts === MOST_ATTEMPTS || wait >= this.budget.left;
          if (isLast || !isWorthRetrying(problem, this.hasAnswered)) throw problem;
          await pause(wait, this.connection.closed);
          return from(attempts + 1);
        }),
      );
    return this.inTurn(from, 1);
  }

  waitAfter({ symptoms }: RequestProblem, attempts: number): number {
    return symptoms.retryAfterMs ?? this.limits.backoff * 2 ** (attempts - 1);
  }

  /** A small JSON document. Whatever `parse` throws means that it was no good. */
  document<T>(path: string, parse: (document: unknown, reply: Reply) => T, accept = JSON_TYPE): Promise<T> {
    const consume = async (reply: Reply): Promise<T> => parse(await json(reply.body), reply);
    return this.retrying(() => this.get({ path, accept, consume }));
  }

  /** One request, within what is left of the run's time. */
  get<T>(apiRequest: ApiRequest<T>): Promise<T> {
    return this.authenticated(apiRequest, () => {
      const { silence, request, run } = this.limits;
      const [{ left }, { timeLimit = Infinity }] = [this.budget, apiRequest];
      if (left <= 0)
        throw new RequestProblem(`the ${describeLimit(run)} allowed for reading ran out`, { code: 'TIMED_OUT' });
      return { signal: this.connection.closed, silence, total: Math.min(request, timeLimit, Math.ceil(left)) };
    });
  }

  /** One request that may stay open for as long as the server keeps sending. */
  stream<T>(apiRequest: ApiRequest<T>, silence: number, signal: AbortSignal): Promise<T> {
    return this.authenticated(apiRequest, () => ({ signal, silence, total: Infinity }));
  }

  /** Throws if every request so far went unanswered: then there is no partial answer to give. */
  assertReachable(): void {
    if (!this.hasAnswered && this.lastProblem) throw unreachable(this.connection, this.lastProblem);
  }

  private async authenticated<T>(
    apiRequest: ApiRequest<T>,
    deadlines: () => RequestDeadlines,
    mayLogInAgain = true,
  ): Promise<T> {
    // Requests that are still queued must not each start another login.
    if (this.isLoggedOut) throw unauthorized(this.connection);
    const session = await this.budget.exclude(this.connection.session());
    const allowed = deadlines();
    const exchange = new Exchange(session);
    const started = performance.now();
    let why = '';
    try {
      return await exchange.run(apiRequest, allowed);
    } catch (error) {
      why = ` (${error instanceof RequestProblem ? error.message : 'stopped'})`;
      if (error instanceof RequestProblem) this.lastProblem = error;
      if (exchange.status !== 401 || apiRequest.isRelayed) throw error;
    } finally {
      this.hasAnswered ||= exchange.status !== undefined;
      const took = Math.round(performance.now() - started);
      this.log?.(`GET ${apiRequest.path} ${exchange.status ?? 'failed'} ${took}ms ${exchange.bytes} bytes${why}`);
    }
    if (mayLogInAgain) this.connection.reject(session);
    else this.isLoggedOut = true;
    return this.authenticated(apiRequest, deadlines, false);
  }
}

/** Rejects with the signal's own reason, as a request does. */
export async function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  await sleep(milliseconds, undefined, { signal }).catch(() => {
    signal.throwIfAborted();
  });
}

/** Errors that another try will not mend, each with what the user can do. */
const LASTING: readonly (readonly [RegExp, nextStep: string])[] = [
  [/^TIMED_OUT$/, 'Check your network or VPN, or allow more with --request-timeout.'],
  [/^REDIRECTED$/, "Log in there, or give the API server's own address with --server."],
  [/^ERR_TLS_CERT_ALTNAME_INVALID$/, 'Use a name that it is valid for, or pass --tls-server-name.'],
  [/ALERT_.*(CERTIFICATE|UNKNOWN_CA)/, 'The client certificate was not accepted: get a new one.'],
  [/CERT|UNABLE_TO_|INVALID_(CA|PURPOSE)/, "Check the kubeconfig's certificate authority, or fetch the file again."],
  [/^(ERR_SSL_|EPROTO$)/, 'Check that the address is that of an API server, and that it speaks HTTPS.'],
];

const TRANSIENT_STATUSES = [410, 429, 500, 502, 503, 504];

/** A server that has never answered gets no second try at its address: a wrong one should be reported at once. */
function isWorthRetrying({ symptoms: { status, code = '' } }: RequestProblem, hasAnswered: boolean): boolean {
  if (status !== undefined) return TRANSIENT_STATUSES.includes(status);
  if (!hasAnswered) return ['ECONNRESET', 'EPIPE', 'EAI_AGAIN'].includes(code);
  return !LASTING.some(([codes]) => codes.test(code));
}

function describeServer({ target, proxy }: Connection): string {
  const context = target.context === undefined ? '' : ` (context ${target.context})`;
  return `${target.server.origin}${context}${proxy ? ` through the proxy ${proxy.host}` : ''}`;
}

function unreachable(connection: Connection, { message, symptoms: { code = '' } }: RequestProblem): Failure {
  const nextStep =
    code === 'PROXY_REFUSED'
      ? "Check the proxy's address and password, or exempt the server with NO_PROXY."
      : LASTING.find(([codes]) => codes.test(code))?.[1];
  return new Failure(
    `Cannot reach ${describeServer(connection)}: ${message}.`,
    nextStep ?? 'Check your network or VPN, and that this is the cluster you mean.',
  );
}

function unauthorized(connection: Connection): Failure {
  const plain = connection.target.server.protocol === 'http:';
  return new Failure(
    `${describeServer(connection)} rejected the credentials: they are missing, wrong or expired.`,
    plain ? 'Credentials are sent only over HTTPS: use an https address.' : 'Log in to the cluster again, then retry.',
  );
}
