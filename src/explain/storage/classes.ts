import { csiDriverOf } from '../../knowledge/drivers.js';
import { ANNOTATION } from '../../model/annotations.js';
import { sortBy } from '../../model/collections.js';
import type { PersistentVolumeClaim, StorageClass } from '../../model/kube/index.js';
import { nearNames } from '../../model/near-names.js';
import { listOf } from '../../model/prose.js';
import type { Snapshot } from '../../model/snapshot.js';
import { classNameOf, defaultClasses, provisions } from '../../model/storage.js';
import { isCsi, isRegisteredAnywhere } from '../../simulate/provisioner.js';
import { culpritOf, type Case } from '../case.js';
import { defineCauses, type Finding, type FindingDetails } from '../finding.js';
import { namesOf } from '../wording.js';
import { remakeClaim, type Chain } from './chain.js';
import { templateFor } from './missing-claim.js';
import { describeMiss, nearestMiss } from './volume-mismatch.js';

export const CLASS_CAUSES = defineCauses('storage', {
  /**
   * The claim names no class and there is no default, or it has `storageClassName: ""` and no volume without a class
   * fits. The classes that work are listed. **Fix:** Set the class, which the API server allows only while the field
   * is unset, or mark a default.
   */
  ClaimHasNoClass: { simulated: true },
  /**
   * The claim names a class that does not exist, and no volume made by hand carries that name. A near name is
   * offered. **Fix:** Create the class, or make the claim anew with one that exists.
   */
  StorageClassMissing: { simulated: true },
});

const nameOf = ({ metadata }: StorageClass): string => metadata.name;

/** A provisioner that is not CSI leaves no sign of itself but the volumes that it has made. */
function isServed(storageClass: StorageClass, snapshot: Snapshot): boolean {
  const driver = csiDriverOf(storageClass.provisioner);
  if (isCsi(driver, snapshot)) return isRegisteredAnywhere(driver, snapshot);
  return snapshot
    .list('PersistentVolume')
    .some(({ metadata }) => metadata.annotations?.[ANNOTATION.provisionedBy] === driver);
}

/** The classes whose provisioner is evidently present, the default first. */
export function workingClasses(snapshot: Snapshot): StorageClass[] {
  const [preferred] = defaultClasses(snapshot);
  const working = snapshot.list('StorageClass').filter((it) => provisions(it) && isServed(it, snapshot));
  return sortBy(working, (it) => (it === preferred ? 0 : 1), nameOf);
}

export function describeWorkingClasses(snapshot: Snapshot): string | undefined {
  const working = namesOf(workingClasses(snapshot));
  return working.length > 0 ? `Classes with a working provisioner: ${listOf(working, 5)}.` : undefined;
}

function describeClasses(snapshot: Snapshot): string {
  const all = namesOf(snapshot.list('StorageClass')).sort();
  return all.length > 0 ? `Classes that exist: ${listOf(all, 5)}.` : 'The cluster has no StorageClass at all.';
}

function alternatives(claim: PersistentVolumeClaim, snapshot: Snapshot): string[] {
  const miss = nearestMiss(claim, snapshot);
  return [
    ...(snapshot.knows('StorageClass') ? [describeWorkingClasses(snapshot) ?? describeClasses(snapshot)] : []),
    ...(miss?.fields.length ? [describeMiss(miss, claim)] : []),
  ];
}

/** Adds that an unbound claim's class may be one that nobody chose. */
export function withDefaultClassNote(finding: Finding, chain: Chain, situation: Case): Finding {
  const { claim, storageClass } = chain;
  const defaults = defaultClasses(situation.snapshot);
  if (claim.spec.volumeName || finding.waitHelps || !storageClass || !defaults.includes(storageClass)) return finding;
  const noting = (note: string): Finding => finding.adding({ evidence: [note] });
  if (defaults.length > 1) {
    const note = `Classes ${listOf(namesOf(defaults))} are each marked as the default; a claim that names none gets the newest.`;
    return noting(note).with({ prevention: `Keep ${ANNOTATION.defaultClass} on one class only.` });
  }
  const template = templateFor(chain, situation);
  return template && template.spec.storageClassName === undefined
    ? noting(`The claim's template names no class, so it was given the default StorageClass, ${nameOf(storageClass)}.`)
    : finding;
}

function noDefault({ name }: Chain, snapshot: Snapshot): Partial<FindingDetails> {
  const [preferred] = defaultClasses(snapshot);
  const unset = `Claim ${name} has no storageClassName`;
  if (!preferred && !snapshot.knows('StorageClass')) return { message: `${unset}, and was given no default.` };
  if (!preferred) {
    return {
      headline: `claim ${name} names no StorageClass, and the cluster has no default`,
      message: `${unset}, and no class is marked ${ANNOTATION.defaultClass}.`,
      culprit: 'StorageClass/(default)',
      prevention: 'Name a class in the manifest, or mark one as the default.',
    };
  }
  if (!snapshot.behaviour.retroactiveDefaultClass)
    return { message: `${unset}, and this release gives the default, ${nameOf(preferred)}, only to new claims.` };
  return {
    message: `${unset} yet; it is about to be given the default, ${nameOf(preferred)}.`,
    waitHelps: true,
    advice: [],
  };
}

export function noClass(chain: Chain, snapshot: Snapshot): Finding {
  const { name, claim } = chain;
  const optedOut = classNameOf(claim) === '';
  const next = optedOut
    ? remakeClaim(claim, 'with a class, or have an administrator create a volume for it')
    : { title: `set storageClassName on claim ${name} to a class that works`, lastResort: true };
  return CLASS_CAUSES.ClaimHasNoClass({
    headline: `claim ${name} names no StorageClass, so nothing makes its volume`,
    message: `Claim ${name} has storageClassName "", which asks for an existing volume without a class, and none fits.`,
    evidence: () => alternatives(claim, snapshot),
    culprit: culpritOf(claim),
    holdsPod: true,
    advice: [next],
    ...(!optedOut && noDefault(chain, snapshot)),
  });
}

export function missingClass({ name, claim }: Chain, snapshot: Snapshot): Finding {
  const className = classNameOf(claim) ?? '';
  const [near] = nearNames(className, namesOf(snapshot.list('StorageClass')));
  return CLASS_CAUSES.StorageClassMissing({
    headline: `claim ${name} names StorageClass ${className}, which does not exist`,
    message: `Claim ${name} waits for class ${className}; ${near ? `the nearest name is ${near}` : 'nothing else makes its volume'}.`,
    evidence: () => alternatives(claim, snapshot),
    culprit: `StorageClass/${className}`,
    holdsPod: true,
    advice: [
      { title: `have an administrator create StorageClass ${className}`, lastResort: true },
      remakeClaim(claim, 'with a class that exists'),
    ],
  });
}
