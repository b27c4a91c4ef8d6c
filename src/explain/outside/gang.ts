import { gangMembers, gangOf, stillNeeded, type Gang } from '../../model/gangs.js';
import { conditionOf, isPlaced, isSamePod } from '../../model/pods.js';
import { count } from '../../model/prose.js';
import { simulate } from '../../simulate/run.js';
import type { Case } from '../case.js';
import { defineCauses, type Finding, type FindingDetails } from '../finding.js';
import { isOpen } from '../rejections.js';
import { says } from '../wording.js';
import { gatesOf, type OutsideController } from './controller.js';

const GANG_CAUSES = defineCauses('capacity', {
  /**
   * The pod belongs to a native gang (`spec.schedulingGroup`), which is placed only when its PodGroup exists and
   * `minCount` pods fit at once. No fix is proven unless the replay places that many; a gang's preemption is not
   * replayed. Nor are a group with topology constraints or a parent, and 1.35's `spec.workloadRef`: there the
   * scheduler is quoted.
   */
  WaitingForGang: { unchecked: true, simulated: true },
});

const ABOUT_THE_GANG = /pod ?group|gang|minCount/i;
const NOT_ALONE = 'A node that fits this pod alone is not enough.';

type GangFinding = Pick<FindingDetails, 'headline' | 'evidence' | 'waitHelps' | 'holdsPod'>;

/** Without the group's size, only the scheduler's word is left. */
function unreplayed({ kind, name }: Gang, { pod, hypothetical }: Case): GangFinding | undefined {
  const together = `it is scheduled together with the other pods of ${kind} ${name}`;
  if (hypothetical)
    return { headline: `${together}, whose minCount could not be checked`, evidence: [NOT_ALONE], waitHelps: null };
  const said = conditionOf(pod, 'PodScheduled')?.message;
  // Any other refusal is the filters', which speak for themselves.
  if (said && !ABOUT_THE_GANG.test(said)) return undefined;
  return {
    headline: `${together}, and ${said ? 'they cannot all be placed' : 'the scheduler has not taken them up'}`,
    evidence: [
      said ? says('The scheduler', said) : `It waits until the ${kind} exists and has its minCount of pods.`,
      NOT_ALONE,
    ],
    waitHelps: null,
    holdsPod: true,
  };
}

function replayed(
  gang: Gang,
  minCount: number,
  { pod, snapshot, verdicts, hypothetical }: Case,
): GangFinding | undefined {
  const members = [pod, ...gangMembers(gang, snapshot).filter((other) => !isSamePod(other, pod))];
  const wants = `its PodGroup ${gang.name} starts only with ${count(minCount, 'pod')} at once (minCount)`;
  if (!snapshot.knows('Pod', gang.namespace)) return undefined;
  if (members.length < minCount) {
    const headline = `${wants}, and ${hypothetical ? 'would have' : 'has'} only ${members.length}`;
    return { headline, holdsPod: true, waitHelps: hypothetical ? false : null };
  }
  const needed = stillNeeded(gang, minCount, snapshot);
  if (needed <= 1) return undefined;
  if (!verdicts.some(isOpen))
    return { headline: wants, evidence: [`A fix must make room for ${needed} pods of PodGroup ${gang.name} at once.`] };
  // One by one and without preemption, to see how many fit.
  const alone = members
    .filter((member) => !isPlaced(member))
    .map((member) => ({ ...member, spec: { ...member.spec, schedulingGroup: undefined, preemptionPolicy: 'Never' } }));
  const [run] = simulate(snapshot.with({ put: alone }), [], alone, { countsOnly: true }).runs;
  const placed = alone.filter(({ metadata }) => run.snapshot.get('Pod', metadata.name, gang.namespace)?.spec.nodeName);
  if (placed.length >= needed) return undefined;
  const short = [...run.progress.values()].some(({ unchecked }) => unchecked) ? 0 : needed - placed.length;
  return short > 0
    ? {
        headline: `${wants}, and the replay finds nodes for only ${minCount - short}`,
        evidence: [NOT_ALONE],
        holdsPod: true,
      }
    : { headline: `${wants}, and whether they all fit could not be checked`, waitHelps: null };
}

function accountOf(gang: Gang, situation: Case): GangFinding | undefined {
  if (gang.isMissing)
    return { headline: `its PodGroup ${gang.name} does not exist in namespace ${gang.namespace}`, holdsPod: true };
  return gang.minCount === undefined ? unreplayed(gang, situation) : replayed(gang, gang.minCount, situation);
}

function findings(situation: Case): Finding[] {
  const { pod, snapshot, hypothetical } = situation;
  const gang = gangOf(pod, snapshot);
  if (!gang || gatesOf(pod).length > 0) return [];
  const { kind, name, namespace } = gang;
  // A manifest's pod is in the snapshot only if the replay left it waiting.
  if (hypothetical && !snapshot.get('Pod', pod.metadata.name, namespace)) return [];
  const account = accountOf(gang, situation);
  const advice = gang.isMissing
    ? { title: `create PodGroup ${name}, or correct its name in the pod`, args: ['get', 'podgroups.scheduling.k8s.io'] }
    : {
        title: "create or make room for enough of the group's pods, or lower its minCount",
        args: ['describe', `${kind.toLowerCase()}s.scheduling.k8s.io`, name],
      };
  if (!account) return [];
  return [
    GANG_CAUSES.WaitingForGang({
      ...account,
      culprit: `${kind}/${namespace}/${name}`,
      advice: [{ title: advice.title, calls: [{ namespace, args: advice.args }], lastResort: !account.holdsPod }],
    }),
  ];
}

/** The default scheduler's own gang scheduling. */
export const gangScheduling: OutsideController = { causes: GANG_CAUSES, detect: findings };
