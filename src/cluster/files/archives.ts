// The files in a tar or zip archive. Nothing is written to disk, so their names are only names.
import { join } from 'node:path';
import { pipeline, Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { MIB } from '../objects/text-cursor.js';
import { failureTo, inflated, isReadInFolder, peek, refuseIfTooLarge, type Bytes, type Input } from './inputs.js';

type Member = Omit<Input, 'isFound'>;

/** Up to the end of a tar header's signature. */
const HEAD_SIZE = 262;
/** A zip's index is at its end, so it is held whole. */
const MAX_ZIP_SIZE = 1024 * MIB;

async function* tarMembers(bytes: Bytes): AsyncGenerator<Member> {
  const { extract } = await import('tar-stream');
  const entries = extract();
  pipeline(Readable.from(bytes), entries as unknown as NodeJS.WritableStream, () => undefined);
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
    const start = Buffer.concat(head.map((chunk) => Buffer.from(chunk))).toString('latin1', 0, HEAD_SIZE);
    const members = start.startsWith('PK\x03\x04') ? zipMembers : start.slice(257) === 'ustar' && tarMembers;
    if (!members) {
      yield { ...input, open: () => all };
      return;
    }
    let total = 0;
    for await (const member of members(all)) {
      refuseIfTooLarge(input, (total += member.size));
      const isHidden = /(^|\/)(\.[^./]|__MACOSX\/)/.test(member.name);
      if (!isHidden && isReadInFolder(member.name))
        yield { ...member, name: join(input.name, member.name), isFound: true, open: () => inflated(member.open()) };
    }
  } catch (error) {
    throw failureTo(`read ${input.name}`, error);
  }
}
