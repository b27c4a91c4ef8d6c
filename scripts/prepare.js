// Builds, installing the tools first where npm has not: in a fresh clone, and in a global install from a git URL.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './lib/paths.js';

if (!existsSync(join(ROOT, 'node_modules', 'esbuild'))) {
  // A global install hands its own settings down to this npm.
  const local = '--global=false --location=project --prefix=. --dry-run=false';
  execSync(`npm ci --include=dev --ignore-scripts ${local}`, { cwd: ROOT, stdio: ['ignore', 2, 2] });
}
await import('./build.js');
