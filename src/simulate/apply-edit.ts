import type { Edit, EditOf } from '../model/edit.js';
import { isWorkloadKind, namespaceOf, type KubeObject } from '../model/kinds.js';
import type { Pod, Workload } from '../model/kube/index.js';
import { templateOf } from '../model/owners.js';
import { isPending, isPlaced, isTerminating } from '../model/pods.js';
import { asSimulated } from '../model/simulated.js';
import { workloadPods } from '../model/workload-names.js';
import { admit } from './admission.js';
import { wantsDaemonPod } from './controller-pods.js';
import { editedObjects, withInfrastructure } from './edited-objects.js';
import { admissionRefusal } from './refusals.js';
import { revised, revisionWith } from './revisions.js';
import { haveSameTemplate } from './same-template.js';
import { ANY_NODE, type Simulation } from './simulation.js';
import { fingerprint } from './webhook-changes.js';

const isWorkload = (object: KubeObject): object is Workload => isWorkloadKind(object.kind);

function deleteAll(pods: readonly Pod[], simulation: Simulation, force = false): void {
  for (const pod of pods.flatMap((each) => simulation.find(each) ?? [])) simulation.delete(pod, force);
}

function putWorkload(workload: Workload, simulation: Simulation): void {
  simulation.put(workload);
  simulation.wake(workload);
}

/** The copy must get through admission while the pod itself still counts against a quota. */
function remakePod(old: Pod, edited: Pod, simulation: Simulation): void {
  const pod = admit({ ...edited, metadata: asSimulated(edited.metadata) }, simulation.cluster.objects);
  if (admissionRefusal(pod, simulation.cluster.objects) === undefined) simulation.delete(old);
  simulation.create(pod);
}

function editPod(edited: Pod, edit: Edit, simulation: Simulation): void {
  const old = simulation.find(edited);
  if (!old || isPlaced(old)) return;
  if (edit.type === 'remake') remakePod(old, edited, simulation);
  else simulation.replace(old, edited);
}

function editWorkload(edited: Workload, edit: Edit, simulation: Simulation): void {
  const old = simulation.cluster.objects.get(edited.kind, edited.metadata.name, namespaceOf(edited)) ?? edited;
  const isRevised =
    edit.type === 'restart' ||
    edit.type === 'rollBack' ||
    fingerprint(templateOf(old)) !== fingerprint(templateOf(edited));
  if (edited.kind === 'Job' && (edit.type === 'remake' || edit.type === 'patchSuspended'))
    deleteAll(simulation.podsOf(edited), simulation);
  const hash =
    edit.type === 'rollBack'
      ? edit.hash
      : edit.type === 'patch' && isRevised
        ? revisionWith(edited, simulation.start)?.hash
        : undefined;
  const next = edit.type === 'remake' && edited.kind === 'Job' ? { ...edited, status: undefined } : edited;
  putWorkload(isRevised ? revised(next, hash) : next, simulation);
}

/** A manifest that leaves `replicas` to an autoscaler keeps the number that there is. */
function applyManifest({ object, replaces }: EditOf<'apply'>, simulation: Simulation): void {
  const existing = simulation.cluster.objects.get(object.kind, object.metadata.name, namespaceOf(object));
  const predecessors = existing ? workloadPods(existing, simulation.start) : [];
  const startsOver = replaces ?? ['Pod', 'Job', 'CronJob'].includes(object.kind);
  deleteAll(
    predecessors.filter((pod) => startsOver || !isPlaced(pod)),
    simulation,
    true,
  );
  if (object.kind === 'Pod') {
    simulation.progressOf(object).wanted = 1;
    simulation.create(admit({ ...object, metadata: asSimulated(object.metadata) }, simulation.cluster.objects));
    return;
  }
  const old = existing?.kind === 'Pod' ? undefined : existing;
  if (old) simulation.reapplied.add(simulation.progressOf(old));
  const replicas =
    old && 'replicas' in old.spec && !('replicas' in object.spec && object.spec.replicas !== undefined)
      ? { replicas: old.spec.replicas }
      : {};
  const applied = { ...object, spec: { ...object.spec, ...replicas } } as Workload;
  const metadata = asSimulated({ ...object.metadata, generation: old?.metadata.generation });
  const isUnchanged = old && !startsOver && haveSameTemplate(object, old);
  putWorkload(
    isUnchanged
      ? ({ ...old, spec: { ...applied.spec, template: templateOf(old) } } as Workload)
      : revised({ ...applied, metadata }),
    simulation,
  );
  // A Deployment's old ReplicaSets would make their pods again.
  for (const child of startsOver && old ? simulation.cluster.objects.list('ReplicaSet', namespaceOf(old)) : [])
    if (child.metadata.ownerReferences?.some(({ name }) => name === old?.metadata.name))
      simulation.put({ ...child, spec: { ...child.spec, replicas: 0 } });
}

function openNode(name: string, simulation: Simulation): void {
  const node = simulation.cluster.node(name);
  simulation.changes.push(name);
  simulation.changedNodes.add(name);
  for (const set of simulation.cluster.objects.list('DaemonSet'))
    if (node && wantsDaemonPod(set, node)) simulation.wake(set);
  if (node?.node.spec?.taints?.some(({ key }) => key === 'node.kubernetes.io/out-of-service'))
    deleteAll(node.pods.filter(isTerminating), simulation, true);
}

export function applyEdit(edit: Edit, simulation: Simulation): void {
  const before = simulation.cluster.snapshot();
  const objects = editedObjects(edit, before);
  simulation.forgetTemplates();
  simulation.cluster.reset(withInfrastructure(edit, before, objects));
  if (edit.type === 'apply') applyManifest(edit, simulation);
  if (edit.type === 'delete') {
    const isSpared = (pod: Pod): boolean => edit.mode === 'pending' && !isPending(simulation.find(pod) ?? pod);
    deleteAll(
      edit.pods.filter((pod) => !isSpared(pod)),
      simulation,
      edit.mode === 'force',
    );
  }
  for (const object of objects) {
    if (object.kind === 'Node') openNode(object.metadata.name, simulation);
    else if (edit.type === 'addNodes' || (edit.type === 'remove' && isWorkload(object))) continue;
    else if (object.kind === 'Pod') editPod(object, edit, simulation);
    else if (isWorkload(object)) editWorkload(object, edit, simulation);
    else simulation.changes.push(ANY_NODE);
  }
}
