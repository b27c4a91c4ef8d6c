// Each of the scheduler's counted reasons, told with what the pod asks for and what stays open.
import type { RuleName } from '../../model/cause.js';
import type { Pod } from '../../model/kube/index.js';
import { listOf } from '../../model/prose.js';
import { describeAmount, isExtendedResource } from '../../model/quantity.js';
import { podRequests } from '../../model/requests.js';
import { describeSelector } from '../../model/selectors.js';
import { managedTaintPurpose } from '../../model/taints.js';
import { behaviourOf } from '../../model/versions.js';
import { requiredTerms } from '../../predicates/inter-pod-affinity/terms.js';
import { stalledRollout } from '../../simulate/rollout-state.js';
import { specCulprit, type Case } from '../case.js';
import { defineCauses, type CauseDefinition, type Finding, type FindingDetails } from '../finding.js';
import { describeBudget } from '../placement/deadlocks.js';
import { AFFINITY_CAUSES } from '../placement/inter-pod-affinity.js';
import { PORT_CAUSES } from '../placement/ports.js';
import { requestOrigins } from '../placement/requests.js';
import { RESOURCE_CAUSES } from '../placement/resources.js';
import { contradictory, SELECTOR_CAUSES } from '../placement/selectors.js';
import { SPREAD_CAUSES } from '../placement/spread.js';
import { TAINT_CAUSES } from '../placement/taints.js';
import { chainsOf } from '../storage/chain.js';
import { contradiction, requestTypo } from '../typos.js';
import { describeOwnTolerations, describeSelection, HAS, IS, namePods, nodeTermsOf, quote } from '../wording.js';
import type { WordedCount } from './worded-counts.js';

export const PARTIAL_CAUSES = defineCauses('scheduling', {
  /**
   * The scheduler refuses the pod for a reason that could not be checked, and that is quoted as it stands. Someone
   * who can read the whole cluster gets a fuller answer.
   */
  SchedulerRejected: {},
  /**
   * No rule that could be checked rejects the pod, some could not be checked, and the scheduler has given no reason
   * among those. The verdict is `unknown`. See [access](../access.md) for what to grant. If the pod sets a field that
   * this plugin does not know, the report names it: by its number, such as `spec.#45`, where the server sent
   * protobuf.
   */
  RulesUnchecked: {},
});

type Told = Pick<FindingDetails, 'headline' | 'evidence' | 'waitHelps'> & { cause: CauseDefinition };

/** In millicores. Few clusters have a larger node, so it stands in for sizes that cannot be read. */
const LARGE_NODE_CPU = 96_000n;

const cordoned = ({ nodesThat }: WordedCount): Told => ({
  cause: TAINT_CAUSES.NodeCordoned,
  headline: `${nodesThat(IS)} cordoned`,
  waitHelps: null,
});

function tainted({ reason: { taint }, nodesThat }: WordedCount, { pod }: Case): Told {
  const cause = TAINT_CAUSES.UntoleratedTaint;
  if (!taint) {
    const open = 'The scheduler does not say which taint. It may set a pool apart, or mark a node that is not ready.';
    const headline = `${nodesThat(HAS)} a taint that it does not tolerate`;
    return { cause, headline, evidence: [describeOwnTolerations(pod), open], waitHelps: null };
  }
  const has = `${nodesThat(HAS)} the taint ${taint.key}${taint.value ? `=${taint.value}` : ''}`;
  if (managedTaintPurpose(taint.key)) {
    return {
      cause: TAINT_CAUSES.NodeUnhealthy,
      headline: `${has}, which marks a node as unfit for pods`,
      waitHelps: null,
    };
  }
  const open = "The scheduler names only a node's first such taint, and not whether the pod would otherwise fit.";
  return { cause, headline: `${has}, which it does not tolerate`, evidence: [describeOwnTolerations(pod), open] };
}

function unselected({ nodesThatDoNot, selectorIsMet }: WordedCount, situation: Case): Told {
  const [clash, ...others] = nodeTermsOf(situation.pod.spec).map(contradiction);
  if (clash && others.length === 0) {
    const { headline, evidence } = contradictory(situation, clash);
    return { cause: SELECTOR_CAUSES.NodeSelectorContradictory, headline, evidence };
  }
  return {
    cause: SELECTOR_CAUSES.NodeSelectorUnmatched,
    headline: `${nodesThatDoNot(['meets', 'meet'])} ${describeSelection(situation.pod) ?? 'its node affinity'}`,
    evidence: selectorIsMet ? ['Other nodes do meet it, so the selector need not be at fault.'] : [],
  };
}

