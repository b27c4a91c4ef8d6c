// Where in a text something stands. Only a fault needs this, so it may parse the text again.
import { parse } from '@humanwhocodes/momoa';
import { isMap, isNode, isScalar, isSeq, parseDocument } from 'yaml';
import type { Instalment } from '../objects/instalments.js';
import { countLines } from '../objects/text-cursor.js';
import type { FieldPath } from '../objects/validate.js';

const trees = new WeakMap<Instalment, unknown>();

/** The line of a field, or of its nearest parent that is written. JSON is YAML, so this serves both. */
export function lineOf(instalment: Instalment, path: FieldPath): number {
  if (!trees.has(instalment)) trees.set(instalment, parseDocument(instalment.text, { schema: 'failsafe' }).contents);
  let node = trees.get(instalment);
  let start = node;
  for (const key of path) {
    const pair = isMap(node) ? node.items.findLast((item) => isScalar(item.key) && item.key.value === key) : undefined;
    node = isSeq(node) ? node.items[Number(key)] : pair?.value;
    start = pair?.key ?? node ?? start;
  }
  return instalment.lineAt(countLines(instalment.text, (isNode(start) && start.range?.[0]) || 0));
}

/** The line on which text stops being JSON, counted from 0. `JSON.parse` does not always say. */
export function lineOfJsonFault(text: string): number {
  try {
    parse(text);
    return 0;
  } catch (error) {
    return (error as { line: number }).line - 1;
  }
}
