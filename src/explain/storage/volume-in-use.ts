// What keeps a sound volume from the pod: another pod has it, or the node can attach no more.
import { qualifiedName } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { ownersOf } from '../../model/owners.js';
import { isTerminating } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { stalledRollout } from '../../simulate/revisions.js';
import { USUAL_TERMINATION } from '../../simulate/simulation.js';
import { alikeRejections, isSibling, nodesOf, type Alike } from '../case.js';
import { culpritOf, defineCauses, type Finding, type FindingDetails } from '../finding.js';
import { describeGraceEnd, graceEnd, heldByStuckPod } from '../terminating.js';
import { describeRange, nameNodes } from '../wording.js';
import { otherUsersOf, type Chain, type StorageContext } from './chain.js';
import { driverNotOnNodes } from './node-plugin.js';

const CAUSES = defineCauses('storage', {
  /**
   * The claim is `ReadWriteOncePod`, and another pod with a node uses it. If that is the old pod of a rolling update,
   * each waits for the other. **Fix:** Use `strategy: Recreate`, or give each pod its own claim. If the holder is
   * terminating, wait.
   */
  ClaimHeldByAnotherPod: { namesHolder: true, rules: ['VolumeRestrictions'] },
  /**
   * The node has as many volumes of one driver as its CSINode allows. The answer gives the limit, the number in use
   * and the number needed. **Fix:** Open or add another node, or move a pod that has volumes.
   */
  AttachLimitReached: { rules: ['NodeVolumeLimits'] },
  /**
   * The pod names a disk inline, without a claim, and another pod on the node has the same disk. **Fix:** Wait for
   * that pod to end, or use another disk.
   */
  DiskInUse: { rules: ['VolumeRestrictions'] },
});

function whetherToWait(holder: Pod, what: string, context: StorageContext): Partial<FindingDetails> {
  const { pod, snapshot, owners } = context;
  const stuck = heldByStuckPod([holder], what, snapshot);
  if (stuck) return stuck;
  if (isTerminating(holder))
    return {
      evidence: `That pod is terminating, and its grace period ${describeGraceEnd(holder, snapshot)}.`,
      waitHelps: true,
      waitUntil: graceEnd(holder) + USUAL_TERMINATION,
      awaited: `${holder.metadata.name} is on its way out`,
    };
  const rollout = stalledRollout(pod, snapshot);
  if (rollout?.oldPods.includes(holder))
    return {
      headline: `the old pod of its rollout holds ${what}, and each waits for the other`,
      evidence: 'Deleting the old pod only makes its ReplicaSet start another.',
      prevention: 'Keep strategy Recreate in the manifest of a Deployment whose volume cannot be shared.',
      advice: {
        title: `set the strategy of Deployment ${rollout.deployment.metadata.name} to Recreate`,
        lastResort: true,
      },
    };
  const title =
    owners.top && isSibling(context, holder)
      ? `run one replica of ${owners.top.metadata.name}, or give each a volume of its own, as a StatefulSet does`
      : `wait for ${holder.metadata.name} to end, or give this pod a volume of its own`;
  const mayEnd = ownersOf(holder, snapshot).chain[0]?.kind === 'Job';
  return { waitHelps: mayEnd ? null : undefined, advice: { title, lastResort: true } };
}

/** Read from the pods of the namespace, so it needs no access to nodes. */
export function heldByOnePod({ name, claim }: Chain, context: StorageContext): Finding | undefined {
  const [holder] = claim.spec.accessModes?.includes('ReadWriteOncePod') ? otherUsersOf(claim, context) : [];
  if (!holder) return undefined;
  return CAUSES.ClaimHeldByAnotherPod({
    headline: `another pod holds its claim ${name}`,
    message: `Claim ${name} is ReadWriteOncePod, and pod ${holder.metadata.name} on ${holder.spec.nodeName ?? ''} uses it.`,
    culprit: culpritOf(claim),
    ...whetherToWait(holder, `its claim ${name}`, context),
  });
}

const diskInUse = ([{ node, blocker }]: Alike<'diskInUse'>, context: StorageContext): Finding =>
  CAUSES.DiskInUse({
    headline: `another pod on ${node.name} uses the disk of its volume ${blocker.volume.name}`,
    message: `Volume ${blocker.volume.name} names a disk that pod ${qualifiedName(blocker.holder)} has mounted, and the two cannot share it.`,
    culprit: culpritOf(blocker.holder),
    ...whetherToWait(blocker.holder, 'its disk', context),
  });

function attachLimit(alike: Alike<'attachLimit'>): Finding {
  const [{ node, blocker }] = alike;
  const nodes = nameNodes(nodesOf(alike));
  const [limits, attached] = [alike.map((it) => it.blocker.limit), alike.map((it) => it.blocker.attached)];
  const users =
    alike.length > 1 ? [] : node.pods.filter(({ spec }) => spec.volumes?.some((it) => it.persistentVolumeClaim));
  const notes = ['The limit comes from the machine type. Autoscalers may not add a node for it.'];
  return CAUSES.AttachLimitReached({
    headline: `${nodes} cannot attach ${blocker.wanted > 1 ? 'that many more volumes' : 'another volume'}`,
    message: `The driver ${blocker.driver} has a limit of ${describeRange(limits, String)} on ${nodes}, with ${describeRange(attached, String)} in use; the pod needs ${blocker.wanted} more.`,
    evidence: users.length > 0 && `Pods with claims there: ${listOf(users.map(qualifiedName).sort())}.`,
    culprit: `CSIDriver/${blocker.driver}`,
    advice: { title: 'add a node, or move a pod with volumes elsewhere', notes, lastResort: true },
  });
}

function driverAbsent(alike: Alike<'driverNotOnNode'>, { snapshot }: StorageContext): Finding {
  const names = nodesOf(alike).map(({ name }) => name);
  const finding = driverNotOnNodes(alike[0].blocker.driver, names, 'the scheduler keeps the pod away', snapshot);
  return finding.with({ rules: ['NodeVolumeLimits'] });
}

/** What nodes lack for the pod's volumes as a whole. */
export function volumesInUse(context: StorageContext): Finding[] {
  const meant = context.open.length > 0 ? [] : context.meant;
  return [
    ...alikeRejections(meant, 'diskInUse', ({ volume }) => volume.name).map((alike) => diskInUse(alike, context)),
    ...alikeRejections(meant, 'driverNotOnNode', ({ driver }) => driver).map((alike) => driverAbsent(alike, context)),
    ...alikeRejections(meant, 'attachLimit', ({ driver }) => driver).map(attachLimit),
  ];
}
