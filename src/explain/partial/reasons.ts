// One of the scheduler's counted reasons, told with what the pod asks for.
import type { CountedReason } from '../../events/scheduler-reasons.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { claimNamesOf } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { describeAmount } from '../../model/quantity.js';
import { podRequests } from '../../model/requests.js';
import { describeSelector } from '../../model/selectors.js';
import { classNameOf } from '../../model/storage.js';
import { managedTaintPurpose } from '../../model/taints.js';
import { behaviourOf } from '../../model/versions.js';
import { requiredTerms } from '../../predicates/inter-pod-affinity/terms.js';
import type { Finding, Situation } from '../finding.js';
import { isExtendedResource } from '../intended.js';
import { requestOrigins } from '../placement/request-origin.js';
import { describeSelection } from '../selector-misses.js';
import { describeOwnTolerations, quote } from '../wording.js';

export interface Tally {
  reason: CountedReason;
  /** `2 of 3 nodes`. */
  nodes: string;
  /** Picks the verb that agrees with `nodes`. */
  verb: (one: string, many: string) => string;
  /** Whether other nodes got past this rule, and failed a later one. */
  othersPassed: boolean;
}

type Told = Pick<Finding, 'code' | 'headline' | 'evidence' | 'waitHelps'>;

function cordoned({ nodes, verb }: Tally): Told {
  return { code: 'NodeCordoned', headline: `${nodes} ${verb('is', 'are')} cordoned`, waitHelps: null };
}

function tainted({ reason: { taint }, nodes, verb }: Tally, { pod }: Situation): Told {
  const named = taint && `the taint ${taint.key}${taint.value ? `=${taint.value}` : ''}`;
  const has = `${nodes} ${verb('has', 'have')}`;
  if (taint && managedTaintPurpose(taint.key)) {
    return {
      code: 'NodeUnhealthy',
      headline: `${has} ${named ?? ''}, by which a controller marks a node that is unfit for pods`,
      waitHelps: null,
    };
  }
  const hidden = taint ? 'names only the first such taint of a node' : 'does not say which taint';
  return {
    code: 'UntoleratedTaint',
    headline: named ? `${has} ${named}, which it does not tolerate` : `${has} a taint that it does not tolerate`,
    evidence: [describeOwnTolerations(pod), `The scheduler ${hidden}, nor whether the pod would otherwise fit there.`],
  };
}

function unselected({ nodes, verb, othersPassed }: Tally, { pod }: Situation): Told {
  return {
    code: 'NodeSelectorUnmatched',
    headline: `${nodes} ${verb('does', 'do')} not meet ${describeSelection(pod) ?? "the scheduler's own node affinity"}`,
    evidence: othersPassed ? ['Other nodes do meet it, so the selector need not be at fault.'] : [],
  };
}

function insufficient({ reason: { resource = 'pods' }, nodes, verb }: Tally, situation: Situation): Told {
  if (resource === 'pods') {
    return {
      code: 'PodLimitReached',
      headline: `${nodes} ${verb('is', 'are')} at the limit on pods per node`,
      waitHelps: null,
    };
  }
  const { pod, snapshot } = situation;
  const requested = podRequests(pod.spec, behaviourOf(snapshot.facts.serverVersion)).get(resource) ?? 0n;
  const open = isExtendedResource(resource)
    ? 'The message is the same whether all are in use or the node offers none, as when the name is wrong.'
    : 'The message is the same whether the node is full or too small. Requests count, not usage.';
  return {
    code: 'InsufficientResources',
    headline: `it requests ${describeAmount(resource, requested)} ${resource}, which ${nodes} ${verb('does', 'do')} not have free`,
    evidence: [...requestOrigins(situation, resource), open],
    waitHelps: null,
  };
}

function portTaken({ nodes }: Tally, { pod }: Situation): Told {
  const ports = pod.spec.containers.flatMap(({ ports = [] }) =>
    ports.flatMap(({ hostPort }) => (hostPort ? String(hostPort) : [])),
  );
  return { code: 'HostPortTaken', headline: `host port ${listOf(ports, 3, 'or')} is taken on ${nodes}` };
}

