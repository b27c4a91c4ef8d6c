import { firstSeen } from '../model/event-times.js';
import type { KubeEvent } from '../model/kube/index.js';
import { condense } from './condense.js';
import { classify, type MessagePatterns } from './message-patterns.js';

export type FailureKind =
  | 'classMissing'
  /** The selected node is outside what the class allows, by the driver's keys. */
  | 'topology'
  | 'driverNotOnNode'
  | 'nodeGone'
  | 'permission'
  | 'quota'
  | 'capacity'
  | 'parameters'
  | 'timeout'
  | 'other';

export interface ProvisioningFailure {
  kind: FailureKind;
  /** The part of the message that says what went wrong. */
  condensed: string;
  event: KubeEvent;
}

/** A backend's own words say more than the gRPC code around them, so they come first. */
const PATTERNS: MessagePatterns<FailureKind> = [
  ['classMissing', /storageclass(\.storage\.k8s\.io)? "[^"]*" not found/i],
  ['topology', /is not in (requisite|allowed topologies)/],
  [
    'driverNotOnNode',
    /no topology key found|no available topology found|were not found on any nodes|error getting CSINode|failed to get selected CSINode/,
  ],
  ['nodeGone', /failed to get target node/],
  ['timeout', /RequestLimitExceeded|rate ?limit|throttl|TooManyRequests/i],
  [
    'quota',
    /quota.{0,80}(exceed|reached)|(exceed|insufficient|out of).{0,80}quota|LimitExceeded|exceeds? (the |your )?(\w+ )?limit|maximum number of volumes/i,
  ],
  [
    'permission',
    /unauthori[sz]ed|not authori[sz]ed|unauthenticated|(access|permission) ?denied|forbidden|Auth(orization|entication)?Fail|credential|(does not have|insufficient|required '\S+') (\w+ )?(permission|authorization)|\b(error|status ?code)[ :=]*40[13]\b/i,
  ],
  [
    'capacity',
    /ResourceExhausted|RESOURCE_POOL_EXHAUSTED|Insufficient\w*Capacity|(no|not enough|insufficient|out of) (\w+ )?(space|capacity|storage)/i,
  ],
  [
    'parameters',
    /InvalidArgument|OutOfRange|InvalidParameter|invalid (\w+ )?(parameter|option|value)|not support|unsupported/i,
  ],
  // `Aborted` alone says nothing: EBS gives it to every failure that it does not classify.
  [
    'timeout',
    /DeadlineExceeded|deadline exceeded|timed out|timeout|in progress|operation .{0,160}(already exists|pending)/i,
  ],
];

function parseFailure(event: KubeEvent): ProvisioningFailure {
  const message = event.message ?? '';
  return { kind: classify(message, PATTERNS) ?? 'other', condensed: condense(message), event };
}

interface ProvisioningHistory {
  /** When a volume was first asked for. */
  askedAt?: number;
  /** Whether the provisioner itself has said anything. */
  answered: boolean;
  /** Since the last success, newest first. Timeouts come last, as they often follow from the real fault. */
  failures: ProvisioningFailure[];
}

const ANSWERS = new Set(['Provisioning', 'ProvisioningFailed', 'ProvisioningSucceeded']);

/** What a claim's events, newest first, say about the making of its volume. */
export function provisioningHistory(events: readonly KubeEvent[]): ProvisioningHistory {
  const success = events.findIndex(({ reason }) => reason === 'ProvisioningSucceeded');
  const failures = (success < 0 ? events : events.slice(0, success))
    .filter(({ reason }) => reason === 'ProvisioningFailed')
    .map(parseFailure)
    .sort((a, b) => Number(a.kind === 'timeout') - Number(b.kind === 'timeout'));
  // It is the volume controller, not the provisioner, that reports a missing class.
  const aboutClass = new Set(failures.filter(({ kind }) => kind === 'classMissing').map(({ event }) => event));
  const answers = events.filter((event) => ANSWERS.has(event.reason ?? '') && !aboutClass.has(event));
  const times = [...answers, ...events.filter(({ reason }) => reason === 'ExternalProvisioning')].map(firstSeen);
  return { askedAt: times.length > 0 ? Math.min(...times) : undefined, answered: answers.length > 0, failures };
}
