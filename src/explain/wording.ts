import { condense, oneLine } from '../events/condense.js';
import { isDefined, own, unique } from '../model/collections.js';
import type { KubeObject } from '../model/kinds.js';
import type { Pod, Toleration } from '../model/kube/index.js';
import { listOf } from '../model/prose.js';
import { describeLabel } from '../model/selectors.js';
import type { NodeInfo } from '../model/snapshot.js';
import { HOSTNAME, isZoneKey } from '../model/well-known-labels.js';
import type { HostPort } from '../predicates/blockers.js';

/** In the singular and the plural. */
export type Verb = readonly [one: string, many: string];

export const IS: Verb = ['is', 'are'];
export const HAS: Verb = ['has', 'have'];

export const nameNodes = (nodes: readonly NodeInfo[]): string => listOf(nodes.map(({ name }) => name));

export const namesOf = (objects: readonly KubeObject[]): string[] => objects.map(({ metadata }) => metadata.name);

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
export function describeOwnTolerations({ spec }: Pod): string {
  const written = (spec.tolerations ?? []).filter(({ key }) => !key?.startsWith('node.kubernetes.io/'));
  if (written.length === 0) return 'The pod has no tolerations of its own.';
  return `The pod tolerates only ${listOf(written.map(describeToleration), 4)}.`;
}

/** What a topology key's values are, as a noun. */
export const describeDomain = (topologyKey: string): string =>
  topologyKey === HOSTNAME ? 'node' : isZoneKey(topologyKey) ? 'zone' : `${topologyKey} domain`;
