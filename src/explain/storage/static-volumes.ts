import { condense } from '../../events/condense.js';
import { ANNOTATION } from '../../model/annotations.js';
import type { Proposal } from '../../model/edit.js';
import { namespaceOf } from '../../model/kinds.js';
import type { PersistentVolume } from '../../model/kube/index.js';
import { nearNames } from '../../model/near-names.js';
import { claimNamesOf } from '../../model/pods.js';
import { count, listOf } from '../../model/prose.js';
import { describeRequirement, labelRequirements, matchesNodeSelector } from '../../model/selectors.js';
import type { Snapshot } from '../../model/snapshot.js';
import { classNameOf, defaultClasses, namesClaim } from '../../model/storage.js';
import { isPasted } from '../../model/unprinted.js';
import type { NodeVerdict } from '../../predicates/predicate.js';
import { describing } from '../calls.js';
import { culpritOf } from '../case.js';
import { defineCauses, present, type Finding } from '../finding.js';
import { nodesOf } from '../rejections.js';
import { namesOf, says } from '../wording.js';
import { claimRejections, describeRequest, remakeClaim, type Chain, type StorageContext } from './chain.js';
import { PROVISIONING_CAUSES } from './provisioning.js';
import { affinityTerms, describePlace, describeTerms, whyRejected } from './topology.js';
import {
  claimRefOf,
  describeFields,
  describeMiss,
  isReleased,
  mismatchOf,
  nearestMiss,
  type VolumeMismatch,
} from './volume-mismatch.js';

export const STATIC_VOLUME_CAUSES = defineCauses('storage', {
  /**
   * The claim's `volumeName` names a PersistentVolume that does not exist. **Fix:** Create the volume, or make an
   * unbound claim anew without that name.
   */
  VolumeMissing: {},
  /**
   * The volume that the claim names, or the one that would fit it, is `Released`: its `claimRef` still names a
   * deleted claim, whose data it holds. A new claim of the same name has another uid. **Fix:** If the data is meant
   * for this pod, point the `claimRef` at the new claim.
   */
  VolumeReleased: { simulated: true },
  /**
   * Only an existing volume can serve the claim, and none does. The nearest is shown with the field that fails:
   * capacity, access modes, volume mode, class, selector, `claimRef` or phase. One that fits may be on a node that
   * rejects the pod. **Fix:** Make the claim anew to fit the volume, or create a volume that fits.
   */
  NoMatchingVolume: {},
});

const ofSameClass = ({ claim }: Chain, snapshot: Snapshot): PersistentVolume[] =>
  snapshot.list('PersistentVolume').filter((volume) => (classNameOf(volume) ?? '') === (classNameOf(claim) ?? ''));

/** A volume that was made by hand and would fit the claim, had another claim not been bound to it. */
const takenVolume = (chain: Chain, snapshot: Snapshot): PersistentVolume | undefined =>
  ofSameClass(chain, snapshot).find(
    (volume) =>
      volume.status?.phase === 'Bound' &&
      isMadeByHand(volume) &&
      mismatchOf(volume, chain.claim, snapshot).fields.join() === 'claimRef',
  );

const isMadeByHand = ({ metadata }: PersistentVolume): boolean => !metadata.annotations?.[ANNOTATION.provisionedBy];

/** Whether someone has made volumes by hand for claims like this one. */
export const hasStaticVolumes = (chain: Chain, snapshot: Snapshot): boolean =>
  ofSameClass(chain, snapshot).some((volume) => volume.status?.phase !== 'Bound' && isMadeByHand(volume)) ||
  takenVolume(chain, snapshot) !== undefined;

function describeTaken(volume: PersistentVolume, snapshot: Snapshot): string {
  const { namespace = '', name = '' } = volume.spec.claimRef ?? {};
  const isUsed = snapshot.list('Pod', namespace).some((pod) => claimNamesOf(pod).includes(name));
  const use = isUsed || !snapshot.knows('Pod', namespace) ? '' : ', which no pod uses now. It may still hold data';
  return `Volume ${volume.metadata.name} would fit, but is bound to claim ${claimRefOf(volume)}${use}.`;
}

const isOnlyReleased = ({ volume, fields }: VolumeMismatch): boolean =>
  isReleased(volume) && fields.join() === 'claimRef';

