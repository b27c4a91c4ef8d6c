// What a component's pods show: that they are down, and the few lines of their logs that bear on the debt.
import { gistOf } from '../../events/condense.js';
import { isAboutOneObject, isRoutine, mentions, messageOf, severityOf } from '../../events/log-lines.js';
import { FAULTS } from '../../knowledge/signatures/faults.js';
import { interpret } from '../../knowledge/signatures/match.js';
import { memoize, sortBy, uniqueBy } from '../../model/collections.js';
import type { KubectlCall } from '../../model/edit.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { ContainerStatus, ObjectMeta, Pod, Workload } from '../../model/kube/index.js';
import { logKey, type LogNeed, type LogTail } from '../../model/logs.js';
import { describeWorkload, workloadId, workloadOf } from '../../model/owners.js';
import { conditionOf, isFinished, isPending, isReady } from '../../model/pods.js';
import { count } from '../../model/prose.js';
import { covers, succeeded } from '../../model/reads.js';
import { hasLabels } from '../../model/selectors.js';
import type { Snapshot, SnapshotFacts } from '../../model/snapshot.js';
import { describeTaint, untoleratedTaints } from '../../model/taints.js';
import { present } from '../finding.js';
import { endOf } from '../missing-pods/shortfall.js';
import { quote } from '../wording.js';
import { likenessTo, podsNeedOf, podsOnNode, specOf } from './components.js';
import { WEIGHT, type Debt, type Statement } from './debt.js';
import { isSubjectPod, type Claimant, type Party } from './ties.js';

export const hasFailed = ({ state, lastState, ready }: ContainerStatus): boolean =>
  state?.waiting?.reason === 'CrashLoopBackOff' ||
  Boolean(state?.terminated ? state.terminated.exitCode : !ready && lastState?.terminated?.exitCode);

/** An agent often fails once or twice while its node boots. */
const loops = (status: ContainerStatus): boolean => hasFailed(status) && (status.restartCount ?? Infinity) >= 3;

const statusesOf = ({ status }: Pod): ContainerStatus[] => [
  ...(status?.initContainerStatuses ?? []),
  ...(status?.containerStatuses ?? []),
];

/** Sidecars crash when the program beside them does, so the program comes first. */
const byOwnProgram = <T extends { name: string }>(containers: readonly T[], { spec }: Pod): T[] =>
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
  line: string;
  log: LogNeed;
  says: string;
  severity: number;
  /** 1 if a row knows it, -1 if it is an echo. */
  clarity: number;
}

const linesOf = memoize((tail: LogTail): LogLine[] =>
  [...tail.lines].reverse().map((line) => {
    const says = messageOf(line);
    const { isKnown, kind } = interpret(FAULTS, says);
    const clarity = kind === 'vague' ? -1 : Number(isKnown && kind !== 'broad');
    return { line, log: tail, says, severity: Math.max(severityOf(line), clarity), clarity };
  }),
);

/** Reads on from the pod's name. Undefined for a pod that is ready. */
function troubleOf(pod: Pod): string | undefined {
  if (isPending(pod)) return 'is Pending';
  const [crashed] = byOwnProgram(statusesOf(pod).filter(hasFailed), pod);
  if (isReady(pod) || (!crashed && !conditionOf(pod, 'Ready'))) return undefined;
  const waiting = statusesOf(pod).find(({ state }) => state?.waiting)?.state?.waiting?.reason;
  if (!crashed) return `is not ready${waiting ? ` (${waiting})` : ''}`;
  const { restartCount, state, lastState } = crashed;
  const details = present([
    (state?.terminated ?? lastState?.terminated)?.reason === 'OOMKilled' && 'OOMKilled',
    restartCount ? count(restartCount, 'restart') : undefined,
  ]);
  return `${isFinished(pod) ? 'has failed' : loops(crashed) ? 'keeps crashing' : 'has crashed'}${details.length > 0 ? ` (${details.join(', ')})` : ''}`;
}

