// Lines of a log, in the formats that controllers use: klog, JSON, logfmt and plain text.
import * as v from 'valibot';
import { textAt } from '../model/collections.js';
import { maskCredentials } from '../model/credentials.js';

const ERROR_LEVEL =
  /^[EF]\d{4} |\b(level|lvl|severity)"?[=:] ?"?(err|fatal|crit|panic)|\[(error|fatal|crit\w*|emerg)\]|^(error|fatal|panic)\b/i;
const SHOUTED = /\b(ERROR|FATAL|CRITICAL|PANIC)\b|^[\w.]*(Error|Exception)\b/;
const ERROR_WORDS =
  /\b(err(or)?|fail(ed|ure|s)?|cannot|can't|could ?n[o']t|unable|denied|forbidden|refused|invalid|not found|no such|timed out|exceeded|not permitted|unsupported)\b|^[\w.-]+: no /i;
const NO_ERROR = /\b(err(or)?s?|fail(ed|ures?)?)"?[=:] ?"?(<nil>|nil|null|0\b|"|false)/gi;
const STACK_FRAME = /^\s+(at |File "|\/|\.\.\. \d)|^goroutine \d|^\S+\((\{?0x.*|\.\.\.)?\)$/;
/** Every healthy controller logs these now and then. */
const ROUTINE =
  /object has been modified|leader ?election|resource lock|TLS handshake error|watch (of .* )?(closed|ended|chan)|too old resource version|context canceled|client-side throttling|deprecated/i;

/** 2 for a line that is marked as an error, 1 for one that is only worded as one, else 0. */
export function severityOf(line: string): number {
  if (STACK_FRAME.test(line)) return 0;
  if (ERROR_LEVEL.test(line) || SHOUTED.test(line)) return 2;
  return Number(ERROR_WORDS.test(line.replace(NO_ERROR, '')));
}

/** Parts a line from the time that the kubelet has put before it. */
export function undated(line: string): { at?: number; text: string } {
  const [, stamp, text = line] = /^(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)) (.*)/s.exec(line) ?? [];
  return { at: stamp === undefined ? undefined : Date.parse(stamp), text };
}

export const isRoutine = (line: string): boolean => ROUTINE.test(line);

/** The time, the level and the place in the source. */
const PREAMBLE =
  /^(?:[IWEF]\d{4} [\d:.]+ +\d+ \S+\] |(?:\[?\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]+(?:Z|[+-][\d:]+| UTC)?\]?|\[?(?:INFO|WARN(?:ING)?|ERROR|FATAL|DEBUG)\]?(?:\[\d+\])?:?|[A-Z] \||\S+\.go[: ]\d+:?)\s+)+/;
const TELLING_FIELDS = ['msg', 'message', 'err', 'error', 'reason'];

function fieldsOf(line: string): string[] {
  const start = line.indexOf('{"');
  const json = v.safeParse(v.pipe(v.string(), v.parseJson()), start < 0 ? undefined : line.slice(start));
  if (json.success) {
    const before = line.slice(0, start).trim();
    return [before, ...TELLING_FIELDS.map((field) => textAt(json.output, field))];
  }
  if (!/^"|(^| )msg="/.test(line)) return [];
  return [...line.matchAll(/(?:^|\b(?:msg|err|error|reason)=)"((?:[^"\\]|\\.)*)"/g)].map(([, value = '']) =>
    value.replace(/\\[nt]/g, ' ').replace(/\\(.)/g, '$1'),
  );
}

/** What the line says. Unquoting may bare a credential, so it is masked again. */
export function messageOf(line: string): string {
  const rest = line.trim().replace(PREAMBLE, '');
  return maskCredentials(fieldsOf(rest).filter(Boolean).join(': ') || rest);
}

/** Whether the line names the object. A plain word must be quoted or follow `=`, and `other/pg-0` is not `pg-0`. */
export function mentions(line: string, name: string): boolean {
  for (let at = line.indexOf(name); name && at >= 0; at = line.indexOf(name, at + 1)) {
    const [before, after] = [line.charAt(at - 1), line.charAt(at + name.length)];
    const isUnique = /[\da-f]{8}-/.test(name) || name.includes('/');
    const opens = isUnique ? /[^a-z\d]|^$/ : /[-\d]/.test(name) ? /[^\w/-]|^$/ : /["'=]/;
    if (opens.test(before) && !/[a-z\d-]/.test(after)) return true;
  }
  return false;
}

/** Whether the line is about some one volume or pod. */
export const isAboutOneObject = (line: string): boolean =>
  /pvc-[\da-f]{8}|\b(pod|pvc|claim|volume)(_?(name|id))?"?[=:] ?["{]?\w|\b(pod|claim|pvc|provision|volume) "?[\w-]+\/[\w-]+/i.test(
    line,
  );
