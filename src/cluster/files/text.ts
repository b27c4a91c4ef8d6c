import { pipeline, Readable } from 'node:stream';
import { DecodeStream } from 'encoding-sniffer';
import gunzipMaybe from 'gunzip-maybe';
import { Failure } from '../../model/failure.js';
import { causeOf, type Input } from './inputs.js';

const GIB = 1024 ** 3;
/** `kubectl get -o json` of 5,000 nodes and 150,000 pods is about half of this. */
const MAX_INPUT_SIZE = 8 * GIB;

function refuseIfTooLarge(input: Input, size: number): void {
  if (size <= MAX_INPUT_SIZE) return;
  throw new Failure(`${input.name} is over the limit of ${MAX_INPUT_SIZE / GIB} GiB`, 'Dump fewer kinds, and no logs.');
}

/** An input as text that ends with a newline. It is UTF-8 unless a byte-order mark says otherwise. */
export async function* textOf(input: Input): AsyncGenerator<string> {
  refuseIfTooLarge(input, input.size);
  const decoder = new DecodeStream({ transportLayerEncodingLabel: 'utf-8' });
  // An error reaches the reader through the stream itself.
  const text: AsyncIterable<string> = pipeline(Readable.from(input.open()), gunzipMaybe(), decoder, () => undefined);
  let size = 0;
  try {
    for await (const chunk of text) {
      refuseIfTooLarge(input, (size += chunk.length));
      yield chunk;
    }
  } catch (error) {
    if (error instanceof Failure) throw error;
    const isZlib = (error as NodeJS.ErrnoException).code?.startsWith('Z_');
    const cause = isZlib ? `its gzip data is cut or damaged (${causeOf(error)})` : causeOf(error);
    throw new Failure(`cannot read ${input.name}: ${cause}`, undefined, { cause: error });
  }
  yield '\n';
}
