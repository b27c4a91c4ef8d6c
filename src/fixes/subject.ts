// The pod as something to edit, and how an edit to its spec reaches the cluster, given what the API server lets change.
import type { Case } from '../explain/case.js';
import type { Finding } from '../explain/finding.js';
import { isQueued } from '../explain/outside/kueue.js';
import { operatorOf } from '../knowledge/owners.js';
import type { Path } from '../model/collections.js';
import type { EditOf } from '../model/edit.js';
import { namespaceOf } from '../model/kinds.js';
import type { CronJob, Job, PersistentVolumeClaim, Pod, PodSpec, Workload } from '../model/kube/index.js';
import { isBuiltInOwner, podsOf, templateOf } from '../model/owners.js';
import { appendAt, difference, patched, removeAt, under, type Patch } from '../model/patch.js';
import { claimNameOf, containersOf, gatesOf, isPlaced, isSamePod, isSidecar, isTerminating } from '../model/pods.js';
import { milli } from '../model/quantity.js';
import type { Snapshot } from '../model/snapshot.js';
import { isUnprinted } from '../model/unprinted.js';
import { OS } from '../model/well-known.js';
import { ordinalOf } from '../simulate/controller-pods.js';
import { partitionOf } from '../simulate/revisions.js';
import type { Goal } from './judge.js';

export interface Subject extends Case {
  /** Whose template makes the pods that are stuck now. Absent for a bare pod, or one whose owner is not at hand. */
  workload?: Workload;
  /** Makes the Jobs to come, which need the same edit. */
  cronJob?: CronJob;
  /** The template's spec, or else the pod's own. */
  spec: PodSpec;
  /** The workload's pods that are not terminating, this one first. */
  pods: readonly Pod[];
  /** Those of them without a node. */
  waiting: readonly Pod[];
}

export const specPathOf = ({ kind }: Workload): Path =>
  kind === 'CronJob' ? ['spec', 'jobTemplate', 'spec', 'template', 'spec'] : ['spec', 'template', 'spec'];

export function subjectOf(stuck: Case): Subject {
  const { pod, snapshot, owners } = stuck;
  // An edit below an owner that could not be read would be undone at once.
  const top = owners.beyond && isBuiltInOwner(owners.beyond) && owners.top?.kind !== 'Job' ? undefined : owners.top;
  const cronJob = top?.kind === 'CronJob' && owners.chain.length > 1 ? top : undefined;
  const workload = cronJob ? owners.chain.at(-2) : top;
  const siblings = workload ? podsOf(workload, snapshot) : [];
  const pods = [pod, ...siblings.filter((other) => !isSamePod(other, pod) && !isTerminating(other))];
  const spec = workload ? templateOf(workload).spec : pod.spec;
  return { ...stuck, workload, cronJob, spec, pods, waiting: pods.filter((each) => !isPlaced(each)) };
}

export const goalOf = ({ pod, snapshot, origin, workload, spec }: Subject, findings: readonly Finding[]): Goal => ({
  subject: pod,
  snapshot,
  findings,
  manifest: origin && { origin, object: workload ?? { ...pod, spec } },
});

export type Delivery =
  | { way: 'template' | 'suspend' | 'recreate' }
  | { way: 'inPlace'; editOf: (pod: Pod) => EditOf<'patch'> }
  /** No command can do it. `because` is set unless the pod is only a manifest anyway. */
  | { way: 'byHand'; because?: string };

/** A live pod takes more tolerations and gives up gates, and nothing else. */
function inPlace(before: PodSpec, after: PodSpec): Delivery | undefined {
  const kept = before.tolerations?.length ?? 0;
  const rest = (spec: PodSpec) => ({
    ...spec,
    tolerations: spec.tolerations?.slice(0, kept) ?? [],
    schedulingGates: [],
  });
  if (difference(rest(before), rest(after)).length > 0) return undefined;
  const lifted = gatesOf({ spec: before }).filter((gate) => !gatesOf({ spec: after }).includes(gate));
  const editOf = (object: Pod): EditOf<'patch'> => {
    const patch = gatesOf(object)
      .flatMap((gate, index) => (lifted.includes(gate) ? removeAt(['spec', 'schedulingGates', index]) : []))
      .toReversed();
    for (const added of after.tolerations?.slice(kept) ?? [])
      patch.push(appendAt(patched(object, patch), ['spec', 'tolerations'], added));
    return { type: 'patch', object, patch };
  };
  return { way: 'inPlace', editOf };
}

const RESIZED = /^\/(containers|initContainers)\/(\d+)\/resources\/(requests|limits)\/(cpu|memory)$/;
const MUTABLE_WHEN_SUSPENDED =
  /^\/((containers|initContainers)\/\d+\/resources|nodeSelector|affinity\/nodeAffinity|tolerations|schedulingGates)(\/|$)/;

