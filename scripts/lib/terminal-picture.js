import { createAnsiSequenceParser } from 'ansi-sequence-parser';

const CELL = { width: 8.4, height: 19 };
const MARGIN = 20;
const BACKGROUND = '#161b22';
const FOREGROUND = '#e6edf3';
const PALETTE = {
  red: '#ff7b72',
  green: '#56d364',
  yellow: '#e3b341',
  blue: '#79c0ff',
  magenta: '#d2a8ff',
  cyan: '#56d4dd',
};
const DECORATIONS = { bold: 'font-weight="bold"', dim: 'opacity="0.65"', underline: 'text-decoration="underline"' };

const escaped = (text) => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);

function span({ value, foreground, decorations }) {
  const colour = PALETTE[foreground?.name];
  const attributes = [colour && `fill="${colour}"`, ...[...decorations].map((name) => DECORATIONS[name])].filter(
    Boolean,
  );
  return attributes.length > 0 ? `<tspan ${attributes.join(' ')}>${escaped(value)}</tspan>` : escaped(value);
}

/** An SVG of what a terminal shows for this output. Like one, it breaks lines at its edge. */
export function terminalPicture(output, columns) {
  const parser = createAnsiSequenceParser();
  const rows = output
    .trimEnd()
    .split('\n')
    .flatMap((line) => brokenAt(columns, parser.parse(line)));
  const width = Math.ceil(columns * CELL.width) + 2 * MARGIN;
  const height = rows.length * CELL.height + 2 * MARGIN;
  const text = (tokens, row) =>
    `<text x="${MARGIN}" y="${MARGIN + 14 + row * CELL.height}" xml:space="preserve">${tokens.map(span).join('')}</text>`;
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">
<rect width="100%" height="100%" rx="8" fill="${BACKGROUND}"/>
<g fill="${FOREGROUND}" font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="13.9">
${rows.map(text).join('\n')}
</g>
</svg>
`;
}

function brokenAt(columns, tokens) {
  const rows = [[]];
  let room = columns;
  for (const token of tokens) {
    for (let rest = token.value; rest;) {
      if (room === 0) {
        rows.push([]);
        room = columns;
      }
      const value = rest.slice(0, room);
      rows.at(-1).push({ ...token, value });
      rest = rest.slice(value.length);
      room -= value.length;
    }
  }
  return rows;
}
