import { gistOf } from '../../events/condense.js';
import { isAboutOneObject, isRoutine, mentions, messageOf, severityOf, undated } from '../../events/log-lines.js';
import { faultKindOf } from '../../knowledge/signatures/faults.js';
import { memoize, present, sortBy, uniqueBy } from '../../model/collections.js';
import type { KubectlCall } from '../../model/edit.js';
import { createdAt } from '../../model/history.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { ContainerStatus, Pod, Workload } from '../../model/kube/index.js';
import { logKey, type LogNeed, type LogTail } from '../../model/logs.js';
import { nameWorkloadOf, workloadId } from '../../model/owners.js';
import { conditionOf, hasFailed, isFinished, isPending, isReady, lastExitOf, statusesOf } from '../../model/pods.js';
import { count } from '../../model/prose.js';
import type { NodeInfo, Snapshot, SnapshotFacts } from '../../model/snapshot.js';
import { describeTaint } from '../../model/taints.js';
import { selectsNode } from '../../predicates/node-affinity.js';
import { taintsAgainst } from '../../simulate/controller-pods.js';
import { endOf } from '../missing-pods/shortfall.js';
import { ago, quote } from '../wording.js';
import { isSubjectPod, WEIGHT, type AnyObject, type Debt, type DebtCase, type Statement } from './debt.js';
import { podsNeedOf, podsOnNode, type Party } from './parties.js';
import { likenessTo } from './ties.js';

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

/** An agent often fails once or twice while its node boots. */
export const loops = (status: ContainerStatus): boolean => hasFailed(status) && (status.restartCount ?? Infinity) >= 3;

export function describeUnready(pod: Pod): string {
  const reason = statusesOf(pod).find(({ state }) => state?.waiting)?.state?.waiting?.reason;
  return `is not ready${reason ? ` (${reason})` : ''}`;
}

const crashedIn = (pod: Pod): ContainerStatus | undefined => byOwnProgram(statusesOf(pod).filter(hasFailed), pod)[0];

export const wasOomKilled = (status: ContainerStatus | undefined): boolean =>
  status !== undefined && lastExitOf(status)?.reason === 'OOMKilled';

/** Reads on from the pod's name. Undefined for a pod that is ready. */
function troubleOf(pod: Pod): string | undefined {
  if (isPending(pod)) return 'is Pending';
  if (isReady(pod)) return undefined;
  const crashed = crashedIn(pod);
  if (!crashed) return conditionOf(pod, 'Ready') && describeUnready(pod);
  const restarts = crashed.restartCount ? count(crashed.restartCount, 'restart') : '';
  const details = present([wasOomKilled(crashed) && 'OOMKilled', restarts]).join(', ');
  return `${isFinished(pod) ? 'has failed' : loops(crashed) ? 'keeps crashing' : 'has crashed'}${details && ` (${details})`}`;
}

/** The last warning about an object, such as a failed probe or a pod that was refused. */
const lastWarningOf = (object: AnyObject, snapshot: Snapshot): string | undefined =>
  snapshot.eventsAbout(object).find(({ type, reason }) => type === 'Warning' && reason !== 'BackOff')?.message;

const quoting = (clause: string, words?: string): string => (words ? `${clause}: ${quote(gistOf(words))}` : clause);

/** Another vendor's operator has no part in it, and a pod that also waits in an init container is only another victim. */
function isBystander(pod: Pod, { role, program = '' }: Debt): boolean {
  if (role === 'operator') return likenessTo(program, pod) === 0;
  return role === 'init container' && (pod.status?.initContainerStatuses ?? []).some(({ state }) => state?.running);
}

