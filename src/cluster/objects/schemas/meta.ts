import * as v from 'valibot';
import type * as Kube from '../../../model/kube/index.js';
import { isUsedAnnotation, maskAnnotation } from '../../../model/annotations.js';
import {
  conditionStatus,
  flag,
  integer,
  list,
  mapped,
  mappingOf,
  partial,
  record,
  shape,
  text,
  texts,
  textsByKey,
  timestamp,
  verbatim,
  type OptionalFields,
  type RequiredFields,
  type Schema,
} from './values.js';

export const labels = textsByKey;

/** Absent if none is used, so that what was dropped leaves no trace. */
export const withAnnotationsIfAny = <T extends { annotations?: Kube.Labels }>(schema: Schema<T>): Schema<T> =>
  mapped(schema, (metadata) => {
    if (!metadata.annotations || Object.keys(metadata.annotations).length > 0) return metadata;
    return Object.fromEntries(Object.entries(metadata).filter(([key]) => key !== 'annotations')) as T;
  });

export const annotations = mapped(record(v.nullish(verbatim, ''), isUsedAnnotation), (used): Kube.Labels =>
  Object.fromEntries(Object.entries(used).map(([key, value]) => [key, maskAnnotation(key, value)])),
);

export const ownerReferences = list(
  shape<Kube.OwnerReference>({ kind: text, name: text }, { apiVersion: text, uid: text, controller: flag }),
);

const metadata = withAnnotationsIfAny(
  shape<Kube.ObjectMeta>(
    { name: text },
    {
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
    },
  ),
);

/** An object but for its kind and API version, which are settled before its schema is chosen. */
export type Body<T> = Omit<T, 'kind' | 'apiVersion'>;
type Content<T> = Omit<Body<T>, 'metadata'>;

export const body = <T>(required: RequiredFields<Content<T>>, optional: OptionalFields<Content<T>>): Schema<Body<T>> =>
  mappingOf({ metadata, ...required }, optional);

export const conditions = list(
  shape<Kube.Condition>(
    { type: text, status: conditionStatus },
    { reason: text, message: text, lastTransitionTime: timestamp },
  ),
);

export const requirements = list(shape<Kube.Requirement>({ key: text, operator: text }, { values: texts }));

export const labelSelector = partial<Kube.LabelSelector>({ matchLabels: labels, matchExpressions: requirements });

export const nodeSelectorTerm = partial<Kube.NodeSelectorTerm>({
  matchExpressions: requirements,
  matchFields: requirements,
});

export const nodeSelector = partial<Kube.NodeSelector>({ nodeSelectorTerms: list(nodeSelectorTerm) });
