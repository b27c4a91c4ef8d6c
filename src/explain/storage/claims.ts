import { provisioningHistory } from '../../events/provisioner.js';
import { migrationOfDisk } from '../../knowledge/drivers.js';
import { present, type Sparse } from '../../model/collections.js';
import { namesOf, namespaceOf } from '../../model/kinds.js';
import type { PersistentVolumeClaim, Pod } from '../../model/kube/index.js';
import { claimNamesOf, controllerOf, isSamePod, isTerminating } from '../../model/pods.js';
import { listOf, nearNames } from '../../model/prose.js';
import { all, eventsOf, type Need, type Snapshot } from '../../model/snapshot.js';
import { classNameOf, defaultClasses, isBound, provisions, waitsForConsumer } from '../../model/storage.js';
import { isPasted } from '../../model/unprinted.js';
import { ANNOTATION } from '../../model/well-known.js';
import { awaitsNode, type Case } from '../case.js';
import { defineCauses, type Detector, type Finding, type FindingDetails } from '../finding.js';
import { claimRefOf, describeReclaim, heldByClass, remakeClaim, retaining } from './chain.js';
import type { AbsentClaim, Chain, StorageContext } from './chain.js';
import { delayedFindings } from './delayed-binding.js';
import { missingClaim, templateFor } from './missing-claims.js';
import { describeWorkingClasses } from './node-plugin.js';
import { provisioningFinding } from './provisioning.js';
import {
  describeMiss,
  hasStaticVolumes,
  isBoundSoon,
  namedVolume,
  nearestMiss,
  noMatchingVolume,
  VOLUME_CAUSES,
} from './static-volumes.js';
import { heldByOnePod } from './volume-in-use.js';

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
  /**
   * An ephemeral volume needs a claim named `<pod>-<volume>`, and one of that name exists that was not made for this
   * pod. Found from the claim's owner. **Fix:** Rename the volume or the pod. A claim left by an earlier pod of the
   * same name is collected by itself.
   */
  ClaimNotOwned: {},
  /**
   * The claim's phase is `Lost`: its volume was deleted, or belongs to another claim. **Fix:** If the disk still
   * exists, create a PersistentVolume of the same name for it. Otherwise restore a backup.
   */
  ClaimLost: {},
  /**
   * The claim has a `deletionTimestamp`, so no new pod may use it. The answer names the pods that keep it, and what
   * the reclaim policy will do when they end. **Fix:** Set the volume's policy to `Retain` first. Once the claim is
   * gone, bind a new one to the volume.
   */
  ClaimBeingDeleted: {},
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
  const waitHelps = isBoundSoon(claim, snapshot);
  if (preferred && snapshot.behaviour.retroactiveDefaultClass)
    return { message: `${unset} yet; it is about to be given the default, ${preferred}.`, waitHelps, advice: [] };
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

function lost({ name, claim, volume }: Chain, { snapshot }: Case): Finding {
  const { volumeName = '' } = claim.spec;
  const isGone = snapshot.lacks('PersistentVolume', volumeName);
  const taken = volume?.spec.claimRef
    ? `now belongs to claim ${claimRefOf(volume)}`
    : 'is gone or bound to another claim';
  const wayBack = volume
    ? 'Two claims point at one volume; its owners must settle whose data it holds.'
    : 'If the disk still exists, a PersistentVolume of the same name that points at it brings the claim back.';
  const notes = [wayBack, 'Otherwise restore a snapshot or backup into a new claim.'];
  return (claim.status?.phase === 'Lost' ? CAUSES.ClaimLost : VOLUME_CAUSES.VolumeMissing)({
    headline: `its claim ${name} has lost its volume`,
    message: `Claim ${name} is ${claim.status?.phase ?? 'bound'}: its volume ${volumeName} ${isGone ? 'no longer exists' : taken}.`,
    advice: { title: `have an administrator look for the disk behind ${volumeName}`, notes },
  });
}

