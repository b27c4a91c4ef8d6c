import { isMultiAttach, STAGE, volumeNamedIn } from '../../events/kubelet.js';
import { unique } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { claimNamesOf, conditionOf, isPending, isTerminating } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { podsIn, type Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import { stalledRollout } from '../../simulate/revisions.js';
import { culpritOf } from '../case.js';
import { defineCauses, present, type Detector, type Finding, type FindingDetails } from '../finding.js';
import { chainsOf, otherUsersOf, type Chain } from '../storage/chain.js';
import { heldByStuckPod } from '../terminating.js';
import { namesOf } from '../wording.js';
import { eventsWith, type Start } from './start.js';

export const ATTACH_CAUSES = defineCauses('start-up', {
  /**
   * A volume that serves one node at a time is attached to another (Multi-Attach). The node and pod that hold it are
   * found from the namespace's pods and the VolumeAttachments, so also after the event has expired. **Fix:** Use
   * `strategy: Recreate` if the holder is the old pod of a rollout. Wait if it is terminating. Otherwise stop sharing
   * the claim across nodes.
   */
  VolumeAttachedElsewhere: {},
});

type MultiAttachFinding = Pick<FindingDetails, 'headline' | 'evidence' | 'waitHelps' | 'advice' | 'prevention'>;

const RECREATE = { spec: { strategy: { type: 'Recreate', rollingUpdate: null } } };

/** The event is written once and expires, so the same is read from the volume. */
function attachesToOneNode({ volume }: Chain, { snapshot }: Start): boolean {
  const driver = volume?.spec.csi?.driver;
  return (
    driver !== undefined &&
    snapshot.knows('CSIDriver', undefined, driver) &&
    snapshot.get('CSIDriver', driver)?.spec?.attachRequired !== false &&
    !volume?.spec.accessModes?.some((mode) => mode.endsWith('Many'))
  );
}

const attachedElsewhere = ({ claim }: Chain, { snapshot, nodeName }: Start): string[] =>
  snapshot
    .list('VolumeAttachment')
    .filter(({ spec, status }) => spec.source?.persistentVolumeName === claim.spec.volumeName && status?.attached)
    .map(({ spec }) => spec.nodeName)
    .filter((name) => name !== nodeName);

function deadlock(start: Start, holders: readonly Pod[]): MultiAttachFinding | undefined {
  const rollout = stalledRollout(start.pod, start.snapshot);
  if (!rollout?.oldPods.some((old) => holders.includes(old))) return undefined;
  const { name } = rollout.deployment.metadata;
  const several = (rollout.deployment.spec.replicas ?? 1) > 1;
  return {
    headline: 'the old pod of its rollout keeps its volume on another node, and each waits for the other',
    evidence: [`The RollingUpdate of Deployment ${name} stops no old pod until a new one is ready.`],
    advice: [
      {
        title: `have Deployment ${name} stop the old pod first`,
        edits: [{ type: 'merge', object: rollout.deployment, patch: RECREATE, byName: true }],
        yaml: 'strategy:\n  type: Recreate',
        notes: [
          'The app is down between the two pods, in this and every later rollout.',
          ...(several ? ['Replicas that land on different nodes still cannot share the volume.'] : []),
        ],
      },
    ],
  };
}

function handover({ snapshot }: Start, nodes: readonly string[], users: readonly Pod[]): MultiAttachFinding {
  const stuck = heldByStuckPod(users, 'its volume', snapshot);
  if (stuck) return stuck;
  const down = nodes.filter((name) => {
    const node = snapshot.get('Node', name);
    return node ? conditionOf(node, 'Ready')?.status !== 'True' : snapshot.knows('Node', undefined, name);
  });
  if (down.length === 0) {
    const evidence = ['A volume is detached once its last pod there has stopped, by force after about 6 minutes.'];
    return { headline: 'its volume has yet to be detached from another node', evidence, waitHelps: null };
  }
  return {
    headline: `its volume is still attached to ${listOf(down)}, which is down`,
    evidence: [`${listOf(down)} is gone or NotReady, so it cannot confirm that the volume is unmounted.`],
    waitHelps: null,
    advice: [
      {
        title: `have an administrator make sure that ${listOf(down)} is powered off, and then remove it`,
        notes: ['Detaching a volume from a machine that still writes to it can corrupt the data.'],
      },
    ],
  };
}

const SHARED: MultiAttachFinding = {
  headline: 'another pod uses its volume on another node',
  advice: [
    {
      title: 'stop sharing the claim across nodes',
      notes: [
        'Give each pod a claim of its own (a StatefulSet does), keep the pods on one node with pod affinity, or move the data to a ReadWriteMany class.',
      ],
    },
  ],
};

function check(chain: Chain, start: Start): Finding[] {
  const { claim } = chain;
  const { volumeName } = claim.spec;
  if (!volumeName) return [];
  const holders = otherUsersOf(claim, start).filter(({ spec }) => spec.nodeName !== start.nodeName);
  const active = holders.filter((holder) => !isPending(holder));
  const attached = attachedElsewhere(chain, start);
  const reported = eventsWith(start, 'FailedAttachVolume').some(
    (event) => isMultiAttach(event) && volumeNamedIn(event) === volumeName,
  );
  if (!reported && !(attachesToOneNode(chain, start) && active.length + attached.length > 0)) return [];
  const users = active.length > 0 ? active : holders;
  const nodes = unique([...users.flatMap(({ spec }) => spec.nodeName ?? []), ...attached]);
  const staying = users.filter((user) => !isTerminating(user));
  const where = nodes.length > 0 ? listOf(nodes) : 'another node';
  const by = users.length > 0 ? `, for pod ${listOf(namesOf(users))}` : '';
  return [
    ATTACH_CAUSES.VolumeAttachedElsewhere({
      message: `Multi-Attach: volume ${volumeName} of claim ${claim.metadata.name} serves one node at a time and is attached to ${where}${by}.`,
      culprit: culpritOf(claim),
      ...(staying.length > 0 ? (deadlock(start, staying) ?? SHARED) : handover(start, nodes, users)),
    }),
  ];
}

/** The pods that share the pod's claims, and the nodes that may still hold their volumes. */
function needs(pod: Pod, snapshot: Snapshot): Need[] {
  const claims = claimNamesOf(pod);
  if (claims.length === 0) return [];
  const volumes = chainsOf({ pod, snapshot }).flatMap(({ claim }) => claim?.spec.volumeName ?? []);
  const sharers = snapshot
    .list('Pod', namespaceOf(pod))
    .filter((other) => claimNamesOf(other).some((name) => claims.includes(name)));
  const attachments = snapshot
    .list('VolumeAttachment')
    .filter(({ spec }) => volumes.includes(spec.source?.persistentVolumeName ?? ''));
  const nodes = present([...sharers, ...attachments].map(({ spec }) => spec.nodeName));
  return [...nodes.map((name): Need => ({ kind: 'Node', name })), podsIn(namespaceOf(pod))];
}

export const multiAttach: Detector<Start> = {
  causes: ATTACH_CAUSES,
  needs,
  detect: (start) =>
    start.reached > STAGE.volumes ? [] : chainsOf(start).flatMap((chain) => (chain.claim ? check(chain, start) : [])),
};
