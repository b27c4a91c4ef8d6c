import { currentEvents, STAGE, type KubeletStage } from '../../events/kubelet.js';
import type { Edit, KubectlCall, Proposal } from '../../model/edit.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Container, ContainerStatus, KubeEvent, Pod } from '../../model/kube/index.js';
import { conditionOf } from '../../model/pods.js';
import type { Case } from '../case.js';

export interface StartingContainer {
  spec: Container;
  status?: ContainerStatus;
  init: boolean;
}

/** A pod that has a node, and how far the kubelet has got with it. */
export interface Start extends Case {
  nodeName: string;
  /** Init containers first. */
  containers: readonly StartingContainer[];
  reached: KubeletStage;
  /** Newest first, without those of steps that have since succeeded. */
  events: readonly KubeEvent[];
}

function containersOf({ spec, status }: Pod): StartingContainer[] {
  const pair = (specs: readonly Container[] = [], statuses: readonly ContainerStatus[] = [], init = false) =>
    specs.map((container) => ({ spec: container, status: statuses.find(({ name }) => name === container.name), init }));
  return [
    ...pair(spec.initContainers, status?.initContainerStatuses, true),
    ...pair(spec.containers, status?.containerStatuses),
  ];
}

/** Waiting reasons that the kubelet gives before it has tried anything with the container. */
const UNTRIED = new Set([undefined, 'ContainerCreating', 'PodInitializing']);

/** A terminated container shows nothing: its sandbox may have been lost since. */
const hasSandbox = ({ status }: StartingContainer): boolean =>
  status?.state?.running !== undefined || !UNTRIED.has(status?.state?.waiting?.reason);

export function startOf(situation: Case, nodeName: string): Start {
  const { pod, snapshot } = situation;
  const containers = containersOf(pod);
  const isReady = conditionOf(pod, 'PodReadyToStartContainers')?.status === 'True' || containers.some(hasSandbox);
  const reached = isReady ? STAGE.containers : STAGE.volumes;
  return { ...situation, nodeName, containers, reached, events: currentEvents(snapshot.eventsAbout(pod), reached) };
}

export const eventsWith = ({ events }: Start, ...reasons: string[]): KubeEvent[] =>
  events.filter(({ reason = '' }) => reasons.includes(reason));

export interface WaitingContainer extends StartingContainer {
  reason: string;
  message: string;
}

export const waitingWith = ({ containers }: Start, ...reasons: string[]): WaitingContainer[] =>
  containers.flatMap((container) => {
    const { reason = '', message = '' } = container.status?.state?.waiting ?? {};
    return reasons.includes(reason) ? [{ ...container, reason, message }] : [];
  });

/** `container app`, `init container migrate`. */
export const nameContainer = ({ spec, init }: StartingContainer): string =>
  `${init ? 'init container' : 'container'} ${spec.name}`;

export const inNamespace = ({ pod }: Start, ...args: string[]): KubectlCall => ({ namespace: namespaceOf(pod), args });

/** A change to the pod's spec, as a strategic merge patch and as YAML. */
interface SpecChange {
  title: string;
  patch: object;
  yaml?: string;
}

/** A bound pod's spec is frozen, so the change goes to the owner that will make the next pod. */
export function changeTemplate(start: Start, { title, patch, yaml }: SpecChange): Proposal {
  const { top, beyond } = start.owners;
  if (beyond) return { title, yaml, notes: [`Make the change in ${beyond.kind} ${beyond.name}, which owns the pod.`] };
  if (!top || top.kind === 'Job' || top.kind === 'CronJob') {
    const frozen = top ? 'Job' : 'pod';
    return { title, yaml, notes: [`This part of a ${frozen} is frozen: edit its manifest and create it anew.`] };
  }
  const edits: Edit[] = [{ type: 'merge', object: top, patch: { spec: { template: { spec: patch } } }, byName: true }];
  if (top.kind !== 'Deployment') edits.push({ type: 'delete', pods: [start.pod], mode: 'pending' });
  return {
    title,
    edits,
    yaml,
    notes: ['Make the same change in the manifest or chart, or the next deploy undoes it.'],
  };
}
