import { provisioningHistory, type FailureKind, type ProvisioningFailure } from '../../events/provisioner.js';
import { lastSeen, timesSeen } from '../../model/event-times.js';
import { namespaceOf } from '../../model/kinds.js';
import { count, describeDuration } from '../../model/prose.js';
import type { Snapshot } from '../../model/snapshot.js';
import { waitsForConsumer } from '../../model/storage.js';
import { isCsi, topologyKeysOn } from '../../simulate/drivers.js';
import type { Case } from '../case.js';
import { defineCauses, type Finding } from '../finding.js';
import { ago } from '../wording.js';
import { unsupportedAccessMode } from './access-modes.js';
import { classCulprit, describeNeed, provisionerOf, selectedNodeOf, type Chain } from './chain.js';
import { driverNotInstalled, isNotInstalled } from './node-plugin.js';
import { readFailure, RETRIES } from './provisioning-failures.js';

export const PROVISIONING_CAUSES = defineCauses('storage', {
  /**
   * The volume has been asked for, or an existing one is about to be bound, and nothing is known to be wrong. A
   * recent failure that the cluster no longer bears out is quoted. **Fix:** Wait.
   */
  ProvisioningInProgress: { simulated: true, awaitsProvisioner: true, waitsFor: ['volumeHelper', 'provisioner'] },
  /**
   * The provisioner has not answered within 2 minutes, or not finished within 10, and reports no failure. **Fix:**
   * Check that its controller runs, and read its log.
   */
  ProvisioningStalled: {
    simulated: true,
    provisionerFault: true,
    awaitsProvisioner: true,
    waitsFor: ['volumeHelper', 'provisioner'],
  },
});

/** A provisioner that runs announces each claim within seconds. */
const USUAL_ANSWER = 2 * 60_000;
/** As long as the scheduler itself waits for a volume. */
const USUAL_PROVISIONING = 10 * 60_000;

export function quoteFailure({ event, condensed }: ProvisioningFailure, snapshot: Snapshot): string {
  const times = timesSeen(event) > 1 ? `${count(timesSeen(event), 'time')}, last ` : '';
  return `ProvisioningFailed (${times}${ago(lastSeen(event), snapshot)}): ${condensed}`;
}

const describeFailure = (failure: ProvisioningFailure, chain: Chain, snapshot: Snapshot): string =>
  `${describeNeed(chain)} has the event ${quoteFailure(failure, snapshot)}`;

/** Whether the cluster's present state tells if such a failure still stands. If it does, another finding says so. */
function isCheckable(kind: FailureKind, chain: Chain, snapshot: Snapshot): boolean {
  const { storageClass, claim } = chain;
  const isReplayed =
    storageClass !== undefined && waitsForConsumer(storageClass) && snapshot.knows('Node') && snapshot.knows('CSINode');
  switch (kind) {
    case 'classMissing':
      return true;
    case 'nodeGone':
    case 'topology':
      return isReplayed;
    case 'driverNotOnNode':
      // A driver that is registered without topology keys gets the same error.
      return (
        isReplayed && topologyKeysOn(selectedNodeOf(claim) ?? '', provisionerOf(chain) ?? '', snapshot)?.length !== 0
      );
    default:
      return false;
  }
}

/** The provisioner's last complaint, of those for which its word is all there is. */
export const standingFailure = (chain: Chain, snapshot: Snapshot): ProvisioningFailure | undefined =>
  provisioningHistory(chain.events).failures.find(({ kind }) => !isCheckable(kind, chain, snapshot));

/** A provisioner that still fails says so again well within this time. */
const RECENT = 15 * 60_000;

export const isRecent = ({ event }: ProvisioningFailure, snapshot: Snapshot): boolean =>
  snapshot.now - lastSeen(event) < RECENT;

