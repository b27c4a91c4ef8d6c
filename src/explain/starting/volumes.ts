import { condense } from '../../events/condense.js';
import {
  isMountTimeout,
  isMultiAttach,
  labelConflictIn,
  missingConfigIn,
  STAGE,
  unregisteredDriverIn,
  volumeNamedIn,
} from '../../events/kubelet.js';
import { interpret } from '../../knowledge/signatures/match.js';
import { ATTACH, MOUNT } from '../../knowledge/signatures/storage.js';
import { ANNOTATION } from '../../model/annotations.js';
import { own, uniqueBy } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import { lastSeen } from '../../model/history.js';
import type { KubeEvent, PersistentVolumeClaim } from '../../model/kube/index.js';
import { isPending, isTerminating } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { classNameOf, isBound, provisions, waitsForConsumer } from '../../model/storage.js';
import { HOSTNAME } from '../../model/well-known-labels.js';
import { topologyKeysOn } from '../../simulate/provisioner.js';
import { culpritOf, specCulprit } from '../case.js';
import { defineCauses, present, type Detector, type Finding } from '../finding.js';
import { chainsOf, driverOfVolume, otherUsersOf, selectedNodeOf, volumeNeeds, type Chain } from '../storage/chain.js';
import { claimFindings } from '../storage/claims.js';
import { driverNotOnNodes } from '../storage/node-plugin.js';
import { heardIn, type Debt, type Role } from '../ties/debt.js';
import { ago, namesOf } from '../wording.js';
import { changeTemplate, eventsWith, type Start } from './start.js';

const CAUSES = defineCauses('start-up', {
  /**
   * The pod sets `spec.nodeName`, and its claim is of a `WaitForFirstConsumer` class. Only the scheduler starts the
   * binding of such a claim, and it never sees this pod. **Fix:** Use a `nodeSelector` in place of `nodeName`, or set
   * the claim's `selected-node` annotation.
   */
  NodeNameBypassesBinding: {},
  /**
   * The kubelet is giving every file of a volume to the pod's `fsGroup`, which takes long if there are millions. It
   * says so from 1.33. **Fix:** Wait, since a new pod starts again from the first file. For the next start, set
   * `fsGroupChangePolicy: OnRootMismatch`.
   */
  VolumeOwnershipChanging: {},
  /**
   * A `FailedAttachVolume` event reports the driver's error. It is preferred to the kubelet's later timeout, which
   * gives no cause. The driver's controller and custom resources are quoted. **Fix:** Mend what they report.
   */
  VolumeAttachFailed: {},
  /**
   * A `FailedMount` or `FailedMapVolume` event reports an error on the node. For conflicting SELinux labels, the pod
   * that has the volume is named. **Fix:** Read the log of the driver's pod on that node, correct a `hostPath`, or
   * give both pods one label.
   */
  VolumeMountFailed: {},
});

function awaitsScheduler({ claim, storageClass, events }: Chain): boolean {
  if (claim.spec.volumeName || selectedNodeOf(claim)) return false;
  return storageClass ? waitsForConsumer(storageClass) : events.some(({ reason }) => reason === 'WaitForFirstConsumer');
}

function selectByLabel(start: Start): Proposal {
  const hostname = own(start.snapshot.node(start.nodeName)?.labels, HOSTNAME) ?? start.nodeName;
  return changeTemplate(start, {
    title: 'replace nodeName with a nodeSelector',
    patch: { nodeName: null, nodeSelector: { [HOSTNAME]: hostname } },
    yaml: `nodeSelector:\n  ${HOSTNAME}: ${JSON.stringify(hostname)}`,
  });
}

const selectForClaim = (start: Start, claim: PersistentVolumeClaim): Proposal => ({
  title: `have the volume made for ${start.nodeName}`,
  edits: [{ type: 'annotate', object: claim, key: ANNOTATION.selectedNode, value: start.nodeName }],
  notes: ['This does what the scheduler would have done, for this claim only. The pod can stay.'],
});

function bypassed(start: Start, { claim, storageClass }: Chain): Finding {
  const canProvision = storageClass !== undefined && provisions(storageClass);
  return CAUSES.NodeNameBypassesBinding({
    headline: `it sets nodeName, so claim ${claim.metadata.name} never gets a volume`,
    message: `Claim ${claim.metadata.name} is of class ${classNameOf(claim) ?? ''}, whose WaitForFirstConsumer mode leaves binding to the scheduler.`,
    evidence: [`The pod sets spec.nodeName to ${start.nodeName}, so the scheduler never sees it.`],
    culprit: culpritOf(claim),
    advice: [canProvision && selectForClaim(start, claim), selectByLabel(start)],
  });
}

