// The objects of a release that the API server would refuse, before any pod is made.
import { unique } from '../../model/collections.js';
import { isKind, namespaceOf } from '../../model/kinds.js';
import type { ClaimTemplate, KubeObject, LabelSelector, PersistentVolumeClaim, Pod } from '../../model/kube/index.js';
import { liveVersionOf, workloadOf } from '../../model/owners.js';
import { containersOf, hasCondition, isSimulated } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { describeAmount } from '../../model/quantity.js';
import type { CountedObject, Release } from '../../model/release.js';
import type { PodReport } from '../../model/report.js';
import { amountsIn } from '../../model/requests.js';
import { describeRequirement, requirementsOf } from '../../model/selectors.js';
import type { Need, Snapshot } from '../../model/snapshot.js';
import { claimsOf, classNameOf, isBound, requestedBytes } from '../../model/storage.js';
import { charged, claimCharge, countCharge, quotaLines, quotaRefusal } from '../../simulate/quota.js';
import { claimRefusal } from '../../simulate/refusals.js';
import { haveSameTemplate } from '../../simulate/successor.js';
import { isDeployable, withClaimsMade } from '../../simulate/what-if.js';
import { sketchOf } from '../what-if.js';
import { withDependencies, withGrowth } from './dependencies.js';

const selects = (selector: LabelSelector = {}): string =>
  requirementsOf(selector).map(describeRequirement).sort().join();

function provides(claim: ClaimTemplate): string {
  const [{ name, labels } = {}, { storageClassName, accessModes }] = [claim.metadata, claim.spec];
  return [name, selects({ matchLabels: labels }), storageClassName, requestedBytes(claim), accessModes].join();
}

/** What cannot be changed, by field, in a form in which a manifest and what the server made of it are equal. */
function fixedFields(object: KubeObject): Record<string, unknown> {
  switch (object.kind) {
    case 'Deployment':
    case 'ReplicaSet':
    case 'DaemonSet':
      return { selector: selects(object.spec.selector) };
    case 'StatefulSet': {
      const { selector, serviceName, podManagementPolicy = 'OrderedReady', volumeClaimTemplates = [] } = object.spec;
      const claims = volumeClaimTemplates.map(provides).join();
      return { selector: selects(selector), serviceName, podManagementPolicy, volumeClaimTemplates: claims };
    }
    case 'PersistentVolumeClaim': {
      const { storageClassName, accessModes, volumeMode, volumeName } = object.spec;
      return { storageClassName, accessModes: accessModes?.join(), volumeMode, volumeName: volumeName || undefined };
    }
    case 'Pod':
      return Object.fromEntries(fixedInPod(object));
    case 'PriorityClass':
      return { value: object.value };
    case 'StorageClass':
      return { provisioner: object.provisioner, volumeBindingMode: object.volumeBindingMode };
    default:
      return {};
  }
}

function* fixedInPod({ spec }: Pod): Generator<[field: string, value: string]> {
  for (const [key, value] of Object.entries(spec.nodeSelector ?? {})) yield [`nodeSelector ${key}`, value];
  for (const { name, resources } of containersOf(spec))
    for (const [resource, amount] of Object.entries(amountsIn(resources?.requests)))
      yield [`${resource} request of container ${name}`, amount];
}

/** The fields that the manifest changes and that cannot be changed. */
function immutableChanges(manifest: KubeObject, live: KubeObject): string[] {
  if (manifest.kind === 'Job' && live.kind === 'Job')
    return !live.spec.suspend && haveSameTemplate(manifest, live) === false ? ['template'] : [];
  const before = fixedFields(live);
  // What either leaves out was defaulted, or is not in the dump.
  return Object.entries(fixedFields(manifest)).flatMap(([field, value]) =>
    value === undefined || before[field] === undefined || value === before[field] ? [] : field,
  );
}

/** An object that is not replayed, and why. */
export type Unreplayed = Pick<PodReport, 'namespace' | 'name' | 'verdict' | 'summary'> & { kind: string };

type Ruling = Pick<Unreplayed, 'verdict' | 'summary'>;

const refused = (reason: string | undefined): Ruling | undefined =>
  reason === undefined ? undefined : { verdict: 'blocked', summary: `the API server would refuse it, since ${reason}` };

function resizing(claim: PersistentVolumeClaim, live: PersistentVolumeClaim, snapshot: Snapshot): Ruling | undefined {
  const [size, before] = [requestedBytes(claim), requestedBytes(live)];
  if (size === before) return undefined;
  if (size < before) return refused(`a claim cannot shrink, and this one has ${describeAmount('storage', before)}`);
  if (!isBound(live)) return refused('a claim can grow only once it is bound');
  const className = classNameOf(live);
  const canGrow = className ? snapshot.get('StorageClass', className)?.allowVolumeExpansion : false;
  if (canGrow === false) return refused('a claim can grow only if its StorageClass has allowVolumeExpansion');
  const summary = 'it grows, and whether its StorageClass allows that is not known';
  return refused(claimRefusal(claim, snapshot, before)) ?? (canGrow ? undefined : { verdict: 'unknown', summary });
}

