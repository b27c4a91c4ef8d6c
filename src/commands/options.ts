import type { DiagnoseOptions, ForecastDrainOptions, TryManifestsOptions } from '../library/options.js';
import { UsageFailure } from '../model/failure.js';
import type { ParsedFlags } from './flags.js';

const MILLISECONDS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const DURATION_PART = /(\d+(?:\.\d+)?)(ms|s|m|h)/g;
/** Node's timers overflow beyond this. */
const LONGEST_TIMEOUT = 2 ** 31 - 1;

function checkCombination(flags: ParsedFlags, named: boolean): void {
  const { filename = [], kustomize = [], from = [], watch, selector, timeout } = flags;
  const everywhere = flags['all-namespaces'];
  const refusals: [unknown, string, string][] = [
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
    [
      flags['omit-nodes'] && flags.output !== 'json' && flags.output !== 'yaml',
      '--omit-nodes is for JSON and YAML.',
      'Add -o json.',
    ],
    [timeout !== undefined && !watch, '--timeout needs --watch.', 'To limit one request, use --request-timeout.'],
  ];
  const refusal = refusals.find(([applies]) => applies);
  if (refusal) throw new UsageFailure(refusal[1], refusal[2]);
}

/** Each function of the library takes the ones that it knows. */
export type CommandOptions = DiagnoseOptions & ForecastDrainOptions & TryManifestsOptions;

function shownBy({ output = 'text', 'omit-nodes': omitsNodes }: ParsedFlags): CommandOptions['shown'] {
  if (output === 'text' || output === 'markdown') return 'summary';
  return omitsNodes ? 'allButNodes' : undefined;
}

export function optionsOf(flags: ParsedFlags, names: readonly string[]): CommandOptions {
  checkCombination(flags, names.length > 0);
  const { selector, node, from, save, drain: nodes = [], filename: files, kustomize: kustomizations } = flags;
  const allNamespaces = flags['all-namespaces'];
  return {
    names,
    allNamespaces,
    selector,
    node,
    nodes,
    files,
    kustomizations,
    from,
    save,
    connection: flags,
    shown: shownBy(flags),
    outlivesShell: flags.output === 'markdown',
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