/** The best lines first, and of equals the latest. Each is judged alone, so dropping the others changes nothing. */
function bearingLines(
  lines: readonly LogLine[],
  names: readonly string[],
  { isTied, isDown }: Record<'isTied' | 'isDown', boolean>,
) {
  const best = (some: readonly LogLine[]): LogLine[] =>
    sortBy(
      some,
      ({ severity }) => Number(severity === 0),
      ({ clarity }) => -clarity,
      ({ severity }) => -severity,
    );
  const named = lines.filter(({ line, severity }) => severity > 0 && names.some((name) => mentions(line, name)));
  if (isTied && isDown)
    return {
      lines: best(lines.filter(({ line }) => severityOf(line) > 0 || !/^\s/.test(line))).slice(0, 1),
      isNamed: false,
    };
  if (named.length > 0 || !isTied)
    return { lines: uniqueBy(best(named), ({ says }) => says).slice(0, 2), isNamed: true };
  const general = lines.filter(
    ({ line, severity, clarity }) => (severity > 1 || clarity > 0) && !isRoutine(line) && !isAboutOneObject(line),
  );
  return { lines: best(general).slice(0, 1), isNamed: false };
}

/** What would be quoted of an init container's log. */
export function lastWordsOf(pod: Pod, container: string, snapshot: Snapshot): string {
  const tail = tailOf({ namespace: namespaceOf(pod), pod: pod.metadata.name, container }, snapshot);
  return bearingLines(tail ? linesOf(tail) : [], [], { isTied: true, isDown: true }).lines[0]?.says ?? '';
}

/** The last warning about an object, such as a failed probe or a pod that was refused. */
export const lastWarningOf = (object: { kind: string; metadata: ObjectMeta }, snapshot: Snapshot): string | undefined =>
  snapshot.eventsAbout(object).find(({ type, reason }) => type === 'Warning' && reason !== 'BackOff')?.message;

function ofPod(pod: Pod, { isTied }: Party, { debt, subject, snapshot }: Claimant): Statement[] {
  const isSubject = isSubjectPod(pod, subject);
  const logs = logsOf(pod, debt, isSubject);
  const trouble = isSubject ? undefined : troubleOf(pod);
  const isLooping =
    !isReady(pod) && statusesOf(pod).some((one) => loops(one) && (!isSubject || one.name === debt.container));
  const all = logs.flatMap((log) => [tailOf(log, snapshot) ?? []].flat().flatMap(linesOf));
  const { lines, isNamed } = bearingLines(all, debt.names ?? [], {
    isTied,
    isDown: isSubject || trouble !== undefined,
  });
  const name = `pod ${qualifiedName(pod)}`;
  const isParty = isTied && !debt.pods?.includes(pod);
  const who = isSubject ? 'it' : isParty ? `the ${debt.role}, ${name},` : name;
  const about = { kind: 'Pod', namespace: namespaceOf(pod), name: pod.metadata.name };
  const [firstLog] = logs;
  const component = isSubject ? `init container ${debt.container ?? ''}` : describeWorkload(workloadOf(pod, snapshot));
  const shared = {
    pod,
    component,
    culprit: workloadId(pod, snapshot),
    calls: firstLog ? [logCall(firstLog)] : [{ namespace: about.namespace, args: ['why-pending', about.name] }],
    remedy: `get ${component} running`,
    outlook:
      isLooping && (isSubject || !isPending(pod)) ? 'lasts' : isNamed && lines[0] ? 'lastsUnlessKnown' : undefined,
  } as const;
  const weight = isSubject ? WEIGHT.named : trouble ? WEIGHT.down : isNamed ? WEIGHT.named : WEIGHT.lastError;
  const quoted = lines.map(({ line, log, says, severity }): Statement => ({
    ...shared,
    source: { ...about, via: 'log', says: trouble?.includes('OOMKilled') ? `${says} (OOMKilled)` : says },
    text: `${who} ${trouble ? `${trouble} and ` : ''}${severity > 0 ? 'logs' : 'last logged'}: ${quote(gistOf(says))}`,
    weight,
    calls: [logCall(log)],
    remedy:
      severity === 0 || weight < WEIGHT.heard
        ? `see whether what ${component} logs is the reason`
        : `mend what ${component} reports`,
    line,
  }));
  if (quoted.length > 0 || !trouble) return quoted;
  if (!isTied) {
    if (debt.role === 'operator' && likenessTo(debt.program ?? '', pod) === 0) return [];
    // One that waits in an init container too is a fellow, and no cause.
    if (debt.role === 'init container' && pod.status?.initContainerStatuses?.some(({ state }) => state?.running))
      return [];
    const text = `${name} ${trouble}, and may have a part in it`;
    return [{ ...shared, source: { ...about, via: 'status', says: trouble }, text, weight: WEIGHT.aside }];
  }
  const warning = isPending(pod) ? undefined : lastWarningOf(pod, snapshot);
  const source = { ...about, via: warning ? 'event' : 'status', says: warning ?? trouble } as const;
  return [{ ...shared, source, text: `${who} ${trouble}${warning ? `: ${quote(gistOf(warning))}` : ''}`, weight }];
}

