import type { Edit, EditOf } from '../model/edit.js';
import { isKind, isWorkloadKind, namespaceOf, type KubeObject } from '../model/kinds.js';
import type { Node, PersistentVolumeClaim, Pod, Workload } from '../model/kube/index.js';
import { liveVersionOf, templateOf, workloadPods } from '../model/owners.js';
import { fingerprint, merged, patched } from '../model/patch.js';
import { asSimulated, isPending, isPlaced, isTerminating } from '../model/pods.js';
import type { Snapshot } from '../model/snapshot.js';
import { classNameOf } from '../model/storage.js';
import { CORDON_TAINT, describeTaint, hasTaint, OUT_OF_SERVICE } from '../model/taints.js';
import { staticMismatch } from '../predicates/volume-binding/supply.js';
import { admit } from './admission.js';
import { bindAtOnce } from './binder.js';
import { wantsDaemonPod } from './controller-pods.js';
import { lose } from './drain.js';
import { newNodes } from './new-nodes.js';
import { admissionRefusal } from './refusals.js';
import { revised } from './revisions.js';
import { ANY_NODE, type Simulation } from './simulation.js';
import { haveSameTemplate, revisionAppliedAgain, revisionRestoredBy } from './successor.js';

function editedNode(node: Node, edit: Extract<Edit, { nodes: unknown }>): Node {
  if (edit.type === 'label') return merged(node, { metadata: { labels: { [edit.key]: edit.value ?? null } } }) as Node;
  const taint = 'taint' in edit ? edit.taint : CORDON_TAINT;
  const others = (node.spec?.taints ?? []).filter((other) => describeTaint(other) !== describeTaint(taint));
  const isSet = ['cordon', 'drain', 'taint'].includes(edit.type);
  const unschedulable = 'taint' in edit ? node.spec?.unschedulable : isSet;
  return { ...node, spec: { ...node.spec, unschedulable, taints: isSet ? [...others, taint] : others } };
}

function editedObject(object: KubeObject, edit: Edit): unknown {
  if (edit.type === 'merge') return merged(object, edit.patch, edit.byName);
  if ('patch' in edit) return patched(object, edit.patch);
  if (edit.type === 'annotate')
    return merged(object, { metadata: { annotations: { [edit.key]: edit.value ?? null } } });
  if (edit.type === 'scale') return merged(object, { spec: { replicas: edit.replicas } });
  if (edit.type === 'rollBack')
    return patched(object, [{ op: 'replace', path: '/spec/template', value: edit.template }]);
  return object;
}

/** As they are before any controller has seen the edit. Those that are not at hand are left out. */
export function editedObjects(edit: Edit, snapshot: Snapshot): KubeObject[] {
  if ('nodes' in edit)
    return edit.nodes.flatMap((name) => snapshot.get('Node', name) ?? []).map((node) => editedNode(node, edit));
  if (edit.type === 'addNodes') return newNodes(edit, snapshot);
  if (edit.type === 'copy') return [{ ...edit.object, metadata: { name: edit.name } }];
  if (!('object' in edit) || edit.type === 'apply' || !isKind(edit.object.kind)) return [];
  const named = edit.object as KubeObject;
  // A pod's own changes are not in the snapshot until it has a node.
  const isAsNamed = edit.type === 'create' || (named.kind === 'Pod' && ['patch', 'remake'].includes(edit.type));
  const object = isAsNamed ? named : liveVersionOf(named, snapshot);
  return object ? [editedObject(object, edit) as KubeObject] : [];
}

function claimsHelpedBy(object: KubeObject, snapshot: Snapshot): readonly PersistentVolumeClaim[] {
  if (object.kind === 'PersistentVolumeClaim') return [object];
  if (object.kind !== 'StorageClass' && object.kind !== 'PersistentVolume') return [];
  const claims = snapshot.list('PersistentVolumeClaim');
  if (object.kind === 'StorageClass') return claims.filter((claim) => classNameOf(claim) === object.metadata.name);
  return claims.filter((claim) => !staticMismatch(object, claim, snapshot.behaviour));
}

