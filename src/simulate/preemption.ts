import { sortBy } from '../model/collections.js';
import type { Pod } from '../model/kube/index.js';
import { controllerOf, priorityOf } from '../model/pods.js';
import type { Snapshot } from '../model/snapshot.js';
import { firstAccepting } from './rivals.js';

/**
 * The pods that the scheduler would evict from a node to make room, or undefined if no eviction would do.
 * Of two equally important pods the one without a controller is taken to go, which is the worse outcome.
 */
export function victimsOn(nodeName: string, pod: Pod, snapshot: Snapshot): Pod[] | undefined {
  const fitsWithout = (remove: readonly Pod[]): boolean =>
    firstAccepting(pod, [nodeName], snapshot.with({ remove })) !== undefined;
  const lesser = snapshot.node(nodeName)?.pods.filter((other) => priorityOf(other) < priorityOf(pod)) ?? [];
  if (pod.spec.preemptionPolicy === 'Never' || !fitsWithout(lesser)) return undefined;
  const mostImportantFirst = sortBy(
    lesser,
    (other) => -priorityOf(other),
    (other) => other.metadata.creationTimestamp ?? '',
    (other) => (controllerOf(other) ? 0 : 1),
  );
  return mostImportantFirst.reduce((victims, spared) => {
    const fewer = victims.filter((victim) => victim !== spared);
    return fitsWithout(fewer) ? fewer : victims;
  }, lesser);
}
