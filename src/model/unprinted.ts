// kubectl's text for people shows only part of an object. A field that it leaves out is unknown, not absent.
import { memoize } from './collections.js';
import { ALL_KINDS } from './kinds.js';
import type { Kind, Labels, PodTemplate } from './kube/index.js';
import type { Snapshot } from './snapshot.js';
import { ANNOTATION } from './well-known.js';

type ObjectOrTemplate = Pick<PodTemplate, 'metadata'>;

/** Of a pod or a template, of a claim, and of a node. `uid` is never printed, and so marks every pasted object. */
export type UnprintedField =
  | 'uid'
  | 'affinity'
  | 'topologySpreadConstraints'
  | 'resourceClaims'
  | 'tolerations'
  | 'nodeSelector'
  | 'containers'
  | 'volumes'
  | 'status'
  | 'request'
  | 'pods';

/** Whether the object was read from such text. */
export const isPasted = ({ metadata }: ObjectOrTemplate): boolean =>
  metadata?.annotations?.[ANNOTATION.unprintedFields] !== undefined;

export const isUnprinted = ({ metadata }: ObjectOrTemplate, field: UnprintedField): boolean =>
  metadata?.annotations?.[ANNOTATION.unprintedFields]?.split(',').includes(field) ?? false;

/** The annotation that marks these fields as unknown. */
export const unprinted = (fields: readonly UnprintedField[] = []): Labels => ({
  [ANNOTATION.unprintedFields]: ['uid', ...fields].join(),
});

/** The kinds of which a snapshot has objects from such text. */
export const pastedKinds = memoize((snapshot: Snapshot): Kind[] =>
  ALL_KINDS.filter((kind) => snapshot.list(kind).some(isPasted)),
);
