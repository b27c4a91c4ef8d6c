// What a component's pods show: that they are down or absent, and what they log.
import { gistOf } from '../../events/condense.js';
import { present } from '../../model/collections.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { ContainerStatus, Pod, Workload } from '../../model/kube/index.js';
import type { NodeInfo } from '../../model/node-info.js';
import { describeWorkload, workloadId, workloadOf } from '../../model/owners.js';
import { conditionOf, hasFailed, isFinished, isPending, isReady, lastExitOf, statusesOf } from '../../model/pods.js';
import { count } from '../../model/prose.js';
import type { Snapshot } from '../../model/snapshot.js';
import { describeTaint, untoleratedTaints } from '../../model/taints.js';
import { selectsNode } from '../../predicates/node-affinity.js';
import { endOf } from '../missing-pods/shortfall.js';
import { ago, quote } from '../wording.js';
import { isSubjectPod, type AnyObject, type Debt, type DebtCase } from './debt.js';
import { byOwnProgram, errorsNaming, generalErrorIn, isOld, lastWordsIn, logCall, logsOf } from './logs.js';
import { podsNeedOf, podsOnNode, type Party } from './parties.js';
import { WEIGHT, type Statement } from './statement.js';
import { likenessTo } from './ties.js';

/** An agent often fails once or twice while its node boots. */
const loops = (status: ContainerStatus): boolean => hasFailed(status) && (status.restartCount ?? Infinity) >= 3;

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
  const component = isSubject ? `init container ${debt.container ?? ''}` : describeWorkload(workloadOf(pod, snapshot));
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
  const taints = untoleratedTaints(node.node, template.spec.tolerations);
  const taint = taints.find(({ key }) => !key.startsWith('node.kubernetes.io/'));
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
