import type { FailureKind } from '../../events/provisioner.js';
import { classNameOf } from '../../model/storage.js';
import { defineCauses, type Advice, type CauseDefinition, type FindingDetails } from '../finding.js';
import { provisionerOf, selectedNodeOf, type Chain } from './chain.js';
import { DRIVER_CAUSES } from './node-plugin.js';

export const PROVISIONER_CAUSES = defineCauses('storage', {
  /**
   * The provisioner's `ProvisioningFailed` event speaks of permissions or credentials. **Fix:** The owner of the
   * cloud or storage account mends the driver's role. The provisioner retries by itself.
   */
  ProvisioningDenied: { simulated: true, provisionerFault: true },
  /**
   * The provisioner's event speaks of a quota or limit at the storage provider. **Fix:** The owner of the account
   * raises it.
   */
  ProvisioningQuotaExceeded: { simulated: true, provisionerFault: true },
  /**
   * The provisioner rejects the claim's size, access mode or selector, or the class's parameters. Its event is
   * quoted. `ReadWriteMany` on a well-known block driver is reported without one. **Fix:** Make the claim anew, or
   * have the class replaced. Neither can be edited.
   */
  ProvisioningRequestInvalid: { simulated: true, provisionerFault: true },
  /**
   * The provisioner's event reports a backend without room, a timeout, or an error of no known kind. **Fix:** Read
   * the quoted error, then the controller's log.
   */
  ProvisioningFailed: { simulated: true, provisionerFault: true, waitsFor: ['volumeHelper'] },
  /**
   * The claim has no volume yet, and its `volume.kubernetes.io/selected-node` annotation names a node that is gone or
   * now rejects the pod. The scheduler refuses every other node. **Fix:** Remove the annotation.
   */
  StaleSelectedNode: { simulated: true },
  /**
   * `allowedTopologies` uses a key that the CSI driver does not report, so the filters pass and the provisioner
   * refuses. Found from the node's CSINode, or from the claim's event where that cannot be read. **Fix:** Write the
   * same values under the driver's key.
   */
  TopologyKeyNotReported: { simulated: true, inAllowedTopologies: true },
});

type ProvisioningFinding = Pick<FindingDetails, 'headline' | 'waitHelps'> & {
  cause: CauseDefinition;
  advice: Advice[];
};

export const RETRIES = 'The provisioner retries by itself, at most 5 minutes apart.';

const ACCOUNT_OWNER = 'That is for whoever manages the cloud or storage account; the pod and the claim can stay.';

const askAdministrator = (task: string, ...notes: string[]): Advice[] => [
  { title: `have an administrator ${task}`, notes },
];

/** What a kind of ProvisioningFailed means, and who must act. */
export function readFailure(kind: FailureKind, chain: Chain): ProvisioningFinding {
  const [provisioner = 'the provisioner', className = ''] = [provisionerOf(chain), classNameOf(chain.claim)];
  const readLog = askAdministrator(`read the log of the controller of ${provisioner}`, RETRIES);
  switch (kind) {
    case 'permission':
      return {
        cause: PROVISIONER_CAUSES.ProvisioningDenied,
        headline: `${provisioner} is not permitted to create its volume`,
        advice: [
          {
            title: "mend the driver's role or credentials",
            notes: [ACCOUNT_OWNER, RETRIES],
          },
        ],
      };
    case 'quota':
      return {
        cause: PROVISIONER_CAUSES.ProvisioningQuotaExceeded,
        headline: "its volume would exceed the storage provider's quota",
        advice: [{ title: 'raise the quota, or free some of it', notes: [ACCOUNT_OWNER, RETRIES] }],
      };
    case 'capacity':
      return {
        cause: PROVISIONER_CAUSES.ProvisioningFailed,
        headline: 'the storage behind its class has no room for its volume',
        waitHelps: null,
        advice: askAdministrator(`add capacity behind class ${className}, or ask for less in a new claim`, RETRIES),
      };
    case 'parameters':
      return {
        cause: PROVISIONER_CAUSES.ProvisioningRequestInvalid,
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
        cause: PROVISIONER_CAUSES.TopologyKeyNotReported,
        headline: `the allowedTopologies of class ${className} do not fit what its driver reports`,
        advice: askAdministrator(
          `write the allowedTopologies of ${className} with the keys in the driver's CSINode entries`,
        ),
      };
    case 'driverNotOnNode':
      return {
        cause: DRIVER_CAUSES.CSIDriverNotOnNode,
        headline: `the CSI driver ${provisioner} is not registered on ${selectedNodeOf(chain.claim) ?? 'any node'}`,
        advice: askAdministrator(`check the node plugin of ${provisioner}`, RETRIES),
      };
    case 'nodeGone':
      return {
        cause: PROVISIONER_CAUSES.StaleSelectedNode,
        headline: `claim ${chain.name} is promised to a node that its provisioner cannot find`,
        advice: [{ title: "remove the claim's selected-node annotation, if that node is gone", lastResort: true }],
      };
    case 'timeout':
      return {
        cause: PROVISIONER_CAUSES.ProvisioningFailed,
        headline: `${provisioner} is slow to create its volume`,
        waitHelps: null,
        advice: readLog,
      };
    case 'classMissing':
    case 'other':
      return {
        cause: PROVISIONER_CAUSES.ProvisioningFailed,
        headline: `${provisioner} fails to create its volume`,
        waitHelps: null,
        advice: readLog,
      };
  }
}
