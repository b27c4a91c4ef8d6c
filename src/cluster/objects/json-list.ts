import { Readable } from 'node:stream';
import { isMapping, textAt, valueAt } from '../../model/collections.js';
import { Failure } from '../../model/failure.js';
import type { Kind, KubeObject } from '../../model/kinds.js';
import { mapping, ownText, type Output } from '../../model/kube/values.js';
import { jsonParts } from './json.js';
import { project, type Detail } from './project.js';
import { TextCursor } from './text-cursor.js';

/** Only handed back to the server, and so not masked. */
const opaque = { ...ownText, read: (written: unknown) => textAt(written) || undefined };

/** `continue` is set when the list is one page of several. */
export const listMeta = mapping({ resourceVersion: [2, opaque], continue: [3, opaque] });
export type ListMeta = Output<typeof listMeta>;

/** Decodes an API server's JSON list as it streams. Throws unless the list is whole. */
export async function decodeJsonList(
  kind: Kind,
  chunks: AsyncIterable<Buffer>,
  detail: Detail,
  onObject: (object: KubeObject) => void,
): Promise<ListMeta> {
  const text = Readable.from(chunks, { objectMode: false, encoding: 'utf8' })[Symbol.asyncIterator]();
  const cursor = new TextCursor(text);
  const notAList = (): Failure => new Failure(`the answer is not a JSON ${kind}List`);
  try {
    let list: unknown;
    await cursor.more(1024);
    if (!cursor.text.trimStart().startsWith('{')) throw notAList();
    for await (const part of jsonParts(cursor)) {
      list = JSON.parse(part.text);
      const items = valueAt(list, 'items');
      if (items !== null && !(Array.isArray(items) && items.every(isMapping))) throw notAList();
      for (const item of items ?? []) {
        const object = project({ apiVersion: valueAt(list, 'apiVersion'), ...item }, detail, kind);
        if (object?.kind !== kind) throw notAList();
        onObject(object);
      }
    }
    // Read to the end, where a stream reports a bad checksum, and frees its connection for the next request.
    while (await cursor.more());
    if (cursor.text.trim()) throw notAList();
    return listMeta.read(valueAt(list, 'metadata') ?? {});
  } catch (error) {
    throw error instanceof SyntaxError ? notAList() : error;
  } finally {
    await text.return?.();
  }
}
