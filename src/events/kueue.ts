import { classify, type MessagePatterns } from './message-patterns.js';

/** Why Kueue reserves no quota for a Workload. */
export type QueueHold =
  'gated' | 'othersNotReady' | 'preempting' | 'quotaInUse' | 'topologyFull' | 'topologyMismatch' | 'inadmissible';

/** A message lists every flavor's reason, so those that time may cure come first. */
const HOLDS: MessagePatterns<QueueHold> = [
  ['gated', /^Admission is gated by/],
  ['othersNotReady', /all admitted workloads to be in PodsReady/],
  ['preempting', /pending (the )?preemption/i],
  ['quotaInUse', /insufficient unused quota|preempted|waiting for quota|no longer fits|requeue|backoff/i],
  ['topologyFull', /allows? to fit|no topology domains/],
  ['topologyMismatch', /TopologyAwareScheduling|requested (topology )?level/],
  [
    'inadmissible',
    /doesn't exist|is (inactive|stopped|terminating)|insufficient quota|unavailable in ClusterQueue|doesn't match|untolerated taint|validation failed|didn't satisfy|not support|not found/i,
  ],
];

export const parseQueueHold = (message: string): QueueHold | undefined => classify(message, HOLDS);
