import { flatten, groupBy, memoizeByValue, sortBy, unique, uniqueBy } from '../model/collections.js';
import { RULE_NAMES, type NodeGroup, type NodeReport, type PodReport } from '../model/report.js';
import type { Blocker, NodeVerdict } from '../predicates/blockers.js';
import { describeAlike, describeRejection, isPlacementBlocker, likenessOf } from './blocker-messages.js';
import { distanceOf, distinctBlockers, isPoolBlocker, lacksDevice, nodesOf, pinOf, type Rejection } from './case.js';
import type { Intent } from './intended.js';

export const LARGE_CLUSTER = 10;
const MOST_ROWS_FOR_ONE_FAILURE = 4;

/** `intern` makes equal messages one string: a report may hold hundreds of thousands. */
export function nodeReport({ node, blockers, unchecked }: NodeVerdict, intern = (text: string) => text): NodeReport {
  const report = (blocker: Blocker) => ({ rule: blocker.rule, message: intern(describeRejection({ node, blocker })) });
  return { name: node.name, blockers: blockers.map(report), unchecked: [...unchecked] };
}

type RejectedNode = ReturnType<typeof missOf>;

type Row = readonly [RejectedNode, ...RejectedNode[]];

/** Whether it shows that the node is of another pool. */
const setsApart = (blocker: Blocker): boolean => isPoolBlocker(blocker) || lacksDevice(blocker);

/** A pin says all there is to say about other nodes, and on a large cluster it is noise how full other pools are. */
function worthShowing(verdict: NodeVerdict, isLarge: boolean): readonly Blocker[] {
  const pin = verdict.blockers.find((blocker) => pinOf(blocker) !== undefined);
  if (pin) return [pin];
  const blockers = distinctBlockers(verdict);
  return isLarge && blockers.some(setsApart)
    ? blockers.filter((blocker) => blocker.reason !== 'insufficient' || setsApart(blocker))
    : blockers;
}

/** Nodes with the same `key` share a row. Another pool's do so whatever else is wrong with each. */
function missOf(verdict: NodeVerdict, intended: boolean, isLarge: boolean) {
  const { node, unchecked } = verdict;
  const blockers = intended ? distinctBlockers(verdict) : worthShowing(verdict, isLarge);
  const rejections = blockers.map((blocker) => ({ node, blocker, likeness: likenessOf({ node, blocker }) }));
  const isOfOtherPool = !intended && blockers.some(setsApart);
  let key = unchecked.join();
  for (const { blocker, likeness } of rejections) if (!isOfOtherPool || setsApart(blocker)) key += `\n${likeness}`;
  return { verdict, intended, rejections, key };
}

/** Volume and device messages have no ranges, so a row is split by them while that makes few rows. */
function splitByMessage(row: Row): Row[] {
  const unranged = ({ rejections }: RejectedNode): Rejection[] =>
    rejections.filter((it) => !isPlacementBlocker(it.blocker));
  if (!row[0].intended || unranged(row[0]).length === 0) return [row];
  const parts = [...groupBy(row, (miss) => unranged(miss).map(describeRejection).join()).values()];
  return parts.length <= MOST_ROWS_FOR_ONE_FAILURE ? parts : [row];
}

/** It tells what every node of the row fails. */
function rowReport(row: Row): NodeGroup {
  const [{ verdict, intended }] = row;
  const byLikeness = groupBy(flatten(row.map(({ rejections }) => rejections)), ({ likeness }) => likeness);
  const blockers = [...byLikeness.values()]
    .filter((alike) => nodesOf(alike).length === row.length)
    .map((alike) => ({ rule: alike[0].blocker.rule, message: describeAlike(alike) }));
  return {
    nodes: row.map(({ verdict }) => verdict.node.name),
    blockers: uniqueBy(blockers, ({ message }) => message),
    unchecked: [...verdict.unchecked],
    intended,
  };
}

/** What each node says, and the same in rows of nodes that fail alike: nearest misses first, and other pools last. */
export function nodeTable(verdicts: readonly NodeVerdict[], intent: Intent): Pick<PodReport, 'nodes' | 'nodeGroups'> {
  const groupsOf = (some: readonly NodeVerdict[], intended: boolean): NodeGroup[] => {
    const misses = some.map((verdict) => missOf(verdict, intended, verdicts.length >= LARGE_CLUSTER));
    return [...groupBy(misses, ({ key }) => key).values()].flatMap(splitByMessage).map(rowReport);
  };
  const ofInterest = new Set([...intent.meant, ...intent.withVolumeOrDevice]);
  const byInterest = groupBy(verdicts, (verdict) => ofInterest.has(verdict));
  const nearestFirst = groupsOf(sortBy(byInterest.get(true) ?? [], distanceOf), true);
  const otherPools = sortBy(groupsOf(byInterest.get(false) ?? [], false), ({ blockers }) => blockers.length);
  const intern = memoizeByValue((message: string) => message);
  return { nodeGroups: [...nearestFirst, ...otherPools], nodes: verdicts.map((one) => nodeReport(one, intern)) };
}

/** The rules that choose a pool come first, so that the last step is the one that stops the pod. */
const FUNNEL_ORDER = unique(['NodeAffinity', 'NodeUnschedulable', 'TaintToleration', ...RULE_NAMES] as const);

export function funnelOf(verdicts: readonly NodeVerdict[]): PodReport['funnel'] {
  if (verdicts.length < LARGE_CLUSTER) return undefined;
  let left = verdicts;
  const steps = FUNNEL_ORDER.flatMap((rule) => {
    const before = left.length;
    left = left.filter(({ blockers }) => blockers.every((blocker) => blocker.rule !== rule));
    return left.length < before ? [{ rule, left: left.length }] : [];
  });
  return steps.length > 1 ? steps : undefined;
}
