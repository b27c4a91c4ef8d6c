import type { DrainTarget, Query } from '../diagnose/query.js';
import { parseSelector } from '../diagnose/selector.js';
import { parseTargets } from '../diagnose/targets.js';
import { UsageFailure } from '../model/failure.js';
import type { ParsedFlags } from './flags.js';

/** The flags that pick the cluster or the identity, and so belong in a fix's commands. Never a token or a password. */
const PASSED_ON = [
  'kubeconfig',
  'context',
  'cluster',
  'user',
  'kuberc',
  'server',
  'proxy-url',
  'certificate-authority',
  'client-certificate',
  'client-key',
  'insecure-skip-tls-verify',
  'tls-server-name',
  'as',
  'as-uid',
  'as-group',
  'as-user-extra',
] as const;

const MILLISECONDS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const DURATION_PART = /(\d+(?:\.\d+)?)(ms|s|m|h)/g;
/** Node's timers overflow beyond this. */
const LONGEST_TIMEOUT = 2 ** 31 - 1;

const withoutPassword = (url: string): string => url.replace(/^([a-z]+:\/\/)?[^/]*@/i, '$1');

function connectionArgs(flags: ParsedFlags): string[] {
  return PASSED_ON.flatMap((name) =>
    [flags[name]].flat().flatMap((value) => {
      if (value === undefined) return [];
      if (typeof value === 'boolean') return `--${name}=${String(value)}`;
      return [`--${name}`, name === 'server' || name === 'proxy-url' ? withoutPassword(value) : value];
    }),
  );
}

function checkCombination(flags: ParsedFlags, named: boolean): void {
  const { filename = [], kustomize = [], from = [], watch, selector, timeout, namespace = 'default' } = flags;
  const everywhere = flags['all-namespaces'];
  const refusals: [unknown, string, string][] = [
    [named && everywhere, 'A name cannot be looked up with -A.', 'Give its namespace with -n.'],
    [named && selector, 'Names and --selector cannot be combined.', 'Give one or the other.'],
    [
      filename.length > 0 && (named || selector !== undefined || everywhere),
      '-f cannot be combined with names, --selector or -A.',
      'It answers for every workload in the file. Repeat -f for each file.',
    ],
    [
      kustomize.length > 0 && (named || selector !== undefined || everywhere),
      '-k cannot be combined with names, --selector or -A.',
      'It answers for every workload that the folder builds.',
    ],
    [watch && from.length + filename.length > 0, '--watch follows a live cluster.', 'Leave out --from and -f.'],
    [watch && kustomize.length > 0, '--watch follows a live cluster.', 'Leave out -k.'],
    [
      flags.drain && [named, watch, filename[0], kustomize[0], selector, flags.node].some(Boolean),
      '--drain cannot be combined with names, --selector, --node, --watch, -f or -k.',
      'It answers for every pod on the nodes. Repeat --drain for each node or selector.',
    ],
    [flags.drain?.some((text) => !text.trim()), '--drain needs a node or a selector.', 'Try --drain pool=old.'],
    [
      flags['omit-nodes'] && flags.output !== 'json' && flags.output !== 'yaml',
      '--omit-nodes is for JSON and YAML.',
      'Add -o json.',
    ],
    [timeout !== undefined && !watch, '--timeout needs --watch.', 'To limit one request, use --request-timeout.'],
    [
      [...filename, ...from].filter((path) => path === '-').length > 1,
      'Standard input can be read only once.',
      'Give a file in place of one "-".',
    ],
    [flags.save === '-', '--save needs a file: the report goes to standard output.', 'Try --save cluster.json.'],
    [
      !/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(namespace),
      `"${namespace}" is not a valid namespace.`,
      'It has only lower-case letters, digits and dashes.',
    ],
  ];
  const refusal = refusals.find(([applies]) => applies);
  if (refusal) throw new UsageFailure(refusal[1], refusal[2]);
}

const nodeNameOf = (text: string): string => text.replace(/^(no|nodes?)\//, '');

/** No node's name has any of these signs. */
const drainTargetOf = (text: string): DrainTarget =>
  (/[=!(<>]/.test(text) ? parseSelector(text, '--drain') : undefined) ?? nodeNameOf(text.trim());

function shownBy({ output = 'text', 'omit-nodes': omitsNodes }: ParsedFlags): Query['shown'] {
  if (output === 'text' || output === 'markdown') return 'summary';
  return omitsNodes ? 'allButNodes' : undefined;
}

export function queryOf(flags: ParsedFlags, names: readonly string[]): Query {
  checkCombination(flags, names.length > 0);
  return {
    targets: parseTargets(names),
    allNamespaces: flags['all-namespaces'],
    selector: parseSelector(flags.selector),
    node: flags.node && nodeNameOf(flags.node),
    drain: (flags.drain ?? []).map(drainTargetOf),
    manifests: flags.filename ?? [],
    kustomizations: flags.kustomize ?? [],
    dumps: flags.from ?? [],
    save: flags.save,
    connection: flags,
    spelling: { connectionArgs: connectionArgs(flags) },
    shown: shownBy(flags),
  };
}

/** Milliseconds, from seconds or a duration such as `1m30s`. Undefined for no limit. */
export function timeoutOf(text = '0'): number | undefined {
  const duration = /^\d+$/.test(text) ? `${text}s` : text;
  if (duration.replace(DURATION_PART, '') !== '') {
    throw new UsageFailure(`--timeout ${text} is not a duration.`, 'Write it as 90s, 5m or 1h30m.');
  }
  const parts = [...duration.matchAll(DURATION_PART)];
  const total = parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (MILLISECONDS[unit] ?? 0), 0);
  return total > 0 ? Math.min(Math.ceil(total), LONGEST_TIMEOUT) : undefined;
}
