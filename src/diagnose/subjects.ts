import { reportedBy } from '../explain/missing-pods/shortfall.js';
import { mayBeLost } from '../explain/terminating.js';
import { memoize, sortBy, unique, uniqueBy } from '../model/collections.js';
import type { CustomResource } from '../model/custom-resources.js';
import { Failure } from '../model/failure.js';
import { ALL_KINDS, KINDS, namesOf, namespaceOf, qualifiedName, WORKLOAD_KINDS } from '../model/kinds.js';
import type { Pod, Workload } from '../model/kube/index.js';
import { podsOf } from '../model/owners.js';
import { isPending, isReady, isTerminating } from '../model/pods.js';
import { didYouMean, listOf, nearNames } from '../model/prose.js';
import { podsIn, type Need, type Read, type Snapshot } from '../model/snapshot.js';
import { isPasted } from '../model/unprinted.js';
import { loadDeviceSelectors } from '../predicates/dynamic-resources/selectors.js';
import { usesDevices } from '../predicates/dynamic-resources/claims.js';
import { ownedBy, requireCustom } from './custom-targets.js';
import { isScan, selectionNeeds } from './first-reads.js';
import { isCustom, selects, type BuiltInTarget, type Scope, type Target } from './query.js';
import type { Reader } from './reader.js';
import { isOperatorsSuspect, suspectsIn } from './scan.js';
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
export async function readTargets(scope: Scope, reader: Reader): Promise<CustomResource[]> {
  await requireSubjects(scope, await reader.readAll(() => selectionNeeds(scope)), reader);
  const idle: CustomResource[] = [];
  for (const target of scope.targets.filter(isCustom))
    idle.push(...(await requireCustom(target, scope.namespace ?? 'default', reader)));
  return idle;
}

const placeOf = (namespace: string | undefined): string =>
  namespace === undefined ? 'of all namespaces' : `in namespace ${namespace}`;

const contextOf = ({ facts }: Snapshot): string => (facts.context ? ` (context ${facts.context})` : '');

/** The failure for a read without which there is nothing to report on. */
export function cannotRead({ kind, namespace, name }: Need, { outcome, detail }: Read): Failure {
  const { resource } = KINDS[kind];
  const what = `${name === undefined ? resource : `${kind} ${name}`} ${placeOf(namespace)}`;
  if (outcome === 'notInDump') {
    const scope = namespace === undefined ? '-A' : `-n ${namespace}`;
    return new Failure(
      `The dump ${namespace === undefined ? 'does not hold the' : 'has no'} ${what}.`,
      `Add the output of: kubectl get ${resource} ${scope} -o yaml`,
    );
  }
  if (outcome === 'forbidden') {
    return new Failure(
      `You are forbidden to read ${what}.`,
      `Check -n and --context, or ask an administrator for get and list on ${resource}.`,
    );
  }
  return new Failure(`Could not read ${what}: ${detail ?? 'no reason given'}`, 'Try again; -v shows each request.');
}

function suggestion({ kind, name }: BuiltInTarget, namespace: string, snapshot: Snapshot): string {
  const elsewhere = snapshot.list(kind).filter((object) => object.metadata.name === name);
  const namespaces = unique(elsewhere.map(namespaceOf)).sort();
  if (namespaces[0]) return `There is one in ${listOf(namespaces)}: add -n ${namespaces[0]}.`;

  const workloadKind = WORKLOAD_KINDS.find((other) => snapshot.get(other, name, namespace));
  if (workloadKind) return `Did you mean ${workloadKind.toLowerCase()}/${name}?`;

  const candidates = sortBy(snapshot.list(kind, namespace), (object) => object.metadata.name);
  const pending = candidates.filter((object) => object.kind === 'Pod' && isPending(object));
  const near = unique([...nearNames(name, namesOf(pending)), ...nearNames(name, namesOf(candidates))]).slice(0, 3);
  const otherwise = 'Check the name and -n, or see every Pending pod with -A.';
  return didYouMean(near) ?? (pending.length > 0 ? `Pending there: ${listOf(namesOf(pending))}.` : otherwise);
}

/** Says why a named object is not at hand, with the names that may have been meant. */
async function notFound(target: BuiltInTarget, namespace: string, reader: Reader): Promise<Failure> {
  const [{ kind, name }, before] = [target, reader.source.snapshot()];
  const failed = failedRead({ kind, namespace, name }, before);
  if (failed && (failed.outcome !== 'notInDump' || before.list(kind).length === 0)) {
    return cannotRead({ kind, namespace, name }, failed);
  }
  const snapshot = await reader.readAll(() => [
    kind === 'Pod' ? podsIn(namespace) : { kind, namespace },
    { kind, fieldSelector: `metadata.name=${name}` },
    ...(['Deployment', 'StatefulSet'] as const).map((other) => ({ kind: other, namespace, name })),
  ]);
  return new Failure(
    `${kind} ${name} was not found in namespace ${namespace}${contextOf(snapshot)}.`,
    suggestion(target, namespace, snapshot),
  );
}

/** Throws if the node given with `--node` is known not to exist. */
export function requireNode(name: string, snapshot: Snapshot): void {
  if (!snapshot.lacks('Node', name)) return;
  const guess = didYouMean(nearNames(name, namesOf(snapshot.list('Node'))));
  throw new Failure(`Node ${name} was not found.`, guess ?? 'List them with: kubectl get nodes');
}

const isEmpty = (namespace: string | undefined, snapshot: Snapshot): namespace is string =>
  namespace !== undefined && ALL_KINDS.every((kind) => snapshot.list(kind, namespace).length === 0);

/** A namespace in which nothing was found may be mistyped. */
export const namespaceNeeds = ({ namespace }: Scope, snapshot: Snapshot): Need[] =>
  isEmpty(namespace, snapshot) ? [{ kind: 'Namespace' }] : [];

/** Throws if the namespace is known not to exist. If it only looks mistyped, gives a note. Asked after `namespaceNeeds`. */
export function checkNamespace({ namespace }: Scope, snapshot: Snapshot): string | undefined {
  const listed = namesOf(snapshot.list('Namespace'));
  if (!isEmpty(namespace, snapshot) || ['default', ...listed].includes(namespace)) return undefined;
  const guess = didYouMean(nearNames(namespace, [...listed, ...snapshot.list('Pod').map(namespaceOf)]));
  // A cluster that was written by hand may list none.
  if (listed.length > 0 && snapshot.knows('Namespace'))
    throw new Failure(
      `Namespace ${namespace} was not found${contextOf(snapshot)}.`,
      guess ?? 'Check -n and --context.',
    );
  return guess && `Nothing was found in ${namespace}. ${guess}`;
}

export async function prepare(pods: readonly Pod[], scope: Scope, snapshot: Snapshot): Promise<void> {
  if (scope.node !== undefined && pods.length > 0) requireNode(scope.node, snapshot);
  if (pods.some((pod) => usesDevices(pod, snapshot))) await loadDeviceSelectors();
}