function released(volume: PersistentVolume, { name, claim }: Chain): Finding {
  const volumeName = volume.metadata.name;
  const whose = namesClaim(volume, claim)
    ? `an earlier claim ${claimRefOf(volume)} (same name, other uid)`
    : `the deleted claim ${claimRefOf(volume)}`;
  return STATIC_VOLUME_CAUSES.VolumeReleased({
    headline: `volume ${volumeName} is Released, and so cannot be bound to its claim`,
    message: `Claim ${name} ${claim.spec.volumeName ? 'asks for' : 'would fit'} ${volumeName}, whose claimRef still names ${whose}.`,
    evidence: ["The volume holds that claim's data, and Kubernetes never hands it on by itself."],
    culprit: culpritOf(volume),
    advice: [
      {
        title: `if that data is meant for this pod, have the claimRef of ${volumeName} pointed at ${name}`,
        lastResort: true,
      },
    ],
  });
}

/** A claim's description shows neither its size, its access modes nor its selector until it is bound. */
function mayNotFit({ name, claim, events }: Chain, { metadata, spec }: PersistentVolume): Finding {
  const labels = labelRequirements(metadata.labels).map(describeRequirement);
  const offers = [
    spec.capacity?.storage ?? '0',
    ...(spec.accessModes ?? []),
    labels.length > 0 ? `labels ${labels.join(', ')}` : 'no labels',
  ];
  const said = events.find(({ reason }) => reason === 'FailedBinding' || reason === 'VolumeMismatch')?.message;
  return STATIC_VOLUME_CAUSES.NoMatchingVolume({
    headline: `its claim ${name} is not bound, though volume ${metadata.name} is free`,
    message: `Volume ${metadata.name} has ${listOf(offers, Infinity)}. The claim's size, access modes or selector may rule it out, and the text shows none of them.`,
    evidence: [said && says('The volume controller', said)],
    culprit: culpritOf(claim),
    waitHelps: said ? false : null,
    advice: [
      {
        title: `compare what ${name} asks for with ${metadata.name}`,
        calls: [{ namespace: namespaceOf(claim), args: ['get', 'pvc', name, '-o', 'yaml'] }],
      },
    ],
  });
}

const beingBound = ({ name, claim }: Chain, volume: PersistentVolume): Finding =>
  PROVISIONING_CAUSES.ProvisioningInProgress({
    headline: `its claim ${name} is about to be bound`,
    message: `Volume ${volume.metadata.name} fits claim ${name}, and the volume controller binds such a pair within seconds.`,
    culprit: culpritOf(claim),
    waitHelps: true,
  });

function fitClaimTo(miss: VolumeMismatch | undefined, { claim }: Chain): Proposal[] {
  const canClaimFit =
    miss?.fields.length && !miss.fields.some((field) => ['claimRef', 'deleting', 'phase'].includes(field));
  return canClaimFit ? [remakeClaim(claim, `to fit ${miss.volume.metadata.name}`)] : [];
}

function unreadVolume({ name, claim, events }: Chain, snapshot: Snapshot): Finding | undefined {
  const { volumeName = '' } = claim.spec;
  const shared = {
    culprit: culpritOf(claim),
    headline: `its claim ${name} cannot be bound to volume ${volumeName}`,
  };
  if (snapshot.knows('PersistentVolume', undefined, volumeName)) {
    const [near] = nearNames(volumeName, namesOf(snapshot.list('PersistentVolume')));
    return STATIC_VOLUME_CAUSES.VolumeMissing({
      ...shared,
      message: `Claim ${name} has volumeName ${volumeName}, and no such volume exists.`,
      evidence: near ? [`The nearest name is ${near}.`] : [],
      advice: [
        { title: `have an administrator create volume ${volumeName}` },
        remakeClaim(claim, 'with another volumeName, or none'),
      ],
    });
  }
  const event = events.find(({ reason }) => reason === 'FailedBinding' || reason === 'VolumeMismatch');
  const advice = [{ title: `ask an administrator about volume ${volumeName}`, calls: describing('pv', volumeName) }];
  return (
    event &&
    STATIC_VOLUME_CAUSES.NoMatchingVolume({
      ...shared,
      message: `${event.reason ?? ''}: ${condense(event.message ?? '')}`,
      advice,
    })
  );
}

const hasDefaultedClass = ({ fields }: VolumeMismatch, { storageClass }: Chain, snapshot: Snapshot): boolean =>
  fields.includes('class') && storageClass !== undefined && defaultClasses(snapshot).includes(storageClass);

