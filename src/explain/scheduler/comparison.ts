import type { NoFit, SchedulerMessage, SchedulerReason } from '../../events/scheduler.js';
import { groupBy } from '../../model/collections.js';
import { count, listOf } from '../../model/prose.js';
import { fits } from '../../predicates/verdicts.js';
import type { Case } from '../case.js';
import { quote } from '../wording.js';
import { countKey, expectedCounts, kindOf, type ExpectedCounts } from './expected-counts.js';

/** `detail` is a clause whose subject is the scheduler's attempt. */
export type Comparison =
  | { agreement: 'agrees' }
  | { agreement: 'notCompared'; detail: string }
  /** `because` is set when the message itself shows why. */
  | { agreement: 'differs'; detail: string; because?: 'clusterChanged' | 'ownRules' };

const AGREES: Comparison = { agreement: 'agrees' };

const notCompared = (detail: string): Comparison => ({ agreement: 'notCompared', detail });

const leftUnchecked = (rules: readonly string[]): Comparison =>
  notCompared(`could be compared only in part, since ${listOf(rules, 4)} could not be checked`);

/** Reasons that only repeat another, or that stand for nodes that were never filtered. */
const isUncounted = ({ blocker }: SchedulerReason): boolean =>
  blocker === 'narrowedOut' || blocker === 'anyPodAffinity';

const isForeign = ({ rule, blocker }: SchedulerReason): boolean => rule === undefined || blocker === 'profileAffinity';

function comparePodWide({ rule, blocker: kind, text }: SchedulerReason, { verdicts }: Case): Comparison {
  const doubtful = verdicts.filter(({ blockers }) =>
    kind === 'narrowedOut' ? blockers.length === 0 : !blockers.some((blocker) => kindOf(blocker) === kind),
  );
  if (doubtful.length === 0) return AGREES;
  if (rule && doubtful.every(({ unchecked }) => unchecked.includes(rule))) return leftUnchecked([rule]);
  return { agreement: 'differs', detail: `said ${quote(text)}, which is not so now`, because: 'clusterChanged' };
}

function firstMiscount({ reasons, cut }: NoFit, { counts, unchecked }: ExpectedCounts): string | undefined {
  const said = groupBy(
    reasons.filter((reason) => !isUncounted(reason)),
    (reason) => countKey(reason.blocker === 'nodeCondition' ? { blocker: 'untoleratedTaint' } : reason),
  );
  for (const [key, alike] of said) {
    const [{ rule, text }] = alike;
    const counted = alike.reduce((sum, reason) => sum + reason.count, 0);
    const { least = 0, most = 0 } = counts.get(key) ?? {};
    const tooMany = counted > most + ((rule && unchecked.get(rule)) ?? 0);
    if (!tooMany && (counted >= least || cut)) continue;
    const what = alike.length > 1 ? (rule ?? '') : quote(text);
    return `counted ${count(counted, 'node')} under ${what}, where the replay finds ${(tooMany ? most : least) || 'none'}`;
  }
  const [, unsaid] = [...counts].find(([key, { least }]) => least > 0 && !said.has(key)) ?? [];
  if (!unsaid || cut) return undefined;
  const { example, least } = unsaid;
  const what = example.reason === 'insufficient' ? `a shortage of ${example.resource}` : example.rule;
  return `did not report ${what}, which the replay finds on ${count(least, 'node')}`;
}

function compareNoFit(message: NoFit, situation: Case): Comparison {
  const { verdicts } = situation;
  const { nodes = verdicts.length, podWide, reasons } = message;
  const foreign = (podWide ? [podWide] : reasons).find(isForeign);
  if (foreign)
    return {
      agreement: 'differs',
      detail: `gave a reason that no default filter gives, ${quote(foreign.text)}`,
      because: 'ownRules',
    };
  if (podWide) return comparePodWide(podWide, situation);
  if (nodes !== verdicts.length) return otherNodes(nodes, situation);
  const open = verdicts.filter(fits).map(({ node }) => node.name);
  if (open.length > 0) return { agreement: 'differs', detail: `found no node, but the replay accepts ${listOf(open)}` };

  const expected = expectedCounts(situation);
  const detail = firstMiscount(message, expected);
  if (detail) return { agreement: 'differs', detail };
  return expected.unchecked.size > 0 ? leftUnchecked([...expected.unchecked.keys()]) : AGREES;
}

function otherNodes(seen: number, { verdicts }: Case): Comparison {
  const detail = `saw ${count(seen, 'node')}, and the cluster now has ${verdicts.length || 'none'}`;
  return { agreement: 'differs', detail, because: 'clusterChanged' };
}

/** Undefined if the message is no verdict on the nodes. */
export function compare(message: SchedulerMessage, situation: Case): Comparison | undefined {
  const { snapshot, verdicts } = situation;
  if (message.kind === 'gated' || message.kind === 'deleting') return undefined;
  if (!snapshot.knows('Node')) return notCompared('could not be checked, since the nodes were not read');
  switch (message.kind) {
    case 'noFit':
      return compareNoFit(message, situation);
    case 'noNodes':
      return verdicts.length === 0 ? AGREES : otherNodes(0, situation);
    case 'volumeWait':
      return notCompared("chose a node, then failed while waiting for the pod's volumes");
    case 'gang':
      return notCompared("was about the pod's whole group, which is not replayed");
    case 'error':
      return message.missingNode !== undefined && !snapshot.node(message.missingNode) && !verdicts.some(fits)
        ? AGREES
        : notCompared('ended in an error');
    case 'unknown':
      return notCompared('is not in the words of kube-scheduler, so it was not compared with this replay');
  }
}
