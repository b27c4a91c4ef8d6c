import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ROOT } from './paths.js';

const packageFolderOf = (file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0];

function noticeOf(folder) {
  const { name, version, license, author } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[cs]e|notice|copying)/i.test(file))
    .map((file) => readFileSync(join(folder, file), 'utf8').trim());
  if (texts.length === 0 && author) texts.push(`By ${author.name ?? author}.`);
  return [`${name} ${version}${license ? ` (${license})` : ''}`, ...texts].join('\n\n');
}

/** The licences of the packages that these bundled files come from. */
export function noticesFor(files) {
  const folders = new Set(files.map(packageFolderOf).filter(Boolean));
  const notices = new Set([...folders].map((folder) => noticeOf(resolve(ROOT, folder))));
  const heading = 'kubectl-why-pending includes the following software.';
  return `${[heading, ...[...notices].sort()].join(`\n\n${'-'.repeat(80)}\n`)}\n`;
}
