// Gets the user's credential: from the kubeconfig, a file, the OIDC provider or a plugin.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import * as v from 'valibot';
import { Failure } from '../../model/failure.js';
import { readNamedFile, readPem } from './config-files.js';
import { runExecPlugin } from './exec-plugin.js';
import type { ConnectionFlags } from './flags.js';
import type { UserEntry } from './kubeconfig.js';
import { resolveTarget, type ConnectionTarget, type Credential, type Login } from './target.js';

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
  if (!saved()) await renewThroughKubectl(flags, environment.env, signal);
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

async function renewThroughKubectl(flags: ConnectionFlags, env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<void> {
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
