import { nearClaims } from '../../explain/storage/missing-claims.js';
import { workingClasses } from '../../explain/storage/node-plugin.js';
import { csiDriverOf, looksLikeBlockDisk, looksLikeFileService, mayBeCsi } from '../../knowledge/drivers.js';
import { operatorOf } from '../../knowledge/owners.js';
import { present, type Sparse } from '../../model/collections.js';
import { COST, fieldEdit, type EditOf, type Step } from '../../model/edit.js';
import { namespaceOf } from '../../model/kinds.js';
import type { PersistentVolumeClaim, StorageClass } from '../../model/kube/index.js';
import { liveVersionOf } from '../../model/owners.js';
import { difference, patched, pathOf, removeIfSet, setAt, under, type Patch } from '../../model/patch.js';
import { claimNamesOf, controllerOf, isPlaced } from '../../model/pods.js';
import { isTypoOf } from '../../model/prose.js';
import { amountOf, formatQuantity } from '../../model/quantity.js';
import { classNameOf, requestedBytes } from '../../model/storage.js';
import { isPasted } from '../../model/unprinted.js';
import { ANNOTATION } from '../../model/well-known.js';
import { claimRefusal } from '../../simulate/refusals.js';
import type { Context, Draft, Remedy } from '../draft.js';
import { roundDown } from './requests.js';

const CLASSES_TRIED = 2;
/** Left on the new claim, these would send it the way of the old one. */
const PROVISIONING_STATE = [ANNOTATION.selectedNode, ANNOTATION.storageProvisioner, ANNOTATION.betaStorageProvisioner];
/** What the API server or admission fills in. */
const DEFAULTED = ['/volumeMode', '/storageClassName'];

const isShared = ({ spec }: PersistentVolumeClaim): boolean =>
  spec.accessModes?.some((mode) => mode.endsWith('Many')) ?? false;

export const claimMissing: Remedy<'claimMissing'> = ({ claimName }, { spec, subject, pod, snapshot }) => {
  const index = spec.volumes?.findIndex((volume) => volume.persistentVolumeClaim?.claimName === claimName) ?? -1;
  if (index < 0) return [];
  // A disk that another app has mounted is that app's, however near its name.
  const strangers = snapshot.list('Pod', namespaceOf(pod)).filter((it) => isPlaced(it) && !subject.pods.includes(it));
  const taken = strangers.flatMap(claimNamesOf);
  return nearClaims(claimName, pod, snapshot)
    .filter((claim) => isShared(claim) || !taken.includes(claim.metadata.name))
    .map(({ metadata: { name } }, order) => ({
      kind: 'claimName',
      title: `mount claim ${name}`,
      cost: COST.mend + order,
      specPatch: [setAt(spec, ['volumes', index, 'persistentVolumeClaim', 'claimName'], name)],
      notes: [`Check that ${name} is this app's data.`],
    }));
};

const neverHeldData = ({ spec, metadata, status }: PersistentVolumeClaim): boolean =>
  !spec.volumeName &&
  metadata.annotations?.[ANNOTATION.bindCompleted] === undefined &&
  (status?.phase ?? 'Pending') === 'Pending';

/** Its controller would make it again first, or a finalizer would keep it from going. */
const isHeld = (claim: PersistentVolumeClaim): boolean =>
  (controllerOf(claim)?.kind ?? 'StatefulSet') !== 'StatefulSet' ||
  (claim.metadata.finalizers ?? []).some((finalizer) => finalizer !== 'kubernetes.io/pvc-protection');

