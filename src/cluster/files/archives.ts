// The files in a tar or zip archive. Nothing is written to disk, so their names are only names.
import { join } from 'node:path';
import { pipeline, Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { constants, gunzipSync } from 'node:zlib';
import gunzipMaybe from 'gunzip-maybe';
import { MIB } from '../objects/text-cursor.js';
import { failureTo, isReadInFolder, peek, refuseIfTooLarge, type Bytes, type Input } from './inputs.js';

type Member = Omit<Input, 'isFound'>;

const HEAD_SIZE = 2048;
/** A zip's index is at its end, so it is held whole. */
const MAX_ZIP_SIZE = 1024 * MIB;

function isTar(head: Buffer): boolean {
  try {
    const plain = head[0] === 0x1f ? gunzipSync(head, { finishFlush: constants.Z_SYNC_FLUSH }) : head;
    return plain.toString('latin1', 257, 262) === 'ustar';
  } catch {
    // Whoever reads it as text names the damage.
    return false;
  }
}

async function* tarMembers(bytes: Bytes): AsyncGenerator<Member> {
  const { extract } = await import('tar-stream');
  const entries = extract();
  pipeline(Readable.from(bytes), gunzipMaybe(), entries as unknown as NodeJS.WritableStream, () => undefined);
  for await (const entry of entries) {
    const { name, size, type } = entry.header;
    // To end its iterator early would end the whole archive.
    const chunks = (entry as AsyncIterable<Buffer>)[Symbol.asyncIterator]();
    if (type === 'file')
      yield { name, size, open: () => ({ [Symbol.asyncIterator]: () => ({ next: () => chunks.next() }) }) };
    while (!(await chunks.next()).done);
  }
}

async function* zipMembers(bytes: Bytes): AsyncGenerator<Member> {
  const { fromBufferPromise } = await import('yauzl');
  const { head, isWhole } = await peek(bytes, MAX_ZIP_SIZE);
  if (!isWhole) throw new Error(`it is over the limit of ${MAX_ZIP_SIZE / MIB} MiB for a zip archive`);
  const zip = await fromBufferPromise(await buffer(Readable.from(head)));
  for await (const entry of zip.eachEntry()) {
    const open = async function* (): Bytes {
      yield* await zip.openReadStreamPromise(entry);
    };
    yield { name: entry.fileName, size: entry.uncompressedSize, open };
  }
}

/** The input itself, or if it is an archive, the files that would be read in its folder. Read each before the next. */
export async function* unpacked(input: Input): AsyncGenerator<Input> {
  try {
    const { head, all } = await peek(input.open(), HEAD_SIZE);
    const start = Buffer.concat(head.map((chunk) => Buffer.from(chunk))).subarray(0, HEAD_SIZE);
    const members = start.toString('latin1', 0, 4) === 'PK\x03\x04' ? zipMembers : isTar(start) && tarMembers;
    if (!members) {
      yield { ...input, open: () => all };
      return;
    }
    let total = 0;
    for await (const member of members(all)) {
      refuseIfTooLarge(input, (total += member.size));
      const isHidden = /(^|\/)(\.[^./]|__MACOSX\/)/.test(member.name);
      if (!isHidden && isReadInFolder(member.name))
        yield { ...member, name: join(input.name, member.name), isFound: true };
    }
  } catch (error) {
    throw failureTo(`read ${input.name}`, error);
  }
}
