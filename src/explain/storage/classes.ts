import type { Sparse } from '../../model/collections.js';
import { namesOf } from '../../model/kinds.js';
import type { PersistentVolumeClaim } from '../../model/kube/index.js';
import { nearNames } from '../../model/near-names.js';
import { listOf } from '../../model/prose.js';
import type { Snapshot } from '../../model/snapshot.js';
import { classNameOf, defaultClasses } from '../../model/storage.js';
import { ANNOTATION } from '../../model/well-known.js';
import { culpritOf, type Case } from '../case.js';
import { defineCauses, type Finding, type FindingDetails } from '../finding.js';
import { heldByClass, remakeClaim, type Chain } from './chain.js';
import { templateFor } from './missing-claim.js';
import { describeWorkingClasses } from './node-plugin.js';
import { describeMiss, nearestMiss } from './static-volumes.js';

const CAUSES = defineCauses('storage', {
  /**
   * The claim names no class and there is no default, or it has `storageClassName: ""` and no volume without a class
   * fits. The classes that work are listed. **Fix:** Set the class, which the API server allows only while the field
   * is unset, or mark a default.
   */
  ClaimHasNoClass: { simulated: true, holdsPod: true },
  /**
   * The claim names a class that does not exist, and no volume made by hand carries that name. A near name is
   * offered. **Fix:** Create the class, or make the claim anew with one that exists.
   */
  StorageClassMissing: { simulated: true },
});

function alternatives(claim: PersistentVolumeClaim, snapshot: Snapshot): Sparse<string> {
  const all = listOf(namesOf(snapshot.list('StorageClass')).sort(), 5);
  const existing = all ? `Classes that exist: ${all}.` : 'The cluster has no StorageClass at all.';
  const miss = nearestMiss(claim, snapshot);
  return [
    snapshot.knows('StorageClass') && (describeWorkingClasses(snapshot) || existing),
    miss && miss.fields.length > 0 && describeMiss(miss, claim),
  ];
}

/** Adds that an unbound claim's class may be one that nobody chose. */
export function withDefaultClassNote(finding: Finding, chain: Chain, podCase: Case): Finding {
  const defaults = namesOf(defaultClasses(podCase.snapshot));
  if (chain.claim.spec.volumeName || finding.waitHelps || !defaults.includes(chain.className)) return finding;
  if (defaults.length > 1) {
    const note = `Classes ${listOf(defaults)} are each marked as the default; a claim that names none gets the newest.`;
    return finding
      .adding({ evidence: note })
      .with({ prevention: `Keep ${ANNOTATION.defaultClass} on one class only.` });
  }
  const template = templateFor(chain, podCase);
  const note = `The claim's template names no class, so it was given the default StorageClass, ${chain.className}.`;
  return template && template.spec.storageClassName === undefined ? finding.adding({ evidence: note }) : finding;
}

function noDefault({ name }: Chain, snapshot: Snapshot): Partial<FindingDetails> {
  const [preferred] = namesOf(defaultClasses(snapshot));
  const unset = `Claim ${name} has no storageClassName`;
  if (preferred && snapshot.behaviour.retroactiveDefaultClass)
    return { message: `${unset} yet; it is about to be given the default, ${preferred}.`, waitHelps: true, advice: [] };
  if (preferred) return { message: `${unset}, and this release gives the default, ${preferred}, only to new claims.` };
  if (!snapshot.knows('StorageClass')) return { message: `${unset}, and was given no default.` };
  return {
    headline: `claim ${name} names no StorageClass, and the cluster has no default`,
    message: `${unset}, and no class is marked ${ANNOTATION.defaultClass}.`,
    culprit: 'StorageClass/(default)',
    prevention: 'Name a class in the manifest, or mark one as the default.',
  };
}

export function noClass(chain: Chain, snapshot: Snapshot): Finding {
  const { name, claim } = chain;
  const optedOut = classNameOf(claim) === '';
  const setClass = { title: `set storageClassName on claim ${name} to a class that works`, lastResort: true };
  return CAUSES.ClaimHasNoClass({
    headline: `claim ${name} names no StorageClass, so nothing makes its volume`,
    message: `Claim ${name} has storageClassName "", which asks for an existing volume without a class, and none fits.`,
    evidence: () => alternatives(claim, snapshot),
    culprit: culpritOf(claim),
    advice: optedOut ? remakeClaim(claim, 'with a class, or have an administrator create a volume for it') : setClass,
    ...(!optedOut && noDefault(chain, snapshot)),
  });
}

export function missingClass(chain: Chain, snapshot: Snapshot): Finding {
  const { name, claim, className } = chain;
  const [near] = nearNames(className, namesOf(snapshot.list('StorageClass')));
  const create = { title: `have an administrator create StorageClass ${className}`, lastResort: true };
  return CAUSES.StorageClassMissing({
    ...heldByClass(chain),
    headline: `claim ${name} names StorageClass ${className}, which does not exist`,
    message: `Claim ${name} waits for class ${className}; ${near ? `the nearest name is ${near}` : 'nothing else makes its volume'}.`,
    evidence: () => alternatives(claim, snapshot),
    advice: [create, remakeClaim(claim, 'with a class that exists')],
  });
}
