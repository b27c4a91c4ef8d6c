// What a credential plugin printed is never quoted: even broken output may hold a credential.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import * as v from 'valibot';
import { textAt, valueAt } from '../../model/collections.js';
import { Failure } from '../../model/failure.js';
import { authorityOf, base64, codeOf, readNamedFile, readPem, yamlDocuments } from './kubeconfig.js';
import type { ClusterEntry, ExecEntry, UserEntry } from './kubeconfig.js';
import { allowedProgram, loadPluginPolicy } from './kuberc.js';
import { resolveTarget, type ConnectionTarget, type Credential, type Login } from './target.js';

const API_VERSIONS = ['client.authentication.k8s.io/v1', 'client.authentication.k8s.io/v1beta1'];
const CLUSTER_EXTENSION = 'client.authentication.k8s.io/exec';

/** Runs a credential plugin. With a terminal, its stderr is the user's, and so is its stdin when it may prompt. */
export async function runExecPlugin(exec: ExecEntry, cluster: ClusterEntry, login: Login): Promise<Credential> {
  const [{ command, apiVersion, interactiveMode }, { signal }, { env }] = [exec, login, login.environment];
  const policy = loadPluginPolicy(login.flags.kuberc, env);
  if (!command || !apiVersion || !API_VERSIONS.includes(apiVersion))
    throw new Failure(
      `The kubeconfig's exec section needs a command, and the apiVersion ${API_VERSIONS.join(' or ')}.`,
      "Write the kubeconfig again with your provider's current tool.",
    );
  const program = await allowedProgram(command, env, policy);
  if (!program) throw cannotStart(command, existsSync(command) ? 'EACCES' : 'ENOENT', exec.installHint);
  const hasTerminal = login.beforePrompt !== undefined;
  const interactive = interactiveMode !== 'Never' && hasTerminal && isatty(0);
  if (interactiveMode === 'Always' && !interactive)
    throw new Failure(`The credential plugin ${command} must prompt, but stdin is no terminal.`, 'Run in a terminal.');
  const spec = { cluster: exec.provideClusterInfo ? describeCluster(cluster) : undefined, interactive };

  login.beforePrompt?.();
  const { default: spawn } = await import('cross-spawn');
  const child = spawn(program, exec.args ?? [], {
    env: {
      ...env,
      ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value ?? ''])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion, spec }),
    },
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', hasTerminal ? 'inherit' : 'ignore'],
    signal,
  });
  const [output] = await Promise.all([child.stdout ? text(child.stdout) : '', once(child, 'close')]).catch(
    (error: unknown) => {
      signal.throwIfAborted();
      throw cannotStart(command, codeOf(error), exec.installHint);
    },
  );
  if (child.exitCode === 0) return parseCredential(output, command, apiVersion);
  const ending = child.signalCode ?? `exit code ${child.exitCode ?? 'unknown'}`;
  throw new Failure(`The credential plugin ${command} failed with ${ending}.`, 'Log in again, then retry.');
}

const describeCluster = (cluster: ClusterEntry): object => ({
  server: cluster.server,
  'tls-server-name': cluster['tls-server-name'],
  'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'] || undefined,
  'certificate-authority-data': base64(authorityOf(cluster)),
  'proxy-url': cluster['proxy-url'],
  'disable-compression': cluster['disable-compression'] || undefined,
  config: cluster.extensions?.find(({ name }) => name === CLUSTER_EXTENSION)?.extension ?? null,
});

const cannotStart = (command: string, code: string | undefined, installHint: string | undefined): Failure =>
  code === 'ENOENT'
    ? new Failure(`The credential plugin ${command} is not installed.`, installHint?.trim() ?? 'Put it on PATH.')
    : new Failure(`The credential plugin ${command} cannot be run (${code ?? 'unknown error'}).`, 'Check its file.');

// What the plugin printed is never quoted: even broken output may hold a credential.
function parseCredential(output: string, command: string, apiVersion: string): Credential {
  const unusable = (): Failure =>
    new Failure(
      `The credential plugin ${command} printed no ${apiVersion} ExecCredential with a token or a certificate.`,
      "Check that the kubeconfig's exec section suits the plugin's version.",
    );
  const printed = yamlDocuments(output, unusable)[0];
  const field = (name: string): string | undefined => textAt(printed, 'status', name) || undefined;
  const [token, certificate, key] = ['token', 'clientCertificateData', 'clientKeyData'].map(field);
  if (textAt(printed, 'apiVersion') !== apiVersion || (!token && !(certificate && key))) throw unusable();
  // YAML reads an unquoted time as a date.
  const expiry = valueAt(printed, 'status', 'expirationTimestamp') as string | Date | undefined;
  return { token, certificate, key, expires: new Date(expiry ?? '').getTime() || undefined };
}

