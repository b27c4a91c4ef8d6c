import { nearClaims } from '../../explain/storage/missing-claim.js';
import { workingClasses } from '../../explain/storage/node-plugin.js';
import { looksLikeBlockDisk } from '../../knowledge/drivers.js';
import { ANNOTATION } from '../../model/annotations.js';
import { COST } from '../../model/edit.js';
import { namespaceOf } from '../../model/kinds.js';
import type { PersistentVolumeClaim, StorageClass } from '../../model/kube/index.js';
import { isTypoOf } from '../../model/near-names.js';
import { setAt } from '../../model/patch.js';
import { claimNamesOf, isPlaced } from '../../model/pods.js';
import { formatQuantity } from '../../model/quantity.js';
import { classNameOf } from '../../model/storage.js';
import type { Step } from '../draft.js';
import { classChange, reclassSteps } from './remake-claim.js';
import { claimEdit, clusterEdit, specEdit, type Context, type Remedy } from './remedy.js';
import { roundDown } from './requests.js';
import { shrinkSteps, staticVolumeSteps } from './static-volumes.js';

const CLASSES_TRIED = 2;

export const claimMissing: Remedy<'claimMissing'> = ({ claimName }, { draft, pod, snapshot }) => {
  const index = draft.spec.volumes?.findIndex((volume) => volume.persistentVolumeClaim?.claimName === claimName) ?? -1;
  if (index < 0) return [];
  // A disk that another app has mounted is that app's, however near its name.
  const strangers = snapshot
    .list('Pod', namespaceOf(pod))
    .filter((other) => isPlaced(other) && !draft.subject.pods.includes(other));
  const isTaken = ({ metadata, spec }: PersistentVolumeClaim): boolean =>
    !spec.accessModes?.some((mode) => mode.endsWith('Many')) &&
    strangers.some((other) => claimNamesOf(other).includes(metadata.name));
  return nearClaims(claimName, pod, snapshot)
    .filter((claim) => !isTaken(claim))
    .map(({ metadata: { name } }, rank) => ({
      kind: 'claimName',
      title: `mount claim ${name}`,
      cost: COST.mend + rank,
      edit: specEdit(setAt(draft.spec, ['volumes', index, 'persistentVolumeClaim', 'claimName'], name)),
      notes: [`Check that ${name} is this app's data.`],
    }));
};

/** The working classes, other than the claim's own, that could serve it. */
function classesFor(claim: PersistentVolumeClaim, { snapshot }: Context): StorageClass[] {
  const isShared = claim.spec.accessModes?.some((mode) => mode.endsWith('Many'));
  // A claim that selects a volume wants that one, and provisioners refuse it.
  return (claim.spec.selector ? [] : workingClasses(snapshot))
    .filter(
      ({ metadata, provisioner }) =>
        metadata.name !== classNameOf(claim) && !(isShared && looksLikeBlockDisk(provisioner)),
    )
    .slice(0, CLASSES_TRIED);
}

/** Only the driver that holds a snapshot or a volume can copy from it. */
function inAnotherClass(claim: PersistentVolumeClaim, steps: Step[]): Step[] {
  const source = claim.spec.dataSourceRef ?? claim.spec.dataSource;
  return source
    ? steps.map((step) => ({
        ...step,
        doubt: `the class's driver may be unable to copy ${source.kind} ${source.name}`,
      }))
    : steps;
}

function classlessSteps(claim: PersistentVolumeClaim, storageClass: StorageClass, context: Context): Step[] {
  const { name } = storageClass.metadata;
  const canBeSet = classNameOf(claim) === undefined && context.snapshot.behaviour.retroactiveDefaultClass;
  if (!canBeSet) return reclassSteps(claim, storageClass, COST.adjust, context);
  const edit = claimEdit(claim, { type: 'patch', object: claim, patch: classChange(claim, name) });
  return [{ kind: 'claimClass', title: `give claim ${claim.metadata.name} class ${name}`, cost: COST.complete, edit }];
}

function missingClassSteps(
  claim: PersistentVolumeClaim,
  wanted: string,
  working: readonly StorageClass[],
  context: Context,
): Step[] {
  const meant = context.snapshot.list('StorageClass').find(({ metadata }) => isTypoOf(wanted, metadata.name));
  const copy = (from: StorageClass, rank: number): Step => ({
    kind: 'copyClass',
    title: `create class ${wanted} as a copy of ${from.metadata.name}`,
    cost: (meant ? COST.loosen : COST.adjust + 1.5) + rank,
    edit: clusterEdit({ type: 'copy', object: from, name: wanted }),
    notes: [`Every claim that names ${wanted} then gets the kind of disk that ${from.metadata.name} makes.`],
  });
  const reclass = meant
    ? reclassSteps(claim, meant, COST.mend, context)
    : working.flatMap((other, rank) => reclassSteps(claim, other, COST.adjust + rank, context));
  return [...reclass, ...(meant ? [meant] : working).map(copy)];
}

export const claimUnbound: Remedy<'claimUnbound'> = ({ claim }, context) => {
  const existing = staticVolumeSteps(claim, context);
  const className = classNameOf(claim);
  if (claim.spec.volumeName || claim.spec.selector || context.snapshot.get('StorageClass', className ?? ''))
    return existing;
  const working = classesFor(claim, context);
  const provisioned = className
    ? missingClassSteps(claim, className, working, context)
    : working.flatMap((storageClass) => classlessSteps(claim, storageClass, context));
  return [...existing, ...inAnotherClass(claim, provisioned)];
};

function otherClassSteps(claim: PersistentVolumeClaim, cost: number, context: Context): Step[] {
  const steps = classesFor(claim, context).flatMap((storageClass) => reclassSteps(claim, storageClass, cost, context));
  const note = 'The app gets another kind of disk than it asked for.';
  return inAnotherClass(
    claim,
    steps.map((step) => ({ ...step, notes: [note, ...(step.notes ?? [])] })),
  );
}

export const provisionerFails: Remedy<'provisionerFails'> = ({ claim }, context) =>
  otherClassSteps(claim, COST.loosen, context);

export const noStaticVolume: Remedy<'noStaticVolume'> = ({ claim }, context) => [
  ...staticVolumeSteps(claim, context),
  ...otherClassSteps(claim, COST.lastResort, context),
];

export const noCapacity: Remedy<'noCapacity'> = ({ claim, largest = 0n }, context) => {
  const size = roundDown('storage', largest);
  return [
    ...(size === undefined ? [] : shrinkSteps(claim, formatQuantity('storage', size), context)),
    ...otherClassSteps(claim, COST.lastResort, context),
  ];
};

export const otherNodeSelected: Remedy<'otherNodeSelected'> = ({ claim, selectedNode }, { snapshot }) => {
  const isGone = !snapshot.node(selectedNode);
  return [
    {
      kind: 'unselectNode',
      title: `free claim ${claim.metadata.name} from node ${selectedNode}`,
      cost: isGone ? COST.mend : COST.adjust,
      edit: claimEdit(claim, { type: 'annotate', object: claim, key: ANNOTATION.selectedNode }),
      notes: isGone ? [] : [`If a volume is being made for ${selectedNode} just now, the claim may still bind to it.`],
    },
  ];
};
