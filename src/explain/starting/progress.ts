import { condense } from '../../events/condense.js';
import { STAGE } from '../../events/kubelet.js';
import { conditionOf } from '../../model/pods.js';
import { describeDuration } from '../../model/prose.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { ageOf } from '../wording.js';
import { eventsWith, inNamespace, type Start } from './start.js';

const CAUSES = defineCauses('start-up', {
  /**
   * No fault is known, and the pod was bound less than 5 minutes ago, or less than 15 if an image is being pulled.
   * **Fix:** Wait.
   */
  StartingNormally: {},
  /**
   * No fault is known, but the start takes longer than that. Any warning of an unknown kind is quoted. **Fix:** Look
   * for a new event, or read the kubelet's log.
   */
  StartStalled: {},
});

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
  const shared = {
    message: `It was bound ${describeDuration(elapsed)} ago, and the kubelet on ${nodeName} ${activity(start, image)}.`,
    evidence: unknownWarnings(start),
    culprit: `Node/${nodeName}`,
  };
  if (elapsed < (image ? USUAL_PULL : USUAL_START)) {
    const waitHelps = shared.evidence.length === 0 || null;
    const headline = waitHelps
      ? `it is starting normally on ${nodeName}`
      : `it has only just been bound to ${nodeName}`;
    return CAUSES.StartingNormally({ ...shared, headline, waitHelps });
  }
  return CAUSES.StartStalled({
    ...shared,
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
