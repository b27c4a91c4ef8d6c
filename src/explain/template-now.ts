// Whether the workload's template still says what the pod says. If not, a guess at what was meant comes too late.
import { own } from '../model/collections.js';
import type { PodSpec, Requirement } from '../model/kube/index.js';
import { templateOf } from '../model/owners.js';
import { containersOf } from '../model/pods.js';
import { amountOf } from '../model/quantity.js';
import { describeRequirement, labelRequirements } from '../model/selectors.js';
import { isOutdated } from '../simulate/revisions.js';
import type { Case } from './case.js';

export function requirementsIn({ nodeSelector, affinity }: PodSpec): Requirement[] {
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  return [...labelRequirements(nodeSelector), ...terms.flatMap(({ matchExpressions = [] }) => matchExpressions)];
}

export function hasRequestChanged({ pod, owners: { top } }: Case, resource: string): boolean {
  return containersOf(top ? templateOf(top).spec : { containers: [] }).some(({ name, resources }) => {
    const written = own(resources?.requests, resource) ?? own(resources?.limits, resource);
    const live = own(containersOf(pod.spec).find((one) => one.name === name)?.resources?.requests, resource);
    return written !== undefined && live !== undefined && amountOf(resource, written) !== amountOf(resource, live);
  });
}

export function hasRequirementChanged({ pod, owners: { top, chain } }: Case, requirement: Requirement): boolean {
  const isIn = (spec: PodSpec): boolean =>
    requirementsIn(spec).map(describeRequirement).includes(describeRequirement(requirement));
  const [maker] = chain;
  if (!top || !maker || isIn(templateOf(top).spec)) return false;
  return isOutdated(pod, top) || isIn(templateOf(maker).spec);
}
