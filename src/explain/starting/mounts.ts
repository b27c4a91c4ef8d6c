import { condense } from '../../events/condense.js';
import {
  isMountTimeout,
  isMultiAttach,
  labelConflictIn,
  missingConfigIn,
  unregisteredDriverIn,
  volumeNamedIn,
} from '../../events/kubelet.js';
import { uniqueBy } from '../../model/collections.js';
import type { KubeEvent, PersistentVolumeClaim } from '../../model/kube/index.js';
import { isPending, isTerminating } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { topologyKeysOn } from '../../simulate/drivers.js';
import { specCulprit } from '../case.js';
import { defineCauses, type Detector, type Finding, type FindingDetails } from '../finding.js';
import { chainsOf, otherUsersOf } from '../storage/chain.js';
import { driverNotOnNodes } from '../storage/node-plugin.js';
import { namesOf } from '../wording.js';
import { eventsWith, listNodePods, type Start } from './start.js';

const CAUSES = defineCauses('start-up', {
  /**
   * A `FailedAttachVolume` event reports the driver's error. It is preferred to the kubelet's later timeout, which
   * gives no cause. **Fix:** Show the error to whoever runs the storage.
   */
  VolumeAttachFailed: {},
  /**
   * A `FailedMount` or `FailedMapVolume` event reports an error on the node. For conflicting SELinux labels, the pod
   * that has the volume is named. **Fix:** Read the log of the driver's pod on that node, correct a `hostPath`, or
   * give both pods one label.
   */
  VolumeMountFailed: {},
});

const claimNamedIn = (event: KubeEvent, start: Start): PersistentVolumeClaim | undefined =>
  chainsOf(start).find(({ claim }) => claim?.spec.volumeName === volumeNamedIn(event))?.claim;

function nameVolume(event: KubeEvent, start: Start): string {
  const name = volumeNamedIn(event);
  if (name === undefined) return 'a volume';
  const claim = claimNamedIn(event, start);
  return claim ? `volume ${name} of claim ${claim.metadata.name}` : `volume ${name}`;
}

function nextStep(event: KubeEvent, said: string, start: Start): Pick<FindingDetails, 'waitHelps' | 'advice'> {
  const { nodeName } = start;
  if (said.includes('hostPath type check failed'))
    return { advice: [{ title: 'correct the hostPath, or select nodes that have it' }] };
  if (/failed to (sync \w+ cache|fetch token)/.test(said))
    return { waitHelps: null, advice: [{ title: `if this lasts, check that ${nodeName} reaches the API server` }] };
  const where =
    event.reason === 'FailedAttachVolume'
      ? { notes: ["The driver's controller logs more."] }
      : { notes: [`The driver's pod on ${nodeName} logs more.`], calls: [listNodePods(start)] };
  return { waitHelps: null, advice: [{ title: 'show this error to whoever runs the storage', ...where }] };
}

function labelConflict(event: KubeEvent, start: Start): Finding | undefined {
  const labels = labelConflictIn(event);
  if (!labels) return undefined;
  const claim = claimNamedIn(event, start);
  const others = claim ? otherUsersOf(claim, start).filter(({ spec }) => spec.nodeName === start.nodeName) : [];
  const holders = others.filter((other) => !isPending(other));
  const holder = holders.length > 0 ? `pod ${listOf(namesOf(holders))}` : 'another pod';
  return CAUSES.VolumeMountFailed({
    headline: `${holder} has ${nameVolume(event, start)} mounted on ${start.nodeName} under another SELinux label`,
    message: `A volume has one label on a node: it has "${labels.mounted}", and this pod wants "${labels.wanted}".`,
    culprit: specCulprit(start),
    waitHelps: holders.length > 0 && holders.every(isTerminating),
    advice: [
      {
        title: 'give both pods the same seLinuxOptions, or keep them on different nodes',
        notes: [
          'Or set securityContext.seLinuxChangePolicy to Recursive in both; each start then relabels every file.',
        ],
      },
    ],
  });
}

function failure(event: KubeEvent, start: Start): Finding {
  const { nodeName, snapshot } = start;
  const volume = nameVolume(event, start);
  const driver = unregisteredDriverIn(event);
  if (driver && !topologyKeysOn(nodeName, driver, snapshot))
    return driverNotOnNodes(driver, [nodeName], `${volume} cannot be mounted (${event.reason ?? ''})`, snapshot);
  const attach = event.reason === 'FailedAttachVolume';
  const said = condense(event.message ?? '');
  return CAUSES[attach ? 'VolumeAttachFailed' : 'VolumeMountFailed']({
    headline: `${volume} cannot be ${attach ? 'attached to' : 'mounted on'} ${nodeName}`,
    message: `${event.reason ?? ''}: ${said}`,
    culprit: specCulprit(start),
    ...nextStep(event, said, start),
  });
}

export const failedMounts: Detector<Start> = {
  causes: CAUSES,
  detect(start, earlier) {
    const events = eventsWith(start, 'FailedAttachVolume', 'FailedMount', 'FailedMapVolume');
    const withConfig = events.filter(({ message = '' }) => missingConfigIn(message).length > 0);
    const specific = events.filter(
      (event) => !isMountTimeout(event) && !isMultiAttach(event) && !withConfig.includes(event),
    );
    // What is left says only that a volume is awaited, which is news only if nothing says why.
    const vague = earlier.length + withConfig.length === 0 ? events.slice(0, 1) : [];
    return (specific.length > 0 ? uniqueBy(specific, volumeNamedIn) : vague).map(
      (event) => labelConflict(event, start) ?? failure(event, start),
    );
  },
};
