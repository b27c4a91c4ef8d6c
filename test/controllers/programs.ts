import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadAll } from 'js-yaml';
import { CACHE } from '../cluster/support/binaries.js';

const go = (cwd, ...args) => execFileSync('go', args, { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });

/** A controller's source folder, and its program: from WHY_PENDING_CONTROLLER_BIN, or else built once with Go. */
export function findProgram({ name, module, version, main }) {
  const folder = join(CACHE, `${name}-${version}`);
  mkdirSync(folder, { recursive: true });
  const { Dir: source } = JSON.parse(go(CACHE, 'mod', 'download', '-json', `${module}@${version}`));
  const program = join(process.env.WHY_PENDING_CONTROLLER_BIN || folder, name);
  if (!existsSync(program)) {
    go(source, 'build', '-mod=readonly', '-o', program, `./${main}`);
  }
  return { program, source };
}

export const manifestsIn = (file) => loadAll(readFileSync(file, 'utf8')).filter(Boolean);

export const manifestsUnder = (folder) => readdirSync(folder).flatMap((file) => manifestsIn(join(folder, file)));
