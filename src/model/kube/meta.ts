import { isUsedAnnotation, maskAnnotation } from '../well-known.js';
import {
  conditionStatus,
  flag,
  integer,
  labels,
  list,
  mapped,
  mapping,
  mappings,
  orEmpty,
  ownText,
  record,
  required,
  text,
  texts,
  timestamp,
  verbatim,
} from './values.js';
import type { Output, Schema, SchemaFields } from './values.js';

export const name = required(text);
export const named = mapping({ name: [1, text] });

/** Only those that are used: the others are large, and may hold passwords. */
const annotations = mapped(record(orEmpty(verbatim), isUsedAnnotation), (used): Output<typeof labels> | undefined => {
  const masked = Object.entries(used).map(([key, value]) => [key, maskAnnotation(key, value)] as const);
  return masked.length > 0 ? Object.fromEntries(masked) : undefined;
});

export const LABELLED = { labels: [11, labels], annotations: [12, annotations] } as const;

export const ownerReferences = mappings({
  kind: [1, required(text)],
  name: [3, name],
  apiVersion: [5, text],
  uid: [4, text],
  controller: [6, flag],
});

export const METADATA = {
  name: [1, required(ownText)],
  namespace: [3, text],
  uid: [5, ownText],
  resourceVersion: [6, ownText],
  generation: [7, integer],
  creationTimestamp: [8, timestamp],
  deletionTimestamp: [9, timestamp],
  ...LABELLED,
  ownerReferences: [13, ownerReferences],
  finalizers: [14, texts],
} as const;

export const metadata = required(mapping(METADATA));

/** The usual kind of object. */
export const withSpec = <Spec, const Status extends SchemaFields>(spec: Schema<Spec>, status: Status) =>
  mapping({ metadata, spec: required(spec), status: mapping(status) });

export const conditions = mappings({
  type: [1, required(text)],
  status: [2, required(conditionStatus)],
  reason: [5, text],
  message: [6, text],
  lastTransitionTime: [4, timestamp],
});

export const requirements = mappings({ key: [1, required(text)], operator: [2, required(text)], values: [3, texts] });

/** Absent matches nothing; `{}` matches everything. */
export const labelSelector = mapping({ matchLabels: [1, labels], matchExpressions: [2, requirements] });

export const nodeSelectorTerm = mapping({ matchExpressions: [1, requirements], matchFields: [2, requirements] });
export const nodeSelector = mapping({ nodeSelectorTerms: [1, list(nodeSelectorTerm)] });

export const taint = mapping({
  key: [1, required(text)],
  effect: [3, required(text)],
  value: [2, text],
  timeAdded: [4, timestamp],
});
export const taints = list(taint);

export const tolerations = mappings({
  key: [1, text],
  operator: [2, text],
  value: [3, text],
  effect: [4, text],
  tolerationSeconds: [5, integer],
});