function ofPod(pod: Pod, isTied: boolean, debtCase: DebtCase): Statement[] {
  const { debt, subject, snapshot } = debtCase;
  const isSubject = isSubjectPod(pod, subject);
  const logs = logsOf(pod, debt, isSubject);
  const trouble = isSubject ? undefined : troubleOf(pod);
  const isDown = isTied && (isSubject || trouble !== undefined);
  const named = isDown ? [] : errorsNaming(logs, debtCase);
  const lines = named.length > 0 || !isTied ? named : (isDown ? lastWordsIn : generalErrorIn)(logs, snapshot);
  const name = `pod ${qualifiedName(pod)}`;
  const who = isSubject ? 'it' : isTied && !debt.pods?.includes(pod) ? `the ${debt.role}, ${name},` : name;
  const component = isSubject ? `init container ${debt.container ?? ''}` : nameWorkloadOf(pod, snapshot);
  const about = { kind: 'Pod', namespace: namespaceOf(pod), name: pod.metadata.name };
  const looping = statusesOf(pod).filter(
    (one) => loops(one) && (isSubject ? one.name === debt.container : !isPending(pod)),
  );
  const outlook = looping.length > 0 && !isReady(pod) ? 'lasts' : named[0] && 'lastsUnlessKnown';
  const remedy = isSubject ? `find out why ${component} does not finish` : `get ${component} running`;
  const shared = { pod, component, culprit: workloadId(pod, snapshot), remedy, outlook } as const;
  const warning = isDown && !isPending(pod) ? lastWarningOf(pod, snapshot) : undefined;
  // Where its log gives no error, what is seen of the pod says more.
  if (trouble && (isTied || !isBystander(pod, debt)) && (!lines[0] || (warning && lines[0].severity === 0))) {
    const source = { ...about, via: warning ? 'event' : 'status', says: warning ?? trouble } as const;
    const calls = logs[0] ? [logCall(logs[0])] : [{ namespace: about.namespace, args: ['why-pending', about.name] }];
    const text = `${who} ${isTied ? quoting(trouble, warning) : `${trouble}, and may have a part in it`}`;
    return [{ ...shared, source, calls, text, weight: isTied ? WEIGHT.down : WEIGHT.aside }];
  }
  const weight = trouble ? WEIGHT.down : isSubject || named.length > 0 ? WEIGHT.named : WEIGHT.lastError;
  const ofError =
    weight < WEIGHT.heard ? `see whether that error of ${component} is the reason` : `mend what ${component} reports`;
  return lines.map((one): Statement => {
    const { line, log, says, severity } = one;
    const isStale = weight === WEIGHT.lastError && isOld(one, snapshot);
    const verb = isStale ? `logged ${ago(one.at ?? 0, snapshot)}` : severity > 0 ? 'logs' : 'last logged';
    return {
      ...shared,
      source: { ...about, via: 'log', says: trouble && wasOomKilled(crashedIn(pod)) ? `${says} (OOMKilled)` : says },
      text: `${who} ${trouble ? `${trouble} and ` : ''}${verb}: ${quote(gistOf(says))}`,
      weight: isStale ? WEIGHT.oldError : weight,
      calls: [logCall(log)],
      remedy: severity > 0 ? ofError : remedy,
      line,
    };
  });
}

/** Why a workload has no pod, if that will not change by itself. Reads on from its name. */
function lastingAbsence(component: Workload, node: NodeInfo | undefined): string | undefined {
  if (component.kind === 'Job') return endOf(component) && 'has failed';
  if ('replicas' in component.spec && component.spec.replicas === 0) return 'is scaled to zero';
  if (component.kind !== 'DaemonSet' || !node) return undefined;
  const { template } = component.spec;
  if (!selectsNode(template, node)) return `does not select ${node.name}`;
  const taint = taintsAgainst(component, node.node).find(({ key }) => !key.startsWith('node.kubernetes.io/'));
  return taint && `does not tolerate ${describeTaint(taint)} on ${node.name}`;
}

function unexplainedAbsence(component: Workload, node: NodeInfo | undefined, snapshot: Snapshot): string {
  if (component.kind === 'Job') return 'has not finished';
  const refusal = component.kind === 'Deployment' ? conditionOf(component, 'ReplicaFailure')?.message : undefined;
  const where = component.kind === 'DaemonSet' && node ? ` on ${node.name}` : '';
  return quoting(`has no pod${where}`, refusal ?? lastWarningOf(component, snapshot));
}

function ofAbsence({ component, isTied }: Party, { debt, snapshot }: DebtCase): Statement | undefined {
  const namespace = namespaceOf(component);
  const needs = [...podsNeedOf(component), ...(debt.nodes?.slice(0, 1).map(podsOnNode) ?? [])];
  const isSeen = snapshot.knows('Pod', namespace) || needs.some((need) => snapshot.hasRead(need));
  if (component.kind === 'Pod' || !isSeen || (!isTied && component.kind !== 'Job')) return undefined;
  const { kind, metadata } = component;
  const name = `${kind} ${qualifiedName(component)}`;
  const node = snapshot.node(debt.nodes?.[0] ?? '');
  const lasting = lastingAbsence(component, node);
  const says = lasting ?? unexplainedAbsence(component, node, snapshot);
  return {
    source: { kind, namespace, name: metadata.name, via: 'status', says },
    text: isTied ? `the ${debt.role}, ${name}, ${says}` : `${name} ${says}, and may have a part in it`,
    component: name,
    remedy: `get ${name} running`,
    outlook: lasting ? 'lasts' : undefined,
    culprit: workloadId(component, snapshot),
    weight: isTied ? WEIGHT.down : WEIGHT.aside,
    calls: [{ namespace, args: ['why-pending', `${kind.toLowerCase()}/${metadata.name}`] }],
  };
}

export function podStatements(parties: readonly Party[], debtCase: DebtCase): Statement[] {
  // Drivers come with a DaemonSet for each kind of node, and one is enough.
  const isServed = parties.some(({ isTied, component, pods }) => isTied && pods[0] && component !== debtCase.subject);
  return parties.flatMap((party) =>
    party.pods[0] || isServed
      ? party.pods.flatMap((pod) => ofPod(pod, party.isTied, debtCase))
      : (ofAbsence(party, debtCase) ?? []),
  );
}
