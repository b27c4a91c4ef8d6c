import { STATUS_CODES, type IncomingMessage } from 'node:http';
import * as v from 'valibot';
import { textAt } from '../../model/collections.js';
import { maskCredentials } from '../../model/credentials.js';
import { mapping, ownText } from '../../model/kube/values.js';
import { codeOf } from '../connection/kubeconfig.js';
import { decoderOf, ProtobufReader } from '../protobuf/wire.js';

interface Symptoms {
  /** Where no whole answer came: Node's code for it, or `TIMED_OUT`, `PROXY_REFUSED` or `REDIRECTED`. */
  code?: string;
  /** Where the server answered. */
  status?: number;
  /** An HTML page comes from something in front of the API server, and says nothing about objects or rights. */
  isPage?: boolean;
  /** The object that the server says it is about. */
  name?: string;
  retryAfterMs?: number;
}

/** Why one request gave no whole answer. The message is safe to show. */
export class RequestProblem extends Error {
  constructor(
    message: string,
    readonly symptoms: Symptoms = {},
  ) {
    super(message);
  }
}

/** The body arrived, but is not what was asked for. */
export class BodyProblem extends RequestProblem {}

/** For `catch`: a request that fails gives a fallback. Any other error ends the run. */
export const onProblem =
  <T>(fallback: (problem: RequestProblem) => T) =>
  (error: unknown): T => {
    if (error instanceof RequestProblem) return fallback(error);
    throw error;
  };

export const hasStatus = ({ symptoms }: RequestProblem, status: number): boolean =>
  symptoms.status === status && !symptoms.isPage;

const NETWORK_REASONS: Readonly<Record<string, string>> = {
  ECONNREFUSED: 'the connection was refused',
  ECONNRESET: 'the connection was reset',
  EPIPE: 'the connection was reset',
  ENOTFOUND: 'the name does not resolve',
  EAI_AGAIN: 'the name could not be looked up',
  EHOSTUNREACH: 'there is no route to the host',
  ENETUNREACH: 'there is no route to the network',
  ETIMEDOUT: 'the connection timed out',
  EPROTO: 'the TLS handshake failed',
};

export function networkProblem(error: Error): RequestProblem {
  const code = codeOf(error);
  // OpenSSL's own errors are a dump of its stack.
  const fallback = code?.startsWith('ERR_SSL_') ? `the TLS handshake failed (${code})` : error.message;
  return new RequestProblem(NETWORK_REASONS[code ?? ''] ?? fallback, { code });
}

export const PROTOBUF = 'application/vnd.kubernetes.protobuf';

const MOST_BYTES = 64 * 1024;
const MOST_CHARACTERS = 400;

/** The API's account of a refusal. */
export const STATUS = v.object({
  kind: v.literal('Status'),
  code: v.optional(v.number()),
  message: v.optional(v.string()),
  details: v.nullish(v.object({ name: v.optional(v.string()) })),
});

type ApiStatus = Partial<v.InferOutput<typeof STATUS>>;

export const isPage = (response: IncomingMessage): boolean => /html/i.test(response.headers['content-type'] ?? '');

/** Only a Status is ever quoted: any other body may echo the request, credentials included. */
export async function statusProblem(
  response: IncomingMessage,
  body: AsyncIterable<Buffer>,
  redact: (text: string) => string,
): Promise<RequestProblem> {
  const status = response.statusCode ?? 0;
  const said = statusIn(await firstBytes(body, MOST_BYTES), response.headers['content-type']);
  const bare = `${status} ${STATUS_CODES[status] ?? 'error'}${isPage(response) ? ', as an HTML page' : ''}`;
  const message = said.message ? `${bare}: ${maskCredentials(redact(said.message)).slice(0, MOST_CHARACTERS)}` : bare;
  const retryAfterMs = parseRetryAfter(response.headers['retry-after']);
  return new RequestProblem(message, { status, isPage: isPage(response), name: said.details?.name, retryAfterMs });
}

/** At least `size` bytes of a body, or all of it. The rest is not read. */
export async function firstBytes(body: AsyncIterable<Buffer>, size: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for await (const chunk of body) {
    chunks.push(chunk);
    if ((size -= chunk.length) <= 0) break;
  }
  return Buffer.concat(chunks);
}

/** After four magic bytes comes an envelope, whose second field is the Status. */
const decodeEnvelope = decoderOf(mapping({ status: [2, mapping({ message: [3, ownText] })] }));

/** Empty if the body is no Status. */
function statusIn(bytes: Buffer, contentType: string | undefined): ApiStatus {
  try {
    if (!contentType?.startsWith(PROTOBUF)) return v.parse(STATUS, JSON.parse(bytes.toString()));
    const reader = new ProtobufReader(bytes.subarray(4));
    return { message: textAt(decodeEnvelope(reader, reader.length), 'status', 'message') };
  } catch {
    return {};
  }
}

/** Seconds or a date. */
function parseRetryAfter(header = ''): number | undefined {
  const wait = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return wait > 0 ? wait : undefined;
}
