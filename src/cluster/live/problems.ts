import { Failure } from '../../model/failure.js';
import { codeOf } from '../connection/files.js';
import type { Connection } from '../connection/index.js';

/** Why one request gave no whole answer. The message is safe to show. */
export class RequestProblem extends Error {}

/** No answer, or only a part of one. */
export class NetworkProblem extends RequestProblem {
  constructor(
    message: string,
    readonly code?: string,
  ) {
    super(message);
  }
}

export class TimeoutProblem extends RequestProblem {}

/** The body arrived, but is not what was asked for. */
export class BodyProblem extends RequestProblem {}

export interface ErrorResponse {
  status: number;
  /** An HTML page comes from something in front of the API server, and says nothing about objects or rights. */
  isPage?: boolean;
  /** The object that the server says it is about. */
  name?: string;
  retryAfterMs?: number;
}

export class StatusProblem extends RequestProblem {
  constructor(
    message: string,
    readonly refusal: ErrorResponse,
  ) {
    super(message);
  }
}

export const hasStatus = (error: unknown, status: number): error is StatusProblem =>
  error instanceof StatusProblem && error.refusal.status === status && !error.refusal.isPage;

export const PROXY_REFUSED = 'PROXY_REFUSED';
export const REDIRECTED = 'REDIRECTED';

const NETWORK_REASONS: Readonly<Record<string, string>> = {
  ECONNREFUSED: 'the connection was refused',
  ECONNRESET: 'the connection was reset',
  EPIPE: 'the connection was reset',
  ENOTFOUND: 'the name does not resolve',
  EAI_AGAIN: 'the name could not be looked up',
  EHOSTUNREACH: 'there is no route to the host',
  ENETUNREACH: 'there is no route to the network',
  ETIMEDOUT: 'the connection timed out',
  EPROTO: 'the TLS handshake failed',
};

export function networkProblem(error: Error): NetworkProblem {
  const code = codeOf(error);
  // OpenSSL's own errors are a dump of its stack.
  const fallback = code?.startsWith('ERR_SSL_') ? `the TLS handshake failed (${code})` : error.message;
  return new NetworkProblem(NETWORK_REASONS[code ?? ''] ?? fallback, code);
}

const isClientCertificateCode = (code = ''): boolean => /ALERT_.*(CERTIFICATE|UNKNOWN_CA)/.test(code);
const isServerCertificateCode = (code = ''): boolean => /CERT|UNABLE_TO_|INVALID_(CA|PURPOSE)/.test(code);
const isTlsCode = (code = ''): boolean => isServerCertificateCode(code) || /^(ERR_SSL_|EPROTO$)/.test(code);

const PASSING_STATUSES = [410, 429, 500, 502, 503, 504];

/** A server that has never answered gets no second try at its address: a wrong one should be reported at once. */
export function isWorthRetrying(problem: RequestProblem, hasAnswered: boolean): boolean {
  if (problem instanceof StatusProblem) return PASSING_STATUSES.includes(problem.refusal.status);
  if (!(problem instanceof NetworkProblem)) return problem instanceof BodyProblem;
  if (problem.code === REDIRECTED) return false;
  return hasAnswered ? !isTlsCode(problem.code) : ['ECONNRESET', 'EPIPE', 'EAI_AGAIN'].includes(problem.code ?? '');
}

function describeServer({ target, proxy }: Connection): string {
  const context = target.context === undefined ? '' : ` (context ${target.context})`;
  return `${target.server.origin}${context}${proxy ? ` through the proxy ${proxy.host}` : ''}`;
}

export function unreachable(connection: Connection, problem: RequestProblem): Failure {
  return new Failure(`Cannot reach ${describeServer(connection)}: ${problem.message}.`, nextStepFor(problem));
}

function nextStepFor(problem: RequestProblem): string {
  if (!(problem instanceof NetworkProblem)) return 'Check your network or VPN, or allow more with --request-timeout.';
  const { code } = problem;
  if (code === PROXY_REFUSED) return "Check the proxy's address and password, or exempt the server with NO_PROXY.";
  if (code === REDIRECTED) return "Log in there, or give the API server's own address with --server.";
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') return 'Use a name that it is valid for, or pass --tls-server-name.';
  if (isClientCertificateCode(code)) return 'The client certificate was not accepted: get a new one.';
  if (isServerCertificateCode(code)) return "Check the kubeconfig's certificate authority, or fetch the file again.";
  if (isTlsCode(code)) return 'Check that the address is that of an API server, and that it speaks HTTPS.';
  return 'Check your network or VPN, and that this is the cluster you mean.';
}

export function unauthorized(connection: Connection): Failure {
  const plain = connection.target.server.protocol === 'http:';
  return new Failure(
    `${describeServer(connection)} rejected the credentials: they are missing, wrong or expired.`,
    plain ? 'Credentials are sent only over HTTPS: use an https address.' : 'Log in to the cluster again, then retry.',
  );
}
