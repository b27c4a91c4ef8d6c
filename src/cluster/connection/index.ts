import type { OutgoingHttpHeaders } from 'node:http';
import { setMaxListeners } from 'node:events';
import type { RequestOptions } from 'node:https';
import { Failure } from '../../model/failure.js';
import type { SourceHooks } from '../source.js';
import { obtainCredential } from './credentials.js';
import type { ConnectionFlags } from './flags.js';
import type { UserEntry } from './kubeconfig.js';
import { basicAuthorization, createRoute, proxyFor, secureOptions, userInfoOf } from './route.js';
import type { Route, SecureOptions } from './route.js';
import { resolveTarget } from './target.js';
import type { ConnectionTarget, Credential, Login, ProcessEnvironment } from './target.js';

/** Node writes headers as Latin-1, and the server reads them as UTF-8. */
const asBytes = (value: string): string => Buffer.from(value).toString('latin1');

const escapeKey = (key: string): string => encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');

function impersonationHeaders(user: UserEntry): OutgoingHttpHeaders {
  const extras = Object.entries(user['as-user-extra'] ?? {});
  const headers = Object.entries({
    'Impersonate-User': [user.as ?? []].flat(),
    'Impersonate-Uid': [user['as-uid'] ?? []].flat(),
    'Impersonate-Group': user['as-groups'] ?? [],
    ...Object.fromEntries(extras.map(([key, values]) => [`Impersonate-Extra-${escapeKey(key)}`, values])),
  }).filter(([, values]) => values.length > 0);
  if (user.as === undefined && headers.length > 0)
    throw new Failure('A group, a uid or extra fields cannot be impersonated without a user.', 'Pass --as too.');
  return Object.fromEntries(headers.map(([name, values]) => [name, values.map(asBytes)]));
}

/** A plugin that hands out credentials which have already expired is not run again for every request. */
const LEAST_LIFETIME_MS = 10_000;

/** Everything that a request needs but its path, for as long as one credential lasts. */
export interface Session {
  options: Omit<RequestOptions, 'headers'> & { headers: OutgoingHttpHeaders };
  prefix: Route['prefix'];
  /** The server's, whatever proxy is in between. */
  origin: string;
  /** Hides the credential in text from the other side, which may echo it. */
  redact: (text: string) => string;
}

const thisProcess = (): ProcessEnvironment => ({
  env: process.env,
  serviceAccountFolder: '/var/run/secrets/kubernetes.io/serviceaccount',
});

/** The way to an API server, as kubectl would find it. Making one contacts nothing. */
export class Connection {
  readonly target: ConnectionTarget;
  readonly proxy: URL | undefined;
  /** Aborted when the connection is closed or the run is interrupted. */
  readonly closed: AbortSignal;
  private readonly closer = new AbortController();
  private readonly login: Login;
  private readonly headers: OutgoingHttpHeaders;
  private route?: Route;
  private current?: { session: Promise<Session>; ready?: Session; expires?: number };

  constructor(flags: ConnectionFlags, { beforePrompt, signal }: SourceHooks = {}, environment = thisProcess()) {
    this.target = resolveTarget(flags, environment);
    const { server, cluster, user } = this.target;
    this.proxy = proxyFor(server, cluster['proxy-url'], environment.env);
    this.closed = signal ? AbortSignal.any([signal, this.closer.signal]) : this.closer.signal;
    setMaxListeners(0, this.closed);
    this.login = { flags, environment, beforePrompt, signal: this.closed };
    const userInfo = userInfoOf(server);
    this.headers = {
      'User-Agent': 'kubectl-why-pending',
      ...(!cluster['disable-compression'] && { 'Accept-Encoding': 'gzip' }),
      ...(userInfo !== undefined && { Authorization: basicAuthorization(userInfo) }),
      ...impersonationHeaders(user),
    };
  }

  /** Logs in once for all requests, and again when the credential has expired or was rejected. */
  session(): Promise<Session> {
    if (this.current && (this.current.expires ?? Infinity) > Date.now()) return this.current.session;
    const session = obtainCredential(this.target, this.login).then(async (credential) => {
      const ready = await this.openSession(credential);
      const expires = credential.expires && Math.max(credential.expires, Date.now() + LEAST_LIFETIME_MS);
      this.current = { session, ready, expires };
      return ready;
    });
    this.current = { session };
    return session;
  }

  /** Notes a 401. However many requests report the same session, one new login follows. */
  reject(session: Session): void {
    if (this.current?.ready === session) this.current = undefined;
  }

  close(): void {
    this.closer.abort();
    this.route?.options.agent.destroy();
  }

  private async openSession(credential: Credential): Promise<Session> {
    const { server } = this.target;
    const secure: SecureOptions =
      server.protocol === 'https:' ? await secureOptions(this.target, credential, this.login.environment.env) : {};
    this.route ??= await createRoute(server, this.proxy, secure, this.closed);
    const headers = { ...(secure.headers as OutgoingHttpHeaders | undefined), ...this.route.headers, ...this.headers };
    const basic = [secure.auth, userInfoOf(server)].map((userInfo) => userInfo && basicAuthorization(userInfo));
    const secrets = [credential.token, credential.password, server.password, ...basic];
    return {
      options: { ...secure, ...this.route.options, headers },
      prefix: this.route.prefix,
      origin: server.origin,
      redact: (text) =>
        secrets.reduce<string>((safe, secret) => (secret ? safe.replaceAll(secret, '***') : safe), text),
    };
  }
}