function whyNoPod(component: Workload, { debt: { nodes: [name] = [] }, snapshot }: Claimant): string {
  const node = name === undefined ? undefined : snapshot.node(name);
  const { nodeSelector, tolerations } = specOf(component);
  const warning = lastWarningOf(component, snapshot);
  if (component.kind === 'Job') return endOf(component) ? 'has failed' : 'has not finished';
  if (component.kind !== 'DaemonSet' || !node)
    return 'replicas' in component.spec && component.spec.replicas === 0
      ? 'is scaled to zero'
      : `has no pod${warning ? `: ${quote(gistOf(warning))}` : ''}`;
  const [taint] = untoleratedTaints(node.node, tolerations).filter(({ key }) => !key.startsWith('node.kubernetes.io/'));
  if (!hasLabels(nodeSelector, node.labels)) return `does not select ${node.name}`;
  return taint
    ? `does not tolerate ${describeTaint(taint)} on ${node.name}`
    : `has no pod on ${node.name}${warning ? `: ${quote(gistOf(warning))}` : ''}`;
}

function ofAbsence({ component, isTied }: Party, claimant: Claimant): Statement[] {
  const { debt, snapshot } = claimant;
  const namespace = namespaceOf(component);
  const needs = [...podsNeedOf(component), ...(debt.nodes?.slice(0, 1).map(podsOnNode) ?? [])];
  const isSeen =
    snapshot.knows('Pod', namespace) ||
    snapshot.facts.reads.some((read) => succeeded(read) && needs.some((need) => covers(read, need)));
  if (component.kind === 'Pod' || !isSeen || (!isTied && component.kind !== 'Job')) return [];
  const { kind, metadata } = component;
  const [name, says] = [`${kind} ${qualifiedName(component)}`, whyNoPod(component, claimant)];
  return [
    {
      source: { kind, namespace, name: metadata.name, via: 'status', says },
      text: isTied ? `the ${debt.role}, ${name}, ${says}` : `${name} ${says}, and may have a part in it`,
      component: name,
      remedy: `get ${name} running`,
      outlook: /^(has failed|is scaled|does not)/.test(says) ? 'lasts' : undefined,
      culprit: workloadId(component, snapshot),
      weight: isTied ? WEIGHT.down : WEIGHT.aside,
      calls: [{ namespace, args: ['why-pending', `${kind.toLowerCase()}/${metadata.name}`] }],
    },
  ];
}

export function podStatements(parties: readonly Party[], claimant: Claimant): Statement[] {
  // Drivers come with a DaemonSet for each kind of node, and one is enough.
  const isServed = parties.some(
    ({ isTied, component, pods }) => isTied && pods.length > 0 && component !== claimant.subject,
  );
  return parties.flatMap((party) =>
    party.pods.length > 0
      ? party.pods.flatMap((pod) => ofPod(pod, party, claimant))
      : isServed
        ? []
        : ofAbsence(party, claimant),
  );
}
