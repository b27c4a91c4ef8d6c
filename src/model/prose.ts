/** `30,000`. `toLocaleString` would first load a locale, which is felt on a small cluster. */
export const withCommas = (n: number): string => String(n).replace(/(?<=^-?\d+)(?=(\d{3})+(\.|$))/g, ',');

/** `1 node`, `3 nodes`. */
export const count = (n: number, noun: string, plural = `${noun}s`): string =>
  `${withCommas(n)} ${n === 1 ? noun : plural}`;

/** `a`, `a and b`, `a, b, c and 4 more`. Names are left out whole, never cut. */
export function listOf(items: readonly string[], most = 3, conjunction = 'and'): string {
  const shown = items.length > most + 1 ? [...items.slice(0, most), `${items.length - most} more`] : items;
  return shown.length < 2 ? shown.join('') : `${shown.slice(0, -1).join(', ')} ${conjunction} ${shown.at(-1) ?? ''}`;
}

/** `45s`, `14m`, `3h`, `2d`. */
export function describeDuration(milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  if (seconds < 120) return `${seconds}s`;
  if (seconds < 120 * 60) return `${Math.floor(seconds / 60)}m`;
  if (seconds < 48 * 3600) return `${Math.floor(seconds / 3600)}h`;
  return `${Math.floor(seconds / 86_400)}d`;
}

const UNITS: Readonly<Record<string, number>> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1e3, m: 60e3, h: 3600e3 };
const PART = /(\d+\.?\d*|\.\d+)(ns|us|µs|ms|s|m|h)/g;

/** Milliseconds, from what kubectl takes: seconds, or a duration such as `1m30s`. */
export function parseDuration(text: string): number | undefined {
  const duration = /^\d+$/.test(text) ? `${text}s` : text;
  if (duration === '' || duration.replace(PART, '') !== '') return undefined;
  const parts = [...duration.matchAll(PART)];
  return parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNITS[unit] ?? 0), 0);
}

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** In the singular and the plural. */
export type Verb = readonly [one: string, many: string];

export const IS: Verb = ['is', 'are'];
export const HAS: Verb = ['has', 'have'];
export const DOES: Verb = ['does', 'do'];
export const LACKS: Verb = ['lacks', 'lack'];
