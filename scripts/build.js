// Writes the bundles, the library's types, and the manifest that spares an oclif CLI loading ours at each start.
import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Plugin } from '@oclif/core';
import writeFileAtomic from 'write-file-atomic';
import { bundle, MCP_SDK } from './lib/bundle.js';
import { declarationsOf } from './lib/declarations.js';
import { noticesFor } from './lib/notices.js';
import { DIST, ROOT } from './lib/paths.js';

const ENTRIES = {
  'plugin.cjs': 'src/main.ts',
  'library.cjs': 'src/library/index.ts',
  'oclif.cjs': 'src/oclif.ts',
  [MCP_SDK.file]: MCP_SDK.entry,
};

/** Renamed into place, so that a run or another build never sees half a file. */
async function write(file, content) {
  await mkdir(dirname(file), { recursive: true });
  await writeFileAtomic(file, content);
}

const bundled = [];
for (const [name, entry] of Object.entries(ENTRIES)) {
  // esbuild has already printed what is wrong.
  const { code, inputs } = await bundle(entry).catch((error) => {
    if (error.errors) process.exit(1);
    throw error;
  });
  await write(join(DIST, name), code);
  bundled.push(...inputs);
}
await write(join(DIST, 'THIRD-PARTY-NOTICES.txt'), noticesFor(bundled));

for (const [name, text] of declarationsOf('library/index')) await write(join(DIST, 'types', name), text);
// The types describe a CommonJS bundle, which both `import` and `require` load.
await write(join(DIST, 'types', 'package.json'), '{ "type": "commonjs" }\n');

const plugin = new Plugin({ root: ROOT, ignoreManifest: true, errorOnManifestCreate: true });
await plugin.load();
await write(join(ROOT, 'oclif.manifest.json'), JSON.stringify(plugin.manifest));
