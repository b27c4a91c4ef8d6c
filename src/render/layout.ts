import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { NODE_TABLE_HEAD, type Gauge, type NodeRow } from './document.js';
import { safeLine } from './safe-text.js';

export const widthOf = (text: string): number => (/^[ -~]*$/.test(text) ? text.length : stringWidth(text));

const padded = (text: string, width: number): string => text + ' '.repeat(Math.max(0, width - widthOf(text)));

const widest = (texts: readonly string[]): number => texts.reduce((most, text) => Math.max(most, widthOf(text)), 0);

/** Stands for the spaces of a command in backticks. Unicode sets it aside for a program's own use. */
const HELD_SPACE = '\uFDD0';

/** Breaks at spaces only, and not within backticks. A word longer than the line overflows it, so that no name is cut. */
export function wrap(text: string, width: number): string[] {
  const held = text.replace(/`[^`]{1,200}`| +/g, (part) => (part[0] === ' ' ? ' ' : part.replaceAll(' ', HELD_SPACE)));
  return wrapAnsi(held, width).replaceAll(HELD_SPACE, ' ').split('\n');
}

const CELLS = 16;
const MOST_OVERFLOW = 4;

const cellsOf = (share: number): number => (share > 0 ? Math.max(1, Math.round(share * CELLS)) : 0);

/** `#` is taken and `+` is wanted; what does not fit sticks out past the bracket. */
function barOf({ taken, wanted }: Gauge): string {
  const full = Math.min(CELLS, cellsOf(taken));
  const added = Math.min(CELLS - full, cellsOf(wanted));
  const overflow = wanted > 0 ? Math.min(MOST_OVERFLOW, cellsOf(taken + wanted - 1)) : 0;
  return `[${('#'.repeat(full) + '+'.repeat(added)).padEnd(CELLS, '.')}]${'+'.repeat(overflow)}`;
}

export function drawGauges(gauges: readonly Gauge[], width: number): string[] {
  const rows = gauges.map((gauge) => ({ label: safeLine(gauge.label), bar: barOf(gauge), caption: gauge.caption }));
  const labelWidth = widest(rows.map(({ label }) => label));
  const barWidth = widest(rows.map(({ bar }) => bar));
  const room = width - labelWidth - barWidth - 3;
  const besideBar = rows.every(({ caption }) => widthOf(caption) <= room);
  return rows.flatMap(({ label, bar, caption }) => {
    const start = `${padded(label, labelWidth)} ${bar}`;
    if (besideBar) return `${padded(start, labelWidth + barWidth + 1)}  ${safeLine(caption)}`;
    return [start, ...wrap(safeLine(caption), width - 2).map((line) => `  ${line}`)];
  });
}

const GAP = 2;
const NARROWEST_REASON = 36;

/** Only the last column wraps. Names too long for a column get a line of their own above their reasons. */
export function drawNodeTable(unsafe: readonly NodeRow[], width: number, titles = NODE_TABLE_HEAD): string[] {
  const [first = '', second = '', third = ''] = titles.map((title) => title.toUpperCase());
  const head = { nodes: first, reasons: [{ rule: second, why: third }] };
  const rows = [head, ...unsafe].map((row) => ({ ...row, nodes: safeLine(row.nodes) }));
  const ruleWidth = widest(rows.flatMap((row) => row.reasons.map(({ rule }) => safeLine(rule))));
  const mostForNames = Math.min(width / 3, width - ruleWidth - 2 * GAP - NARROWEST_REASON);
  const fitsColumn = (nodes: string): boolean => nodes === head.nodes || widthOf(nodes) <= mostForNames;
  const nameWidth = widest(rows.map((row) => row.nodes).filter(fitsColumn));
  const whyWidth = width - nameWidth - ruleWidth - 2 * GAP;

  return rows.flatMap(({ nodes, reasons }) => {
    const lines = reasons.flatMap(({ rule, why }) =>
      wrap(safeLine(why), whyWidth).map((line, i) => padded(i === 0 ? safeLine(rule) : '', ruleWidth + GAP) + line),
    );
    const [name, above] = fitsColumn(nodes) ? [nodes, []] : ['', wrap(nodes, width)];
    return [...above, ...lines.map((line, i) => (padded(i === 0 ? name : '', nameWidth + GAP) + line).trimEnd())];
  });
}
