// Each of the scheduler's counted reasons, with what the pod asks for and what stays open.
import type { CountedReason } from '../../events/scheduler.js';
import { count, DOES, HAS, IS, listOf, type Verb } from '../../model/prose.js';
import { describeAmount, isExtendedResource } from '../../model/quantity.js';
import type { RuleName } from '../../model/report.js';
import { podRequests } from '../../model/requests.js';
import { describeSelection, describeSelector, nodeTermsOf } from '../../model/selectors.js';
import { managedTaintPurpose } from '../../model/taints.js';
import { isPasted, isUnprinted } from '../../model/unprinted.js';
import { requiredTerms } from '../../predicates/inter-pod-affinity.js';
import { hostPortsOf } from '../../predicates/node-ports.js';
import { stalledRollout } from '../../simulate/revisions.js';
import { isSelected, type Case } from '../case.js';
import { defineCauses, type Finding } from '../finding.js';
import { inWords, type NodesInWords } from '../placement/context.js';
import { describeBudget } from '../placement/deadlocks.js';
import { AFFINITY_CAUSES } from '../placement/inter-pod-affinity.js';
import { NODE_STATE_CAUSES } from '../placement/node-state.js';
import { PORT_CAUSES } from '../placement/ports.js';
import { requestOrigins } from '../placement/requests.js';
import { RESOURCE_CAUSES } from '../placement/resources.js';
import { contradictory, SELECTOR_CAUSES } from '../placement/selectors.js';
import { SPREAD_CAUSES } from '../placement/spread.js';
import { TAINT_CAUSES } from '../placement/taints.js';
import { chainsOf } from '../storage/chain.js';
import { contradiction, requestTypo } from '../typos.js';
import { describeOwnTolerations, namePods, quote } from '../wording.js';

export const PARTIAL_CAUSES = defineCauses('scheduling', {
  /**
   * The scheduler refuses the pod for a reason that could not be checked, and that is quoted as it stands. Someone
   * who can read the whole cluster gets a fuller answer.
   */
  SchedulerRejected: { waitHelps: null },
  /**
   * No rule that could be checked rejects the pod, some could not be checked, and the scheduler has given no reason
   * among those. The verdict is `unknown`. See [access](../access.md) for what to grant. If the pod sets a field that
   * this plugin does not know, the report names it: by its number, such as `spec.#45`, where the server sent
   * protobuf.
   */
  RulesUnchecked: { waitHelps: null },
});

/** One of the reasons that the scheduler counts, with its number in words. */
interface Counted extends Case, NodesInWords {
  reason: CountedReason;
  /** `2 of 3 nodes do not have`, `no node has`. */
  nodesThatDoNot: (verb: Verb) => string;
  /** Whether some node got past the pod's selector, and failed a later rule. */
  selectorIsMet: boolean;
}

/** In millicores. Few clusters have a larger node, so it stands in for sizes that cannot be read. */
const LARGE_NODE_CPU = 96_000n;

function tainted({ pod, reason: { taint }, nodesThat }: Counted): Finding {
  if (!taint) {
    const open = 'The scheduler does not say which taint. It may set a pool apart, or mark a node that is not ready.';
    const headline = `${nodesThat(HAS)} a taint that it does not tolerate`;
    return TAINT_CAUSES.UntoleratedTaint({ waitHelps: null, headline, evidence: [describeOwnTolerations(pod), open] });
  }
  const has = `${nodesThat(HAS)} the taint ${taint.key}${taint.value ? `=${taint.value}` : ''}`;
  if (managedTaintPurpose(taint.key))
    return NODE_STATE_CAUSES.NodeUnhealthy({ headline: `${has}, which marks a node as unfit for pods` });
  const open = "The scheduler names only a node's first such taint, and not whether the pod would otherwise fit.";
  const evidence = [describeOwnTolerations(pod), open];
  return TAINT_CAUSES.UntoleratedTaint({ headline: `${has}, which it does not tolerate`, evidence });
}

function unselected(counted: Counted): Finding {
  const [clash, ...others] = nodeTermsOf(counted.pod.spec).map(contradiction);
  if (clash && others.length === 0) return contradictory(clash);
  const { pod, verdicts } = counted;
  const printed = isUnprinted(pod, 'nodeSelector') ? 'its nodeSelector' : describeSelection(pod);
  // Nodes that are at hand may show that the selector is not what they fail.
  const isAffinity =
    isPasted(pod) && !isUnprinted(pod, 'nodeSelector') && verdicts.length > 0 && verdicts.every(isSelected);
  const selection =
    !printed || isAffinity ? 'its node affinity' : isPasted(pod) ? `${printed} or its node affinity` : printed;
  return SELECTOR_CAUSES.NodeSelectorUnmatched({
    headline: `${counted.nodesThatDoNot(['meets', 'meet'])} ${selection}`,
    evidence: [
      isPasted(pod) && "kubectl describe does not print a pod's affinity.",
      counted.selectorIsMet && 'Other nodes do meet it, so the selector need not be at fault.',
    ],
  });
}

