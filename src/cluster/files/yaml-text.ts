import { FAILSAFE_SCHEMA, loadAll, Type, YAMLException, type EventType, type LoadOptions, type State } from 'js-yaml';
import { Instalments, type Instalment } from '../objects/instalments.js';
import { BrokenText, countLines, MAX_NESTING, MIB, type TextCursor } from '../objects/text-cursor.js';
import type { FieldPath } from '../objects/validate.js';

/** Above any List written by hand, so that its aliases reach from item to item. */
const INSTALMENT_SIZE = MIB;
const MAX_ALIAS_GROWTH = 4 * MIB;

const DOCUMENT_END = /\n(?=(?:---|\.\.\.)\s|\uFEFF|```|==== START logs |Cluster info dumped to )/;
/** `kubectl get -o yaml >> file` puts no `---` between documents. */
const DOCUMENT_END_OR_NEXT = new RegExp(`${DOCUMENT_END.source}|\\n(?=apiVersion:)`);
const ITEMS_START = /(?:^|\n)items:[ \t]*\r?\n(?=( *)- )/;
const TOP_LEVEL_KEY = /\n[^\s#-]/;

/** The YAML document at the cursor. */
export async function* yamlInstalments(cursor: TextCursor): AsyncGenerator<Instalment> {
  const instalments = new Instalments(cursor);
  const ending = cursor.text.startsWith('apiVersion:') ? DOCUMENT_END_OR_NEXT : DOCUMENT_END;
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

const KINDS_OF_NODE = ['scalar', 'sequence', 'mapping'] as const;

/** Scalars stay as they were written, so that `1.10` and `010` are not read as numbers. Tags are ignored. */
const AS_WRITTEN = FAILSAFE_SCHEMA.extend({
  implicit: [
    new Type('tag:yaml.org,2002:null', {
      kind: 'scalar',
      resolve: (text: string | null) => text === null || /^(~|null|Null|NULL)$/.test(text),
      construct: () => null,
    }),
    new Type('tag:yaml.org,2002:merge', { kind: 'scalar', resolve: (text) => text === '<<' }),
  ],
  explicit: KINDS_OF_NODE.map((kind) => new Type('', { kind, multi: true })),
});

const OPTIONS = { schema: AS_WRITTEN, maxDepth: MAX_NESTING, maxTotalMergeKeys: MIB } as LoadOptions;

/** About how long a value would be with its aliases written out. Infinite if they nest it too deep, or in itself. */
function expandedSize(root: unknown): number {
  const known = new Map<object, { size: number; height: number }>();
  const measure = (value: unknown, depth: number): { size: number; height: number } => {
    if (typeof value !== 'object' || value === null) return { size: String(value).length + 1, height: 0 };
    let extent = known.get(value);
    if (!extent) {
      known.set(value, { size: Infinity, height: 0 });
      extent = { size: Array.isArray(value) ? 1 : Object.keys(value).join().length + 1, height: 1 };
      for (const child of depth > MAX_NESTING ? [] : Object.values(value)) {
        const { size, height } = measure(child, depth + 1);
        extent = { size: extent.size + size, height: Math.max(extent.height, height + 1) };
      }
      known.set(value, extent);
    }
    return depth + extent.height > MAX_NESTING ? { ...extent, size: Infinity } : extent;
  };
  return measure(root, 0).size;
}

/** Text copied from a web page has these. To YAML they are letters, so an indented key would move up unnoticed. */
function refuseNoBreakSpace(instalment: Instalment, where: RegExp): void {
  const at = instalment.text.search(where);
  if (at < 0) return;
  const line = instalment.lineAt(countLines(instalment.text, at));
  throw new BrokenText(line, 'not valid YAML: a no-break space stands where a space should');
}

function load(instalment: Instalment): unknown[] {
  refuseNoBreakSpace(instalment, /^\u00A0/m);
  try {
    return loadAll(instalment.text, null, OPTIONS);
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    refuseNoBreakSpace(instalment, /^ *(-|[\w./-]+:)?\u00A0/m);
    const { line = 0 } = (error.mark as YAMLException['mark'] | undefined) ?? {};
    const problem = error.reason.startsWith('nesting exceeded')
      ? `nesting is over the limit of ${MAX_NESTING} levels`
      : `not valid YAML: ${error.reason}`;
    throw new BrokenText(instalment.lineAt(line), problem);
  }
}

export function parseYaml(instalment: Instalment): unknown {
  const { text } = instalment;
  const documents = load(instalment);
  if (/(^|[\s[{,])\*\S/.test(text) && expandedSize(documents) > 2 * text.length + MAX_ALIAS_GROWTH)
    throw new BrokenText(
      instalment.lineAt(0),
      `aliases expand past the limit of ${MAX_ALIAS_GROWTH / MIB} MiB or ${MAX_NESTING} levels`,
    );
  // The parser's strings are slices, each of which would keep the whole text alive.
  return JSON.parse(JSON.stringify(documents.length > 1 ? documents : (documents[0] ?? null)));
}

interface Located {
  value: unknown;
  line: number;
  children: Located[];
}

/** Every node of the text with its line. A mapping's children are its keys and values in turn. */
function locateNodes(text: string): Located | undefined {
  const open: Located[] = [{ value: undefined, line: 0, children: [] }];
  const listener = (event: EventType, state: State): void => {
    if (event === 'open') {
      open.push({ value: undefined, line: state.line, children: [] });
      return;
    }
    const node = open.pop();
    // A node is opened twice when it might have been a key.
    const inner = node?.children.length === 1 && node.children[0]?.value === state.result ? node.children[0] : node;
    if (inner) open.at(-1)?.children.push({ ...inner, value: state.result });
  };
  try {
    loadAll(text, null, { ...OPTIONS, listener });
  } catch {
    return undefined;
  }
  return open[0]?.children[0];
}

/** The line of a field, or of its nearest parent that is written. JSON is YAML, so this serves both. */
export function lineOf(instalment: Instalment, path: FieldPath): number {
  let node = locateNodes(instalment.text);
  let line = node?.line ?? 0;
  for (const key of path) {
    const children = node?.children ?? [];
    const at = typeof key === 'number' ? key : children.findIndex(({ value }, i) => i % 2 === 0 && value === key);
    line = children[at]?.line ?? line;
    node = at < 0 ? undefined : children[typeof key === 'number' ? at : at + 1];
  }
  return instalment.lineAt(line);
}
