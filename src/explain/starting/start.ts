import { currentEvents } from '../../events/kubelet.js';
import { findNamed } from '../../model/collections.js';
import type { Edit, Proposal } from '../../model/edit.js';
import type { Container, KubeEvent, Pod } from '../../model/kube/index.js';
import { hasCondition, statusesOf } from '../../model/pods.js';
import type { Case } from '../case.js';

/** `title` is `container app` or `init container migrate`. `reason` is why it is waiting, and empty if it is not. */
function containerIn(pod: Pod, spec: Container, init: boolean) {
  const status = findNamed(statusesOf(pod), spec.name);
  const { reason = '', message = '' } = status?.state?.waiting ?? {};
  return { spec, status, init, title: `${init ? 'init container' : 'container'} ${spec.name}`, reason, message };
}

export type StartingContainer = ReturnType<typeof containerIn>;

/** A terminated container shows nothing: its sandbox may have been lost since. */
const wasTried = ({ status, reason }: StartingContainer): boolean =>
  status?.state?.running !== undefined || !['', 'ContainerCreating', 'PodInitializing'].includes(reason);

/** A pod that has a node, and how far the kubelet has got with it. */
export type Start = ReturnType<typeof startOf>;

export function startOf(podCase: Case, nodeName: string) {
  const { pod, snapshot } = podCase;
  const inits = pod.spec.initContainers ?? [];
  const containers = [...inits, ...pod.spec.containers].map((spec) => containerIn(pod, spec, inits.includes(spec)));
  // With a sandbox, its volumes are mounted and its network is up.
  const hasSandbox = hasCondition(pod, 'PodReadyToStartContainers') || containers.some(wasTried);
  return { ...podCase, nodeName, containers, hasSandbox, events: currentEvents(snapshot.eventsAbout(pod), hasSandbox) };
}

export const eventsWith = ({ events }: Start, ...reasons: string[]): KubeEvent[] =>
  events.filter(({ reason = '' }) => reasons.includes(reason));

/** A bound pod's spec is frozen, so the change, a strategic merge patch, goes to the owner that makes the next pod. */
export function changeTemplate({ pod, owners: { top, beyond } }: Start, patch: object, advice: Proposal): Proposal {
  const noting = (note: string): Proposal => ({ ...advice, notes: [note] });
  if (beyond) return noting(`Make the change in ${beyond.kind} ${beyond.name}, which owns the pod.`);
  if (!top || top.kind === 'Job' || top.kind === 'CronJob')
    return noting(`This part of a ${top ? 'Job' : 'pod'} is frozen: edit its manifest and create it anew.`);
  const edits: Edit[] = [{ type: 'merge', object: top, patch: { spec: { template: { spec: patch } } }, byName: true }];
  if (top.kind !== 'Deployment') edits.push({ type: 'delete', pods: [pod], mode: 'pending' });
  return { ...noting('Make the same change in the manifest or chart, or the next deploy undoes it.'), edits };
}
