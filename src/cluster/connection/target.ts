import { existsSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import path from 'node:path';
import { Failure } from '../../model/failure.js';
import { nearNames } from '../../model/near-names.js';
import { listOf } from '../../model/prose.js';
import { readNamedFile } from './files.js';
import type { ConnectionFlags } from './flags.js';
import { loadKubeconfig, type Kubeconfig } from './kubeconfig.js';
import { overrideCluster, overrideUser } from './overrides.js';
import type { ClusterEntry, UserEntry } from './schema.js';

/** What the process finds around it. */
export interface Surroundings {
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

interface ServiceAccount {
  cluster: ClusterEntry;
  user: UserEntry;
  namespace?: string;
}

export function resolveTarget(flags: ConnectionFlags, surroundings: Surroundings): ConnectionTarget {
  const config = loadKubeconfig(flags.kubeconfig, surroundings.env);
  const contextName = given(flags.context) ?? config.currentContext;
  const context = contextName === undefined ? {} : mustFind('context', contextName, config.contexts);
  const named = {
    cluster: flags.cluster
      ? mustFind('cluster', flags.cluster, config.clusters)
      : config.clusters.get(context.cluster ?? ''),
    user: flags.user ? mustFind('user', flags.user, config.users) : config.users.get(context.user ?? ''),
  };
  const account = findServiceAccount(surroundings);
  const chosen = account && !flags.server && !named.cluster && contextName === undefined ? account : named;
  const cluster = overrideCluster(chosen.cluster ?? {}, flags);
  const user = overrideUser(chosen.user ?? {}, flags);
  if (cluster.server === undefined) throw noServer(config, contextName);
  return {
    server: parseServer(cluster.server),
    cluster,
    user,
    context: flags.cluster || flags.server ? undefined : contextName,
    namespace: given(flags.namespace) ?? context.namespace ?? account?.namespace ?? 'default',
  };
}

const given = (value: string | undefined): string | undefined => (value === '' ? undefined : value);

function mustFind<T>(what: string, name: string, entries: ReadonlyMap<string, T>): T {
  const entry = entries.get(name);
  if (entry) return entry;
  const near = nearNames(name, [...entries.keys()]);
  throw new Failure(
    `The kubeconfig has no ${what} "${name}".`,
    near.length > 0 ? `Did you mean ${listOf(near, 3, 'or')}?` : `List them with: kubectl config get-${what}s`,
  );
}

function findServiceAccount({ env, serviceAccountFolder }: Surroundings): ServiceAccount | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const [tokenFile, authority, namespaceFile] = ['token', 'ca.crt', 'namespace']
    .map((name) => path.join(serviceAccountFolder, name))
    .map((file) => (existsSync(file) ? file : undefined));
  if (!host || !port || !tokenFile) return undefined;
  return {
    cluster: { server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`, 'certificate-authority': authority },
    user: { tokenFile },
    namespace:
      given(env.POD_NAMESPACE) ??
      given(namespaceFile && readNamedFile('namespace file', namespaceFile).toString().trim()),
  };
}

function noServer({ found, searched }: Kubeconfig, context: string | undefined): Failure {
  if (!found) {
    return new Failure(
      `No kubeconfig was found at ${listOf(searched, 3, 'or')}.`,
      'Set KUBECONFIG or pass --kubeconfig, or read a dump with --from.',
    );
  }
  return context === undefined
    ? new Failure('The kubeconfig has no current context.', 'Pass --context, or run: kubectl config use-context NAME')
    : new Failure(`Context "${context}" names no cluster that has a server.`, 'Check it with: kubectl config view');
}

function parseServer(server: string): URL {
  const text = server.includes('://') ? server : `http://${server}`;
  if (/^https?:/i.test(text) && URL.canParse(text)) return new URL(text);
  throw new Failure('The server address is not an http or https URL.', "Check --server or the kubeconfig's server.");
}
