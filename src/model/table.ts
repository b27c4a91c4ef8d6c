import { groupBy } from './collections.js';
import type { KubeObject } from './kinds.js';

/** An object put in place of whatever had its name, or a removal. */
interface RowUpdate<T> {
  namespace: string;
  name: string;
  object?: T;
}

const keyOf = (namespace: string, name: string): string => `${namespace}/${name}`;
const namespaceKey = (object: KubeObject): string => object.metadata.namespace ?? '';

/** The objects as read, indexed on first use and shared by every table derived from them. */
class Index<T extends KubeObject> {
  private namespaces?: Map<string, T[]>;
  private readonly names = new Map<string, Map<string, T>>();

  constructor(readonly all: readonly T[]) {}

  inNamespace(namespace: string): readonly T[] {
    this.namespaces ??= groupBy(this.all, namespaceKey);
    return this.namespaces.get(namespace) ?? [];
  }

  get(namespace: string, name: string): T | undefined {
    let names = this.names.get(namespace);
    if (!names) {
      names = new Map(this.inNamespace(namespace).map((object) => [object.metadata.name, object]));
      this.names.set(namespace, names);
    }
    return names.get(name);
  }
}

type Changes<T> = ReadonlyMap<string, RowUpdate<T>>;

/** Changes in the order that they were made. Each table that shares it sees only its first so many. */
class ChangeLog<T> {
  readonly entries: { key: string; change: RowUpdate<T>; previous: number }[] = [];
  private readonly latest = new Map<string, number>();

  add(key: string, change: RowUpdate<T>): void {
    this.entries.push({ key, change, previous: this.latest.get(key) ?? -1 });
    this.latest.set(key, this.entries.length - 1);
  }

  find(key: string, length: number): RowUpdate<T> | undefined {
    let position = this.latest.get(key) ?? -1;
    while (position >= length) position = this.entries[position]?.previous ?? -1;
    return position < 0 ? undefined : this.entries[position]?.change;
  }
}

/** The objects of one kind. A changed table costs only as much as its changes. */
export class Table<T extends KubeObject> {
  private lists?: Map<string | undefined, readonly T[]>;
  private merged?: Changes<T>;
  private readonly length: number;

  private constructor(
    private readonly index: Index<T>,
    private readonly recent: ChangeLog<T>,
    private readonly earlier: Changes<T>,
  ) {
    this.length = recent.entries.length;
  }

  static of<T extends KubeObject>(objects: readonly T[]): Table<T> {
    return new Table(new Index(objects), new ChangeLog(), new Map());
  }

  get(name: string, namespace = ''): T | undefined {
    const key = this.length > 0 ? keyOf(namespace, name) : undefined;
    const change = key === undefined ? undefined : (this.recent.find(key, this.length) ?? this.earlier.get(key));
    return change ? change.object : this.index.get(namespace, name);
  }

  list(namespace?: string): readonly T[] {
    const original = namespace === undefined ? this.index.all : this.index.inNamespace(namespace);
    if (this.length === 0) return original;
    let list = (this.lists ??= new Map<string | undefined, readonly T[]>()).get(namespace);
    if (!list) {
      const changes = [...this.allChanges().values()].filter(
        (each) => (namespace ?? each.namespace) === each.namespace,
      );
      const outdated = new Set(changes.map((change) => this.index.get(change.namespace, change.name)));
      list = [
        ...original.filter((object) => !outdated.has(object)),
        ...changes.flatMap((change) => change.object ?? []),
      ];
      this.lists.set(namespace, list);
    }
    return list;
  }

  holdsJust(objects: readonly T[]): boolean {
    const held = this.list();
    return held.length === objects.length && held.every((object, position) => object === objects[position]);
  }

  with(put: readonly T[], removed: readonly T[]): Table<T> {
    if (put.length + removed.length === 0) return this;
    const [log, earlier] = this.toExtend();
    const note = (named: T, object?: T): void => {
      const [namespace, name] = [namespaceKey(named), named.metadata.name];
      log.add(keyOf(namespace, name), { namespace, name, object });
    };
    for (const object of removed) note(object);
    for (const object of put) note(object, object);
    return new Table(this.index, log, earlier);
  }

  /** A replay changes its newest table, and so only appends. A second change to one table copies a short log. */
  private toExtend(): [ChangeLog<T>, Changes<T>] {
    if (this.length > 0 && this.length === this.recent.entries.length) return [this.recent, this.earlier];
    const log = new ChangeLog<T>();
    if (this.length ** 2 > this.earlier.size + 64) return [log, this.allChanges()];
    for (const { key, change } of this.recent.entries.slice(0, this.length)) log.add(key, change);
    return [log, this.earlier];
  }

  private allChanges(): Changes<T> {
    if (this.merged) return this.merged;
    const merged = new Map(this.earlier);
    for (const { key, change } of this.recent.entries.slice(0, this.length)) merged.set(key, change);
    return (this.merged = merged);
  }
}
