// How far the kubelet has got with a pod in which no fault is found, and whether that is usual.
import { describeEvent } from '../../events/condense.js';
import { describing } from '../../model/edit.js';
import { namespaceOf } from '../../model/kinds.js';
import { conditionOf } from '../../model/pods.js';
import { describeDuration } from '../../model/prose.js';
import { defineCauses, type Finding } from '../finding.js';
import { ageOf } from '../wording.js';
import { eventsWith, type Start } from './start.js';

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
  StartStalled: { faultOfNode: true, waitHelps: null },
});

const USUAL_START = 5 * 60_000;
/** Images of several gigabytes are common. */
const USUAL_PULL = 15 * 60_000;

const imagesIn = (start: Start, reason: string): string[] =>
  eventsWith(start, reason).flatMap(({ message = '' }) => /image "([^"]+)"/.exec(message)?.[1] ?? []);

function activity({ containers, hasSandbox }: Start): string {
  if (!containers.some(({ status }) => status)) return 'has reported nothing about the pod';
  return hasSandbox ? 'is starting the containers' : 'is preparing volumes and the sandbox';
}

/** The answer when no detector before it finds a fault. */
export function startProgress(start: Start, earlier: readonly Finding[]): Finding | undefined {
  if (earlier.length > 0) return undefined;
  const { pod, nodeName, snapshot, events } = start;
  const boundAt = conditionOf(pod, 'PodScheduled')?.lastTransitionTime ?? pod.status?.startTime;
  const elapsed = ageOf(boundAt ?? pod.metadata.creationTimestamp, snapshot) ?? 0;
  const image = imagesIn(start, 'Pulling').find((one) => !imagesIn(start, 'Pulled').includes(one));
  const warning = events.find(({ type, reason }) => type === 'Warning' && reason !== 'FailedScheduling');
  const unread = !snapshot.knowsEventsAbout(pod) && "The pod's events could not be read.";
  const doubt = warning ? `The last warning is ${describeEvent(warning)}` : unread;
  const shared = {
    message: `It was bound ${describeDuration(elapsed)} ago, and the kubelet on ${nodeName} ${image ? `is pulling image ${image}` : activity(start)}.`,
    evidence: doubt,
    culprit: `Node/${nodeName}`,
  };
  const headline = doubt ? `it has only just been bound to ${nodeName}` : `it is starting normally on ${nodeName}`;
  if (elapsed < (image ? USUAL_PULL : USUAL_START))
    return CAUSES.StartingNormally({ ...shared, headline, waitHelps: doubt ? null : true });
  const title = `look for a new event, or have an administrator read the kubelet's log on ${nodeName}`;
  return CAUSES.StartStalled({
    ...shared,
    debt: start.hasSandbox ? undefined : { role: 'network agent', nodes: [nodeName], isHunch: true },
    headline: `it is taking unusually long to start on ${nodeName}`,
    advice: { title, calls: describing('pod', pod.metadata.name, namespaceOf(pod)) },
  });
}
