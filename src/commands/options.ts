// From parsed flags to the library's options.
import type { DiagnoseOptions, ForecastDrainOptions, TryManifestsOptions } from '../library/options.js';
import { UsageFailure } from '../model/failure.js';
import { listOf, parseDuration } from '../model/prose.js';
import type { FlagName, ParsedFlags } from './flags.js';

/** Node's timers overflow beyond this. */
const LONGEST_TIMEOUT = 2 ** 31 - 1;

type Given = FlagName | 'names';

const SUBJECTS: readonly Given[] = ['names', 'selector', 'all-namespaces'];
const OTHER_QUESTIONS: readonly Given[] = ['selector', 'node', 'watch', 'filename', 'kustomize'];

/** A flag, what cannot be given with it, and why. */
const CONFLICTS: readonly (readonly [FlagName, readonly Given[], string])[] = [
  ['filename', SUBJECTS, 'It answers for every workload in the file. Repeat -f for each file.'],
  ['kustomize', SUBJECTS, 'It answers for every workload that the folder builds.'],
  ['watch', ['from', 'filename', 'kustomize'], 'It follows a live cluster.'],
  [
    'drain',
    ['names', ...OTHER_QUESTIONS],
    'It answers for every pod on the nodes. Repeat --drain for each node or selector.',
  ],
  ['audit', ['drain', ...OTHER_QUESTIONS], 'It answers for a namespace, for -A, or for the workloads that you name.'],
];

function checkCombination(flags: ParsedFlags, names: readonly string[]): void {
  const has = (given: Given): boolean => (given === 'names' ? names.length > 0 : Boolean(flags[given]));
  const notForTools: Given[] = [...SUBJECTS, ...OTHER_QUESTIONS, 'drain', 'audit', 'save', 'output'];
  if (flags.mcp && (notForTools.some(has) || flags.from?.includes('-'))) {
    const why = 'The assistant asks its questions through the tools, on standard input.';
    throw new UsageFailure('--mcp takes only connection flags, --no-logs, and --from with a file.', why);
  }
  for (const [flag, others, why] of CONFLICTS) {
    const given = others.filter(has).map((other) => (other === 'names' ? other : `--${other}`));
    if (has(flag) && given.length > 0)
      throw new UsageFailure(`--${flag} cannot be combined with ${listOf(given, 3, 'or')}.`, why);
  }
  if (flags['omit-nodes'] && flags.output !== 'json' && flags.output !== 'yaml')
    throw new UsageFailure('--omit-nodes is for JSON and YAML.', 'Add -o json.');
  if (flags['allow-unchecked'] && !(['filename', 'kustomize', 'drain', 'audit'] as const).some(has))
    throw new UsageFailure('--allow-unchecked is for -f, -k, --drain and --audit.', 'Leave it out.');
  if (flags.timeout && !flags.watch)
    throw new UsageFailure('--timeout needs --watch.', 'To limit one request, use --request-timeout.');
}

/** Each function of the library takes the ones that it knows. */
export type CommandOptions = DiagnoseOptions & ForecastDrainOptions & TryManifestsOptions;

function shownBy({ output = 'text', 'omit-nodes': omitsNodes }: ParsedFlags): CommandOptions['shown'] {
  if (output === 'text' || output === 'markdown') return 'summary';
  return omitsNodes ? 'allButNodes' : undefined;
}

export function optionsOf(flags: ParsedFlags, names: readonly string[]): CommandOptions {
  checkCombination(flags, names);
  const { selector, node, from, save, drain: nodes = [], filename: files, kustomize: kustomizations } = flags;
  const question = { names, allNamespaces: flags['all-namespaces'], selector, node, nodes, files, kustomizations };
  const reading = { connection: flags, from, save, noLogs: flags['no-logs'] };
  return { ...question, ...reading, shown: shownBy(flags), outlivesShell: flags.output === 'markdown' };
}

/** Milliseconds, from seconds or a duration such as `1m30s`. Undefined for no limit. */
export function timeoutOf(text = '0'): number | undefined {
  const total = parseDuration(text);
  if (total === undefined)
    throw new UsageFailure(`--timeout ${text} is not a duration.`, 'Write it as 90s, 5m or 1h30m.');
  return total > 0 ? Math.min(Math.ceil(total), LONGEST_TIMEOUT) : undefined;
}
