// Whom to trust, and as whom to appear, on an HTTPS connection.
import { existsSync, readFileSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { isIP } from 'node:net';
import tls from 'node:tls';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { Failure } from '../../model/failure.js';
import { base64, codeOf } from './config-files.js';
import { authorityOf } from './kubeconfig.js';
import { hostOf, type ConnectionTarget, type Credential } from './target.js';

const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

export type SecureOptions = RequestOptions & Pick<tls.ConnectionOptions, 'secureContext'>;

/** The request options that carry trust and identity. client-node is handed only settings that it gets right. */
export async function secureOptions(
  { server, cluster }: ConnectionTarget,
  { token, username, password = '', certificate, key }: Credential,
  env: NodeJS.ProcessEnv,
): Promise<SecureOptions> {
  const authority = authorityOf(cluster);
  const skipTLSVerify = cluster['insecure-skip-tls-verify'] ?? false;
  if (authority && skipTLSVerify)
    throw new Failure('Both a certificate authority and insecure-skip-tls-verify are set.', 'Keep one of them.');
  if (token !== undefined && /[^\t\x20-\x7e]/.test(token))
    throw new Failure('The token holds a line break or another character that no token has.', 'Copy it again.');
  const config = new KubeConfig();
  const caData = skipTLSVerify ? undefined : base64(authority ?? systemAuthorities(env));
  config.loadFromClusterAndUser(
    { name: 'cluster', server: server.origin, caData, skipTLSVerify },
    { name: 'user', token, username, password, certData: base64(certificate), keyData: base64(key) },
  );
  const options: RequestOptions = { rejectUnauthorized: true };
  await config.applyToHTTPSOptions(options);
  const { ca, key: privateKey, ...rest } = options;
  const name = cluster['tls-server-name'] ?? hostOf(server);
  const handshake: tls.ConnectionOptions = {
    secureContext: createContext({ ca, cert: options.cert, key: privateKey }),
    servername: isIP(name) ? '' : name,
    // Behind a proxy, Node would check an IP address's certificate against the wrong name.
    checkServerIdentity: (_host, presented) => tls.checkServerIdentity(name, presented),
  };
  return { ...rest, ...handshake };
}

/** Made once, not for each connection. As in Go, a trusted certificate need not be a root. */
function createContext(pems: tls.SecureContextOptions): tls.SecureContext {
  try {
    return tls.createSecureContext({ ...pems, allowPartialTrustChain: true });
  } catch (error) {
    const problem = `The client certificate and key cannot be used (${codeOf(error) ?? 'unknown error'}).`;
    throw new Failure(problem, 'Check that both are PEM, and that they belong together.');
  }
}

/** kubectl trusts what the system trusts. Node has a list of its own, and can read the system's store from 22.15. */
function systemAuthorities(env: NodeJS.ProcessEnv): string {
  const { getCACertificates } = tls as { getCACertificates?: (store: 'system') => string[] };
  const exists = (file: string | undefined): file is string => file !== undefined && existsSync(file);
  const files = [[env.SSL_CERT_FILE, ...SYSTEM_BUNDLES].find(exists), env.NODE_EXTRA_CA_CERTS].filter(exists);
  const bundles = files.map((file) => readFileSync(file, 'utf8'));
  return [...bundles, ...(getCACertificates?.('system') ?? []), ...tls.rootCertificates].join('\n');
}
