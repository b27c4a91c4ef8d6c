// Finds and reads the kubeconfig as kubectl does, and the files that it names. No error quotes them: they hold credentials.
import { readFileSync, existsSync } from 'node:fs';
import path from 'node:path';
import { findHomeDir } from '@kubernetes/client-node/dist/config.js';
import { decodeBuffer } from 'encoding-sniffer';
import { loadAll, YAMLException } from 'js-yaml';
import * as v from 'valibot';
import { isDefined, own, textAt, unique } from '../../model/collections.js';
import { Failure } from '../../model/failure.js';

const REASONS = { ENOENT: 'it does not exist', EACCES: 'permission is denied', EISDIR: 'it is a folder' };

/** The code of a system, TLS or stream error, such as `ENOENT`. */
export const codeOf = (error: unknown): string | undefined => textAt(error, 'code') || undefined;

/** Reads a file that a flag or the kubeconfig names. `what` is its part, such as "token file". */
export function readNamedFile(what: string, file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    const code = codeOf(error) ?? 'unknown error';
    throw new Failure(
      `Cannot read the ${what} ${file}: ${own(REASONS, code) ?? code}.`,
      'Check the path and its access.',
    );
  }
}

/** The contents of a setting that is given either as a file or as base64. */
export const readPem = (what: string, file?: string, data?: string): string | undefined =>
  data === undefined ? file && readNamedFile(what, file).toString() : Buffer.from(data, 'base64').toString();

export const base64 = (text?: string): string | undefined => text && Buffer.from(text).toString('base64');

export const kubeFolder = (env: NodeJS.ProcessEnv): string =>
  path.join((process.platform === 'win32' ? findHomeDir() : env.HOME) ?? '', '.kube');

/** UTF-8, unless a byte-order mark says otherwise. */
export const readText = (what: string, file: string): string =>
  decodeBuffer(readNamedFile(what, file), { transportLayerEncodingLabel: 'utf-8' });

/** The parser's own messages quote the text at fault, which may be a credential: only the place is passed on. */
export function yamlDocuments(text: string, invalid: (why: string) => Failure): unknown[] {
  try {
    return loadAll(text, null, { json: true });
  } catch (error) {
    const mark = error instanceof YAMLException ? (error.mark as YAMLException['mark'] | undefined) : undefined;
    throw invalid(`is not valid YAML${mark ? ` at line ${mark.line + 1}` : ''}`);
  }
}

/** The fault of a file that is named by its part and its path. */
export const faultOf = (what: string, file: string) => (why: string) =>
  new Failure(`The ${what} ${file} ${why}.`, 'Mend the file.');

export function parsed<T>(schema: v.GenericSchema<unknown, T>, value: unknown, invalid: (why: string) => Failure): T {
  const result = v.safeParse(schema, value);
  if (result.success) return result.output;
  throw invalid(`has the wrong type of value at ${v.getDotPath(result.issues[0]) ?? 'its top'}`);
}

/** kubectl reads null and the empty string as "not set". */
const text = v.optional(
  v.pipe(
    v.nullish(v.string()),
    v.transform((value) => value || undefined),
  ),
);
const flag = v.nullish(v.boolean());
const texts = v.nullish(v.array(v.string()));

export const textFields = <const Names extends string[]>(...names: Names) => v.entriesFromList(names, text);
export const listOfObjects = <Entries extends v.ObjectEntries>(entries: Entries) =>
  v.nullish(v.array(v.object(entries)));

const cluster = v.object({
  ...textFields('server', 'certificate-authority', 'certificate-authority-data', 'tls-server-name', 'proxy-url'),
  'insecure-skip-tls-verify': flag,
  'disable-compression': flag,
  extensions: listOfObjects({ name: text, extension: v.optional(v.unknown()) }),
});

const exec = v.object({
  ...textFields('apiVersion', 'command', 'installHint', 'interactiveMode'),
  args: texts,
  env: listOfObjects({ name: v.string(), value: text }),
  provideClusterInfo: flag,
});

const user = v.object({
  ...textFields('token', 'tokenFile', 'username', 'password', 'as', 'as-uid'),
  ...textFields('client-certificate', 'client-certificate-data', 'client-key', 'client-key-data'),
  'as-groups': texts,
  'as-user-extra': v.nullish(v.record(v.string(), v.array(v.string()))),
  exec: v.nullish(exec),
  'auth-provider': v.nullish(v.object({ name: text, config: v.nullish(v.object({ 'id-token': text })) })),
});

const name = v.nullish(v.string(), '');

const KUBECONFIG_FILE = v.object({
  'current-context': text,
  clusters: listOfObjects({ name, cluster: v.nullish(cluster, {}) }),
  users: listOfObjects({ name, user: v.nullish(user, {}) }),
  contexts: listOfObjects({ name, context: v.nullish(v.object(textFields('cluster', 'user', 'namespace')), {}) }),
});

export type ClusterEntry = v.InferOutput<typeof cluster>;
export type UserEntry = v.InferOutput<typeof user>;
export type ExecEntry = v.InferOutput<typeof exec>;

export const authorityOf = (cluster: ClusterEntry): string | undefined =>
  readPem('CA file', cluster['certificate-authority'], cluster['certificate-authority-data']);

export function defaultPaths(env: NodeJS.ProcessEnv): string[] {
  if (env.KUBECONFIG) return unique(env.KUBECONFIG.split(path.delimiter).filter(Boolean));
  return [path.join(kubeFolder(env), 'config')];
}

/** With every path in it made absolute. */
function parseFile(file: string): v.InferOutput<typeof KUBECONFIG_FILE> {
  const invalid = faultOf('kubeconfig', file);
  const config = parsed(KUBECONFIG_FILE, yamlDocuments(readText('kubeconfig', file), invalid)[0] ?? {}, invalid);
  for (const list of ['clusters', 'users', 'contexts'] as const) {
    const twice = config[list]?.map(({ name }) => name).find((name, i, names) => names.indexOf(name) !== i);
    if (twice !== undefined) throw invalid(`has two ${list} named "${twice}"`);
  }
  const resolve = (named?: string): string | undefined => named && path.resolve(path.dirname(file), named);
  for (const { cluster } of config.clusters ?? [])
    cluster['certificate-authority'] = resolve(cluster['certificate-authority']);
  for (const { user } of config.users ?? []) {
    for (const key of ['tokenFile', 'client-certificate', 'client-key'] as const) user[key] = resolve(user[key]);
    // A bare command name is looked up on PATH.
    const { exec } = user;
    if (exec?.command && path.basename(exec.command) !== exec.command) exec.command = resolve(exec.command);
  }
  return config;
}

/** Finds the files as kubectl does, and lists what they define in their order: the first of a name wins. */
export function loadKubeconfig(explicitPath: string | undefined, env: NodeJS.ProcessEnv) {
  const searched = explicitPath ? [explicitPath] : defaultPaths(env);
  const files = searched.filter((file) => explicitPath || existsSync(file)).map(parseFile);
  return {
    /** Where it was looked for, if it is nowhere. */
    missingAt: files.length === 0 ? searched : undefined,
    currentContext: files.map((file) => file['current-context']).find(isDefined),
    clusters: files.flatMap(({ clusters }) => clusters ?? []),
    users: files.flatMap(({ users }) => users ?? []),
    contexts: files.flatMap(({ contexts }) => contexts ?? []),
  };
}
