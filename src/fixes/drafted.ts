// A draft as a proposal: the edits that are both replayed and spelled, and what no replay of them would show.
import { present, unique, type Some } from '../model/collections.js';
import type { Edit, EditOf, Proposal } from '../model/edit.js';
import { isReplicaSetKind, KINDS, namespaceOf, referenceTo } from '../model/kinds.js';
import type { Kind, PersistentVolumeClaim, Pod, Workload } from '../model/kube/index.js';
import { templateOf } from '../model/owners.js';
import { difference, removeIfSet, setAt, under, type Patch } from '../model/patch.js';
import { claimNamesOf, controllerOf, isPlaced, requiredTerms } from '../model/pods.js';
import { count, listOf } from '../model/prose.js';
import { matchesSelector } from '../model/selectors.js';
import { prepareFilters } from '../predicates/index.js';
import { unmergeLabelKeys } from '../simulate/admission.js';
import { JOB_LABELS, replicasOf } from '../simulate/controller-pods.js';
import { MOST_WAITING } from '../simulate/controllers.js';
import { costOfSteps, editedPodOf, oldPodsOf, type Draft } from './draft.js';
import { judge, unproven, type Candidate, type Goal, type Setback } from './judge.js';
import type { NodeProblems } from './problems.js';
import { sourceAdvice } from './spell/sources.js';
import { specPathOf, whyNotRecreated, whyTemplateIsIgnored, type Subject } from './subject.js';

/** Some edits to the pod or its own workload, and what to know about them. */
interface Part {
  edits?: Some<Edit>;
  notes?: Some<string>;
}

export const UNFORESEEN = 'a webhook changes the field that a fix would, so the new pod cannot be foreseen';

const patching = (object: Workload, patch: Patch): Edit | false => patch.length > 0 && { type: 'patch', object, patch };

const hasProgress = ({ workload, pods }: Subject): boolean =>
  workload?.kind === 'Job' && (pods.some(isPlaced) || Boolean(workload.status?.succeeded));

/** The Job or bare pod, made anew with the draft's spec. */
function remake({ subject: { workload: job, pod, waiting }, specPatch, spec }: Draft): EditOf<'remake'> {
  if (job?.kind !== 'Job') {
    const patch = under(['spec'], [...specPatch, ...difference(spec, unmergeLabelKeys(spec))]);
    return { type: 'remake', object: pod, patch };
  }
  // The API server generates these for a new Job, and refuses one that brings another's.
  const labels = JOB_LABELS.flatMap((key) => [
    ['spec', 'template', 'metadata', 'labels', key],
    ['metadata', 'labels', key],
  ]);
  const generated = job.spec.manualSelector ? [] : [['spec', 'selector'], ...labels];
  const patch = [...under(specPathOf(job), specPatch), ...generated.flatMap((path) => removeIfSet(job, path))];
  return { type: 'remake', object: job, patch, whilePending: waiting };
}

function byRecreating(draft: Draft): Part {
  const { workload, cronJob } = draft.subject;
  const what = workload ? "A started Job's template" : "A pod's spec";
  const notes = [
    `${what} cannot be changed, so it is deleted, with whatever it owns, and made anew${hasProgress(draft.subject) ? '; all its work starts over' : ''}.`,
    cronJob && `CronJob ${cronJob.metadata.name} may then also start a run that it skipped meanwhile.`,
  ];
  return { edits: [remake(draft)], notes };
}

function throughTemplate(object: Workload, { specPatch, workloadPatch, subject: { pods, waiting } }: Draft): Part {
  const patch = [...workloadPatch, ...under(specPathOf(object), specPatch)];
  // With `type: RollingUpdate` and no `rollingUpdate`, a deleted member comes back on the old template.
  const strategy = object.kind === 'StatefulSet' ? object.spec.updateStrategy : undefined;
  if (strategy?.type === 'RollingUpdate' && !strategy.rollingUpdate)
    patch.push(setAt(object, ['spec', 'updateStrategy', 'rollingUpdate'], { partition: 0 }));
  const replacesPendingPods =
    object.kind === 'Deployment' || (object.kind === 'DaemonSet' && object.spec.updateStrategy?.type !== 'OnDelete');
  const renewal: Edit | false = replacesPendingPods
    ? specPatch.length === 0 && { type: 'restart', object }
    : { type: 'delete', pods: waiting, mode: 'pending' };
  const replaced = specPatch.length > 0 && !isReplicaSetKind(object.kind) ? pods.length - waiting.length : 0;
  const which = replaced === 1 ? 'running pod' : count(replaced, 'running pod');
  return {
    edits: [patching(object, patch), renewal],
    notes: [replaced > 0 && `This also replaces the ${which} of ${object.kind} ${object.metadata.name}.`],
  };
}

function ownPart(draft: Draft): Part {
  const { subject, delivery, specPatch, workloadPatch } = draft;
  const { workload, cronJob, pod, waiting } = subject;
  if (!delivery) return { edits: [workload && patching(workload, workloadPatch)] };
  if (delivery.way === 'inPlace') {
    const ignored = workload && whyTemplateIsIgnored(workload, pod);
    const owner = workload ? referenceTo(workload) : subject.owners.beyond;
    const notes = [
      ignored && `The pod itself is patched, since ${ignored}.`,
      owner && !cronJob && `Later pods of ${owner.kind} ${owner.name} need the same change.`,
    ];
    return { edits: waiting.map(delivery.editOf), notes };
  }
  if (delivery.way === 'suspend' && workload?.kind === 'Job') {
    const patch = under(specPathOf(workload), specPatch);
    const notes = ['The Job is suspended meanwhile, which stops its running pods. It keeps its completions.'];
    return { edits: [{ type: 'patchSuspended', object: workload, patch, whilePending: waiting }], notes };
  }
  const part = workload && workload.kind !== 'Job' ? throughTemplate(workload, draft) : byRecreating(draft);
  // What must be done by hand is replayed as if a command could do it.
  return delivery.way === 'byHand' ? { edits: part.edits } : part;
}

