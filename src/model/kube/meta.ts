// What objects of many kinds have.
import * as v from 'valibot';
import { isUsedAnnotation, maskAnnotation } from '../annotations.js';
import {
  conditionStatus,
  flag,
  integer,
  labels,
  list,
  mapped,
  mapping,
  mappings,
  record,
  required,
  text,
  texts,
  timestamp,
  verbatim,
  type Output,
  type Schema,
} from './values.js';

export const name = required(text);

/** Only those that are used: the others are large, and may hold passwords. */
export const annotations = mapped(record(v.nullish(verbatim, ''), isUsedAnnotation), (used): Output<typeof labels> =>
  Object.fromEntries(Object.entries(used).map(([key, value]) => [key, maskAnnotation(key, value)])),
);

/** Leaves out `annotations` if all were dropped. */
export const withoutEmptyAnnotations = <T extends { annotations?: object }>(schema: Schema<T>): Schema<T> =>
  mapped(schema, (metadata) => {
    if (!metadata.annotations || Object.keys(metadata.annotations).length > 0) return metadata;
    return Object.fromEntries(Object.entries(metadata).filter(([key]) => key !== 'annotations')) as T;
  });

export const ownerReferences = mappings({ kind: required(text), name, apiVersion: text, uid: text, controller: flag });

export const metadata = required(
  withoutEmptyAnnotations(
    mapping({
      name,
      namespace: text,
      uid: text,
      resourceVersion: text,
      generation: integer,
      creationTimestamp: timestamp,
      deletionTimestamp: timestamp,
      labels,
      annotations,
      ownerReferences,
      finalizers: texts,
    }),
  ),
);

export const conditions = mappings({
  type: required(text),
  status: required(conditionStatus),
  reason: text,
  message: text,
  lastTransitionTime: timestamp,
});

export const requirements = mappings({ key: required(text), operator: required(text), values: texts });
/** Absent matches nothing; `{}` matches everything. */
export const labelSelector = mapping({ matchLabels: labels, matchExpressions: requirements });
export const nodeSelectorTerm = mapping({ matchExpressions: requirements, matchFields: requirements });
export const nodeSelector = mapping({ nodeSelectorTerms: list(nodeSelectorTerm) });

export const taint = mapping({ key: required(text), effect: required(text), value: text, timeAdded: timestamp });
export const taints = list(taint);
export const tolerations = mappings({
  key: text,
  operator: text,
  value: text,
  effect: text,
  tolerationSeconds: integer,
});
