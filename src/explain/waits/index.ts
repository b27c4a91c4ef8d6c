import { namespaceOf } from '../../model/kinds.js';
import type { Pod, Workload } from '../../model/kube/index.js';
import { isPending } from '../../model/pods.js';
import type { Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import { podAwaitedBy } from '../missing-pods/index.js';
import { configWriterOf, mayHaveConfigWriter } from '../starting/config.js';
import { initWaitNeeds, initWaitOf } from './init-containers.js';
import { jobNeeds } from './jobs.js';
import { supplierNeeds, supplierOf } from './infrastructure-pods.js';
import type { Wait } from './wait.js';

declare module '../finding.js' {
  interface Causes {
    /**
     * A running or failing init container names a Service that has no ready pod, or names one that is gone by its
     * cluster DNS name (`db.shop.svc`). If that Service's pod is Pending, its cause leads, and triage groups the two.
     * Where no host is named, a Pending pod of the same release is given as a guess. **Fix:** Mend what it waits for.
     */
    InitContainerWaiting: 'start-up';
  }
}

export type { Wait };

/** What it takes to tell whether a Pending pod waits for another. */
export const waitNeedsOf = (pod: Pod, snapshot: Snapshot): Need[] => [
  ...initWaitNeeds(pod, snapshot),
  ...supplierNeeds(pod, snapshot),
  ...(mayHaveConfigWriter(pod, snapshot) ? jobNeeds(namespaceOf(pod), configWriterOf(pod, snapshot)) : []),
];

export function waitOf(object: Pod | Workload, snapshot: Snapshot): Wait | undefined {
  if (object.kind !== 'Pod') {
    const root = podAwaitedBy(object, snapshot);
    return root && { root, symptoms: ['WebhookUnreachable'] };
  }
  if (!isPending(object)) return undefined;
  const { root, isGuess } = initWaitOf(object, snapshot) ?? {};
  if (root) return { root, isGuess, symptoms: ['InitContainerWaiting'] };
  const writer = configWriterOf(object, snapshot)?.root;
  return writer
    ? { root: writer, isGuess: true, symptoms: ['SecretMissing', 'ConfigMapMissing'] }
    : supplierOf(object, snapshot);
}
