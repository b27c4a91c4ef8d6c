// Which credential plugins may run. kubectl holds only its own requests to that policy, so it is applied here too.
import { existsSync } from 'node:fs';
import path from 'node:path';
import * as v from 'valibot';
import { Failure, UsageFailure } from '../../model/failure.js';
import { faultOf, kubeFolder, listOfObjects, parsed, readText, textFields, yamlDocuments } from './kubeconfig.js';

const PREFERENCE = v.object({
  apiVersion: v.pipe(v.string(), v.startsWith('kubectl.config.k8s.io/')),
  kind: v.literal('Preference'),
});

const KUBERC_POLICY = v.object({
  ...textFields('credentialPluginPolicy'),
  // `name` is the older spelling of `command`.
  credentialPluginAllowlist: listOfObjects(textFields('command', 'name')),
});

interface PluginPolicy {
  file: string;
  type: 'DenyAll' | 'Allowlist';
  /** The commands that may run. */
  allowed: readonly string[];
}

function policyIn(file: string, text: string): PluginPolicy | undefined {
  const invalid = faultOf('kuberc', file);
  const documents = yamlDocuments(text, invalid).filter((document) => document !== null);
  if (documents.length === 0) return undefined;
  const preference = documents.find((document) => v.is(PREFERENCE, document));
  if (!preference) throw invalid('has no Preference of kubectl.config.k8s.io');
  const policy = parsed(KUBERC_POLICY, preference, invalid);
  const { credentialPluginPolicy: type = 'AllowAll', credentialPluginAllowlist: list } = policy;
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
export async function allowedProgram(command: string, env: NodeJS.ProcessEnv, policy?: PluginPolicy) {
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