/** A StatefulSet makes a missing claim again within moments, so for one of its claims it is the template that must change. */
function remaking(claim: PersistentVolumeClaim, change: Patch, remake: EditOf<'remake'>, draft: Draft): Partial<Step> {
  const { workload, pod } = draft.subject;
  const set = workload?.kind === 'StatefulSet' && liveVersionOf(workload, draft.cluster);
  const templates = set ? (set.spec.volumeClaimTemplates ?? []) : [];
  const template = templates.find((it) => claim.metadata.name === `${it.metadata?.name ?? ''}-${pod.metadata.name}`);
  if (!set || !template) return { edits: [remake] };

  const deviations = difference(template.spec, claim.spec);
  const isAsTemplated = deviations.every(({ op, path }) => op === 'add' && DEFAULTED.includes(path));
  // Deleting the StatefulSet must neither hang nor take claims with it.
  if (!isAsTemplated || claim.metadata.ownerReferences?.length || set.metadata.finalizers?.length) {
    const doubt = 'the StatefulSet may make the claim again first, from its template';
    return { edits: [remake], doubt: draft.cluster.behaviour.statefulSetsRemakeClaims ? doubt : undefined };
  }
  const ofTemplate = change.flatMap((it) =>
    'value' in it ? setAt(template, pathOf(it.path), it.value) : removeIfSet(template, pathOf(it.path)),
  );
  const patch = under(['spec', 'volumeClaimTemplates', templates.indexOf(template)], ofTemplate);
  return {
    edits: [
      { type: 'remake', object: set, patch },
      { ...remake, byController: true },
    ],
    notes: [
      'Its template is frozen, so the StatefulSet is made anew too. Its pods keep running.',
      'Change volumeClaimTemplates in the manifest as well, or the next deploy is refused.',
    ],
  };
}

interface ClaimChange {
  change: Patch;
  /** Ends the title. */
  what: string;
  cost: number;
  note?: string;
}

/** Little of a claim can be changed, so one that was never bound is made anew. */
export function remakeStep(claim: PersistentVolumeClaim, { change, what, cost, note }: ClaimChange, draft: Draft) {
  const { name } = claim.metadata;
  const { subject, workload } = draft;
  if (!neverHeldData(claim) || isHeld(claim) || isPasted(claim)) return undefined;
  if (subject.hypothetical || subject.owners.beyond || (workload && operatorOf(workload))) return undefined;
  if (draft.edits.some((edit) => edit.type === 'remake' && edit.object.metadata.name === name)) return undefined;
  const cleared = PROVISIONING_STATE.flatMap((key) => removeIfSet(claim, ['metadata', 'annotations', key]));
  const patch = [...change, ...cleared];
  // A quota gives back what a deleted claim used only after a moment, so the one that replaces it must fit beside it.
  if (claimRefusal(patched(claim, patch), draft.cluster)) return undefined;
  const how = remaking(claim, change, { type: 'remake', object: claim, patch }, draft);
  const notes = present([note, 'The claim was never bound, so it holds no data.', ...(how.notes ?? [])]);
  return { ...how, kind: 'remakeClaim', title: `make claim ${name} anew ${what}`, cost, claim, notes } satisfies Step;
}

export const classChange = (claim: PersistentVolumeClaim, className: string): Patch => [
  setAt(claim, ['spec', 'storageClassName'], className),
  ...removeIfSet(claim, ['metadata', 'annotations', ANNOTATION.betaStorageClass]),
];

function reclassStep(claim: PersistentVolumeClaim, to: StorageClass, cost: number, draft: Draft, note?: string) {
  const { name } = to.metadata;
  return remakeStep(claim, { change: classChange(claim, name), what: `in class ${name}`, cost, note }, draft);
}

export function shrinkStep(claim: PersistentVolumeClaim, quantity: string, draft: Draft): Step | undefined {
  const kept = Number(amountOf('storage', quantity)) / Number(requestedBytes(claim));
  const change = [setAt(claim, ['spec', 'resources', 'requests', 'storage'], quantity)];
  const note = `The app gets ${quantity}, not ${claim.spec.resources?.requests?.storage ?? ''}.`;
  return remakeStep(claim, { change, what: `at ${quantity}`, cost: COST.adjust + 8 * (1 - kept), note }, draft);
}

/** Only a CSI driver of disks is taken to give a raw device, and only some other kind of volume to be shared. */
const suits = (claim: PersistentVolumeClaim, driver: string): boolean =>
  !(isShared(claim) && looksLikeBlockDisk(driver)) &&
  (claim.spec.volumeMode !== 'Block' || (mayBeCsi(driver) && !looksLikeFileService(driver)));

