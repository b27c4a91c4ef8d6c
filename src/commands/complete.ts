import { Parser } from '@oclif/core';
import type { Completable } from '../diagnose/index.js';
import { kindNamed } from '../diagnose/query.js';
import { diagnosisQuery } from '../library/queries.js';
import { FORMATS } from '../render/formats.js';
import { safeLine } from '../render/safe-text.js';
import { toOclifArgv } from './arguments.js';
import { FLAG_NAMES, FLAGS, flagSpelled, type FlagName } from './flags.js';

/** The last line tells kubectl's completion whether to offer file names as well. */
const WITH_FILES = ':0';
const WITHOUT_FILES = ':4';
const TIME_LIMIT_MS = 4000;

async function namesOf(kind: Completable, typed: readonly string[]): Promise<string[]> {
  const { flags } = await Parser.parse(toOclifArgv(typed), { flags: FLAGS, strict: false });
  // Standard input is the user's keyboard.
  if (flags.from?.includes('-')) return [];
  const { candidates } = await import('../diagnose/index.js');
  const { from, 'all-namespaces': allNamespaces, selector } = flags;
  const query = diagnosisQuery({ connection: flags, from, allNamespaces, selector });
  return candidates(kind, query, { stdin: () => process.stdin, signal: AbortSignal.timeout(TIME_LIMIT_MS) });
}

async function valuesOf(flag: FlagName, typed: readonly string[]): Promise<readonly string[]> {
  if (flag === 'output') return FORMATS;
  if (flag === 'namespace') return namesOf('Namespace', typed);
  return flag === 'node' || flag === 'drain' ? namesOf('Node', typed) : [];
}

async function targetsFor(partial: string, typed: readonly string[]): Promise<string[]> {
  const type = partial.slice(0, partial.indexOf('/') + 1);
  const kind = type ? kindNamed(type.slice(0, -1)) : 'Pod';
  const names = kind ? await namesOf(kind, typed) : [];
  return names.map((name) => type + name).filter((target) => !typed.includes(target));
}

async function choicesFor(words: readonly string[]): Promise<string[]> {
  const typed = words.slice(0, -1);
  const last = words.at(-1) ?? '';
  const [, spelling, attached] = /^(-[^=]+)=(.*)$/s.exec(last) ?? [];
  const flag = flagSpelled(spelling ?? typed.at(-1) ?? '');
  const partial = attached ?? last;
  const offer = (choices: readonly string[]): string[] => [
    ...choices.filter((choice) => choice.startsWith(partial)),
    WITHOUT_FILES,
  ];
  const definition = flag && FLAGS[flag];
  if (flag && definition?.type === 'option') {
    if (definition.helpValue === 'FILE' || definition.helpValue === 'PATH') return [WITH_FILES];
    return offer((await valuesOf(flag, spelling ? typed : typed.slice(0, -1))).map(safeLine));
  }
  if (!last.startsWith('-')) return offer((await targetsFor(last, typed)).map(safeLine));
  return offer(FLAG_NAMES.flatMap((name) => (FLAGS[name].hidden ? [] : `--${name}\t${FLAGS[name].summary ?? ''}`)));
}

/** Candidates for the last word, one a line. An error would garble the prompt, so it gives none. */
export async function complete(words: readonly string[]): Promise<string> {
  const lines = await choicesFor(words).catch(() => [WITHOUT_FILES]);
  return `${lines.join('\n')}\n`;
}
