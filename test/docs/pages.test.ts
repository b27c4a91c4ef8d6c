import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from '@jest/globals';
import GithubSlugger from 'github-slugger';
import { marked } from 'marked';
import { causeEntries, withCauseEntries } from '../../scripts/lib/cause-entries.js';
import { markdownPages, readPage } from '../../scripts/lib/generated-docs.js';
import { ROOT } from '../../scripts/lib/paths.js';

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

const causePages = markdownPages().filter((page) => dirname(page) === join('docs', 'causes'));

test.each(causePages)('%s is as `npm run docs` would write it', (page) => {
  expect(readPage(page)).toBe(withCauseEntries(page, readPage(page)));
});

test('every cause code has an entry, on one page', () => {
  const sections = causePages.flatMap((page) => tokensIn(page, 'heading')).filter(({ depth }) => depth === 2);
  const codes = causeEntries().map(({ code }) => code);
  expect(sections.map(({ text }) => text).sort()).toEqual([...new Set(codes)].sort());
  expect(causeEntries().filter(({ text }) => !text)).toEqual([]);
});
