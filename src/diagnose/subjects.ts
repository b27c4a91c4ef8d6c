import { reportedBy } from '../explain/missing-pods/shortfall.js';
import { mayBeLost } from '../explain/terminating.js';
import { memoize, sortBy, unique, uniqueBy } from '../model/collections.js';
import type { CustomResource } from '../model/custom-resources.js';
import { qualifiedName } from '../model/kinds.js';
import type { Pod, Workload } from '../model/kube/index.js';
import { podsOf } from '../model/owners.js';
import { isPending, isReady, isTerminating } from '../model/pods.js';
import type { Snapshot } from '../model/snapshot.js';
import { isPasted } from '../model/unprinted.js';
import { ownedBy, requireCustom } from './custom-targets.js';
import { isScan, selectionNeeds } from './first-reads.js';
import { cannotRead, notFound } from './not-found.js';
import type { Scope } from './query.js';
import type { Reader } from './reader.js';
import { isOperatorsSuspect, suspectsIn } from './scan.js';
import { isCustom, selects, type BuiltInTarget, type Target } from './targets.js';
import { failedRead } from './unread.js';

/** What a report is about. */
export interface Subjects {
  pods: readonly Pod[];
  /** Those that were named. They may lack pods. */
  workloads: readonly Workload[];
  /** Those that were not named, and whose status shows that they may lack pods. */
  suspects: readonly Workload[];
  /** Likewise, operators' pods that have started and may be lost. */
  suspectPods: readonly Pod[];
  /** Named, and not found. */
  missing: readonly BuiltInTarget[];
}

/** Of a workload's or an operator's pods: the Pending ones, or else one that runs. */
function podsToReport(owned: readonly Pod[]): Pod[] {
  const pods = sortBy(
    owned,
    (pod) => Number(isTerminating(pod)),
    (pod) => Number(!isReady(pod)),
    qualifiedName,
  );
  const pending = pods.filter(isPending);
  return pending.length > 0 ? pending : pods.slice(0, 1);
}

function subjectsOf(scope: Scope, snapshot: Snapshot): Subjects {
  const { targets, namespace, selector } = scope;
  if (isScan(scope)) {
    const isSelected = (pod: Pod): boolean => selects(selector, pod.metadata.labels);
    const inScope = snapshot.list('Pod', namespace);
    const pods = sortBy(inScope.filter(isPending).filter(isSelected), qualifiedName);
    const suspectPods = inScope.filter(isOperatorsSuspect).filter(isSelected);
    return { pods, workloads: [], suspects: suspectsIn(scope, snapshot), suspectPods, missing: [] };
  }
  const find = ({ kind, name }: BuiltInTarget): Pod | Workload | undefined => snapshot.get(kind, name, namespace);
  const foundFor = (target: Target): (Pod | Workload)[] => {
    if (!isCustom(target)) return [find(target) ?? []].flat();
    const owned = ownedBy(target, namespace, snapshot);
    const pods = owned.filter((object) => object.kind === 'Pod');
    // No workload speaks for these, so each that may be lost does so itself.
    return [...owned.filter(({ kind }) => kind !== 'Pod'), ...podsToReport(pods), ...pods.filter(mayBeLost)];
  };
  const found = unique(targets.flatMap(foundFor));
  const pods = found.flatMap((object) => (object.kind === 'Pod' ? object : podsToReport(podsOf(object, snapshot))));
  return {
    pods: uniqueBy(pods, qualifiedName),
    workloads: found.filter((object) => object.kind !== 'Pod'),
    suspects: [],
    suspectPods: [],
    missing: targets.flatMap((target) => (isCustom(target) || find(target) ? [] : target)),
  };
}

const subjectsFor = memoize((scope: Scope) => memoize((snapshot: Snapshot) => subjectsOf(scope, snapshot)));

export const findSubjects = (scope: Scope, snapshot: Snapshot): Subjects => subjectsFor(scope)(snapshot);

/** Throws if a name is not found, or a list was not read: a report would say "nothing is Pending" of what it never saw. */
export async function requireSubjects(scope: Scope, snapshot: Snapshot, reader: Reader): Promise<Subjects> {
  const subjects = findSubjects(scope, snapshot);
  const { pods, workloads, suspects, missing } = subjects;
  if (missing[0]) throw await notFound(missing[0], scope.namespace ?? 'default', reader);
  const saysItLacksPods = (one: Workload): boolean => isPasted(one) && reportedBy(one, snapshot) === 'short';
  for (const need of selectionNeeds(scope).filter(({ name }) => name === undefined)) {
    const failed = failedRead(need, snapshot);
    // What an operator owns is looked for among all kinds, and a dump has only those of which there are some.
    const isSpared =
      pods.length > 0 ||
      [...workloads, ...suspects].some(saysItLacksPods) ||
      (need.kind !== 'Pod' && scope.targets.some(isCustom));
    if (failed && (failed.outcome !== 'notInDump' || !isSpared)) throw cannotRead(need, failed);
  }
  return subjects;
}

/** Reads what the names stand for. Gives the custom resources among them that own nothing. */
export async function readSelection(scope: Scope, reader: Reader): Promise<CustomResource[]> {
  await requireSubjects(scope, await reader.readAll(() => selectionNeeds(scope)), reader);
  const idle: CustomResource[] = [];
  for (const target of scope.targets.filter(isCustom))
    idle.push(...(await requireCustom(target, scope.namespace ?? 'default', reader)));
  return idle;
}
