import type { Block, Section, Tone } from './document.js';
import type { RenderOptions } from './formats.js';
import { drawGauges, drawNodeTable, widthOf, wrap } from './layout.js';
import { escapeUnsafe, safeLine } from './safe-text.js';

export type Screen = Required<Pick<RenderOptions, 'width' | 'colour'>>;

const INDENT = '  ';
/** Longer lines are hard to follow, however wide the terminal. */
const WIDEST_PROSE = 110;
const STYLES: Readonly<Record<Tone, string>> = { bad: '1;31', good: '1;32', caution: '1;33', strong: '1', quiet: '2' };

const paint = (text: string, tone: Tone | undefined, { colour }: Screen): string =>
  colour && tone ? `\u001b[${STYLES[tone]}m${text}\u001b[0m` : text;

const indented = (lines: readonly string[]): string[] => lines.map((line) => line && INDENT + line);

function codeLines({ language, label, lines }: Extract<Block, { kind: 'code' }>): string[] {
  const code = lines.map(escapeUnsafe);
  if (language === 'yaml') {
    return indented([...(label ? [label] : []), ...indented(code.flatMap((text) => text.trimEnd().split('\n')))]);
  }
  // Indenting the later lines of a command would change a here-document or a quoted value.
  return indented(code.map((command) => (label ? `${label} ${command}` : command)));
}

function blockLines(block: Block, underTitle: boolean, screen: Screen): string[] {
  const width = screen.width - INDENT.length;
  switch (block.kind) {
    case 'prose': {
      const lines = wrap(safeLine(block.text), Math.min(WIDEST_PROSE, underTitle ? width : screen.width));
      const painted = lines.map((line) => paint(line, block.tone, screen));
      return underTitle ? indented(painted) : painted;
    }
    case 'headline': {
      const whole = safeLine(`${block.subject} ${block.state}`);
      const lines =
        widthOf(whole) <= screen.width ? [whole] : [...wrap(safeLine(block.subject), screen.width), block.state];
      return lines.map((line) => paint(line, 'strong', screen));
    }
    case 'code':
      return codeLines(block);
    case 'gauges':
      return indented(drawGauges(block.gauges, width));
    case 'nodes':
      return indented(
        drawNodeTable(block.rows, width, block.head).map((line, i) => (i ? line : paint(line, 'quiet', screen))),
      );
  }
}

/** Later lines stand further in than the section's text, so that they read as part of the title. */
function hanging(text: string, width: number): string[] {
  const [first = '', ...rest] = wrap(text, width);
  return rest.length === 0 ? [first] : [first, ...indented(indented(wrap(rest.join(' '), width - 2 * INDENT.length)))];
}

function titleLines({ title, aside, tone }: Section, screen: Screen): string[] {
  if (title === undefined) return [];
  const width = Math.min(WIDEST_PROSE, screen.width);
  const text = safeLine(title);
  const lines = hanging(text, width).map((line) => paint(line, aside ? 'strong' : (tone ?? 'strong'), screen));
  if (!aside) return lines;
  const side = safeLine(aside);
  const gap = width - widthOf(text) - widthOf(side);
  if (gap >= 3) return [`${lines.join('')}${' '.repeat(gap)}${paint(side, tone, screen)}`];
  return [...lines, ...indented(wrap(side, width - INDENT.length).map((line) => paint(line, tone, screen)))];
}

export function toText(sections: readonly Section[], screen: Screen): string {
  const paragraphs = sections.map((section) => [
    ...titleLines(section, screen),
    ...section.blocks.flatMap((block) => blockLines(block, section.title !== undefined, screen)),
  ]);
  return paragraphs
    .filter((lines) => lines.length > 0)
    .map((lines) => `${lines.join('\n')}\n`)
    .join('\n');
}
