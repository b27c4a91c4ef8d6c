import { faultKindOf } from '../knowledge/signatures/faults.js';
import { endsOf } from '../knowledge/signatures/match.js';
import type { KubeEvent } from '../model/kube/index.js';
import { severityOf } from './log-lines.js';

const MAX_LENGTH = 320;
/** For the first lines of an answer. */
const GIST_LENGTH = 180;

/** What each layer puts around the error of the layer below, and identifiers that only a vendor can use. */
const WRAPPING = [
  /^\(combined from similar events\): /,
  /^Error: /,
  /^failed to provision volume with StorageClass "[^"]*": /,
  /^error generating accessibility requirements: /,
  /^Failed to pull image "[^"]*": /,
  /^Failed to create pod sandbox: /i,
  /^\w+\.\w+ failed for volume "[^"]*" ?: /,
  /rpc error: code = \w+ desc = /g,
  /^(could not|failed to) create volume "[^"]*": /i,
  /^Error response from daemon: /,
  /failed to (pull and unpack image|resolve reference|setup network for sandbox) "[^"]*": /g,
  /, failed to clean up sandbox container .*/,
  /Mounting command: .*? Output: (Running scope as unit:? \S+ )?/,
  /(?<= )\/var\/lib\/kubelet\/[^\s"]{40,}: /g,
  / ?Encoded authorization failure message: \S+/,
  /,? (status code: \d+, )?request ?id: [\w-]+/gi,
];

export const oneLine = (text: string): string => text.replace(/\s+/g, ' ').trim();

function unwrapped(message: string): string {
  const line = oneLine(endsOf(message));
  return WRAPPING.reduce((text, wrapping) => text.replace(wrapping, ''), line) || line;
}

const SURENESS: Partial<Record<string, number>> = { specific: 3, broad: 2 };

/** The position of the last clause that is a known fault, or else of the last that is worded as an error. */
function decidingAmong(clauses: readonly string[]): number {
  const scores = clauses.map((clause) => SURENESS[faultKindOf(clause) ?? 'vague'] ?? Math.min(1, severityOf(clause)));
  const position = scores.lastIndexOf(Math.max(...scores));
  // What follows "failed to x: " is why.
  return (scores[position] ?? 0) > 1 || !clauses[position]?.endsWith(': ') ? position : clauses.length - 1;
}

/** The message on one line, cut to about `most` characters around the clause that decides. */
export function gistOf(message: string, most = GIST_LENGTH): string {
  const whole = unwrapped(message).replace(/(?<!\.)\.$/, '');
  if (whole.length <= most) return whole;
  const clauses = whole.split(/(?<=[:;,] |(?<!\b\w)\. )/);
  let from = decidingAmong(clauses);
  let to = from + 1;
  const text = (start: number, end: number): string => clauses.slice(start, end).join('').trim();
  while (to < clauses.length && text(from, to + 1).length <= most / 1.5) to++;
  while (from > 0 && text(from - 1, to).length <= most) from--;
  // "No such file" says little without the clause that names the file, however long that is.
  if (from > 0 && text(from, to).length < most / 3) from--;
  const kept = text(from, to);
  const cut = kept.length > most * 1.5 ? bothEnds(kept, most) : kept;
  return `${from > 0 ? '... ' : ''}${to < clauses.length ? `${cut.replace(/[:;,]$/, '')} ...` : cut}`;
}

const bothEnds = (text: string, most: number): string =>
  `${text.slice(0, most / 2).replace(/ \S*$/, '')} ... ${text.slice(-most / 2).replace(/^\S* /, '')}`;

/** The part of another program's message that says what went wrong, on one line. */
export function condense(message: string): string {
  const whole = unwrapped(message);
  if (whole.length <= MAX_LENGTH) return whole;
  // Errors are wrapped from the front, so the cause is as often at the end as at the start.
  const ends = bothEnds(whole, MAX_LENGTH);
  return faultKindOf(whole) && !faultKindOf(ends) ? gistOf(whole, MAX_LENGTH) : ends;
}

export const describeEvent = ({ reason = '', message = '' }: KubeEvent): string => `${reason}: ${condense(message)}`;
