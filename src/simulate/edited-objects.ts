// What an edit does to the objects that it names, before any controller has seen it.
import type { Edit, NamedObject } from '../model/edit.js';
import { isKind, isWorkloadKind, type KubeObject } from '../model/kinds.js';
import type { Node, PersistentVolumeClaim } from '../model/kube/index.js';
import { merged, patched } from '../model/patch.js';
import type { Snapshot } from '../model/snapshot.js';
import { classNameOf } from '../model/storage.js';
import { CORDON_TAINT, describeTaint } from '../model/taints.js';
import { behaviourOf } from '../model/versions.js';
import { staticMismatch } from '../predicates/volume-binding/index.js';
import { bindAtOnce } from './binder.js';
import { newNodes } from './new-nodes.js';

function editedNode(node: Node, edit: Extract<Edit, { nodes: unknown }>): Node {
  if (edit.type === 'label') return merged(node, { metadata: { labels: { [edit.key]: edit.value ?? null } } }) as Node;
  const taint = 'taint' in edit ? edit.taint : CORDON_TAINT;
  const others = (node.spec?.taints ?? []).filter((other) => describeTaint(other) !== describeTaint(taint));
  const isSet = ['cordon', 'drain', 'taint'].includes(edit.type);
  const unschedulable = 'taint' in edit ? node.spec?.unschedulable : isSet;
  return { ...node, spec: { ...node.spec, unschedulable, taints: isSet ? [...others, taint] : others } };
}

/** Those that are not at hand are left out. */
export function editedObjects(edit: Edit, snapshot: Snapshot): KubeObject[] {
  const change = ({ kind, metadata }: NamedObject, how: (object: KubeObject) => unknown): KubeObject[] => {
    const object = isKind(kind) ? snapshot.get(kind, metadata.name, metadata.namespace) : undefined;
    return object ? [how(object) as KubeObject] : [];
  };
  if ('nodes' in edit)
    return edit.nodes.flatMap((name) => snapshot.get('Node', name) ?? []).map((node) => editedNode(node, edit));
  switch (edit.type) {
    case 'patch':
    case 'patchSuspended':
    case 'remake':
      // A pod's own changes are not in the snapshot until it has a node.
      return edit.object.kind === 'Pod'
        ? [patched(edit.object, edit.patch)]
        : change(edit.object, (object) => patched(object, edit.patch));
    case 'merge':
      return change(edit.object, (object) => merged(object, edit.patch, edit.byName));
    case 'annotate':
      return change(edit.object, (object) =>
        merged(object, { metadata: { annotations: { [edit.key]: edit.value ?? null } } }),
      );
    case 'scale':
      return change(edit.object, (object) => merged(object, { spec: { replicas: edit.replicas } }));
    case 'restart':
    case 'remove':
      return change(edit.object, (object) => object);
    case 'rollBack':
      return change(edit.object, (object) =>
        patched(object, [{ op: 'replace', path: '/spec/template', value: edit.template }]),
      );
    case 'copy':
      return [{ ...edit.object, metadata: { name: edit.name } }];
    case 'addNodes':
      return newNodes(edit, snapshot);
    default:
      return [];
  }
}

function claimsHelpedBy(object: KubeObject, snapshot: Snapshot): readonly PersistentVolumeClaim[] {
  if (object.kind === 'PersistentVolumeClaim') return [object];
  if (object.kind !== 'StorageClass' && object.kind !== 'PersistentVolume') return [];
  const behaviour = behaviourOf(snapshot.facts.serverVersion);
  return snapshot
    .list('PersistentVolumeClaim')
    .filter((claim) =>
      object.kind === 'StorageClass'
        ? classNameOf(claim) === object.metadata.name
        : !staticMismatch(object, claim, behaviour),
    );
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
