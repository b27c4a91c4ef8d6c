export { crossCheck } from './cross-check.js';
export { lastAttempt, type SchedulingAttempt } from './last-attempt.js';
export { preemptionFindings } from './nomination.js';
export { describePreemption } from './preemption.js';
