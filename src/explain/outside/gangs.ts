// Why the default scheduler does not place a pod's gang.
import { describing, listing } from '../../model/edit.js';
import { gangMembers, gangOf, stillNeeded, type Gang } from '../../model/gangs.js';
import { conditionOf, gatesOf, isPlaced, isSamePod } from '../../model/pods.js';
import { count } from '../../model/prose.js';
import { prove } from '../../simulate/prove.js';
import { isOpen, type Case } from '../case.js';
import { defineCauses, type Finding, type FindingDetails } from '../finding.js';
import { says } from '../wording.js';

const CAUSES = defineCauses('capacity', {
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
    return { headline: `${together}, whose minCount could not be checked`, evidence: NOT_ALONE, waitHelps: null };
  const said = conditionOf(pod, 'PodScheduled')?.message;
  // Any other refusal is the filters', which speak for themselves.
  if (said && !ABOUT_THE_GANG.test(said)) return undefined;
  const [state, why] = said
    ? ['they cannot all be placed', says('The scheduler', said)]
    : ['the scheduler has not taken them up', `It waits until the ${kind} exists and has its minCount of pods.`];
  return { headline: `${together}, and ${state}`, evidence: [why, NOT_ALONE], waitHelps: null, holdsPod: true };
}

function accountOf(gang: Gang, podCase: Case): GangFinding | undefined {
  const { name, namespace, minCount } = gang;
  const { pod, snapshot, hypothetical } = podCase;
  if (gang.isMissing)
    return { headline: `its PodGroup ${name} does not exist in namespace ${namespace}`, holdsPod: true };
  if (minCount === undefined) return unreplayed(gang, podCase);
  if (!snapshot.knows('Pod', namespace)) return undefined;
  const members = [pod, ...gangMembers(gang, snapshot).filter((other) => !isSamePod(other, pod))];
  const wants = `its PodGroup ${name} starts only with ${count(minCount, 'pod')} at once (minCount)`;
  if (members.length < minCount) {
    const headline = `${wants}, and ${hypothetical ? 'would have' : 'has'} only ${members.length}`;
    return { headline, holdsPod: true, waitHelps: hypothetical ? false : null };
  }
  const needed = stillNeeded(gang, minCount, snapshot);
  if (needed <= 1) return undefined;
  if (!podCase.verdicts.some(isOpen))
    return { headline: wants, evidence: [`A fix must make room for ${needed} pods of PodGroup ${name} at once.`] };
  // One by one and without preemption, to see how many fit.
  const alone = members
    .filter((member) => !isPlaced(member))
    .map((member) => ({ ...member, spec: { ...member.spec, schedulingGroup: undefined, preemptionPolicy: 'Never' } }));
  const [run] = prove(snapshot.with({ put: alone }), [], alone, { countsOnly: true, only: 'spread' }).outcome.runs;
  const placed = alone.filter(({ metadata }) => run.snapshot.get('Pod', metadata.name, namespace)?.spec.nodeName);
  if (placed.length >= needed) return undefined;
  if ([...run.progress.values()].some(({ unchecked }) => unchecked))
    return { headline: `${wants}, and whether they all fit could not be checked`, waitHelps: null };
  const headline = `${wants}, and the replay finds nodes for only ${minCount - needed + placed.length}`;
  return { headline, evidence: NOT_ALONE, holdsPod: true };
}

/** The default scheduler's own gang scheduling. */
export function gangScheduling(podCase: Case): Finding | undefined {
  const { pod, snapshot, hypothetical } = podCase;
  const gang = gangOf(pod, snapshot);
  if (!gang || gatesOf(pod).length > 0) return undefined;
  const { kind, name, namespace } = gang;
  // A manifest's pod is in the snapshot only if the replay left it waiting.
  if (hypothetical && !snapshot.get('Pod', pod.metadata.name, namespace)) return undefined;
  const account = accountOf(gang, podCase);
  if (!account) return undefined;
  const resource = `${kind.toLowerCase()}s.scheduling.k8s.io`;
  const title = gang.isMissing
    ? `create PodGroup ${name}, or correct its name in the pod`
    : "create or make room for enough of the group's pods, or lower its minCount";
  const calls = gang.isMissing ? listing(resource, namespace) : describing(resource, name, namespace);
  const advice = { title, calls, lastResort: !account.holdsPod };
  return CAUSES.WaitingForGang({ ...account, culprit: `${kind}/${namespace}/${name}`, advice });
}
