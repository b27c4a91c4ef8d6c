// What storage drivers, and the backends behind them, say when they make, attach or mount a volume.
import { NODE_PODS } from './kubelet.js';
import type { Signatures } from './match.js';

export const PROVISIONER_RETRIES = 'The provisioner retries by itself, at most 5 minutes apart.';
const ACCOUNT_OWNER = 'That is for whoever manages the cloud or storage account; the pod and the claim can stay.';

const UNEXPLAINED = {
  waitHelps: null,
  remedy: 'have an administrator read the log of the controller of {driver}',
  notes: [PROVISIONER_RETRIES],
};
const SLOW = { ...UNEXPLAINED, kind: 'timeout', meaning: '{driver} is slow to create its volume' } as const;

type ProvisioningCode =
  | `Provisioning${'Denied' | 'QuotaExceeded' | 'RequestInvalid' | 'Failed'}`
  | 'TopologyKeyNotReported'
  | 'CSIDriverNotOnNode'
  | 'StaleSelectedNode';

export type ProvisioningFault = 'classMissing' | 'topology' | 'driverNotOnNode' | 'nodeGone' | 'timeout';

/** A backend's own words say more than the gRPC code around them, so they come first. */
export const PROVISIONER: Signatures<ProvisioningCode, ProvisioningFault> = {
  rows: [
    { pattern: /storageclass(\.storage\.k8s\.io)? "[^"]*" not found/i, kind: 'classMissing', ...UNEXPLAINED },
    {
      pattern: /is not in (requisite|allowed topologies)/,
      kind: 'topology',
      code: 'TopologyKeyNotReported',
      meaning: 'the allowedTopologies of class {class} do not fit what its driver reports',
      remedy:
        "have an administrator write the allowedTopologies of {class} with the keys in the driver's CSINode entries",
    },
    {
      pattern:
        /no topology key found|no available topology found|were not found on any nodes|error getting CSINode|failed to get selected CSINode/,
      kind: 'driverNotOnNode',
      code: 'CSIDriverNotOnNode',
      meaning: 'the CSI driver {driver} is not registered on {node}',
      remedy: 'have an administrator check the node plugin of {driver}',
      notes: [PROVISIONER_RETRIES],
    },
    {
      pattern: /failed to get target node/,
      kind: 'nodeGone',
      code: 'StaleSelectedNode',
      meaning: 'claim {claim} is promised to a node that its provisioner cannot find',
      remedy: "remove the claim's selected-node annotation, if that node is gone",
      lastResort: true,
    },
    { pattern: /RequestLimitExceeded|rate ?limit|throttl|TooManyRequests/i, ...SLOW },
    {
      pattern:
        /quota.{0,80}(exceed|reached)|(exceed|insufficient|out of).{0,80}quota|LimitExceeded|exceeds? (the |your )?(\w+ )?limit|maximum number of volumes/i,
      code: 'ProvisioningQuotaExceeded',
      meaning: "its volume would exceed the storage provider's quota",
      remedy: 'raise the quota, or free some of it',
      notes: [ACCOUNT_OWNER, PROVISIONER_RETRIES],
    },
    {
      pattern:
        /unauthori[sz]ed|not authori[sz]ed|unauthenticated|(access|permission) ?denied|forbidden|Auth(orization|entication)?Fail|credential|(does not have|insufficient|required '\S+') (\w+ )?(permission|authorization)|\b(error|status ?code)[ :=]*40[13]\b/i,
      code: 'ProvisioningDenied',
      meaning: '{driver} is not permitted to create its volume',
      remedy: "mend the driver's role or credentials",
      notes: [ACCOUNT_OWNER, PROVISIONER_RETRIES],
    },
    {
      pattern:
        /ResourceExhausted|RESOURCE_POOL_EXHAUSTED|Insufficient\w*Capacity|(no|not enough|insufficient|out of) (\w+ )?(space|capacity|storage)/i,
      meaning: 'the storage behind its class has no room for its volume',
      waitHelps: null,
      remedy: 'have an administrator add capacity behind class {class}, or ask for less in a new claim',
      notes: [PROVISIONER_RETRIES],
    },
    {
      pattern:
        /InvalidArgument|OutOfRange|InvalidParameter|invalid (\w+ )?(parameter|option|value)|not support|unsupported/i,
      code: 'ProvisioningRequestInvalid',
      meaning: '{driver} rejects what its claim or class asks for',
      remedy: 'correct what the error names',
      notes: [
        "A size, access mode or selector is the claim's, and the claim must be made anew; it holds no data yet.",
        'Parameters are those of class {class}, which an administrator must replace.',
      ],
    },
    {
      // `Aborted` alone says nothing: EBS gives it to every failure that it does not classify.
      pattern:
        /DeadlineExceeded|deadline exceeded|timed out|timeout|in progress|operation .{0,160}(already exists|pending)/i,
      ...SLOW,
    },
  ],
  otherwise: { code: 'ProvisioningFailed', meaning: '{driver} fails to create its volume', ...UNEXPLAINED },
};

export const MOUNT: Signatures<'VolumeMountFailed' | 'VolumeAttachFailed'> = {
  rows: [
    { pattern: /hostPath type check failed/, remedy: 'correct the hostPath, or select nodes that have it' },
    {
      pattern: /failed to (sync \w+ cache|fetch token)/,
      waitHelps: null,
      remedy: 'if this lasts, check that {node} reaches the API server',
    },
  ],
  otherwise: {
    code: 'VolumeMountFailed',
    meaning: '{volume} cannot be mounted on {node}',
    waitHelps: null,
    remedy: 'show this error to whoever runs the storage',
    notes: ["The driver's pod on {node} logs more."],
    look: NODE_PODS,
  },
};

export const ATTACH: typeof MOUNT = {
  rows: MOUNT.rows,
  otherwise: {
    code: 'VolumeAttachFailed',
    meaning: '{volume} cannot be attached to {node}',
    waitHelps: null,
    remedy: 'show this error to whoever runs the storage',
    notes: ["The driver's controller logs more."],
  },
};
