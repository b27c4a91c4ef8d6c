import { groupBy } from '../../model/collections.js';
import { conditionOf } from '../../model/pods.js';
import { assessDevices } from '../../predicates/dynamic-resources/assess.js';
import type { Doubt } from '../../predicates/dynamic-resources/blockers.js';
import type { NodeVerdict } from '../../predicates/verdicts.js';
import type { Finding, Situation } from '../finding.js';
import { nodesOf } from '../rejections.js';
import { nameNodes, says } from '../wording.js';
import { deviceFinding } from './device-finding.js';

const DOUBTS: Record<Doubt, string> = {
  unread: 'the claims, DeviceClasses or ResourceSlices could not be read as resource.k8s.io/v1',
  selectorUnknown: 'a selector uses CEL that this plugin cannot evaluate',
  errorElsewhere: "the request may be an error for some device, which ends the scheduler's attempt on all nodes",
  unsettledPool: "a driver's pool lacks some of its ResourceSlices, or names a device twice",
  sharedCounters: 'the devices are partitions that draw on shared counters',
  sharedCapacity: "the devices' capacity is shared between claims",
  bindingConditions: 'the devices have binding conditions',
  allAsFallback: 'a later alternative asks for all devices, which some releases grant though a few are taken',
  searchTooLong: 'there are too many ways to combine the devices',
};

/** What to say of nodes that only their devices could rule out, when those cannot be judged. */
export function doubtFinding(undecided: readonly NodeVerdict[], { pod, snapshot }: Situation): Finding {
  const said = conditionOf(pod, 'PodScheduled')?.message ?? '';
  const culprit = `Pod/${pod.metadata.name}`;
  const [, selectorError] = /((?:claim|class) \S+ selector #\d+: CEL .*)/s.exec(said) ?? [];
  if (selectorError) {
    return deviceFinding({
      code: 'DeviceSelectorFails',
      headline: "a device selector is an error for some device, which ends the scheduler's attempt on all nodes",
      culprit,
      evidence: [says('The scheduler', selectorError)],
      holdsPod: true,
      advice: [
        {
          title: 'guard the selector, so that it reads only what every device has',
          notes: ['For example: has(device.attributes["DOMAIN"].NAME) && …'],
        },
      ],
    });
  }
  const assess = assessDevices(pod, snapshot);
  const byDoubt = groupBy(nodesOf(undecided), (node) => assess(node).doubt);
  return deviceFinding({
    code: 'DevicesUnchecked',
    headline: 'the allocation of its devices cannot be replayed',
    culprit,
    evidence: [...byDoubt].flatMap(([doubt, nodes]) => (doubt ? `On ${nameNodes(nodes)}, ${DOUBTS[doubt]}.` : [])),
    waitHelps: null,
  });
}