function beingDeleted({ name, claim, volume }: Chain, { pod, snapshot }: Case): Finding {
  const keeps = (other: Pod) => other.spec.nodeName && !isSamePod(other, pod) && claimNamesOf(other).includes(name);
  const keepers = listOf(namesOf(snapshot.list('Pod', namespaceOf(claim)).filter(keeps)));
  const { volumeName = '' } = claim.spec;
  const unknownPolicy = `If the reclaim policy of ${volumeName} is Delete, its data is destroyed with the claim.`;
  const edits = volume ? retaining(volume) : [];
  const isAtRisk = volume ? edits.length > 0 : volumeName !== '';
  const rebind = `To get the data back, give the new claim volumeName: ${volumeName}, and clear the uid in that volume's claimRef.`;
  const notes = present(['A deletion cannot be called off.', volumeName && rebind]);
  return CAUSES.ClaimBeingDeleted({
    headline: `its claim ${name} is being deleted`,
    message: `Claim ${name} was deleted, and remains only while ${keepers ? `pod ${keepers} uses it` : 'a finalizer holds it, as it does for a finished pod that still exists'}.`,
    evidence: volume ? describeReclaim(volume) : volumeName && unknownPolicy,
    advice: [
      isAtRisk && { title: `keep the data: have ${volumeName} retained before anything else`, edits },
      { title: `create claim ${name} anew once it is gone`, notes },
    ],
  });
}

function notOwned({ name, claim, source }: Chain, { pod }: Case): Finding | undefined {
  const owner = controllerOf(claim);
  if (!source.ephemeral || isPasted(claim) || isPasted(pod) || (owner && owner.uid === pod.metadata.uid))
    return undefined;
  const isLeftOver = owner?.kind === 'Pod' && `${owner.name}-${source.name}` === name;
  const whose = isLeftOver ? 'an earlier pod of the same name' : owner && `${owner.kind} ${owner.name}`;
  const notes = ['The existing claim may hold data that is not yours.'];
  return CAUSES.ClaimNotOwned({
    headline: `the name of its ephemeral claim, ${name}, is taken`,
    message: `Ephemeral volume ${source.name} needs a claim ${name} of its own, and the one that exists ${whose ? `belongs to ${whose}` : 'has no owner'}.`,
    waitHelps: isLeftOver ? null : undefined,
    advice: { title: `rename volume ${source.name} or the pod`, notes },
  });
}

function broken(chain: Chain, podCase: Case): Finding | undefined {
  const { claim } = chain;
  if (claim.status?.phase === 'Lost') return lost(chain, podCase);
  if (isTerminating(claim)) return beingDeleted(chain, podCase);
  if (!isBound(claim)) return notOwned(chain, podCase) ?? unbound(chain, podCase);
  const lacksVolume = podCase.snapshot.lacks('PersistentVolume', claim.spec.volumeName ?? '');
  return notOwned(chain, podCase) ?? (lacksVolume ? lost(chain, podCase) : undefined);
}

/** Adds that an unbound claim's class may be one that nobody chose. */
function withDefaultClassNote(finding: Finding, chain: Chain, podCase: Case): Finding {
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

/** What is wrong with a claim on any node, which needs no access to nodes. The claim is the culprit, unless one is named. */
export function faultOf(chain: Chain | AbsentClaim, podCase: Case): Finding | undefined {
  const fault = chain.claim ? broken(chain, podCase) : missingClaim(chain, podCase);
  const culprit = `PersistentVolumeClaim/${namespaceOf(podCase.pod)}/${chain.name}`;
  return fault?.with({ rules: ['VolumeBinding'], culprit: fault.culprit || culprit });
}

/** What it takes to follow the pod's claims, and to replay the volume filters. */
export function volumeNeeds(pod: Pod): Need[] {
  const [namespace, claims] = [namespaceOf(pod), claimNamesOf(pod)];
  if (claims.length === 0 && !pod.spec.volumes?.some(migrationOfDisk)) return [];
  return present([
    ...all(['PersistentVolume', 'StorageClass', 'CSINode', 'CSIDriver', 'VolumeAttachment', 'DaemonSet']),
    { kind: 'PersistentVolumeClaim', namespace },
    ...claims.map((claim) => eventsOf(claim, namespace)),
    claims.length > 0 && awaitsNode(pod) && { kind: 'CSIStorageCapacity' },
  ]);
}

export const claimFaults: Detector<StorageContext> = {
  needs: volumeNeeds,
  detect(context) {
    const findings = context.chains.flatMap(({ chain, fault }) => {
      if (!chain.claim) return fault ?? [];
      const found = fault ? [fault] : present([heldByOnePod(chain, context), ...delayedFindings(chain, context)]);
      return found.map((finding) => withDefaultClassNote(finding, chain, context));
    });
    // With nodes, their blockers show that the pod is held. Without, the finding must say so itself.
    return context.verdicts.length > 0 ? findings : findings.map((finding) => finding.with({ holdsPod: true }));
  },
};
