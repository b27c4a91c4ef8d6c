import { ANNOTATION } from '../../model/annotations.js';
import { namespaceOf } from '../../model/kinds.js';
import type { PersistentVolumeClaim, StorageClass } from '../../model/kube/index.js';
import { operatorOf } from '../../model/managers.js';
import { controllerOf } from '../../model/pods.js';
import { admitsClaim } from '../../simulate/claim-limits.js';
import { clusterEdits } from '../draft-edits.js';
import type { Step } from '../step.js';
import { patched, removeIfSet, setAt, type Patch } from '../../model/patch.js';
import { claimEdit, type Context } from './remedy.js';

/** Left on the new claim, these would send it the way of the old one. */
const PROVISIONING_STATE = [ANNOTATION.selectedNode, ANNOTATION.storageProvisioner, ANNOTATION.betaStorageProvisioner];

const neverHeldData = ({ spec, metadata, status }: PersistentVolumeClaim): boolean =>
  !spec.volumeName &&
  metadata.annotations?.[ANNOTATION.bindCompleted] === undefined &&
  (status?.phase ?? 'Pending') === 'Pending';

/** Its controller would make it again first, or a finalizer would keep it from going. */
const isHeld = (claim: PersistentVolumeClaim): boolean =>
  (controllerOf(claim)?.kind ?? 'StatefulSet') !== 'StatefulSet' ||
  (claim.metadata.finalizers ?? []).some((finalizer) => finalizer !== 'kubernetes.io/pvc-protection');

/** Little of a claim can be changed, so one that was never bound is made anew. `what` ends the title. */
export function remakeSteps(
  claim: PersistentVolumeClaim,
  change: Patch,
  what: string,
  cost: number,
  { draft }: Context,
): Step[] {
  const { name } = claim.metadata;
  const isRemadeAlready = clusterEdits(draft).some(
    (edit) => edit.type === 'remake' && edit.object.metadata.name === name,
  );
  if (
    !neverHeldData(claim) ||
    (draft.workload && operatorOf(draft.workload)) ||
    draft.subject.owners.beyond ||
    isHeld(claim) ||
    isRemadeAlready ||
    draft.subject.hypothetical
  )
    return [];
  const patch = [
    ...change,
    ...PROVISIONING_STATE.flatMap((key) => removeIfSet(claim, ['metadata', 'annotations', key])),
  ];
  if (!admitsClaim(patched(claim, patch), namespaceOf(claim), draft.cluster)) return [];
  const { workload } = draft;
  const fromTemplate =
    workload?.kind === 'StatefulSet' &&
    workload.spec.volumeClaimTemplates?.some(({ metadata }) => name.startsWith(`${metadata?.name ?? ''}-`));
  const notes = [
    'The claim was never bound, so it holds no data.',
    ...(fromTemplate
      ? ["The StatefulSet's volumeClaimTemplates cannot be patched; further replicas' claims will need the same."]
      : []),
  ];
  return [
    {
      kind: 'remakeClaim',
      title: `make claim ${name} anew ${what}`,
      cost,
      edit: claimEdit(claim, { type: 'remake', object: claim, patch }),
      notes,
    },
  ];
}

export const classChange = (claim: PersistentVolumeClaim, className: string): Patch => [
  setAt(claim, ['spec', 'storageClassName'], className),
  ...removeIfSet(claim, ['metadata', 'annotations', ANNOTATION.betaStorageClass]),
];

export const reclassSteps = (
  claim: PersistentVolumeClaim,
  { metadata: { name } }: StorageClass,
  cost: number,
  context: Context,
): Step[] => remakeSteps(claim, classChange(claim, name), `in class ${name}`, cost, context);
