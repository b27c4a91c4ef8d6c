import { isDefined } from '../model/collections.js';
import type { Edit, EditOf } from '../model/edit.js';
import { difference, inverse, patched } from '../model/patch.js';
import type { Snapshot } from '../model/snapshot.js';
import { editedObjects } from '../simulate/apply-edit.js';
import { replicaSetsOf, revisionNumber } from '../simulate/revisions.js';

const backwards = <T extends EditOf<'patch' | 'patchSuspended'>>(edit: T): T => ({
  ...edit,
  object: patched(edit.object, edit.patch),
  patch: inverse(edit.object, edit.patch),
});

/** A Deployment keeps its revisions, which is shorter to say than the patch backwards. */
function inversePatch(edit: EditOf<'patch'>, snapshot: Snapshot): Edit[] | undefined {
  const { object, patch } = edit;
  const isOneWay = object.kind === 'PersistentVolumeClaim' || (object.kind === 'Pod' && !edit.subresource);
  if (isOneWay || patch.some(({ path }) => path.startsWith('/spec/claimRef'))) return undefined;
  const isOfTemplate = patch.every(({ path }) => path.startsWith('/spec/template/'));
  if (object.kind === 'Deployment' && object.spec.revisionHistoryLimit !== 0 && isOfTemplate) {
    const [revision = 0] = replicaSetsOf(object, snapshot).slice(-1).map(revisionNumber);
    if (revision > 0) return [{ type: 'rollBack', object, revision, template: object.spec.template }];
  }
  return [backwards(edit)];
}

/** A field that the snapshot lacks may have had a value, so only known ones are put back. */
function inverseMerge(edit: EditOf<'merge'>, snapshot: Snapshot): Edit[] | undefined {
  const [object] = editedObjects(edit, snapshot);
  const patch =
    object && difference(object, snapshot.get(object.kind, object.metadata.name, object.metadata.namespace) ?? {});
  return object && patch?.every(({ op }) => op !== 'remove') ? [{ type: 'patch', object, patch }] : undefined;
}

/** Empty for an edit that leaves nothing behind, and undefined for one that cannot be taken back. */
function inverseOf(edit: Edit, snapshot: Snapshot): Edit[] | undefined {
  switch (edit.type) {
    case 'patch':
      return inversePatch(edit, snapshot);
    case 'merge':
      return inverseMerge(edit, snapshot);
    case 'patchSuspended':
      return [{ ...backwards(edit), whilePending: [] }];
    case 'copy':
      return [{ type: 'remove', object: { ...edit.object, metadata: { name: edit.name } } }];
    case 'create':
      return [{ ...edit, type: 'remove' }];
    case 'scale':
      return 'replicas' in edit.object.spec ? [{ ...edit, replicas: edit.object.spec.replicas ?? 1 }] : undefined;
    case 'rollBack':
      return edit.from === undefined ? undefined : [{ ...edit, revision: edit.from }];
    case 'annotate':
    case 'label':
      // A selector would no longer pick the same nodes.
      return edit.value === undefined
        ? undefined
        : [{ ...edit, value: undefined, ...('nodes' in edit && { selector: undefined }) }];
    case 'cordon':
    case 'uncordon':
      return [{ ...edit, type: edit.type === 'cordon' ? 'uncordon' : 'cordon' }];
    case 'taint':
    case 'untaint':
      return [{ ...edit, type: edit.type === 'taint' ? 'untaint' : 'taint' }];
    case 'remake':
      return edit.optional ? [] : undefined;
    case 'restart':
      return [];
    case 'delete':
      return edit.mode === 'pending' ? [] : undefined;
    default:
      return undefined;
  }
}

/** The edits that lead back to the state before `edits`. Empty if there are none. */
export function undoOf(edits: readonly Edit[], snapshot: Snapshot): Edit[] {
  const inverses = edits.map((edit) => inverseOf(edit, snapshot)).toReversed();
  return inverses.every(isDefined) ? inverses.flat() : [];
}
