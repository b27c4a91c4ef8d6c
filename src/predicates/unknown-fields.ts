import type { Pod } from '../model/kube/index.js';
import type { RuleName } from '../model/cause.js';

const READERS: readonly (readonly [RegExp, RuleName])[] = [
  [/^affinity\.nodeAffinity\./, 'NodeAffinity'],
  [/^affinity\.pod(Anti)?Affinity\./, 'InterPodAffinity'],
  [/^tolerations\[/, 'TaintToleration'],
  [/^topologySpreadConstraints\[/, 'PodTopologySpread'],
];

/** For each field of the pod that is not known, the rule whose meaning it may change. Undefined if it may be any. */
export const rulesOfUnknownFields = ({ spec }: Pod): (RuleName | undefined)[] =>
  (spec.unknownFields ?? []).map((path) => READERS.find(([pattern]) => pattern.test(path))?.[1]);
