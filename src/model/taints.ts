import { memoizeByValue } from './collections.js';
import type { Node, Taint, Toleration } from './kube/index.js';
import { meets } from './selectors.js';

export const CORDON_TAINT: Taint = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

/** `Gt` and `Lt` are behind a feature gate, but the API server stores no pod with them unless it is on. */
export function tolerates({ key, operator, value = '', effect }: Toleration, taint: Taint): boolean {
  if ((effect && effect !== taint.effect) || (key && key !== taint.key)) return false;
  if (operator === 'Exists') return true;
  if (operator !== 'Gt' && operator !== 'Lt')
    return (!operator || operator === 'Equal') && value === (taint.value ?? '');
  // Unlike a selector, it takes a number only in its plain form.
  const isPlain = (number = ''): boolean => /^(0|-?[1-9]\d*)$/.test(number);
  return isPlain(value) && isPlain(taint.value) && meets({ key: taint.key, operator, values: [value] }, taint.value);
}

export const isTolerated = (taint: Taint, tolerations: readonly Toleration[] | undefined): boolean =>
  tolerations?.some((toleration) => tolerates(toleration, taint)) ?? false;

export const isHardTaint = ({ effect }: Taint): boolean => effect === 'NoSchedule' || effect === 'NoExecute';

/** The node's taints that keep out a pod with these tolerations. */
export const untoleratedTaints = (node: Node, tolerations: readonly Toleration[] | undefined): Taint[] =>
  node.spec?.taints?.filter((taint) => isHardTaint(taint) && !isTolerated(taint, tolerations)) ?? [];

export const exactToleration = ({ key, value, effect }: Taint): Toleration =>
  value ? { key, operator: 'Equal', value, effect } : { key, operator: 'Exists', effect };

/** As `kubectl taint` spells it. */
export const describeTaint = ({ key, value, effect }: Taint): string => `${key}${value ? `=${value}` : ''}:${effect}`;

/** Why a controller keeps a taint on a node. */
export type TaintPurpose = 'cordon' | 'condition' | 'cloudStartup' | 'agentStartup' | 'removal';

const MANAGED: readonly (readonly [RegExp, TaintPurpose])[] = [
  [/^node\.kubernetes\.io\/unschedulable$/, 'cordon'],
  [/^node\.kubernetes\.io\/(out-of-service|shutdown)$|^node\.cloudprovider\.kubernetes\.io\/shutdown$/, 'removal'],
  [/^node(\.alpha)?\.kubernetes\.io\/(not-?ready|unreachable|\w+-pressure|network-unavailable)$/i, 'condition'],
  [
    /^node\.(cloudprovider\.kubernetes\.io|cluster\.x-k8s\.io)\/uninitialized$|^karpenter\.sh\/unregistered$/,
    'cloudStartup',
  ],
  [
    /not-?ready|uninitialized|^(startup-taint|ignore-taint|status-taint)\.cluster-autoscaler\.|^readiness\.k8s\.io\//i,
    'agentStartup',
  ],
  [/^node\.cilium\.io\/|^node\.cloudprovider\.kubernetes\.io\//, 'agentStartup'],
  [/ClusterAutoscaler$|^karpenter\.(sh|k8s\.aws)\/(disrupt|terminat)|^aws-node-termination-handler\//, 'removal'],
  [
    /impending-node-termination$|^weave\.works\/kured|^node\.cluster\.x-k8s\.io\/|^remediator\.kubernetes\.azure\.com\//,
    'removal',
  ],
];

/** Set for a taint that a controller manages, which must be neither removed nor tolerated. Many nodes share a few keys. */
export const managedTaintPurpose = memoizeByValue((key: string) => MANAGED.find(([pattern]) => pattern.test(key))?.[1]);

export const OUT_OF_SERVICE = 'node.kubernetes.io/out-of-service';

export const hasTaint = ({ spec }: Node, key: string): boolean => spec?.taints?.some((it) => it.key === key) ?? false;
