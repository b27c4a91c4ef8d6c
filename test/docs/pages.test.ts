import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from '@jest/globals';
import GithubSlugger from 'github-slugger';
import { marked } from 'marked';
import { markdownPages, readPage } from '../../scripts/lib/generated-docs.js';
import { ROOT } from '../../scripts/lib/paths.js';
import { CAUSE_CODES } from '../../src/explain/codes.js';

function tokensIn(page, ...types) {
  const found = [];
  marked.walkTokens(marked.lexer(readPage(page)), (token) => void found.push(token));
  return found.filter(({ type }) => types.includes(type));
}

function anchorsIn(page) {
  const slugger = new GithubSlugger();
  return tokensIn(page, 'heading').map(({ text }) => slugger.slug(text));
}

/** Those within the project, as `{ href, file, anchor }`. */
const linksIn = (page) =>
  tokensIn(page, 'link', 'image')
    .filter(({ href }) => !/^[a-z]+:/.test(href))
    .map(({ href }) => {
      const [path, anchor] = href.split('#');
      return { href, anchor, file: path ? join(dirname(page), decodeURI(path)) : page };
    });

const leadsSomewhere = ({ file, anchor }) =>
  existsSync(join(ROOT, file)) && (!anchor || anchorsIn(file).includes(anchor));

const looksLikeCode = (heading) => CAUSE_CODES.includes(heading) || /^[A-Z]\w*[A-Z]\w*$/.test(heading);

test.each(markdownPages())('every link in %s leads somewhere', (page) => {
  expect(
    linksIn(page)
      .filter((link) => !leadsSomewhere(link))
      .map(({ href }) => href),
  ).toEqual([]);
});

test('every page is linked from another', () => {
  const linked = markdownPages().flatMap((page) =>
    linksIn(page)
      .map(({ file }) => file)
      .filter((file) => file !== page),
  );
  expect(markdownPages().filter((page) => page !== 'README.md' && !linked.includes(page))).toEqual([]);
});

test('docs/causes has one section for each cause code, and none for a code that is gone', () => {
  const sections = markdownPages()
    .filter((page) => dirname(page) === join('docs', 'causes'))
    .flatMap((page) => tokensIn(page, 'heading'))
    .filter(({ depth, text }) => depth === 2 && looksLikeCode(text))
    .map(({ text }) => text);
  expect(sections.sort()).toEqual([...CAUSE_CODES].sort());
});
