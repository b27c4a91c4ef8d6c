import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { inject } from 'postject';
import { MCP_SDK } from './bundle.js';
import { DIST } from './paths.js';

// The names by which Node.js finds a single executable application in itself.
const RESOURCE = 'NODE_SEA_BLOB';
const INJECTION = { sentinelFuse: 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2', machoSegmentName: 'NODE_SEA' };

/**
 * The plugin's `require`. The one that such an executable is given warns on every run. The SDK comes from within, so
 * that the program works wherever it is copied alone.
 */
const REQUIRE = `(() => {
  const real = require('node:module').createRequire(process.execPath);
  const sdk = real('node:path').join(__dirname, '${MCP_SDK.file}');
  function loadSdk() {
    const module = { exports: {} };
    const source = real('node:sea').getAsset('${MCP_SDK.file}', 'utf8');
    real('node:vm').compileFunction(source, ['require', 'module', 'exports'])(real, module, module.exports);
    return module.exports;
  }
  return Object.assign((id) => (id === sdk ? loadSdk() : real(id)), real);
})()`;

/** The running Node.js's own licence, wherever its installer put it. */
function findNodeLicence() {
  const prefix = dirname(dirname(process.execPath));
  const places = ['LICENSE', 'share/doc/node/LICENSE', 'share/doc/nodejs/LICENSE', 'share/doc/nodejs/copyright'];
  return places.map((place) => join(prefix, place)).find(existsSync);
}

/** Why the running Node.js cannot be shipped, if it cannot. */
export function whyNotShippable() {
  if (process.platform === 'win32') return 'Archives are made on Linux and macOS only.';
  const settings = Object.entries(process.config.variables);
  if (settings.some(([name, value]) => name.startsWith('node_shared') && value === true)) {
    return `${process.execPath} needs shared libraries that users will not have. Use an official build of Node.js.`;
  }
  return findNodeLicence() ? undefined : `Found no LICENSE for ${process.execPath}, and the archive must hold it.`;
}

/** Writes a copy of the running Node.js with the built plugin inside, and Node's licence beside it. */
export async function writeExecutable(file, scratch) {
  const [main, output, config] = ['main.cjs', 'sea.blob', 'sea.json'].map((name) => join(scratch, name));
  writeFileSync(main, `((require) => {${readFileSync(join(DIST, 'plugin.cjs'), 'utf8')}\n})(${REQUIRE});`);
  const assets = { [MCP_SDK.file]: join(DIST, MCP_SDK.file) };
  const settings = { main: 'main.cjs', output, assets, useCodeCache: true, disableExperimentalSEAWarning: true };
  writeFileSync(config, JSON.stringify(settings));
  execFileSync(process.execPath, ['--experimental-sea-config', config], { cwd: scratch, stdio: 'pipe' });

  copyFileSync(process.execPath, file);
  chmodSync(file, 0o755);
  if (process.platform === 'darwin') execFileSync('codesign', ['--remove-signature', file]);
  await inject(file, RESOURCE, readFileSync(output), INJECTION);
  if (process.platform === 'darwin') execFileSync('codesign', ['--sign', '-', file]);
  copyFileSync(findNodeLicence(), join(dirname(file), 'LICENSE-NODE.txt'));
}