const isGuaranteed = (spec: PodSpec): boolean =>
  containersOf(spec).every(({ resources: { requests, limits } = {} }) =>
    ['cpu', 'memory'].every((name) => limits?.[name] && milli(limits[name]) === milli(requests?.[name])),
  );

/** Amounts of cpu and memory can change in place, as long as the pod keeps its QoS class. */
function resize({ spec, behaviour, owners }: Subject, edited: PodSpec): Delivery | undefined {
  const change = difference(spec, edited);
  const isAllowed = ({ op, path }: Patch[number]): boolean => {
    const [, list, index] = RESIZED.exec(path) ?? [];
    const init = list === 'initContainers' ? spec.initContainers?.[Number(index)] : undefined;
    return op === 'replace' && list !== undefined && (!init || isSidecar(init) || behaviour.initContainerResize);
  };
  if (!behaviour.inPlaceResize || owners.beyond || spec.resources || spec.nodeSelector?.[OS] === 'windows')
    return undefined;
  if (isGuaranteed(spec) !== isGuaranteed(edited) || !change.every(isAllowed)) return undefined;
  const patch = under(['spec'], change);
  return { way: 'inPlace', editOf: (object) => ({ type: 'patch', object, patch, subresource: 'resize' }) };
}

/** Where Kueue queues a Job, it alone suspends and resumes it. */
export const mayBeSuspended = (job: Job, snapshot: Snapshot): boolean => !operatorOf(job) && !isQueued(job, snapshot);

function suspend(job: Job, { spec, behaviour, snapshot }: Subject, edited: PodSpec): Delivery | undefined {
  const isMutable = difference(spec, edited).every(({ path }) => MUTABLE_WHEN_SUSPENDED.test(path));
  return behaviour.mutableSuspendedJobs && isMutable && mayBeSuspended(job, snapshot) ? { way: 'suspend' } : undefined;
}

export function whyTemplateIsIgnored(workload: Workload, pod: Pod): string | undefined {
  const name = `${workload.kind} ${workload.metadata.name}`;
  if (workload.kind === 'Deployment' && workload.spec.paused)
    return `${name} is paused, and rolls nothing out until it is resumed`;
  const partition = workload.kind === 'StatefulSet' ? partitionOf(workload) : 0;
  return ordinalOf(pod.metadata) < partition
    ? `partition ${partition} of ${name} keeps this pod on the old template`
    : undefined;
}

/** Why deleting a bare pod or a Job and creating it again would lose something, or not work. */
export function whyNotRecreated({ owners: { beyond }, snapshot, pod, workload }: Subject): string | undefined {
  const { kind, metadata } = workload ?? pod;
  if (beyond) {
    const what = isBuiltInOwner(beyond) ? 'which could not be read' : 'whose own fields this plugin does not know';
    return `the ${workload?.kind ?? 'pod'} is made by ${beyond.kind} ${beyond.name}, ${what}`;
  }
  const anew = `${kind} ${metadata.name} would have to be made anew`;
  if (metadata.finalizers?.[0]) return `${anew}, and ${metadata.finalizers[0]} holds up its deletion`;
  const ephemeral = pod.spec.volumes?.filter((volume) => volume.ephemeral).map((volume) => claimNameOf(pod, volume));
  const isLost = ({ metadata: { name, ownerReferences = [] } }: PersistentVolumeClaim): boolean =>
    !ephemeral?.includes(name) && ownerReferences.some((owner) => owner.kind === kind && owner.name === metadata.name);
  const lost = snapshot.list('PersistentVolumeClaim', namespaceOf(pod)).find(isLost);
  return lost && `${anew}, which would delete its claim ${lost.metadata.name}`;
}

export function deliveryOf(subject: Subject, edited: PodSpec, editedWorkload?: Workload): Delivery {
  const { pod, workload, spec } = subject;
  const byHand = (because?: string): Delivery => ({ way: 'byHand', because });
  if (subject.hypothetical) return byHand();
  if (workload && workload.kind !== 'Job') {
    const operator = edited !== spec && operatorOf(workload);
    if (operator) return byHand(`${operator} would put the field back`);
    // A patch that adds to a list which was not printed would replace it.
    if (isUnprinted(templateOf(workload), 'tolerations'))
      return byHand(`the text does not show all of the template of ${workload.metadata.name}`);
    const because = whyTemplateIsIgnored(editedWorkload ?? workload, pod);
    return because ? (inPlace(spec, edited) ?? byHand(because)) : { way: 'template' };
  }
  if (subject.pods.slice(0, 1).some(isPlaced)) return byHand('the pod has a node, and would have to be made anew');
  const because = whyNotRecreated(subject);
  const gentle = inPlace(spec, edited) ?? (workload ? suspend(workload, subject, edited) : resize(subject, edited));
  return gentle ?? (because ? byHand(because) : { way: 'recreate' });
}
