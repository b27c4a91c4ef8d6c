// What the Cluster Autoscaler's events say of a pod.
import { CLUSTER_AUTOSCALER, type GroupRefusalReason } from '../knowledge/signatures/capacity.js';
import { interpret } from '../knowledge/signatures/match.js';
import type { KubeEvent } from '../model/kube/index.js';
import { shortGroupName } from '../model/node-groups.js';
import { parseCountedReasons } from './scheduler.js';

/** Why some node groups are not grown. */
export interface GroupRefusal {
  why: GroupRefusalReason;
  /** Absent when the reason is about the whole cluster. */
  groups?: number;
  text: string;
}

export type AutoscalerMessage =
  | { says: 'triggered'; scaleUps: GroupScaleUp[] }
  | { says: 'refused'; refusals: GroupRefusal[] }
  | { says: 'failed'; cause: string };

const whyRefused = (text: string): GroupRefusalReason => interpret(CLUSTER_AUTOSCALER, text).kind ?? 'misfit';

const parseScaleUps = (message: string) =>
  [...message.matchAll(/\{(\S+) (\d+)->(\d+) \(max: (\d+)\)\}/g)].map(([, name = '', from, to, max]) => ({
    group: shortGroupName(name),
    from: Number(from),
    to: Number(to),
    max: Number(max),
  }));
export type GroupScaleUp = ReturnType<typeof parseScaleUps>[number];

function parseRefusals(message: string): GroupRefusal[] {
  const list = message.replace(/^pod didn't trigger scale-up( \([^)]*\))?:?/i, '').trim();
  if (!/^\d/.test(list)) return list ? [{ why: whyRefused(list), text: list }] : [];
  return parseCountedReasons(list).map(({ count, text }) => ({ why: whyRefused(text), groups: count, text }));
}

/** What an event of the Cluster Autoscaler says about a pod. Undefined for any other event. */
export function parseAutoscalerEvent({ reason, message = '' }: KubeEvent): AutoscalerMessage | undefined {
  if (reason === 'TriggeredScaleUp') return { says: 'triggered', scaleUps: parseScaleUps(message) };
  if (reason === 'NotTriggerScaleUp') return { says: 'refused', refusals: parseRefusals(message) };
  if (reason !== 'FailedScaleUp') return undefined;
  return { says: 'failed', cause: message.replace(/\.? Pod is at risk of not being scheduled\.?$/, '') };
}