/** A pod that was given its node by hand may have claims that the scheduler would have waited for. */
export const unboundClaims: Detector<Start> = {
  causes: CAUSES,
  needs: volumeNeeds,
  detect: (start) =>
    start.reached > STAGE.volumes
      ? []
      : chainsOf(start).flatMap((chain) => {
          if (chain.claim && isBound(chain.claim) && chain.claim.status?.phase !== 'Lost') return [];
          return chain.claim && awaitsScheduler(chain) ? [bypassed(start, chain)] : claimFindings(chain, start);
        }),
};

/** The kubelet reports every minute, but after a pod's first 25 events only one in five minutes gets through. */
const REPORTS_WITHIN = 10 * 60_000;

export const changingOwnership: Detector<Start> = {
  causes: CAUSES,
  detect(start) {
    const [event] = eventsWith(start, 'VolumePermissionChangeInProgress');
    if (!event) return [];
    const { message = '' } = event;
    const volume = /\/volumes\/[^/]+\/([^/\s,]+)/.exec(message)?.[1];
    const files = /processed (\d+) files/.exec(message)?.[1];
    const isGoingOn = start.snapshot.now - lastSeen(event) < REPORTS_WITHIN;
    return [
      CAUSES.VolumeOwnershipChanging({
        headline: `the kubelet is changing the owner of every file of ${volume ? `volume ${volume}` : 'a volume'}`,
        message: `It sets them to the pod's fsGroup, and ${files ? `had done ${files} files` : 'was at it'} ${ago(lastSeen(event), start.snapshot)}.`,
        culprit: specCulprit(start),
        waitHelps: isGoingOn ? true : null,
        prevention: "Set fsGroupChangePolicy: OnRootMismatch in the pod's securityContext, once it runs.",
        advice: [{ title: 'wait, and keep the pod: a new one would start again from the first file' }],
      }),
    ];
  },
};

const claimNamedIn = (event: KubeEvent, start: Start): PersistentVolumeClaim | undefined =>
  chainsOf(start).find(({ claim }) => claim?.spec.volumeName === volumeNamedIn(event))?.claim;

function nameVolume(event: KubeEvent, start: Start): string {
  const name = volumeNamedIn(event);
  if (name === undefined) return 'a volume';
  const claim = claimNamedIn(event, start);
  return claim ? `volume ${name} of claim ${claim.metadata.name}` : `volume ${name}`;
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

/** A timeout names no volume in that way, and is then taken to be about the pod's first. */
function driverDebt(role: Role, event: KubeEvent, start: Start): Debt | undefined {
  const name = volumeNamedIn(event);
  const volumes = chainsOf(start).flatMap((chain) => (chain.claim && chain.volume ? chain.volume : []));
  const volume = volumes.find(({ metadata }) => (name ?? metadata.name) === metadata.name);
  const program = volume
    ? driverOfVolume(volume)
    : start.pod.spec.volumes?.find((one) => (name ?? one.name) === one.name && one.csi)?.csi?.driver;
  const names = present([volume?.metadata.name, volume?.spec.csi?.volumeHandle]);
  return program === undefined ? undefined : { role, program, names, nodes: [start.nodeName] };
}

function failure(event: KubeEvent, start: Start): Finding {
  const { nodeName, snapshot } = start;
  const volume = nameVolume(event, start);
  const driver = unregisteredDriverIn(event);
  if (driver && !topologyKeysOn(nodeName, driver, snapshot))
    return driverNotOnNodes(driver, [nodeName], `${volume} cannot be mounted (${event.reason ?? ''})`, snapshot);
  const { reason = '', message = '' } = event;
  const isAttach = reason === 'FailedAttachVolume';
  const { isKnown, code, details } = interpret(isAttach ? ATTACH : MOUNT, message, {
    volume,
    node: nodeName,
  });
  const role = isAttach || message.includes('volume attachment') ? 'attacher' : 'node plugin';
  return CAUSES[code]({
    ...details,
    message: `${reason}: ${condense(message)}`,
    culprit: specCulprit(start),
    heard: heardIn(event, isAttach ? 'the attacher' : 'the kubelet', isKnown),
    debt: isKnown ? undefined : driverDebt(role, event, start),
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