function rulingOn(object: KubeObject, live: KubeObject, snapshot: Snapshot): Ruling | undefined {
  const fields = immutableChanges(object, live);
  if (fields.length > 0) return refused(`the ${listOf(fields)} of a live ${object.kind} cannot be changed`);
  if (object.kind === 'PersistentVolumeClaim' && live.kind === object.kind) return resizing(object, live, snapshot);
  if (object.kind !== 'Job' || live.kind !== 'Job' || !haveSameTemplate(object, live)) return undefined;
  const again = 'and applying it again starts no pod';
  if (hasCondition(live, 'Failed')) return { verdict: 'unknown', summary: `it has failed, ${again}. Delete it first` };
  return hasCondition(live, 'Complete') ? { verdict: 'running', summary: `it has completed, ${again}` } : undefined;
}

/** Undefined for an object that is to be replayed. Claims grow one by one, within the release's quotas and classes. */
export function judgeUpdates({ objects, hooks }: Release, snapshot: Snapshot): (Unreplayed | undefined)[] {
  const policies = objects.filter(({ kind }) => ['ResourceQuota', 'LimitRange', 'StorageClass'].includes(kind));
  let cluster = withDependencies(policies, snapshot);
  return objects.map((object) => {
    // A hook is deleted before it is made again.
    const live = hooks.has(object) ? undefined : liveVersionOf(object, snapshot);
    const ruling = live && rulingOn(object, live, cluster);
    if (!ruling) cluster = withGrowth(cluster, object);
    return ruling && { kind: object.kind, namespace: namespaceOf(object), name: object.metadata.name, ...ruling };
  });
}

type Countable = CountedObject & { isNew?: boolean };

/** With the ReplicaSet that a Deployment's rollout makes, and the Job of a CronJob's run. */
function countedWithChildren({ counted, objects }: Release, snapshot: Snapshot): Countable[] {
  const children = objects.flatMap((object) => {
    if (object.kind !== 'Deployment' && object.kind !== 'CronJob') return [];
    const [live, identity] = [liveVersionOf(object, snapshot), workloadOf(object, snapshot)];
    const entry = object.kind === 'CronJob' ? 'count/jobs.batch' : 'count/replicasets.apps';
    return live && haveSameTemplate(object, live) !== false ? [] : { ...identity, counts: { [entry]: 1 }, isNew: true };
  });
  return [...counted, ...children].filter((one) => quotaLines(countCharge(one), snapshot).some(({ wanted }) => wanted));
}

/** A quota that counts an object charges nothing for one that exists. */
export function* countNeeds(release: Release, snapshot: Snapshot): Generator<Need> {
  for (const namespace of unique(release.counted.map((one) => one.namespace)))
    yield { kind: 'ResourceQuota', namespace };
  for (const { kind, namespace, name } of countedWithChildren(release, snapshot))
    if (isKind(kind)) yield { kind, namespace, name };
}

/** The objects for which a quota has no room, but for pods and the claims that they mount: the replay makes those. */
export function beyondQuota(release: Release, snapshot: Snapshot, start: Snapshot): Unreplayed[] {
  const found: Unreplayed[] = [];
  // Of Secrets and custom resources it is not known which exist, only how many.
  let [atLeast, atMost] = [start, start];
  for (const one of countedWithChildren(release, start)) {
    const { kind, namespace, name, isNew } = one;
    if (!isNew && isKind(kind) && snapshot.get(kind, name, namespace)) continue;
    const charge = countCharge(one);
    const hasNone = quotaLines(charge, start).some(({ wanted, used }) => wanted > 0n && used === 0n);
    const isCertain = isNew ?? (hasNone || (isKind(kind) && snapshot.knows(kind, namespace, name)));
    const [certain, possible] = [isCertain ? quotaRefusal(charge, atLeast) : undefined, quotaRefusal(charge, atMost)];
    const doubt: Ruling = { verdict: 'unknown', summary: `unless it exists already, ${possible ?? ''}` };
    if (possible) found.push({ kind, namespace, name, ...(refused(certain) ?? doubt) });
    [atLeast, atMost] = [isCertain ? charged(charge, atLeast) : atLeast, charged(charge, atMost)];
  }
  const subjects = release.objects.filter(isDeployable);
  const mounted = subjects.flatMap((subject) => claimsOf(sketchOf(subject), start));
  let cluster = withClaimsMade(subjects, start).snapshot;
  for (const claim of start.list('PersistentVolumeClaim').filter((one) => isSimulated(one) && !mounted.includes(one))) {
    const [ruling, namespace] = [refused(claimRefusal(claim, cluster)), namespaceOf(claim)];
    if (ruling) found.push({ kind: claim.kind, namespace, name: claim.metadata.name, ...ruling });
    else cluster = charged(claimCharge(claim, namespace, cluster), cluster);
  }
  return found;
}
