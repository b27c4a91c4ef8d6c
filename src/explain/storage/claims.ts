import { provisioningHistory } from '../../events/provisioner.js';
import { namespaceOf } from '../../model/kinds.js';
import { claimNamesOf, controllerOf, isSamePod, isTerminating } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { classNameOf, isBound, provisions, waitsForConsumer } from '../../model/storage.js';
import { isPasted } from '../../model/unprinted.js';
import { culpritOf, type Case } from '../case.js';
import { defineCauses, present, type Detector, type Finding } from '../finding.js';
import {
  describeReclaim,
  isRetained,
  provisionerOf,
  retain,
  selectedNodeOf,
  volumeNeeds,
  type AbsentClaim,
  type Chain,
  type StorageContext,
} from './chain.js';
import { CLASS_CAUSES, missingClass, noClass, withDefaultClassNote } from './classes.js';
import { MISSING_CLAIM_CAUSES, missingClaim } from './missing-claim.js';
import { DRIVER_CAUSES } from './node-plugin.js';
import { PROVISIONING_CAUSES, provisioningFinding } from './provisioning.js';
import { hasStaticVolumes, namedVolume, noMatchingVolume, STATIC_VOLUME_CAUSES } from './static-volumes.js';
import { heldByOnePod } from './volume-in-use.js';
import { delayedFindings, TOPOLOGY_CAUSES } from './wait-for-first-consumer.js';

