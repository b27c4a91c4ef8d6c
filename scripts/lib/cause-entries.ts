// The entries of docs/causes: one for each cause in src, from the comment above its definition.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import ts from 'typescript';
import { ROOT } from './paths.js';

function causesUnder(node: ts.Node) {
  if (!ts.isCallExpression(node) || node.expression.getText() !== 'defineCauses')
    return node.getChildren().flatMap(causesUnder);
  return (node.arguments[1] as ts.ObjectLiteralExpression).properties.map((cause) => ({
    code: cause.name?.getText(),
    page: `${(node.arguments[0] as ts.StringLiteral).text}.md`,
    text: ts.getTextOfJSDocComment(ts.getJSDocCommentsAndTags(cause)[0]?.comment) ?? '',
  }));
}

let entries;

/** Every cause that src defines, in alphabetical order, as `{ code, page, text }`. */
export const causeEntries = () =>
  (entries ??= readdirSync(join(ROOT, 'src'), { recursive: true })
    .filter((file) => file.endsWith('.ts'))
    .map((file) => [file, readFileSync(join(ROOT, 'src', file), 'utf8')])
    .filter(([, source]) => source.includes('defineCauses('))
    .flatMap(([file, source]) => causesUnder(ts.createSourceFile(file, source, ts.ScriptTarget.Latest, true)))
    .sort((a, b) => a.code.localeCompare(b.code, 'en')));

/** A page of docs/causes keeps its introduction, and gets today's entries. Any other page stays as it is. */
export function withCauseEntries(page, markdown) {
  if (dirname(page) !== join('docs', 'causes')) return markdown;
  const sections = causeEntries()
    .filter((entry) => entry.page === basename(page))
    .map(({ code, text }) => `## ${code}\n\n${text}\n`);
  return [`${markdown.split(/^## /m)[0].trimEnd()}\n`, ...sections].join('\n');
}
