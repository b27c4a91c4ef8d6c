import { condense } from '../../events/condense.js';
import { parseFailedCreate } from '../../events/failed-create.js';
import { knownOperator } from '../../knowledge/owners.js';
import type { Proposal } from '../../model/edit.js';
import { namespaceOf } from '../../model/kinds.js';
import type { ClaimTemplate, PersistentVolumeClaim, Pod } from '../../model/kube/index.js';
import { nearNames } from '../../model/near-names.js';
import { ancestorsOf, customOwnerOf, isCustomOwner } from '../../model/owners.js';
import { claimNamesOf, controllerOf, isTerminating } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { describeAmount } from '../../model/quantity.js';
import type { Snapshot } from '../../model/snapshot.js';
import { isBound } from '../../model/storage.js';
import { claimCharge, quotaExcess } from '../../simulate/quota.js';
import { describing } from '../calls.js';
import type { Case } from '../case.js';
import { defineCauses, type Finding, type FindingDetails } from '../finding.js';
import { describeCall, nameOwner } from '../operators.js';
import { isYoungerThan, namesOf } from '../wording.js';
import type { AbsentClaim } from './chain.js';

export const MISSING_CLAIM_CAUSES = defineCauses('storage', {
  /**
   * The pod mounts a claim that its namespace does not have. Claims with a near name are offered, but never another
   * replica's, and so is a volume whose `claimRef` has that name. For a StatefulSet or an ephemeral volume, the
   * controller has not made the claim yet. **Fix:** Correct `claimName`. A new claim under the missing name starts on
   * an empty disk.
   */
  ClaimMissing: { simulated: true },
  /**
   * The claim of a StatefulSet or an ephemeral volume cannot be created. Its template is held against the namespace's
   * quotas; any other refusal is quoted from the controller's event. **Fix:** Ask for less, or have the quota raised.
   */
  ClaimCreationRefused: {},
});

const USUAL_CREATION = 60_000;

const withoutOrdinal = (name: string): string => name.replace(/-\d+$/, '-');

/** Existing claims that the missing name may have meant, nearest first. Never another replica's, nor one that is going. */
export function nearClaims(claimName: string, pod: Pod, snapshot: Snapshot): PersistentVolumeClaim[] {
  // An operator does not mistype, and its look-alike claims hold other instances' data.
  if (customOwnerOf(pod, snapshot)) return [];
  const mounted = claimNamesOf(pod);
  const candidates = snapshot
    .list('PersistentVolumeClaim', namespaceOf(pod))
    .filter((claim) => !mounted.includes(claim.metadata.name) && !isTerminating(claim))
    .filter(({ metadata }) => withoutOrdinal(metadata.name) !== withoutOrdinal(claimName))
    .filter(({ metadata }) => !metadata.ownerReferences?.some(({ kind }) => kind === 'Pod'));
  return nearNames(claimName, namesOf(candidates)).flatMap((name) =>
    candidates.filter(({ metadata }) => metadata.name === name),
  );
}

interface ClaimRefusal {
  quota?: string;
  detail: string;
}

function overQuota(template: ClaimTemplate, namespace: string, snapshot: Snapshot): ClaimRefusal | undefined {
  const excess = quotaExcess(claimCharge(template, namespace, snapshot), snapshot);
  if (!excess) return undefined;
  const { quota, resource, wanted, used, hard } = excess;
  const amount = (value: bigint): string => describeAmount(resource, value);
  const detail = `it needs ${amount(wanted)} of ${resource}, and ResourceQuota ${quota} allows ${amount(hard)}, with ${amount(used)} in use.`;
  return { quota, detail };
}

function reportedRefusal({ name, source }: AbsentClaim, { pod, owners, snapshot }: Case): ClaimRefusal | undefined {
  const { message } =
    snapshot
      .eventsAbout(source.ephemeral ? pod : (owners.chain[0] ?? pod))
      .find(
        ({ reason, message }) => (reason === 'FailedBinding' || reason === 'FailedCreate') && message?.includes(name),
      ) ?? {};
  if (!message) return undefined;
  const refusal = parseFailedCreate(message.replace(/^ephemeral volume \S+: create PVC \S+: /, ''));
  return { quota: refusal.by === 'quota' ? refusal.name : undefined, detail: condense(refusal.text) };
}

function refused({ name }: AbsentClaim, { quota, detail }: ClaimRefusal, namespace: string): Finding {
  return MISSING_CLAIM_CAUSES.ClaimCreationRefused({
    headline: quota ? `its claim ${name} would exceed ResourceQuota ${quota}` : `its claim ${name} cannot be created`,
    message: `Claim ${name} is refused: ${detail}`,
    culprit: quota ? `ResourceQuota/${namespace}/${quota}` : `PersistentVolumeClaim/${namespace}/${name}`,
    advice: [
      quota
        ? {
            title: `ask for less, or have ${quota} raised`,
            calls: describing('resourcequota', quota, namespace),
            notes: ['Once the quota has room, the claim is made without further steps.'],
          }
        : { title: "correct the claim's template" },
    ],
  });
}

