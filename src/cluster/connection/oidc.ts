import { once } from 'node:events';
import * as v from 'valibot';
import { Failure } from '../../model/failure.js';
import type { Credential, Login } from './login.js';
import type { ConnectionFlags } from './flags.js';
import type { UserEntry } from './schema.js';
import { resolveTarget } from './target.js';

/** kubectl renews a token this long before it expires. */
const MARGIN_MS = 10_000;
const RENEWAL_LIMIT_MS = 30_000;
const CLAIMS = v.pipe(v.string(), v.parseJson(), v.object({ exp: v.number() }));
const FLAGS_PASSED_ON = ['kubeconfig', 'context', 'cluster', 'user', 'server', 'proxy-url'] as const;

/**
 * The token of the legacy `oidc` provider. Renewing one may spend the refresh token, so the new pair has to be saved.
 * That is left to kubectl, which locks and rewrites its own file.
 */
export async function oidcCredential(user: UserEntry, { flags, surroundings, signal }: Login): Promise<Credential> {
  const saved = (): Credential | undefined => unexpired(user) ?? unexpired(resolveTarget(flags, surroundings).user);
  if (!saved()) await renewThroughKubectl(flags, surroundings.env, signal);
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
