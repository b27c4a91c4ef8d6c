import { dirname } from 'node:path';
import { Command, Config } from '@oclif/core';
import manifest from '../../package.json' with { type: 'json' };
import { EXIT, exitCodeOf } from '../library/exit-codes.js';
import type { DiagnoseOptions, ForecastDrainOptions, TryManifestsOptions } from '../library/options.js';
import { UsageFailure, type Failure } from '../model/failure.js';
import { listOf, parseDuration } from '../model/prose.js';
import type { Report } from '../model/report.js';
import type { Format, RenderOptions } from '../render/formats.js';
import { toOclifArgv } from './arguments.js';
import { DESCRIPTION, FLAGS, helpText, SUMMARY, USAGE, type FlagName, type ParsedFlags } from './flags.js';
import { interruptibly } from './interrupt.js';
import { print, screen, Status } from './terminal.js';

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

export class WhyPending extends Command {
  static override id = 'why-pending';
  static override summary = SUMMARY;
  static override usage = USAGE;
  static override description = DESCRIPTION.join('\n');
  static override strict = false;
  static override flags = FLAGS;

  private readonly status = new Status();

  /** Sets the exit code and does not exit, so that a slow pipe takes all of the output. */
  async run(): Promise<void> {
    let words: string[] = [];
    try {
      words = toOclifArgv(this.argv);
      process.exitCode = await this.execute(words);
    } catch (error) {
      this.status.fail(error, words.includes('--verbose'));
    }
  }

  private async execute(words: string[]): Promise<number> {
    const { flags, argv } = await this.parse(WhyPending, words);
    if (flags.help || flags.version) {
      await print(flags.help ? helpText(this.config, screen().width) : `kubectl why-pending ${manifest.version}\n`);
      return EXIT.fine;
    }
    const failedSaves: Failure[] = [];
    const saveFailed = (failure: Failure) => failedSaves.push(failure);
    const terminal = { ...this.status.hooks(flags.verbose), saveFailed };
    const options = { ...optionsOf(flags, argv.map(String)), terminal };
    if (flags.mcp) {
      (await import('./mcp.js')).serveTools(options);
      return EXIT.fine;
    }
    const timeout = timeoutOf(flags.timeout);
    const format = flags.output ?? 'text';
    const interrupt = (): void => {
      this.status.stop();
      process.exit(EXIT.interrupted);
    };
    process.once('SIGINT', interrupt);
    try {
      await this.status.start(flags.from ? 'Reading the dump' : 'Reading the cluster');
      const code = await (flags.watch ? this.follow(options, format, timeout) : this.answer(options, format, flags));
      if (failedSaves[0]) throw failedSaves[0];
      return code;
    } finally {
      this.status.stop();
      process.off('SIGINT', interrupt);
    }
  }

  private async answer(options: CommandOptions, format: Format, flags: ParsedFlags): Promise<number> {
    const { audit, diagnose, forecastDrain, tryManifests } = await import('../library/index.js');
    const { nodes, files, kustomizations } = options;
    const ask = nodes.length > 0 ? forecastDrain : (files ?? kustomizations) ? tryManifests : diagnose;
    // V8 would let the remains of an audit's many replays grow to four times what is in use.
    if (flags.audit) (await import('node:v8')).setFlagsFromString('--heap-growing-percent=75');
    const report = await (flags.audit ? audit : ask)(options);
    await this.show(report, { format });
    return exitCodeOf(report, { allowUnchecked: flags['allow-unchecked'] });
  }

  private async follow(options: CommandOptions, format: Format, timeout: number | undefined): Promise<number> {
    const { diagnosisQuery, hooksOf } = await import('../library/queries.js');
    const { watch } = await import('../diagnose/watch.js');
    const signal = timeout === undefined ? undefined : AbortSignal.timeout(timeout);
    let previous: Report | undefined;
    for await (const { report, started } of watch(diagnosisQuery(options), hooksOf({ ...options, signal }))) {
      const isRead = await this.show(report, { format, streaming: true, previous });
      previous = report;
      if (started || !isRead) return exitCodeOf(report);
      await this.status.start('Watching for changes');
    }
    this.status.stop();
    this.status.say('error: Timed out before the pods started.');
    return EXIT.stuck;
  }

  private async show(report: Report, options: RenderOptions): Promise<boolean> {
    const { renderInPieces } = await import('../render/index.js');
    const pieces = renderInPieces(report, { ...options, ...screen() });
    for (;;) {
      const { done, value } = await interruptibly(() => pieces.next());
      this.status.stop();
      if (done) return true;
      if (!(await print(value))) return false;
    }
  }
}

/** In memory, because a bundle has no package.json beside it. */
async function loadConfig(): Promise<Config> {
  const pjson = { name: manifest.name, version: manifest.version, oclif: { bin: 'kubectl why-pending' } };
  // oclif reads any manifest in the root, so the user's folder must not be it.
  const options = { root: dirname(process.execPath), pjson, userPlugins: false, devPlugins: false };
  if (process.env.SHELL !== undefined) return Config.load(options);
  // Without SHELL oclif starts PowerShell on Windows, and throws in a container whose user has no name.
  process.env.SHELL = 'sh';
  try {
    return await Config.load(options);
  } finally {
    delete process.env.SHELL;
  }
}

/** Runs the plugin as kubectl starts it, and sets the exit code. */
export async function runCommandLine(argv: readonly string[]): Promise<void> {
  // `print` sees a failed write. oclif's own listener would throw it as an uncaught error.
  for (const stream of [process.stdout, process.stderr])
    stream.removeAllListeners('error').on('error', () => undefined);
  if (argv[0] !== '__complete') return new WhyPending([...argv], await loadConfig()).run();
  const { complete } = await import('./complete.js');
  await print(await complete(argv.slice(1)));
}
