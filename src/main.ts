import { Status } from './commands/terminal.js';
import { runCommandLine } from './commands/why-pending.js';

runCommandLine(process.argv.slice(2)).catch((error: unknown) => {
  new Status().fail(error);
});
