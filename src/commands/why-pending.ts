import { Command } from '@oclif/core';
import type { Hooks, Query } from '../diagnose/query.js';
import type { Failure } from '../model/failure.js';
import type { Report } from '../model/report.js';
import type { Format } from '../render/formats.js';
import { EXIT, exitCodeOf } from './exit-codes.js';
import { FLAGS } from './flags.js';
import { helpText } from './help.js';
import { queryOf, timeoutOf } from './options.js';
import { print, screen, Status } from './terminal.js';

export class WhyPending extends Command {
  static override id = 'why-pending';
  static override strict = false;
  static override flags = FLAGS;

  private readonly status = new Status();

  /** Resolves to the exit code. */
  async run(): Promise<number> {
    const { flags, argv } = await this.parse(WhyPending);
    if (flags.help || flags.version) {
      await print(flags.help ? helpText(this.config, screen().width) : `kubectl why-pending ${this.config.version}\n`);
      return EXIT.fine;
    }
    const query = queryOf(flags, argv.map(String));
    const timeout = timeoutOf(flags.timeout);
    const format = flags.output ?? 'text';
    const failedSaves: Failure[] = [];
    const hooks = { ...this.status.hooks(flags.verbose), saveFailed: (failure: Failure) => failedSaves.push(failure) };
    process.once('SIGINT', () => {
      this.status.stop();
      process.exit(EXIT.interrupted);
    });
    try {
      await this.status.start(query.dumps.length > 0 ? 'Reading the dump' : 'Reading the cluster');
      const code = await (flags.watch ? this.follow(query, hooks, format, timeout) : this.answer(query, hooks, format));
      if (failedSaves[0]) throw failedSaves[0];
      return code;
    } finally {
      this.status.stop();
    }
  }

  private async answer(query: Query, hooks: Hooks, format: Format): Promise<number> {
    const { diagnose } = await import('../diagnose/index.js');
    const report = await diagnose(query, hooks);
    await this.show(report, format, false);
    return exitCodeOf(report);
  }

  private async follow(query: Query, hooks: Hooks, format: Format, timeout: number | undefined): Promise<number> {
    const { watch } = await import('../diagnose/watch.js');
    const signal = timeout === undefined ? undefined : AbortSignal.timeout(timeout);
    let previous: Report | undefined;
    for await (const { report, started } of watch(query, { ...hooks, signal })) {
      const isRead = await this.show(report, format, true, previous);
      previous = report;
      if (started || !isRead) return exitCodeOf(report);
      await this.status.start('Watching for changes');
    }
    this.status.stop();
    this.status.say('error: Timed out before the pods started.');
    return EXIT.stuck;
  }

  private async show(report: Report, format: Format, streaming: boolean, previous?: Report): Promise<boolean> {
    const { render } = await import('../render/index.js');
    const text = render(report, { format, streaming, previous, ...screen() });
    this.status.stop();
    return print(text);
  }
}
