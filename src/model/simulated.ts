import type { ObjectMeta } from './kube/index.js';

/** Readers drop annotations that they do not know, so no real object can carry this one. */
const MARK = 'why-pending/simulated';

export const asSimulated = (metadata: ObjectMeta): ObjectMeta => ({
  ...metadata,
  uid: undefined,
  annotations: { ...metadata.annotations, [MARK]: 'true' },
});

/** Whether an object exists only in a replay. */
export const isSimulated = ({ metadata }: { metadata: ObjectMeta }): boolean =>
  metadata.annotations?.[MARK] !== undefined;
