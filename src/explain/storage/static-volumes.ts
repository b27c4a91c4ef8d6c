// Why no existing volume is bound to a claim that names one, or for which none is made.
import { describeEvent } from '../../events/condense.js';
import { makerOf } from '../../knowledge/drivers.js';
import { sortBy, type Sparse } from '../../model/collections.js';
import { describing, listing, type Proposal } from '../../model/edit.js';
import { namesOf, namespaceOf } from '../../model/kinds.js';
import type { KubeEvent, KubeObject, PersistentVolume, PersistentVolumeClaim } from '../../model/kube/index.js';
import { claimNamesOf } from '../../model/pods.js';
import { count, listOf, nearNames } from '../../model/prose.js';
import { describeAmount } from '../../model/quantity.js';
import { affinityTerms, describeSelector, matchesNodeSelector } from '../../model/selectors.js';
import type { Snapshot } from '../../model/snapshot.js';
import { capacityBytes, classNameOf, defaultClasses, namesClaim, requestedBytes } from '../../model/storage.js';
import { isPasted } from '../../model/unprinted.js';
import type { NodeVerdict } from '../../predicates/blockers.js';
import { staticMismatches, type StaticField } from '../../predicates/volume-binding/supply.js';
import { claimRejections } from '../case.js';
import { culpritOf, defineCauses, type Finding } from '../finding.js';
import { ageOf, says } from '../wording.js';
import { claimRefOf, describeRequest, remakeClaim, type Chain, type StorageContext } from './chain.js';
import { PROVISIONING_CAUSES } from './provisioning.js';
import { siteOf, whyRejected } from './topology.js';

