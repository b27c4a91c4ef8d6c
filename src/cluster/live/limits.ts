import { UsageFailure } from '../../model/failure.js';

/** In milliseconds. docs/access.md states the defaults. */
export interface Limits {
  /** How long the server may send nothing. */
  silence: number;
  /** How long one request may take, its body included. */
  request: number;
  /** How long all the reads of one answer may take. */
  run: number;
  /** The wait before the first retry. It doubles with each one. */
  backoff: number;
}

export const PARALLEL_REQUESTS = 6;
export const MOST_ATTEMPTS = 5;

const DEFAULTS: Limits = { silence: 20_000, request: Infinity, run: 60_000, backoff: 200 };

const UNITS: Readonly<Record<string, number>> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1e3, m: 60e3, h: 3600e3 };
const DURATION_PART = /(\d+\.?\d*|\.\d+)(ns|us|µs|ms|s|m|h)/g;

/** Whoever sets `--request-timeout` knows their cluster, so the default limits make way for it. */
export function limitsFor(requestTimeout: string | undefined): Limits {
  if (requestTimeout === undefined) return DEFAULTS;
  const request = parseDuration(requestTimeout) || Infinity;
  return { ...DEFAULTS, silence: Infinity, request, run: Math.max(DEFAULTS.run, 3 * request) };
}

function parseDuration(text: string): number {
  const duration = /^\d+$/.test(text) ? `${text}s` : text;
  if (duration === '' || duration.replace(DURATION_PART, '') !== '') {
    throw new UsageFailure(`--request-timeout takes a duration, not "${text}".`, 'Examples: 30s, 2m, or 0 for none.');
  }
  const parts = [...duration.matchAll(DURATION_PART)];
  return parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNITS[unit] ?? 0), 0);
}

export const describeLimit = (milliseconds: number): string => `${Number((milliseconds / 1000).toFixed(3))}s`;

/** The time left for one answer's reads. It starts with the first of them. */
export class Budget {
  private deadline?: number;
  private excusedUntil = 0;

  constructor(private readonly total: number) {}

  get left(): number {
    this.deadline ??= performance.now() + this.total;
    return this.deadline - performance.now();
  }

  restart(): void {
    this.deadline = undefined;
  }

  /** Does not count the time spent on `wait`, such as a person logging in. Waits may overlap. */
  async excuse<T>(wait: Promise<T>): Promise<T> {
    const started = performance.now();
    const result = await wait;
    const ended = performance.now();
    if (this.deadline !== undefined) this.deadline += ended - Math.max(started, this.excusedUntil);
    this.excusedUntil = ended;
    return result;
  }
}
