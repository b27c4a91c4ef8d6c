import { asChange, blame, type Blamed } from '../changes/index.js';
import { awaitsNode, caseOf, type Case } from '../explain/case.js';
import type { Explanation } from '../explain/explanation.js';
import type { Finding } from '../explain/finding.js';
import { explain } from '../explain/index.js';
import { explainFocus } from '../explain/named-node.js';
import type { RankedRejections } from '../explain/ranking.js';
import { mayGoTo } from '../fixes/candidates.js';
import {
  adviceFixes,
  findFocusFixes,
  findWaysOut,
  wantsNewNodes,
  type Spelling,
  type StuckWorkload,
  type WaysOut,
} from '../fixes/index.js';
import type { Cause } from '../model/cause.js';
import { impactOf } from '../model/impact.js';
import { namespaceOf } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { isPending } from '../model/pods.js';
import type { Fix, Focus, PodReport } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { workloadId } from '../model/workload-names.js';
import { fits } from '../predicates/verdicts.js';

export interface AnswerOptions {
  /** False leaves out `nodes` and `nodeGroups`. */
  listsNodes?: boolean;
  /** Those of another pod that the nodes refuse for the same causes. */
  rejections?: RankedRejections;
  spelling: Spelling;
  /** The node given with `--node`. */
  node?: string;
  /**
   * How far to go. `cause` has what changed, and `advice` has what needs no replay. `fixes` has all but new nodes.
   * `full` is the default.
   */
  depth?: 'cause' | 'advice' | 'fixes' | 'full';
  /** It is one of very many workloads that wait for a node. */
  isOneOfMany?: boolean;
}

/** An entry of the report, with the findings by which triage and watch compare it to others. */
export interface Answer {
  report: PodReport;
  findings: readonly Pick<Finding, 'code' | 'traits' | 'culprit'>[];
  /** What the change that is most to blame has in common with other workloads' changes. */
  event?: string;
  /** What a plan may do for it. */
  recovery?: Omit<StuckWorkload, 'sizing'>;
}

export type Identity = Pick<PodReport, 'kind' | 'namespace' | 'name' | 'owner' | 'node' | 'pendingSince'>;

export function identityOf({ pod, owners }: Pick<Case, 'pod' | 'owners'>): Identity {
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

/** Keeps what is published of an explanation. What is not asked for here is never computed. */
export function answerOf(
  identity: Identity,
  explanation: Explanation,
  fixes: Fix[],
  focus?: Focus,
  options?: AnswerOptions,
): Answer {
  const { verdict, summary, waitHelps, findings } = explanation;
  const isBrief = options?.depth === 'cause' && verdict === 'blocked';
  const causes = findings.map(isBrief ? ({ code, message, rules }) => ({ code, message, rules }) : causeOf);
  const notes = options?.depth === 'cause' ? {} : explanation.schedulingNotes?.();
  const table = options?.depth === 'cause' || options?.listsNodes === false ? {} : explanation.nodeTable?.();
  const { scheduler, preemption, funnel }: Partial<PodReport> = notes ?? {};
  const outcome = { verdict, summary, waitHelps, causes, fixes, scheduler, preemption, focus, funnel };
  // A whole finding would keep the pod's verdict on every node in memory.
  const kept = findings.map(({ code, traits, culprit }) => ({ code, traits, culprit }));
  return { report: { ...identity, ...outcome, ...table }, findings: kept };
}

export const withChanges = (answer: Answer, blamed: readonly Blamed[]): Answer =>
  blamed.length > 0
    ? {
        ...answer,
        report: {
          ...answer.report,
          changes: blamed.map(asChange),
          waitHelps: answer.report.waitHelps ?? (blamed[0]?.isLasting ? false : null),
        },
        event: blamed[0]?.event,
      }
    : answer;

function focusOn(node: string, situation: Case, spelling: Spelling): Focus {
  return { ...explainFocus(situation, node), fixes: findFocusFixes(situation, node, spelling) };
}

const NO_WAYS_OUT: WaysOut = { fixes: [], scaleUps: [], options: [] };

export function answerSituation(situation: Case, options: AnswerOptions): Answer {
  const { spelling, node, depth = 'full', isOneOfMany } = options;
  const { pod, snapshot, verdicts, hypothetical } = situation;
  const explanation = explain(situation, options.rejections);
  const isBlocked = explanation.verdict === 'blocked' && awaitsNode(pod);
  const isShutOut = isBlocked && !hypothetical && !verdicts.some(fits);
  const adviceOnly = depth === 'advice';
  const isUnsearched = adviceOnly || (depth === 'cause' && isBlocked);
  const usable = verdicts.filter(({ node }) => mayGoTo(node, situation, explanation));
  const blamed = isShutOut && !adviceOnly && snapshot.knows('Pod') ? blame(pod, usable, snapshot) : [];
  const ways = isUnsearched
    ? { ...NO_WAYS_OUT, fixes: adviceOnly ? adviceFixes(explanation.findings, snapshot, spelling) : [] }
    : findWaysOut(situation, explanation, blamed, spelling, depth === 'full');
  const focus = node === undefined ? undefined : focusOn(node, situation, spelling);
  const answer = withChanges(answerOf(identityOf(situation), explanation, ways.fixes, focus, options), blamed);
  const isStuck = !hypothetical && explanation.verdict !== 'running';
  const isHeld = explanation.findings.some(({ holdsPod }) => holdsPod);
  // Among many, a workload's own scale-up is seldom found: the others would fill it first.
  const wantsNodes = adviceOnly
    ? !isHeld
    : ways.scaleUps.length > 0 || (isOneOfMany === true && !isHeld && wantsNewNodes(situation, explanation));
  const isReplayable = isShutOut && (wantsNodes || ways.options.length > 0 || !isHeld);
  return {
    ...answer,
    report: {
      ...answer.report,
      impact: isStuck ? impactOf(pod, snapshot) : undefined,
      scaleUps: isShutOut && (adviceOnly || depth === 'full') ? ways.scaleUps : undefined,
      unsearched: isUnsearched || undefined,
      notes: isUnsearched ? ['Ask for this pod by name to have fixes replayed.'] : undefined,
    },
    recovery: {
      id: workloadId(pod, snapshot),
      pod: isReplayable ? pod : undefined,
      options: ways.options,
      wantsNodes,
    },
  };
}

/** Replays, explains and fixes one pod. Reads nothing. */
export const answerPod = (pod: Pod, snapshot: Snapshot, options: AnswerOptions): PodReport =>
  answerSituation(caseOf(pod, snapshot), options).report;
