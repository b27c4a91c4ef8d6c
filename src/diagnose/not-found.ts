import { sortBy, unique } from '../model/collections.js';
import { Failure } from '../model/failure.js';
import { KINDS, namespaceOf, WORKLOAD_KINDS } from '../model/kinds.js';
import { nearNames } from '../model/near-names.js';
import { isPending } from '../model/pods.js';
import { listOf } from '../model/prose.js';
import { podsIn, type Need, type Read } from '../model/reads.js';
import type { Snapshot } from '../model/snapshot.js';
import type { Reader } from './reader.js';
import type { BuiltInTarget } from './targets.js';
import { failedRead } from './unread.js';

const placeOf = (namespace: string | undefined): string =>
  namespace === undefined ? 'across all namespaces' : `in namespace ${namespace}`;

/** The failure for a read without which there is nothing to report on. */
export function cannotRead({ kind, namespace, name }: Need, { outcome, detail }: Read): Failure {
  const { resource } = KINDS[kind];
  const what = `${name === undefined ? resource : `${kind} ${name}`} ${placeOf(namespace)}`;
  if (outcome === 'notInDump') {
    const scope = namespace === undefined ? '-A' : `-n ${namespace}`;
    return new Failure(`The dump has no ${what}.`, `Add the output of: kubectl get ${resource} ${scope} -o yaml`);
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
  const namesOf = (objects: typeof candidates): string[] => objects.map((object) => object.metadata.name);
  const near = unique([...nearNames(name, namesOf(pending)), ...nearNames(name, namesOf(candidates))]).slice(0, 3);
  if (near.length > 0) return `Did you mean ${listOf(near, 3, 'or')}?`;
  if (pending.length > 0) return `Pending there: ${listOf(namesOf(pending))}.`;
  return 'Check the name and -n, or see every Pending pod with -A.';
}

/** Says why a named object is not at hand, with the names that may have been meant. */
export async function notFound(
  target: BuiltInTarget,
  namespace: string,
  reader: Reader,
  before: Snapshot,
): Promise<Failure> {
  const { kind, name } = target;
  const failed = failedRead({ kind, namespace, name }, before);
  if (failed && (failed.outcome !== 'notInDump' || before.list(kind).length === 0)) {
    return cannotRead({ kind, namespace, name }, failed);
  }
  const snapshot = await reader.readAll(() => [
    kind === 'Pod' ? podsIn(namespace) : { kind, namespace },
    { kind, fieldSelector: `metadata.name=${name}` },
    ...(['Deployment', 'StatefulSet'] as const).map((other) => ({ kind: other, namespace, name })),
  ]);
  const context = snapshot.facts.context ? ` (context ${snapshot.facts.context})` : '';
  return new Failure(
    `${kind} ${name} was not found in namespace ${namespace}${context}.`,
    suggestion(target, namespace, snapshot),
  );
}

/** Throws if the node given with `--node` is known not to exist. */
export function requireNode(name: string, snapshot: Snapshot): void {
  if (snapshot.node(name) || !snapshot.knows('Node')) return;
  const names = snapshot.nodes.map((node) => node.name);
  const near = nearNames(name, names);
  const nextStep = near.length > 0 ? `Did you mean ${listOf(near, 3, 'or')}?` : 'List them with: kubectl get nodes';
  throw new Failure(`Node ${name} was not found.`, nextStep);
}
