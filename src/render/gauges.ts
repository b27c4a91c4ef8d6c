import type { Gauge } from './document.js';
import { safeLine } from './safe-text.js';
import { padded, widthOf, wrap } from './wrap.js';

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
  const labelWidth = Math.max(...rows.map(({ label }) => widthOf(label)));
  const barWidth = Math.max(...rows.map(({ bar }) => bar.length));
  const room = width - labelWidth - barWidth - 3;
  const besideBar = rows.every(({ caption }) => widthOf(caption) <= room);
  return rows.flatMap(({ label, bar, caption }) => {
    const start = `${padded(label, labelWidth)} ${bar}`;
    if (besideBar) return `${padded(start, labelWidth + barWidth + 1)}  ${safeLine(caption)}`;
    return [start, ...wrap(safeLine(caption), width - 2).map((line) => `  ${line}`)];
  });
}