/** For an unbound claim that names its volume. */
export function namedVolume(chain: Chain, snapshot: Snapshot): Finding | undefined {
  const { name, claim, volume } = chain;
  if (!volume) return unreadVolume(chain, snapshot);
  const miss = mismatchOf(volume, claim, snapshot);
  if (miss.fields.length === 0) return (isPasted(claim) ? mayNotFit : beingBound)(chain, volume);
  if (isOnlyReleased(miss)) return released(volume, chain);
  return STATIC_VOLUME_CAUSES.NoMatchingVolume({
    headline: `its claim ${name} asks for a volume that it cannot have`,
    message: `Claim ${name} names volume ${volume.metadata.name}, which ${describeFields(miss, claim)}.`,
    evidence: [
      hasDefaultedClass(miss, chain, snapshot) &&
        `${classNameOf(claim) ?? ''} is the default StorageClass, which a claim is given unless it has storageClassName: "".`,
    ],
    culprit: culpritOf(claim),
    advice: [...fitClaimTo(miss, chain), remakeClaim(claim, 'with another volumeName, or none')],
  });
}

const reaches = ({ spec }: PersistentVolume, verdicts: readonly NodeVerdict[]): boolean =>
  verdicts.some(({ node }) => matchesNodeSelector(spec.nodeAffinity?.required, node.labels));

/** Why a volume that fits the claim is of no use to the pod. */
function whyUnused(volume: PersistentVolume, chain: Chain, { verdicts }: StorageContext): string[] {
  const terms = affinityTerms(volume.spec.nodeAffinity?.required);
  const place = describePlace(terms) ?? `limited to ${describeTerms(terms)}`;
  const fits = `Volume ${volume.metadata.name} fits the claim`;
  const without = new Set(nodesOf(claimRejections(verdicts, 'noStaticVolume', chain)));
  const rejected = verdicts.filter(({ node }) => without.has(node));
  if (reaches(volume, rejected)) return [`${fits}, but another of the pod's claims needs it too.`];
  if (!reaches(volume, verdicts)) return [`${fits}, but is ${place}, which no node matches.`];
  return [`${fits}, and is ${place}.`, whyRejected(verdicts.filter(({ node }) => !without.has(node)))];
}

function describeSupply(chain: Chain, snapshot: Snapshot): string[] {
  const volumes = ofSameClass(chain, snapshot);
  const taken = takenVolume(chain, snapshot);
  if (!snapshot.knows('PersistentVolume')) {
    const bound =
      taken && `Volume ${taken.metadata.name} is of that class, but is bound to claim ${claimRefOf(taken)}.`;
    return present([
      bound,
      volumes.some(isPasted) ? 'The text may not show every volume.' : 'The volumes could not be read.',
    ]);
  }
  if (volumes.some(({ status }) => status?.phase !== 'Bound')) return [];
  return [
    volumes.length > 0
      ? `The class has ${count(volumes.length, 'volume')}, and none is free.`
      : 'The class has no volumes.',
    ...(taken ? [describeTaken(taken, snapshot)] : []),
  ];
}

/** For a claim that only an existing volume can serve. `context` is given if the choice waits for a node. */
export function noMatchingVolume(chain: Chain, snapshot: Snapshot, context?: StorageContext): Finding {
  const { name, claim, storageClass } = chain;
  const miss = nearestMiss(claim, snapshot, context && ((volume) => reaches(volume, context.meant)));
  if (miss && isOnlyReleased(miss)) return released(miss.volume, chain);
  if (miss?.fields.length === 0 && !context) return (isPasted(claim) ? mayNotFit : beingBound)(chain, miss.volume);
  const className = classNameOf(claim);
  const isUnseen = !storageClass && isPasted(claim);
  const maker = className
    ? `of class ${className}${isUnseen ? '' : `, which ${storageClass ? 'has no provisioner' : 'is no StorageClass'}`}`
    : 'of no class';
  const nearest = ({ volume, fields }: VolumeMismatch): string[] =>
    fields.length === 0 && context ? whyUnused(volume, chain, context) : [describeMiss({ volume, fields }, claim)];
  return STATIC_VOLUME_CAUSES.NoMatchingVolume({
    headline: `no free volume fits its claim ${name}${miss?.fields.length === 0 ? ' on a node that can take the pod' : ''}`,
    message: `Claim ${name} asks for ${describeRequest(claim)} ${maker}, and no existing volume serves it.`,
    evidence: () => [...describeSupply(chain, snapshot), ...(miss ? nearest(miss) : [])],
    culprit: className ? `StorageClass/${className}` : culpritOf(claim),
    advice: [
      ...fitClaimTo(miss, chain),
      { title: 'have an administrator create a volume that fits', lastResort: true },
    ],
  });
}
