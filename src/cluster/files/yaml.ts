import { FAILSAFE_SCHEMA, Type, type LoadOptions, loadAll, YAMLException } from 'js-yaml';
import { maskCredentials } from '../../model/credentials.js';
import { BrokenText, lineAtOffset, MAX_NESTING, MIB, partCutter, TOO_DEEP } from '../objects/text-cursor.js';
import type { TextCursor, TextPart } from '../objects/text-cursor.js';
import { recogniseMistake } from './mistakes.js';

/** How the text of a file is to be understood. */
export interface Dialect {
  yaml: LoadOptions;
  /** In a dump, a number such as `1.10` stays as it was written, and `apiVersion:` starts a new document. */
  isDump: boolean;
}

const scalar = (name: string, pattern: RegExp, construct: (text: string) => unknown): Type =>
  new Type(`tag:yaml.org,2002:${name}`, {
    kind: 'scalar',
    resolve: (text: string | null) => pattern.test(text ?? ''),
    construct,
  });

const UNTYPED = FAILSAFE_SCHEMA.extend({
  implicit: [scalar('null', /^(~|null|Null|NULL|)$/, () => null), scalar('merge', /^<<$/, (text) => text)],
  // Any other tag is ignored.
  explicit: (['scalar', 'sequence', 'mapping'] as const).map((kind) => new Type('', { kind, multi: true })),
});

/** For dumps. Scalars stay as they were written, so that `1.10` and `010` are not read as numbers. */
export const AS_WRITTEN: Dialect = { yaml: { schema: UNTYPED }, isDump: true };

function toNumber(text: string): number {
  const digits = text.replace(/^[-+]|_/g, '').replace(/^0(?=[0-7]+$)/, '0o');
  return (text.startsWith('-') ? -1 : 1) * Number(digits);
}

const YAML_1_1_SCALARS = [
  scalar('bool', /^([yYnN]|[Yy]es|YES|[Nn]o|NO|[Tt]rue|TRUE|[Ff]alse|FALSE|[Oo]n|ON|[Oo]ff|OFF)$/, (text) =>
    /^(y|t|on)/i.test(text),
  ),
  scalar('int', /^[-+]?(0x[\da-f_]+|0o[0-7_]+|0b[01_]+|\d[\d_]*)$/i, toNumber),
  scalar('float', /^[-+]?(\.\d+|\d[\d_]*(\.[\d_]*)?)(e[-+]?\d{1,2})?$/i, toNumber),
];

/** For manifests. Unquoted, `yes` is true and `010` is 8; of two equal keys the last wins. */
export const AS_KUBECTL: Dialect = {
  yaml: { schema: UNTYPED.extend({ implicit: YAML_1_1_SCALARS }), json: true },
  isDump: false,
};

/** Larger than any List written by hand, since an alias cannot refer to another part. */
const PART_SIZE = MIB;
const MAX_ALIAS_GROWTH = 4 * MIB;

const DOCUMENT_END = /\n(?=(?:---|\.\.\.)\s|\uFEFF|```|==== START logs |Cluster info dumped to )/;
/** `kubectl get -o yaml >> file` puts no `---` between documents. */
const DOCUMENT_END_OR_NEXT = new RegExp(`${DOCUMENT_END.source}|\\n(?=apiVersion:)`);
const ITEMS_START = /(?:^|\n)items:[ \t]*\r?\n(?=( *)- )/;
const TOP_LEVEL_KEY = /\n[^\s#-]/;

/** The YAML document at the cursor. */
export async function* yamlParts(cursor: TextCursor, { isDump }: Dialect): AsyncGenerator<TextPart> {
  const cut = partCutter(cursor);
  const ending = isDump && cursor.text.startsWith('apiVersion:') ? DOCUMENT_END_OR_NEXT : DOCUMENT_END;
  let start: RegExpExecArray | null = null;
  let end: number;
  let hasCut = false;
  while ((end = cursor.text.search(ending)) < 0) {
    if (cursor.text.length >= PART_SIZE && (start ??= ITEMS_START.exec(cursor.text))) {
      const headLength: number = hasCut ? 0 : start.index + start[0].length;
      const whole = lengthOfWholeItems(cursor.text.slice(headLength), start[1]);
      if (whole > 0) yield cut(headLength + whole, { headLength, closer: '' });
      hasCut ||= whole > 0;
    }
    if (!(await cursor.grow())) break;
  }
  yield cut(end < 0 ? cursor.text.length : end + 1);
}

/** Up to the last item, which may not have arrived whole. */
function lengthOfWholeItems(items: string, indent = ''): number {
  const afterItems = items.search(TOP_LEVEL_KEY);
  return items.lastIndexOf(`\n${indent}- `, afterItems < 0 ? items.length : afterItems) + 1;
}

/** Throws if a value would be much larger with its aliases written out, or lies inside itself. */
function limitAliases(part: TextPart, documents: unknown[]): void {
  let room = 2 * part.text.length + MAX_ALIAS_GROWTH;
  const spend = (value: unknown, depth: number): void => {
    room -= typeof value === 'string' ? value.length + 1 : 1;
    if (room < 0 || depth > MAX_NESTING) {
      const problem = `aliases expand past the limit of ${MAX_ALIAS_GROWTH / MIB} MiB or ${MAX_NESTING} levels`;
      throw new BrokenText(part.lineAt(0), problem);
    }
    if (typeof value !== 'object' || value === null) return;
    for (const child of Array.isArray(value) ? value : Object.entries(value).flat()) spend(child, depth + 1);
  };
  spend(documents, 0);
}

/** Text copied from a web page has these. To YAML they are letters, so an indented key would move up unnoticed. */
function refuseNoBreakSpace(part: TextPart, where: RegExp): void {
  const at = part.text.search(where);
  if (at >= 0)
    throw new BrokenText(lineAtOffset(part, at), 'not valid YAML: a no-break space stands where a space should');
}

function load(part: TextPart, { yaml }: Dialect): unknown[] {
  refuseNoBreakSpace(part, /^\u00A0/m);
  try {
    return loadAll(part.text, null, { ...yaml, maxDepth: MAX_NESTING, maxTotalMergeKeys: MIB } as LoadOptions);
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    refuseNoBreakSpace(part, /^ *(-|[\w./-]+:)?\u00A0/m);
    const { line = 0 } = (error.mark as YAMLException['mark'] | undefined) ?? {};
    const isDeep = error.reason.startsWith('nesting exceeded');
    const problem = isDeep ? TOO_DEEP : `not valid YAML: ${maskCredentials(error.reason)}`;
    throw recogniseMistake(part) ?? new BrokenText(part.lineAt(line), problem);
  }
}

export function parseYaml(part: TextPart, dialect: Dialect): unknown {
  const documents = load(part, dialect);
  if (/(^|[\s[{,])\*\S/.test(part.text)) limitAliases(part, documents);
  // The parser's strings are slices, each of which would keep the whole text alive.
  return JSON.parse(JSON.stringify(documents.length > 1 ? documents : (documents[0] ?? null)));
}
