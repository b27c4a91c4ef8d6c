// Bringing a claim and an existing volume together when one field keeps them apart.
import { statesAFact } from '../../knowledge/pools.js';
import { own, sortBy } from '../../model/collections.js';
import { COST } from '../../model/edit.js';
import { namespaceOf } from '../../model/kinds.js';
import type { PersistentVolume, PersistentVolumeClaim } from '../../model/kube/index.js';
import { isTypoOf } from '../../model/near-names.js';
import { removeAt, setAt } from '../../model/patch.js';
import { amountOf } from '../../model/quantity.js';
import { describeLabel, matchesNodeSelector } from '../../model/selectors.js';
import { classNameOf, namesClaim, requestedBytes } from '../../model/storage.js';
import { staticMismatches } from '../../predicates/volume-binding/static-volumes.js';
import type { Step } from '../draft.js';
import { classChange, remakeSteps } from './remake-claim.js';
import { claimEdit, type Context } from './remedy.js';

const VOLUMES_TRIED = 3;

export function shrinkSteps(claim: PersistentVolumeClaim, quantity: string, context: Context): Step[] {
  const kept = Number(amountOf('storage', quantity)) / Number(requestedBytes(claim));
  const change = [setAt(claim, ['spec', 'resources', 'requests', 'storage'], quantity)];
  const note = `The app gets ${quantity}, not ${claim.spec.resources?.requests?.storage ?? ''}.`;
  return remakeSteps(claim, change, `at ${quantity}`, COST.adjust + 8 * (1 - kept), context).map((step) => ({
    ...step,
    notes: [note, ...(step.notes ?? [])],
  }));
}

function rebindSteps(volume: PersistentVolume, claim: PersistentVolumeClaim, { snapshot }: Context): Step[] {
  const { claimRef, persistentVolumeReclaimPolicy } = volume.spec;
  if (volume.status?.phase !== 'Released' || persistentVolumeReclaimPolicy !== 'Retain' || !claimRef?.uid) return [];
  const { name } = claim.metadata;
  const isSameName = namesClaim(volume, claim);
  const isAskedFor = isSameName || claim.spec.volumeName === volume.metadata.name;
  // Another namespace's data is not this pod's to be given, unless its claim names the volume.
  if (!isAskedFor && claimRef.namespace !== namespaceOf(claim)) return [];
  const patch = isSameName
    ? [removeAt(['spec', 'claimRef', 'uid'])]
    : [setAt(volume, ['spec', 'claimRef'], { namespace: namespaceOf(claim), name })];
  const reserved = { ...volume, spec: { ...volume.spec, claimRef: { namespace: namespaceOf(claim), name } } };
  if (staticMismatches(reserved, claim, snapshot.behaviour).length > 0) return [];
  return [
    {
      kind: 'rebindVolume',
      title: `let volume ${volume.metadata.name} bind to claim ${name}`,
      cost: isAskedFor ? COST.mend : COST.loosen,
      edit: claimEdit(claim, { type: 'patch', object: volume, patch }),
      notes: [
        `The volume holds the data of the deleted claim ${claimRef.namespace ?? ''}/${claimRef.name ?? ''}, which the pod will then see and may change.`,
      ],
    },
  ];
}

/** A value that differs by a typo is mended in the claim. A label that the volume lacks is added, unless it states a fact. */
function selectorSteps(volume: PersistentVolume, claim: PersistentVolumeClaim, context: Context): Step[] {
  const { name, labels } = volume.metadata;
  const [unmet, second] = Object.entries(claim.spec.selector?.matchLabels ?? {}).filter(
    ([key, value]) => own(labels, key) !== value,
  );
  if (!unmet || second) return [];
  const [key, wanted] = unmet;
  const actual = own(labels, key);
  if (actual !== undefined) {
    const change = [setAt(claim, ['spec', 'selector', 'matchLabels', key], actual)];
    return isTypoOf(wanted, actual)
      ? remakeSteps(claim, change, `selecting ${describeLabel(key, actual)}`, COST.complete, context)
      : [];
  }
  if (statesAFact(key)) return [];
  return [
    {
      kind: 'labelVolume',
      title: `label volume ${name} ${describeLabel(key, wanted)}`,
      cost: COST.adjust,
      edit: claimEdit(claim, {
        type: 'patch',
        object: volume,
        patch: [setAt(volume, ['metadata', 'labels', key], wanted)],
      }),
      notes: [`Only if ${name} is the volume that the claim is looking for.`],
    },
  ];
}

/** A claim that names its volume has settled whose data that is. Admission may have given it a class all the same. */
function joinClassSteps(volume: PersistentVolume, claim: PersistentVolumeClaim): Step[] {
  const { name } = volume.metadata;
  const className = classNameOf(claim);
  if (claim.spec.volumeName !== name || classNameOf(volume) || !className) return [];
  const patch = [setAt(volume, ['spec', 'storageClassName'], className)];
  return [
    {
      kind: 'classifyVolume',
      title: `give volume ${name} the class ${className}, which its claim has`,
      cost: COST.mend,
      edit: claimEdit(claim, { type: 'patch', object: volume, patch }),
      notes: ['The volume keeps its driver and its data. In the manifest, give the claim storageClassName: "".'],
    },
  ];
}

function nearMissSteps(volume: PersistentVolume, claim: PersistentVolumeClaim, context: Context): Step[] {
  if (volume.status?.phase === 'Released') return rebindSteps(volume, claim, context);
  const [field, second] = staticMismatches(volume, claim, context.snapshot.behaviour);
  const { capacity, accessModes = [] } = volume.spec;
  const className = classNameOf(volume) ?? '';
  if (second) return [];
  if (field === 'capacity' && capacity?.storage) return shrinkSteps(claim, capacity.storage, context);
  if (field === 'selector') return selectorSteps(volume, claim, context);
  if (field === 'class') {
    const what = `in ${className ? `class ${className}` : 'no class'}, as volume ${volume.metadata.name} is`;
    return [
      ...remakeSteps(claim, classChange(claim, className), what, COST.adjust + 0.5, context),
      ...joinClassSteps(volume, claim),
    ];
  }
  const change = [setAt(claim, ['spec', 'accessModes'], accessModes)];
  // A read-only volume would not do for a claim that is written to.
  const isWritable = accessModes.some((mode) => mode.startsWith('ReadWrite'));
  return field === 'accessModes' && isWritable
    ? remakeSteps(claim, change, `as ${accessModes.join(', ')}`, COST.loosen, context)
    : [];
}

export function staticVolumeSteps(claim: PersistentVolumeClaim, context: Context): Step[] {
  const { volumeName } = claim.spec;
  const reachable = context.snapshot
    .list('PersistentVolume')
    .filter(({ metadata, status }) => status?.phase !== 'Bound' && (!volumeName || metadata.name === volumeName))
    .filter(({ spec }) => matchesNodeSelector(spec.nodeAffinity?.required, context.node.labels));
  const steps = sortBy(reachable, ({ metadata }) => metadata.name).flatMap((volume) =>
    nearMissSteps(volume, claim, context),
  );
  return sortBy(steps, ({ cost }) => cost).slice(0, VOLUMES_TRIED);
}
