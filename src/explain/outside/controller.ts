import { sortBy } from '../../model/collections.js';
import { lastSeen } from '../../model/history.js';
import type { KubeEvent, Pod } from '../../model/kube/index.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { Blocker } from '../../predicates/blockers.js';
import { fits } from '../../predicates/predicate.js';
import type { Case } from '../case.js';
import type { ReadingDetector } from '../finding.js';

/** Something beside the default scheduler that decides when a pod gets a node: an autoscaler, a queue, a scheduler. */
export interface OutsideController extends ReadingDetector<Case> {
  /** Whether a scheduling gate is its to lift. */
  ownsGate?(gate: string): boolean;
}

export interface ParsedEvent<Message> {
  parsed: Message;
  event: KubeEvent;
}

/** What one program has said about a pod, newest first. Within one second, the later write is the newer. */
export function parsedEventsOf<Message>(
  pod: Pod,
  snapshot: Snapshot,
  parse: (event: KubeEvent) => Message | undefined,
): ParsedEvent<Message>[] {
  const said = snapshot.eventsAbout(pod).flatMap((event) => {
    const parsed = parse(event);
    return parsed === undefined ? [] : [{ parsed, event }];
  });
  return sortBy(
    said,
    ({ event }) => -lastSeen(event),
    ({ event }) => -(Number(event.metadata.resourceVersion) || 0),
  );
}

export const gatesOf = (pod: Pod): string[] => (pod.spec.schedulingGates ?? []).map(({ name }) => name);

/** Both autoscalers give up on a node that has not joined after this long. */
export const PROVISION_TIME = 15 * 60_000;

const ON_ANY_NODE = new Set<Blocker['reason']>([
  'claimMissing',
  'claimLost',
  'claimDeleting',
  'claimNotOwned',
  'claimUnbound',
  'volumeMissing',
  'claimHeldByOnePod',
  'deviceClaimMissing',
  'deviceTemplateMissing',
  'deviceClaimNotMade',
  'deviceClaimUnusable',
  'deviceClassMissing',
]);

/** Whether the pod lacks a node that fits, and not something that a new node would lack too. */
export const wantsNewNode = ({ pod, verdicts }: Case): boolean =>
  gatesOf(pod).length === 0 &&
  !verdicts.some(fits) &&
  !verdicts[0]?.blockers.some(({ reason }) => ON_ANY_NODE.has(reason));
