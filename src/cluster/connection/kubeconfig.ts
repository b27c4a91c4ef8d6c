import * as v from 'valibot';
import { readFileSync, existsSync } from 'node:fs';
import path from 'node:path';
import { findHomeDir } from '@kubernetes/client-node/dist/config.js';
import { loadAll, YAMLException } from 'js-yaml';
import { unique } from '../../model/collections.js';
import { Failure } from '../../model/failure.js';

/** kubectl reads null and the empty string as "not set". */
const text = v.pipe(
  v.nullish(v.string()),
  v.transform((value) => (value === '' || value === null ? undefined : value)),
);
const optionalText = v.optional(text);
const flag = v.nullish(v.boolean());
const texts = v.nullish(v.array(v.string()));

const cluster = v.object({
  server: optionalText,
  'certificate-authority': optionalText,
  'certificate-authority-data': optionalText,
  'insecure-skip-tls-verify': flag,
  'tls-server-name': optionalText,
  'proxy-url': optionalText,
  'disable-compression': flag,
  extensions: v.nullish(v.array(v.object({ name: optionalText, extension: v.optional(v.unknown()) }))),
});

const exec = v.object({
  apiVersion: optionalText,
  command: optionalText,
  args: texts,
  env: v.nullish(v.array(v.object({ name: v.string(), value: optionalText }))),
  installHint: optionalText,
  interactiveMode: optionalText,
  provideClusterInfo: flag,
});

const user = v.object({
  token: optionalText,
  tokenFile: optionalText,
  username: optionalText,
  password: optionalText,
  'client-certificate': optionalText,
  'client-certificate-data': optionalText,
  'client-key': optionalText,
  'client-key-data': optionalText,
  as: optionalText,
  'as-uid': optionalText,
  'as-groups': texts,
  'as-user-extra': v.nullish(v.record(v.string(), v.array(v.string()))),
  exec: v.nullish(exec),
  'auth-provider': v.nullish(
    v.object({ name: optionalText, config: v.nullish(v.object({ 'id-token': optionalText })) }),
  ),
});

const context = v.object({ cluster: optionalText, user: optionalText, namespace: optionalText });

const name = v.nullish(v.string(), '');

const KUBECONFIG_FILE = v.object({
  'current-context': optionalText,
  clusters: v.nullish(v.array(v.object({ name, cluster: v.nullish(cluster, {}) })), []),
  users: v.nullish(v.array(v.object({ name, user: v.nullish(user, {}) })), []),
  contexts: v.nullish(v.array(v.object({ name, context: v.nullish(context, {}) })), []),
});

export const KUBERC_POLICY = v.object({
  credentialPluginPolicy: optionalText,
  // `name` is the older spelling of `command`.
  credentialPluginAllowlist: v.nullish(v.array(v.object({ command: optionalText, name: optionalText }))),
});

/** What an exec plugin prints. */
export const EXEC_CREDENTIAL = v.object({
  apiVersion: v.string(),
  status: v.object({
    token: optionalText,
    clientCertificateData: optionalText,
    clientKeyData: optionalText,
    // YAML reads an unquoted time as a date.
    expirationTimestamp: v.optional(v.union([text, v.date()])),
  }),
});

export type ClusterEntry = v.InferOutput<typeof cluster>;
export type UserEntry = v.InferOutput<typeof user>;
export type ContextEntry = v.InferOutput<typeof context>;
export type ExecEntry = v.InferOutput<typeof exec>;

const REASONS: Readonly<Record<string, string>> = {
  ENOENT: 'it does not exist',
  EACCES: 'permission is denied',
  EISDIR: 'it is a folder',
};

/** The code of a system, TLS or stream error, such as `ENOENT`. */
export const codeOf = (error: unknown): string | undefined =>
  typeof error === 'object' && error !== null && 'code' in error && typeof error.code === 'string'
    ? error.code
    : undefined;

/** Reads a file that a flag or the kubeconfig names. `what` is its part, such as "token file". */
export function readNamedFile(what: string, file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    const code = codeOf(error) ?? 'unknown error';
    throw new Failure(`Cannot read the ${what} ${file}: ${REASONS[code] ?? code}.`, 'Check the path and its access.');
  }
}

/** The contents of a setting that is given either as a file or as base64. */
export const readPem = (what: string, file?: string, data?: string): string | undefined =>
  data === undefined ? file && readNamedFile(what, file).toString() : Buffer.from(data, 'base64').toString();

export const kubeFolder = (env: NodeJS.ProcessEnv): string =>
  path.join((process.platform === 'win32' ? findHomeDir() : env.HOME) ?? '', '.kube');

export function readText(what: string, file: string): string {
  const bytes = readNamedFile(what, file);
  return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes);
}

/** The parser's own messages quote the text at fault, which may be a credential: only the place is passed on. */
export function yamlDocuments(text: string, invalid: (why: string) => Failure): unknown[] {
  try {
    return loadAll(text, null, { json: true });
  } catch (error) {
    const mark = error instanceof YAMLException ? (error.mark as YAMLException['mark'] | undefined) : undefined;
    throw invalid(`is not valid YAML${mark ? ` at line ${mark.line + 1}` : ''}`);
  }
}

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
