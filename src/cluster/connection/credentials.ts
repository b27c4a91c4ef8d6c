import { existsSync } from 'node:fs';
import { Failure } from '../../model/failure.js';
import { runExecPlugin } from './exec-plugin.js';
import { readNamedFile, readPem } from './files.js';
import { loadPluginPolicy } from './kuberc.js';
import type { Credential, Login } from './login.js';
import { oidcCredential } from './oidc.js';
import type { UserEntry } from './schema.js';
import type { ConnectionTarget } from './target.js';

/** Gets a credential afresh: files are read and plugins are run on every call. */
export async function obtainCredential({ server, cluster, user }: ConnectionTarget, login: Login): Promise<Credential> {
  // Credentials never travel over plain HTTP; `kubectl proxy` adds its own.
  if (server.protocol === 'http:') return {};
  const fixed = fixedCredential(user);
  const provider = user['auth-provider']?.name;
  if (fixed.token !== undefined || fixed.username !== undefined) return fixed;
  if (provider === 'oidc') return { ...fixed, ...(await oidcCredential(user, login)) };
  if (provider !== undefined) {
    throw new Failure(
      `The kubeconfig uses the "${provider}" auth provider, which kubectl has dropped too.`,
      'Switch to its exec plugin, such as gke-gcloud-auth-plugin or kubelogin.',
    );
  }
  if (!user.exec || fixed.certificate !== undefined) return fixed;
  const { env } = login.surroundings;
  const policy = loadPluginPolicy(login.flags.kuberc, env);
  login.beforePrompt?.();
  return runExecPlugin(user.exec, cluster, {
    env,
    signal: login.signal,
    policy,
    hasTerminal: login.beforePrompt !== undefined,
  });
}

function fixedCredential(user: UserEntry): Credential {
  const { username, password } = user;
  const token = tokenOf(user);
  if (token !== undefined && username !== undefined) {
    throw new Failure('Both a token and a username are set.', 'Keep one of them, in the flags and the kubeconfig.');
  }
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
