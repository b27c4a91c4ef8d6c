import { UsageFailure } from '../model/failure.js';
import { listOf, nearNames } from '../model/prose.js';
import { FORMATS } from '../render/formats.js';
import { FLAG_NAMES, FLAGS, flagSpelled, type FlagName } from './flags.js';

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
