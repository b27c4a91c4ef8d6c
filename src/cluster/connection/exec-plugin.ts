// Runs the kubeconfig's credential plugin. kubectl holds only its own requests to the policy in kuberc, so that is
// applied here too.
import { existsSync } from 'node:fs';
import path from 'node:path';
import * as v from 'valibot';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { Failure, UsageFailure } from '../../model/failure.js';
import {
  codeOf,
  EXEC_CREDENTIAL,
  kubeFolder,
  KUBERC_POLICY,
  readPem,
  readText,
  yamlDocuments,
  type ClusterEntry,
  type ExecEntry,
} from './kubeconfig.js';
import type { Credential } from './target.js';

const PREFERENCE = v.object({
  apiVersion: v.pipe(v.string(), v.startsWith('kubectl.config.k8s.io/')),
  kind: v.literal('Preference'),
});

interface PluginPolicy {
  file: string;
  type: 'DenyAll' | 'Allowlist';
  /** The commands that may run. */
  allowed: readonly string[];
}

function policyIn(file: string, text: string): PluginPolicy | undefined {
  const invalid = (why: string): Failure => new Failure(`The kuberc ${file} ${why}.`, 'Mend the file.');
  const documents = yamlDocuments(text, invalid).filter((document) => document !== null);
  if (documents.length === 0) return undefined;
  const preference = documents.find((document) => v.is(PREFERENCE, document));
  if (!preference) throw invalid('has no Preference of kubectl.config.k8s.io');
  const parsed = v.safeParse(KUBERC_POLICY, preference);
  if (!parsed.success) throw invalid(`has the wrong type of value at ${v.getDotPath(parsed.issues[0]) ?? 'its top'}`);
  const { credentialPluginPolicy: type = 'AllowAll', credentialPluginAllowlist: list } = parsed.output;
  if (type !== 'AllowAll' && type !== 'DenyAll' && type !== 'Allowlist')
    throw invalid(`has the credentialPluginPolicy "${type}", which is none of AllowAll, DenyAll and Allowlist`);
  if (list && type !== 'Allowlist') throw invalid(`has a credentialPluginAllowlist, but the policy ${type}`);
  if (!list?.length && type === 'Allowlist')
    throw invalid('has the policy Allowlist, but no credentialPluginAllowlist');
  const allowed = (list ?? []).map(({ name, command = name }, i) => {
    if (command && (name ?? command) === command && path.normalize(command) === command) return command;
    throw invalid(`needs one command, without "./" or "//", in entry ${i + 1} of credentialPluginAllowlist`);
  });
  return type === 'AllowAll' ? undefined : { file, type, allowed };
}

/** Undefined if every credential plugin may run. */
export function loadPluginPolicy(flag: string | undefined, env: NodeJS.ProcessEnv): PluginPolicy | undefined {
  if (env.KUBERC === 'off' && flag) throw new UsageFailure('--kuberc cannot be combined with KUBERC=off.');
  if (env.KUBERC === 'off' || env.KUBECTL_KUBERC?.toLowerCase() === 'false') return undefined;
  const named = [flag, env.KUBERC].find(Boolean);
  if (named) return policyIn(named, readText('kuberc', named));
  const file = path.join(kubeFolder(env), 'kuberc');
  const text = existsSync(file) ? readText('kuberc', file) : '';
  // kubectl goes on past a broken default file. Here one that was meant to set a policy stops the plugin.
  return text.includes('credentialPlugin') ? policyIn(file, text) : undefined;
}

/** The program to start for `command`: found on the user's PATH, whatever PATH the kubeconfig gives the plugin. */
async function allowedProgram(
  command: string,
  policy: PluginPolicy | undefined,
  env: NodeJS.ProcessEnv,
): Promise<string | undefined> {
  const { default: which } = await import('which');
  // As with kubectl, a program that only a relative part of PATH leads to is not found.
  const find = (name: string): string | undefined =>
    [which.sync(name, { path: env.PATH, nothrow: true }) ?? ''].find((found) => path.isAbsolute(found));
  const program = find(command);
  const isAllowed = (entry: string): boolean => entry === command || (program !== undefined && find(entry) === program);
  if (!policy || policy.allowed.some(isAllowed)) return program;
  throw new Failure(
    `The credential plugin ${command} is not allowed: ${policy.file} sets credentialPluginPolicy to ${policy.type}.`,
    `If you trust it, name it in credentialPluginAllowlist${policy.type === 'DenyAll' ? ', under the policy Allowlist' : ''}.`,
  );
}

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
