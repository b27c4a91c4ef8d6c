// Pods that differ only in how much cpu and memory they request. A larger request is refused wherever a smaller one
// is, so if the nodes refuse the smallest and the largest for the same causes, they refuse those in between for them too.
import { awaitsNode, caseOf } from '../explain/case.js';
import { mayWaitMutually } from '../explain/placement/deadlocks.js';
import { rankRejections, type RankedRejections } from '../explain/ranking.js';
import { groupBy, memoize, sortBy } from '../model/collections.js';
import type { Container, Pod } from '../model/kube/index.js';
import { containersOf, isSidecar } from '../model/pods.js';
import { podRequests } from '../model/requests.js';
import { matchesSelector } from '../model/selectors.js';
import type { Snapshot } from '../model/snapshot.js';
import { isAboutOtherPods, type NodeVerdict } from '../predicates/blockers.js';
import { repellingSelectors } from '../predicates/inter-pod-affinity.js';
import { isNodeLocal } from '../simulate/cluster-state.js';
import { stalledRollout } from '../simulate/revisions.js';
import type { Scope } from './query.js';

/** Enough to tell whether one fix serves them all. */
export const IN_FULL_A_CAUSE = 3;

/** A shorter range saves too little to be worth the replay of its ends. */
const SHORTEST = 8;
const RANGED = ['cpu', 'memory'];

/** Whether the filters or the causes look at the pod's name, namespace, labels or owner. */
const isJudgedByIdentity = (pod: Pod, snapshot: Snapshot): boolean =>
  !isNodeLocal(pod, snapshot) ||
  repellingSelectors(snapshot).some((selector) => matchesSelector(selector, pod.metadata.labels)) ||
  stalledRollout(pod, snapshot) !== undefined;

function nodeFeaturesOf(container: Container): unknown[] {
  const { ports = [], restartPolicyRules = [], volumeMounts = [] } = container;
  const hostPorts = ports.filter(({ hostPort }) => hostPort).map((port) => [port, isSidecar(container)]);
  return [...hostPorts, ...restartPolicyRules, ...volumeMounts];
}

const requestsOf = ({ spec }: Pod, { behaviour }: Snapshot) => podRequests(spec, behaviour);

function allButSize(pod: Pod, snapshot: Snapshot): string {
  const requests = [...requestsOf(pod, snapshot)].map(
    ([resource, amount]) => `${resource} ${RANGED.includes(resource) ? amount > 0n : amount}`,
  );
  return JSON.stringify({
    ...pod.spec,
    containers: [pod.spec.containers.flatMap(nodeFeaturesOf), containersOf(pod.spec).flatMap(nodeFeaturesOf)],
    initContainers: undefined,
    resources: requests.sort(),
    volumes: undefined,
    serviceAccountName: undefined,
    imagePullSecrets: undefined,
  });
}

const patternOf = ({ blockers, unchecked }: NodeVerdict): string =>
  blockers
    .map((each) => (each.reason === 'insufficient' ? `${each.resource} ${isAboutOtherPods(each)}` : each.reason))
    .join() + unchecked.join();

/** Undefined unless its causes lie with the nodes, and so could be another pod's too. */
function rangeEnd(pod: Pod, snapshot: Snapshot): { ranked: RankedRejections; key: string } | undefined {
  const ranked = rankRejections(caseOf(pod, snapshot));
  if (!ranked) return undefined;
  const { findings, waitHelps } = ranked.ranking;
  if (findings.some(({ culprit, rules }) => !culprit || rules?.includes('NodeAffinity'))) return undefined;
  const causes = findings.map((finding) => [finding.code, finding.culprit, finding.waitHelps]);
  return { ranked, key: JSON.stringify([waitHelps, causes, ranked.verdicts.map(patternOf)]) };
}

/** In a summary, for each pod within such a range: the rejections of its largest. The first few may be shown. */
export function sharedRejections(pods: readonly Pod[], snapshot: Snapshot, { shown }: Scope) {
  const shared = new Map<Pod, RankedRejections>();
  if (shown !== 'summary' || !snapshot.knows('Pod') || mayWaitMutually(snapshot)) return shared;
  const positions = new Map(pods.map((pod, position) => [pod, position]));
  const amounts = RANGED.map((resource) => (pod: Pod) => requestsOf(pod, snapshot).get(resource) ?? 0n);
  const endAt = memoize((pod: Pod) => ({ end: rangeEnd(pod, snapshot) }));

  const share = (range: readonly Pod[]): void => {
    const [smallest, largest] = [range[0], range.at(-1)];
    if (!smallest || !largest || range.length < SHORTEST) return;
    const isBetween = (pod: Pod): boolean =>
      amounts.every((amount) => amount(smallest) <= amount(pod) && amount(pod) <= amount(largest));
    const { end } = range.every(isBetween) ? endAt(largest) : {};
    if (end && end.key === endAt(smallest).end?.key) {
      const later = sortBy(range, (pod) => positions.get(pod) ?? 0).slice(IN_FULL_A_CAUSE);
      for (const pod of later) shared.set(pod, end.ranked);
    } else {
      share(range.slice(0, range.length >> 1));
      share(range.slice(range.length >> 1));
    }
  };
  const comparable = pods.filter((pod) => awaitsNode(pod) && !isJudgedByIdentity(pod, snapshot));
  for (const alike of groupBy(comparable, (pod) => allButSize(pod, snapshot)).values())
    share(sortBy(alike, ...amounts));
  return shared;
}
