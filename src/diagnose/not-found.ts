import { sortBy, unique } from '../model/collections.js';
import { Failure } from '../model/failure.js';
import { KINDS, namesOf, namespaceOf, WORKLOAD_KINDS } from '../model/kinds.js';
import { didYouMean, nearNames } from '../model/near-names.js';
import { isPending } from '../model/pods.js';
import { listOf } from '../model/prose.js';
import { podsIn, type Need, type Read, type Snapshot } from '../model/snapshot.js';
import type { Scope } from './query.js';
import type { Reader } from './reader.js';
import type { BuiltInTarget } from './targets.js';
import { failedRead } from './unread.js';
import { namesOf } from '../explain/wording.js';
import { ALL_KINDS, KINDS, namespaceOf, WORKLOAD_KINDS } from '../model/kinds.js';
// FIXIMPORTS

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
export async function notFound(target: BuiltInTarget, namespace: string, reader: Reader): Promise<Failure> {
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
  if (snapshot.node(name) || !snapshot.knows('Node')) return;
  const names = snapshot.nodes.map((node) => node.name);
  throw new Failure(
    `Node ${name} was not found.`,
    didYouMean(nearNames(name, names)) ?? 'List them with: kubectl get nodes',
  );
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
