import { openDump } from '../cluster/files/index.js';
import type { Source } from '../cluster/source.js';
import { namespaceOf } from '../model/kinds.js';
import { nearNames } from '../model/prose.js';
import { succeeded, type Snapshot } from '../model/snapshot.js';
import { admit } from '../simulate/admission.js';
import { namespaceOfCustom } from './custom-targets.js';
import { PENDING_PODS } from './first-reads.js';
import { isCustom, parseSelector, type Hooks, type Query, type Scope, type Target } from './query.js';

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
function scopeInDump(query: Query, snapshot: Snapshot): Partial<Scope> {
  const { targets, allNamespaces, selector, connection } = query;
  if (allNamespaces) return {};
  if (connection.namespace !== undefined) return { namespace: connection.namespace };
  if (targets[0]) return { namespace: homeOf(targets[0], snapshot) };
  if (query.audit) return {};
  const saved = savedScope(snapshot);
  return selector ? { namespace: saved.namespace } : saved;
}

export async function openFiles(query: Query, hooks: Hooks): Promise<[Source, Partial<Scope>]> {
  const dump = await openDump(query.dumps, hooks.stdin(), admit, { ...hooks, noLogs: query.noLogs });
  return [dump, scopeInDump(query, dump.snapshot())];
}
