import { groupBy, sortBy, unique, uniqueBy } from '../model/collections.js';
import { RULE_NAMES, type BlockerReport, type NodeGroup, type NodeReport, type PodReport } from '../model/report.js';
import type { Blocker } from '../predicates/blockers.js';
import type { NodeVerdict } from '../predicates/predicate.js';
import { describeAlike, describeRejection, isPlacementBlocker, likenessOf } from './blocker-messages.js';
import type { Intent } from './intended.js';
import { distanceOf, distinctBlockers, isPoolBlocker, lacksDevice, pinOf, type Rejection } from './rejections.js';

export const LARGE_CLUSTER = 10;
const MOST_ROWS_FOR_ONE_FAILURE = 4;

export const nodeReport = ({ node, blockers, unchecked }: NodeVerdict): NodeReport => ({
  name: node.name,
  blockers: blockers.map((blocker) => ({ rule: blocker.rule, message: describeRejection({ node, blocker }) })),
  unchecked: [...unchecked],
});

/** Equal messages are made one string: a report may hold hundreds of thousands. */
export function nodeReports(verdicts: readonly NodeVerdict[]): NodeReport[] {
  const known = new Map<string, string>();
  return verdicts.map((verdict) => {
    const report = nodeReport(verdict);
    for (const blocker of report.blockers) {
      const shared = known.get(blocker.message);
      if (shared === undefined) known.set(blocker.message, blocker.message);
      else blocker.message = shared;
    }
    return report;
  });
}

interface RejectedNode {
  verdict: NodeVerdict;
  intended: boolean;
  rejections: readonly (Rejection & { likeness: string })[];
  /** Equal for nodes that share a row. */
  key: string;
}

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

/** Another pool's nodes share a row whatever else is wrong with each. */
function missOf(verdict: NodeVerdict, intended: boolean, isLarge: boolean): RejectedNode {
  const { node, unchecked } = verdict;
  const blockers = intended ? distinctBlockers(verdict) : worthShowing(verdict, isLarge);
  const rejections = blockers.map((blocker) => ({ node, blocker, likeness: likenessOf({ node, blocker }) }));
  const isOfOtherPool = !intended && blockers.some(setsApart);
  let key = `${intended} ${unchecked.join()}`;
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

/** What every node of the row fails. */
function sharedBlockers(row: Row): BlockerReport[] {
  return uniqueBy(row[0].rejections, ({ likeness }) => likeness).flatMap((first) => {
    const isAlike = ({ likeness }: typeof first): boolean => likeness === first.likeness;
    if (!row.every(({ rejections }) => rejections.some(isAlike))) return [];
    const others = row.flatMap(({ rejections }) => rejections.filter(isAlike)).slice(1);
    return { rule: first.blocker.rule, message: describeAlike([first, ...others]) };
  });
}

/** Nodes that fail alike, nearest misses first and other pools last. */
export function nodeGroups(verdicts: readonly NodeVerdict[], intent: Intent): NodeGroup[] {
  const ofInterest = new Set([...intent.meant, ...intent.withVolumeOrDevice]);
  const misses = verdicts.map((verdict) => missOf(verdict, ofInterest.has(verdict), verdicts.length >= LARGE_CLUSTER));
  const intendedNodes = misses.filter(({ intended }) => intended);
  const nearestFirst = sortBy(intendedNodes, ({ verdict }) => distanceOf(verdict));
  const rowsOf = (some: readonly RejectedNode[]): Row[] =>
    [...groupBy(some, ({ key }) => key).values()].flatMap(splitByMessage);
  const report = (row: Row): NodeGroup => ({
    nodes: row.map(({ verdict }) => verdict.node.name),
    blockers: uniqueBy(sharedBlockers(row), ({ message }) => message),
    unchecked: [...row[0].verdict.unchecked],
    intended: row[0].intended,
  });
  const otherPools = rowsOf(misses.filter(({ intended }) => !intended)).map(report);
  return [...rowsOf(nearestFirst).map(report), ...sortBy(otherPools, ({ blockers }) => blockers.length)];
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
