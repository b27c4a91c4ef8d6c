// A draft as a proposal: its edits, what they cost, and what no replay of them would show.
import type { Blamed } from '../changes/index.js';
import { operatorOf } from '../knowledge/owners.js';
import { unique } from '../model/collections.js';
import { COST, type Edit, type Proposal } from '../model/edit.js';
import { isReplicaSetKind, KINDS, namespaceOf } from '../model/kinds.js';
import type { Kind, Pod } from '../model/kube/index.js';
import { isPlaced } from '../model/pods.js';
import { count, listOf } from '../model/prose.js';
import { matchesSelector } from '../model/selectors.js';
import { prepareFilters } from '../predicates/index.js';
import { replicasOf } from '../simulate/controller-pods.js';
import { MOST_WAITING } from '../simulate/controllers.js';
import { hasProgress, whyTemplateIsIgnored } from './delivery.js';
import { carriesOverToCronJob, clusterEdits, editsOf, needsRetry, retryEdits } from './draft-edits.js';
import {
  costOfSteps,
  deliveryFor,
  editedPodOf,
  emptyDraft,
  extend,
  isRevised,
  oldPodsOf,
  stepEdits,
  type Draft,
} from './draft.js';
import { judge, unproven, type Candidate, type Goal, type Setback } from './judge.js';
import type { NodeProblems } from './problems.js';
import { clusterEdit, specEdit } from './remedies/remedy.js';
import { sourceAdvice } from './spell/sources.js';
import type { Subject } from './subject.js';

/**
 * Schedulers from 1.32 to 1.34 do not try a pod again when a pod that repelled it leaves, unless its own anti-affinity
 * is about that pod too. Such a rollout crawls, unless the new pods are made only once the old ones are gone.
 */
function waitsOnRepellers(draft: Draft, pod: Pod, nodeName: string): boolean {
  const { workload, cluster } = draft;
  const node = oldPodsOf(draft).length > 0 ? cluster.node(nodeName) : undefined;
  if (!node || (workload?.kind === 'Deployment' && workload.spec.strategy?.type === 'Recreate' && isRevised(draft)))
    return false;
  const terms = pod.spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  const isAvoided = ({ metadata }: Pod): boolean =>
    terms.some((term) => matchesSelector(term.labelSelector, metadata.labels));
  const { blockers } = prepareFilters(pod, cluster).judge(node);
  return blockers.some((blocker) => blocker.reason === 'repelled' && !blocker.holders.every(isAvoided));
}

/** A dump seldom holds these kinds, and most namespaces have none; a read that was refused is another matter. */
function unreadAdmission({ snapshot, pod }: Subject): string[] {
  const wasRefused = (kind: Kind): boolean =>
    !snapshot.knows(kind, namespaceOf(pod)) &&
    snapshot.facts.reads.some((read) => read.kind === kind && ['forbidden', 'failed'].includes(read.outcome));
  return (['LimitRange', 'ResourceQuota'] as const)
    .filter(wasRefused)
    .map((kind) => `${KINDS[kind].resource} could not be read, and might refuse the new pod`);
}

function* deliveryNotes(draft: Draft): Generator<string> {
  const { workload, cronJob, owners, pods } = draft.subject;
  const delivery = deliveryFor(draft);
  const running = pods.filter(isPlaced).length;
  const owner = workload ?? (owners.beyond && { kind: owners.beyond.kind, metadata: owners.beyond });
  const rollsOut =
    delivery?.way === 'template' && !isReplicaSetKind(workload?.kind) && stepEdits(draft, 'podSpec').length > 0;
  if (rollsOut && workload && running > 0)
    yield `This also replaces ${running === 1 ? 'the running pod' : `the ${count(running, 'running pod')}`} of ${workload.kind} ${workload.metadata.name}.`;
  if (delivery?.way === 'suspend')
    yield `The Job is suspended meanwhile, which stops its running pods. It keeps its completions.`;
  if (delivery?.way === 'recreate') {
    const hasWorked = delivery.object.kind === 'Job' && hasProgress(delivery.object, pods);
    const kind = delivery.object.kind === 'Job' ? "A started Job's template" : "A pod's spec";
    yield `${kind} cannot be changed, so it is deleted, with whatever it owns, and made anew${hasWorked ? '; all its work starts over' : ''}.`;
    if (cronJob) yield `CronJob ${cronJob.metadata.name} may then also start a run that it skipped meanwhile.`;
  }
  const ignored = delivery?.way === 'inPlace' && workload && whyTemplateIsIgnored(workload, draft.subject.pod);
  if (ignored) yield `The pod itself is patched, since ${ignored}.`;
  if (delivery?.way === 'inPlace' && owner && !cronJob)
    yield `Later pods of ${owner.kind} ${owner.metadata.name} need the same change.`;
  if (needsRetry(draft)) {
    yield retryEdits(draft).length > 0
      ? 'The Pending pod is made anew, so that the scheduler tries it at once.'
      : 'The scheduler may take five minutes to try the pod again.';
  }
  if (delivery && cronJob && !carriesOverToCronJob(draft)) {
    yield `CronJob ${cronJob.metadata.name} has changed since it made this Job; check whether it needs the same change.`;
  }
}