function insufficient(counted: Counted): Finding {
  const { pod, behaviour, nodesThat, nodesThatDoNot } = counted;
  const { resource = 'pods' } = counted.reason;
  if (resource === 'pods')
    return RESOURCE_CAUSES.PodLimitReached({
      waitHelps: null,
      headline: `${nodesThat(IS)} at the limit on pods per node`,
    });
  const requested = podRequests(pod.spec, behaviour).get(resource) ?? 0n;
  const meant = resource === 'cpu' ? requestTypo(resource, requested, LARGE_NODE_CPU) : undefined;
  const open = isExtendedResource(resource)
    ? 'The scheduler says the same whether all are in use or the node offers none, as when the name is wrong.'
    : 'The scheduler says the same whether a node is full or too small. Requests count, not usage.';
  return RESOURCE_CAUSES.InsufficientResources({
    waitHelps: null,
    headline: isUnprinted(pod, 'containers')
      ? `${nodesThatDoNot(HAS)} enough ${resource} free for it`
      : `it requests ${describeAmount(resource, requested)} ${resource}, which ${nodesThatDoNot(HAS)} free`,
    evidence: () => [
      ...requestOrigins(counted, resource),
      meant ? `That is whole cores; ${meant} was probably meant.` : open,
    ],
  });
}

function portTaken({ pod, behaviour, theNodes }: Counted): Finding {
  const ports = hostPortsOf(pod.spec, behaviour).map(({ port }) => String(port));
  const port = ports.length > 0 ? `host port ${listOf(ports, 3, 'or')}` : 'a host port that it needs';
  return PORT_CAUSES.HostPortTaken({ headline: `${port} is taken on ${theNodes}` });
}

function unspread({ pod, reason, theNodes, nodesThatDoNot }: Counted): Finding {
  const keys = (pod.spec.topologySpreadConstraints ?? [])
    .filter(({ whenUnsatisfiable }) => whenUnsatisfiable === 'DoNotSchedule')
    .map(({ topologyKey }) => topologyKey);
  const over = keys.length > 0 ? listOf(keys, 3, 'or') : 'its topologyKey';
  const isKeyMissing = reason.blocker === 'spreadKeyMissing';
  const headline = isKeyMissing
    ? `it must spread over ${over}, a label that ${nodesThatDoNot(HAS)}`
    : `on ${theNodes} it would exceed the maxSkew of its spread over ${over}`;
  return SPREAD_CAUSES[isKeyMissing ? 'SpreadKeyMissing' : 'SpreadSkewExceeded']({ headline });
}

function interPod({ pod, reason, theNodes }: Counted): Finding | undefined {
  const rulesOut = (kind: 'podAffinity' | 'podAntiAffinity'): string => {
    const terms = requiredTerms(pod, kind).map(
      (term) => `${describeSelector(term.labelSelector)} (by ${term.topologyKey})`,
    );
    return `${terms.length > 0 ? `pods with ${listOf(terms)}` : 'other pods'} rules out ${theNodes}`;
  };
  if (reason.blocker === 'affinityUnmet')
    return AFFINITY_CAUSES.PodAffinityUnmet({ headline: `its affinity for ${rulesOut('podAffinity')}` });
  if (reason.blocker === 'antiAffinity')
    return AFFINITY_CAUSES.PodAntiAffinityConflict({ headline: `its anti-affinity to ${rulesOut('podAntiAffinity')}` });
  if (reason.blocker !== 'repelled') return undefined;
  return AFFINITY_CAUSES.RepelledByOtherPod({ headline: `other pods' anti-affinity keeps it off ${theNodes}` });
}

const BY_RULE: Partial<Record<RuleName, (counted: Counted) => Finding | undefined>> = {
  NodeUnschedulable: ({ nodesThat }) => NODE_STATE_CAUSES.NodeCordoned({ headline: `${nodesThat(IS)} cordoned` }),
  TaintToleration: tainted,
  NodeAffinity: unselected,
  NodePorts: portTaken,
  NodeResourcesFit: insufficient,
  PodTopologySpread: unspread,
  InterPodAffinity: interPod,
};

export const isVolumeRule = (rule: RuleName | undefined): boolean => rule?.includes('Volume') ?? false;

const describeClaims = (podCase: Case): string[] =>
  chainsOf(podCase).map(({ name, claim }) => {
    const volume = claim?.spec.volumeName;
    return `It mounts claim ${name}${volume ? `, which is bound to ${volume}` : ''}.`;
  });

/** For words of the scheduler that can only be quoted. */
export const quotedFinding = (podCase: Case, headline: string, rule?: RuleName): Finding =>
  PARTIAL_CAUSES.SchedulerRejected({
    rules: rule && [rule],
    headline,
    evidence: () => (isVolumeRule(rule) ? describeClaims(podCase) : []),
  });

export function countedFinding(podCase: Case, reason: CountedReason, total: number, selectorIsMet: boolean): Finding {
  const { rule, text } = reason;
  const isAll = reason.count === total;
  const words = inWords(
    isAll ? 'every node' : `${reason.count} of ${count(total, 'node')}`,
    isAll || reason.count === 1,
  );
  const nodesThatDoNot = ([one, many]: Verb) => (isAll ? `no node ${one}` : `${words.nodesThat(DOES)} not ${many}`);
  const counted = { ...podCase, ...words, reason, nodesThatDoNot, selectorIsMet };
  const finding = rule && BY_RULE[rule]?.(counted)?.with({ rules: [rule] });
  if (!finding) return quotedFinding(podCase, `the scheduler says of ${words.theNodes}: ${quote(text)}`, rule);

  const rollout = finding.traits.oldPodsMayCauseIt && stalledRollout(podCase.pod, podCase.snapshot);
  if (!rollout) return finding;
  const suspicion = `Its rollout keeps ${namePods(rollout.oldPods)} until a new pod is ready, as ${describeBudget(rollout)}. If the old pods are what is in the way, it is deadlocked.`;
  return finding.adding({ evidence: [suspicion] });
}
