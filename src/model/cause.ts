// A cause as it is reported. Scripts depend on these fields: add, never rename.

/** The scheduler's filter plugins, in its order. */
export const RULE_NAMES = [
  'NodeUnschedulable',
  'NodeName',
  'TaintToleration',
  'NodeAffinity',
  'NodePorts',
  'NodeResourcesFit',
  'VolumeRestrictions',
  'NodeVolumeLimits',
  'VolumeBinding',
  'VolumeZone',
  'PodTopologySpread',
  'InterPodAffinity',
  'DynamicResources',
  'NodeDeclaredFeatures',
] as const;

export type RuleName = (typeof RULE_NAMES)[number];

/** One resource on one node. The texts are for people; the shares of allocatable are for drawing. */
export interface ResourceBar {
  node: string;
  resource: string;
  allocatable: string;
  used: string;
  free: string;
  requested: string;
  short: string;
  usedShare: number;
  requestedShare: number;
}

export interface Cause {
  code: string;
  /** One sentence that stands alone. */
  message: string;
  rules?: RuleName[];
  /** Sentences, one fact each. */
  evidence?: string[];
  bars?: ResourceBar[];
  /** How to keep it from happening again. */
  prevention?: string;
}
