import { provisioningHistory, type FailureKind, type ProvisioningFailure } from '../../events/provisioner.js';
import { lastSeen, timesSeen } from '../../model/event-times.js';
import { namespaceOf } from '../../model/kinds.js';
import { count, describeDuration } from '../../model/prose.js';
import type { Snapshot } from '../../model/snapshot.js';
import { classNameOf } from '../../model/storage.js';
import { isCsi } from '../../simulate/drivers.js';
import type { Advice, Finding, Situation } from '../finding.js';
import { describeRequest, provisionerOf, selectedNodeOf, type Chain } from './chain.js';
import { severalDefaults } from './classes.js';
import { driverNotInstalled, isNotInstalled } from './node-plugin.js';

/** A provisioner that runs announces each claim within seconds. */
const USUAL_ANSWER = 2 * 60_000;
/** As long as the scheduler itself waits for a volume. */
const USUAL_PROVISIONING = 10 * 60_000;

type Reading = Pick<Finding, 'code' | 'headline' | 'waitHelps'> & { advice: Advice[] };

const RETRIES = 'The provisioner retries by itself, at most 5 minutes apart.';

const askAdministrator = (task: string, ...notes: string[]): Advice[] => [
  { title: `have an administrator ${task}`, notes },
];

function read(kind: FailureKind, chain: Chain): Reading {
  const [provisioner = 'the provisioner', className = ''] = [provisionerOf(chain), classNameOf(chain.claim)];
  const readLog = askAdministrator(`read the log of the controller of ${provisioner}`, RETRIES);
  switch (kind) {
    case 'permission':
      return {
        code: 'ProvisioningDenied',
        headline: `${provisioner} is not permitted to create its volume`,
        advice: [
          {
            title: "have whoever manages the cloud or storage account mend the driver's role or credentials",
            notes: [`Nothing in the pod or the claim needs to change. ${RETRIES}`],
          },
        ],
      };
    case 'quota':
      return {
        code: 'ProvisioningQuotaExceeded',
        headline: "its volume would exceed the storage provider's quota",
        advice: [{ title: 'have whoever manages the cloud or storage account raise the quota', notes: [RETRIES] }],
      };
    case 'capacity':
      return {
        code: 'ProvisioningFailed',
        headline: 'the storage behind its class has no room for its volume',
        waitHelps: null,
        advice: askAdministrator(`add capacity behind class ${className}, or ask for less in a new claim`, RETRIES),
      };
    case 'parameters':
      return {
        code: 'ProvisioningRequestInvalid',
        headline: `${provisioner} rejects what its claim or class asks for`,
        advice: [
          {
            title: 'correct what the error names',
            notes: [
              `A size, access mode or selector is the claim's, and the claim must be made anew; it holds no data yet.`,
              `Parameters are those of class ${className}, which an administrator must replace.`,
            ],
          },
        ],
      };
    case 'topology':
      return {
        code: 'TopologyKeyNotReported',
        headline: `the allowedTopologies of class ${className} do not fit what its driver reports`,
        advice: askAdministrator(
          `write the allowedTopologies of ${className} with the keys in the driver's CSINode entries`,
        ),
      };
    case 'driverNotOnNode':
      return {
        code: 'CSIDriverNotOnNode',
        headline: `the CSI driver ${provisioner} is not registered on ${selectedNodeOf(chain.claim) ?? 'any node'}`,
        advice: askAdministrator(`check the node plugin of ${provisioner}`, RETRIES),
      };
    case 'nodeGone':
      return {
        code: 'StaleSelectedNode',
        headline: `claim ${chain.name} is promised to a node that its provisioner cannot find`,
        advice: [{ title: "remove the claim's selected-node annotation, if that node is gone", lastResort: true }],
      };
    case 'timeout':
      return {
        code: 'ProvisioningFailed',
        headline: `${provisioner} is slow to create its volume`,
        waitHelps: null,
        advice: readLog,
      };
    case 'classMissing':
    case 'other':
      return {
        code: 'ProvisioningFailed',
        headline: `${provisioner} fails to create its volume`,
        waitHelps: null,
        advice: readLog,
      };
  }
}

