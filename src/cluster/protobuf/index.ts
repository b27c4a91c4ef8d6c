import { Failure } from '../../model/failure.js';
import type { KubeObject } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import type { ListMeta } from '../objects/json.js';
import { project, type Detail } from '../objects/project.js';
import { canBeSlim, shareWithReplicas, slimPod } from '../objects/slim.js';
import { MAX_PIECE_SIZE } from '../objects/text-cursor.js';
import { node } from './messages.js';
import { startedPod, wholePod } from './pod.js';
import { damaged, DELIMITED, message, optional, ownText, ProtobufReader, type Decoded } from './wire.js';

const MAGIC = Buffer.from('k8s\0');
const [TYPE_FIELD, LIST_FIELD] = [1, 2];
const [META_FIELD, ITEM_FIELD] = [1, 2];
const FIRST_WINDOW_SIZE = 256 * 1024;

const typeMeta = message({ 2: optional('kind', ownText) });
const listMeta = message({ 2: optional('resourceVersion', ownText), 3: optional('continue', ownText) });

/**
 * Finds the items in an answer as its bytes arrive. The answer is four magic bytes and an envelope
 * that holds the type and then the list, and every field of those two is delimited.
 */
class ListStream {
  /** One buffer serves throughout, as nothing decoded refers to it. */
  private reader = new ProtobufReader(Buffer.allocUnsafeSlow(FIRST_WINDOW_SIZE));
  private filled = 0;
  private hasMagic = false;
  private hasType = false;
  /** How many bytes of the list are still to be read; undefined before it. */
  private listLeft?: number;
  private meta?: ListMeta;

  constructor(
    private readonly listKind: string,
    private readonly onItem: (reader: ProtobufReader, end: number) => void,
  ) {}

  push(chunk: Buffer): void {
    this.append(chunk);
    if (!this.hasMagic && !this.readMagic()) return;
    while (this.readField());
  }

  finish(): ListMeta {
    if (!this.meta || this.listLeft !== 0 || this.reader.pos < this.filled)
      throw new Failure('the protobuf answer ends before it is complete');
    return this.meta;
  }

  private append(chunk: Buffer): void {
    const { bytes, pos } = this.reader;
    if (this.filled + chunk.length > bytes.length) {
      const needed = this.filled - pos + chunk.length;
      if (needed * 2 > bytes.length) this.reader = new ProtobufReader(Buffer.allocUnsafeSlow(needed * 2));
      this.filled = bytes.copy(this.reader.bytes, 0, pos, this.filled);
      this.reader.pos = 0;
    }
    this.filled += chunk.copy(this.reader.bytes, this.filled);
  }

  private readMagic(): boolean {
    const { reader } = this;
    if (this.filled < MAGIC.length) return false;
    if (!MAGIC.equals(reader.bytes.subarray(0, MAGIC.length))) throw this.notAList();
    reader.pos = MAGIC.length;
    return (this.hasMagic = true);
  }

  /** A varint ends with its first byte below 0x80, and a field starts with two varints. */
  private hasHeader(): boolean {
    const { bytes, pos } = this.reader;
    let varints = 0;
    for (let at = pos; at < this.filled && varints < 2; at++) if (bytes.readUInt8(at) < 0x80) varints++;
    return varints === 2;
  }

  /** False when the next field has not arrived whole. */
  private readField(): boolean {
    if (!this.hasHeader()) return false;
    const { reader } = this;
    const start = reader.pos;
    const [tag, length] = [reader.readVarint(), reader.readVarint()];
    const [field, end] = [tag >>> 3, reader.pos + length];
    if ((tag & 7) !== DELIMITED || field === 0) throw damaged('a field has the wrong type');
    if (this.listLeft === undefined && field === LIST_FIELD) {
      if (!this.hasType) throw this.notAList();
      this.listLeft = length;
      return true;
    }
    if (length > MAX_PIECE_SIZE || end - start > (this.listLeft || Infinity)) throw damaged('an item is too long');
    if (end > this.filled) {
      reader.pos = start;
      return false;
    }
    if (this.listLeft) {
      this.readListField(field, end);
      this.listLeft -= end - start;
    } else this.readEnvelopeField(field, end);
    reader.pos = end;
    return true;
  }

  private readEnvelopeField(field: number, end: number): void {
    if (this.listLeft === 0 && field <= LIST_FIELD) throw damaged('items lie outside the list');
    if (field === TYPE_FIELD) this.hasType = (typeMeta.read(this.reader, end) as Decoded).kind === this.listKind;
  }

  /** A field that is not known may be an item with a damaged tag, so it is not skipped. */
  private readListField(field: number, end: number): void {
    if (field === ITEM_FIELD) this.onItem(this.reader, end);
    else if (field === META_FIELD && !this.meta) this.meta = listMeta.read(this.reader, end) as ListMeta;
    else throw damaged('the list has an unknown field');
  }

  private notAList(): Failure {
    return new Failure(`the answer is not a protobuf ${this.listKind}`);
  }
}

type ListedKind = 'Pod' | 'Node';

function decodeItem(kind: ListedKind, detail: Detail, reader: ProtobufReader, end: number): KubeObject | undefined {
  if (kind === 'Pod' && detail === 'slim') {
    // Nearly all of a cluster passes here, so it skips `project`: the tables check what the schema would.
    const start = reader.pos;
    const pod = startedPod.read(reader, end) as Pod;
    if (canBeSlim(pod)) return shareWithReplicas(slimPod(pod));
    reader.pos = start;
  }
  return project((kind === 'Pod' ? wholePod : node).read(reader, end), detail, kind);
}

/** Decodes an API server's protobuf list as it streams. Throws unless the list is whole. */
export async function decodeList(
  kind: ListedKind,
  chunks: AsyncIterable<Buffer>,
  detail: Detail,
  onObject: (object: KubeObject) => void,
): Promise<ListMeta> {
  const decoded: (KubeObject | undefined)[] = [];
  const stream = new ListStream(`${kind}List`, (reader, end) => decoded.push(decodeItem(kind, detail, reader, end)));
  for await (const chunk of chunks) {
    try {
      stream.push(chunk);
    } catch (error) {
      throw error instanceof Failure ? error : damaged((error as Error).message);
    }
    for (const object of decoded.splice(0)) if (object) onObject(object);
  }
  return stream.finish();
}
