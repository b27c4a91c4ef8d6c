// Everything that stands between a pod and one node: the filters' blockers, and what holds a pod outside them.
import { culpritOf, type Case } from '../explain/case.js';
import type { Explanation } from '../explain/explanation.js';
import type { Finding } from '../explain/finding.js';
import { csiDriverOf } from '../knowledge/drivers.js';
import { isReservedAgainst } from '../knowledge/node-roles.js';
import { groupBy, own, sortBy } from '../model/collections.js';
import type { PersistentVolumeClaim } from '../model/kube/index.js';
import { DEFAULT_SCHEDULER, schedulerOf } from '../model/pods.js';
import type { NodeInfo } from '../model/snapshot.js';
import { claimsOf, classNameOf } from '../model/storage.js';
import { describeTaint } from '../model/taints.js';
import type { Blocker, NodeVerdict } from '../predicates/blockers.js';
import { awaitsNewVolume, provisioningObstacles, type Obstacle } from '../simulate/binder.js';
import type { EditedPod } from './judge.js';

export type Problem =
  | Blocker
  | Exclude<Obstacle, { reason: 'unchecked' }>
  | { reason: 'provisionerFails'; claim: PersistentVolumeClaim }
  | { reason: 'gated'; gate: string }
  | { reason: 'noSuchScheduler'; meant?: string };

export interface NodeProblems {
  node: NodeInfo;
  problems: readonly Problem[];
  /** What could not be judged there. */
  unchecked: readonly string[];
}

/** The problems that are the same on every node. */
export function holdsOn({ pod, snapshot }: EditedPod, findings: readonly Finding[]): Problem[] {
  const holds = (pod.spec.schedulingGates ?? []).map(({ name }): Problem => ({ reason: 'gated', gate: name }));
  const absence = findings.find(({ traits }) => traits.schedulerMissing);
  if (absence && ![DEFAULT_SCHEDULER, absence.meant].includes(schedulerOf(pod)))
    holds.push({ reason: 'noSuchScheduler', meant: absence.meant });
  const faulty = findings.filter(({ traits }) => traits.provisionerFault).map(({ culprit }) => culprit);
  for (const claim of claimsOf(pod, snapshot)) {
    const storageClass = snapshot.get('StorageClass', classNameOf(claim) ?? '');
    if (!storageClass || !awaitsNewVolume(claim, snapshot)) continue;
    const makers = [culpritOf(storageClass), `CSIDriver/${csiDriverOf(storageClass.provisioner)}`];
    if (makers.some((maker) => faulty.includes(maker))) holds.push({ reason: 'provisionerFails', claim });
  }
  return holds;
}

export function nodeProblemsOn(
  verdict: NodeVerdict,
  holds: readonly Problem[],
  { pod, snapshot }: EditedPod,
): NodeProblems {
  const obstacles = pod.spec.volumes ? provisioningObstacles(pod, verdict.node, snapshot) : [];
  const known = obstacles.filter((obstacle) => obstacle.reason !== 'unchecked');
  return {
    node: verdict.node,
    problems: holds.length + known.length > 0 ? [...holds, ...verdict.blockers, ...known] : verdict.blockers,
    unchecked: known.length < obstacles.length ? [...verdict.unchecked, 'provisioning'] : verdict.unchecked,
  };
}

function detailOf(problem: Problem, { labels }: NodeInfo): string | number {
  switch (problem.reason) {
    case 'untoleratedTaint':
      return describeTaint(problem.taint);
    case 'selectorMismatch':
      return `${problem.key}=${own(labels, problem.key) ?? '!'}`;
    case 'noTermMatches':
      return problem.terms
        .map((term) => term.map(({ requirement: { key } }) => `${key}=${own(labels, key) ?? '!'}`).join())
        .join('|');
    case 'insufficient':
      return problem.resource;
    case 'skewExceeded':
      return `${problem.constraint.topologyKey} ${problem.skew}`;
    case 'spreadKeyMissing':
      return problem.constraint.topologyKey;
    case 'affinityUnmet':
    case 'antiAffinity':
      return JSON.stringify(problem.term);
    case 'portTaken':
      return problem.port.port;
    case 'noCapacity':
      return `${problem.claim.metadata.name} ${problem.largest ?? 0}`;
    case 'claimMissing':
      return problem.claimName;
    case 'gated':
      return problem.gate;
    default:
      return 'claim' in problem && 'metadata' in problem.claim ? problem.claim.metadata.name : '';
  }
}

/** The same for problems that the same step would clear, on any node. */
export const problemKey = (problem: Problem, node: NodeInfo): string => `${problem.reason} ${detailOf(problem, node)}`;

/** Nodes that fail alike can still differ in who runs there, so more than one stands for them. */
const TRIED_OF_A_KIND = 3;
const MOST_TARGETS = 40;

/** The share of the pod's requests that the node lacks, summed over resources. */
export function shortfall({ problems }: Pick<NodeProblems, 'problems'>): number {
  let sum = 0;
  for (const each of problems)
    if (each.reason === 'insufficient')
      sum += Number(each.requested + each.used - each.allocatable) / Math.max(1, Number(each.requested));
  return sum;
}

const dependsOnNeighbours = ({ problems }: NodeProblems): boolean =>
  problems.some((problem) => problem.reason === 'insufficient' || 'holder' in problem || 'holders' in problem);

/** The nodes worth trying to open, nearest first. */
export function targetsAmong(nodes: readonly NodeProblems[], intended: ReadonlySet<string>): NodeProblems[] {
  const rank = ({ node }: NodeProblems): number => (intended.has(node.name) ? 0 : 1);
  const kinds = groupBy(nodes, (target) =>
    [rank(target), ...target.problems.map((problem) => problemKey(problem, target.node)), ...target.unchecked].join(),
  );
  const chosen = [...kinds.values()].flatMap((alike) =>
    dependsOnNeighbours(alike[0]) ? sortBy(alike, shortfall).slice(0, TRIED_OF_A_KIND) : [alike[0]],
  );
  return sortBy(chosen, rank, ({ problems }) => problems.length, shortfall).slice(0, MOST_TARGETS);
}

/** No fix sends a pod to the control plane or to a virtual node, unless it was meant for that. */
export const mayGoTo = (node: NodeInfo, { pod, snapshot }: Case, { intended }: Explanation): boolean =>
  intended.has(node.name) || !isReservedAgainst(pod, node, snapshot);
