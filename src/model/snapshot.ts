import { groupBy, memoize, sortBy } from './collections.js';
import type { CustomRead, CustomResource } from './custom-resources.js';
import { lastSeen } from './history.js';
import { KINDS, type Kind, type KubeObject, type ObjectOf } from './kinds.js';
import type { KubeEvent, Node, ObjectMeta, Pod } from './kube/index.js';
import type { LogTail } from './logs.js';
import { NodeInfo } from './node-info.js';
import { isFinished, isPlaced, isSimulated } from './pods.js';
import { Table } from './table.js';
import { behaviourOf, type Behaviour } from './versions.js';

export type { NodeInfo };

/** Something to read: all objects of a kind, narrowed by whichever fields are set. */
export interface Need {
  kind: Kind;
  namespace?: string;
  name?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

/** `read` includes a named object that does not exist. `notServed` means that there are none of the kind. */
export type ReadOutcome = 'read' | 'notServed' | 'forbidden' | 'failed' | 'notInDump';

export interface Read extends Need {
  outcome: ReadOutcome;
  detail?: string;
}

/** Finished pods hold nothing, so a list without them is whole as far as scheduling goes. */
export const UNFINISHED_PODS = 'status.phase!=Succeeded,status.phase!=Failed';

export const succeeded = (read: Read): boolean => read.outcome === 'read' || read.outcome === 'notServed';

export const NARROWING = ['namespace', 'name', 'labelSelector', 'fieldSelector'] as const;

/** Whether reading `wider` yields everything that `need` asks for. */
export const covers = (wider: Need, need: Need): boolean =>
  wider.kind === need.kind && NARROWING.every((field) => wider[field] === undefined || wider[field] === need[field]);

/** The same for needs that ask for the same objects in the same way. */
export const needKey = ({ kind, namespace, name, labelSelector, fieldSelector }: Need): string =>
  JSON.stringify([kind, namespace, name, labelSelector, fieldSelector]);

export const podsIn = (namespace: string | undefined): Need => ({
  kind: 'Pod',
  namespace,
  fieldSelector: UNFINISHED_PODS,
});

export const eventsOf = (name: string, namespace: string | undefined): Need => ({
  kind: 'Event',
  namespace,
  fieldSelector: `involvedObject.name=${name}`,
});

export const all = (kinds: readonly Kind[], namespace?: string): Need[] => kinds.map((kind) => ({ kind, namespace }));

export interface SnapshotFacts {
  /** Milliseconds since the epoch. Every age is measured from here. */
  now: number;
  /** As the server gives it, such as `v1.31.4-eks-2d5f260`. */
  serverVersion?: string;
  context?: string;
  reads: readonly Read[];
  /** Those that are at hand. One that is absent here may well exist. */
  customResources?: readonly CustomResource[];
  customReads?: readonly CustomRead[];
  logs?: readonly LogTail[];
}

export interface SnapshotChange {
  /** Each is added, or replaces the object of its kind and name. */
  put?: readonly KubeObject[];
  remove?: readonly KubeObject[];
}

const NO_OBJECTS = Table.of<KubeObject>([]);

const successfulReads = memoize((reads: readonly Read[]) => groupBy(reads.filter(succeeded), ({ kind }) => kind));

/** A drain reads each node's pods, and a replay asks `knows` for every pod. The widest come first. */
const readsToKnow = memoize((reads: readonly Read[]) =>
  groupBy(
    sortBy(
      reads.filter(
        (read) => succeeded(read) && !read.labelSelector && (read.fieldSelector ?? UNFINISHED_PODS) === UNFINISHED_PODS,
      ),
      ({ namespace, name }) => Number(namespace !== undefined) + Number(name !== undefined),
    ),
    ({ kind }) => kind,
  ),
);

const nominationOf = (pod: Pod): string | undefined =>
  pod.spec.nodeName || isFinished(pod) ? undefined : pod.status?.nominatedNodeName;
const placementOf = (pod: Pod): string | undefined => (isPlaced(pod) ? pod.spec.nodeName : undefined);
const positionsOf = (nodes: readonly NodeInfo[]): Map<string, number> =>
  new Map(nodes.map(({ name }, position) => [name, position]));

const subjectKey = (kind = '', namespace = '', name = ''): string => `${kind}/${namespace}/${name}`;

/** The cluster at one moment: immutable, indexed, and aware of what could not be read. */
export class Snapshot {
  private events?: Map<string, KubeEvent[]>;

