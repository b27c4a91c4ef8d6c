// Which of a pod's logs to read, and the few lines in them that bear on a debt.
import { isAboutOneObject, isRoutine, mentions, messageOf, severityOf, undated } from '../../events/log-lines.js';
import { faultKindOf } from '../../knowledge/signatures/faults.js';
import { memoize, sortBy, uniqueBy } from '../../model/collections.js';
import type { KubectlCall } from '../../model/edit.js';
import { createdAt } from '../../model/history.js';
import { namespaceOf } from '../../model/kinds.js';
import type { ContainerStatus, Pod } from '../../model/kube/index.js';
import { logKey, type LogNeed, type LogTail } from '../../model/logs.js';
import { hasFailed, isPending, statusesOf } from '../../model/pods.js';
import type { Snapshot, SnapshotFacts } from '../../model/snapshot.js';
import type { Debt, DebtCase } from './debt.js';

/** Sidecars crash when the program beside them does, so the program comes first. */
export function byOwnProgram(statuses: readonly ContainerStatus[], { spec }: Pod): ContainerStatus[] {
  const sidecars = spec.containers.filter(({ image = '' }) => /sig-storage|k8scsi|livenessprobe|registrar/.test(image));
  return sortBy(statuses, ({ name }) => Number(sidecars.some((sidecar) => sidecar.name === name)));
}

const MOST_CONTAINERS = 4;

/** Of the containers that have crashed, or else of all. Another Pending pod is explained, and not read. */
export function logsOf(pod: Pod, { container }: Debt, isSubject = false): LogNeed[] {
  if (isPending(pod) && !isSubject) return [];
  const telling = statusesOf(pod).filter((one) => (isSubject ? one.name === container : hasFailed(one)));
  const useful = pod.spec.containers.filter(({ image = '' }) => !/livenessprobe|csi-(resizer|snapshotter)/.test(image));
  const chosen = byOwnProgram(isSubject || telling.length > 0 ? telling : useful, pod);
  return chosen.slice(0, MOST_CONTAINERS).map((status) => {
    const previous = hasFailed(status) && status.lastState?.terminated !== undefined && !status.state?.terminated;
    return { namespace: namespaceOf(pod), pod: pod.metadata.name, container: status.name, previous };
  });
}

export const logCall = ({ namespace, pod, container, previous }: LogNeed): KubectlCall => ({
  namespace,
  args: ['logs', pod, '-c', container, ...(previous ? ['--previous'] : []), '--tail=100'],
});

const tailsByKey = memoize(({ logs = [] }: SnapshotFacts) => new Map(logs.map((tail) => [logKey(tail), tail])));

export const tailOf = (need: LogNeed, { facts }: Snapshot): LogTail | undefined => tailsByKey(facts).get(logKey(need));

/** `text` is the line without its time. Its `clarity` is 1 if a row knows just these words, and -1 if they are vague. */
function parseLine(line: string, log: LogNeed) {
  const { at, text } = undated(line);
  const says = messageOf(text);
  const kind = faultKindOf(says);
  const clarity = kind === 'vague' ? -1 : Number(kind === 'specific');
  return { line, text, at, log, says, severity: Math.max(severityOf(text), clarity), clarity };
}

type LogLine = ReturnType<typeof parseLine>;

const newestFirst = memoize((log: LogTail) => log.lines.map((line) => parseLine(line, log)).reverse());

/** A controller that still fails says so again well within this time. */
export const REPEATS_WITHIN = 15 * 60_000;

export const isOld = ({ at }: LogLine, { now }: Snapshot): boolean => at !== undefined && now - at > REPEATS_WITHIN;

/** The most telling first. Each line is judged alone, so dropping the others from a saved file changes nothing. */
const bestLines = (logs: readonly LogNeed[], snapshot: Snapshot, test: (line: LogLine) => boolean): LogLine[] =>
  sortBy(
    logs.flatMap((log) => tailOf(log, snapshot) ?? []).flatMap((tail) => newestFirst(tail).filter(test)),
    (one) => Number(isOld(one, snapshot)),
    ({ severity }) => Number(severity === 0),
    ({ clarity }) => -clarity,
    ({ severity }) => -severity,
  );

/** Of a container that is down or stuck: its last error, or else its last line. */
export const lastWordsIn = (logs: readonly LogNeed[], snapshot: Snapshot): LogLine[] =>
  bestLines(logs, snapshot, ({ text, severity }) => severity > 0 || !/^\s/.test(text)).slice(0, 1);

/** The errors that name the stuck object. An old one from before it was made is about an earlier one of that name. */
export function errorsNaming(logs: readonly LogNeed[], { debt, subject, snapshot }: DebtCase): LogLine[] {
  const isNaming = ({ severity, text }: LogLine) => severity > 0 && (debt.names ?? []).some((it) => mentions(text, it));
  const isCurrent = (one: LogLine): boolean => !isOld(one, snapshot) || (one.at ?? 0) >= (createdAt(subject) ?? 0);
  return uniqueBy(bestLines(logs, snapshot, isNaming).filter(isCurrent), ({ says }) => says).slice(0, 2);
}

const isGeneralError = ({ text, severity, clarity }: LogLine): boolean =>
  (severity > 1 || clarity > 0) && !isRoutine(text) && !isAboutOneObject(text);

/** The last error that is about no one volume or pod, and that a healthy controller would not log. */
export const generalErrorIn = (logs: readonly LogNeed[], snapshot: Snapshot): LogLine[] =>
  bestLines(logs, snapshot, isGeneralError).slice(0, 1);
