// What a cause knows of the component that has failed the pod, and what following the ties to it finds.
import { SCHEDULING_OBJECTS } from '../../knowledge/schedulers.js';
import { own } from '../../model/collections.js';
import type { CustomRef } from '../../model/custom-resources.js';
import type { KubectlCall } from '../../model/edit.js';
import { firstSeen, lastSeen, reporterOf, timesSeen } from '../../model/history.js';
import { groupOf, namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { Condition, KubeEvent, ObjectMeta, Pod } from '../../model/kube/index.js';
import { ancestorsOf, isCustomOwner } from '../../model/owners.js';
import { schedulerOf } from '../../model/pods.js';
import type { CauseSource } from '../../model/report.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { Role } from './ties.js';

/** Something that a component owes the pod. A cause sets it only where it leaves the reason open. */
export interface Debt {
  role: Role;
  /** The driver, the resource, the scheduler or the API group. For a writer, the Secret or ConfigMap. */
  program?: string;
  /** Where the component must run. */
  nodes?: readonly string[];
  /** What the component would call the stuck object. The pod's own names are added. */
  names?: readonly string[];
  /** The sources of the component's events. */
  reporters?: readonly string[];
  /** Its pods, where the cause has found them. */
  pods?: readonly Pod[];
  /** For an init container. */
  container?: string;
  /** The custom resources that have a part in it. */
  objects?: readonly CustomRef[];
  /** The custom resources above the pod. They mostly repeat that it is not ready, so only their errors count. */
  owners?: readonly CustomRef[];
  /** For a writer: the kinds whose objects write such a thing. */
  kinds?: readonly string[];
  /** Nothing says that this component is at fault, so it counts only if it is down or names the pod. */
  isHunch?: boolean;
  /** Replaces the finding's headline, message and evidence once a tied object gives the reason. */
  onceTraced?: string;
}

/** A pod, a workload or a custom resource. */
export interface AnyObject {
  kind: string;
  metadata: ObjectMeta;
}

/** A debt, and whom it is owed to. */
export interface DebtCase {
  debt: Debt;
  subject: AnyObject;
  snapshot: Snapshot;
}

export const isSubjectPod = (pod: Pod | undefined, subject: AnyObject): boolean =>
  pod !== undefined && subject.kind === 'Pod' && qualifiedName(pod) === qualifiedName(subject);

/** What the cluster has said about the stuck object itself. */
export interface Heard {
  source: CauseSource;
  /** Who said it, as the subject of a sentence. */
  who: string;
  /** It has been repeated for so long that it will not pass by itself. */
  persists?: boolean;
  /** The headline says what it means, so the words need not lead. */
  isExplained?: boolean;
  /** The cause has its own remedy for the words, which a broad row of `FAULTS` does not replace. */
  hasRemedy?: boolean;
}

const MANY_MINUTES = 10 * 60_000;
/** With the usual back-off, so many tries take that long. */
const MANY_TRIES = 12;

export function heardIn(event: KubeEvent, who: string, isExplained = false, says = event.message ?? ''): Heard {
  const { kind = '', namespace, name = '' } = event.involvedObject;
  const span = lastSeen(event) - firstSeen(event);
  const persists = span > 0 ? span >= MANY_MINUTES : timesSeen(event) >= MANY_TRIES;
  return { source: { kind, namespace, name, via: 'event', says }, who, persists, isExplained, hasRemedy: isExplained };
}

export function customOwnersOf(object: { metadata: ObjectMeta }, snapshot: Snapshot): CustomRef[] {
  const { namespace } = object.metadata;
  const owners = ancestorsOf(object, snapshot).filter(isCustomOwner);
  return owners.map(({ kind, name, apiVersion = '' }) => ({ kind, name, group: groupOf(apiVersion), namespace }));
}

/** Set where a node's condition blames its network plugin. */
export const networkDebt = (condition: Condition | undefined, nodes: readonly string[]): Debt | undefined =>
  condition?.type === 'NetworkUnavailable' || /\bcni\b|NetworkPlugin/i.test(condition?.message ?? '')
    ? { role: 'network agent', nodes }
    : undefined;

/** The pod's scheduler, and the group or queue in which that keeps the pod. */
export function schedulerDebt(pod: Pod, snapshot: Snapshot): Debt {
  const [program, namespace, { labels, annotations }] = [schedulerOf(pod), namespaceOf(pod), pod.metadata];
  const objects = SCHEDULING_OBJECTS.flatMap(({ key, ...type }) => {
    const name = own(labels, key) ?? own(annotations, key);
    return name === undefined ? [] : { ...type, name, namespace };
  });
  const reporters = snapshot.eventsAbout(pod).map(reporterOf);
  return { role: 'scheduler', program, reporters, objects, names: objects.map(({ name }) => `${namespace}/${name}`) };
}

/** One thing that a tied object says, or that is seen of it. */
export interface Statement {
  source: CauseSource;
  /** A clause without a full stop. */
  text: string;
  /** Whose fault it would be, as a remedy names it. */
  component: string;
  culprit: string;
  weight: number;
  /** The command that shows more. */
  calls: readonly KubectlCall[];
  /** What to do, if no row knows its words. */
  remedy: string;
  /** That it does not pass by itself: whatever its words mean, or unless a row says that they may. */
  outlook?: 'lasts' | 'lastsUnlessKnown';
  pod?: Pod;
  /** The line of a log that it quotes. */
  line?: string;
}

/** How surely a statement is the reason. The heaviest leads. */
export const WEIGHT = {
  /** The component is down. */
  down: 4,
  /** A fault in the status of a tied custom resource. */
  status: 3,
  /** An error that names the stuck object. */
  named: 2.5,
  /** An event on the stuck object. Anything lighter may be about something else. */
  heard: 2,
  /** A fault of the storage system as a whole, or of the pod's owner. */
  health: 1.5,
  /** The last error of a component that runs. */
  lastError: 1,
  /** One that it has not repeated lately. */
  oldError: 0.5,
  /** Shown, and never the reason. */
  aside: 0,
} as const;
