// What is wrong with a claim itself, on any node: it is missing, lost, going, or not the pod's.
import { condense } from '../../events/condense.js';
import { parseFailedCreate } from '../../events/failed-create.js';
import { migrationOfDisk } from '../../knowledge/drivers.js';
import { knownOperator } from '../../knowledge/owners.js';
import { present } from '../../model/collections.js';
import { describing, type Proposal } from '../../model/edit.js';
import { namesOf, namespaceOf } from '../../model/kinds.js';
import type { ClaimTemplate, OwnerReference, PersistentVolumeClaim, Pod } from '../../model/kube/index.js';
import { nearNames } from '../../model/near-names.js';
import { ancestorsOf, customOwnerOf, isCustomOwner } from '../../model/owners.js';
import { claimNamesOf, controllerOf, isSamePod, isTerminating } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { describeAmount } from '../../model/quantity.js';
import { all, eventsOf, type Need, type Snapshot } from '../../model/snapshot.js';
import { defaultClasses, isBound } from '../../model/storage.js';
import { isPasted } from '../../model/unprinted.js';
import { ANNOTATION } from '../../model/well-known.js';
import { claimCharge, quotaExcess } from '../../simulate/quota.js';
import { awaitsNode, type Case } from '../case.js';
import { defineCauses, type Detector, type Finding, type FindingDetails } from '../finding.js';
import { describeCall, nameOwner } from '../operators.js';
import { isYoungerThan } from '../wording.js';
import { claimRefOf, describeReclaim, retaining, type AbsentClaim, type Chain, type StorageContext } from './chain.js';
import { delayedFindings, unbound, UNBOUND_CAUSES } from './unbound-claims.js';
import { heldByOnePod } from './volume-in-use.js';

