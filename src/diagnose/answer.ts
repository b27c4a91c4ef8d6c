import type { Explanation } from '../explain/explanation.js';
import type { Finding, Situation } from '../explain/finding.js';
import { explainFocus } from '../explain/focus.js';
import { explain } from '../explain/index.js';
import { adviceFixes, findFixes, findFocusFixes, type Spelling } from '../fixes/index.js';
import { namespaceOf } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { ownersOf } from '../model/owners.js';
import { isPending } from '../model/pods.js';
import type { Cause, Fix, Focus, PodReport } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { replay } from '../predicates/index.js';

export interface AnswerOptions {
  spelling: Spelling;
  /** The node given with `--node`. */
  node?: string;
  /** Leaves out the search for edits, which is the slowest step. */
  adviceOnly?: boolean;
}

/** An entry of the report, with the findings by which triage and watch compare it to others. */
export interface Answer {
  report: PodReport;
  findings: readonly Pick<Finding, 'code' | 'culprit'>[];
}

export type Identity = Pick<PodReport, 'kind' | 'namespace' | 'name' | 'owner' | 'node' | 'pendingSince'>;

export const awaitsNode = (pod: Pod): boolean => isPending(pod) && !pod.spec.nodeName;

/** `origin` is for a pod that does not exist: the cluster before its manifest was applied. */
export function situationOf(pod: Pod, snapshot: Snapshot, origin?: Snapshot): Situation {
  const verdicts = awaitsNode(pod) ? replay(pod, snapshot) : [];
  return { snapshot, pod, owners: ownersOf(pod, snapshot), verdicts, hypothetical: origin !== undefined, origin };
}

export function identityOf({ pod, owners }: Pick<Situation, 'pod' | 'owners'>): Identity {
  const owner = owners.top ? { kind: owners.top.kind, name: owners.top.metadata.name } : owners.beyond;
  return {
    namespace: namespaceOf(pod),
    name: pod.metadata.name,
    owner: owner && { kind: owner.kind, name: owner.name },
    node: pod.spec.nodeName || undefined,
    pendingSince: isPending(pod) ? pod.metadata.creationTimestamp : undefined,
  };
}

function causeOf({ code, message, rules, evidence, bars, prevention }: Finding): Cause {
  return { code, message, rules, evidence, bars, prevention };
}

/** Keeps what is published of an explanation. */
export function answerOf(identity: Identity, explanation: Explanation, fixes: Fix[], focus?: Focus): Answer {
  const { verdict, summary, waitHelps, findings, nodes, nodeGroups, funnel, scheduler, preemption } = explanation;
  const outcome = { verdict, summary, waitHelps, causes: findings.map(causeOf), fixes };
  const detail = { scheduler, preemption, focus, funnel, nodeGroups, nodes };
  return { report: { ...identity, ...outcome, ...detail }, findings };
}

function focusOn(node: string, situation: Situation, spelling: Spelling): Focus {
  return { ...explainFocus(situation, node), fixes: findFocusFixes(situation, node, spelling) };
}

export function answerSituation(situation: Situation, { spelling, node, adviceOnly }: AnswerOptions): Answer {
  const explanation = explain(situation);
  const fixes = adviceOnly
    ? adviceFixes(explanation.findings, situation.snapshot, spelling)
    : findFixes(situation, explanation, spelling);
  const focus = node === undefined ? undefined : focusOn(node, situation, spelling);
  const answer = answerOf(identityOf(situation), explanation, fixes, focus);
  return adviceOnly
    ? { ...answer, report: { ...answer.report, notes: ['Ask for this pod by name to have fixes replayed.'] } }
    : answer;
}

/** Replays, explains and fixes one pod. Reads nothing. */
export const answerPod = (pod: Pod, snapshot: Snapshot, options: AnswerOptions): PodReport =>
  answerSituation(situationOf(pod, snapshot), options).report;