  private constructor(
    readonly facts: SnapshotFacts,
    private readonly tables: ReadonlyMap<Kind, Table<KubeObject>>,
    /** In order of name, and then those that a replay has added. */
    readonly nodes: readonly NodeInfo[],
    /** It may also name nodes that only a changed copy has. */
    private readonly positions: Map<string, number>,
  ) {}

  /**
   * `objects` must hold no name twice. What is the same as in an `earlier` snapshot is shared with it,
   * and so keeps its indexes and whatever was cached on it.
   */
  static of(objects: Iterable<KubeObject>, facts: SnapshotFacts, earlier?: Snapshot): Snapshot {
    const tables = new Map<Kind, Table<KubeObject>>();
    for (const [kind, ofKind] of groupBy(objects, (object) => object.kind)) {
      const known = earlier?.table(kind);
      tables.set(kind, known?.holdsJust(ofKind) ? known : Table.of(ofKind));
    }
    const isShared = (kind: Kind): boolean => tables.get(kind) === earlier?.tables.get(kind);
    return earlier && isShared('Node') && isShared('Pod')
      ? new Snapshot(facts, tables, earlier.nodes, earlier.positions)
      : Snapshot.indexNodes(tables, facts);
  }

  private static indexNodes(tables: ReadonlyMap<Kind, Table<KubeObject>>, facts: SnapshotFacts): Snapshot {
    const bare = new Snapshot(facts, tables, [], new Map());
    const placed = groupBy(bare.list('Pod'), placementOf);
    const nominated = groupBy(bare.list('Pod').filter(nominationOf), nominationOf);
    const nodes = sortBy(bare.list('Node'), (node) => node.metadata.name).map(
      (node) => new NodeInfo(node, placed.get(node.metadata.name), nominated.get(node.metadata.name)),
    );
    return new Snapshot(facts, tables, nodes, positionsOf(nodes));
  }

  get now(): number {
    return this.facts.now;
  }

  /** How the server's release behaves. */
  get behaviour(): Behaviour {
    return behaviourOf(this.facts.serverVersion);
  }

  /** Whether an object that is absent here is really absent. Ask before saying "there is none". */
  knows(kind: Kind, namespace?: string, name?: string): boolean {
    const reads = readsToKnow(this.facts.reads).get(kind) ?? [];
    const need = { kind, namespace, name, fieldSelector: kind === 'Pod' ? UNFINISHED_PODS : undefined };
    return reads.some((read) => covers(read, need));
  }

  /** Whether the object is known not to exist. */
  lacks(kind: Kind, name: string, namespace?: string): boolean {
    return !this.get(kind, name, namespace) && this.knows(kind, namespace, name);
  }

  /** Whether a read has brought all that `need` asks for. */
  hasRead(need: Need): boolean {
    return (successfulReads(this.facts.reads).get(need.kind) ?? []).some((read) => covers(read, need));
  }

  /** Whether the events of an object were read, so that having none means something. */
  knowsEventsAbout({ metadata: { namespace, name } }: KubeObject): boolean {
    return this.hasRead(eventsOf(name, namespace));
  }

  /** As `knows`, but a dump that lacks others of a kind may still hold the one object that is wanted. */
  answers({ kind, namespace, name }: Need): boolean {
    return this.knows(kind, namespace, name) || (name !== undefined && this.get(kind, name, namespace) !== undefined);
  }

  get<K extends Kind>(kind: K, name: string, namespace?: string): ObjectOf<K> | undefined {
    return this.table(kind).get(name, KINDS[kind].namespaced ? namespace : '') as ObjectOf<K> | undefined;
  }

  list<K extends Kind>(kind: K, namespace?: string): readonly ObjectOf<K>[] {
    return this.table(kind).list(namespace) as readonly ObjectOf<K>[];
  }

  node(name: string): NodeInfo | undefined {
    return this.nodes[this.positionOf(name)];
  }

  /** Of a node in `nodes`, or -1. */
  positionOf(name: string): number {
    const position = this.positions.get(name) ?? -1;
    return this.nodes[position]?.name === name ? position : -1;
  }

