import { describeError, Status } from './commands/terminal.js';
import { runCommandLine } from './commands/why-pending.js';

runCommandLine(process.argv.slice(2)).catch((error: unknown) => {
  const { lines, code } = describeError(error, false);
  new Status().say(...lines);
  process.exitCode = code;
});
