import { sortBy } from '../../model/collections.js';
import { lastSeen } from '../../model/event-times.js';
import type { KubeEvent, Pod } from '../../model/kube/index.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { Case } from '../case.js';
import type { Detector } from '../finding.js';

/** Something beside the default scheduler that decides when a pod gets a node: an autoscaler, a queue, a scheduler. */
export interface OutsideController extends Detector<Case> {
  /** Whether a scheduling gate is its to lift. */
  ownsGate?(gate: string): boolean;
}

/** A parsed event. */
export interface Said<Word> {
  word: Word;
  event: KubeEvent;
}

/** What one program has said about a pod, newest first. Within one second, the later write is the newer. */
export function saidAbout<Word>(
  pod: Pod,
  snapshot: Snapshot,
  parse: (event: KubeEvent) => Word | undefined,
): Said<Word>[] {
  const said = snapshot.eventsAbout(pod).flatMap((event) => {
    const word = parse(event);
    return word === undefined ? [] : [{ word, event }];
  });
  return sortBy(
    said,
    ({ event }) => -lastSeen(event),
    ({ event }) => -(Number(event.metadata.resourceVersion) || 0),
  );
}

export const gatesOf = (pod: Pod): string[] => (pod.spec.schedulingGates ?? []).map(({ name }) => name);
