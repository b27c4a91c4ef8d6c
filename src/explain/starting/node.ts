import { condense } from '../../events/condense.js';
import { STAGE } from '../../events/kubelet.js';
import type { Proposal } from '../../model/edit.js';
import { templateOf } from '../../model/owners.js';
import { conditionOf } from '../../model/pods.js';
import { describeDuration } from '../../model/prose.js';
import { describing } from '../calls.js';
import { defineCauses, type Detector, type Finding, type FindingDetails } from '../finding.js';
import { networkDebt } from '../ties/debt.js';
import { ageOf } from '../wording.js';
import { changeTemplate, eventsWith, inNamespace, type Start } from './start.js';

const CAUSES = defineCauses('start-up', {
  /**
   * `spec.nodeName` names a node that does not exist, so no kubelet and no scheduler looks at the pod. **Fix:** Wait
   * for a controller to replace the pod, or remove `nodeName` from the manifest.
   */
  BoundNodeGone: { standsAlone: true },
  /** The pod's node is not `Ready`. The condition's message is quoted. **Fix:** Repair or replace the node. */
  BoundNodeNotReady: {},
  /**
   * No fault is known, and the pod was bound less than 5 minutes ago, or less than 15 if an image is being pulled.
   * **Fix:** Wait.
   */
  StartingNormally: {},
  /**
   * No fault is known, but the start takes longer than that. Any warning of an unknown kind is quoted. **Fix:** Look
   * for a new event, or read the kubelet's log.
   */
  StartStalled: { faultOfNode: true },
});

function replacement(start: Start): Pick<FindingDetails, 'waitHelps' | 'advice'> {
  const { top } = start.owners;
  if (top && !templateOf(top).spec.nodeName) {
    const wait: Proposal = {
      title: 'wait for the pod to be collected',
      notes: [`Pods of a deleted node are removed within a few minutes, and ${top.kind} ${top.metadata.name} goes on.`],
    };
    return { waitHelps: true, advice: [wait] };
  }
  const title = 'remove nodeName, so that the scheduler chooses a node';
  return { advice: [changeTemplate(start, { title, patch: { nodeName: null } })] };
}

export const goneNode: Detector<Start> = {
  causes: CAUSES,
  needs: ({ spec }) => [{ kind: 'Node', name: spec.nodeName }],
  detect(start) {
    const { snapshot, nodeName } = start;
    if (snapshot.node(nodeName) || !snapshot.knows('Node', undefined, nodeName)) return [];
    return [
      CAUSES.BoundNodeGone({
        headline: `it is bound to node ${nodeName}, which does not exist`,
        message: `spec.nodeName is ${nodeName}, and the cluster has no such node.`,
        evidence: ['No kubelet will start the pod, and the scheduler leaves alone a pod that has a nodeName.'],
        culprit: `Node/${nodeName}`,
        ...replacement(start),
      }),
    ];
  },
};

export const unreadyNode: Detector<Start> = {
  causes: CAUSES,
  detect({ snapshot, nodeName }) {
    const node = snapshot.get('Node', nodeName);
    const ready = node && conditionOf(node, 'Ready');
    if (!ready || ready.status === 'True') return [];
    const age = ageOf(ready.lastTransitionTime, snapshot);
    const state = age === undefined ? 'is NotReady' : `has been NotReady for ${describeDuration(age)}`;
    const why = ready.message ?? ready.reason;
    return [
      CAUSES.BoundNodeNotReady({
        headline: `its node ${nodeName} is NotReady`,
        message: `Node ${nodeName} ${state}${why ? `: ${condense(why)}` : '.'}`,
        culprit: `Node/${nodeName}`,
        debt: networkDebt(ready, [nodeName]),
        waitHelps: null,
        advice: [
          {
            title: `have an administrator repair or replace ${nodeName}`,
            calls: describing('node', nodeName),
            notes: ['A bound pod never moves. It starts when the node is back, or is evicted if the node stays away.'],
          },
        ],
      }),
    ];
  },
};

const USUAL_START = 5 * 60_000;
/** Images of several gigabytes are common. */
const USUAL_PULL = 15 * 60_000;

const imageIn = (message = ''): string | undefined => /image "([^"]+)"/.exec(message)?.[1];

function imageBeingPulled(start: Start): string | undefined {
  const pulled = eventsWith(start, 'Pulled').map(({ message }) => imageIn(message));
  return eventsWith(start, 'Pulling')
    .map(({ message }) => imageIn(message))
    .find((image) => !pulled.includes(image));
}

function activity(start: Start, image: string | undefined): string {
  if (image) return `is pulling image ${image}`;
  if (!start.containers.some(({ status }) => status)) return 'has reported nothing about the pod';
  return start.reached > STAGE.volumes ? 'is starting the containers' : 'is preparing volumes and the sandbox';
}

function unknownWarnings(start: Start): string[] {
  const { snapshot, pod, events } = start;
  const warning = events.find(({ type, reason }) => type === 'Warning' && reason !== 'FailedScheduling');
  if (warning) return [`The last warning is ${warning.reason ?? ''}: ${condense(warning.message ?? '')}`];
  return snapshot.knowsEventsAbout(pod) ? [] : ["The pod's events could not be read."];
}

function progressOf(start: Start): Finding {
  const { pod, nodeName, snapshot } = start;
  const boundAt =
    conditionOf(pod, 'PodScheduled')?.lastTransitionTime ?? pod.status?.startTime ?? pod.metadata.creationTimestamp;
  const elapsed = ageOf(boundAt, snapshot) ?? 0;
  const image = imageBeingPulled(start);
  const warnings = unknownWarnings(start);
  const shared = {
    message: `It was bound ${describeDuration(elapsed)} ago, and the kubelet on ${nodeName} ${activity(start, image)}.`,
    evidence: warnings,
    culprit: `Node/${nodeName}`,
  };
  if (elapsed < (image ? USUAL_PULL : USUAL_START)) {
    const waitHelps = warnings.length === 0 || null;
    const headline = waitHelps
      ? `it is starting normally on ${nodeName}`
      : `it has only just been bound to ${nodeName}`;
    return CAUSES.StartingNormally({ ...shared, headline, waitHelps });
  }
  return CAUSES.StartStalled({
    ...shared,
    debt: start.reached > STAGE.volumes ? undefined : { role: 'network agent', nodes: [nodeName], isHunch: true },
    headline: `it is taking unusually long to start on ${nodeName}`,
    waitHelps: null,
    advice: [
      {
        title: `look for a new event, or have an administrator read the kubelet's log on ${nodeName}`,
        calls: [inNamespace(start, 'describe', 'pod', pod.metadata.name)],
      },
    ],
  });
}

/** The answer when no detector before it finds a fault. */
export const startProgress: Detector<Start> = {
  causes: CAUSES,
  detect: (start, earlier) => (earlier.length === 0 ? [progressOf(start)] : []),
};