/** The same patch suits the CronJob, unless its template has changed since it made this Job. */
function cronJobPart({ subject: { cronJob, spec }, delivery, specPatch }: Draft): Part {
  if (!cronJob || !delivery) return {};
  const note = `CronJob ${cronJob.metadata.name} has changed since it made this Job; check whether it needs the same change.`;
  if (difference(templateOf(cronJob).spec, spec).length > 0) return { notes: [note] };
  return { edits: [patching(cronJob, under(specPathOf(cronJob), specPatch))] };
}

/** Nothing where a new pod would cost something: a Job's progress, or the edit to a claim that goes with its pod. */
function renewalFor(claims: readonly PersistentVolumeClaim[], draft: Draft): Edit | false {
  const { subject, delivery } = draft;
  if (claims.some((claim) => controllerOf(claim)?.kind === 'Pod')) return false;
  if (!subject.workload || subject.workload.kind === 'Job')
    return !delivery && !whyNotRecreated(subject) && !hasProgress(subject) && { ...remake(draft), optional: true };
  const isHelped = (pod: Pod): boolean => claims.some(({ metadata }) => claimNamesOf(pod).includes(metadata.name));
  return { type: 'delete', pods: subject.waiting.filter(isHelped), mode: 'pending' };
}

/** The scheduler can miss an edit to a claim or a volume, and then waits five minutes. A new pod is tried at once. */
function retryPart(draft: Draft): Part {
  const claims = draft.steps.flatMap(({ claim }) => claim ?? []);
  if (claims.length === 0 || draft.isRevised || draft.subject.origin) return {};
  const renewal = renewalFor(claims, draft);
  return renewal
    ? { edits: [renewal], notes: ['The Pending pod is made anew, so that the scheduler tries it at once.'] }
    : { notes: ['The scheduler may take five minutes to try the pod again.'] };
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

function proposalOf(draft: Draft): Proposal {
  const { subject, steps, workload, spec, delivery } = draft;
  const parts = [cronJobPart(draft), ownPart(draft), retryPart(draft)];
  const ownEdits = parts.flatMap(({ edits }) => present(edits));
  const isByHand = subject.hypothetical || delivery?.way === 'byHand';
  const applied: Edit = { type: 'apply', object: workload ?? { ...subject.pod, spec } };
  const source = sourceAdvice(draft, isByHand);
  return {
    title: listOf(unique(steps.map(({ title }) => title)), steps.length),
    kinds: steps.map(({ kind }) => kind),
    cost: costOfSteps(steps),
    edits: isByHand ? draft.edits : [...draft.edits, ...ownEdits],
    byHand: isByHand ? (subject.hypothetical ? [applied] : ownEdits) : [],
    losesWork: delivery?.way === 'recreate' && hasProgress(subject),
    doubts: present([
      delivery?.way === 'byHand' && delivery.because,
      ...steps.map(({ doubt }) => doubt),
      ...(draft.isRevised ? unreadAdmission(subject) : []),
    ]),
    notes: [...steps, ...parts, source].flatMap(({ notes }) => present(notes)),
    yaml: source.yaml,
  };
}

/**
 * Schedulers from 1.32 to 1.34 do not try a pod again when a pod that repelled it leaves, unless its own anti-affinity
 * is about that pod too. Such a rollout crawls, unless the new pods are made only once the old ones are gone.
 */
function waitsOnRepellers(draft: Draft, pod: Pod, nodeName: string): boolean {
  const { workload, cluster, isRevised } = draft;
  const node = oldPodsOf(draft).length > 0 && cluster.node(nodeName);
  if (!node || (workload?.kind === 'Deployment' && workload.spec.strategy?.type === 'Recreate' && isRevised))
    return false;
  const isAvoided = ({ metadata }: Pod): boolean =>
    requiredTerms(pod, 'podAntiAffinity').some((term) => matchesSelector(term.labelSelector, metadata.labels));
  const { blockers } = prepareFilters(pod, cluster).judge(node);
  return blockers.some((blocker) => blocker.reason === 'repelled' && !blocker.holders.every(isAvoided));
}

/** `opened` is the node that the search has opened, if the draft comes from there. */
export function judgeDraft(draft: Draft, goal: Goal, opened?: NodeProblems): Candidate | Setback {
  const [proposal, { workload, subject }] = [proposalOf(draft), draft];
  if (subject.pods.slice(0, 1).some(isPlaced))
    return unproven(proposal, ['the pod already has a node, so there is no placement to replay']);
  const next = editedPodOf(draft);
  if (!next) return { why: UNFORESEEN };
  if (opened?.unchecked.length)
    return unproven(proposal, [`${listOf(opened.unchecked, 6)} could not be checked on ${opened.node.name}`]);
  if (opened && workload && workload.kind !== 'DaemonSet' && replicasOf(workload) > MOST_WAITING)
    return unproven(proposal, [`a workload of more than ${count(MOST_WAITING, 'replica')} is not replayed to the end`]);
  if (opened && waitsOnRepellers(draft, next.pod, opened.node.name))
    return { why: 'its old pods would still repel the new ones', stalls: 'rule' };
  return judge(proposal, goal, next);
}
