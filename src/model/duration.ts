const UNITS: Readonly<Record<string, number>> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1e3, m: 60e3, h: 3600e3 };
const PART = /(\d+\.?\d*|\.\d+)(ns|us|µs|ms|s|m|h)/g;

/** Milliseconds, from what kubectl takes: seconds, or a duration such as `1m30s`. */
export function parseDuration(text: string): number | undefined {
  const duration = /^\d+$/.test(text) ? `${text}s` : text;
  if (duration === '' || duration.replace(PART, '') !== '') return undefined;
  return [...duration.matchAll(PART)].reduce(
    (sum, [, amount, unit = '']) => sum + Number(amount) * (UNITS[unit] ?? 0),
    0,
  );
}
