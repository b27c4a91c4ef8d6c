// Bundles src/main.ts and its libraries into dist/plugin.cjs, which the launcher runs.
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { bundle } from './lib/bundle.js';
import { noticesFor } from './lib/notices.js';
import { DIST } from './lib/paths.js';

// esbuild has already printed what is wrong.
const { code, inputs } = await bundle('src/main.ts').catch((error) => {
  if (error.errors) process.exit(1);
  throw error;
});

// Renamed into place, so that a run or another build never sees half a file.
await mkdir(DIST, { recursive: true });
await writeFileAtomic(join(DIST, 'plugin.cjs'), code);
await writeFileAtomic(join(DIST, 'THIRD-PARTY-NOTICES.txt'), noticesFor(inputs));
