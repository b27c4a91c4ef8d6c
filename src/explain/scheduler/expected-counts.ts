import type { ReasonKind, SchedulerReason } from '../../events/scheduler.js';
import { RULE_NAMES, type RuleName } from '../../model/cause.js';
import { isDefined, uniqueBy } from '../../model/collections.js';
import { behaviourOf } from '../../model/versions.js';
import type { Blocker } from '../../predicates/blockers.js';
import { consideredNodes } from '../../predicates/considered-nodes.js';
import type { NodeVerdict } from '../../predicates/verdicts.js';
import type { Case } from '../case.js';

/** What the scheduler's message calls a blocker. */
export function kindOf(blocker: Blocker): ReasonKind {
  if (blocker.rule === 'DynamicResources') return 'devices';
  switch (blocker.reason) {
    case 'selectorMismatch':
    case 'noTermMatches':
    case 'namedNodeMissing':
      return 'nodeNotSelected';
    case 'hostnameNotNodeName':
      return 'volumeElsewhere';
    case 'otherNodeSelected':
    case 'noStaticVolume':
    case 'topologyNotAllowed':
      return 'noVolumeFound';
    default:
      return blocker.reason;
  }
}

/** Tells apart the things that a message counts. */
export const countKey = ({ blocker, resource }: Pick<SchedulerReason, 'blocker' | 'resource'>): string =>
  `${blocker ?? ''} ${resource ?? ''}`;

const keyOf = (blocker: Blocker): string =>
  countKey({ blocker: kindOf(blocker), resource: blocker.reason === 'insufficient' ? blocker.resource : undefined });

/** A plugin stops at its first blocker, but for every short resource, and for bound claims beside unbound ones. */
function reportedOf(rule: RuleName | undefined, blockers: readonly Blocker[]): Blocker[] {
  const ofRule = blockers.filter((blocker) => blocker.rule === rule);
  if (rule === 'NodeResourcesFit') return ofRule;
  if (rule !== 'VolumeBinding') return ofRule.slice(0, 1);
  const isOfBound = (blocker: Blocker): boolean => ['volumeElsewhere', 'volumeMissing'].includes(kindOf(blocker));
  const unbound =
    ofRule.find(({ reason }) => reason === 'otherNodeSelected') ?? ofRule.find((each) => !isOfBound(each));
  return [ofRule.find(isOfBound), unbound].filter(isDefined);
}

/** How many nodes the message must count under one reason, and how many it may. */
export interface ExpectedCount {
  least: number;
  most: number;
  example: Blocker;
}

export interface ExpectedCounts {
  counts: ReadonlyMap<string, ExpectedCount>;
  /** On how many nodes each rule, left unchecked, may be the one that the scheduler reports. */
  unchecked: ReadonlyMap<RuleName, number>;
}

function uncheckedFirst({ blockers: [first], unchecked }: NodeVerdict): readonly RuleName[] {
  return first ? unchecked.filter((rule) => RULE_NAMES.indexOf(rule) < RULE_NAMES.indexOf(first.rule)) : unchecked;
}

/** What the scheduler would count if it saw what the replay saw: on each node, only the first rule that fails. */
export function expectedCounts({ pod, snapshot, verdicts }: Case): ExpectedCounts {
  const { firstFailureOnly } = behaviourOf(snapshot.facts.serverVersion);
  const isConsidered = consideredNodes(pod, snapshot);
  const counts = new Map<string, ExpectedCount>();
  const unchecked = new Map<RuleName, number>();
  for (const verdict of verdicts.filter(({ node }) => isConsidered(node.name))) {
    const { blockers } = verdict;
    // Older releases report every rule that fails, or run them in another order.
    const possible = firstFailureOnly ? reportedOf(blockers[0]?.rule, blockers) : uniqueBy(blockers, keyOf);
    const open = firstFailureOnly ? uncheckedFirst(verdict) : verdict.unchecked;
    for (const rule of open) unchecked.set(rule, (unchecked.get(rule) ?? 0) + 1);
    for (const blocker of possible) {
      const counted = counts.get(keyOf(blocker)) ?? { least: 0, most: 0, example: blocker };
      counted.most++;
      if (open.length === 0 && (firstFailureOnly || possible.length === 1)) counted.least++;
      counts.set(keyOf(blocker), counted);
    }
  }
  return { counts, unchecked };
}
