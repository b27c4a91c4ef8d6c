// The entries of docs/causes, which are written beside the code that reports each cause.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import ts from 'typescript';
import { ROOT } from './paths.js';

function entriesUnder(node: ts.Node) {
  if (!ts.isInterfaceDeclaration(node) || node.name.text !== 'Causes') return node.getChildren().flatMap(entriesUnder);
  return node.members.filter(ts.isPropertySignature).map((member) => ({
    code: member.name.getText(),
    page: `${member.type?.getText().slice(1, -1)}.md`,
    text: ts.getTextOfJSDocComment(ts.getJSDocCommentsAndTags(member)[0]?.comment) ?? '',
  }));
}

let entries;

/** Every cause code, in alphabetical order, as `{ code, page, text }`. */
export const causeEntries = () =>
  (entries ??= readdirSync(join(ROOT, 'src'), { recursive: true })
    .filter((file) => file.endsWith('.ts'))
    .map((file) => [file, readFileSync(join(ROOT, 'src', file), 'utf8')])
    .filter(([, source]) => source.includes('interface Causes'))
    .flatMap(([file, source]) => entriesUnder(ts.createSourceFile(file, source, ts.ScriptTarget.Latest, true)))
    .sort((a, b) => a.code.localeCompare(b.code, 'en')));

/** A page of docs/causes keeps its introduction, and gets today's entries. Any other page stays as it is. */
export function withCauseEntries(page, markdown) {
  if (dirname(page) !== join('docs', 'causes')) return markdown;
  const sections = causeEntries()
    .filter((entry) => entry.page === basename(page))
    .map(({ code, text }) => `## ${code}\n\n${text}\n`);
  return [`${markdown.split(/^## /m)[0].trimEnd()}\n`, ...sections].join('\n');
}