export const VOLUME_CAUSES = defineCauses('storage', {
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

/** To tell whether a volume is in reach takes a pass over the nodes. */
const MOST_TRIED = 50;

const isTaken = ({ status }: PersistentVolume): boolean => status?.phase === 'Bound';
const isReleased = ({ status }: PersistentVolume): boolean => status?.phase === 'Released';

/** An existing volume, and the fields that keep it from a claim. */
type VolumeMismatch = ReturnType<typeof mismatchOf>;

function mismatchOf(volume: PersistentVolume, claim: PersistentVolumeClaim, snapshot: Snapshot) {
  const fields = staticMismatches(volume, claim, snapshot.behaviour);
  // The phase follows from the claimRef, and a claim that names its volume is bound without its selector.
  const irrelevant = [fields.includes('claimRef') && 'phase', claim.spec.volumeName && 'selector'];
  return { volume, fields: fields.filter((field) => !irrelevant.includes(field)) };
}

/** Of the volumes that are not in use, the one that comes closest. One of another class counts only if all else fits. */
export function nearestMiss(claim: PersistentVolumeClaim, snapshot: Snapshot, meant: readonly NodeVerdict[] = []) {
  const misses = snapshot
    .list('PersistentVolume')
    .flatMap((volume) => (isTaken(volume) ? [] : mismatchOf(volume, claim, snapshot)))
    .filter(({ fields }) => fields.length === 1 || !fields.includes('class'));
  const nearest = sortBy(
    misses,
    ({ volume }) => Number(!namesClaim(volume, claim)),
    ({ fields }) => fields.length,
    ({ fields }) => Number(fields.includes('class')),
    ({ volume }) => Math.abs(Number(capacityBytes(volume) - requestedBytes(claim))),
    ({ volume }) => volume.metadata.name,
  );
  return nearest.slice(0, MOST_TRIED).find(({ volume }) => reaches(volume, meant)) ?? nearest[0];
}

const reaches = ({ spec }: PersistentVolume, verdicts: readonly NodeVerdict[]): boolean =>
  verdicts.some(({ node }) => matchesNodeSelector(spec.nodeAffinity?.required, node.labels));

const describeClass = (name: string | undefined): string => (name ? `class ${name}` : 'no class');

/** Reads on from the volume's name. */
function describeFields({ volume, fields }: VolumeMismatch, claim: PersistentVolumeClaim): string {
  const [has, wants] = [volume.spec, claim.spec];
  const held = `is ${isTaken(volume) ? 'bound to' : 'reserved by its claimRef for'}`;
  const wordings: Record<StaticField, string> = {
    class: `has ${describeClass(classNameOf(volume))}, and the claim ${describeClass(classNameOf(claim))}`,
    claimRef: `${isReleased(volume) ? 'is Released, and its claimRef still names the deleted' : held} claim ${claimRefOf(volume)}`,
    capacity: `has a capacity of ${has.capacity?.storage ?? '0'}, ${describeAmount('storage', requestedBytes(claim) - capacityBytes(volume))} less than the ${describeRequest(claim)} requested`,
    volumeMode: `has volumeMode ${has.volumeMode ?? 'Filesystem'}, not ${wants.volumeMode ?? 'Filesystem'}`,
    volumeAttributesClass: `has volumeAttributesClassName ${has.volumeAttributesClassName ?? 'unset'}, not ${wants.volumeAttributesClassName ?? 'unset'}`,
    deleting: 'is being deleted',
    phase: `is ${volume.status?.phase ?? 'Pending'}, not Available`,
    selector: `does not meet the claim's selector ${describeSelector(wants.selector)}`,
    accessModes: `has accessModes ${listOf(has.accessModes ?? [])}, not ${listOf(wants.accessModes ?? [])}`,
  };
  return fields.map((field) => wordings[field]).join('; it also ');
}

export const describeMiss = (miss: VolumeMismatch, claim: PersistentVolumeClaim): string =>
  `The nearest volume, ${miss.volume.metadata.name}, ${describeFields(miss, claim)}.`;

/** The volumes of the claim's class, and one made by hand that would fit had another claim not been bound to it. */
function supplyFor({ claim, className }: Chain, snapshot: Snapshot) {
  const volumes = snapshot.list('PersistentVolume').filter((volume) => (classNameOf(volume) ?? '') === className);
  const wouldFit = (volume: PersistentVolume) => mismatchOf(volume, claim, snapshot).fields.join() === 'claimRef';
  return { volumes, taken: volumes.find((volume) => isTaken(volume) && !makerOf(volume) && wouldFit(volume)) };
}

/** Whether someone has made volumes by hand for claims like this one. */
export function hasStaticVolumes(chain: Chain, snapshot: Snapshot): boolean {
  const { volumes, taken } = supplyFor(chain, snapshot);
  return taken !== undefined || volumes.some((volume) => !isTaken(volume) && !makerOf(volume));
}

function released({ volume, fields }: VolumeMismatch, { name, claim }: Chain): Finding | undefined {
  if (!isReleased(volume) || fields.join() !== 'claimRef') return undefined;
  const [volumeName, ref] = [volume.metadata.name, claimRefOf(volume)];
  const whose = namesClaim(volume, claim)
    ? `an earlier claim ${ref} (same name, other uid)`
    : `the deleted claim ${ref}`;
  const title = `if that data is meant for this pod, have the claimRef of ${volumeName} pointed at ${name}`;
  return VOLUME_CAUSES.VolumeReleased({
    headline: `volume ${volumeName} is Released, and so cannot be bound to its claim`,
    message: `Claim ${name} ${claim.spec.volumeName ? 'asks for' : 'would fit'} ${volumeName}, whose claimRef still names ${whose}.`,
    evidence: "The volume holds that claim's data, and Kubernetes never hands it on by itself.",
    culprit: culpritOf(volume),
    advice: { title, lastResort: true },
  });
}

const failedBinding = ({ events }: Chain): KubeEvent | undefined =>
  events.find(({ reason }) => reason === 'FailedBinding' || reason === 'VolumeMismatch');

/** The volume controller acts within seconds. Of an older object, it may be that the controller is down. */
export const isBoundSoon = ({ metadata }: Pick<KubeObject, 'metadata'>, snapshot: Snapshot): true | null =>
  (ageOf(metadata.creationTimestamp, snapshot) ?? 0) < 5 * 60_000 || null;

function seemsToFit({ metadata, spec }: PersistentVolume, chain: Chain, snapshot: Snapshot): Finding {
  const { name, claim } = chain;
  if (!isPasted(claim))
    return PROVISIONING_CAUSES.ProvisioningInProgress({
      headline: `its claim ${name} is about to be bound`,
      message: `Volume ${metadata.name} fits claim ${name}, and the volume controller binds such a pair within seconds.`,
      waitHelps: isBoundSoon(claim, snapshot) ?? isBoundSoon({ metadata }, snapshot),
    });
  // A claim's description shows neither its size, its access modes nor its selector until it is bound.
  const labels = Object.keys(metadata.labels ?? {}).length > 0 && describeSelector({ matchLabels: metadata.labels });
  const { capacity, accessModes = [] } = spec;
  const offers = [capacity?.storage ?? '0', ...accessModes, labels ? `labels ${labels}` : 'no labels'];
  const said = failedBinding(chain)?.message;
  const calls = listing('pvc', namespaceOf(claim), name, '-o', 'yaml');
  return VOLUME_CAUSES.NoMatchingVolume({
    headline: `its claim ${name} is not bound, though volume ${metadata.name} is free`,
    message: `Volume ${metadata.name} has ${listOf(offers, Infinity)}. The claim's size, access modes or selector may rule it out, and the text shows none of them.`,
    evidence: said && says('The volume controller', said),
    waitHelps: said ? false : null,
    advice: { title: `compare what ${name} asks for with ${metadata.name}`, calls },
  });
}

function fitClaimTo({ volume, fields }: VolumeMismatch, { claim }: Chain): Proposal | false {
  const canClaimFit = fields.length > 0 && !fields.some((field) => ['claimRef', 'deleting', 'phase'].includes(field));
  return canClaimFit && remakeClaim(claim, `to fit ${volume.metadata.name}`);
}

/** For an unbound claim that names its volume. */
export function namedVolume(chain: Chain, snapshot: Snapshot): Finding | undefined {
  const { name, claim, className, volume } = chain;
  const { volumeName = '' } = claim.spec;
  const rename = remakeClaim(claim, 'with another volumeName, or none');
  const headline = `its claim ${name} cannot be bound to volume ${volumeName}`;
  if (snapshot.lacks('PersistentVolume', volumeName)) {
    const [near] = nearNames(volumeName, namesOf(snapshot.list('PersistentVolume')));
    return VOLUME_CAUSES.VolumeMissing({
      headline,
      message: `Claim ${name} has volumeName ${volumeName}, and no such volume exists.`,
      evidence: near && `The nearest name is ${near}.`,
      advice: [{ title: `have an administrator create volume ${volumeName}` }, rename],
    });
  }
  if (!volume) {
    const event = failedBinding(chain);
    const advice = [{ title: `ask an administrator about volume ${volumeName}`, calls: describing('pv', volumeName) }];
    return event && VOLUME_CAUSES.NoMatchingVolume({ headline, message: describeEvent(event), advice });
  }
  const miss = mismatchOf(volume, claim, snapshot);
  const nearly = miss.fields.length === 0 ? seemsToFit(volume, chain, snapshot) : released(miss, chain);
  if (nearly) return nearly;
  const isDefaulted = miss.fields.includes('class') && namesOf(defaultClasses(snapshot)).includes(className);
  const defaulting = `${className} is the default StorageClass, which a claim is given unless it has storageClassName: "".`;
  return VOLUME_CAUSES.NoMatchingVolume({
    headline: `its claim ${name} asks for a volume that it cannot have`,
    message: `Claim ${name} names volume ${volumeName}, which ${describeFields(miss, claim)}.`,
    evidence: isDefaulted && defaulting,
    advice: [fitClaimTo(miss, chain), rename],
  });
}

/** Why a volume that fits the claim is of no use to the pod. */
function whyUnused(volume: PersistentVolume, chain: Chain, { verdicts }: StorageContext): string[] {
  const { labels, place = `limited to ${labels}` } = siteOf(affinityTerms(volume.spec.nodeAffinity?.required));
  const fits = `Volume ${volume.metadata.name} fits the claim`;
  const lacksOne = (verdict: NodeVerdict): boolean => claimRejections([verdict], 'noStaticVolume', chain).length > 0;
  if (reaches(volume, verdicts.filter(lacksOne))) return [`${fits}, but another of the pod's claims needs it too.`];
  if (!reaches(volume, verdicts)) return [`${fits}, but is ${place}, which no node matches.`];
  return [`${fits}, and is ${place}.`, whyRejected(verdicts.filter((verdict) => !lacksOne(verdict)))];
}

function describeSupply(chain: Chain, snapshot: Snapshot): Sparse<string> {
  const { volumes, taken } = supplyFor(chain, snapshot);
  const holder = (fit: string, use = '') =>
    taken && `Volume ${taken.metadata.name} ${fit}, but is bound to claim ${claimRefOf(taken)}${use}.`;
  const unseen = volumes.some(isPasted) ? 'The text may not show every volume.' : 'The volumes could not be read.';
  if (!snapshot.knows('PersistentVolume')) return [holder('is of that class'), unseen];
  if (volumes.length === 0) return ['The class has no volumes.'];
  if (!volumes.every(isTaken)) return [];
  const { namespace = '', name = '' } = taken?.spec.claimRef ?? {};
  const isIdle =
    snapshot.knows('Pod', namespace) && !snapshot.list('Pod', namespace).flatMap(claimNamesOf).includes(name);
  const use = isIdle ? ', which no pod uses now. It may still hold data' : '';
  return [`The class has ${count(volumes.length, 'volume')}, and none is free.`, holder('would fit', use)];
}

/** For a claim that only an existing volume can serve. `context` is given if the choice waits for a node. */
export function noMatchingVolume(chain: Chain, snapshot: Snapshot, context?: StorageContext): Finding {
  const { name, claim, className, storageClass } = chain;
  const miss = nearestMiss(claim, snapshot, context?.meant);
  const fitting = miss?.fields.length === 0 && miss.volume;
  const nearly = fitting && !context ? seemsToFit(fitting, chain, snapshot) : miss && released(miss, chain);
  if (nearly) return nearly;
  const unmade = storageClass
    ? ', which has no provisioner'
    : className && !isPasted(claim) && ', which is no StorageClass';
  const nearest = () => (fitting && context ? whyUnused(fitting, chain, context) : [miss && describeMiss(miss, claim)]);
  const create = { title: 'have an administrator create a volume that fits', lastResort: true };
  return VOLUME_CAUSES.NoMatchingVolume({
    headline: `no free volume fits its claim ${name}${fitting ? ' on a node that can take the pod' : ''}`,
    message: `Claim ${name} asks for ${describeRequest(claim)} of ${describeClass(className)}${unmade || ''}, and no existing volume serves it.`,
    evidence: () => [...describeSupply(chain, snapshot), ...nearest()],
    culprit: className ? `StorageClass/${className}` : culpritOf(claim),
    advice: [miss && fitClaimTo(miss, chain), create],
  });
}
