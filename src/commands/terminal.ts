import type { Ora } from 'ora';
import { Errors } from '@oclif/core';
import type { Hooks } from '../diagnose/query.js';
import { EXIT } from '../library/exit-codes.js';
import { Failure, UsageFailure } from '../model/failure.js';
import { DEFAULT_WIDTH } from '../render/formats.js';
import { safeLine } from '../render/safe-text.js';
import type { Screen } from '../render/text.js';
import { interruptibly } from './interrupt.js';

const NARROWEST = 40;
const FRAME_MS = 80;

const isInteractive = (stream: NodeJS.WriteStream): boolean => stream.isTTY && process.env.TERM !== 'dumb';

const wantsColour = (stream: NodeJS.WriteStream): boolean => isInteractive(stream) && !process.env.NO_COLOR;

export function screen(): Screen {
  const columns = (process.stdout.isTTY && process.stdout.columns) || Number(process.env.COLUMNS) || DEFAULT_WIDTH;
  return { width: Math.max(NARROWEST, columns), colour: wantsColour(process.stdout) };
}

/** Resolves to false if nobody is reading any more. */
export const print = (text: string): Promise<boolean> =>
  new Promise((resolve, reject) => {
    process.stdout.write(text, (error?: NodeJS.ErrnoException | null) => {
      if (!error || error.code === 'EPIPE') resolve(!error);
      else reject(new Failure(`Could not write the report: ${error.message}`));
    });
  });

/** Standard error: a spinner while the plugin works, and lines for people. */
export class Status {
  private spinner?: Ora;
  private logins = 0;
  private drawnAt = 0;

  /** On a terminal only. It leaves the cursor and the keyboard alone, so that there is nothing to restore. */
  async start(text: string): Promise<void> {
    // ora never stops drawing on a terminal that reports no width.
    if (!isInteractive(process.stderr) || !process.stderr.columns) return;
    const { default: ora } = await import('ora');
    const color = wantsColour(process.stderr) && 'cyan';
    this.spinner = ora({ text, color, hideCursor: false, discardStdin: false }).start();
  }

  stop(): void {
    this.spinner?.stop();
    this.spinner = undefined;
  }

  say(...lines: readonly string[]): void {
    this.spinner?.clear();
    process.stderr.write(lines.map((line) => `${safeLine(line)}\n`).join(''));
  }

  /** Says what went wrong, and sets the exit code. */
  fail(error: unknown, verbose = false): void {
    this.say(...describeError(error, verbose));
    process.exitCode = failureOf(error) instanceof UsageFailure ? EXIT.usage : EXIT.cannotTell;
  }

  hooks(verbose: boolean): Hooks {
    return {
      interruptibly,
      stdin: () => process.stdin,
      log: verbose ? this.say.bind(this) : undefined,
      beforePrompt: () => {
        this.logins++;
        this.spinner?.stop();
      },
      progress: (text) => {
        if (!this.spinner) return;
        this.spinner.text = safeLine(text);
        // No data comes before the first login has ended. A later one may still be prompting.
        if (this.logins === 1 && !this.spinner.isSpinning) this.spinner.start();
        // Its own timer stands still during an analysis.
        if (!this.spinner.isSpinning || Date.now() - this.drawnAt < FRAME_MS) return;
        this.drawnAt = Date.now();
        this.spinner.render();
      },
    };
  }
}

function failureOf(error: unknown): Failure {
  if (error instanceof Failure) return error;
  const message = error instanceof Error ? error.message : String(error);
  return error instanceof Errors.CLIError
    ? new UsageFailure(message.replace(/\n.*/s, ''), 'See: kubectl why-pending --help')
    : new Failure(message, 'This was not expected; -v shows where it happened.');
}

/** The cause and the next step. The stack is for `-v` only. */
export function describeError(error: unknown, verbose = false): string[] {
  const { message, nextStep } = failureOf(error);
  const stack = verbose && error instanceof Error ? (error.stack ?? '').split('\n') : [];
  return [`error: ${message}`, ...(nextStep?.split('\n') ?? []), ...stack.filter((line) => /^\s+at /.test(line))];
}