/** The template from which a controller should make the claim. */
export function templateFor(
  { name, source }: Pick<AbsentClaim, 'name' | 'source'>,
  { pod, owners }: Case,
): ClaimTemplate | undefined {
  const [owner] = owners.chain;
  if (source.ephemeral || owner?.kind !== 'StatefulSet') return source.ephemeral?.volumeClaimTemplate;
  return owner.spec.volumeClaimTemplates?.find(
    ({ metadata }) => `${metadata?.name ?? ''}-${pod.metadata.name}` === name,
  );
}

function notMadeYet({ name, source }: AbsentClaim, { pod, snapshot }: Case): Partial<FindingDetails> {
  const maker = source.ephemeral ? 'The ephemeral volume controller' : 'Its StatefulSet';
  const willMake = Boolean(source.ephemeral) || snapshot.behaviour.statefulSetsRemakeClaims;
  const isYoung = isYoungerThan(USUAL_CREATION, pod, snapshot);
  const remake: Proposal = {
    title: 'delete the pod, so that its StatefulSet makes it again with a new, empty claim',
    edits: [{ type: 'delete', pods: [pod], mode: 'pending' }],
    lastResort: true,
  };
  const check = { title: 'have an administrator check that kube-controller-manager is running' };
  return {
    headline: `its claim ${name} has not been created`,
    message: `${maker} makes claim ${name} from a template, and has not done so.`,
    waitHelps: willMake ? isYoung || null : undefined,
    advice: willMake && isYoung ? [] : [source.ephemeral ? check : remake],
  };
}

/** For a pod of an operator. One that makes both pods and claims itself makes them together. */
function operatorAdvice(
  name: string,
  { pod, snapshot }: Case,
  notes: readonly string[],
): Partial<FindingDetails> | undefined {
  const [owner, maker] = [customOwnerOf(pod, snapshot), controllerOf(pod)];
  if (!owner) return undefined;
  const isOwners = (claim: PersistentVolumeClaim): boolean =>
    ancestorsOf(claim, snapshot).some(({ kind, name }) => kind === owner.kind && name === owner.name);
  const isPerPod =
    name.includes(pod.metadata.name) && snapshot.list('PersistentVolumeClaim', namespaceOf(pod)).some(isOwners);
  const { afterLostClaim } = knownOperator(owner);
  const calls = [describeCall(owner, namespaceOf(pod))];
  if (!maker || !isCustomOwner(maker) || !(isPerPod || afterLostClaim))
    return {
      advice: [{ title: `see whether ${nameOwner(owner)} names claim ${name}, or is to create it`, calls, notes }],
    };
  const title = `delete the pod, so that the operator of ${nameOwner(owner)} makes it again with a new, empty claim`;
  const sequel = afterLostClaim ?? 'Make sure first that other replicas or a backup have the data.';
  return {
    needsNoChange: true,
    advice: [{ title, edits: [{ type: 'delete', pods: [pod], mode: 'pending' }], notes: [sequel, ...notes] }],
  };
}

function mistyped({ name }: AbsentClaim, situation: Case): Partial<FindingDetails> {
  const { pod, snapshot } = situation;
  const near = nearClaims(name, pod, snapshot).map(
    (claim) => `${claim.metadata.name} (${isBound(claim) ? `bound to ${claim.spec.volumeName ?? ''}` : 'unbound'})`,
  );
  const left = snapshot
    .list('PersistentVolume')
    .filter(({ spec: { claimRef } }) => claimRef?.name === name && claimRef.namespace === namespaceOf(pod));
  const evidence = [
    near.length > 0 && `Did it mean ${listOf(near, 3, 'or')}?`,
    ...left.map(
      ({ metadata, status }) =>
        `Volume ${metadata.name} (${status?.phase ?? 'Available'}) has a claimRef to that name, and may hold its data.`,
    ),
  ];
  const notes =
    near.length + left.length > 0
      ? ['A new claim would start on an empty disk, unless its volumeName names the old volume.']
      : [];
  const advice = [{ title: `correct the claimName, or create claim ${name}`, notes, lastResort: true }];
  return { evidence, advice, ...operatorAdvice(name, situation, notes) };
}

export function missingClaim(absent: AbsentClaim, situation: Case): Finding {
  const { name, source } = absent;
  const namespace = namespaceOf(situation.pod);
  const template = templateFor(absent, situation);
  const refusal =
    template && (overQuota(template, namespace, situation.snapshot) ?? reportedRefusal(absent, situation));
  if (refusal) return refused(absent, refusal, namespace);
  return MISSING_CLAIM_CAUSES.ClaimMissing({
    headline: `its claim ${name} does not exist`,
    message: `Volume ${source.name} mounts claim ${name}, which is not in namespace ${namespace}.`,
    culprit: `PersistentVolumeClaim/${namespace}/${name}`,
    holdsPod: true,
    ...(template ? notMadeYet(absent, situation) : mistyped(absent, situation)),
  });
}