const CLAIM_CAUSES = defineCauses('storage', {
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
  const owner = volume?.spec.claimRef;
  const isGone = !volume && snapshot.knows('PersistentVolume', undefined, volumeName);
  const fate = isGone
    ? 'no longer exists'
    : owner
      ? `now belongs to claim ${owner.namespace ?? ''}/${owner.name ?? ''}`
      : 'is gone or bound to another claim';
  return (claim.status?.phase === 'Lost' ? CLAIM_CAUSES.ClaimLost : STATIC_VOLUME_CAUSES.VolumeMissing)({
    headline: `its claim ${name} has lost its volume`,
    message: `Claim ${name} is ${claim.status?.phase ?? 'bound'}: its volume ${volumeName} ${fate}.`,
    culprit: culpritOf(claim),
    advice: [
      {
        title: `have an administrator look for the disk behind ${volumeName}`,
        notes: [
          volume
            ? 'Two claims point at one volume; its owners must settle whose data it holds.'
            : `If the disk still exists, a PersistentVolume of the same name that points at it brings the claim back.`,
          'Otherwise restore a snapshot or backup into a new claim.',
        ],
      },
    ],
  });
}

function beingDeleted({ name, claim, volume }: Chain, { pod, snapshot }: Case): Finding {
  const keepers = snapshot
    .list('Pod', namespaceOf(claim))
    .filter((other) => other.spec.nodeName && !isSamePod(other, pod) && claimNamesOf(other).includes(name))
    .map(({ metadata }) => metadata.name);
  const { volumeName } = claim.spec;
  const keptBy =
    keepers.length > 0
      ? `pod ${listOf(keepers)} uses it`
      : `a finalizer holds it, as it does for a finished pod that still exists`;
  const unknownPolicy = `If the reclaim policy of ${volumeName ?? ''} is Delete, its data is destroyed with the claim.`;
  const keep = {
    title: `keep the data: have ${volumeName ?? ''} retained before anything else`,
    edits: volume ? [retain(volume)] : [],
  };
  const rebind = `To get the data back, give the new claim volumeName: ${volumeName ?? ''}, and clear the uid in that volume's claimRef.`;
  const remake = {
    title: `create claim ${name} anew once it is gone`,
    notes: present(['A deletion cannot be called off.', volumeName && rebind]),
  };
  return CLAIM_CAUSES.ClaimBeingDeleted({
    headline: `its claim ${name} is being deleted`,
    message: `Claim ${name} was deleted, and remains only while ${keptBy}.`,
    evidence: volume ? [describeReclaim(volume)] : volumeName ? [unknownPolicy] : [],
    culprit: culpritOf(claim),
    advice: volumeName && !(volume && isRetained(volume)) ? [keep, remake] : [remake],
  });
}

function notOwned({ name, claim, source }: Chain): Finding {
  const owner = controllerOf(claim);
  const isLeftOver = owner?.kind === 'Pod' && `${owner.name}-${source.name}` === name;
  const whose = isLeftOver
    ? 'belongs to an earlier pod of the same name'
    : owner
      ? `belongs to ${owner.kind} ${owner.name}`
      : 'has no owner';
  return CLAIM_CAUSES.ClaimNotOwned({
    headline: `the name of its ephemeral claim, ${name}, is taken`,
    message: `Ephemeral volume ${source.name} needs a claim ${name} of its own, and the one that exists ${whose}.`,
    culprit: culpritOf(claim),
    waitHelps: isLeftOver ? null : undefined,
    advice: [
      {
        title: `rename volume ${source.name} or the pod`,
        notes: ['The existing claim may hold data that is not yours.'],
      },
    ],
  });
}

function isForeign({ claim, source }: Chain, { pod }: Case): boolean {
  const owner = controllerOf(claim);
  return (
    source.ephemeral !== undefined && !isPasted(claim) && !isPasted(pod) && (!owner || owner.uid !== pod.metadata.uid)
  );
}

function unbound(chain: Chain, situation: Case): Finding | undefined {
  const { claim, storageClass, events } = chain;
  const { snapshot } = situation;
  const className = classNameOf(claim);
  if (claim.spec.volumeName) return namedVolume(chain, snapshot);
  if (storageClass && waitsForConsumer(storageClass))
    return situation.pod.spec.nodeName && selectedNodeOf(claim) ? provisioningFinding(chain, situation) : undefined;
  if (storageClass)
    return provisions(storageClass) ? provisioningFinding(chain, situation) : noMatchingVolume(chain, snapshot);
  // The class is not at hand, and the claim's event shows that the fault is not its own.
  if (isPasted(claim) && /^WaitFor(FirstConsumer|PodScheduled)$/.test(events[0]?.reason ?? '')) return undefined;
  // kubectl prints no class and the class "" alike.
  const isStatic = className === undefined ? isPasted(claim) : !(isPasted(claim) && provisionerOf(chain));
  // A class that does not exist may be just a name that a claim and volumes made by hand share.
  if (isStatic && hasStaticVolumes(chain, snapshot)) return noMatchingVolume(chain, snapshot);
  if (!className) return noClass(chain, snapshot);
  if (snapshot.knows('StorageClass', undefined, className)) return missingClass(chain, snapshot);
  if (provisionerOf(chain)) return provisioningFinding(chain, situation);
  return provisioningHistory(events).failures[0]?.kind === 'classMissing' ? missingClass(chain, snapshot) : undefined;
}

function broken(chain: Chain | AbsentClaim, situation: Case): Finding | undefined {
  const { pod, snapshot } = situation;
  if (!chain.claim)
    return snapshot.knows('PersistentVolumeClaim', namespaceOf(pod), chain.name)
      ? missingClaim(chain, situation)
      : undefined;
  const { claim, volume } = chain;
  if (claim.status?.phase === 'Lost') return lost(chain, situation);
  if (isTerminating(claim)) return beingDeleted(chain, situation);
  if (isForeign(chain, situation)) return notOwned(chain);
  if (!isBound(claim)) return unbound(chain, situation);
  return !volume && snapshot.knows('PersistentVolume', undefined, claim.spec.volumeName)
    ? lost(chain, situation)
    : undefined;
}

/** What is wrong with a claim on any node. It is read from the claim, so it needs no access to nodes. */
export function claimFindings(chain: Chain | AbsentClaim, situation: Case): Finding[] {
  const finding = broken(chain, situation);
  return finding ? [finding.with({ rules: finding.rules ?? ['VolumeBinding'] })] : [];
}

function usableClaimFindings(chain: Chain, context: StorageContext): Finding[] {
  const { claim, storageClass } = chain;
  const isDelayed = !claim.spec.volumeName && storageClass && waitsForConsumer(storageClass);
  return [...heldByOnePod(chain, context), ...(isDelayed ? delayedFindings(chain, storageClass, context) : [])];
}

export const claimFaults: Detector<StorageContext> = {
  causes: {
    ...CLAIM_CAUSES,
    ...MISSING_CLAIM_CAUSES,
    ...CLASS_CAUSES,
    ...STATIC_VOLUME_CAUSES,
    ...PROVISIONING_CAUSES,
    ...DRIVER_CAUSES,
    ...TOPOLOGY_CAUSES,
  },
  needs: volumeNeeds,
  detect(context) {
    const findings = context.chains.flatMap(({ chain, faults }) => {
      if (!chain.claim) return faults;
      const found = faults.length > 0 ? faults : usableClaimFindings(chain, context);
      return found.map((finding) => withDefaultClassNote(finding, chain, context));
    });
    // With nodes, their blockers show that the pod is held. Without, the finding must say so itself.
    return context.verdicts.length > 0 ? findings : findings.map((finding) => finding.with({ holdsPod: true }));
  },
};
