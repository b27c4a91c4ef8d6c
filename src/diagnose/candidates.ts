import { unique } from '../model/collections.js';
import { KINDS } from '../model/kinds.js';
import { isPending } from '../model/pods.js';
import { open } from './open.js';
import type { Hooks, Query } from './query.js';
import { pendingPodsIn } from './subjects.js';
import type { BuiltInTarget } from './targets.js';

export type Completable = BuiltInTarget['kind'] | 'Namespace' | 'Node';

/** Names for the shell to complete. Of pods, only the Pending ones. */
export async function candidates(kind: Completable, query: Query, hooks: Hooks): Promise<string[]> {
  const { source, scope, close } = await open(query, hooks);
  try {
    const namespace = KINDS[kind].namespaced ? scope.namespace : undefined;
    await source.read([kind === 'Pod' ? pendingPodsIn({ namespace }) : { kind, namespace }]);
    const objects = source.snapshot().list(kind, namespace);
    const offered = objects.filter((object) => object.kind !== 'Pod' || isPending(object));
    return unique(offered.map((object) => object.metadata.name)).sort();
  } finally {
    close();
  }
}
