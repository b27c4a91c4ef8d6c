import { condense, oneLine } from '../events/condense.js';
import { isDefined, own, sortBy, unique } from '../model/collections.js';
import { qualifiedName, type KubeObject } from '../model/kinds.js';
import type { Pod, Toleration } from '../model/kube/index.js';
import { describeDuration, listOf } from '../model/prose.js';
import { describeLabel } from '../model/selectors.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { isUnprinted } from '../model/unprinted.js';
import { HOSTNAME, isZoneKey } from '../model/well-known.js';
import type { HostPort } from '../predicates/blockers.js';

export const nameNodes = (nodes: readonly NodeInfo[]): string => listOf(nodes.map(({ name }) => name));

/** Another program's words, on one line. */
export const quote = (text: string): string => `"${oneLine(text)}"`;

/** The gist of another program's message, as a line of evidence. */
export const says = (who: string, message: string): string => `${who} says: ${quote(condense(message))}`;

export const describePort = ({ port, protocol, hostIP }: HostPort): string =>
  `${port}/${protocol}${hostIP && hostIP !== '0.0.0.0' ? ` on ${hostIP}` : ''}`;

export const describeToleration = ({ key, operator, value, effect }: Toleration): string =>
  `${key ?? 'any key'}${operator === 'Exists' || !value ? '' : `${{ Gt: '>', Lt: '<' }[operator ?? ''] ?? '='}${value}`}${effect ? `:${effect}` : ''}`;

/** The values that these nodes have under a key, in order. */
export const valuesOf = (nodes: readonly NodeInfo[], key: string): string[] =>
  unique(nodes.map(({ labels }) => own(labels, key)))
    .filter(isDefined)
    .sort();

/** `zone=a`, `zone=a or b`, or `no label zone`. */
export function describeValues(nodes: readonly NodeInfo[], key: string): string {
  const [first, ...others] = valuesOf(nodes, key);
  if (first === undefined) return `no label ${key}`;
  return listOf([describeLabel(key, first), ...others.map((value) => value || '""')], 3, 'or');
}

/** `2`, or `2 to 5` where the values differ. There must be at least one. */
export function describeRange<T extends number | bigint>(values: readonly T[], describe: (value: T) => string): string {
  const least = values.reduce((a, b) => (b < a ? b : a));
  const most = values.reduce((a, b) => (b > a ? b : a));
  return least === most ? describe(least) : unique([least, most].map(describe)).join(' to ');
}

/** Leaves out the tolerations that admission and the DaemonSet controller give to every pod. */
export function describeOwnTolerations(pod: Pod): string {
  if (isUnprinted(pod, 'tolerations')) return "The text does not show the pod's tolerations.";
  const written = (pod.spec.tolerations ?? []).filter(({ key }) => !key?.startsWith('node.kubernetes.io/'));
  if (written.length === 0) return 'The pod has no tolerations of its own.';
  return `The pod tolerates only ${listOf(written.map(describeToleration), 4)}.`;
}

/** What a topology key's values are, as a noun. */
export const describeDomain = (topologyKey: string): string =>
  topologyKey === HOSTNAME ? 'node' : isZoneKey(topologyKey) ? 'zone' : `${topologyKey} domain`;

/** How long ago a timestamp was, in milliseconds. Undefined if there is none. */
export function ageOf(timestamp: string | undefined, { now }: Snapshot): number | undefined {
  const time = Date.parse(timestamp ?? '');
  return Number.isNaN(time) ? undefined : now - time;
}

export const USUAL_CREATION = 60_000;

/** False for an object without a creation time. */
export const isYoungerThan = (limit: number, { metadata }: Pick<KubeObject, 'metadata'>, snapshot: Snapshot): boolean =>
  (ageOf(metadata.creationTimestamp, snapshot) ?? Infinity) < limit;

/** `3m ago`, for a time in milliseconds since the epoch. */
export const ago = (time: number, { now }: Snapshot): string => `${describeDuration(now - time)} ago`;

const MOST_PODS = 3;

/** The first few that differ. A list may hold every pod of a zone, so it is not sorted, nor read to its end. */
function firstPods(lists: readonly (readonly Pod[])[]): Pod[] {
  const first = new Set<Pod>();
  for (const pods of lists) {
    for (const pod of pods) if (first.add(pod).size > MOST_PODS) return sortBy(first, qualifiedName);
  }
  return sortBy(first, qualifiedName);
}

/** `rest` stands for those that are left out, if there are any. */
function listPods(lists: readonly (readonly Pod[])[], rest: string | false, conjunction?: string): string {
  const names = firstPods(lists).map(qualifiedName);
  const isCut = rest && names.length > MOST_PODS;
  return listOf(isCut ? [...names.slice(0, MOST_PODS), rest] : names, MOST_PODS, conjunction);
}

export const namePods = (pods: readonly Pod[]): string =>
  listPods([pods], pods.length > MOST_PODS + 1 && `${pods.length - MOST_PODS} more`);

/** Lists may overlap, so their pods are not counted. */
export const namePodsIn = (lists: readonly (readonly Pod[])[], conjunction: 'and' | 'or'): string =>
  lists.every((pods) => pods === lists[0]) ? namePods(lists[0] ?? []) : listPods(lists, 'others', conjunction);
