import { STATUS_CODES, type IncomingMessage } from 'node:http';
import { PbfReader } from 'pbf';
import * as v from 'valibot';
import { maskCredentials } from '../../model/credentials.js';
import { StatusProblem } from './problems.js';

export const PROTOBUF = 'application/vnd.kubernetes.protobuf';

const MOST_BYTES = 64 * 1024;
const MOST_CHARACTERS = 400;
const MAGIC_LENGTH = 4;
const [ENVELOPE_BODY, STATUS_MESSAGE] = [2, 3];

/** The API's account of a refusal. */
export const STATUS = v.object({
  kind: v.literal('Status'),
  code: v.optional(v.number()),
  message: v.optional(v.string()),
  details: v.nullish(v.object({ name: v.optional(v.string()) })),
});

type ApiStatus = Omit<v.InferOutput<typeof STATUS>, 'kind'>;

export const isPage = (response: IncomingMessage): boolean => /html/i.test(response.headers['content-type'] ?? '');

/** Only a Status is ever quoted: any other body may echo the request, credentials included. */
export async function statusProblem(
  response: IncomingMessage,
  body: AsyncIterable<Buffer>,
  redact: (text: string) => string,
): Promise<StatusProblem> {
  const status = response.statusCode ?? 0;
  const bytes = await firstBytes(body);
  const said = response.headers['content-type']?.startsWith(PROTOBUF) ? fromProtobuf(bytes) : fromJson(bytes);
  const bare = `${status} ${STATUS_CODES[status] ?? 'error'}${isPage(response) ? ', as an HTML page' : ''}`;
  const message = said.message ? `${bare}: ${maskCredentials(redact(said.message)).slice(0, MOST_CHARACTERS)}` : bare;
  const retryAfterMs = parseRetryAfter(response.headers['retry-after']);
  return new StatusProblem(message, { status, isPage: isPage(response), name: said.details?.name, retryAfterMs });
}

async function firstBytes(body: AsyncIterable<Buffer>): Promise<Buffer> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of body) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MOST_BYTES) break;
  }
  return bytes;
}

function fromJson(bytes: Buffer): ApiStatus {
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), STATUS), bytes.toString());
  return parsed.success ? parsed.output : {};
}

function fromProtobuf(bytes: Buffer): ApiStatus {
  const field = (message: Uint8Array, wanted: number): Uint8Array => {
    let found: Uint8Array = new Uint8Array();
    new PbfReader(message).readFields((tag, _result, reader) => {
      if (tag === wanted) found = reader.readBytes();
    }, undefined);
    return found;
  };
  try {
    const status = field(bytes.subarray(MAGIC_LENGTH), ENVELOPE_BODY);
    return { message: Buffer.from(field(status, STATUS_MESSAGE)).toString() };
  } catch {
    return {};
  }
}

/** Seconds or a date. */
function parseRetryAfter(header = ''): number | undefined {
  const wait = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return wait > 0 ? wait : undefined;
}
