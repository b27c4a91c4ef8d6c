import type { Instalment } from '../objects/instalments.js';
import { jsonInstalments } from '../objects/json-text.js';
import { BrokenText, countLines, type TextCursor } from '../objects/text-cursor.js';
import type { Dialect } from './dialects.js';
import { lineOfJsonFault } from './lines.js';
import { parseYaml, yamlInstalments } from './yaml-text.js';

export interface Parsed {
  value: unknown;
  source: Instalment;
}

/** Enough to see what comes next. */
const LOOKAHEAD = 4096;
/** Comments, directives, a ticket's code fences, and what kubectl says beside its output. */
const IDLE_LINE = /[ \t]*(?:#|\/\/)|%|```|Warning: |No resources found|Cluster info dumped to |==== END logs /;
const FILLER = new RegExp(String.raw`^(?:\s*\n|\uFEFF|(?:---|\.\.\.)(?=\s)|(?:${IDLE_LINE.source})[^\r\n]*[\r\n])`);
const LOG_START = '==== START logs ';
const LOG_END = '==== END logs ';
/** A flow mapping such as `{kind: Pod}` is YAML. */
const JSON_START = /^\s*(?:\[\s*)?(?:\{\s*["}]|[[\]])/;
const FRACTION = /[.eE][+-]?\d+\s*[,}\]](?<=[:,[]\s*-?\d[\d.eE+-]+\s*.)/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** `kubectl cluster-info dump` prints containers' logs between its lists, and they may hold anything. */
async function skipLog(cursor: TextCursor): Promise<void> {
  const { line } = cursor;
  while (!cursor.text.includes(LOG_END)) {
    cursor.take(Math.max(0, cursor.text.length - LOG_END.length));
    if (!(await cursor.more())) throw new BrokenText(line, "the dump is cut short in this container's log");
  }
  cursor.take(cursor.text.indexOf(LOG_END));
}

/** False at the end of the text. */
async function skipToDocument(cursor: TextCursor): Promise<boolean> {
  for (;;) {
    if (cursor.text.length < LOOKAHEAD) await cursor.more(LOOKAHEAD);
    const filler = FILLER.exec(cursor.text)?.[0];
    if (filler) cursor.take(filler.length);
    else if (cursor.text.startsWith(LOG_START)) await skipLog(cursor);
    else return cursor.text !== '';
  }
}

function parseJson(source: Instalment, { keepsNumbers }: Dialect): unknown {
  const { text } = source;
  try {
    const value: unknown = JSON.parse(text);
    if (!keepsNumbers || !FRACTION.test(text)) return value;
    return JSON.parse(text.replace(STRING_OR_NUMBER, (token) => (token[0] === '"' ? token : `"${token}"`)));
  } catch (error) {
    const [line, lastLine] = [lineOfJsonFault(text), countLines(text.trimEnd())];
    // Only a document that never closed has taken the newline at the end of the input.
    if (line >= lastLine && text.endsWith('\n'))
      throw new BrokenText(source.lineAt(lastLine), 'the JSON ends before it is complete');
    // The excerpt is left out: it may be part of a password.
    const cause = (error as SyntaxError).message.replace(/( in JSON)? at position.*|, (\.{3})?".*/s, '');
    throw new BrokenText(source.lineAt(line), `not valid JSON: ${cause}`);
  }
}

/** The JSON and YAML documents of a text, in any mix. A long list comes in several instalments. */
export async function* documentsOf(cursor: TextCursor, dialect: Dialect): AsyncGenerator<Parsed> {
  while (await skipToDocument(cursor)) {
    const isJson = JSON_START.test(cursor.text);
    for await (const source of isJson ? jsonInstalments(cursor) : yamlInstalments(cursor, dialect))
      yield { source, value: (isJson ? parseJson : parseYaml)(source, dialect) };
  }
}
