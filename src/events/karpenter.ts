import { reporterOf } from '../model/event-times.js';
import type { KubeEvent } from '../model/kube/index.js';

type KarpenterWord =
  | { says: 'nominated'; nodeClaim?: string; node?: string }
  /** `atLimit`: some NodePool's limits are among the reasons. */
  | { says: 'refused'; cause: string; atLimit: boolean };

const REFUSAL = /^Failed to schedule pod, /;

/** What an event of Karpenter's says about a pod. Undefined for any other, such as the scheduler's of the same reason. */
export function parseKarpenterEvent(event: KubeEvent): KarpenterWord | undefined {
  const { reason, message = '' } = event;
  if (reason === 'Nominated' && message.startsWith('Pod should schedule on')) {
    const named = (kind: RegExp): string | undefined => kind.exec(message)?.[1];
    return { says: 'nominated', nodeClaim: named(/\bnodeclaim\/([^\s,]+)/), node: named(/\bnode[/:] ?([^\s,]+)/) };
  }
  // Managed offerings report under other names, so the wording counts too.
  if (reason !== 'FailedScheduling' || !(REFUSAL.test(message) || reporterOf(event).includes('karpenter')))
    return undefined;
  return {
    says: 'refused',
    cause: message.replace(REFUSAL, '').replace(/daemonset overhead=\{[^}]*\}, /g, ''),
    atLimit: /exceed limits for|limits have been exhausted/.test(message),
  };
}

/** A scheduler's own refusal. Karpenter gives its refusals the same reason. */
export const isSchedulersRefusal = (event: KubeEvent): boolean =>
  event.reason === 'FailedScheduling' && !parseKarpenterEvent(event);
