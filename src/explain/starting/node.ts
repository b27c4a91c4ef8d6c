// Whether the node is there and ready, and how far its kubelet has got with the pod.
import { condense, describeEvent } from '../../events/condense.js';
import { describing } from '../../model/edit.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Condition } from '../../model/kube/index.js';
import { templateOf } from '../../model/owners.js';
import { conditionOf } from '../../model/pods.js';
import { describeDuration } from '../../model/prose.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { networkDebt } from '../ties/debt.js';
import { ageOf } from '../wording.js';
import { changeTemplate, eventsWith, type Start } from './start.js';

const CAUSES = defineCauses('start-up', {
  /**
   * `spec.nodeName` names a node that does not exist, so no kubelet and no scheduler looks at the pod. **Fix:** Wait
   * for a controller to replace the pod, or remove `nodeName` from the manifest.
   */
  BoundNodeGone: { standsAlone: true },
  /** The pod's node is not `Ready`. The condition's message is quoted. **Fix:** Repair or replace the node. */
  BoundNodeNotReady: { waitHelps: null },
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

function goneNode(start: Start): Finding {
  const { nodeName, owners } = start;
  const maker = owners.top && !templateOf(owners.top).spec.nodeName && `${owners.top.kind} ${owners.top.metadata.name}`;
  const unpin = { title: 'remove nodeName, so that the scheduler chooses a node' };
  const notes = maker ? [`Pods of a deleted node are removed within a few minutes, and ${maker} goes on.`] : [];
  const wait = { title: 'wait for the pod to be collected', notes };
  return CAUSES.BoundNodeGone({
    headline: `it is bound to node ${nodeName}, which does not exist`,
    message: `spec.nodeName is ${nodeName}, and the cluster has no such node.`,
    evidence: 'No kubelet will start the pod, and the scheduler leaves alone a pod that has a nodeName.',
    culprit: `Node/${nodeName}`,
    waitHelps: maker ? true : undefined,
    advice: maker ? wait : changeTemplate(start, { nodeName: null }, unpin),
  });
}

function unreadyNode(ready: Condition, { snapshot, nodeName }: Start): Finding {
  const age = ageOf(ready.lastTransitionTime, snapshot);
  const state = age === undefined ? 'is NotReady' : `has been NotReady for ${describeDuration(age)}`;
  const why = ready.message ?? ready.reason;
  const title = `have an administrator repair or replace ${nodeName}`;
  const notes = ['A bound pod never moves. It starts when the node is back, or is evicted if the node stays away.'];
  return CAUSES.BoundNodeNotReady({
    headline: `its node ${nodeName} is NotReady`,
    message: `Node ${nodeName} ${state}${why ? `: ${condense(why)}` : '.'}`,
    culprit: `Node/${nodeName}`,
    debt: networkDebt(ready, [nodeName]),
    advice: { title, calls: describing('node', nodeName), notes },
  });
}

export const boundNode: Detector<Start> = {
  needs: ({ spec }) => [{ kind: 'Node', name: spec.nodeName }],
  detect(start) {
    const node = start.snapshot.get('Node', start.nodeName);
    if (!node) return start.snapshot.knows('Node', undefined, start.nodeName) && goneNode(start);
    const ready = conditionOf(node, 'Ready');
    return ready && ready.status !== 'True' && unreadyNode(ready, start);
  },
};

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
