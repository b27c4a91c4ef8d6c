import { loadAll, YAMLException, type LoadOptions } from 'js-yaml';
import { maskCredentials } from '../../model/credentials.js';
import { Instalments, type Instalment } from '../objects/instalments.js';
import { BrokenText, countLines, MAX_NESTING, MIB, type TextCursor } from '../objects/text-cursor.js';
import type { Dialect } from './dialects.js';
import { recogniseMistake } from './wrong-input.js';

/** Above any List written by hand, so that its aliases reach from item to item. */
const INSTALMENT_SIZE = MIB;
const MAX_ALIAS_GROWTH = 4 * MIB;

const DOCUMENT_END = /\n(?=(?:---|\.\.\.)\s|\uFEFF|```|==== START logs |Cluster info dumped to )/;
/** `kubectl get -o yaml >> file` puts no `---` between documents. */
const DOCUMENT_END_OR_NEXT = new RegExp(`${DOCUMENT_END.source}|\\n(?=apiVersion:)`);
const ITEMS_START = /(?:^|\n)items:[ \t]*\r?\n(?=( *)- )/;
const TOP_LEVEL_KEY = /\n[^\s#-]/;

/** The YAML document at the cursor. */
export async function* yamlInstalments(cursor: TextCursor, { splitsAppended }: Dialect): AsyncGenerator<Instalment> {
  const instalments = new Instalments(cursor);
  const ending = splitsAppended && cursor.text.startsWith('apiVersion:') ? DOCUMENT_END_OR_NEXT : DOCUMENT_END;
  let itemStart: string | undefined;
  let end: number;
  while ((end = cursor.text.search(ending)) < 0) {
    if (cursor.text.length >= INSTALMENT_SIZE) {
      const items = itemStart === undefined && ITEMS_START.exec(cursor.text);
      if (items) {
        instalments.takeHead(items.index + items[0].length);
        itemStart = `\n${items[1] ?? ''}- `;
      }
      const cut = itemStart === undefined ? -1 : lastItemStart(cursor.text, itemStart);
      if (cut > 0) yield instalments.takeItems(cut + 1, '');
    }
    if (!(await cursor.grow())) break;
  }
  yield instalments.takeRest(end < 0 ? cursor.text.length : end + 1);
}

function lastItemStart(items: string, itemStart: string): number {
  const afterItems = items.search(TOP_LEVEL_KEY);
  return items.lastIndexOf(itemStart, afterItems < 0 ? items.length : afterItems);
}

/** Throws if a value would be much larger with its aliases written out, or lies inside itself. */
function limitAliases(instalment: Instalment, documents: unknown[]): void {
  let room = 2 * instalment.text.length + MAX_ALIAS_GROWTH;
  const spend = (value: unknown, depth: number): void => {
    room -= typeof value === 'string' ? value.length + 1 : 1;
    if (room < 0 || depth > MAX_NESTING) {
      const problem = `aliases expand past the limit of ${MAX_ALIAS_GROWTH / MIB} MiB or ${MAX_NESTING} levels`;
      throw new BrokenText(instalment.lineAt(0), problem);
    }
    if (typeof value !== 'object' || value === null) return;
    for (const child of Array.isArray(value) ? value : Object.entries(value).flat()) spend(child, depth + 1);
  };
  spend(documents, 0);
}

/** Text copied from a web page has these. To YAML they are letters, so an indented key would move up unnoticed. */
function refuseNoBreakSpace(instalment: Instalment, where: RegExp): void {
  const at = instalment.text.search(where);
  if (at < 0) return;
  const line = instalment.lineAt(countLines(instalment.text, at));
  throw new BrokenText(line, 'not valid YAML: a no-break space stands where a space should');
}

function load(instalment: Instalment, { yaml }: Dialect): unknown[] {
  refuseNoBreakSpace(instalment, /^\u00A0/m);
  try {
    return loadAll(instalment.text, null, { ...yaml, maxDepth: MAX_NESTING, maxTotalMergeKeys: MIB } as LoadOptions);
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    refuseNoBreakSpace(instalment, /^ *(-|[\w./-]+:)?\u00A0/m);
    const { line = 0 } = (error.mark as YAMLException['mark'] | undefined) ?? {};
    const problem = error.reason.startsWith('nesting exceeded')
      ? `nesting is over the limit of ${MAX_NESTING} levels`
      : `not valid YAML: ${maskCredentials(error.reason)}`;
    throw recogniseMistake(instalment) ?? new BrokenText(instalment.lineAt(line), problem);
  }
}

export function parseYaml(instalment: Instalment, dialect: Dialect): unknown {
  const documents = load(instalment, dialect);
  if (/(^|[\s[{,])\*\S/.test(instalment.text)) limitAliases(instalment, documents);
  // The parser's strings are slices, each of which would keep the whole text alive.
  return JSON.parse(JSON.stringify(documents.length > 1 ? documents : (documents[0] ?? null)));
}
