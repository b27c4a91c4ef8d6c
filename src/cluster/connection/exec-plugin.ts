import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import * as v from 'valibot';
import { Failure } from '../../model/failure.js';
import type { Credential } from './login.js';
import { codeOf, readPem, yamlDocuments } from './files.js';
import { allowedProgram, type PluginPolicy } from './kuberc.js';
import { EXEC_CREDENTIAL, type ClusterEntry, type ExecEntry } from './schema.js';

const API_VERSIONS = ['client.authentication.k8s.io/v1', 'client.authentication.k8s.io/v1beta1'];
const CLUSTER_EXTENSION = 'client.authentication.k8s.io/exec';

interface Invocation {
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  policy: PluginPolicy | undefined;
  hasTerminal: boolean;
}

/** Runs a credential plugin. With a terminal, its stderr is the user's, and so is its stdin when it may prompt. */
export async function runExecPlugin(
  exec: ExecEntry,
  cluster: ClusterEntry,
  { env, signal, policy, hasTerminal }: Invocation,
): Promise<Credential> {
  const { command, apiVersion } = exec;
  if (!command || !apiVersion || !API_VERSIONS.includes(apiVersion)) {
    throw new Failure(
      `The kubeconfig's exec section needs a command, and the apiVersion ${API_VERSIONS.join(' or ')}.`,
      "Write the kubeconfig again with your provider's current tool.",
    );
  }
  const program = await allowedProgram(command, policy, env);
  if (!program) throw cannotStart(command, existsSync(command) ? 'EACCES' : 'ENOENT', exec.installHint);
  const interactive = mayPrompt(exec, command, hasTerminal && isatty(0));
  const spec = { cluster: exec.provideClusterInfo ? describeCluster(cluster) : undefined, interactive };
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

function mayPrompt({ interactiveMode }: ExecEntry, command: string, hasKeyboard: boolean): boolean {
  if (interactiveMode === 'Always' && !hasKeyboard) {
    throw new Failure(`The credential plugin ${command} must prompt, but stdin is no terminal.`, 'Run in a terminal.');
  }
  return interactiveMode !== 'Never' && hasKeyboard;
}

function describeCluster(cluster: ClusterEntry): object {
  const authority = readPem('CA file', cluster['certificate-authority'], cluster['certificate-authority-data']);
  return {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    ...(cluster['insecure-skip-tls-verify'] && { 'insecure-skip-tls-verify': true }),
    'certificate-authority-data': authority && Buffer.from(authority).toString('base64'),
    'proxy-url': cluster['proxy-url'],
    ...(cluster['disable-compression'] && { 'disable-compression': true }),
    config: cluster.extensions?.find(({ name }) => name === CLUSTER_EXTENSION)?.extension ?? null,
  };
}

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
  const parsed = v.safeParse(EXEC_CREDENTIAL, yamlDocuments(output, unusable)[0]);
  const status = parsed.success && parsed.output.apiVersion === apiVersion ? parsed.output.status : {};
  const { token, clientCertificateData: certificate, clientKeyData: key, expirationTimestamp } = status;
  if (!token && !(certificate && key)) throw unusable();
  return { token, certificate, key, expires: new Date(expirationTimestamp ?? '').getTime() || undefined };
}
