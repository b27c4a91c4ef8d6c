import type { KubeEvent } from '../model/kube/index.js';
import { shortGroupName } from '../model/node-groups.js';
import { parseCountedReasons } from './scheduler-reasons.js';

export interface GroupScaleUp {
  group: string;
  from: number;
  to: number;
  max: number;
}

/** Why some node groups are not grown. `misfit`: a new node of theirs would not take the pod. */
export interface GroupRefusal {
  why:
    | 'groupAtMax'
    | 'clusterAtLimit'
    | 'backOff'
    | 'unhealthy'
    | 'atomicOverLimit'
    | 'executionFailed'
    | 'discarded'
    | 'allOrNothing'
    | 'misfit';
  /** Absent when the reason is about the whole cluster. */
  groups?: number;
  text: string;
}

type AutoscalerWord =
  | { says: 'triggered'; scaleUps: GroupScaleUp[] }
  | { says: 'refused'; refusals: GroupRefusal[] }
  | { says: 'failed'; cause: string };

const REFUSALS: readonly (readonly [RegExp, GroupRefusal['why']])[] = [
  [/max node group size reached|^max limit reached/, 'groupAtMax'],
  [/max cluster .*limit reached|max total nodes|exceeded quota/, 'clusterAtLimit'],
  [/atomic scale-up exceeds/, 'atomicOverLimit'],
  [/scale-up execution failed/, 'executionFailed'],
  [/expansion options filtered out/, 'discarded'],
  [/all-or-nothing/, 'allOrNothing'],
  [/in backoff/, 'backOff'],
  [/not ready for scale-up/, 'unhealthy'],
];

const whyRefused = (text: string): GroupRefusal['why'] =>
  REFUSALS.find(([pattern]) => pattern.test(text))?.[1] ?? 'misfit';

function parseScaleUps(message: string): GroupScaleUp[] {
  return [...message.matchAll(/\{(\S+) (\d+)->(\d+) \(max: (\d+)\)\}/g)].map(([, name = '', from, to, max]) => ({
    group: shortGroupName(name),
    from: Number(from),
    to: Number(to),
    max: Number(max),
  }));
}

function parseRefusals(message: string): GroupRefusal[] {
  const list = message.replace(/^pod didn't trigger scale-up( \([^)]*\))?:?/i, '').trim();
  if (!/^\d/.test(list)) return list ? [{ why: whyRefused(list), text: list }] : [];
  return parseCountedReasons(list).map(({ count, text }) => ({ why: whyRefused(text), groups: count, text }));
}

/** What an event of the Cluster Autoscaler says about a pod. Undefined for any other event. */
export function parseAutoscalerEvent({ reason, message = '' }: KubeEvent): AutoscalerWord | undefined {
  switch (reason) {
    case 'TriggeredScaleUp':
      return { says: 'triggered', scaleUps: parseScaleUps(message) };
    case 'NotTriggerScaleUp':
      return { says: 'refused', refusals: parseRefusals(message) };
    case 'FailedScaleUp':
      return { says: 'failed', cause: message.replace(/\.? Pod is at risk of not being scheduled\.?$/, '') };
    default:
      return undefined;
  }
}
