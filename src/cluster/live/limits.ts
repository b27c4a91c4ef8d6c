import { UsageFailure } from '../../model/failure.js';
import { parseDuration } from '../../model/prose.js';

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

const DEFAULTS: Limits = { silence: 20_000, request: Infinity, run: 60_000, backoff: 200 };

/** Whoever sets `--request-timeout` knows their cluster, so the default limits make way for it. */
export function limitsFor(requestTimeout: string | undefined): Limits {
  if (requestTimeout === undefined) return DEFAULTS;
  const duration = parseDuration(requestTimeout);
  if (duration === undefined)
    throw new UsageFailure(
      `--request-timeout takes a duration, not "${requestTimeout}".`,
      'Examples: 30s, 2m, or 0 for none.',
    );
  const request = duration || Infinity;
  return { ...DEFAULTS, silence: Infinity, request, run: Math.max(DEFAULTS.run, 3 * request) };
}

/** The time left for one answer's reads. It starts with the first of them. */
export class Budget {
  private deadline?: number;
  private excludedUntil = 0;

  constructor(private readonly total: number) {}

  get left(): number {
    this.deadline ??= performance.now() + this.total;
    return this.deadline - performance.now();
  }

  restart(): void {
    this.deadline = undefined;
  }

  /** Does not count the time spent on `wait`, such as a person logging in. Waits may overlap. */
  async exclude<T>(wait: Promise<T>): Promise<T> {
    const started = performance.now();
    const result = await wait;
    const ended = performance.now();
    if (this.deadline !== undefined) this.deadline += ended - Math.max(started, this.excludedUntil);
    this.excludedUntil = ended;
    return result;
  }
}

export const describeLimit = (milliseconds: number): string => `${Number((milliseconds / 1000).toFixed(3))}s`;
