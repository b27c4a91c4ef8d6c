// From what people paste to the objects and reads of a snapshot. docs/dumps.md gives the rules.
import { groupBy, isDefined, sortBy, unique, uniqueBy } from '../../model/collections.js';
import { Failure } from '../../model/failure.js';
import { lastSeen, timeOf } from '../../model/history.js';
import { isKind, KINDS, namespaceOf } from '../../model/kinds.js';
import type { KubeEvent, KubeObject } from '../../model/kube/index.js';
import { InvalidField, valueAt } from '../../model/kube/values.js';
import { conditionOf, isPending } from '../../model/pods.js';
import { eventsOf, type Need } from '../../model/reads.js';
import { isUnprinted } from '../../model/unprinted.js';
import type { InferredFacts } from '../files/contents.js';
import { MAKE_A_DUMP } from '../files/mistakes.js';
import type { RawObject } from '../files/walk.js';
import { project } from '../objects/project.js';
import { BLANK, eventOf, kindBehind, saidIn, type EventRow, type Mention } from './events.js';
import { kindOf, objectOf, withoutCutEnd } from './kinds.js';
import { mentionedClaim, mentionedPod, newReplicaSetOf, podsOnNode, refusedWorkload } from './mentioned.js';
import { ageIn, at, dateIn, printed } from './outline.js';
import type { Described, ListedRow, Paste } from './split.js';

export interface NamedPaste extends Paste {
  name: string;
}

const keyOf = ({ kind, namespace = '', name }: Mention): string => `${kind}/${namespace}/${name}`;
const subjectOf = ({ kind, metadata: { name, namespace } }: KubeObject): Mention => ({ kind, name, namespace });

/** Events have only ages. The text was printed no earlier than any time in it, nor than an object's start and its events' age. */
function timeOfPrinting(pastes: readonly Paste[], newestTime: number): number {
  const bounds = pastes.flatMap(({ described, events, rows }) => [
    ...[...events.map(({ firstAge }) => firstAge), ...rows.map(({ AGE }) => ageIn(AGE))].map((age) => age + 1000),
    ...described.flatMap(({ outline, events: own }) => {
      const timeAt = (...path: string[]): number => timeOf(dateIn(printed(outline, ...path))) ?? 1000;
      const start = Math.max(timeAt('CreationTimestamp'), timeAt('Start Time'));
      const later = own.filter(({ reason }) => reason !== 'FailedScheduling' || start === 1000);
      const deletedFor = ageIn(/lasts (.*)/.exec(printed(outline, 'Status') ?? '')?.[1]);
      return [start + deletedFor, timeAt('Lease', 'RenewTime'), ...later.map(({ firstAge }) => start + firstAge)];
    }),
  ]);
  return bounds.reduce((a, b) => Math.max(a, b), newestTime);
}

/** Adds objects in order of how much the text says of them. The first of each name stays. */
class Assembly {
  readonly added: KubeObject[] = [];
  readonly reads: Need[] = [];
  private readonly known: Map<string, KubeObject>;
  private readonly events = new Map<string, { about: Mention; rows: EventRow[] }>();
  /** For rows that give none: the only one that the text names. */
  private readonly namespace: string;