const CAUSES = defineCauses('storage', {
  /**
   * The pod mounts a claim that its namespace does not have. Claims with a near name are offered, but never another
   * replica's, and so is a volume whose `claimRef` has that name. For a StatefulSet or an ephemeral volume, the
   * controller has not made the claim yet. **Fix:** Correct `claimName`. A new claim under the missing name starts on
   * an empty disk.
   */
  ClaimMissing: { simulated: true, holdsPod: true },
  /**
   * The claim of a StatefulSet or an ephemeral volume cannot be created. Its template is held against the namespace's
   * quotas; any other refusal is quoted from the controller's event. **Fix:** Ask for less, or have the quota raised.
   */
  ClaimCreationRefused: {},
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

const USUAL_CREATION = 60_000;
const withoutOrdinal = (name: string): string => name.replace(/-\d+$/, '-');

/** Existing claims that the missing name may have meant, nearest first. Never another replica's, nor one that is going. */
export function nearClaims(claimName: string, pod: Pod, snapshot: Snapshot): PersistentVolumeClaim[] {
  // An operator does not mistype, and its look-alike claims hold other instances' data.
  if (customOwnerOf(pod, snapshot)) return [];
  const candidates = snapshot
    .list('PersistentVolumeClaim', namespaceOf(pod))
    .filter((claim) => !claimNamesOf(pod).includes(claim.metadata.name) && !isTerminating(claim))
    .filter(({ metadata }) => withoutOrdinal(metadata.name) !== withoutOrdinal(claimName))
    .filter(({ metadata }) => !metadata.ownerReferences?.some(({ kind }) => kind === 'Pod'));
  const names = nearNames(claimName, namesOf(candidates));
  return names.flatMap((name) => candidates.filter(({ metadata }) => metadata.name === name));
}

/** The template from which a controller should make the claim. */
function templateFor({ name, source }: Chain | AbsentClaim, { pod, owners }: Case): ClaimTemplate | undefined {
  const [owner] = owners.chain;
  if (source.ephemeral || owner?.kind !== 'StatefulSet') return source.ephemeral?.volumeClaimTemplate;
  return owner.spec.volumeClaimTemplates?.find((it) => `${it.metadata?.name ?? ''}-${pod.metadata.name}` === name);
}

function refused(name: string, namespace: string, detail: string, quota = ''): Finding {
  const notes = ['Once the quota has room, the claim is made without further steps.'];
  const calls = describing('resourcequota', quota, namespace);
  const raise = { title: `ask for less, or have ${quota} raised`, calls, notes };
  return CAUSES.ClaimCreationRefused({
    headline: quota ? `its claim ${name} would exceed ResourceQuota ${quota}` : `its claim ${name} cannot be created`,
    message: `Claim ${name} is refused: ${detail}`,
    culprit: quota && `ResourceQuota/${namespace}/${quota}`,
    advice: quota ? raise : { title: "correct the claim's template" },
  });
}

/** By the namespace's quotas, or else by the controller's event. */
function refusalOf({ name, source }: AbsentClaim, template: ClaimTemplate, { pod, owners, snapshot }: Case) {
  const excess = quotaExcess(claimCharge(template, namespaceOf(pod), snapshot), snapshot);
  if (excess) {
    const { quota, resource, wanted, used, hard } = excess;
    const amount = (value: bigint): string => describeAmount(resource, value);
    const detail = `it needs ${amount(wanted)} of ${resource}, and ResourceQuota ${quota} allows ${amount(hard)}, with ${amount(used)} in use.`;
    return refused(name, namespaceOf(pod), detail, quota);
  }
  const event = snapshot
    .eventsAbout(source.ephemeral ? pod : (owners.chain[0] ?? pod))
    .find(({ reason = '', message }) => /^Failed(Binding|Create)$/.test(reason) && message?.includes(name));
  if (!event?.message) return undefined;
  const refusal = parseFailedCreate(event.message.replace(/^ephemeral volume \S+: create PVC \S+: /, ''));
  return refused(name, namespaceOf(pod), condense(refusal.text), refusal.by === 'quota' ? refusal.name : undefined);
}

const remakePod = (pod: Pod, maker: string): Proposal => ({
  title: `delete the pod, so that ${maker} makes it again with a new, empty claim`,
  edits: [{ type: 'delete', pods: [pod], mode: 'pending' }],
});

function notMadeYet({ name, source }: AbsentClaim, { pod, snapshot }: Case): Partial<FindingDetails> {
  const willMake = Boolean(source.ephemeral) || snapshot.behaviour.statefulSetsRemakeClaims;
  const isYoung = isYoungerThan(USUAL_CREATION, pod, snapshot);
  const check = { title: 'have an administrator check that kube-controller-manager is running' };
  const next = source.ephemeral ? check : { ...remakePod(pod, 'its StatefulSet'), lastResort: true };
  return {
    headline: `its claim ${name} has not been created`,
    message: `${source.ephemeral ? 'The ephemeral volume controller' : 'Its StatefulSet'} makes claim ${name} from a template, and has not done so.`,
    waitHelps: willMake ? isYoung || null : undefined,
    advice: willMake && isYoung ? [] : [next],
  };
}

/** For a pod of an operator. One that makes both pods and claims itself makes them together. */
function operatorAdvice(name: string, owner: OwnerReference, { pod, snapshot }: Case, notes: readonly string[]) {
  const [maker, namespace] = [controllerOf(pod), namespaceOf(pod)];
  const isOwners = (claim: PersistentVolumeClaim): boolean =>
    ancestorsOf(claim, snapshot).some(({ kind, name }) => kind === owner.kind && name === owner.name);
  const isPerPod = name.includes(pod.metadata.name) && snapshot.list('PersistentVolumeClaim', namespace).some(isOwners);
  const { afterLostClaim } = knownOperator(owner);
  if (!maker || !isCustomOwner(maker) || !(isPerPod || afterLostClaim)) {
    const title = `see whether ${nameOwner(owner)} names claim ${name}, or is to create it`;
    return { advice: [{ title, calls: [describeCall(owner, namespace)], notes }] };
  }
  const sequel = afterLostClaim ?? 'Make sure first that other replicas or a backup have the data.';
  const remake = remakePod(pod, `the operator of ${nameOwner(owner)}`);
  return { needsNoChange: true, advice: [{ ...remake, notes: [sequel, ...notes] }] };
}

function mistyped({ name }: AbsentClaim, podCase: Case): Partial<FindingDetails> {
  const { pod, snapshot } = podCase;
  const near = nearClaims(name, pod, snapshot).map(
    (claim) => `${claim.metadata.name} (${isBound(claim) ? `bound to ${claim.spec.volumeName ?? ''}` : 'unbound'})`,
  );
  const left = snapshot
    .list('PersistentVolume')
    .filter((volume) => claimRefOf(volume) === `${namespaceOf(pod)}/${name}`)
    .map(({ metadata, status }) => `${metadata.name} (${status?.phase ?? 'Available'})`)
    .map((volume) => `Volume ${volume} has a claimRef to that name, and may hold its data.`);
  const evidence = present([near.length > 0 && `Did it mean ${listOf(near, 3, 'or')}?`, ...left]);
  const caution = 'A new claim would start on an empty disk, unless its volumeName names the old volume.';
  const notes = evidence.length > 0 ? [caution] : [];
  const advice = [{ title: `correct the claimName, or create claim ${name}`, notes, lastResort: true }];
  const owner = customOwnerOf(pod, snapshot);
  return { evidence, ...(owner ? operatorAdvice(name, owner, podCase, notes) : { advice }) };
}

/** Undefined if the namespace's claims could not be read. */
function missingClaim(absent: AbsentClaim, podCase: Case): Finding | undefined {
  const { name, source } = absent;
  const namespace = namespaceOf(podCase.pod);
  if (!podCase.snapshot.knows('PersistentVolumeClaim', namespace, name)) return undefined;
  const template = templateFor(absent, podCase);
  const refusal = template && refusalOf(absent, template, podCase);
  if (refusal) return refusal;
  return CAUSES.ClaimMissing({
    headline: `its claim ${name} does not exist`,
    message: `Volume ${source.name} mounts claim ${name}, which is not in namespace ${namespace}.`,
    ...(template ? notMadeYet(absent, podCase) : mistyped(absent, podCase)),
  });
}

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
  return (claim.status?.phase === 'Lost' ? CAUSES.ClaimLost : UNBOUND_CAUSES.VolumeMissing)({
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
