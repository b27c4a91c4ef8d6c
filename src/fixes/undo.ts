import { present } from '../model/collections.js';
import type { Edit, EditOf } from '../model/edit.js';
import { liveVersionOf } from '../model/owners.js';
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
  const patch = object && difference(object, liveVersionOf(object, snapshot) ?? {});
  return object && patch?.every(({ op }) => op !== 'remove') ? [{ type: 'patch', object, patch }] : undefined;
}

type Inverse<T extends Edit['type']> = (edit: EditOf<T>, snapshot: Snapshot) => Edit[] | false | undefined;

/** Empty for an edit that leaves nothing behind. One that is not listed, or gets no list, cannot be taken back. */
const INVERSES: { [T in Edit['type']]?: Inverse<T> } = {
  patch: inversePatch,
  merge: inverseMerge,
  patchSuspended: (edit) => [{ ...backwards(edit), whilePending: [] }],
  copy: ({ object, name }) => [{ type: 'remove', object: { ...object, metadata: { name } } }],
  create: (edit) => [{ ...edit, type: 'remove' }],
  scale: (edit) => 'replicas' in edit.object.spec && [{ ...edit, replicas: edit.object.spec.replicas ?? 1 }],
  rollBack: (edit) => edit.from !== undefined && [{ ...edit, revision: edit.from }],
  annotate: (edit) => edit.value !== undefined && [{ ...edit, value: undefined }],
  // A selector would no longer pick the same nodes.
  label: (edit) => edit.value !== undefined && [{ ...edit, value: undefined, selector: undefined }],
  cordon: (edit) => [{ ...edit, type: 'uncordon' }],
  uncordon: (edit) => [{ ...edit, type: 'cordon' }],
  taint: (edit) => [{ ...edit, type: 'untaint' }],
  untaint: (edit) => [{ ...edit, type: 'taint' }],
  remake: ({ optional }) => optional && [],
  restart: () => [],
  delete: ({ mode }) => mode === 'pending' && [],
};

/** The edits that lead back to the state before `edits`. Empty if there are none. */
export function undoOf(edits: readonly Edit[], snapshot: Snapshot): Edit[] {
  const inverses = edits.map((edit) => (INVERSES[edit.type] as Inverse<Edit['type']> | undefined)?.(edit, snapshot));
  return inverses.every(Boolean) ? present(inverses).toReversed().flat() : [];
}
