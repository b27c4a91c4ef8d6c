// Finding a claim a volume that exists, and that a single field keeps from it.
import { statesAFact } from '../../knowledge/pools.js';
import { own, sortBy } from '../../model/collections.js';
import { COST, fieldEdit, type Step } from '../../model/edit.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { PersistentVolume, PersistentVolumeClaim } from '../../model/kube/index.js';
import { removeAt, setAt } from '../../model/patch.js';
import { isTypoOf } from '../../model/prose.js';
import { describeLabel, matchesNodeSelector } from '../../model/selectors.js';
import { classNameOf, namesClaim } from '../../model/storage.js';
import { staticMismatches } from '../../predicates/volume-binding/supply.js';
import type { Context } from '../draft.js';
import { classChange, remakeStep, shrinkStep } from './claims.js';

const VOLUMES_TRIED = 3;
function rebindStep(volume: PersistentVolume, claim: PersistentVolumeClaim, { snapshot }: Context): Step | undefined {
  const { claimRef: old, persistentVolumeReclaimPolicy } = volume.spec;
  if (persistentVolumeReclaimPolicy !== 'Retain' || !old?.uid) return undefined;
  const claimRef = { namespace: namespaceOf(claim), name: claim.metadata.name };
  const isAskedFor = namesClaim(volume, claim) || claim.spec.volumeName === volume.metadata.name;
  // Another namespace's data is not this pod's to be given, unless its claim names the volume.
  if (!isAskedFor && old.namespace !== claimRef.namespace) return undefined;
  const path = ['spec', 'claimRef'];
  const reserved = { ...volume, spec: { ...volume.spec, claimRef } };
  if (staticMismatches(reserved, claim, snapshot.behaviour).length > 0) return undefined;
  const patch = namesClaim(volume, claim) ? [removeAt([...path, 'uid'])] : [setAt(volume, path, claimRef)];
  return {
    kind: 'rebindVolume',
    title: `let volume ${volume.metadata.name} bind to claim ${claimRef.name}`,
    cost: isAskedFor ? COST.mend : COST.loosen,
    edits: [{ type: 'patch', object: volume, patch }],
    notes: [
      `The volume holds the data of the deleted claim ${old.namespace ?? ''}/${old.name ?? ''}, which the pod will then see and may change.`,
    ],
  };
}

/** A value that differs by a typo is mended in the claim. A label that the volume lacks is added, unless it states a fact. */
function selectorStep(volume: PersistentVolume, claim: PersistentVolumeClaim, context: Context): Step | undefined {
  const { name, labels } = volume.metadata;
  const selected = Object.entries(claim.spec.selector?.matchLabels ?? {});
  const [unmet, second] = selected.filter(([key, value]) => own(labels, key) !== value);
  if (!unmet || second) return undefined;
  const [key, wanted] = unmet;
  const actual = own(labels, key);
  if (actual !== undefined && isTypoOf(wanted, actual)) {
    const change = [setAt(claim, ['spec', 'selector', 'matchLabels', key], actual)];
    return remakeStep(claim, { change, what: `selecting ${describeLabel(key, actual)}`, cost: COST.complete }, context);
  }
  if (actual !== undefined || statesAFact(key)) return undefined;
  return {
    kind: 'labelVolume',
    title: `label volume ${name} ${describeLabel(key, wanted)}`,
    cost: COST.adjust,
    edits: [fieldEdit(volume, ['metadata', 'labels', key], wanted)],
    notes: [`Only if ${name} is the volume that the claim is looking for.`],
  };
}

function classStep(volume: PersistentVolume, claim: PersistentVolumeClaim, context: Context): Step | undefined {
  const { name } = volume.metadata;
  const [ofVolume = '', ofClaim] = [classNameOf(volume), classNameOf(claim)];
  const what = `in ${ofVolume ? `class ${ofVolume}` : 'no class'}, as volume ${name} is`;
  // A claim that names its volume has settled whose data that is. Admission may have given it a class all the same.
  if (claim.spec.volumeName !== name || ofVolume || !ofClaim)
    return remakeStep(claim, { change: classChange(claim, ofVolume), what, cost: COST.adjust + 0.5 }, context);
  return {
    kind: 'classifyVolume',
    title: `give volume ${name} the class ${ofClaim}, which its claim has`,
    cost: COST.mend,
    edits: [fieldEdit(volume, ['spec', 'storageClassName'], ofClaim)],
    notes: ['The volume keeps its driver and its data. In the manifest, give the claim storageClassName: "".'],
  };
}

function nearMissStep(volume: PersistentVolume, claim: PersistentVolumeClaim, context: Context): Step | undefined {
  if (volume.status?.phase === 'Released') return rebindStep(volume, claim, context);
  const [field, second] = staticMismatches(volume, claim, context.snapshot.behaviour);
  const { capacity, accessModes = [] } = volume.spec;
  if (second) return undefined;
  if (field === 'capacity' && capacity?.storage) return shrinkStep(claim, capacity.storage, context);
  if (field === 'selector') return selectorStep(volume, claim, context);
  if (field === 'class') return classStep(volume, claim, context);
  // A read-only volume would not do for a claim that is written to.
  if (field !== 'accessModes' || !accessModes.some((mode) => mode.startsWith('ReadWrite'))) return undefined;
  const change = [setAt(claim, ['spec', 'accessModes'], accessModes)];
  return remakeStep(claim, { change, what: `as ${accessModes.join(', ')}`, cost: COST.loosen }, context);
}

export function staticVolumeSteps(claim: PersistentVolumeClaim, context: Context): Step[] {
  const { volumeName } = claim.spec;
  const reachable = context.snapshot
    .list('PersistentVolume')
    .filter(({ metadata, status }) => status?.phase !== 'Bound' && (!volumeName || metadata.name === volumeName))
    .filter(({ spec }) => matchesNodeSelector(spec.nodeAffinity?.required, context.node.labels));
  const steps = sortBy(reachable, qualifiedName).flatMap((volume) => nearMissStep(volume, claim, context) ?? []);
  const cheapest = sortBy(steps, ({ cost }) => cost).slice(0, VOLUMES_TRIED);
  return cheapest.map((step) => ({ ...step, claim }));
}
