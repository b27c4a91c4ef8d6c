// The next pod of a workload, with what webhooks did to one that exists.
import { sortBy } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { Container, Pod, PodSpec, Workload } from '../model/kube/index.js';
import { ownersOf } from '../model/owners.js';
import { controllerOf, isSlim } from '../model/pods.js';
import { isSimulated } from '../model/simulated.js';
import type { Snapshot } from '../model/snapshot.js';
import { workloadPods } from '../model/workload-names.js';
import { pinnedNode, podFromTemplate, relabelled } from './controller-pods.js';
import { unmergeLabelKeys } from './label-keys.js';
import { isOutdated } from './revisions.js';
import { withWebhookChanges } from './webhook-changes.js';

/** Of a running pod little is kept. The rest is taken to be as its template has it. */
function filledIn(
  { containers, initContainers, overhead, nodeSelector, priority }: PodSpec,
  expected: PodSpec,
): PodSpec {
  const fill =
    (known: readonly Container[] = []) =>
    (container: Container) => {
      const twin = known.find(({ name }) => name === container.name);
      return { ...container, ...twin, resources: { ...twin?.resources, requests: container.resources?.requests } };
    };
  return {
    ...expected,
    overhead,
    nodeSelector,
    priority,
    containers: containers.map(fill(expected.containers)),
    initContainers: initContainers?.map(fill(expected.initContainers)),
  };
}

/** Without the LimitRanges that came after the pod, and so had no part in it. */
function asAdmitted({ metadata: { creationTimestamp = '~', namespace } }: Pod, snapshot: Snapshot): Snapshot {
  const remove = snapshot
    .list('LimitRange', namespace)
    .filter(({ metadata }) => (metadata.creationTimestamp ?? '') > creationTimestamp);
  return remove.length > 0 ? snapshot.with({ remove }) : snapshot;
}

/**
 * The pod that `workload` would make in the cluster `after`, in place of `live`, which was made from the template of
 * `maker` in the cluster `before`. It keeps the live pod's name. Undefined if a webhook's part in it cannot be foreseen.
 */
export function successorOf(
  live: Pod,
  maker: Workload,
  workload: Workload,
  before: Snapshot,
  after: Snapshot,
): Pod | undefined {
  const identity = { name: live.metadata.name, node: live.spec.nodeName ?? pinnedNode(live) };
  const expected = podFromTemplate(maker, identity, asAdmitted(live, before));
  const next = podFromTemplate(workload, identity, after);
  const whole = isSlim(live) ? filledIn(live.spec, expected.spec) : live.spec;
  // An outdated member's template is gone, so only containers that no template names can be put down to a webhook.
  const containers = whole.containers.filter(({ name }) => next.spec.containers.some((each) => each.name === name));
  const spec = withWebhookChanges({
    live: unmergeLabelKeys(whole),
    expected: unmergeLabelKeys(isOutdated(live, maker) ? { ...whole, containers } : expected.spec),
    next: unmergeLabelKeys(next.spec),
  });
  if (!spec) return undefined;
  const added = Object.entries(live.metadata.labels ?? {}).filter(
    ([key]) => expected.metadata.labels?.[key] === undefined,
  );
  const labels = { ...Object.fromEntries(added), ...next.metadata.labels };
  return relabelled({ ...live, spec: { ...spec, nodeName: next.spec.nodeName } }, labels, after);
}

/** A manifest's pods are made from its template alone. */
export function nextPodOf(controller: Workload, before: Snapshot, after: Snapshot): Pod | undefined {
  const { top = controller } = ownersOf(controller, after);
  const known = isSimulated(top) ? undefined : before.get(top.kind, top.metadata.name, namespaceOf(top));
  const [sample] = sortBy(
    (known && workloadPods(known, before).toReversed()) ?? [],
    (pod) => Number(controllerOf(pod)?.name !== controller.metadata.name),
    (pod) => Number(isSlim(pod)),
    ({ metadata }) => -(Date.parse(metadata.creationTimestamp ?? '') || before.now),
  );
  const maker = sample && ownersOf(sample, before).chain[0];
  return maker
    ? successorOf(sample, maker, controller, before, after)
    : podFromTemplate(controller, { name: '' }, after);
}
