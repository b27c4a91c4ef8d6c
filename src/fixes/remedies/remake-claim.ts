import { operatorOf } from '../../knowledge/owners.js';
import { ANNOTATION } from '../../model/annotations.js';
import { namespaceOf } from '../../model/kinds.js';
import type { ClaimTemplate, PersistentVolumeClaim, StatefulSet, StorageClass } from '../../model/kube/index.js';
import { difference, patched, pathOf, removeIfSet, setAt, under, type Patch, type Path } from '../../model/patch.js';
import { controllerOf } from '../../model/pods.js';
import { isPasted } from '../../model/unprinted.js';
import { claimRefusal } from '../../simulate/refusals.js';
import { clusterEdits } from '../draft-edits.js';
import type { Draft, Step } from '../draft.js';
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

interface ClaimSource {
  set: StatefulSet;
  path: Path;
  template: ClaimTemplate;
}

function claimTemplateOf(
  { metadata: { name } }: PersistentVolumeClaim,
  { subject, cluster }: Draft,
): ClaimSource | undefined {
  const { workload, pod } = subject;
  const set = workload?.kind === 'StatefulSet' && cluster.get(workload.kind, workload.metadata.name, namespaceOf(pod));
  const templates = set ? (set.spec.volumeClaimTemplates ?? []) : [];
  const index = templates.findIndex(({ metadata }) => name === `${metadata?.name ?? ''}-${pod.metadata.name}`);
  const template = templates[index];
  return set && template ? { set, template, path: ['spec', 'volumeClaimTemplates', index] } : undefined;
}

/** What the API server or admission fills in. */
const DEFAULTED = ['/volumeMode', '/storageClassName'];

/**
 * A StatefulSet makes a missing claim again within moments, so it is its template that must change. Undefined if the
 * claim is not what the template gives, or if deleting the StatefulSet could hang or take claims with it.
 */
function templatePatchFor(
  claim: PersistentVolumeClaim,
  change: Patch,
  { set, path, template }: ClaimSource,
): Patch | undefined {
  const isFromTemplate = difference(template.spec, claim.spec).every(
    ({ op, path: field }) => op === 'add' && DEFAULTED.includes(field),
  );
  if (!isFromTemplate || claim.metadata.ownerReferences?.length || set.metadata.finalizers?.length) return undefined;
  const ofTemplate = change.flatMap((operation) =>
    'value' in operation
      ? setAt(template, pathOf(operation.path), operation.value)
      : removeIfSet(template, pathOf(operation.path)),
  );
  return under(path, ofTemplate);
}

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
    isPasted(claim) ||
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
  // A quota gives back what a deleted claim used only after a moment, so the one that replaces it must fit beside it.
  if (claimRefusal(patched(claim, patch), draft.cluster)) return [];
  const step = { kind: 'remakeClaim', title: `make claim ${name} anew ${what}`, cost };
  const notes = ['The claim was never bound, so it holds no data.'];
  const remake = { type: 'remake', object: claim, patch } as const;
  const source = claimTemplateOf(claim, draft);
  if (!source) return [{ ...step, edit: claimEdit(claim, remake), notes }];
  const templatePatch = templatePatchFor(claim, change, source);
  if (!templatePatch) {
    const isRaced = draft.cluster.behaviour.statefulSetsRemakeClaims;
    const doubt = isRaced ? 'the StatefulSet may make the claim again first, from its template' : undefined;
    return [{ ...step, edit: claimEdit(claim, remake), notes, doubt }];
  }
  return [
    {
      ...step,
      edit: claimEdit(
        claim,
        { type: 'remake', object: source.set, patch: templatePatch },
        { ...remake, byController: true },
      ),
      notes: [
        ...notes,
        'Its template is frozen, so the StatefulSet is made anew too. Its pods keep running.',
        'Change volumeClaimTemplates in the manifest as well, or the next deploy is refused.',
      ],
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
