import type { LiveSource } from '../cluster/live/index.js';
import type { Source } from '../cluster/source.js';
import { unique } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import { succeeded } from '../model/reads.js';
import type { Snapshot } from '../model/snapshot.js';
import type { Hooks, Query, Scope } from './query.js';
import { PENDING_PODS } from './subjects.js';

export interface Opened<S extends Source> {
  source: S;
  scope: Scope;
  close: () => void;
}

export async function openCluster(query: Query, hooks: Hooks): Promise<Opened<LiveSource>> {
  const { connect } = await import('../cluster/live/index.js');
  const source = await connect(query.connection, hooks);
  const namespace = query.allNamespaces ? undefined : (query.connection.namespace ?? source.defaultNamespace);
  const close = (): void => {
    source.close();
  };
  return { source, scope: { ...query, namespace }, close };
}

/** A dump has no current namespace: the names tell it, or else what the dump was saved for. */
function scopeInDump(query: Query, snapshot: Snapshot): Scope {
  const { targets, allNamespaces, selector, connection, manifests } = query;
  if (allNamespaces) return { ...query, namespace: undefined };
  if (connection.namespace !== undefined || manifests.length > 0) {
    return { ...query, namespace: connection.namespace ?? 'default' };
  }
  const [first] = targets;
  if (first) {
    const homes = unique(
      snapshot
        .list(first.kind)
        .filter((object) => object.metadata.name === first.name)
        .map(namespaceOf),
    );
    return { ...query, namespace: homes.length === 1 ? homes[0] : 'default' };
  }
  const podReads = snapshot.facts.reads.filter((read) => read.kind === 'Pod' && succeeded(read));
  const triage = podReads.find((read) => read.fieldSelector === PENDING_PODS);
  if (triage ?? selector) return { ...query, namespace: triage?.namespace };
  const saved = podReads.flatMap(({ namespace, name }) =>
    name !== undefined && snapshot.get('Pod', name, namespace) ? [{ kind: 'Pod', namespace, name } as const] : [],
  );
  return { ...query, targets: saved, namespace: saved[0]?.namespace };
}

export async function open(query: Query, hooks: Hooks): Promise<Opened<Source>> {
  if (query.dumps.length === 0) return openCluster(query, hooks);
  const { openDump } = await import('../cluster/files/index.js');
  const source = await openDump(query.dumps, hooks.stdin());
  return { source, scope: scopeInDump(query, source.snapshot()), close: () => undefined };
}

export async function save({ save: path }: Query, snapshot: Snapshot): Promise<void> {
  if (path === undefined) return;
  const { saveSnapshot } = await import('../cluster/files/index.js');
  await saveSnapshot(path, snapshot);
}
