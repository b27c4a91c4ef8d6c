// From the words of the command line to the library's options.
import type { DiagnoseOptions, ForecastDrainOptions, TryManifestsOptions } from '../library/options.js';
import { UsageFailure } from '../model/failure.js';
import { nearNames } from '../model/near-names.js';
import { listOf, parseDuration } from '../model/prose.js';
import { FORMATS } from '../render/formats.js';
import { FLAG_NAMES, FLAGS, flagSpelled, type FlagName, type ParsedFlags } from './flags.js';

const TRUE = /^(1|t|true)$/i;
const FALSE = /^(0|f|false)$/i;
const LOG_LEVEL = /^\d+$/;
/** Without one of these, another question is answered, so a script's unset variable could pass for an all-clear. */
const NEVER_EMPTY: readonly FlagName[] = ['drain', 'filename', 'kustomize', 'from'];

function unknownFlag(spelling: string): UsageFailure {
  const [near] = nearNames(spelling.replace(/^-+/, ''), FLAG_NAMES);
  const nextStep = near ? `Did you mean --${near}?` : 'See: kubectl why-pending --help';
  return new UsageFailure(`There is no flag ${spelling}.`, nextStep);
}

function switchWords(name: FlagName, value = 'true'): string[] {
  const isOn = name === 'verbose' && LOG_LEVEL.test(value) ? Number(value) > 0 : TRUE.test(value);
  if (isOn) return [`--${name}`];
  if (!FALSE.test(value)) throw new UsageFailure(`--${name} takes true or false, not "${value}".`);
  return name === 'insecure-skip-tls-verify' ? [`--no-${name}`] : [];
}

/** Takes one flag off the front of `rest`, with its value. What is left of a cluster such as `-Aw` goes back. */
function takeFlag(word: string, rest: string[]): { name: FlagName; words: string[] } {
  const isLong = word.startsWith('--');
  const spelling = isLong ? word.replace(/=.*/s, '') : word.slice(0, 2);
  const name = flagSpelled(spelling === '--v' ? '-v' : spelling);
  if (!name) throw unknownFlag(spelling);
  const tail = word.slice(spelling.length);
  const attached = tail === '' ? undefined : tail.replace(/^=/, '');

  if (FLAGS[name].type === 'option') {
    const value = attached ?? rest.shift();
    if (value === undefined || flagSpelled(value) || (value === '' && NEVER_EMPTY.includes(name)))
      throw new UsageFailure(`--${name} needs a value.`);
    if (name === 'output' && value && !FORMATS.some((format) => format === value))
      throw new UsageFailure(`There is no output format ${value}.`, `Use ${listOf(FORMATS, Infinity, 'or')}.`);
    // kubectl reads an empty value as "not given".
    return { name, words: value === '' ? [] : [`--${name}`, value] };
  }
  if (name === 'verbose' && LOG_LEVEL.test(attached ?? rest[0] ?? '')) {
    return { name, words: switchWords(name, attached ?? rest.shift()) };
  }
  if (tail.startsWith('=')) return { name, words: switchWords(name, attached) };
  if (tail) rest.unshift(`-${tail}`);
  return { name, words: switchWords(name) };
}

/**
 * Rewrites what kubectl takes and oclif does not: `--watch=false`, `-v=6`, and a flag given twice, where the last wins.
 * An unknown flag is refused here because oclif would print its value, which may be a token.
 */
export function toOclifArgv(argv: readonly string[]): string[] {
  const rest = [...argv];
  const flags = new Map<FlagName, string[]>();
  const names: string[] = [];
  for (let word = rest.shift(); word !== undefined && word !== '--'; word = rest.shift()) {
    if (!/^-./.test(word)) {
      names.push(word);
      continue;
    }
    const { name, words } = takeFlag(word, rest);
    const flag = FLAGS[name];
    flags.set(name, flag.type === 'option' && flag.multiple ? [...(flags.get(name) ?? []), ...words] : words);
  }
  return [...[...flags.values()].flat(), '--', ...names, ...rest];
}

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
