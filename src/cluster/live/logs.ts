// A log comes from a kubelet, which may be slow, down or endless. So it gets one try, and is bounded in bytes and time.
import { stripVTControlCharacters } from 'node:util';
import { maskCredentials } from '../../model/credentials.js';
import type { LogNeed, LogTail } from '../../model/logs.js';
import type { Client } from './client.js';
import type { Reply } from './exchange.js';
import { firstBytes, hasStatus, onProblem } from './problems.js';
import { apiPath, isImpossibleName } from './reads.js';

const TAIL_LINES = 400;
const MOST_BYTES = 512 * 1024;
const LONGEST_LINE = 4000;
const TIME_LIMIT_MS = 3000;

/** Some errors go on over several lines, each of which the kubelet dates. */
const CONTINUATION = /\n(?:\S{20,35} )?(?=caused by|Mounting (?:command|arguments):|Output:)/gi;

async function linesOf({ body }: Reply): Promise<string[]> {
  const bytes = await firstBytes(body, MOST_BYTES);
  const whole = stripVTControlCharacters(bytes.toString('utf8', 0, MOST_BYTES));
  // Masked as a whole, since a key spans lines. A line that was cut may end in part of a credential.
  const lines = maskCredentials(whole)
    .replace(CONTINUATION, ' ')
    .split(/[\r\n]+/)
    .slice(0, bytes.length >= MOST_BYTES ? -1 : undefined);
  return lines
    .filter((line) => !/^(\S+Z)?\s*$/.test(line))
    .slice(-TAIL_LINES)
    .map((line) =>
      line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE / 2)} ... ${line.slice(-LONGEST_LINE / 2)}` : line,
    );
}

export async function readLog(client: Client, need: LogNeed): Promise<LogTail> {
  const { namespace, pod, container, previous = false } = need;
  if ([namespace, pod].some(isImpossibleName)) return { ...need, outcome: 'read', lines: [] };
  const query = new URLSearchParams({
    container,
    previous: String(previous),
    timestamps: 'true',
    tailLines: String(TAIL_LINES),
    limitBytes: String(MOST_BYTES),
  });
  const path = `${apiPath('v1', 'pods', namespace, pod)}/log?${query.toString()}`;
  return client.get({ path, accept: '*/*', consume: linesOf, isRelayed: true, timeLimit: TIME_LIMIT_MS }).then(
    (lines): LogTail => ({ ...need, outcome: 'read', lines }),
    onProblem((problem): LogTail =>
      hasStatus(problem, 403)
        ? { ...need, outcome: 'forbidden', lines: [] }
        : { ...need, outcome: 'failed', detail: problem.message, lines: [] },
    ),
  );
}