export const describeNeed = (chain: Chain): string =>
  `Claim ${chain.name} asks class ${classNameOf(chain.claim) ?? ''} for ${describeRequest(chain.claim)}.`;

export function quoteFailure({ event, gist }: ProvisioningFailure, snapshot: Snapshot): string {
  const times = timesSeen(event) > 1 ? `${count(timesSeen(event), 'time')}, last ` : '';
  return `ProvisioningFailed (${times}${describeDuration(snapshot.now - lastSeen(event))} ago): ${gist}`;
}

/** The provisioner's last complaint, but for one that the cluster's present state can confirm or refute. */
export function standingFailure(chain: Chain, snapshot: Snapshot): ProvisioningFailure | undefined {
  const { storageClass, claim } = chain;
  const seesNodes = snapshot.knows('Node') && snapshot.knows('CSINode');
  const isReplayed = (kind: FailureKind): boolean =>
    kind === 'classMissing' ||
    (kind === 'nodeGone' && snapshot.knows('Node')) ||
    (['topology', 'driverNotOnNode'].includes(kind) &&
      seesNodes &&
      storageClass?.volumeBindingMode === 'WaitForFirstConsumer');
  return claim.spec.volumeName
    ? undefined
    : provisioningHistory(chain.events).failures.find(({ kind }) => !isReplayed(kind));
}

export function failureFinding(failure: ProvisioningFailure, chain: Chain, snapshot: Snapshot): Finding {
  return {
    ...read(failure.kind, chain),
    message: describeNeed(chain),
    evidence: [quoteFailure(failure, snapshot), ...severalDefaults(chain, snapshot)],
    culprit: `StorageClass/${classNameOf(chain.claim) ?? ''}`,
    holdsPod: true,
  };
}

/** Set for a claim whose CSI driver is nowhere, and has never answered. */
export function absentDriver(chain: Chain, snapshot: Snapshot): Finding | undefined {
  const driver = provisionerOf(chain);
  if (!driver || !isCsi(driver, snapshot) || !isNotInstalled(driver, snapshot)) return undefined;
  if (provisioningHistory(chain.events).answered) return undefined;
  const finding = driverNotInstalled(driver, describeNeed(chain), snapshot, chain.storageClass);
  return { ...finding, evidence: [...(finding.evidence ?? []), ...severalDefaults(chain, snapshot)] };
}

function waiting(chain: Chain, { pod, snapshot }: Situation): Finding {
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
    message: `Claim ${name} (class ${classNameOf(claim) ?? ''}) has waited ${describeDuration(waited)} for ${provisioner} to make a volume${node ? ` for ${node}` : ''}.`,
    culprit: `StorageClass/${classNameOf(claim) ?? ''}`,
    holdsPod: true,
  };
  // Without even the volume controller's event, silence says nothing about the provisioner.
  const isSilent = !answered && askedAt !== undefined;
  if (waited < (isSilent ? USUAL_ANSWER : USUAL_PROVISIONING))
    return {
      ...shared,
      code: 'ProvisioningInProgress',
      headline: 'its volume is being provisioned',
      evidence,
      waitHelps: true,
    };
  const silence = 'The provisioner has left no event on the claim, so it is probably not running.';
  return {
    ...shared,
    code: 'ProvisioningStalled',
    headline: isSilent ? `${provisioner} does not answer its claim` : 'its volume is taking too long to be provisioned',
    evidence: [...(isSilent ? [silence] : []), ...evidence, ...severalDefaults(chain, snapshot)],
    waitHelps: isSilent ? undefined : null,
    advice: [
      {
        title: `have an administrator check that the controller of ${provisioner} runs, and read its log`,
        calls: [{ namespace: namespaceOf(claim), args: ['describe', 'pvc', name] }],
      },
    ],
  };
}

/** For a claim whose volume has been asked for: the provisioner fails, is absent, or is at work. */
export function provisioningFinding(chain: Chain, situation: Situation): Finding {
  const { snapshot } = situation;
  const failure = standingFailure(chain, snapshot);
  return failure
    ? failureFinding(failure, chain, snapshot)
    : (absentDriver(chain, snapshot) ?? waiting(chain, situation));
}
