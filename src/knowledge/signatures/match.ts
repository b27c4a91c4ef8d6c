// What other programs' messages mean. The tables beside this file have a row a message, and `interpret` reads them all.
import { own } from '../../model/collections.js';

/** What a row's text may name, as `{node}`, and the words that stand in where the caller does not know it. */
export const UNNAMED = {
  node: 'its node',
  namespace: 'NAMESPACE',
  container: 'container',
  image: 'of the pod',
  platform: 'its platform',
  runtimeClass: 'of the pod',
  volume: 'a volume',
  claim: 'of the pod',
  class: 'of the claim',
  driver: 'the provisioner',
  group: 'a node group',
  component: 'the component',
};

type MessageSubject = Partial<typeof UNNAMED>;

interface Meaning<Code, Kind> {
  /** A name, for code that treats this message specially. Most rows need none. */
  kind?: Kind;
  /** The cause's code, and the headline. By default, those of the table's `otherwise`. */
  code?: Code;
  meaning?: string;
  /** Whether it passes by itself. Null if it may; left out if it does not. */
  waitHelps?: boolean | null;
  remedy?: string;
  notes?: readonly string[];
  /** The arguments of a kubectl command that shows more. A namespace comes first, as `-n NAME`. */
  look?: string;
  /** The remedy is shown only when no fix is proven. */
  lastResort?: boolean;
}

/** The messages of one kind of program. The first row that matches wins. Its text may also name the pattern's groups. */
export interface Signatures<Code extends string = string, Kind extends string = never> {
  rows: readonly (Meaning<Code, Kind> & { pattern: RegExp })[];
  otherwise: Meaning<Code, Kind> & { code: Code; meaning: string };
}

/** Far more than is ever shown; it bounds the work of every pattern. */
const MAX_READ = 4096;

/** The cause of an error is as often at its end as at its start. */
export const endsOf = (message: string): string =>
  message.length > MAX_READ ? `${message.slice(0, MAX_READ / 2)} ... ${message.slice(-MAX_READ / 2)}` : message;

function callOf(words: string[]): { namespace?: string; args: string[] } {
  const [flag, namespace, ...args] = words;
  return flag === '-n' ? { namespace, args } : { args: words };
}

/** Reads an event's message, a condition's, or a line of a log. */
export function interpret<Code extends string, Kind extends string>(
  { rows, otherwise }: Signatures<Code, Kind>,
  message: string,
  subject: MessageSubject = {},
) {
  // Names in quotes are left out: they are the user's, and a class may be called `quota-free`.
  const words = endsOf(message).replace(/(?<=\w )"[^"\s]*"/g, '""');
  const row = rows.find(({ pattern }) => pattern.test(words));
  const names: Record<string, string | undefined> = { ...subject, ...row?.pattern.exec(words)?.groups };
  const fill = (text: string): string =>
    text.replace(/\{(\w+)\}/g, (whole, key: string) => own(names, key) ?? own(UNNAMED, key) ?? whole);
  const { kind, code = otherwise.code, meaning = otherwise.meaning, waitHelps, ...next } = row ?? otherwise;
  const { remedy, notes, look, lastResort } = next;
  const calls = look ? [callOf(look.split(' ').map(fill))] : undefined;
  const advice = remedy ? [{ title: fill(remedy), notes: notes?.map(fill), calls, lastResort }] : [];
  return { isKnown: row !== undefined, kind, code, details: { headline: fill(meaning), waitHelps, advice } };
}