/** The working classes, other than its own, that could serve a claim. One that selects a volume is refused by them all. */
const classesFor = (claim: PersistentVolumeClaim, { snapshot }: Context): StorageClass[] =>
  (claim.spec.selector ? [] : workingClasses(snapshot))
    .filter((it) => it.metadata.name !== classNameOf(claim) && suits(claim, csiDriverOf(it.provisioner)))
    .slice(0, CLASSES_TRIED);

/** Only the driver that holds a snapshot or a volume can copy from it. */
function inAnotherClass({ spec }: PersistentVolumeClaim, steps: Sparse<Step>): Step[] {
  const source = spec.dataSourceRef ?? spec.dataSource;
  const doubt = source && `the class's driver may be unable to copy ${source.kind} ${source.name}`;
  return present(steps).map((step) => ({ ...step, doubt: doubt ?? step.doubt }));
}

function classlessSteps(claim: PersistentVolumeClaim, context: Context): Sparse<Step> {
  const canBeSet = classNameOf(claim) === undefined && context.snapshot.behaviour.retroactiveDefaultClass;
  return classesFor(claim, context).map((to) => {
    if (!canBeSet) return reclassStep(claim, to, COST.adjust, context);
    const edits = [fieldEdit(claim, ['spec', 'storageClassName'], to.metadata.name)];
    const title = `give claim ${claim.metadata.name} class ${to.metadata.name}`;
    return { kind: 'claimClass', title, cost: COST.complete, claim, edits };
  });
}

/** For a claim that names no class, or one that does not exist. */
export function missingClassSteps(claim: PersistentVolumeClaim, context: Context): Step[] {
  const { snapshot } = context;
  const wanted = classNameOf(claim) ?? '';
  if (claim.spec.volumeName || claim.spec.selector || snapshot.get('StorageClass', wanted)) return [];
  if (!wanted) return inAnotherClass(claim, classlessSteps(claim, context));
  const meant = snapshot.list('StorageClass').find(({ metadata }) => isTypoOf(wanted, metadata.name));
  const classes = meant ? [meant] : classesFor(claim, context);
  const reclassed = classes.map((to, order) =>
    reclassStep(claim, to, meant ? COST.mend : COST.adjust + order, context),
  );
  const copied = classes.map((object, order): Step => ({
    kind: 'copyClass',
    title: `create class ${wanted} as a copy of ${object.metadata.name}`,
    cost: (meant ? COST.loosen : COST.adjust + 1.5) + order,
    edits: [{ type: 'copy', object, name: wanted }],
    notes: [`Every claim that names ${wanted} then gets the kind of disk that ${object.metadata.name} makes.`],
  }));
  return inAnotherClass(claim, [...reclassed, ...copied]);
}

export function otherClassSteps(claim: PersistentVolumeClaim, cost: number, context: Context): Step[] {
  const note = 'The app gets another kind of disk than it asked for.';
  const steps = classesFor(claim, context).map((to) => reclassStep(claim, to, cost, context, note));
  return inAnotherClass(claim, steps);
}

export const noCapacity: Remedy<'noCapacity'> = ({ claim, largest = 0n }, context) => {
  const size = roundDown('storage', largest);
  const shrunk = size !== undefined && shrinkStep(claim, formatQuantity('storage', size), context);
  return [shrunk, ...otherClassSteps(claim, COST.lastResort, context)];
};

export const otherNodeSelected: Remedy<'otherNodeSelected'> = ({ claim, selectedNode: name }, { snapshot }) => ({
  kind: 'unselectNode',
  title: `free claim ${claim.metadata.name} from node ${name}`,
  cost: snapshot.node(name) ? COST.adjust : COST.mend,
  claim,
  edits: [{ type: 'annotate', object: claim, key: ANNOTATION.selectedNode }],
  notes: snapshot.node(name) && [`If a volume is being made for ${name} just now, the claim may still bind to it.`],
});
