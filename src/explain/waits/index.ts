import type { Pod, Workload } from '../../model/kube/index.js';
import { isPending } from '../../model/pods.js';
import type { Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import { needsOfAll } from '../finding.js';
import { podAwaitedBy } from '../missing-pods/index.js';
import { configWriterOf, missingConfig } from '../starting/config.js';
import { unfinishedInit } from '../starting/init-containers.js';
import { supplierNeeds, supplierOf, type Wait } from './infrastructure-pods.js';
import { initWaitOf } from './init-containers.js';

/** What it takes to tell whether a Pending pod waits for another. */
export const waitNeedsOf = (pod: Pod, snapshot: Snapshot): Need[] => [
  ...needsOfAll([missingConfig, unfinishedInit], pod, snapshot),
  ...supplierNeeds(pod, snapshot),
];

export function waitOf(object: Pod | Workload, snapshot: Snapshot): Wait | undefined {
  if (object.kind !== 'Pod') {
    const root = podAwaitedBy(object, snapshot);
    return root && { root, role: 'webhook' };
  }
  if (!isPending(object)) return undefined;
  const { root, isGuess } = initWaitOf(object, snapshot) ?? {};
  if (root) return { root, isGuess, role: 'initDependency' };
  const writer = configWriterOf(object, snapshot)?.root;
  return writer ? { root: writer, isGuess: true, role: 'configWriter' } : supplierOf(object, snapshot);
}
