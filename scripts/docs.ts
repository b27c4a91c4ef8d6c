// Refreshes the docs' generated blocks and the terminal picture from real runs, and the causes' entries from src.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freshPicture, markdownPages, PICTURE, readPage, refreshed } from './lib/generated-docs.js';
import { withCauseEntries } from './lib/cause-entries.js';
import { ROOT } from './lib/paths.js';

function update(file, text) {
  if (existsSync(join(ROOT, file)) && readPage(file) === text) return;
  writeFileSync(join(ROOT, file), text);
  console.log(`Updated ${file}`);
}

for (const page of markdownPages()) update(page, withCauseEntries(page, await refreshed(readPage(page))));
update(PICTURE, await freshPicture());
