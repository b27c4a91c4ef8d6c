// Decodes a message, by its schema, into what the API server's JSON for it would have been.
import { PbfReader } from 'pbf';
import { groupBy } from '../../model/collections.js';
import { maskCredentials } from '../../model/credentials.js';
import { Failure } from '../../model/failure.js';
import { quantity, timestampOf, type Schema, type SchemaField } from '../../model/kube/values.js';

const VARINT = 0;
export const DELIMITED = 2;

export const damaged = (how: string): Failure => new Failure(`the protobuf answer is damaged: ${how}`);

export class ProtobufReader extends PbfReader {
  constructor(readonly bytes: Buffer) {
    super(bytes);
  }
}

type Decoded = Record<string, unknown>;

/** A delimited value lies between the reader's position and `end`. One that is undefined is left out. */
export type Decode = (reader: ProtobufReader, end: number) => unknown;

interface WireField {
  wire: typeof VARINT | typeof DELIMITED;
  /** Reads the value and puts it in its parent. */
  into: (parent: Decoded, reader: ProtobufReader, end: number) => void;
}

/** Protobuf writes a zero value where JSON leaves out empty text and keeps 0 and false. These are the exceptions. */
const KEPT_IF_EMPTY =
  /^((storage|volumeAttributes)ClassName|kubeletVersion|operatingSystem|architecture|disk(Name|URI))$/;
const OMITTED_IF_ZERO = /^(generation|host(Port|Network|PID|IPC)|readOnly|unschedulable)$/;

/** Small messages that many objects repeat byte for byte. */
const REPEATED_OFTEN = /^(resources|ports|ownerReferences|podAntiAffinity)$/;

const CACHE_SLOTS = 4096;

/** Decodes the same bytes once while they keep coming, and so gives replicas the same value. */
function cached(decode: Decode): Decode {
  let slots: ({ bytes: Uint8Array; value: unknown } | undefined)[] | undefined;
  return (reader, end) => {
    const { bytes, pos: start } = reader;
    let hash = 0;
    for (let at = start; at < end; at++) hash = (Math.imul(hash, 31) + (bytes[at] ?? 0)) | 0;
    const slot = (hash ^ (hash >>> 15)) & (CACHE_SLOTS - 1);
    const known = (slots ??= new Array<undefined>(CACHE_SLOTS))[slot];
    if (known?.bytes.length === end - start && standsAt(known.bytes, bytes, start)) return known.value;
    const value = decode(reader, end);
    slots[slot] = { bytes: Buffer.from(bytes.subarray(start, end)), value };
    return value;
  };
}

function standsAt(part: Uint8Array, bytes: Uint8Array, start: number): boolean {
  for (let i = 0; i < part.length; i++) if (part[i] !== bytes[start + i]) return false;
  return true;
}

const utf8 = ({ bytes, pos }: ProtobufReader, end: number): string => bytes.toString('utf8', pos, end);

/** Masked here too, as started pods are read by nothing else. */
const maskedText = cached((reader, end) => maskCredentials(utf8(reader, end)));

/** The end of the next field of a message that has no optional ones. */
function endOfField(number: number, reader: ProtobufReader, end: number): number {
  const fieldEnd = reader.readVarint() === number * 8 + DELIMITED ? reader.readVarint() + reader.pos : Infinity;
  if (fieldEnd > end) throw damaged('a field is missing');
  return fieldEnd;
}

const SCALARS: Partial<Record<Schema['type'], Decode>> = {
  text: maskedText,
  ownText: utf8,
  integer: (reader) => reader.readVarint(true),
  flag: (reader) => reader.readBoolean(),
  quantity: cached((reader, end) => quantity.read(utf8(reader, endOfField(1, reader, end)))),
  // The first field holds the seconds. A time that is not set is an empty message.
  timestamp: cached((reader, end) =>
    reader.pos < end && reader.readVarint() === 8 ? timestampOf(reader.readVarint(true) * 1000) : undefined,
  ),
  unread: () => ({}),
};

