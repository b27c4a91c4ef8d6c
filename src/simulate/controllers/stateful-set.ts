import { isDefined } from '../../model/collections.js';
import type { Pod, StatefulSet } from '../../model/kube/index.js';
import { isPlaced, isReady, isTerminating } from '../../model/pods.js';
import { behaviourOf } from '../../model/versions.js';
import { memberName, ordinalOf, replicasOf } from '../controller-pods.js';
import { isOutdated } from '../revisions.js';
import { inPods } from '../rollout-state.js';
import type { Simulation } from '../simulation.js';
import { MOST_WAITING, type Controller } from './replicas.js';

const isAvailable = (pod: Pod | undefined): boolean => pod !== undefined && isReady(pod) && !isTerminating(pod);

/** `members` are in order of their ordinals, with a gap for each that is missing. */
function nextToUpdate(
  set: StatefulSet,
  members: readonly (Pod | undefined)[],
  outdated: readonly Pod[],
  { start }: Simulation,
): Pod[] {
  if (behaviourOf(start.facts.serverVersion).statefulSetMaxUnavailable) {
    const allowed = Math.max(
      1,
      inPods(set.spec.updateStrategy?.rollingUpdate?.maxUnavailable ?? 1, members.length, Math.floor),
    );
    const spare = Math.max(0, allowed - members.filter((pod) => !isAvailable(pod)).length);
    return [
      ...outdated.filter((pod) => !isAvailable(pod)),
      ...outdated.filter(isAvailable).toReversed().slice(0, spare),
    ];
  }
  const last = outdated.at(-1);
  return last && members.slice(members.indexOf(last) + 1).every(isAvailable) ? [last] : [];
}

export const statefulSetController: Controller<StatefulSet> = (set, simulation) => {
  const { podManagementPolicy, updateStrategy, ordinals } = set.spec;
  const [wanted, pods] = [replicasOf(set), simulation.podsOf(set)];
  const byName = new Map(pods.map((pod) => [pod.metadata.name, pod]));
  const length = Math.max(0, Math.min(wanted, pods.filter(isPlaced).length + MOST_WAITING));
  const members = Array.from({ length }, (_, position) => byName.get(memberName(set, position)));
  const partition = updateStrategy?.type === 'OnDelete' ? Infinity : (updateStrategy?.rollingUpdate?.partition ?? 0);
  const outdated = members
    .filter(isDefined)
    .filter((pod) => isOutdated(pod, set) && ordinalOf(pod.metadata) >= partition);
  const progress = { wanted, outdated: outdated.filter(isPlaced).length };

  for (const [position, pod] of members.entries()) {
    const isRefused = !pod && !simulation.createFor(set, { name: memberName(set, position) });
    if (isRefused || (podManagementPolicy !== 'Parallel' && !isAvailable(pod))) return progress;
  }
  const surplus = pods.filter(({ metadata }) => ordinalOf(metadata) >= (ordinals?.start ?? 0) + wanted);
  for (const pod of [...surplus, ...nextToUpdate(set, members, outdated, simulation)]) simulation.delete(pod);
  return progress;
};