/** The cluster with an edit's nodes, storage and policies, and the claims that bind thereupon. Workloads are left alone. */
export function withInfrastructure(edit: Edit, before: Snapshot, objects = editedObjects(edit, before)): Snapshot {
  if (edit.type === 'remove') return before.with({ remove: objects });
  const put = objects.filter(({ kind }) => edit.type === 'addNodes' || (kind !== 'Pod' && !isWorkloadKind(kind)));
  const after = put.length > 0 ? before.with({ put }) : before;
  return put
    .flatMap((object) => claimsHelpedBy(object, after))
    .reduce((snapshot, claim) => bindAtOnce(claim, snapshot), after);
}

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
  const old = liveVersionOf(edited, simulation.cluster.objects) ?? edited;
  const isRevised =
    edit.type === 'restart' ||
    edit.type === 'rollBack' ||
    fingerprint(templateOf(old)) !== fingerprint(templateOf(edited));
  if (edited.kind === 'Job' && (edit.type === 'remake' || edit.type === 'patchSuspended'))
    deleteAll(simulation.podsOf(edited), simulation);
  const earlier = edit.type === 'patch' && isRevised ? revisionRestoredBy(edited, simulation.start) : undefined;
  const hash = edit.type === 'rollBack' ? edit.hash : earlier?.hash;
  const next = edit.type === 'remake' && edited.kind === 'Job' ? { ...edited, status: undefined } : edited;
  putWorkload(isRevised ? revised(next, hash) : next, simulation);
}

/** A manifest that leaves `replicas` to an autoscaler keeps the number that there is. */
function applyManifest({ object, replaces, rolls }: EditOf<'apply'>, simulation: Simulation): void {
  const existing = liveVersionOf(object, simulation.cluster.objects);
  const predecessors = existing ? workloadPods(existing, simulation.start) : [];
  const startsOver = replaces ?? ['Pod', 'Job', 'CronJob'].includes(object.kind);
  const replaced = predecessors.filter((pod) => startsOver || !isPlaced(pod));
  deleteAll(replaced, simulation, true);
  if (object.kind === 'Pod') {
    simulation.progressOf(object).wanted = 1;
    simulation.create(admit({ ...object, metadata: asSimulated(object.metadata) }, simulation.cluster.objects));
    return;
  }
  const old = existing?.kind === 'Pod' ? undefined : existing;
  const isSame = old && haveSameTemplate(object, old);
  if (old && (!isSame || startsOver)) simulation.reapplied.add(simulation.progressOf(old));
  const replicas =
    old && 'replicas' in old.spec && !('replicas' in object.spec && object.spec.replicas !== undefined)
      ? { replicas: old.spec.replicas }
      : {};
  const applied = { ...object, spec: { ...object.spec, ...replicas } } as Workload;
  const metadata = asSimulated({ ...object.metadata, generation: old?.metadata.generation });
  const isUnchanged = old && !startsOver && (isSame ?? !rolls);
  const kept = isUnchanged && ({ ...old, spec: { ...applied.spec, template: templateOf(old) } } as Workload);
  const restored = startsOver || kept ? undefined : revisionAppliedAgain(object, simulation.start);
  putWorkload(kept || revised({ ...applied, metadata }, restored?.hash), simulation);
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
  if (node && hasTaint(node.node, OUT_OF_SERVICE)) deleteAll(node.pods.filter(isTerminating), simulation, true);
}

export function applyEdit(edit: Edit, simulation: Simulation): void {
  const before = simulation.cluster.snapshot();
  const objects = editedObjects(edit, before);
  if (!('nodes' in edit) && !['lose', 'delete', 'addNodes'].includes(edit.type)) simulation.forgetTemplates();
  simulation.cluster.reset(withInfrastructure(edit, before, objects));
  if (edit.type === 'apply') applyManifest(edit, simulation);
  if (edit.type === 'lose') lose(edit, simulation);
  if (edit.type === 'delete') {
    const pods = edit.pods.filter((pod) => edit.mode !== 'pending' || isPending(simulation.find(pod) ?? pod));
    deleteAll(pods, simulation, edit.mode === 'force');
  }
  for (const object of objects) {
    if (object.kind === 'Node') openNode(object.metadata.name, simulation);
    else if (edit.type === 'addNodes' || (edit.type === 'remove' && isWorkload(object))) continue;
    else if (object.kind === 'Pod') editPod(object, edit, simulation);
    else if (isWorkload(object)) editWorkload(object, edit, simulation);
    else simulation.changes.push(ANY_NODE);
  }
}
