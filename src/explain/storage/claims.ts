import { provisioningHistory } from '../../events/provisioner.js';
import { present } from '../../model/collections.js';
import { namesOf, namespaceOf } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { claimNamesOf, controllerOf, isSamePod, isTerminating } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { classNameOf, isBound, provisions, waitsForConsumer } from '../../model/storage.js';
import { isPasted } from '../../model/unprinted.js';
import { culpritOf, type Case } from '../case.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import {
  claimRefOf,
  describeReclaim,
  retaining,
  volumeNeeds,
  type AbsentClaim,
  type Chain,
  type StorageContext,
} from './chain.js';
import { missingClass, noClass, withDefaultClassNote } from './classes.js';
import { missingClaim } from './missing-claim.js';
import { provisioningFinding } from './provisioning.js';
import { hasStaticVolumes, namedVolume, noMatchingVolume, STATIC_VOLUME_CAUSES } from './static-volumes.js';
import { heldByOnePod } from './volume-in-use.js';
import { delayedFindings } from './wait-for-first-consumer.js';

const CAUSES = defineCauses('storage', {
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

function lost({ name, claim, volume }: Chain, { snapshot }: Case): Finding {
  const { volumeName = '' } = claim.spec;
  const isGone = !volume && snapshot.knows('PersistentVolume', undefined, volumeName);
  const taken = volume?.spec.claimRef
    ? `now belongs to claim ${claimRefOf(volume)}`
    : 'is gone or bound to another claim';
  const wayBack = volume
    ? 'Two claims point at one volume; its owners must settle whose data it holds.'
    : 'If the disk still exists, a PersistentVolume of the same name that points at it brings the claim back.';
  const notes = [wayBack, 'Otherwise restore a snapshot or backup into a new claim.'];
  return (claim.status?.phase === 'Lost' ? CAUSES.ClaimLost : STATIC_VOLUME_CAUSES.VolumeMissing)({
    headline: `its claim ${name} has lost its volume`,
    message: `Claim ${name} is ${claim.status?.phase ?? 'bound'}: its volume ${volumeName} ${isGone ? 'no longer exists' : taken}.`,
    culprit: culpritOf(claim),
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
    culprit: culpritOf(claim),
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
    culprit: culpritOf(claim),
    waitHelps: isLeftOver ? null : undefined,
    advice: { title: `rename volume ${source.name} or the pod`, notes },
  });
}

function unbound(chain: Chain, podCase: Case): Finding | undefined {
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

function broken(chain: Chain, podCase: Case): Finding | undefined {
  const { claim, volume } = chain;
  if (claim.status?.phase === 'Lost') return lost(chain, podCase);
  if (isTerminating(claim)) return beingDeleted(chain, podCase);
  if (!isBound(claim)) return notOwned(chain, podCase) ?? unbound(chain, podCase);
  const lacksVolume = !volume && podCase.snapshot.knows('PersistentVolume', undefined, claim.spec.volumeName);
  return notOwned(chain, podCase) ?? (lacksVolume ? lost(chain, podCase) : undefined);
}

/** What is wrong with a claim on any node. It is read from the claim, so it needs no access to nodes. */
export const faultOf = (chain: Chain | AbsentClaim, podCase: Case): Finding | undefined =>
  (chain.claim ? broken(chain, podCase) : missingClaim(chain, podCase))?.with({ rules: ['VolumeBinding'] });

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
