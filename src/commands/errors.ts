import { Errors } from '@oclif/core';
import { EXIT } from '../library/exit-codes.js';
import { Failure, UsageFailure } from '../model/failure.js';

export interface Complaint {
  lines: string[];
  code: number;
}

function complaintOf(error: unknown): Complaint {
  if (error instanceof Failure) {
    const lines = [`error: ${error.message}`, ...(error.nextStep?.split('\n') ?? [])];
    return { lines, code: error instanceof UsageFailure ? EXIT.usage : EXIT.cannotTell };
  }
  const message = error instanceof Error ? error.message : String(error);
  if (error instanceof Errors.CLIError) {
    return { lines: [`error: ${message.replace(/\n.*/s, '')}`, 'See: kubectl why-pending --help'], code: EXIT.usage };
  }
  return { lines: [`error: ${message}`, 'This was not expected; -v shows where it happened.'], code: EXIT.cannotTell };
}

/** The cause, the next step and the exit code. The stack is for `-v` only. */
export function describeError(error: unknown, verbose: boolean): Complaint {
  const { lines, code } = complaintOf(error);
  const stack = verbose && error instanceof Error ? (error.stack ?? '').split('\n') : [];
  return { lines: [...lines, ...stack.filter((line) => /^\s+at /.test(line))], code };
}
