import { groupBy } from '../../model/collections.js';
import { assessDevices } from '../../predicates/dynamic-resources/assess.js';
import type { UncheckedReason } from '../../predicates/dynamic-resources/blockers.js';
import type { NodeVerdict } from '../../predicates/verdicts.js';
import type { Case } from '../case.js';
import { defineCauses, type Finding } from '../finding.js';
import { nodesOf } from '../rejections.js';
import { nameNodes } from '../wording.js';

export const UNCHECKED_DEVICE_CAUSES = defineCauses('capacity', {
  /**
   * No other rule rejects the pod on some node, and the allocation there cannot be replayed faithfully. The verdict
   * is `unknown` unless the scheduler has refused the pod. The reasons:
   *
   * - Claims, classes, slices or, from 1.37, DeviceTaintRules could not be read, or the release is older than 1.33.
   * - A selector uses one of Kubernetes' CEL libraries other than strings, optionals, `cel.bind`, quantities and
   *   versions.
   * - An alpha feature is in use: list or derived attributes, compatibility groups, node-allocatable resources, or
   *   skipped node operations.
   * - It is left to chance whether the scheduler meets an error, or the search takes over 20,000 steps on one node.
   */
  DevicesUnchecked: { unchecked: true },
});

const WHY_UNCHECKED: Record<UncheckedReason, string> = {
  unread: 'the claims, DeviceClasses or ResourceSlices could not be read as resource.k8s.io/v1 or v1beta2',
  taintRulesUnread: 'devices are free, but the DeviceTaintRules could not be read',
  amountsUnread: 'the devices are shared, and it is not known how much each claim takes',
  selectorUnknown: 'a selector uses CEL that this plugin cannot evaluate',
  mayErr: "the request may be an error for some device, which ends the scheduler's attempt on all nodes",
  alphaField: 'a device or the request uses an alpha feature that is not replayed',
  searchTooLong: 'there are too many ways to combine the devices',
};

/** What to say of nodes that only their devices could rule out, when those cannot be judged. */
export function uncheckedDevicesFinding(undecided: readonly NodeVerdict[], { pod, snapshot }: Case): Finding {
  const assess = assessDevices(pod, snapshot, () => undefined);
  const byReason = groupBy(nodesOf(undecided), (node) => assess(node).whyUnchecked);
  return UNCHECKED_DEVICE_CAUSES.DevicesUnchecked({
    headline: 'the allocation of its devices cannot be replayed',
    culprit: `Pod/${pod.metadata.name}`,
    evidence: [...byReason].flatMap(([whyUnchecked, nodes]) =>
      whyUnchecked ? `On ${nameNodes(nodes)}, ${WHY_UNCHECKED[whyUnchecked]}.` : [],
    ),
    waitHelps: null,
  });
}