function insufficient(
  { reason: { resource = 'pods' }, nodesThat, nodesThatDoNot }: WordedCount,
  situation: Case,
): Told {
  if (resource === 'pods') {
    return {
      cause: RESOURCE_CAUSES.PodLimitReached,
      headline: `${nodesThat(IS)} at the limit on pods per node`,
      waitHelps: null,
    };
  }
  const { pod, snapshot } = situation;
  const requested = podRequests(pod.spec, behaviourOf(snapshot.facts.serverVersion)).get(resource) ?? 0n;
  const meant = resource === 'cpu' ? requestTypo(resource, requested, LARGE_NODE_CPU) : undefined;
  const open = isExtendedResource(resource)
    ? 'The scheduler says the same whether all are in use or the node offers none, as when the name is wrong.'
    : 'The scheduler says the same whether a node is full or too small. Requests count, not usage.';
  return {
    cause: RESOURCE_CAUSES.InsufficientResources,
    headline: `it requests ${describeAmount(resource, requested)} ${resource}, which ${nodesThatDoNot(HAS)} free`,
    evidence: [
      ...requestOrigins(situation, resource),
      meant ? `That is whole cores; ${meant} was probably meant.` : open,
    ],
    waitHelps: null,
  };
}

function portTaken({ nodes }: WordedCount, { pod }: Case): Told {
  const ports = pod.spec.containers.flatMap(({ ports = [] }) =>
    ports.flatMap(({ hostPort }) => (hostPort ? String(hostPort) : [])),
  );
  return { cause: PORT_CAUSES.HostPortTaken, headline: `host port ${listOf(ports, 3, 'or')} is taken on ${nodes}` };
}

function unspread({ reason, nodes, nodesThatDoNot }: WordedCount, { pod }: Case): Told {
  const keys = (pod.spec.topologySpreadConstraints ?? [])
    .filter(({ whenUnsatisfiable }) => whenUnsatisfiable === 'DoNotSchedule')
    .map(({ topologyKey }) => topologyKey);
  const over = listOf(keys, 3, 'or');
  return reason.blocker === 'spreadKeyMissing'
    ? {
        cause: SPREAD_CAUSES.SpreadKeyMissing,
        headline: `it must spread over ${over}, a label that ${nodesThatDoNot(HAS)}`,
      }
    : {
        cause: SPREAD_CAUSES.SpreadSkewExceeded,
        headline: `on ${nodes} it would exceed the maxSkew of its spread over ${over}`,
      };
}

const describeTerms = (pod: Pod, kind: 'podAffinity' | 'podAntiAffinity'): string =>
  listOf(requiredTerms(pod, kind).map((term) => `${describeSelector(term.labelSelector)} (by ${term.topologyKey})`));

function wrongCompany({ reason, nodes }: WordedCount, { pod }: Case): Told | undefined {
  switch (reason.blocker) {
    case 'affinityUnmet':
      return {
        cause: AFFINITY_CAUSES.PodAffinityUnmet,
        headline: `its affinity for pods with ${describeTerms(pod, 'podAffinity')} rules out ${nodes}`,
      };
    case 'antiAffinity':
      return {
        cause: AFFINITY_CAUSES.PodAntiAffinityConflict,
        headline: `its anti-affinity to pods with ${describeTerms(pod, 'podAntiAffinity')} rules out ${nodes}`,
      };
    case 'repelled':
      return {
        cause: AFFINITY_CAUSES.RepelledByOtherPod,
        headline: `other pods' anti-affinity keeps it off ${nodes}`,
      };
    default:
      return undefined;
  }
}

export const isVolumeRule = (rule: RuleName | undefined): boolean => rule?.includes('Volume') ?? false;

export const describeClaims = (situation: Case): string[] =>
  chainsOf(situation).map(({ name, claim }) => {
    const volume = claim?.spec.volumeName;
    return `It mounts claim ${name}${volume ? `, which is bound to ${volume}` : ''}.`;
  });

const TELLERS: Partial<Record<RuleName, (counted: WordedCount, situation: Case) => Told | undefined>> = {
  NodeUnschedulable: cordoned,
  TaintToleration: tainted,
  NodeAffinity: unselected,
  NodePorts: portTaken,
  NodeResourcesFit: insufficient,
  PodTopologySpread: unspread,
  InterPodAffinity: wrongCompany,
};

function suspectRollout(told: Finding, { pod, snapshot }: Case): Finding {
  const rollout = told.traits.oldPodsMayCauseIt ? stalledRollout(pod, snapshot) : undefined;
  if (!rollout) return told;
  const suspicion = `Its rollout keeps ${namePods(rollout.oldPods)} until a new pod is ready, as ${describeBudget(rollout)}. If the old pods are what is in the way, it is deadlocked.`;
  return told.with({ evidence: [suspicion] });
}

export function tell(counted: WordedCount, situation: Case): Finding {
  const { rule, text } = counted.reason;
  const { cause, ...details }: Told = (rule && TELLERS[rule]?.(counted, situation)) ?? {
    cause: PARTIAL_CAUSES.SchedulerRejected,
    headline: `the scheduler says of ${counted.nodes}: ${quote(text)}`,
    evidence: isVolumeRule(rule) ? describeClaims(situation) : [],
    waitHelps: null,
  };
  return suspectRollout(cause({ ...details, culprit: specCulprit(situation), rules: rule && [rule] }), situation);
}
