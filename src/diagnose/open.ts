import type { ConnectionFlags } from '../cluster/connection/flags.js';
import type { LiveSource } from '../cluster/live/index.js';
import type { Source } from '../cluster/source.js';
import type { Spelling } from '../fixes/spell/commands.js';
import { isDefined, memoize } from '../model/collections.js';
import { Failure } from '../model/failure.js';
import { namespaceOf } from '../model/kinds.js';
import { nearNames } from '../model/near-names.js';
import { succeeded } from '../model/reads.js';
import type { Snapshot } from '../model/snapshot.js';
import { admit } from '../simulate/admission.js';
import { namespaceOfCustom } from './custom-targets.js';
import type { AnalysisHooks, Hooks, Query, Scope } from './query.js';
import { PENDING_PODS } from './subjects.js';
import { isCustom, parseSelector, type Target } from './targets.js';

export interface Opened<S extends Source> {
  source: S;
  scope: Scope;
  close: () => void;
}

const analysisHooks = ({ progress, interruptibly }: Hooks): AnalysisHooks => ({ progress, interruptibly });

export async function openCluster(query: Query, hooks: Hooks): Promise<Opened<LiveSource>> {
  const { connect } = await import('../cluster/live/index.js');
  const source = await connect(query.connection, hooks);
  const namespace = query.allNamespaces ? undefined : (query.connection.namespace ?? source.defaultNamespace);
  const close = (): void => {
    source.close();
  };
  const spelling = spellingFor(query, source.snapshot());
  return { source, scope: { ...query, namespace, spelling, ...analysisHooks(hooks) }, close };
}

/** The namespace of the one object that has the target's name, or else the nearest name. */
function homeOf(target: Target, snapshot: Snapshot): string {
  if (isCustom(target)) return namespaceOfCustom(target, snapshot);
  const { kind, name } = target;
  const names = snapshot.list(kind).map(({ metadata }) => metadata.name);
  const [nearest] = names.includes(name) ? [name] : nearNames(name, names);
  const [only, another] = snapshot.list(kind).filter(({ metadata }) => metadata.name === nearest);
  return only && !another ? namespaceOf(only) : 'default';
}

/** What a file from `--save` was made for, as its reads show. For any other dump, everything. */
function savedScope(snapshot: Snapshot): Pick<Scope, 'targets' | 'namespace' | 'selector'> {
  const reads = snapshot.facts.reads.filter((read) => read.kind === 'Pod' && succeeded(read));
  const triage = reads.find((read) => read.fieldSelector === PENDING_PODS);
  if (triage) return { targets: [], namespace: triage.namespace, selector: parseSelector(triage.labelSelector) };
  const pods = reads.flatMap(({ namespace, name }) => (name && snapshot.get('Pod', name, namespace)) || []);
  const namespace =
    pods[0]?.metadata.namespace ?? reads.find((read) => read.namespace && read.fieldSelector)?.namespace;
  return { targets: pods.map(({ kind, metadata }) => ({ kind, name: metadata.name })), namespace };
}

/** A dump has no current namespace: the names tell it, or else what the dump was saved for. */
function scopeInDump(query: Query, snapshot: Snapshot): Scope {
  const { targets, allNamespaces, selector, connection } = query;
  if (allNamespaces) return { ...query, namespace: undefined };
  if (connection.namespace !== undefined) return { ...query, namespace: connection.namespace };
  if (targets[0]) return { ...query, namespace: homeOf(targets[0], snapshot) };
  if (query.audit) return { ...query, namespace: undefined };
  const saved = savedScope(snapshot);
  return selector ? { ...query, namespace: saved.namespace } : { ...query, ...saved };
}

function withoutLogs(dump: Source): Source {
  const stripped = memoize((snapshot: Snapshot) => snapshot.withFacts({ logs: undefined }));
  return { read: (needs) => dump.read(needs), snapshot: () => stripped(dump.snapshot()) };
}

export async function open(query: Query, hooks: Hooks): Promise<Opened<Source>> {
  if (query.dumps.length === 0) return openCluster(query, hooks);
  const { openDump } = await import('../cluster/files/index.js');
  const dump = await openDump(query.dumps, hooks.stdin(), admit, hooks);
  const source = query.noLogs ? withoutLogs(dump) : dump;
  return {
    source,
    scope: {
      ...scopeInDump(query, source.snapshot()),
      spelling: spellingFor(query, source.snapshot()),
      ...analysisHooks(hooks),
    },
    close: () => undefined,
  };
}

/** Runs before anything is read. */
export async function checkSavePath({
  save: path,
  manifests,
  kustomizations,
  dumps,
  connection,
}: Query): Promise<void> {
  if (path === undefined) return;
  const { refuseToOverwrite } = await import('../cluster/files/index.js');
  const { defaultPaths } = await import('../cluster/connection/kubeconfig.js');
  const credentials = [connection['certificate-authority'], connection['client-certificate'], connection['client-key']];
  const configuration = [connection.kubeconfig, ...defaultPaths(process.env), ...credentials].filter(isDefined);
  await refuseToOverwrite(path, [...manifests, ...kustomizations, ...dumps, ...configuration]);
}

export async function save(
  { save: path }: Query,
  snapshot: Snapshot,
  { saveFailed, signal, interruptibly }: Hooks,
): Promise<void> {
  if (path === undefined) return;
  signal?.throwIfAborted();
  const { saveSnapshot } = await import('../cluster/files/index.js');
  try {
    await saveSnapshot(path, snapshot, interruptibly);
  } catch (error) {
    if (!saveFailed || !(error instanceof Failure)) throw error;
    saveFailed(error);
  }
}

export const picksCluster = ({ context, cluster, server }: ConnectionFlags): boolean =>
  [context, cluster, server].some(Boolean);

/** An answer that outlives the shell names its context, unless the user's own flags pick the cluster. */
function spellingFor({ connection, spelling, dumps, outlivesShell }: Query, { facts }: Snapshot): Spelling {
  if (picksCluster(connection))
    return picksCluster({ ...connection, context: undefined })
      ? spelling
      : { ...spelling, context: connection.context };
  return facts.context && (dumps.length > 0 || outlivesShell)
    ? { connectionArgs: ['--context', facts.context, ...spelling.connectionArgs] }
    : spelling;
}
