import Table from 'cli-table3';
import type { NodeRow } from './document.js';
import { safeLine } from './safe-text.js';
import { widthOf, wrap } from './wrap.js';

const GAP = 2;
const NARROWEST_REASON = 36;
const BORDERS =
  'top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid middle';
const NO_BORDERS = Object.fromEntries(BORDERS.split(' ').map((part) => [part, '']));

/** A table for each row of nodes: cli-table3 takes quadratic time over a long one. */
function layOut(cells: string[][], widths: readonly number[]): string[] {
  const table = new Table({
    chars: NO_BORDERS,
    colWidths: widths.map((width) => width + GAP),
    style: { head: [], border: [], 'padding-left': 0, 'padding-right': GAP },
  });
  table.push(...cells);
  return table
    .toString()
    .split('\n')
    .map((line) => line.trimEnd());
}

const widest = (texts: readonly string[]): number => texts.reduce((most, text) => Math.max(most, widthOf(text)), 0);

/** Only the last column wraps. Names too long for a column get a line of their own above their reasons. */
export function drawNodeTable(unsafe: readonly NodeRow[], width: number): string[] {
  const head = { nodes: 'NODES', reasons: [{ rule: 'RULE', why: 'WHY' }] };
  const rows = [head, ...unsafe].map((row) => ({ ...row, nodes: safeLine(row.nodes) }));
  const ruleWidth = widest(rows.flatMap((row) => row.reasons.map(({ rule }) => safeLine(rule))));
  const mostForNames = Math.min(width / 3, width - ruleWidth - 2 * GAP - NARROWEST_REASON);
  const fitsColumn = (nodes: string): boolean => nodes === head.nodes || widthOf(nodes) <= mostForNames;
  const nameWidth = widest(rows.map((row) => row.nodes).filter(fitsColumn));
  const whyWidth = width - nameWidth - ruleWidth - 2 * GAP;

  return rows.flatMap(({ nodes, reasons }) => {
    const cells = reasons.map(({ rule, why }, index) => [
      index === 0 && fitsColumn(nodes) ? nodes : '',
      safeLine(rule),
      wrap(safeLine(why), whyWidth).join('\n'),
    ]);
    return [...(fitsColumn(nodes) ? [] : wrap(nodes, width)), ...layOut(cells, [nameWidth, ruleWidth])];
  });
}
