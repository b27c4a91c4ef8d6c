import { groupBy } from './collections.js';
import type { KubeObject } from './kinds.js';

/** An object put in place of whatever had its name, or a removal. */
interface Change<T> {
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

/** The objects of one kind. A changed table costs only as much as its changes. */
export class Table<T extends KubeObject> {
  private readonly lists = new Map<string | undefined, readonly T[]>();

  private constructor(
    private readonly index: Index<T>,
    private readonly changes: ReadonlyMap<string, Change<T>>,
  ) {}

  static of<T extends KubeObject>(objects: readonly T[]): Table<T> {
    return new Table(new Index(objects), new Map());
  }

  get(name: string, namespace = ''): T | undefined {
    const change = this.changes.size > 0 ? this.changes.get(keyOf(namespace, name)) : undefined;
    return change ? change.object : this.index.get(namespace, name);
  }

  list(namespace?: string): readonly T[] {
    const original = namespace === undefined ? this.index.all : this.index.inNamespace(namespace);
    if (this.changes.size === 0) return original;
    let list = this.lists.get(namespace);
    if (!list) {
      const changes = [...this.changes.values()].filter(
        (change) => (namespace ?? change.namespace) === change.namespace,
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
    const changes = new Map(this.changes);
    const note = (named: T, object?: T): void => {
      const [namespace, name] = [namespaceKey(named), named.metadata.name];
      changes.set(keyOf(namespace, name), { namespace, name, object });
    };
    for (const object of removed) note(object);
    for (const object of put) note(object, object);
    return new Table(this.index, changes);
  }
}
