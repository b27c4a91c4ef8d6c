import { marked } from 'marked';
import { readPage } from '../../scripts/lib/generated-docs.js';

/** The page's code in this language, with that inside lists. */
export function blocksIn(page, language) {
  const blocks = [];
  marked.walkTokens(marked.lexer(readPage(page)), ({ lang, text }) => void (lang === language && blocks.push(text)));
  return blocks;
}

/** The one shell example of the page that holds `text`. */
export function exampleWith(page, text) {
  const found = blocksIn(page, 'sh').filter((block) => block.includes(text));
  if (found.length !== 1) throw new Error(`${page} has ${found.length} examples with "${text}".`);
  return found[0];
}
