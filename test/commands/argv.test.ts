import { expect, test } from '@jest/globals';
import { toOclifArgv } from '../../src/commands/arguments.js';
import { FLAG_NAMES, FLAGS } from '../../src/commands/flags.js';
import { timeoutOf } from '../../src/commands/why-pending.js';

test.each([
  ['web -n shop', '--namespace shop -- web'],
  ['-nshop -ojson -l=a=b', '--namespace shop --output json --selector a=b --'],
  ['-Aw', '--all-namespaces --watch --'],
  ['-wn shop', '--watch --namespace shop --'],
  ['-n a -n b', '--namespace b --'],
  ['-n a --namespace=', '--'],
  ['--from a --from=b web', '--from a --from b -- web'],
  ['-f - --watch=false', '--filename - --'],
  ['--insecure-skip-tls-verify=false', '--no-insecure-skip-tls-verify --'],
  ['-v web', '--verbose -- web'],
  ['-v=6 web', '--verbose -- web'],
  ['-v 6 web', '--verbose -- web'],
  ['-v6 web', '--verbose -- web'],
  ['--v=0 web', '-- web'],
  ['-- -A', '-- -A'],
])('%s means %s', (typed, meant) => {
  expect(toOclifArgv(typed.split(' ')).join(' ')).toBe(meant);
});

test.each(['drain', 'filename', 'kustomize', 'from'])('an empty --%s is refused, and not taken for no flag', (flag) => {
  expect(() => toOclifArgv([`--${flag}`, ''])).toThrow(`--${flag} needs a value.`);
  expect(() => toOclifArgv([`--${flag}=`])).toThrow(`--${flag} needs a value.`);
});

test.each([
  ['90', 90_000],
  ['1h30m', 5_400_000],
  ['1.5s', 1500],
  ['500ms', 500],
  ['0', undefined],
])('--timeout %s', (text, milliseconds) => {
  expect(timeoutOf(text)).toBe(milliseconds);
});

test('the flags stay as published', () => {
  const spelled = FLAG_NAMES.map((name) => {
    const { char, type, multiple, options } = FLAGS[name];
    const value = type === 'option' && (options?.join('|') ?? 'VALUE');
    return [char && `-${char},`, `--${name}`, value, multiple && '...'].filter(Boolean).join(' ');
  });
  expect(spelled).toMatchSnapshot();
});
