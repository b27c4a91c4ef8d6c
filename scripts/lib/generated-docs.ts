import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { run } from '../../test/support/run.js';
import { ROOT } from './paths.js';
import { terminalPicture } from './terminal-picture.js';

const COLUMNS = 80;
const PROMPT = '$ ';
const GENERATED_BLOCK = /(?<=^<!-- generated -->\n+(`{3,})console\n)[^]*?(?=^\1$)/gm;
const PICTURED = 'kubectl why-pending pg-0 -n data --from examples/volume-zone.yaml';
/** Stands in for kubectl, which only hands its arguments on, so that docs can be made without it. */
const KUBECTL = 'kubectl() { [ "$1" = why-pending ] || exit 127; shift; kubectl-why-pending "$@"; }';
const BE_A_TERMINAL = `process.stdout.isTTY=true;process.stdout.getWindowSize=()=>[${COLUMNS},24]`;
const AS_TERMINAL = { TERM: 'xterm', NODE_OPTIONS: `--import=data:text/javascript,${BE_A_TERMINAL}` };
const STACK_FRAME = /^ +at .+:\d+:\d+/m;

export const PICTURE = 'docs/terminal.svg';

/** Relative to the project's root. */
export const markdownPages = () => [
  ...readdirSync(ROOT).filter(isMarkdown),
  ...readdirSync(join(ROOT, 'docs'), { recursive: true })
    .filter(isMarkdown)
    .map((page) => join('docs', page)),
];

const isMarkdown = (file) => file.endsWith('.md');

export const readPage = (page) => readFileSync(join(ROOT, page), 'utf8');

/** The command and what it prints on both streams. */
async function transcript(command, env = {}) {
  const PATH = [ROOT, dirname(process.execPath), process.env.PATH].join(delimiter);
  const script = `exec 2>&1; ${KUBECTL}; ${command}`;
  const { stdout, code } = await run('sh', ['-c', script], { env: { PATH, COLUMNS: `${COLUMNS}`, TZ: 'UTC', ...env } });
  if (code === 127 || code === null || STACK_FRAME.test(stdout))
    throw new Error(`Could not run: ${command}\n${stdout}`);
  return `${PROMPT}${command}\n${stdout.replace(/(?<=[^\n])$/, '\n')}`;
}

/** A command starts at a prompt, and goes on while its lines end in a backslash. */
const commandsIn = (block) => [...block.matchAll(/^\$ ((?:.*\\\n)*.*)/gm)].map(([, command]) => command);

/** The Markdown with today's output in each console block that follows `<!-- generated -->`. */
export async function refreshed(markdown) {
  const blocks = [];
  for (const [block] of markdown.matchAll(GENERATED_BLOCK)) {
    const transcripts = [];
    for (const command of commandsIn(block)) transcripts.push(await transcript(command));
    blocks.push(transcripts.join('\n'));
  }
  const markers = markdown.match(/^<!-- generated -->$/gm) ?? [];
  if (blocks.filter(Boolean).length !== markers.length) {
    throw new Error(`Each <!-- generated --> must be followed by a console block with a "${PROMPT}" command.`);
  }
  return markdown.replace(GENERATED_BLOCK, () => blocks.shift());
}

export const freshPicture = async () => terminalPicture(await transcript(PICTURED, AS_TERMINAL), COLUMNS);
