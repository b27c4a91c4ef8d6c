import { groupBy, sortBy, unique } from '../model/collections.js';
import { RULE_NAMES, type BlockerReport, type NodeGroup, type NodeReport, type PodReport } from '../model/report.js';
import type { NodeVerdict } from '../predicates/verdicts.js';
import { describeAlike, describeRejection, isPlacementBlocker, likenessOf } from './blocker-messages.js';
import { distanceOf, isPoolBlocker, tellingBlockers } from './misses.js';
import { pinOf, type Rejection } from './rejections.js';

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

interface Miss {
  verdict: NodeVerdict;
  intended: boolean;
  rejections: readonly (Rejection & { likeness: string })[];
}

function missOf(verdict: NodeVerdict, intended: boolean): Miss {
  const { node } = verdict;
  const pin = intended ? undefined : verdict.blockers.find((blocker) => pinOf(blocker) !== undefined);
  const blockers = pin ? [pin] : tellingBlockers(verdict);
  return {
    verdict,
    intended,
    rejections: blockers.map((blocker) => ({ node, blocker, likeness: likenessOf({ node, blocker }) })),
  };
}

/** Another pool's nodes share a row whatever else is wrong with each. */
function rowKeyOf({ verdict, intended, rejections }: Miss): string {
  const ofPool = intended ? [] : rejections.filter(({ blocker }) => isPoolBlocker(blocker));
  const defining = ofPool.length > 0 ? ofPool : rejections;
  return `${intended} ${verdict.unchecked.join()} ${defining.map(({ likeness }) => likeness).join('\n')}`;
}

/** Volume and device messages have no ranges, so a row is split by them while that makes few rows. */
function splitByMessage(row: readonly Miss[]): (readonly Miss[])[] {
  const messagesOf = ({ rejections, intended }: Miss): string =>
    rejections.flatMap((it) => (!intended || isPlacementBlocker(it.blocker) ? [] : describeRejection(it))).join();
  const parts = [...groupBy(row, messagesOf).values()];
  return parts.length <= MOST_ROWS_FOR_ONE_FAILURE ? parts : [row];
}

function sharedBlockers(row: readonly Miss[]): BlockerReport[] {
  const rejections = row.flatMap((miss) => miss.rejections);
  return [...groupBy(rejections, ({ likeness }) => likeness).values()]
    .filter((alike) => unique(alike.map(({ node }) => node)).length === row.length)
    .map((alike) => ({ rule: alike[0].blocker.rule, message: describeAlike(alike) }));
}

/** Nodes that fail alike, nearest misses first and other pools last. */
export function nodeGroups(verdicts: readonly NodeVerdict[], isIntended: (name: string) => boolean): NodeGroup[] {
  const misses = sortBy(
    verdicts.map((verdict) => missOf(verdict, isIntended(verdict.node.name))),
    ({ intended }) => (intended ? 0 : 1),
    ({ verdict }) => distanceOf(verdict),
  );
  return [...groupBy(misses, rowKeyOf).values()].flatMap((alike) =>
    splitByMessage(alike).map((row) => ({
      nodes: row.map(({ verdict }) => verdict.node.name),
      blockers: sharedBlockers(row),
      unchecked: [...alike[0].verdict.unchecked],
      intended: alike[0].intended,
    })),
  );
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