  constructor(
    private readonly pastes: readonly NamedPaste[],
    whole: readonly KubeObject[],
    private readonly facts: InferredFacts,
  ) {
    this.known = new Map(whole.map((object) => [keyOf(subjectOf(object)), object]));
    const [only, another] = unique([
      ...whole.map(({ metadata }) => metadata.namespace),
      ...pastes.flatMap(({ described, rows, events }) => [
        ...described.map(({ namespace }) => namespace),
        ...rows.map(({ NAMESPACE }) => NAMESPACE),
        ...events.map((row) => row.namespace ?? saidIn([row], /^Successfully assigned ([^\s/]+)\//)),
      ]),
    ]).filter(isDefined);
    this.namespace = only && !another ? only : BLANK.namespace;
  }

  assemble(): void {
    const now = (this.facts.newestTime = timeOfPrinting(this.pastes, this.facts.newestTime));
    // Of two descriptions of an object, the later is the newer.
    const implied = this.pastes
      .toReversed()
      .flatMap(({ name, described }) => described.toReversed().flatMap((one) => this.addDescribed(name, one, now)));
    this.addMentioned(now);
    for (const add of implied) add();
    let serial = 0;
    for (const { about, rows } of this.events.values())
      for (const row of rows) this.add(eventOf(row, about, serial++, now));
  }

  private add(raw: RawObject): KubeObject | undefined {
    const object = project(raw, 'saved');
    if (!object || this.known.has(keyOf(subjectOf(object)))) return undefined;
    this.known.set(keyOf(subjectOf(object)), object);
    this.added.push(object);
    this.facts.noteObject(object, raw);
    return object;
  }

  private subject(kind: string, name: string, namespace = this.namespace): Mention {
    return { kind, name, namespace: isKind(kind) && !KINDS[kind].namespaced ? undefined : namespace };
  }

  private eventsAbout(about: Mention): EventRow[] {
    const entry = this.events.get(keyOf(about)) ?? { about, rows: [] };
    this.events.set(keyOf(about), entry);
    return entry.rows;
  }

  /** Returns the step that adds what the description mentions, which waits until better sources have had their turn. */
  private addDescribed(file: string, written: Described, now: number): (() => void)[] {
    const described = withoutCutEnd(written);
    const { outline, line, events } = described;
    const kind = kindOf(described);
    if (!kind) return [];
    const about = this.subject(kind, printed(outline, 'Name') ?? BLANK.pod, described.namespace);
    const addAll = (objects: RawObject[]): (KubeObject | undefined)[] => {
      try {
        return objects.map((raw) => this.add(raw));
      } catch (error) {
        if (!(error instanceof InvalidField)) throw error;
        throw new Failure(`${file}, line ${line}: in the description of ${error.message}`, MAKE_A_DUMP, {
          cause: error,
        });
      }
    };
    const [object] = addAll([objectOf(described, about, now)]);
    const rows = this.eventsAbout(about);
    if (rows.length === 0) for (const event of events) rows.push(event);
    if (at(outline, 'Events')) this.reads.push(eventsOf(about.name, about.namespace));
    if (object?.kind === 'Node') return [() => addAll(podsOnNode(described))];
    return object?.kind === 'Deployment' ? [() => addAll(newReplicaSetOf(described, object))] : [];
  }

  /** An event that names no object is about the only one of its kind that waits, or else about one without a name. */
  private subjectsOfBareEvents(rows: readonly { about: Mention; row: ListedRow }[]): (event: EventRow) => Mention {
    const waiting = groupBy(
      uniqueBy(
        [
          ...[...this.known.values()]
            .filter((object) => valueAt(object, 'status', 'phase') === 'Pending')
            .map(subjectOf),
          ...rows.filter(({ row }) => /^Pending$|^Init:|Creat|Image/.test(row.STATUS ?? '')).map(({ about }) => about),
        ],
        keyOf,
      ),
      ({ kind }) => kind,
    );
    return (event) => {
      const kind = kindBehind(event);
      const [only, another] = waiting.get(kind) ?? [];
      const maker = saidIn([event], /^(?:Error creating: pods "|Created pod: )([\w.-]+)-\w*/) ?? 'REPLICASET';
      const name = kind === 'Pod' ? BLANK.pod : kind === 'ReplicaSet' ? maker : BLANK.claim;
      return only && !another ? only : this.subject(kind, name, event.namespace);
    };
  }

  private addMentioned(now: number): void {
    const rows = this.pastes
      .flatMap((paste) => paste.rows)
      .flatMap((row) => {
        const kind = 'RESTARTS' in row ? 'Pod' : 'VOLUME' in row && 'PersistentVolumeClaim';
        return kind && row.NAME && row.STATUS
          ? { row, about: this.subject(kind, row.NAME.replace(/^.*\//, ''), row.NAMESPACE) }
          : [];
      });
    const subjectOfBare = this.subjectsOfBareEvents(rows);
    for (const event of this.pastes.flatMap((paste) => paste.events)) {
      const { kind, name, namespace } = event;
      const about = kind && name ? this.subject(kind, name, namespace) : subjectOfBare(event);
      // A message that is quoted in prose has no age, and must not pass for newer than the object's own.
      if (kind || event.from || this.eventsAbout(about).length === 0) this.eventsAbout(about).push(event);
    }
    const listed = new Map(rows.map(({ about, row }) => [keyOf(about), row]));
    for (const { about } of rows) this.eventsAbout(about);
    const ofKind = (kind: string) => [...this.events.values()].filter(({ about }) => about.kind === kind);

    const claims = ofKind('PersistentVolumeClaim');
    for (const { about, rows: events } of claims) this.add(mentionedClaim(about, events, listed.get(keyOf(about))));
    const isClaimUnnamed = claims.some(({ about }) => about.name === BLANK.claim);
    const hasPods =
      [...this.known.values()].some(({ kind }) => kind === 'Pod') || rows.some(({ about }) => about.kind === 'Pod');
    if (isClaimUnnamed && !hasPods) this.eventsAbout(this.subject('Pod', BLANK.pod));

    // Events outlive their objects, so they stand for a pod only in a text that shows no pods otherwise.
    const deleted = new Set(
      [...this.events.values()].flatMap((entry) => entry.rows.map((row) => saidIn([row], /^Deleted pod: (\S+)/))),
    );
    const pods = ofKind('Pod').filter(({ about }) => listed.has(keyOf(about)) || !(hasPods || deleted.has(about.name)));
    const unbound = groupBy(
      this.added.filter((one) => one.kind === 'PersistentVolumeClaim' && one.status?.phase === 'Pending'),
      namespaceOf,
    );
    for (const { about, rows: events } of pods) {
      // The text does not say what the pod mounts. If the scheduler blames a claim and only one is unbound, it is that.
      const [only, another] = unbound.get(about.namespace ?? '') ?? [];
      const isBlamed = isClaimUnnamed ? pods.length === 1 : saidIn(events, /(unbound|volumes to bind|binding volumes)/);
      const mounted = only && !another && isBlamed ? [only.metadata.name] : [];
      this.add(mentionedPod(about, events, mounted, now, listed.get(keyOf(about))));
    }
    for (const { about, rows: events } of ['ReplicaSet', 'StatefulSet', 'DaemonSet', 'Job'].flatMap(ofKind))
      if (sortBy(events.toReversed(), ({ age }) => age)[0]?.reason === 'FailedCreate') this.add(refusedWorkload(about));
  }
}

const isRefusal = (object: KubeObject): object is KubeEvent =>
  object.kind === 'Event' && object.reason === 'FailedScheduling';

const newestFirst = (events: readonly KubeEvent[]): KubeEvent[] =>
  sortBy(
    events,
    (event) => -lastSeen(event),
    ({ metadata }) => metadata.name,
  );

/** Text never says whether it shows all of a kind. For nodes, the scheduler's count does. */
function showsEveryNode(objects: readonly KubeObject[]): boolean {
  const messages = [
    ...newestFirst(objects.filter(isRefusal)).map(({ message }) => message),
    ...objects.map((object) => (object.kind === 'Pod' ? conditionOf(object, 'PodScheduled')?.message : undefined)),
  ];
  const counted = messages.map((message) => /^0\/(\d+) nodes/.exec(message ?? '')?.[1]).find(Boolean);
  return objects.filter(({ kind }) => kind === 'Node').length >= Number(counted);
}

/** The claims that the scheduler last found missing. */
const missingClaims = (objects: readonly KubeObject[]): Need[] =>
  [
    ...groupBy(objects.filter(isRefusal), ({ involvedObject: { namespace, name } }) =>
      [namespace, name].join(),
    ).values(),
  ].flatMap((events) => {
    const { message = '', metadata } = newestFirst(events)[0] ?? events[0];
    const name = /persistentvolumeclaim "([^"]+)" not found/.exec(message)?.[1];
    return name ? { kind: 'PersistentVolumeClaim' as const, namespace: metadata.namespace, name } : [];
  });

const showsMissingPods = (object: KubeObject): boolean =>
  object.kind === 'Event'
    ? object.reason === 'FailedCreate'
    : object.kind === 'Deployment' && conditionOf(object, 'ReplicaFailure') !== undefined;

/** Where nothing waits, the question is about the pods that are shown, and not whether any other is Pending. */
function podsAskedFor(objects: readonly KubeObject[]): Need[] {
  const pods = objects.filter((object) => object.kind === 'Pod').filter((pod) => !isUnprinted(pod, 'status'));
  const isOnlyPods = !pods.some(isPending) && !objects.some(showsMissingPods);
  return isOnlyPods && unique(pods.map(namespaceOf)).length === 1
    ? pods.map(({ kind, metadata: { name, namespace } }) => ({ kind, name, namespace }))
    : [];
}

/** What the texts add to the objects that are at hand in full, and what they may be taken to show all of. */
export function readPastes(
  pastes: readonly NamedPaste[],
  whole: readonly KubeObject[],
  facts: InferredFacts,
): { objects: KubeObject[]; covered: Need[] } {
  const assembly = new Assembly(pastes, whole, facts);
  assembly.assemble();
  const { added, reads } = assembly;
  const nodes: Need[] = showsEveryNode([...whole, ...added]) ? [{ kind: 'Node' }] : [];
  return {
    objects: added,
    covered: [...nodes, ...reads, ...missingClaims(added), ...(whole.length === 0 ? podsAskedFor(added) : [])],
  };
}
