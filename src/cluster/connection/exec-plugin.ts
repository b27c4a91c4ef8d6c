// Runs the kubeconfig's credential plugin.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { Failure } from '../../model/failure.js';
import { textAt, valueAt } from '../../model/kube/values.js';
import { base64, codeOf, yamlDocuments } from './config-files.js';
import { authorityOf, type ClusterEntry, type ExecEntry } from './kubeconfig.js';
import { allowedProgram, loadPluginPolicy } from './kuberc.js';
import type { Credential, Login } from './target.js';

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
