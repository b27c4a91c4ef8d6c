import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { Failure } from '../../model/failure.js';
import { causeOf, type Bytes, type Input } from './inputs.js';

const GIB = 1024 ** 3;
/** `kubectl get -o json` of 5,000 nodes and 150,000 pods is about half of this. */
const MAX_INPUT_SIZE = 8 * GIB;
const TAR_MAGIC_OFFSET = 257;
const HEAD_SIZE = 512;

/** The first bytes of a stream, and the whole of it. */
async function peek(bytes: Bytes): Promise<{ head: Buffer; all: AsyncIterable<Buffer> }> {
  const rest = (async function* () {
    for await (const chunk of bytes) yield typeof chunk === 'string' ? Buffer.from(chunk) : chunk;
  })();
  let head = Buffer.alloc(0);
  while (head.length < HEAD_SIZE) {
    const next = await rest.next();
    if (next.done) break;
    head = Buffer.concat([head, next.value]);
  }
  async function* all(): AsyncGenerator<Buffer> {
    try {
      yield head;
      yield* rest;
    } finally {
      await rest.return(undefined);
    }
  }
  return { head, all: all() };
}

const hasAt = (head: Buffer, offset: number, magic: string): boolean =>
  head.toString('latin1', offset, offset + magic.length) === magic;

const encodingOf = (head: Buffer): string =>
  hasAt(head, 0, '\xff\xfe') ? 'utf-16le' : hasAt(head, 0, '\xfe\xff') ? 'utf-16be' : 'utf-8';

async function unzipped(bytes: Bytes): ReturnType<typeof peek> {
  const plain = await peek(bytes);
  if (!hasAt(plain.head, 0, '\x1f\x8b')) return plain;
  // An error reaches the reader through the stream itself.
  return peek(pipeline(Readable.from(plain.all), createGunzip({ chunkSize: 64 * 1024 }), () => undefined));
}

function refuseIfTooLarge(input: Input, size: number): void {
  if (size <= MAX_INPUT_SIZE) return;
  throw new Failure(`${input.name} is over the limit of ${MAX_INPUT_SIZE / GIB} GiB`, 'Dump fewer kinds, and no logs.');
}

/** An input as text that ends with a newline. */
export async function* textOf(input: Input): AsyncGenerator<string> {
  try {
    refuseIfTooLarge(input, input.size);
    const { head, all } = await unzipped(input.open());
    const decoder = new TextDecoder(encodingOf(head));
    let size = 0;
    for await (const chunk of all) {
      if (size === 0 && (hasAt(head, TAR_MAGIC_OFFSET, 'ustar') || hasAt(head, 0, 'PK\x03\x04')))
        throw new Failure(`${input.name} is an archive`, 'Unpack it, and give the folder.');
      refuseIfTooLarge(input, (size += chunk.length));
      yield decoder.decode(chunk, { stream: true });
    }
    yield `${decoder.decode()}\n`;
  } catch (error) {
    if (error instanceof Failure) throw error;
    const isZlib = (error as NodeJS.ErrnoException).code?.startsWith('Z_');
    const cause = isZlib ? `its gzip data is cut or damaged (${causeOf(error)})` : causeOf(error);
    throw new Failure(`cannot read ${input.name}: ${cause}`, undefined, { cause: error });
  }
}