export function proposalOf(draft: Draft): Proposal {
  const { subject, steps, workload, spec } = draft;
  const delivery = deliveryFor(draft);
  const [edits, ofCluster, source] = [editsOf(draft), clusterEdits(draft), sourceAdvice(draft)];
  const isByHand = subject.hypothetical || delivery?.way === 'byHand';
  const applied: Edit = { type: 'apply', object: workload ?? { ...subject.pod, spec } };
  return {
    title: listOf(unique(steps.map(({ title }) => title)), steps.length),
    kinds: steps.map(({ kind }) => kind),
    cost: costOfSteps(draft),
    edits: isByHand ? ofCluster : edits,
    byHand: subject.hypothetical ? [applied] : edits.slice(isByHand ? ofCluster.length : edits.length),
    losesWork:
      delivery?.way === 'recreate' && delivery.object.kind === 'Job' && hasProgress(delivery.object, subject.pods),
    doubts: [
      ...(delivery?.way === 'byHand' && delivery.because ? [delivery.because] : []),
      ...steps.flatMap(({ doubt }) => doubt ?? []),
      ...(isRevised(draft) ? unreadAdmission(subject) : []),
    ],
    notes: [...steps.flatMap(({ notes = [] }) => notes), ...deliveryNotes(draft), ...source.notes],
    yaml: source.yaml,
  };
}

/** `opened` is the node that the search has opened, if the draft comes from there. */
export function judgeDraft(draft: Draft, goal: Goal, opened?: NodeProblems): Candidate | Setback {
  const [proposal, next, { workload }] = [proposalOf(draft), editedPodOf(draft), draft];
  if (!next) return { why: 'a webhook changes the same field, so the new pod cannot be foreseen' };
  if (opened?.unchecked.length)
    return unproven(proposal, [`${listOf(opened.unchecked, 6)} could not be checked on ${opened.node.name}`]);
  if (opened && workload && workload.kind !== 'DaemonSet' && replicasOf(workload) > MOST_WAITING)
    return unproven(proposal, [`a workload of more than ${count(MOST_WAITING, 'replica')} is not replayed to the end`]);
  if (opened && waitsOnRepellers(draft, next.pod, opened.node.name))
    return { why: 'its old pods would still repel the new ones', stalls: 'rule' };
  return judge(proposal, goal, next);
}

const CHANGES_TAKEN_BACK = 2;

/** kubectl refuses to roll back a paused Deployment, and an operator puts back its own template and replicas. */
const canBeMade = (edit: Edit): boolean =>
  (edit.type !== 'rollBack' && edit.type !== 'scale') ||
  !(operatorOf(edit.object) ?? (edit.type === 'rollBack' && 'paused' in edit.object.spec && edit.object.spec.paused));

/** Taking a change back is a fix like any other: a draft of one step. */
export const reversalsOf = (subject: Subject, changes: readonly Blamed[]): Draft[] =>
  changes
    .slice(0, CHANGES_TAKEN_BACK)
    .flatMap(({ reversals = [] }) => reversals)
    .filter(({ change }) => !('edits' in change) || change.edits.every(canBeMade))
    .map(({ change, cost, ...step }, rank) =>
      extend(emptyDraft(subject), {
        ...step,
        cost: (cost ?? COST.undo) + rank / 10,
        edit: 'edits' in change ? clusterEdit(...change.edits) : specEdit(...change.specPatch),
      }),
    );
