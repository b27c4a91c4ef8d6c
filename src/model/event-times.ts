import type { KubeEvent } from './kube/index.js';

/** Milliseconds since the epoch. Old-style and new-style events keep their time in different fields. */
export function lastSeen(event: KubeEvent): number {
  const time =
    event.series?.lastObservedTime ??
    event.lastTimestamp ??
    event.eventTime ??
    event.firstTimestamp ??
    event.metadata.creationTimestamp;
  return Date.parse(time ?? '') || 0;
}

export const firstSeen = (event: KubeEvent): number =>
  Date.parse(event.firstTimestamp ?? event.eventTime ?? '') || lastSeen(event);

export const timesSeen = (event: KubeEvent): number => event.series?.count ?? event.count ?? 1;

export const reporterOf = (event: KubeEvent): string => event.reportingComponent || (event.source?.component ?? '');
