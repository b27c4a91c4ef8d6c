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

/** The objects of one kind. A changed table costs only as much as its changes. */
export class Table<T extends KubeObject> {
  private readonly lists = new Map<string | undefined, readonly T[]>();

  private constructor(
    private readonly index: Index<T>,
    /** Only these are copied for each change, so that a long replay does not take quadratic time. */
    private readonly recent: Changes<T>,
    private readonly earlier: Changes<T>,
  ) {}

  static of<T extends KubeObject>(objects: readonly T[]): Table<T> {
    return new Table(new Index(objects), new Map(), new Map());
  }

  get(name: string, namespace = ''): T | undefined {
    const key = this.recent.size > 0 ? keyOf(namespace, name) : undefined;
    const change = key === undefined ? undefined : (this.recent.get(key) ?? this.earlier.get(key));
    return change ? change.object : this.index.get(namespace, name);
  }

  list(namespace?: string): readonly T[] {
    const original = namespace === undefined ? this.index.all : this.index.inNamespace(namespace);
    if (this.recent.size === 0) return original;
    let list = this.lists.get(namespace);
    if (!list) {
      const within = (all: Changes<T>) =>
        [...all].filter(([, change]) => (namespace ?? change.namespace) === change.namespace);
      const changes = [...new Map([...within(this.earlier), ...within(this.recent)]).values()];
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
    const isDue = this.recent.size ** 2 > this.earlier.size + 64 && put.length + removed.length > 0;
    const changes = new Map(isDue ? [] : this.recent);
    const note = (named: T, object?: T): void => {
      const [namespace, name] = [namespaceKey(named), named.metadata.name];
      changes.set(keyOf(namespace, name), { namespace, name, object });
    };
    for (const object of removed) note(object);
    for (const object of put) note(object, object);
    return new Table(this.index, changes, isDue ? new Map([...this.earlier, ...this.recent]) : this.earlier);
  }
}