/** Gets a credential afresh: files are read and plugins are run on every call. */
export async function obtainCredential({ server, cluster, user }: ConnectionTarget, login: Login): Promise<Credential> {
  // Credentials never travel over plain HTTP; `kubectl proxy` adds its own.
  if (server.protocol === 'http:') return {};
  const fixed = fixedCredential(user);
  const provider = user['auth-provider']?.name;
  if (fixed.token !== undefined || fixed.username !== undefined) return fixed;
  if (provider === 'oidc') return { ...fixed, ...(await oidcCredential(user, login)) };
  if (provider !== undefined)
    throw new Failure(
      `The kubeconfig uses the "${provider}" auth provider, which kubectl has dropped too.`,
      'Switch to its exec plugin, such as gke-gcloud-auth-plugin or kubelogin.',
    );
  return user.exec && fixed.certificate === undefined ? runExecPlugin(user.exec, cluster, login) : fixed;
}

function fixedCredential(user: UserEntry): Credential {
  const { username, password } = user;
  const token = tokenOf(user);
  if (token !== undefined && username !== undefined)
    throw new Failure('Both a token and a username are set.', 'Keep one of them, in the flags and the kubeconfig.');
  const certificate = readPem('client certificate', user['client-certificate'], user['client-certificate-data']);
  const key = certificate && readPem('client key', user['client-key'], user['client-key-data']);
  if (certificate && !key) throw new Failure('The client certificate has no key.', 'Set client-key as well.');
  return { token, username, password, certificate, key };
}

/** The file comes first, since it is the one that gets rotated. */
function tokenOf({ token, tokenFile }: UserEntry): string | undefined {
  if (tokenFile === undefined || (token !== undefined && !existsSync(tokenFile))) return token;
  return readNamedFile('token file', tokenFile).toString().trim() || token;
}

/** kubectl renews a token this long before it expires. */
const MARGIN_MS = 10_000;
const RENEWAL_LIMIT_MS = 30_000;
const CLAIMS = v.pipe(v.string(), v.parseJson(), v.object({ exp: v.number() }));
const FLAGS_PASSED_ON = ['kubeconfig', 'context', 'cluster', 'user', 'server', 'proxy-url'] as const;

/**
 * The token of the legacy `oidc` provider. Renewing one may spend the refresh token, so the new pair has to be saved.
 * That is left to kubectl, which locks and rewrites its own file.
 */
async function oidcCredential(user: UserEntry, { flags, environment, signal }: Login): Promise<Credential> {
  const saved = (): Credential | undefined => unexpired(user) ?? unexpired(resolveTarget(flags, environment).user);
  if (!saved()) await renewThroughKubectl({ flags, environment, signal });
  const credential = saved();
  if (credential) return credential;
  throw new Failure(
    "The kubeconfig's OIDC token has expired, and kubectl could not renew it.",
    'Log in again. To see why, run: kubectl version',
  );
}

function unexpired(user: UserEntry): Credential | undefined {
  const token = user['auth-provider']?.config?.['id-token'];
  const claims = v.safeParse(CLAIMS, Buffer.from(token?.split('.')[1] ?? '', 'base64url').toString());
  const expires = claims.success ? claims.output.exp * 1000 - MARGIN_MS : 0;
  return expires > Date.now() ? { token, expires } : undefined;
}

async function renewThroughKubectl({ flags, environment: { env }, signal }: Login): Promise<void> {
  const { default: spawn } = await import('cross-spawn');
  const args = FLAGS_PASSED_ON.flatMap((name) => (flags[name] ? `--${name}=${flags[name]}` : []));
  const options = { env, signal, stdio: 'ignore', timeout: RENEWAL_LIMIT_MS } as const;
  // kubectl 1.37 and later tell a plugin where they are.
  const kubectl = env.KUBECTL_PATH || 'kubectl';
  // Only the token that it leaves in the file tells whether it worked.
  await once(spawn(kubectl, ['get', '--raw=/version', ...args], options), 'close').catch(() => {
    signal.throwIfAborted();
  });
}
