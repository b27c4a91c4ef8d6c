import { Config } from '@oclif/core';
import manifest from '../../package.json' with { type: 'json' };
import { toOclifArgv } from './argv.js';
import { describeError } from './errors.js';
import { EXIT } from './exit-codes.js';
import { print, Status } from './terminal.js';
import { WhyPending } from './why-pending.js';

/** In memory, because a bundle has no package.json beside it. */
async function loadConfig(): Promise<Config> {
  const pjson = { name: manifest.name, version: manifest.version, oclif: { bin: 'kubectl why-pending' } };
  const options = { root: '.', pjson, ignoreManifest: true, userPlugins: false, devPlugins: false };
  if (process.env.SHELL !== undefined) return Config.load(options);
  // Without SHELL oclif starts PowerShell on Windows, and throws in a container whose user has no name.
  process.env.SHELL = 'sh';
  try {
    return await Config.load(options);
  } finally {
    delete process.env.SHELL;
  }
}

/** Runs the plugin and gives its exit code. It never throws. */
export async function runCommandLine(argv: readonly string[]): Promise<number> {
  // `print` sees a failed write. oclif's own listener would throw it as an uncaught error.
  for (const stream of [process.stdout, process.stderr])
    stream.removeAllListeners('error').on('error', () => undefined);
  let verbose = false;
  try {
    if (argv[0] === '__complete') {
      const { complete } = await import('./complete.js');
      await print(await complete(argv.slice(1)));
      return EXIT.fine;
    }
    const words = toOclifArgv(argv);
    verbose = words.includes('--verbose');
    return await new WhyPending(words, await loadConfig()).run();
  } catch (error) {
    const { lines, code } = describeError(error, verbose);
    new Status().say(...lines);
    return code;
  }
}
