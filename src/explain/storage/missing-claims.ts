import { condense } from '../../events/condense.js';
import { parseFailedCreate } from '../../events/failed-create.js';
import { mentions } from '../../events/log-lines.js';
import { knownOperator } from '../../knowledge/owners.js';
import { present } from '../../model/collections.js';
import { describing, type Proposal } from '../../model/edit.js';
import { namesOf, namespaceOf } from '../../model/kinds.js';
import type { ClaimTemplate, OwnerReference, PersistentVolumeClaim, Pod } from '../../model/kube/index.js';
import { ancestorsOf, customOwnerOf, isCustomOwner } from '../../model/owners.js';
import { claimNamesOf, controllerOf, isTerminating } from '../../model/pods.js';
import { listOf, nearNames } from '../../model/prose.js';
import type { Snapshot } from '../../model/snapshot.js';
import { isBound } from '../../model/storage.js';
import { claimCharge, quotaExcess, quotaRefusal } from '../../simulate/quota.js';
import type { Case } from '../case.js';
import { defineCauses, type Finding, type FindingDetails } from '../finding.js';
import { describingOwner, nameOwner } from '../operators.js';
import { isYoungerThan, USUAL_CREATION } from '../wording.js';
import { claimRefOf, type AbsentClaim, type Chain } from './chain.js';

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
});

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
export function templateFor({ name, source }: Chain | AbsentClaim, { pod, owners }: Case): ClaimTemplate | undefined {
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
  const charge = claimCharge({ ...template, metadata: { ...template.metadata, name } }, namespaceOf(pod), snapshot);
  const excess = quotaRefusal(charge, snapshot);
  if (excess) return refused(name, namespaceOf(pod), `${excess}.`, quotaExcess(charge, snapshot)?.quota);
  const event = snapshot
    .eventsAbout(source.ephemeral ? pod : (owners.chain[0] ?? pod))
    .find(({ reason = '', message = '' }) => /^Failed(Binding|Create)$/.test(reason) && mentions(message, name));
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
    return { advice: [{ title, calls: describingOwner(owner, namespace), notes }] };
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
export function missingClaim(absent: AbsentClaim, podCase: Case): Finding | undefined {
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
