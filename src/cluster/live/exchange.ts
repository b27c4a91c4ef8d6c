import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { Transform } from 'node:stream';
import { finished } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { Failure } from '../../model/failure.js';
import type { Session } from '../connection/index.js';
import { describeLimit } from './limits.js';
import { BodyProblem, isPage, networkProblem, PROTOBUF, RequestProblem, statusProblem } from './problems.js';

/** Large pieces mean few trips to zlib's thread. */
const INFLATED_CHUNK_BYTES = 1024 * 1024;
const DEFLATED_CHUNK_BYTES = 64 * 1024;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const REDIRECTS = [301, 302, 303, 307, 308];
const MOST_REDIRECTS = 10;

export interface Reply {
  headers: IncomingMessage['headers'];
  /** Inflated. Throws if it is cut short. */
  body: AsyncIterable<Buffer>;
}

export interface ApiRequest<T> {
  path: string;
  accept: string;
  /** In milliseconds, for a read that an answer can do without. */
  timeLimit?: number;
  /** The API server passes on a kubelet's answer, so a 401 says nothing of the user's login. */
  isRelayed?: boolean;
  /** Whatever it throws means that the body was no good. */
  consume: (reply: Reply) => Promise<T>;
}

export interface RequestDeadlines {
  signal: AbortSignal;
  silence: number;
  total: number;
}

/** Joins the server's pieces, which are a few kilobytes each. */
function batches(): Transform {
  const pieces: Buffer[] = [];
  return new Transform({
    highWaterMark: 4 * DEFLATED_CHUNK_BYTES,
    transform(piece: Buffer, _encoding, done) {
      pieces.push(piece);
      const size = pieces.reduce((sum, { length }) => sum + length, 0);
      done(null, size >= DEFLATED_CHUNK_BYTES ? Buffer.concat(pieces.splice(0)) : undefined);
    },
    flush(done) {
      done(null, Buffer.concat(pieces));
    },
  });
}

/** One GET, from the first byte sent to the last one decoded. It is the only code that sends anything. */
export class Exchange {
  status?: number;
  /** Of the body, as they came over the wire. */
  bytes = 0;
  private request?: http.ClientRequest;
  private silenceTimer?: NodeJS.Timeout;
  private fail: (reason: unknown) => void = () => undefined;

  constructor(private readonly session: Session) {}

  /** Rejects with a `RequestProblem`, or with the signal's reason. */
  async run<T>(apiRequest: ApiRequest<T>, { signal, silence, total }: RequestDeadlines): Promise<T> {
    signal.throwIfAborted();
    const failed = new Promise<never>((_resolve, reject) => (this.fail = reject));
    const abort = (): void => {
      this.fail(signal.reason);
    };
    signal.addEventListener('abort', abort);
    this.silenceTimer = this.failAfter(silence, 'nothing arrived for');
    const totalTimer = this.failAfter(total, 'there was no whole answer within');
    try {
      return await Promise.race([
        failed,
        this.follow(apiRequest).then((response) => this.receive(response, apiRequest)),
      ]);
    } finally {
      signal.removeEventListener('abort', abort);
      clearTimeout(this.silenceTimer);
      clearTimeout(totalTimer);
      // Has no effect once a whole response has handed its connection back for reuse.
      this.request?.destroy();
    }
  }

  private failAfter(limit: number, what: string): NodeJS.Timeout | undefined {
    if (limit > LONGEST_TIMER_MS) return undefined;
    return setTimeout(() => {
      this.fail(new RequestProblem(`${what} ${describeLimit(limit)}`, { code: 'TIMED_OUT' }));
    }, limit);
  }

  /** Follows redirects within the server. No other is sent the credential. */
  private async follow({ path, accept }: ApiRequest<unknown>): Promise<IncomingMessage> {
    const { prefix, origin } = this.session;
    const redirected = (where: string) => new RequestProblem(`it redirects ${where}`, { code: 'REDIRECTED' });
    for (let target = prefix + path, redirects = 0; ; redirects++) {
      const response = await this.send(target, accept);
      const { location } = response.headers;
      if (!REDIRECTS.includes(response.statusCode ?? 0) || !location) return response;
      const next = URL.parse(location, new URL(target, origin).href);
      // The rest of a login page's address may hold a secret.
      if (next?.origin !== origin) throw redirected(`to ${next?.origin ?? 'no URL'}`);
      if (redirects === MOST_REDIRECTS) throw redirected('without end');
      await finished(response.resume()).catch(() => undefined);
      target = (prefix.startsWith(origin) ? origin : '') + next.pathname + next.search;
    }
  }

  private send(path: string, accept: string): Promise<IncomingMessage> {
    const { options } = this.session;
    const transport = options.protocol === 'https:' ? https : http;
    return new Promise((resolve) => {
      const headers = { ...options.headers, Accept: accept };
      this.request = transport.request({ ...options, method: 'GET', path, headers }, resolve);
      this.request.on('error', (error) => {
        this.fail(networkProblem(error));
      });
      // Left alone, the proxy's refusal would be taken for the API server's.
      this.request.on('proxyConnect', ({ statusCode }: { statusCode: number }) => {
        if (statusCode !== 200)
          this.fail(new RequestProblem(`the proxy answered ${statusCode}`, { code: 'PROXY_REFUSED' }));
      });
      this.request.end();
    });
  }

  private async receive<T>(response: IncomingMessage, { consume }: ApiRequest<T>): Promise<T> {
    this.status = response.statusCode;
    const body = this.bodyOf(response);
    try {
      if (response.statusCode !== 200) throw await statusProblem(response, body, this.session.redact);
      if (isPage(response)) throw new BodyProblem('the answer was an HTML page, such as a proxy or a login gives');
      return await consume({ headers: response.headers, body });
    } catch (error) {
      if (error instanceof RequestProblem) throw error;
      // Any message but a Failure's may quote the body.
      throw new BodyProblem(error instanceof Failure ? error.message : 'the answer was cut short or damaged');
    }
  }

  private bodyOf(response: IncomingMessage): AsyncIterable<Buffer> {
    this.silenceTimer?.refresh();
    response.on('error', () => {
      this.fail(new RequestProblem('the connection broke in mid-answer'));
    });
    response.pause().on('data', (chunk: Buffer) => {
      this.bytes += chunk.length;
      this.silenceTimer?.refresh();
    });
    if (response.headers['content-encoding'] !== 'gzip') return response;
    // A watch must pass on each event as it comes, and is never protobuf.
    const isLong = response.headers['content-type']?.startsWith(PROTOBUF);
    // The iterator reports an error too, but only once it has been started.
    const inflater = createGunzip({ chunkSize: INFLATED_CHUNK_BYTES }).on('error', () => undefined);
    return (isLong ? response.pipe(batches()) : response).pipe(inflater);
  }
}
