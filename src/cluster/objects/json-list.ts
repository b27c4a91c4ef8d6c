import { Readable } from 'node:stream';
import { Failure } from '../../model/failure.js';
import type { Kind, KubeObject } from '../../model/kinds.js';
import { isMapping, valueAt } from '../../model/kube/values.js';
import { jsonInstalments } from './json-text.js';
import { project, type Detail } from './project.js';
import { TextCursor } from './text-cursor.js';

export interface ListMeta {
  resourceVersion?: string;
  /** Set when the list is one page of several. */
  continue?: string;
}

function listMetaOf(list: unknown): ListMeta {
  const meta: ListMeta = {};
  for (const field of ['resourceVersion', 'continue'] as const) {
    const value = valueAt(list, 'metadata', field);
    if (typeof value === 'string' && value) meta[field] = value;
  }
  return meta;
}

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
    for await (const instalment of jsonInstalments(cursor)) {
      list = JSON.parse(instalment.text);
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
    return listMetaOf(list);
  } catch (error) {
    throw error instanceof SyntaxError ? notAList() : error;
  } finally {
    await text.return?.();
  }
}