export function failureFinding(failure: ProvisioningFailure, chain: Chain, snapshot: Snapshot): Finding {
  const ofMode = unsupportedAccessMode(chain, failure, snapshot);
  if (ofMode) return ofMode.with({ evidence: [quoteFailure(failure, snapshot)] });
  const { cause, ...details } = readFailure(failure.kind, chain);
  return cause({
    ...details,
    message: describeFailure(failure, chain, snapshot),
    culprit: classCulprit(chain),
    holdsPod: true,
  });
}

/** Set for a claim whose CSI driver is nowhere, and has never answered. */
export function absentDriver(chain: Chain, snapshot: Snapshot): Finding | undefined {
  const driver = provisionerOf(chain);
  if (!driver || !isCsi(driver, snapshot) || !isNotInstalled(driver, snapshot)) return undefined;
  if (provisioningHistory(chain.events).answered) return undefined;
  return driverNotInstalled(driver, describeNeed(chain), snapshot, chain.storageClass);
}

function waiting(chain: Chain, { pod, snapshot }: Case): Finding {
  const { name, claim, events } = chain;
  const { askedAt, answered } = provisioningHistory(events);
  const node = selectedNodeOf(claim);
  const created = [claim, ...(node ? [pod] : [])].map(
    ({ metadata }) => Date.parse(metadata.creationTimestamp ?? '') || snapshot.now,
  );
  const waited = snapshot.now - (askedAt ?? Math.max(...created));
  const provisioner = provisionerOf(chain) ?? 'its provisioner';
  const source = claim.spec.dataSourceRef ?? claim.spec.dataSource;
  const evidence = source ? [`It is to be filled from ${source.kind} ${source.name}, which must be ready first.`] : [];
  const shared = {
    message: `${describeNeed(chain)} has waited ${describeDuration(waited)} for ${provisioner} to make a volume${node ? ` for ${node}` : ''}.`,
    culprit: classCulprit(chain),
    holdsPod: true,
  };
  // Without even the volume controller's event, silence says nothing about the provisioner.
  const isSilent = !answered && askedAt !== undefined;
  if (waited < (isSilent ? USUAL_ANSWER : USUAL_PROVISIONING))
    return PROVISIONING_CAUSES.ProvisioningInProgress({
      ...shared,
      headline: 'its volume is being provisioned',
      evidence,
      waitHelps: true,
    });
  const silence = 'The provisioner has left no event on the claim, so it is probably not running.';
  return PROVISIONING_CAUSES.ProvisioningStalled({
    ...shared,
    headline: isSilent ? `${provisioner} does not answer its claim` : 'its volume is taking too long to be provisioned',
    evidence: [...(isSilent ? [silence] : []), ...evidence],
    waitHelps: isSilent ? undefined : null,
    advice: [
      {
        title: "have an administrator check the provisioner's controller",
        calls: [{ namespace: namespaceOf(claim), args: ['describe', 'pvc', name] }],
      },
    ],
  });
}

function awaitingRetry(chain: Chain, snapshot: Snapshot): Finding | undefined {
  const [failure] = provisioningHistory(chain.events).failures;
  if (!failure || !isRecent(failure, snapshot)) return undefined;
  return PROVISIONING_CAUSES.ProvisioningInProgress({
    headline: "its volume awaits the provisioner's next attempt",
    message: describeFailure(failure, chain, snapshot),
    evidence: [`The cluster as it is now does not bear that out. ${RETRIES}`],
    culprit: classCulprit(chain),
    holdsPod: true,
    waitHelps: null,
  });
}

/** For a claim whose volume has been asked for: the provisioner fails, is absent, or is at work. */
export function provisioningFinding(chain: Chain, situation: Case): Finding {
  const { snapshot } = situation;
  const failure = standingFailure(chain, snapshot);
  if (failure) return failureFinding(failure, chain, snapshot);
  return (
    absentDriver(chain, snapshot) ??
    unsupportedAccessMode(chain, undefined, snapshot) ??
    awaitingRetry(chain, snapshot) ??
    waiting(chain, situation)
  );
}
