// The nodes of a pool or a zone.
import { poolOf } from '../knowledge/pools.js';
import { groupBy, memoize, own, unique } from '../model/collections.js';
import { createdAt } from '../model/history.js';
import { count, listOf } from '../model/prose.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { BETA_ZONE, ZONE } from '../model/well-known-labels.js';

export const zoneOf = ({ labels }: Pick<NodeInfo, 'labels'>): string | undefined =>
  own(labels, ZONE) ?? own(labels, BETA_ZONE);

const byPool = memoize((nodes: readonly NodeInfo[]) => groupBy(nodes, ({ node }) => poolOf(node)?.name));

const poolNames = ({ nodes }: Snapshot): string[] => [...byPool(nodes).keys()].filter((name) => name !== undefined);

export const nodesOfPool = (name: string, { nodes }: Snapshot): readonly NodeInfo[] => byPool(nodes).get(name) ?? [];

/** If the node's whole pool is cordoned: the nodes of a pool that was made after it, and so looks meant to replace it. */
export function successorPool({ node }: NodeInfo, snapshot: Snapshot): readonly NodeInfo[] | undefined {
  const old = nodesOfPool(poolOf(node)?.name ?? '', snapshot);
  if (old.length === 0 || !old.every((each) => each.node.spec?.unschedulable)) return undefined;
  const madeAt = (nodes: readonly NodeInfo[]): number => Math.min(...nodes.map((each) => createdAt(each.node) ?? 0));
  const lastJoined = Math.max(...old.map((each) => createdAt(each.node) ?? Infinity));
  const newer = poolNames(snapshot)
    .map((name) => nodesOfPool(name, snapshot).filter((each) => !each.node.spec?.unschedulable))
    .filter((nodes) => nodes.length > 0 && madeAt(nodes) > lastJoined + 3000);
  return newer.sort((a, b) => madeAt(b) - madeAt(a))[0];
}

/** "Zone b", "Pool web" or the nodes' names, to begin a sentence. `place` is the same for any nodes of one zone. */
export function nameNodesByPlace(
  nodes: readonly NodeInfo[],
  snapshot: Snapshot,
): { name: string; isPlural: boolean; place: string } {
  const [[zone, otherZone], [pool, otherPool]] = [
    unique(nodes.map(zoneOf)),
    unique(nodes.map(({ node }) => poolOf(node)?.name)),
  ];
  const inOneZone = zone !== undefined && otherZone === undefined;
  const place = inOneZone ? zone : (pool ?? '');
  if (
    nodes.length > 1 &&
    pool !== undefined &&
    otherPool === undefined &&
    nodesOfPool(pool, snapshot).length === nodes.length
  )
    return { name: `Pool ${pool} (${count(nodes.length, 'node')})`, isPlural: false, place };
  if (nodes.length > 1 && inOneZone && snapshot.nodes.filter((node) => zoneOf(node) === zone).length === nodes.length)
    return { name: `Zone ${zone} (${count(nodes.length, 'node')})`, isPlural: false, place };
  const names = listOf(
    nodes.map(({ name }) => name),
    2,
  );
  return {
    name: `${nodes.length > 1 ? 'Nodes' : 'Node'} ${names}${inOneZone ? ` in ${zone}` : ''}`,
    isPlural: nodes.length > 1,
    place,
  };
}
