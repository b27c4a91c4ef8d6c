import type { Explanation } from '../explain/explanation.js';
import type { Finding, Situation } from '../explain/finding.js';
import { explainFocus } from '../explain/focus.js';
import { explain } from '../explain/index.js';
import { findFixes, findFocusFixes, type Spelling } from '../fixes/index.js';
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
  hypothetical?: boolean;
}

/** An entry of the report, with the findings by which triage and watch compare it to others. */
export interface Answer {
  report: PodReport;
  findings: readonly Pick<Finding, 'code' | 'culprit'>[];
}

export type Identity = Pick<PodReport, 'kind' | 'namespace' | 'name' | 'owner' | 'node' | 'pendingSince'>;

export const awaitsNode = (pod: Pod): boolean => isPending(pod) && !pod.spec.nodeName;

export function situationOf(pod: Pod, snapshot: Snapshot, hypothetical = false): Situation {
  const verdicts = awaitsNode(pod) ? replay(pod, snapshot) : [];
  return { snapshot, pod, owners: ownersOf(pod, snapshot), verdicts, hypothetical };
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
  const { verdict, summary, waitHelps, findings, nodes, nodeGroups, funnel, scheduler, preemption, notes } =
    explanation;
  const outcome = { verdict, summary, waitHelps, causes: findings.map(causeOf), fixes };
  const detail = { scheduler, preemption, focus, notes, funnel, nodeGroups, nodes };
  return { report: { ...identity, ...outcome, ...detail }, findings };
}

function focusOn(node: string, situation: Situation, spelling: Spelling): Focus {
  return { ...explainFocus(situation, node), fixes: findFocusFixes(situation, node, spelling) };
}

export function answerSituation(situation: Situation, { spelling, node }: AnswerOptions): Answer {
  const explanation = explain(situation);
  const fixes = findFixes(situation, explanation, spelling);
  const focus = node === undefined ? undefined : focusOn(node, situation, spelling);
  return answerOf(identityOf(situation), explanation, fixes, focus);
}

/** Replays, explains and fixes one pod. Reads nothing. */
export const answerPod = (pod: Pod, snapshot: Snapshot, options: AnswerOptions): PodReport =>
  answerSituation(situationOf(pod, snapshot, options.hypothetical), options).report;
