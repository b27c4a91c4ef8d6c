// The entries of docs/causes: one for each cause in the registry, from the comment above its definition.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import ts from 'typescript';
import { allCauses } from '../../src/explain/registry.js';
import { ROOT } from './paths.js';

function commentsUnder(node: ts.Node) {
  if (!ts.isCallExpression(node) || node.expression.getText() !== 'defineCauses')
    return node.getChildren().flatMap(commentsUnder);
  return (node.arguments[1] as ts.ObjectLiteralExpression).properties.map((cause) => [
    cause.name?.getText(),
    ts.getTextOfJSDocComment(ts.getJSDocCommentsAndTags(cause)[0]?.comment) ?? '',
  ]);
}

let comments;

/** Every definition in src as `[code, comment]`, whether or not the registry has it. */
export const definedCauses = () =>
  (comments ??= readdirSync(join(ROOT, 'src'), { recursive: true })
    .filter((file) => file.endsWith('.ts'))
    .map((file) => [file, readFileSync(join(ROOT, 'src', file), 'utf8')])
    .filter(([, source]) => source.includes('defineCauses('))
    .flatMap(([file, source]) => commentsUnder(ts.createSourceFile(file, source, ts.ScriptTarget.Latest, true))));

/** Every cause of the registry, in alphabetical order, as `{ code, page, text }`. */
export function causeEntries() {
  const texts = new Map(definedCauses());
  return [...allCauses()]
    .map(([code, { page }]) => ({ code, page: `${page}.md`, text: texts.get(code) }))
    .sort((a, b) => a.code.localeCompare(b.code, 'en'));
}

/** A page of docs/causes keeps its introduction, and gets today's entries. Any other page stays as it is. */
export function withCauseEntries(page, markdown) {
  if (dirname(page) !== join('docs', 'causes')) return markdown;
  const sections = causeEntries()
    .filter((entry) => entry.page === basename(page))
    .map(({ code, text }) => `## ${code}\n\n${text}\n`);
  return [`${markdown.split(/^## /m)[0].trimEnd()}\n`, ...sections].join('\n');
}
