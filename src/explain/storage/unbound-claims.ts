// Which cause explains a claim that is not bound, and the causes that lie with its choice of class.
import { provisioningHistory } from '../../events/provisioner.js';
import type { Sparse } from '../../model/collections.js';
import { namesOf } from '../../model/kinds.js';
import type { PersistentVolumeClaim } from '../../model/kube/index.js';
import { nearNames } from '../../model/near-names.js';
import { listOf } from '../../model/prose.js';
import type { Snapshot } from '../../model/snapshot.js';
import { classNameOf, defaultClasses, provisions, waitsForConsumer } from '../../model/storage.js';
import { isPasted } from '../../model/unprinted.js';
import { ANNOTATION } from '../../model/well-known.js';
import type { Case } from '../case.js';
import { defineCauses, type Finding, type FindingDetails } from '../finding.js';
import { heldByClass, remakeClaim, type Chain } from './chain.js';
import { describeWorkingClasses } from './node-plugin.js';
import { provisioningFinding } from './provisioning.js';
import { describeMiss, hasStaticVolumes, namedVolume, nearestMiss, noMatchingVolume } from './static-volumes.js';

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

function noDefault({ name, claim }: Chain, snapshot: Snapshot): Partial<FindingDetails> {
  const [preferred] = namesOf(defaultClasses(snapshot));
  const unset = `Claim ${name} has no storageClassName`;
  if (preferred && isPasted(claim)) {
    const message = `Claim ${name} shows no class, though ${preferred} is the default. It may have storageClassName "", which the text would not show.`;
    return { message, waitHelps: null, advice: remakeClaim(claim, 'with a class, if it stays without one') };
  }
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

function noClass(chain: Chain, snapshot: Snapshot): Finding {
  const { name, claim } = chain;
  const optedOut = classNameOf(claim) === '';
  const setClass = { title: `set storageClassName on claim ${name} to a class that works`, lastResort: true };
  return CAUSES.ClaimHasNoClass({
    headline: `claim ${name} names no StorageClass, so nothing makes its volume`,
    message: `Claim ${name} has storageClassName "", which asks for an existing volume without a class, and none fits.`,
    evidence: () => alternatives(claim, snapshot),
    advice: optedOut ? remakeClaim(claim, 'with a class, or have an administrator create a volume for it') : setClass,
    ...(!optedOut && noDefault(chain, snapshot)),
  });
}

function missingClass(chain: Chain, snapshot: Snapshot): Finding {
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

/** Why a claim is not bound, as far as that does not depend on the node. */
export function unbound(chain: Chain, podCase: Case): Finding | undefined {
  const { claim, className, storageClass, provisioner, events } = chain;
  const { pod, snapshot } = podCase;
  if (claim.spec.volumeName) return namedVolume(chain, snapshot);
  if (storageClass && waitsForConsumer(storageClass))
    return pod.spec.nodeName && chain.selectedNode ? provisioningFinding(chain, podCase) : undefined;
  if (storageClass)
    return provisions(storageClass) ? provisioningFinding(chain, podCase) : noMatchingVolume(chain, snapshot);
  // The class is not at hand, and the claim's event shows that the fault is not its own.
  if (isPasted(claim) && /^WaitFor(FirstConsumer|PodScheduled)$/.test(events[0]?.reason ?? '')) return undefined;
  // kubectl prints no class and the class "" alike.
  const isStatic = classNameOf(claim) === undefined ? isPasted(claim) : !(isPasted(claim) && provisioner);
  // A class that does not exist may be just a name that a claim and volumes made by hand share.
  if (isStatic && hasStaticVolumes(chain, snapshot)) return noMatchingVolume(chain, snapshot);
  if (!className) return noClass(chain, snapshot);
  if (snapshot.knows('StorageClass', undefined, className)) return missingClass(chain, snapshot);
  if (provisioner) return provisioningFinding(chain, podCase);
  return provisioningHistory(events).failures[0]?.kind === 'classMissing' ? missingClass(chain, snapshot) : undefined;
}
