// Which logs of a pod are read, and which few of their lines bear on a debt.
import { isAboutOneObject, isRoutine, mentions, messageOf, severityOf, undated } from '../../events/log-lines.js';
import { FAULTS } from '../../knowledge/signatures/faults.js';
import { interpret } from '../../knowledge/signatures/match.js';
import { memoize, sortBy, uniqueBy } from '../../model/collections.js';
import type { KubectlCall } from '../../model/edit.js';
import { namespaceOf } from '../../model/kinds.js';
import type { ContainerStatus, Pod } from '../../model/kube/index.js';
import { logKey, type LogNeed, type LogTail } from '../../model/logs.js';
import { isPending } from '../../model/pods.js';
import type { Snapshot, SnapshotFacts } from '../../model/snapshot.js';
import type { Debt } from './debt.js';
import type { Claimant } from './ties.js';

export const hasFailed = ({ state, lastState, ready }: ContainerStatus): boolean =>
  state?.waiting?.reason === 'CrashLoopBackOff' ||
  Boolean(state?.terminated ? state.terminated.exitCode : !ready && lastState?.terminated?.exitCode);

export const lastExitOf = ({ state, lastState }: ContainerStatus) => state?.terminated ?? lastState?.terminated;

/** An agent often fails once or twice while its node boots. */
export const loops = (status: ContainerStatus): boolean => hasFailed(status) && (status.restartCount ?? Infinity) >= 3;

export const statusesOf = ({ status }: Pod): ContainerStatus[] => [
  ...(status?.initContainerStatuses ?? []),
  ...(status?.containerStatuses ?? []),
];

/** Sidecars crash when the program beside them does, so the program comes first. */
export const byOwnProgram = <T extends { name: string }>(containers: readonly T[], { spec }: Pod): T[] =>
  sortBy(containers, ({ name }) =>
    Number(
      /sig-storage|k8scsi|livenessprobe|registrar/.test(spec.containers.find((one) => one.name === name)?.image ?? ''),
    ),
  );

const MOST_CONTAINERS = 4;

/** The containers that have crashed, or else all. A Pending pod has an answer of its own. */
export function logsOf(pod: Pod, { container }: Debt, isSubject: boolean): LogNeed[] {
  if (isPending(pod) && !isSubject) return [];
  const statuses = statusesOf(pod).filter(({ name }) => !isSubject || name === container);
  const crashed = statuses.filter(hasFailed);
  const useful = pod.spec.containers.filter(({ image = '' }) => !/livenessprobe|csi-(resizer|snapshotter)/.test(image));
  const chosen: readonly ContainerStatus[] = isSubject
    ? statuses
    : crashed.length > 0
      ? crashed
      : useful.map(({ name }) => ({ name }));
  return byOwnProgram(chosen, pod)
    .slice(0, MOST_CONTAINERS)
    .map((status) => ({
      namespace: namespaceOf(pod),
      pod: pod.metadata.name,
      container: status.name,
      previous: hasFailed(status) && status.lastState?.terminated !== undefined && !status.state?.terminated,
    }));
}

export const logCall = ({ namespace, pod, container, previous }: LogNeed): KubectlCall => ({
  namespace,
  args: ['logs', pod, '-c', container, ...(previous ? ['--previous'] : []), '--tail=100'],
});

const tailsByKey = memoize(({ logs = [] }: SnapshotFacts) => new Map(logs.map((tail) => [logKey(tail), tail])));

export const tailOf = (need: LogNeed, { facts }: Snapshot): LogTail | undefined => tailsByKey(facts).get(logKey(need));

interface LogLine {
  /** As it was read, and without its time. */
  line: string;
  text: string;
  at?: number;
  log: LogNeed;
  says: string;
  severity: number;
  /** 1 if a row knows it, -1 if it is an echo. */
  clarity: number;
}

/** Newest first. */
const linesOf = memoize((log: LogTail): LogLine[] =>
  [...log.lines].reverse().map((line) => {
    const { at, text } = undated(line);
    const says = messageOf(text);
    const { isKnown, kind } = interpret(FAULTS, says);
    const clarity = kind === 'vague' ? -1 : Number(isKnown && kind !== 'broad');
    return { line, text, at, log, says, severity: Math.max(severityOf(text), clarity), clarity };
  }),
);

/** A controller that still fails says so again well within this time. */
const RECENT = 15 * 60_000;

export const isOld = ({ at }: LogLine, { now }: Snapshot): boolean => at !== undefined && now - at > RECENT;

/** Of equals, the latest. Each line is judged alone, so dropping the others from a saved file changes nothing. */
const bestFirst = (lines: readonly LogLine[], snapshot: Snapshot): LogLine[] =>
  sortBy(
    lines,
    (one) => Number(isOld(one, snapshot)),
    ({ severity }) => Number(severity === 0),
    ({ clarity }) => -clarity,
    ({ severity }) => -severity,
  );

const linesIn = (logs: readonly LogNeed[], snapshot: Snapshot): LogLine[] =>
  logs.flatMap((log) => tailOf(log, snapshot) ?? []).flatMap(linesOf);

/** Of a container that is down or stuck: its last error, or else its last line. */
export const lastWordsIn = (logs: readonly LogNeed[], snapshot: Snapshot): LogLine[] =>
  bestFirst(
    linesIn(logs, snapshot).filter(({ text, severity }) => severity > 0 || !/^\s/.test(text)),
    snapshot,
  ).slice(0, 1);

/** The errors that name the stuck object. An old one from before it was made is about an earlier one of that name. */
export function errorsNaming(
  logs: readonly LogNeed[],
  { debt: { names = [] }, subject, snapshot }: Claimant,
): LogLine[] {
  const made = Date.parse(subject.metadata.creationTimestamp ?? '') || 0;
  const named = linesIn(logs, snapshot).filter(
    (one) =>
      one.severity > 0 &&
      names.some((name) => mentions(one.text, name)) &&
      !(isOld(one, snapshot) && (one.at ?? 0) < made),
  );
  return uniqueBy(bestFirst(named, snapshot), ({ says }) => says).slice(0, 2);
}

/** The last error that is about no one volume or pod, and that a healthy controller would not log. */
export function generalErrorIn(logs: readonly LogNeed[], snapshot: Snapshot): LogLine[] {
  const errors = linesIn(logs, snapshot).filter(
    ({ text, severity, clarity }) => (severity > 1 || clarity > 0) && !isRoutine(text) && !isAboutOneObject(text),
  );
  return bestFirst(errors, snapshot).slice(0, 1);
}
