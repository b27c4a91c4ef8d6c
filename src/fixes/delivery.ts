// How an edit to a pod's spec reaches the cluster, given what the API server lets change.
import { operatorOf } from '../knowledge/owners.js';
import { own } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { Job, Pod, PodSpec, Workload } from '../model/kube/index.js';
import { isBuiltInOwner, templateOf } from '../model/owners.js';
import { appendAt, difference, patched, removeAt, type Patch } from '../model/patch.js';
import { claimNameOf, containersOf, isPlaced, isSidecar } from '../model/pods.js';
import { milli } from '../model/quantity.js';
import { isUnprinted } from '../model/unprinted.js';
import { OS } from '../model/well-known-labels.js';
import { ordinalOf } from '../simulate/controller-pods.js';
import type { Subject } from './subject.js';

export type Delivery =
  | { way: 'template' }
  /** `patchFor` gives a patch of the pod's own spec. */
  | { way: 'inPlace'; patchFor: (pod: Pod) => Patch; subresource?: 'resize' }
  | { way: 'suspend'; job: Job }
  | { way: 'recreate'; object: Pod | Job }
  /** No command can do it. `because` is set unless the pod is only a manifest anyway. */
  | { way: 'byHand'; because?: string };

/** A live pod takes more tolerations and gives up gates, and nothing else. */
function inPlace(before: PodSpec, after: PodSpec): Delivery | undefined {
  const kept = before.tolerations?.length ?? 0;
  const rest = (spec: PodSpec): object => ({
    ...spec,
    tolerations: spec.tolerations?.slice(0, kept) ?? [],
    schedulingGates: [],
  });
  if (difference(rest(before), rest(after)).length > 0) return undefined;
  const hasGate = (spec: PodSpec, name: string): boolean =>
    spec.schedulingGates?.some((gate) => gate.name === name) ?? false;
  const patchFor = ({ spec }: Pod): Patch => {
    const lifted = [...(spec.schedulingGates ?? []).entries()]
      .filter(([, { name }]) => hasGate(before, name) && !hasGate(after, name))
      .map(([index]) => removeAt(['schedulingGates', index]));
    return (after.tolerations ?? [])
      .slice(kept)
      .reduce(
        (patch, added) => [...patch, appendAt(patched(spec, patch), ['tolerations'], added)],
        lifted.toReversed(),
      );
  };
  return { way: 'inPlace', patchFor };
}

const RESIZED = /^\/(containers|initContainers)\/(\d+)\/resources\/(requests|limits)\/(cpu|memory)$/;
const MUTABLE_WHEN_SUSPENDED =
  /^\/((containers|initContainers)\/\d+\/resources|nodeSelector|affinity\/nodeAffinity|tolerations|schedulingGates)(\/|$)/;

const isGuaranteed = (spec: PodSpec): boolean =>
  containersOf(spec).every(({ resources: { requests, limits } = {} }) =>
    ['cpu', 'memory'].every(
      (resource) => limits?.[resource] && milli(limits[resource]) === milli(requests?.[resource]),
    ),
  );

/** Amounts of cpu and memory can change in place, as long as the pod keeps its QoS class. */
function resize({ spec, snapshot }: Subject, edited: PodSpec): Delivery | undefined {
  const { inPlaceResize, initContainerResize } = snapshot.behaviour;
  const patch = difference(spec, edited);
  const isAllowed = ({ op, path }: Patch[number]): boolean => {
    const [, list, index] = RESIZED.exec(path) ?? [];
    const init = list === 'initContainers' ? spec.initContainers?.[Number(index)] : undefined;
    return op === 'replace' && list !== undefined && (!init || isSidecar(init) || initContainerResize);
  };
  const isPlain =
    !spec.resources && spec.nodeSelector?.[OS] !== 'windows' && isGuaranteed(spec) === isGuaranteed(edited);
  return inPlaceResize && isPlain && patch.every(isAllowed)
    ? { way: 'inPlace', patchFor: () => patch, subresource: 'resize' }
    : undefined;
}

