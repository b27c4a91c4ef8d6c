// Projects that depend on an installed copy of the package.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../scripts/lib/paths.js';
import { outputOf, run } from '../support/run.js';

const NAME = 'kubectl-why-pending';

const BOT = `
import { diagnose, exitCodeOf, render, type Report } from '${NAME}';

export async function ask(kubeconfig: string): Promise<[number, string]> {
  const signal = new AbortController().signal;
  const report: Report = await diagnose({ names: ['checkout'], connection: { kubeconfig, namespace: 'shop' }, signal });
  // @ts-expect-error The types are not any.
  report.pods[0]?.verdict satisfies number;
  return [exitCodeOf(report), render(report, { format: 'markdown' })];
}`;

const FILES = {
  'package.json': JSON.stringify({
    name: 'ops',
    version: '9.9.9',
    dependencies: { [NAME]: '*' },
    oclif: { bin: 'ops', plugins: [NAME], topicSeparator: ' ' },
  }),
  'ops.cjs': `require('@oclif/core').execute({ dir: __dirname });`,
  'bot.mts': BOT,
  'bot.cts': BOT,
  'ask.mjs': `
    const bots = await Promise.all([import('./bot.mjs'), import('./bot.cjs')]);
    console.log(JSON.stringify(await Promise.all(bots.map(({ ask }) => ask(process.argv[2])))));`,
  'tsconfig.json': JSON.stringify({
    compilerOptions: { strict: true, module: 'node16', lib: ['es2022', 'webworker'], types: [] },
  }),
};

/** An oclif CLI, and a program in ES modules and in CommonJS. They have none of this project's tools or types. */
export function consumersOf(prefix) {
  const cwd = join(prefix, 'consumer');
  mkdirSync(join(cwd, 'node_modules/@oclif'), { recursive: true });
  symlinkSync(join(prefix, 'lib/node_modules', NAME), join(cwd, 'node_modules', NAME));
  symlinkSync(join(ROOT, 'node_modules/@oclif/core'), join(cwd, 'node_modules/@oclif/core'));
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(cwd, name), text);
  const node = (...args) => run(process.execPath, args, { cwd, env: { HOME: cwd } });
  return {
    oclifCli: (...args) => node('ops.cjs', ...args),
    async askLibrary(kubeconfig) {
      await outputOf(node(join(ROOT, 'node_modules/typescript/bin/tsc')));
      return JSON.parse(await outputOf(node('ask.mjs', kubeconfig)));
    },
  };
}