  /** Newest first. Events of an earlier object with the same name are left out. */
  eventsAbout({ kind, metadata }: { kind: string; metadata: ObjectMeta }): KubeEvent[] {
    this.events ??= groupBy(this.list('Event'), ({ involvedObject: about }) =>
      subjectKey(about.kind, about.namespace, about.name),
    );
    const created = Date.parse(metadata.creationTimestamp ?? '') || 0;
    const isOurs = (event: KubeEvent): boolean =>
      event.involvedObject.uid && metadata.uid ? event.involvedObject.uid === metadata.uid : lastSeen(event) >= created;
    const events = this.events.get(subjectKey(kind, metadata.namespace, metadata.name)) ?? [];
    return sortBy(
      events.filter(isOurs),
      (event) => -lastSeen(event),
      (event) => event.metadata.name,
    );
  }

  withFacts(changes: Partial<SnapshotFacts>): Snapshot {
    return new Snapshot({ ...this.facts, ...changes }, this.tables, this.nodes, this.positions);
  }

  /**
   * A changed copy that shares all else with this one. Removals come first. A caller that has moved the pods already
   * passes the nodes as `moved`.
   */
  with({ put = [], remove = [] }: SnapshotChange, moved?: readonly NodeInfo[]): Snapshot {
    if (put.length + remove.length === 0) return this;
    const tables = new Map(this.tables);
    for (const kind of new Set([...put, ...remove].map((object) => object.kind))) {
      const ofKind = (object: KubeObject): boolean => object.kind === kind;
      tables.set(kind, this.table(kind).with(put.filter(ofKind), remove.filter(ofKind)));
    }
    const added = put.filter((object) => object.kind === 'Node').filter(({ metadata }) => !this.node(metadata.name));
    if (put.length === 0 && remove.every(({ kind }) => kind === 'Node')) {
      const gone = new Set(remove.map(({ metadata }) => metadata.name));
      const left = this.nodes.filter(({ name }) => !gone.has(name));
      return new Snapshot(this.facts, tables, left, positionsOf(left));
    }
    // Pods may be bound to a real node that was not there before.
    if (remove.some((object) => object.kind === 'Node') || !added.every(isSimulated))
      return Snapshot.indexNodes(tables, this.facts);
    const grown = added.length > 0 ? this.withEmptyNodes(added) : this;
    const changed = new Snapshot(this.facts, tables, moved ?? grown.changeNodes(put, remove), grown.positions);
    if (tables.get('Event') === this.tables.get('Event')) changed.events = this.events;
    return changed;
  }

  /** They come last, so that every other node keeps its position. */
  private withEmptyNodes(added: readonly Node[]): Snapshot {
    const nodes = this.nodes.concat(added.map((node) => new NodeInfo(node)));
    const places = added.map(({ metadata }, index) => [metadata.name, this.nodes.length + index] as const);
    // Replays add the same nodes in the same places, so they can share one index.
    const isShared = places.every(([name, position]) => (this.positions.get(name) ?? position) === position);
    const positions = isShared ? this.positions : positionsOf(this.nodes);
    for (const [name, position] of places) positions.set(name, position);
    return new Snapshot(this.facts, this.tables, nodes, positions);
  }

  private changeNodes(put: readonly KubeObject[], remove: readonly KubeObject[]): readonly NodeInfo[] {
    let nodes: NodeInfo[] | undefined;
    const update = (name: string | undefined, change: (info: NodeInfo) => NodeInfo): void => {
      const position = name === undefined ? -1 : this.positionOf(name);
      const info = (nodes ?? this.nodes)[position];
      if (info) (nodes ??= this.nodes.slice())[position] = change(info);
    };
    for (const { kind, metadata } of [...remove, ...put]) {
      const old = kind === 'Pod' ? this.get(kind, metadata.name, metadata.namespace) : undefined;
      if (!old) continue;
      update(placementOf(old), (info) => info.withoutPod(old));
      update(nominationOf(old), (info) => info.with({ nominated: info.nominated.filter((pod) => pod !== old) }));
    }
    for (const object of put) {
      if (object.kind === 'Node') update(object.metadata.name, (info) => info.with({ node: object }));
      if (object.kind !== 'Pod') continue;
      update(placementOf(object), (info) => info.withPod(object));
      update(nominationOf(object), (info) => info.with({ nominated: [...info.nominated, object] }));
    }
    return nodes ?? this.nodes;
  }

  private table(kind: Kind): Table<KubeObject> {
    return this.tables.get(kind) ?? NO_OBJECTS;
  }
}
