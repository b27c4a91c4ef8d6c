// What a component's pods show: that they are down, and the few lines of their logs that bear on the debt.
import { gistOf } from '../../events/condense.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { ObjectMeta, Pod, Workload } from '../../model/kube/index.js';
import { describeWorkload, workloadId, workloadOf } from '../../model/owners.js';
import { conditionOf, isFinished, isPending, isReady } from '../../model/pods.js';
import { count } from '../../model/prose.js';
import { covers, succeeded } from '../../model/reads.js';
import { hasLabels } from '../../model/selectors.js';
import type { Snapshot } from '../../model/snapshot.js';
import { describeTaint, untoleratedTaints } from '../../model/taints.js';
import { present } from '../finding.js';
import { endOf } from '../missing-pods/shortfall.js';
import { ago, quote } from '../wording.js';
import { likenessTo, podsNeedOf, podsOnNode, specOf } from './components.js';
import { WEIGHT, type Statement } from './debt.js';
import {
  byOwnProgram,
  errorsNaming,
  generalErrorIn,
  hasFailed,
  isOld,
  lastWordsIn,
  logCall,
  logsOf,
  loops,
  statusesOf,
} from './logs.js';
import { isSubjectPod, type Claimant, type Party } from './ties.js';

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

/** The last warning about an object, such as a failed probe or a pod that was refused. */
const lastWarningOf = (object: { kind: string; metadata: ObjectMeta }, snapshot: Snapshot): string | undefined =>
  snapshot.eventsAbout(object).find(({ type, reason }) => type === 'Warning' && reason !== 'BackOff')?.message;

/** What is seen of a pod that is down, where its log gives no error. */
function ofTrouble(
  pod: Pod,
  trouble: string,
  { isTied }: Party,
  { debt, snapshot }: Claimant,
): (Pick<Statement, 'weight'> & { says?: string; clause: string }) | undefined {
  if (isTied) {
    const says = isPending(pod) ? undefined : lastWarningOf(pod, snapshot);
    return { weight: WEIGHT.down, says, clause: says ? `${trouble}: ${quote(gistOf(says))}` : trouble };
  }
  // Another vendor's operator has no part in it, and a pod that waits in an init container too is a fellow.
  const isBeside =
    debt.role === 'operator'
      ? likenessTo(debt.program ?? '', pod) === 0
      : debt.role === 'init container' && pod.status?.initContainerStatuses?.some(({ state }) => state?.running);
  return isBeside ? undefined : { weight: WEIGHT.aside, clause: `${trouble}, and may have a part in it` };
}

function ofPod(pod: Pod, party: Party, claimant: Claimant): Statement[] {
  const { debt, subject, snapshot } = claimant;
  const isSubject = isSubjectPod(pod, subject);
  const logs = logsOf(pod, debt, isSubject);
  const trouble = isSubject ? undefined : troubleOf(pod);
  const isDown = party.isTied && (isSubject || trouble !== undefined);
  const named = isDown ? [] : errorsNaming(logs, claimant);
  const lines = isDown
    ? lastWordsIn(logs, snapshot)
    : named.length > 0 || !party.isTied
      ? named
      : generalErrorIn(logs, snapshot);

  const name = `pod ${qualifiedName(pod)}`;
  const who = isSubject ? 'it' : party.isTied && !debt.pods?.includes(pod) ? `the ${debt.role}, ${name},` : name;
  const component = isSubject ? `init container ${debt.container ?? ''}` : describeWorkload(workloadOf(pod, snapshot));
  const about = { kind: 'Pod', namespace: namespaceOf(pod), name: pod.metadata.name };
  const isLooping =
    !isReady(pod) &&
    statusesOf(pod).some((one) => loops(one) && (isSubject ? one.name === debt.container : !isPending(pod)));
  const shared = {
    pod,
    component,
    culprit: workloadId(pod, snapshot),
    remedy: isSubject ? `find out why ${component} does not finish` : `get ${component} running`,
    outlook: isLooping ? 'lasts' : named.length > 0 ? 'lastsUnlessKnown' : undefined,
  } as const;

  const seen = trouble === undefined ? undefined : ofTrouble(pod, trouble, party, claimant);
  if (seen && (lines.length === 0 || (seen.says && lines[0]?.severity === 0))) {
    const source = { ...about, via: seen.says ? 'event' : 'status', says: seen.says ?? trouble ?? '' } as const;
    const calls = logs[0] ? [logCall(logs[0])] : [{ namespace: about.namespace, args: ['why-pending', about.name] }];
    return [{ ...shared, source, calls, text: `${who} ${seen.clause}`, weight: seen.weight }];
  }
  const weight = trouble ? WEIGHT.down : isSubject || named.length > 0 ? WEIGHT.named : WEIGHT.lastError;
  return lines.map((one): Statement => {
    const { line, log, says, severity } = one;
    const isStale = weight === WEIGHT.lastError && isOld(one, snapshot);
    const verb = isStale ? `logged ${ago(one.at ?? 0, snapshot)}` : severity > 0 ? 'logs' : 'last logged';
    return {
      ...shared,
      source: { ...about, via: 'log', says: trouble?.includes('OOMKilled') ? `${says} (OOMKilled)` : says },
      text: `${who} ${trouble ? `${trouble} and ` : ''}${verb}: ${quote(gistOf(says))}`,
      weight: isStale ? WEIGHT.oldError : weight,
      calls: [logCall(log)],
      ...(severity > 0 && {
        remedy:
          weight < WEIGHT.heard
            ? `see whether that error of ${component} is the reason`
            : `mend what ${component} reports`,
      }),
      line,
    };
  });
}

function whyNoPod(component: Workload, { debt: { nodes: [name] = [] }, snapshot }: Claimant): string {
  const node = name === undefined ? undefined : snapshot.node(name);
  const { nodeSelector, tolerations } = specOf(component);
  const refusal = component.kind === 'Deployment' ? conditionOf(component, 'ReplicaFailure')?.message : undefined;
  const warning = refusal ?? lastWarningOf(component, snapshot);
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
