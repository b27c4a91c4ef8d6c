import { NODE_TABLE_HEAD, type Block, type NodeRow, type Section } from './document.js';
import { drawGauges } from './layout.js';
import { escapeUnsafe, safeLine } from './safe-text.js';

const GAUGE_WIDTH = 120;
/** A backslash stops neither a mention nor a bare link; a code span stops both. */
const WORD_OR_MARKUP = /[\w@][\w@:/.%?=&+-]*|[\\`*[\]<>|~#$&]/g;
const IS_ACTIVE = /@|:\/\/|www\./i;

function inline(text: string): string {
  const escaped = safeLine(text)
    .trim()
    .replace(WORD_OR_MARKUP, (token) => {
      if (IS_ACTIVE.test(token)) return `\`${token}\``;
      return /^\w/.test(token) ? token.replace(/[_&]/g, '\\$&') : `\\${token}`;
    });
  return escaped.replace(/^[-+=]/, '\\$&').replace(/^(\d+)([.)]) /, '$1\\$2 ');
}

/** The fence is longer than any run of backticks inside. */
function fenced(language: string, lines: readonly string[]): string {
  const code = escapeUnsafe(lines.join('\n').trimEnd());
  const longest = (code.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${code}\n${fence}`;
}

function table(rows: readonly NodeRow[], head = NODE_TABLE_HEAD): string {
  const cells = rows.flatMap(({ nodes, reasons }) => reasons.map(({ rule, why }, i) => [i ? '' : nodes, rule, why]));
  const lines = cells.map((row) => `| ${row.map(inline).join(' | ')} |`);
  return [`| ${head.join(' | ')} |`, '| --- | --- | --- |', ...lines].join('\n');
}

function blockText(block: Block): string {
  switch (block.kind) {
    case 'prose':
      return block.tone === 'strong' ? `**${inline(block.text)}**` : inline(block.text);
    case 'headline':
      return `**${inline(`${block.subject} ${block.state}`)}**`;
    case 'code':
      return (block.label ? `${inline(block.label)}\n\n` : '') + fenced(block.language, block.lines);
    case 'gauges':
      return fenced('text', drawGauges(block.gauges, GAUGE_WIDTH));
    case 'nodes':
      return table(block.rows, block.head);
  }
}

function sectionText({ title, aside, blocks }: Section): string[] {
  if (title === undefined) return blocks.map(blockText);
  const heading = `**${inline(title)}**${aside ? ` (${inline(aside)})` : ''}`;
  const isList = blocks.length > 1 && blocks.every((block) => block.kind === 'prose');
  return [heading, ...(isList ? [blocks.map((block) => `- ${blockText(block)}`).join('\n')] : blocks.map(blockText))];
}

export const toMarkdown = (sections: readonly Section[]): string => `${sections.flatMap(sectionText).join('\n\n')}\n`;
