import type { KubeObject } from '../model/kinds.js';
import { describeDuration } from '../model/prose.js';
import type { Snapshot } from '../model/snapshot.js';

/** How long ago a timestamp was, in milliseconds. Undefined if there is none. */
export function ageOf(timestamp: string | undefined, { now }: Snapshot): number | undefined {
  const time = Date.parse(timestamp ?? '');
  return Number.isNaN(time) ? undefined : now - time;
}

/** False for an object without a creation time. */
export const isYoungerThan = (limit: number, { metadata }: KubeObject, snapshot: Snapshot): boolean =>
  (ageOf(metadata.creationTimestamp, snapshot) ?? Infinity) < limit;

/** `3m ago`, for a time in milliseconds since the epoch. */
export const ago = (time: number, { now }: Snapshot): string => `${describeDuration(now - time)} ago`;
