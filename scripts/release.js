// Packs the built plugin for people without Node.js: an archive for this platform, and a krew manifest.
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import yaml from 'js-yaml';
import { whyNotShippable, writeExecutable } from './lib/executable.js';
import { archiveName, COMPLETER, EXECUTABLE, krewManifest } from './lib/krew.js';
import { DIST, ROOT } from './lib/paths.js';

const COMPLETER_SCRIPT = '#!/bin/sh\nexec kubectl why-pending __complete "$@"\n';

const { values: flags } = parseArgs({ options: { out: { type: 'string' }, 'base-url': { type: 'string' } } });
const obstacle = whyNotShippable();
if (obstacle) {
  console.error(`error: ${obstacle}`);
  process.exit(1);
}

const project = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const out = resolve(flags.out ?? join(ROOT, 'release'));
const archive = join(out, archiveName(project));
const manifest = join(out, 'why-pending.yaml');

mkdirSync(out, { recursive: true });
await writeArchive();
const plugin = krewManifest(project, out, flags['base-url']);
writeFileSync(manifest, yaml.dump(plugin, { lineWidth: -1 }));
console.log(`${archive}\n${manifest}`);

async function writeArchive() {
  const scratch = mkdtempSync(join(tmpdir(), 'why-pending-release-'));
  const contents = join(scratch, 'contents');
  try {
    mkdirSync(contents);
    await writeExecutable(join(contents, EXECUTABLE), scratch);
    writeFileSync(join(contents, COMPLETER), COMPLETER_SCRIPT, { mode: 0o755 });
    for (const file of [join(ROOT, 'LICENSE'), join(DIST, 'THIRD-PARTY-NOTICES.txt')]) {
      copyFileSync(file, join(contents, basename(file)));
    }
    execFileSync('tar', ['-czf', archive, '-C', contents, ...readdirSync(contents)]);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
