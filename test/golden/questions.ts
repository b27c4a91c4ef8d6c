// Every fixture with the question to ask of it. Each row of questions.tsv is a name and the command's arguments.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { audit, diagnose, forecastDrain, tryManifests } from '../../src/library/index.js';

export const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

const [text, texts] = [{ type: 'string' }, { type: 'string', multiple: true }];
const FLAGS = {
  namespace: { ...text, short: 'n' },
  selector: { ...text, short: 'l' },
  filename: { ...texts, short: 'f' },
  audit: { type: 'boolean' },
  all: { type: 'boolean', short: 'A' },
  ...{ from: texts, drain: texts, node: text, context: text, cluster: text, user: text },
};

function optionsOf(args) {
  const { values, positionals: names } = parseArgs({ args, options: FLAGS, allowPositionals: true });
  const { from, filename, drain, audit, all, selector, node, ...connection } = values;
  const [files, nodes] = [filename?.map(pathOf), drain?.flatMap((list) => list.split(','))];
  return { names, from: from.map(pathOf), files, nodes, audit, allNamespaces: all, selector, node, connection };
}

export const QUESTIONS = readFileSync(pathOf('questions.tsv'), 'utf8')
  .trimEnd()
  .split('\n')
  .map((row) => row.split('\t'))
  .map(([name, args]) => ({ name, options: optionsOf(args.split(' ')) }));

export const ask = (options) =>
  (options.audit ? audit : options.nodes ? forecastDrain : options.files ? tryManifests : diagnose)(options);
