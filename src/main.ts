import { runCommandLine } from './commands/index.js';

// Setting the code, not calling exit, lets a slow pipe take all of the output.
void runCommandLine(process.argv.slice(2)).then((code) => {
  process.exitCode = code;
});
