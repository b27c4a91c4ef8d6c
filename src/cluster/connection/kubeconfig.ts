import { existsSync } from 'node:fs';
import path from 'node:path';
import * as v from 'valibot';
import { unique } from '../../model/collections.js';
import { Failure } from '../../model/failure.js';
import { kubeFolder, readText, yamlDocuments } from './files.js';
import { KUBECONFIG_FILE, type ClusterEntry, type ContextEntry, type UserEntry } from './schema.js';

/** The merged files, with every path in them made absolute. */
export interface Kubeconfig {
  /** Where it was looked for. */
  searched: string[];
  /** Whether any of those files exists. */
  found: boolean;
  currentContext?: string;
  clusters: Map<string, ClusterEntry>;
  users: Map<string, UserEntry>;
  contexts: Map<string, ContextEntry>;
}

/** Finds and merges the files as kubectl does: the first to define a name, or the current context, wins. */
export function loadKubeconfig(explicitPath: string | undefined, env: NodeJS.ProcessEnv): Kubeconfig {
  const searched = explicitPath ? [explicitPath] : defaultPaths(env);
  const files = explicitPath ? searched : searched.filter((file) => existsSync(file));
  const merged: Kubeconfig = {
    searched,
    found: files.length > 0,
    clusters: new Map(),
    users: new Map(),
    contexts: new Map(),
  };
  for (const file of files) {
    const config = parseFile(file);
    const folder = path.dirname(file);
    merged.currentContext ??= config['current-context'];
    addNew(merged.clusters, config.clusters, ({ cluster }) => resolveCluster(cluster, folder));
    addNew(merged.users, config.users, ({ user }) => resolveUser(user, folder));
    addNew(merged.contexts, config.contexts, ({ context }) => context);
  }
  return merged;
}

export function defaultPaths(env: NodeJS.ProcessEnv): string[] {
  if (env.KUBECONFIG) return unique(env.KUBECONFIG.split(path.delimiter).filter(Boolean));
  return [path.join(kubeFolder(env), 'config')];
}

function addNew<E extends { name: string }, T>(known: Map<string, T>, entries: E[], valueOf: (entry: E) => T): void {
  for (const entry of entries) if (!known.has(entry.name)) known.set(entry.name, valueOf(entry));
}

function parseFile(file: string): v.InferOutput<typeof KUBECONFIG_FILE> {
  const invalid = (why: string): Failure => new Failure(`The kubeconfig ${file} ${why}.`, 'Mend the file.');
  const [document] = yamlDocuments(readText('kubeconfig', file), invalid);
  const parsed = v.safeParse(KUBECONFIG_FILE, document ?? {});
  if (!parsed.success) throw invalid(`has the wrong type of value at ${v.getDotPath(parsed.issues[0]) ?? 'its top'}`);
  for (const list of ['clusters', 'users', 'contexts'] as const) {
    const twice = parsed.output[list].map(({ name }) => name).find((name, i, names) => names.indexOf(name) !== i);
    if (twice !== undefined) throw invalid(`has two ${list} named "${twice}"`);
  }
  return parsed.output;
}

const within = (folder: string, file?: string): string | undefined => file && path.resolve(folder, file);

const resolveCluster = (cluster: ClusterEntry, folder: string): ClusterEntry => ({
  ...cluster,
  'certificate-authority': within(folder, cluster['certificate-authority']),
});

function resolveUser(user: UserEntry, folder: string): UserEntry {
  const { exec } = user;
  // A bare command name is looked up on PATH.
  const isPath = exec?.command !== undefined && path.basename(exec.command) !== exec.command;
  return {
    ...user,
    tokenFile: within(folder, user.tokenFile),
    'client-certificate': within(folder, user['client-certificate']),
    'client-key': within(folder, user['client-key']),
    exec: isPath ? { ...exec, command: within(folder, exec.command) } : exec,
  };
}