/** `fieldsV1` holds JSON. The kubelet's entry for the status is large, and only those for the spec are of use. */
const fieldsOfSpec = cached((reader, end): unknown => {
  const json = reader.pos < end ? utf8(reader, endOfField(1, reader, end)) : '';
  return json.includes('"f:spec"') ? JSON.parse(json) : undefined;
});

/** With `notesNewer`, a field with a number beyond the table is noted as `#NUMBER`, unless it is zero or empty. */
function fieldReader(fields: readonly SchemaField[], notesNewer: boolean): WireField['into'] {
  const table: (WireField | undefined)[] = [];
  const numbered = fields.filter(({ numbers }) => numbers.length > 0);
  for (const [number = 0, group] of groupBy(numbered, ({ numbers }) => numbers[0])) {
    const inline = group.map((field) => ({ ...field, numbers: field.numbers.slice(1) }));
    table[number] =
      group[0].numbers.length > 1
        ? { wire: DELIMITED, into: fieldReader(inline, notesNewer) }
        : wireFieldOf(group[0], notesNewer);
  }
  return (parent, reader, end) => {
    while (reader.pos < end) {
      const tag = reader.readVarint();
      const [number, wire] = [tag >>> 3, tag & 7];
      const field = number < table.length ? table[number] : undefined;
      const isNewer = notesNewer && number >= table.length;
      if (number === 0 || (field && field.wire !== wire)) throw damaged('a field has the wrong type');
      if (wire === DELIMITED) {
        const fieldEnd = reader.readVarint() + reader.pos;
        if (fieldEnd > end) throw damaged('a field runs past the end of its message');
        field?.into(parent, reader, fieldEnd);
        if (isNewer && fieldEnd > reader.pos) parent[`#${number}`] = true;
        reader.pos = fieldEnd;
      } else if (field) field.into(parent, reader, end);
      else if (!isNewer || wire !== VARINT) reader.skip(wire);
      else if (reader.readVarint() !== 0) parent[`#${number}`] = true;
    }
    if (reader.pos > end) throw damaged('a field runs past the end of its message');
  };
}

function wireFieldOf({ name, schema }: SchemaField, notesNewer: boolean): WireField {
  const { type, item = schema, isRequired, keepsKey } = schema;
  const plain = name === 'fieldsV1' ? fieldsOfSpec : decoderOf(item, notesNewer);
  const decode = REPEATED_OFTEN.test(name) ? cached(plain) : plain;
  if (type === 'record')
    return {
      wire: DELIMITED,
      into(parent, reader, end) {
        // The key comes first, so a value that is not wanted, however large, is never decoded.
        const keyEnd = endOfField(1, reader, end);
        const key = maskedText(reader, keyEnd) as string;
        if (keepsKey?.(key) === false) return;
        reader.pos = keyEnd;
        ((parent[name] ??= {}) as Decoded)[key] = decode(reader, endOfField(2, reader, end));
      },
    };

  const isText = type === 'text' || type === 'ownText';
  const omitsZero = !isRequired && (isText ? !KEPT_IF_EMPTY.test(name) : OMITTED_IF_ZERO.test(name));
  return {
    wire: type === 'integer' || type === 'flag' ? VARINT : DELIMITED,
    into(parent, reader, end) {
      const value = decode(reader, end);
      if (value === undefined || (omitsZero && !value)) return;
      if (type === 'list') ((parent[name] ??= []) as unknown[]).push(value);
      else parent[name] = value;
    },
  };
}

export function decoderOf({ type, fields = [], noted = [], keeps }: Schema, notesNewer = false): Decode {
  const readFields = fieldReader([...fields, ...noted], notesNewer);
  const requiredNames = fields.filter(({ schema }) => schema.isRequired).map(({ name }) => name);
  const message: Decode = (reader, end) => {
    const decoded: Decoded = {};
    readFields(decoded, reader, end);
    for (const name of requiredNames) if (decoded[name] === undefined) throw damaged(`${name} is missing`);
    return decoded;
  };
  const decode = SCALARS[type] ?? message;
  if (!keeps) return decode;
  return (reader, end) => {
    const value = decode(reader, end);
    return keeps(value as never) ? value : undefined;
  };
}
