// Events as kubectl prints them, in `describe`, `get events` and `events`, and the scheduler's message on its own.
import { sortBy } from '../../model/collections.js';
import { ALL_KINDS } from '../../model/kinds.js';
import { timestampOf } from '../../model/kube/values.js';
import type { ReportedObject } from '../../model/report.js';
import type { RawObject } from '../files/walk.js';
import { ageIn } from './outline.js';

export interface EventRow extends Partial<ReportedObject> {
  type: string;
  reason: string;
  message: string;
  from?: string;
  /** In milliseconds. */
  age: number;
  firstAge: number;
  count?: string;
}

const AGE = String.raw`(?<age>\d\w{1,9}|<\w{7}>)(?: \(x(?<count>\d{1,9}) over (?<over>\S{1,10})\))?`;
const WHAT = String.raw`(?<type>Normal|Warning)\s+(?<reason>[A-Za-z]\w*)`;
const FORMS = [
  new RegExp(
    String.raw`^${WHAT}\s+${AGE}\s+(?:(?<from>[\w./-]+(?:, \S+)?(?=\s\s|\t)|[\w./-]*(?:scheduler|kubelet|controller))\s+)?(?<message>\S.*)`,
  ),
  new RegExp(
    String.raw`^(?:(?<namespace>[a-z\d-]+)\s+)??${AGE}\s+${WHAT}\s+(?<kind>[\w.]+)/(?<name>\S+)\s+(?<message>\S.*)`,
  ),
];
const SCHEDULERS_MESSAGE = /\b0\/\d{1,9} nodes are available: .*/;
const LONGEST_ROW = 16_384;

/** `-o wide` puts columns on both sides of the message. */
const messageAmong = (cells: string): string => sortBy(cells.split(/\s{3,}/), ({ length }) => -length)[0] ?? '';

const kindNamed = (written: string): string =>
  ALL_KINDS.find((kind) => kind.toLowerCase() === written.toLowerCase().split('.')[0]) ?? written;

export function parseEventRow(line: string): EventRow | undefined {
  if (line.length > LONGEST_ROW) return undefined;
  const groups = FORMS.map((form) => form.exec(line)?.groups).find(Boolean);
  if (groups) {
    const { type = '', reason = '', message = '', kind, name, namespace, from, age, over = age, count } = groups;
    const said = kind ? { kind: kindNamed(kind), name, namespace, message: messageAmong(message) } : { message };
    return { type, reason, from: from?.split(',')[0], age: ageIn(age), firstAge: ageIn(over), count, ...said };
  }
  // In a sentence, it ends with the quotation.
  const message = SCHEDULERS_MESSAGE.exec(line)?.[0].replace(/(`|\.["']).*/, '');
  return message ? { type: 'Warning', reason: 'FailedScheduling', message, age: 0, firstAge: 0 } : undefined;
}

/** Whether the next line is more of the message: a terminal wrapped it, or it holds a program's output. */
export const goesOn = ({ type, message }: EventRow): boolean =>
  type === 'Warning' && message.length < LONGEST_ROW && !/^0\/\d+ nodes.*\.$|preemption: /.test(message);

/** Placeholders for names that the text does not give. No real object's name is in capitals. */
export const BLANK = {
  namespace: 'NAMESPACE',
  pod: 'POD',
  claim: 'CLAIM',
  class: 'CLASS',
  node: 'NODE',
  container: 'CONTAINER',
};

const ABOUT_CLAIMS = /Provisioning|^(FailedBinding|VolumeMismatch|WaitForFirstConsumer|WaitForPodScheduled|ClaimLost)$/;

/** What a row that names no object is about. */
export function guessedSubject(row: EventRow): ReportedObject {
  if (ABOUT_CLAIMS.test(row.reason)) return { kind: 'PersistentVolumeClaim', name: BLANK.claim };
  if (!/^(Failed|Successful)Create$/.test(row.reason)) return { kind: 'Pod', name: BLANK.pod };
  const maker = saidIn([row], /^(?:Error creating: pods "|Created pod: )([\w.-]+)-\w*/);
  return { kind: 'ReplicaSet', name: maker ?? 'REPLICASET' };
}

/** How many nodes the scheduler's message counts; NaN for any other. */
export const nodeCountIn = (message = ''): number => Number(/^0\/(\d+) nodes/.exec(message)?.[1]);

/** The first group of a pattern, from the last row that has it. */
export const saidIn = (rows: readonly EventRow[], pattern: RegExp): string | undefined =>
  rows.map(({ message }) => pattern.exec(message)?.[1]).findLast(Boolean);

/** Of events in the same second, the first by name counts as the newest, so later rows get lower numbers. */
export const eventOf = (row: EventRow, about: ReportedObject, serial: number, now: number): RawObject => ({
  kind: 'Event',
  metadata: { name: `${about.name}.${1e9 - serial - 1}`, namespace: about.namespace },
  involvedObject: about,
  type: row.type,
  reason: row.reason,
  message: row.message,
  source: { component: row.from },
  count: row.count,
  // A message on its own has no age.
  ...((row.from ?? about.name !== BLANK.pod) && {
    firstTimestamp: timestampOf(now - row.firstAge),
    lastTimestamp: timestampOf(now - row.age),
  }),
});
