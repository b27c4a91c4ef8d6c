import { Config } from '@oclif/core';
import manifest from '../../package.json' with { type: 'json' };
import { print } from './terminal.js';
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

/** Runs the plugin as kubectl starts it, and sets the exit code. */
export async function runCommandLine(argv: readonly string[]): Promise<void> {
  // `print` sees a failed write. oclif's own listener would throw it as an uncaught error.
  for (const stream of [process.stdout, process.stderr])
    stream.removeAllListeners('error').on('error', () => undefined);
  if (argv[0] !== '__complete') return new WhyPending([...argv], await loadConfig()).run();
  const { complete } = await import('./complete.js');
  await print(await complete(argv.slice(1)));
}
