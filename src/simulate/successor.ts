import type { Pod, Workload } from '../model/kube/index.js';
import { revisionOf } from '../model/owners.js';
import type { Snapshot } from '../model/snapshot.js';
import { NEXT_REVISION, pinnedNode, podFromTemplate, relabelled, revisionLabel } from './controller-pods.js';
import { unmergeLabelKeys } from './label-keys.js';
import { withWebhookChanges } from './webhook-changes.js';

/** Whether a StatefulSet's pod was made from an earlier template than the one it has now. */
export function isOutdatedMember(pod: Pod, workload: Workload | undefined): boolean {
  const [own, wanted] = [
    revisionOf(pod),
    workload?.kind === 'StatefulSet' ? workload.status?.updateRevision : undefined,
  ];
  return own !== undefined && wanted !== undefined && own !== wanted;
}

/**
 * The pod that `workload` would make in place of `live`, whose template `maker` holds. It keeps the live pod's name.
 * Undefined if a webhook's part in it cannot be foreseen.
 */
export function successorOf(live: Pod, maker: Workload, workload: Workload, snapshot: Snapshot): Pod | undefined {
  const identity = { name: live.metadata.name, node: pinnedNode(live) };
  const [expected, next] = [podFromTemplate(maker, identity, snapshot), podFromTemplate(workload, identity, snapshot)];
  // An outdated member's template is gone, so only containers that no template names can be put down to a webhook.
  const explained = isOutdatedMember(live, maker)
    ? {
        ...live.spec,
        containers: live.spec.containers.filter(({ name }) => next.spec.containers.some((c) => c.name === name)),
      }
    : expected.spec;
  const spec = withWebhookChanges({
    live: unmergeLabelKeys(live.spec),
    expected: unmergeLabelKeys(explained),
    next: unmergeLabelKeys(next.spec),
  });
  if (!spec) return undefined;
  const added = Object.entries(live.metadata.labels ?? {}).filter(
    ([key]) => expected.metadata.labels?.[key] === undefined,
  );
  const labels = { ...Object.fromEntries(added), ...next.metadata.labels, ...revisionLabel(workload, NEXT_REVISION) };
  return relabelled({ ...live, spec: { ...spec, nodeName: next.spec.nodeName } }, labels, snapshot);
}
