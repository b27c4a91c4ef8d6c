import { describeError } from './commands/errors.js';
import { runCommandLine } from './commands/index.js';
import { Status } from './commands/terminal.js';

runCommandLine(process.argv.slice(2)).catch((error: unknown) => {
  const { lines, code } = describeError(error, false);
  new Status().say(...lines);
  process.exitCode = code;
});