/** Where Kueue queues a Job, it alone suspends and resumes it. */
function suspend(job: Job, { spec, snapshot }: Subject, edited: PodSpec): Delivery | undefined {
  const isMutable = difference(spec, edited).every(({ path }) => MUTABLE_WHEN_SUSPENDED.test(path));
  const isOwn = !operatorOf(job) && own(job.metadata.labels, 'kueue.x-k8s.io/queue-name') === undefined;
  return snapshot.behaviour.mutableSuspendedJobs && isMutable && isOwn ? { way: 'suspend', job } : undefined;
}

export function whyTemplateIsIgnored(workload: Workload, pod: Pod): string | undefined {
  const { kind, metadata } = workload;
  if (workload.kind === 'Deployment' && workload.spec.paused)
    return `${kind} ${metadata.name} is paused, and rolls nothing out until it is resumed`;
  const partition = workload.kind === 'StatefulSet' ? (workload.spec.updateStrategy?.rollingUpdate?.partition ?? 0) : 0;
  return ordinalOf(pod.metadata) < partition
    ? `partition ${partition} of ${kind} ${metadata.name} keeps this pod on the old template`
    : undefined;
}

/** Why deleting a bare pod or a Job and creating it again would lose something, or not work. */
export function whyNotRecreated(object: Pod | Job, { owners, snapshot, pod }: Subject): string | undefined {
  const { kind, metadata } = object;
  const { beyond } = owners;
  if (beyond) {
    const what = isBuiltInOwner(beyond) ? 'which could not be read' : 'whose own fields this plugin does not know';
    return `the ${kind === 'Pod' ? 'pod' : kind} is made by ${beyond.kind} ${beyond.name}, ${what}`;
  }
  const [finalizer] = metadata.finalizers ?? [];
  if (finalizer !== undefined)
    return `${kind} ${metadata.name} would have to be made anew, and ${finalizer} holds up its deletion`;
  const ephemeral = (pod.spec.volumes ?? [])
    .filter((volume) => volume.ephemeral)
    .map((volume) => claimNameOf(pod, volume));
  const owned = snapshot
    .list('PersistentVolumeClaim', namespaceOf(object))
    .filter((claim) => !ephemeral.includes(claim.metadata.name))
    .find((claim) =>
      claim.metadata.ownerReferences?.some((owner) => owner.kind === kind && owner.name === metadata.name),
    );
  return (
    owned && `${kind} ${metadata.name} would have to be made anew, which would delete its claim ${owned.metadata.name}`
  );
}

export const hasProgress = (job: Job, pods: readonly Pod[]): boolean =>
  pods.some(isPlaced) || Boolean(job.status?.succeeded);

export function deliveryOf(subject: Subject, edited: PodSpec, editedWorkload?: Workload): Delivery {
  const { pod, workload, spec } = subject;
  if (subject.hypothetical) return { way: 'byHand' };
  if (workload && workload.kind !== 'Job') {
    const operator = edited === spec ? undefined : operatorOf(workload);
    if (operator) return { way: 'byHand', because: `${operator} would put the field back` };
    // A patch that adds to a list which was not printed would replace it.
    if (isUnprinted(templateOf(workload), 'tolerations'))
      return { way: 'byHand', because: `the text does not show all of the template of ${workload.metadata.name}` };
    const because = whyTemplateIsIgnored(editedWorkload ?? workload, pod);
    return because ? (inPlace(spec, edited) ?? { way: 'byHand', because }) : { way: 'template' };
  }
  if (subject.pods.slice(0, 1).some(isPlaced))
    return { way: 'byHand', because: 'the pod has a node, and would have to be made anew' };
  const object = workload ?? pod;
  const because = whyNotRecreated(object, subject);
  const changed = workload
    ? suspend(workload, subject, edited)
    : subject.owners.beyond
      ? undefined
      : resize(subject, edited);
  return inPlace(spec, edited) ?? changed ?? (because ? { way: 'byHand', because } : { way: 'recreate', object });
}
