// What is wrong with a claim itself, on any node: it is missing, lost, going, or not the pod's.
import { migrationOfDisk } from '../../knowledge/drivers.js';
import { present } from '../../model/collections.js';
import { namesOf, namespaceOf } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { claimNamesOf, controllerOf, isSamePod, isTerminating } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { all, eventsOf, type Need } from '../../model/snapshot.js';
import { defaultClasses, isBound } from '../../model/storage.js';
import { isPasted } from '../../model/unprinted.js';
import { ANNOTATION } from '../../model/well-known.js';
import { awaitsNode, type Case } from '../case.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { claimRefOf, describeReclaim, retaining, type AbsentClaim, type Chain, type StorageContext } from './chain.js';
import { delayedFindings } from './delayed-binding.js';
import { missingClaim, templateFor } from './missing-claims.js';
import { VOLUME_CAUSES } from './static-volumes.js';
import { unbound } from './unbound-claims.js';
import { heldByOnePod } from './volume-in-use.js';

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
  const { claim, volume } = chain;
  if (claim.status?.phase === 'Lost') return lost(chain, podCase);
  if (isTerminating(claim)) return beingDeleted(chain, podCase);
  if (!isBound(claim)) return notOwned(chain, podCase) ?? unbound(chain, podCase);
  const lacksVolume = !volume && podCase.snapshot.knows('PersistentVolume', undefined, claim.spec.volumeName);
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
