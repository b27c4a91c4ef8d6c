// Decodes a message, by a table of its fields, into what the API server's JSON for it would have been.
import { PbfReader } from 'pbf';
import { maskCredentials } from '../../model/credentials.js';
import { Failure } from '../../model/failure.js';

const VARINT = 0;
export const DELIMITED = 2;

export const damaged = (how: string): Failure => new Failure(`the protobuf answer is damaged: ${how}`);

export class ProtobufReader extends PbfReader {
  constructor(readonly bytes: Buffer) {
    super(bytes);
  }
}

export type Decoded = Record<string, unknown>;

interface Type {
  wire: typeof VARINT | typeof DELIMITED;
  /** A delimited value lies between the reader's position and `end`. */
  read: (reader: ProtobufReader, end: number) => unknown;
}

export interface Field {
  /** Empty for a struct that JSON writes inline. */
  name: string;
  type: Type;
  isRequired?: boolean;
  /** Reads the value and puts it in its parent. */
  into: (parent: Decoded, reader: ProtobufReader, end: number) => void;
}

/** By field number. */
export type MessageFields = Readonly<Record<number, Field>>;

function readFields(
  reader: ProtobufReader,
  end: number,
  fields: readonly (Field | undefined)[],
  parent: Decoded,
  lastKnown = Infinity,
): void {
  while (reader.pos < end) {
    const tag = reader.readVarint();
    const wire = tag & 7;
    const field = fields[tag >>> 3];
    if (tag < 8 || (field && field.type.wire !== wire)) throw damaged('a field has the wrong type');
    if (wire === DELIMITED) {
      const fieldEnd = reader.readVarint() + reader.pos;
      if (fieldEnd > end) throw damaged('a field runs past the end of its message');
      field?.into(parent, reader, fieldEnd);
      if (tag >>> 3 > lastKnown && fieldEnd > reader.pos) parent[`#${tag >>> 3}`] = true;
      reader.pos = fieldEnd;
    } else if (field) field.into(parent, reader, end);
    else if (tag >>> 3 <= lastKnown || wire !== VARINT) reader.skip(wire);
    else if (reader.readVarint() !== 0) parent[`#${tag >>> 3}`] = true;
  }
  if (reader.pos > end) throw damaged('a field runs past the end of its message');
}

function byNumber(fields: MessageFields): (Field | undefined)[] {
  return Array.from({ length: Math.max(...Object.keys(fields).map(Number)) + 1 }, (_, number) => fields[number]);
}

/** A field with a number above `lastKnown` is noted as `#NUMBER`, unless it is zero or empty. */
export function message(fields: MessageFields, lastKnown?: number): Type {
  const table = byNumber(fields);
  const requiredNames = Object.values(fields).flatMap(({ name, isRequired }) => (isRequired ? [name] : []));
  return {
    wire: DELIMITED,
    read(reader, end) {
      const decoded: Decoded = {};
      readFields(reader, end, table, decoded, lastKnown);
      for (const name of requiredNames) if (decoded[name] === undefined) throw damaged(`${name} is missing`);
      return decoded;
    },
  };
}

/** A message of which every field is in the table. */
export const wholeMessage = (fields: MessageFields): Type =>
  message(fields, Math.max(...Object.keys(fields).map(Number)));

export const converted = ({ wire, read }: Type, convert: (decoded: Decoded) => unknown): Type => ({
  wire,
  read: (reader, end) => convert(read(reader, end) as Decoded),
});

const CACHE_SLOTS = 4096;

/** Decodes the same bytes once while they keep coming, and so gives replicas the same value. */
export function cached({ wire, read }: Type): Type {
  let slots: ({ bytes: Uint8Array; value: unknown } | undefined)[] | undefined;
  return {
    wire,
    read(reader, end) {
      const { bytes, pos: start } = reader;
      let hash = 0;
      for (let at = start; at < end; at++) hash = (Math.imul(hash, 31) + (bytes[at] ?? 0)) | 0;
      const slot = (hash ^ (hash >>> 15)) & (CACHE_SLOTS - 1);
      const known = (slots ??= new Array<undefined>(CACHE_SLOTS))[slot];
      if (known?.bytes.length === end - start && standsAt(known.bytes, bytes, start)) return known.value;
      const value = read(reader, end);
      slots[slot] = { bytes: Buffer.from(bytes.subarray(start, end)), value };
      return value;
    },
  };
}

function standsAt(part: Uint8Array, bytes: Uint8Array, start: number): boolean {
  for (let i = 0; i < part.length; i++) if (part[i] !== bytes[start + i]) return false;
  return true;
}

/** Text that is one object's alone, such as its name. */
export const ownText: Type = { wire: DELIMITED, read: ({ bytes, pos }, end) => bytes.toString('utf8', pos, end) };
/** Masked here too, as started pods pass no schema. */
export const text = cached({ ...ownText, read: (reader, end) => maskCredentials(ownText.read(reader, end) as string) });
export const integer: Type = { wire: VARINT, read: (reader) => reader.readVarint(true) };
export const flag: Type = { wire: VARINT, read: (reader) => reader.readBoolean() };

/** A field that JSON keeps even when it is zero: a pointer in Go, or one without `omitempty`. */
export const kept = (name: string, type: Type): Field => ({
  name,
  type,
  into(parent, reader, end) {
    parent[name] = type.read(reader, end);
  },
});

/** A field that JSON leaves out when it is zero, empty or false. Protobuf writes it all the same. */
export const optional = (name: string, type: Type): Field => ({
  name,
  type,
  into(parent, reader, end) {
    const value = type.read(reader, end);
    if (value) parent[name] = value;
  },
});

export const repeated = (name: string, type: Type): Field => ({
  name,
  type,
  into(parent, reader, end) {
    ((parent[name] ??= []) as unknown[]).push(type.read(reader, end));
  },
});

export const required = (name: string, type: Type, as = kept): Field => ({ ...as(name, type), isRequired: true });

export function map(name: string, valueType: Type, keeps: (key: string) => boolean = () => true): Field {
  const value = kept('value', valueType);
  // The key comes first, so a value that is not wanted, however large, is never decoded.
  const ifWanted: Field['into'] = (entry, reader, end) => {
    if (keeps(entry.key as string)) value.into(entry, reader, end);
  };
  const type = message({ 1: required('key', text), 2: { ...value, into: ifWanted } });
  return {
    name,
    type,
    into(parent, reader, end) {
      const entry = type.read(reader, end) as { key: string; value?: unknown };
      if (entry.value !== undefined) ((parent[name] ??= {}) as Decoded)[entry.key] = entry.value;
    },
  };
}

export function inline(fields: MessageFields): Field {
  const table = byNumber(fields);
  return {
    name: '',
    type: message(fields),
    into(parent, reader, end) {
      readFields(reader, end, table, parent);
    },
  };
}

/** The named fields of a table. `changed` gives others in a form of their own. */
export const only = (fields: MessageFields, names: readonly string[], changed: MessageFields = {}): MessageFields => ({
  ...Object.fromEntries(Object.entries(fields).filter(([, { name }]) => names.includes(name))),
  ...changed,
});
