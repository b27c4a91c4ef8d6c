/** A resource amount as the API writes it, such as `500m` or `2Gi`. */
export type Quantity = string;
export type ResourceList = Readonly<Record<string, Quantity>>;
export type Labels = Readonly<Record<string, string>>;
/** RFC 3339. */
export type Timestamp = string;

export interface OwnerReference {
  apiVersion?: string;
  kind: string;
  name: string;
  uid?: string;
  controller?: boolean;
}

export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: Timestamp;
  deletionTimestamp?: Timestamp;
  labels?: Labels;
  /** Only those that `isUsedAnnotation` accepts. */
  annotations?: Labels;
  ownerReferences?: readonly OwnerReference[];
  finalizers?: readonly string[];
}

export interface ObjectOfKind<K extends string> {
  apiVersion?: string;
  kind: K;
  metadata: ObjectMeta;
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: Timestamp;
}

export interface Requirement {
  key: string;
  operator: string;
  values?: readonly string[];
}

/** Absent matches nothing; `{}` matches everything. */
export interface LabelSelector {
  matchLabels?: Labels;
  matchExpressions?: readonly Requirement[];
}

export interface NodeSelectorTerm {
  matchExpressions?: readonly Requirement[];
  matchFields?: readonly Requirement[];
}

export interface NodeSelector {
  nodeSelectorTerms?: readonly NodeSelectorTerm[];
}
