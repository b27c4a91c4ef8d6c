import { mountFailureIn, volumeNamedIn } from '../../events/kubelet.js';
import { isNodeReady } from '../../knowledge/node-life.js';
import { present, unique } from '../../model/collections.js';
import type { Edit } from '../../model/edit.js';
import { namesOf, namespaceOf } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { claimNamesOf, isPending, isTerminating } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { podsIn, type Need } from '../../model/snapshot.js';
import { attachmentsOf, usersOfClaim } from '../../model/storage.js';
import { stalledRollout } from '../../simulate/revisions.js';
import { culpritOf, defineCauses, type Detector, type Finding, type FindingDetails } from '../finding.js';
import { chainsOf, otherUsersOf, type Chain } from '../storage/chain.js';
import { heldByStuckPod } from '../terminating.js';
import type { Debt } from '../ties/debt.js';
import type { Start } from './start.js';

export const ATTACH_CAUSES = defineCauses('start-up', {
  /**
   * A volume that serves one node at a time is attached to another (Multi-Attach). The node and pod that hold it are
   * found from the namespace's pods and the VolumeAttachments, so also after the event has expired. A failing detach
   * is quoted. **Fix:** Use `strategy: Recreate` if the holder is the old pod of a rollout. Wait if it is terminating.
   * Otherwise stop sharing the claim across nodes.
   */
  VolumeAttachedElsewhere: {},
});

const RECREATE = { spec: { strategy: { type: 'Recreate', rollingUpdate: null } } };
const WAYS_TO_UNSHARE =
  'Give each pod a claim of its own (a StatefulSet does), keep the pods on one node with pod affinity, or move the data to a ReadWriteMany class.';

/** The event is written once and expires, so the same is read from the volume. */
function attachesToOneNode({ volume }: Chain, { snapshot }: Start): boolean {
  const { csi, accessModes = [] } = volume?.spec ?? {};
  if (!csi || !snapshot.knows('CSIDriver', undefined, csi.driver)) return false;
  const isShared = accessModes.some((mode) => mode.endsWith('Many'));
  return !isShared && snapshot.get('CSIDriver', csi.driver)?.spec?.attachRequired !== false;
}

/** For holders that are not on their way out. */
function shared({ pod, snapshot }: Start, holders: readonly Pod[]): FindingDetails {
  const rollout = stalledRollout(pod, snapshot);
  const advice = [{ title: 'stop sharing the claim across nodes', notes: [WAYS_TO_UNSHARE] }];
  if (!rollout?.oldPods.some((old) => holders.includes(old)))
    return { headline: 'another pod uses its volume on another node', advice };
  const { metadata, spec } = rollout.deployment;
  const edits: Edit[] = [{ type: 'merge', object: rollout.deployment, patch: RECREATE, byName: true }];
  const notes = ['The app is down between the two pods, in this and every later rollout.'];
  if ((spec.replicas ?? 1) > 1) notes.push('Replicas that land on different nodes still cannot share the volume.');
  const title = `have Deployment ${metadata.name} stop the old pod first`;
  return {
    headline: 'the old pod of its rollout keeps its volume on another node, and each waits for the other',
    evidence: `The RollingUpdate of Deployment ${metadata.name} stops no old pod until a new one is ready.`,
    advice: { title, edits, yaml: 'strategy:\n  type: Recreate', notes },
  };
}

function handover({ snapshot }: Start, nodes: readonly string[], debt: Debt | undefined): FindingDetails {
  const isDown = (name: string): boolean => {
    const node = snapshot.node(name);
    return node ? !isNodeReady(node) : snapshot.knows('Node', undefined, name);
  };
  const down = listOf(nodes.filter(isDown));
  const evidence = ['A volume is detached once its last pod there has stopped, by force after about 6 minutes.'];
  if (!down)
    return { headline: 'its volume has yet to be detached from another node', evidence, waitHelps: null, debt };
  const notes = ['Detaching a volume from a machine that still writes to it can corrupt the data.'];
  return {
    headline: `its volume is still attached to ${down}, which is down`,
    evidence: `${down} is gone or NotReady, so it cannot confirm that the volume is unmounted.`,
    waitHelps: null,
    advice: { title: `have an administrator make sure that ${down} is powered off, and then remove it`, notes },
  };
}

function heldElsewhere(chain: Chain, start: Start): Finding | undefined {
  const { nodeName, snapshot } = start;
  const { volumeName = '' } = chain.claim.spec;
  const attached = attachmentsOf([volumeName], snapshot).filter(({ status }) => status?.attached);
  // After a forced detach, the old pod may still stand on its lost node.
  if (!volumeName || attached.some(({ spec }) => spec.nodeName === nodeName)) return undefined;
  const holders = otherUsersOf(chain.claim, start).filter(({ spec }) => spec.nodeName !== nodeName);
  const active = holders.filter((holder) => !isPending(holder));
  const isReported = start.events.some((it) => mountFailureIn(it).isMultiAttach && volumeNamedIn(it) === volumeName);
  if (!isReported && !(attachesToOneNode(chain, start) && active.length + attached.length > 0)) return undefined;
  const users = active.length > 0 ? active : holders;
  const nodes = unique(present([...users, ...attached].map(({ spec }) => spec.nodeName)));
  const staying = users.filter((user) => !isTerminating(user));
  const by = users.length > 0 ? `, for pod ${listOf(namesOf(users))}` : '';
  const program = attached.find(({ status }) => status?.detachError)?.spec.attacher;
  const debt: Debt | undefined = program ? { role: 'attacher', program, names: [volumeName] } : undefined;
  return ATTACH_CAUSES.VolumeAttachedElsewhere({
    message: `Multi-Attach: volume ${volumeName} of claim ${chain.name} serves one node at a time and is attached to ${listOf(nodes) || 'another node'}${by}.`,
    culprit: culpritOf(chain.claim),
    ...(staying.length > 0
      ? shared(start, staying)
      : (heldByStuckPod(users, 'its volume', snapshot) ?? handover(start, nodes, debt))),
  });
}

export const multiAttach: Detector<Start> = {
  /** The pods that share the pod's claims, and the nodes that may still hold their volumes. */
  needs(pod, snapshot) {
    const [namespace, claims] = [namespaceOf(pod), claimNamesOf(pod)];
    if (claims.length === 0) return [];
    const volumes = present(chainsOf({ pod, snapshot }).map(({ claim }) => claim?.spec.volumeName));
    const sharers = claims.flatMap((name) => usersOfClaim(name, namespace, snapshot));
    const nodes = present([...sharers, ...attachmentsOf(volumes, snapshot)].map(({ spec }) => spec.nodeName));
    return [...nodes.map((name): Need => ({ kind: 'Node', name })), podsIn(namespace)];
  },
  detect: (start) => !start.hasSandbox && chainsOf(start).map((chain) => chain.claim && heldElsewhere(chain, start)),
};
