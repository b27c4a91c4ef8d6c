import { unique } from '../model/collections.js';
import type { Kind, ObjectOf } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import type { Snapshot } from '../model/snapshot.js';
import { UNCHECKED } from './predicate.js';

/** The claims that a pod names outright, which leaves out those of its generic ephemeral volumes. */
export const namedClaims = ({ spec }: Pod): string[] =>
  unique(spec.volumes?.flatMap(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []) ?? []);

/** Tells an object that does not exist (undefined) from one that was not read. */
export const lookUp = <K extends Kind>(
  snapshot: Snapshot,
  kind: K,
  name: string,
  namespace?: string,
): ObjectOf<K> | undefined | typeof UNCHECKED =>
  snapshot.get(kind, name, namespace) ?? (snapshot.knows(kind, namespace, name) ? undefined : UNCHECKED);
