import { interpret } from '../knowledge/signatures/match.js';
import { PROVISIONER } from '../knowledge/signatures/storage.js';
import { firstSeen } from '../model/history.js';
import type { KubeEvent } from '../model/kube/index.js';

export type ProvisioningFailure = ReturnType<typeof provisioningHistory>['failures'][number];

const ANSWERS = new Set(['Provisioning', 'ProvisioningFailed', 'ProvisioningSucceeded']);

/** By a claim's events, newest first: when a volume was first asked for, and what the provisioner itself has said. */
export function provisioningHistory(events: readonly KubeEvent[]) {
  const success = events.findIndex(({ reason }) => reason === 'ProvisioningSucceeded');
  // Those since the last success. Timeouts come last, as they often follow from the real fault.
  const failures = (success < 0 ? events : events.slice(0, success))
    .filter(({ reason }) => reason === 'ProvisioningFailed')
    .map((event) => ({ kind: interpret(PROVISIONER, event.message ?? '').kind, event }))
    .sort((a, b) => Number(a.kind === 'timeout') - Number(b.kind === 'timeout'));
  // It is the volume controller, not the provisioner, that reports a missing class.
  const aboutClass = new Set(failures.filter(({ kind }) => kind === 'classMissing').map(({ event }) => event));
  const answers = events.filter((event) => ANSWERS.has(event.reason ?? '') && !aboutClass.has(event));
  const times = [...answers, ...events.filter(({ reason }) => reason === 'ExternalProvisioning')].map(firstSeen);
  return { askedAt: times.length > 0 ? Math.min(...times) : undefined, answered: answers.length > 0, failures };
}