function unspread({ reason, nodes, verb }: Tally, { pod }: Situation): Told {
  const hard = (pod.spec.topologySpreadConstraints ?? []).filter((it) => it.whenUnsatisfiable === 'DoNotSchedule');
  const keys = listOf(
    hard.map(({ topologyKey }) => topologyKey),
    3,
    'or',
  );
  return reason.blocker === 'spreadKeyMissing'
    ? {
        code: 'SpreadKeyMissing',
        headline: `${nodes} ${verb('lacks', 'lack')} the label ${keys}, over which it must spread`,
      }
    : { code: 'SpreadSkewExceeded', headline: `on ${nodes} it would exceed the maxSkew of its spread over ${keys}` };
}

const describeTerms = (pod: Pod, kind: 'podAffinity' | 'podAntiAffinity'): string =>
  listOf(requiredTerms(pod, kind).map((term) => `${describeSelector(term.labelSelector)} (by ${term.topologyKey})`));

function wrongCompany({ reason, nodes }: Tally, { pod }: Situation): Told | undefined {
  switch (reason.blocker) {
    case 'affinityUnmet':
      return {
        code: 'PodAffinityUnmet',
        headline: `its affinity for pods with ${describeTerms(pod, 'podAffinity')} rules out ${nodes}`,
      };
    case 'antiAffinity':
      return {
        code: 'PodAntiAffinityConflict',
        headline: `its anti-affinity to pods with ${describeTerms(pod, 'podAntiAffinity')} rules out ${nodes}`,
      };
    case 'repelled':
      return { code: 'RepelledByOtherPod', headline: `other pods' anti-affinity keeps it off ${nodes}` };
    default:
      return undefined;
  }
}

export function describeClaims({ pod, snapshot }: Situation): string[] {
  return claimNamesOf(pod).flatMap((name) => {
    const claim = snapshot.get('PersistentVolumeClaim', name, namespaceOf(pod));
    if (!claim) return `It mounts claim ${name}.`;
    const className = classNameOf(claim);
    const ofClass = className ? ` (class ${className})` : '';
    return `Claim ${name}${ofClass} ${claim.spec.volumeName ? `is bound to ${claim.spec.volumeName}` : 'has no volume yet'}.`;
  });
}

function volumeRejected({ reason, nodes, verb }: Tally, situation: Situation): Told {
  const isElsewhere = reason.blocker === 'volumeElsewhere' || reason.blocker === 'zoneMismatch';
  return {
    code: 'VolumeRejected',
    headline: isElsewhere
      ? `${nodes} ${verb('is', 'are')} out of its volume's reach`
      : `its volumes rule out ${nodes}: ${quote(reason.text)}`,
    evidence: [
      ...describeClaims(situation),
      ...(isElsewhere
        ? [
            'A volume stays in its zone or on its node, so the pod needs a node there. Deleting the claim would lose the data.',
          ]
        : []),
    ],
  };
}

const TELLERS: Partial<
  Record<NonNullable<CountedReason['rule']>, (tally: Tally, situation: Situation) => Told | undefined>
> = {
  NodeUnschedulable: cordoned,
  TaintToleration: tainted,
  NodeAffinity: unselected,
  NodePorts: portTaken,
  NodeResourcesFit: insufficient,
  VolumeRestrictions: volumeRejected,
  NodeVolumeLimits: volumeRejected,
  VolumeBinding: volumeRejected,
  VolumeZone: volumeRejected,
  PodTopologySpread: unspread,
  InterPodAffinity: wrongCompany,
};

export function tell(tally: Tally, situation: Situation): Told {
  const { rule, text } = tally.reason;
  const told = rule && TELLERS[rule]?.(tally, situation);
  return (
    told ?? {
      code: 'SchedulerRejected',
      headline: `the scheduler says of ${tally.nodes}: ${quote(text)}`,
      waitHelps: null,
    }
  );
}
