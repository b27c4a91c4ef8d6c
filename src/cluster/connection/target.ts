// Where to connect and as whom: the kubeconfig or a pod's service account, with the flags laid over it.
import { existsSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import path from 'node:path';
import { groupBy } from '../../model/collections.js';
import { Failure, UsageFailure } from '../../model/failure.js';
import { didYouMean, listOf, nearNames } from '../../model/prose.js';
import type { ConnectionFlags } from './flags.js';
import { loadKubeconfig, readNamedFile, type ClusterEntry, type UserEntry } from './kubeconfig.js';

/** What the process finds around it. */
export interface ProcessEnvironment {
  env: NodeJS.ProcessEnv;
  /** Where a pod finds its service account. */
  serviceAccountFolder: string;
}

/** Where to connect and as whom, once files and flags are merged. */
export interface ConnectionTarget {
  /** May hold a password: show only its `origin`. */
  server: URL;
  cluster: ClusterEntry;
  user: UserEntry;
  /** Unset where a flag picks the cluster, since the context may then be another cluster's. */
  context?: string;
  namespace: string;
}

export interface Credential {
  token?: string;
  username?: string;
  password?: string;
  /** PEM. */
  certificate?: string;
  key?: string;
  /** Milliseconds since the epoch. */
  expires?: number;
}

/** What it takes to get a credential. */
export interface Login {
  flags: ConnectionFlags;
  environment: ProcessEnvironment;
  signal: AbortSignal;
  beforePrompt?: () => void;
}

export function resolveTarget(flags: ConnectionFlags, environment: ProcessEnvironment): ConnectionTarget {
  const config = loadKubeconfig(flags.kubeconfig, environment.env);
  const contextName = flags.context || config.currentContext;
  const context = contextName === undefined ? {} : mustFind('context', contextName, config.contexts).context;
  /** Only a name that a flag gives must exist. */
  const entryOf = <T extends { name: string }>(what: 'cluster' | 'user', entries: readonly T[]): T | undefined =>
    flags[what] ? mustFind(what, flags[what], entries) : entries.find(({ name }) => name === (context[what] ?? ''));
  const named = { cluster: entryOf('cluster', config.clusters)?.cluster, user: entryOf('user', config.users)?.user };
  const account = findServiceAccount(environment);
  const chosen = account && !flags.server && !named.cluster && contextName === undefined ? account : named;
  const cluster = overrideCluster(chosen.cluster ?? {}, flags);
  const user = overrideUser(chosen.user ?? {}, flags);
  if (cluster.server === undefined) throw noServer(config.missingAt, contextName);
  return {
    server: parseServer(cluster.server),
    cluster,
    user,
    context: flags.cluster || flags.server ? undefined : contextName,
    namespace: flags.namespace || context.namespace || account?.namespace || 'default',
  };
}

function mustFind<T extends { name: string }>(what: string, name: string, entries: readonly T[]): T {
  const names = entries.map((entry) => entry.name);
  const entry = entries[names.indexOf(name)];
  if (entry) return entry;
  const nextStep = didYouMean(nearNames(name, names)) ?? `List them with: kubectl config get-${what}s`;
  throw new Failure(`The kubeconfig has no ${what} "${name}".`, nextStep);
}

function findServiceAccount({ env, serviceAccountFolder }: ProcessEnvironment) {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const [tokenFile, authority, namespaceFile] = ['token', 'ca.crt', 'namespace']
    .map((name) => path.join(serviceAccountFolder, name))
    .map((file) => (existsSync(file) ? file : undefined));
  if (!host || !port || !tokenFile) return undefined;
  return {
    cluster: { server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`, 'certificate-authority': authority },
    user: { tokenFile },
    namespace: env.POD_NAMESPACE || (namespaceFile && readNamedFile('namespace file', namespaceFile).toString().trim()),
  };
}

function noServer(missingAt: string[] | undefined, context: string | undefined): Failure {
  const orElse = 'Set KUBECONFIG or pass --kubeconfig, or read a dump with --from.';
  if (missingAt) return new Failure(`No kubeconfig was found at ${listOf(missingAt, 3, 'or')}.`, orElse);
  return context === undefined
    ? new Failure('The kubeconfig has no current context.', 'Pass --context, or run: kubectl config use-context NAME')
    : new Failure(`Context "${context}" names no cluster that has a server.`, 'Check it with: kubectl config view');
}

function parseServer(server: string): URL {
  const text = server.includes('://') ? server : `http://${server}`;
  if (/^https?:/i.test(text) && URL.canParse(text)) return new URL(text);
  throw new Failure('The server address is not an http or https URL.', "Check --server or the kubeconfig's server.");
}

/** A flag that is given replaces the file's setting, and the settings that would contradict it. */
function overrideCluster(fromFile: ClusterEntry, flags: ConnectionFlags): ClusterEntry {
  const cluster = { ...fromFile };
  if (flags.server) cluster.server = flags.server;
  if (flags.server || flags['tls-server-name']) cluster['tls-server-name'] = flags['tls-server-name'];
  if (flags['certificate-authority'] || flags['insecure-skip-tls-verify']) {
    cluster['certificate-authority'] = flags['certificate-authority'];
    cluster['certificate-authority-data'] = undefined;
    cluster['insecure-skip-tls-verify'] = flags['insecure-skip-tls-verify'];
  }
  if (flags['proxy-url']) cluster['proxy-url'] = flags['proxy-url'];
  if (flags['disable-compression']) cluster['disable-compression'] = true;
  return cluster;
}

function overrideUser(fromFile: UserEntry, flags: ConnectionFlags): UserEntry {
  const user = { ...fromFile };
  for (const key of ['token', 'username', 'password', 'as', 'as-uid'] as const) if (flags[key]) user[key] = flags[key];
  if (flags.token) user.tokenFile = undefined;
  for (const key of ['client-certificate', 'client-key'] as const) {
    if (!flags[key]) continue;
    user[key] = flags[key];
    user[`${key}-data`] = undefined;
  }
  if (flags['as-group']?.length) user['as-groups'] = [...flags['as-group']];
  if (flags['as-user-extra']?.length) user['as-user-extra'] = parseExtras(flags['as-user-extra']);
  return user;
}

function parseExtras(pairs: readonly string[]): Record<string, string[]> {
  if (pairs.some((pair) => pair.indexOf('=') < 1)) throw new UsageFailure('--as-user-extra takes key=value.');
  const byKey = groupBy(pairs, (pair) => pair.slice(0, pair.indexOf('=')));
  return Object.fromEntries([...byKey].map(([key, group]) => [key, group.map((pair) => pair.slice(key.length + 1))]));
}

/** A URL's host name, without the brackets of an IPv6 address. */
export const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$/g, '');
