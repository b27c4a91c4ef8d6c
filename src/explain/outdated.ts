// A StatefulSet does not replace a pod that never ran, so the pod can keep a fault that its template has lost.
import { findNamed, present, unique } from '../model/collections.js';
import type { Proposal } from '../model/edit.js';
import type { Container, Pod, PodSpec, StatefulSet } from '../model/kube/index.js';
import { containersOf, writtenRequest } from '../model/pods.js';
import { listOf } from '../model/prose.js';
import { amountOf } from '../model/quantity.js';
import { describeSelection } from '../model/selectors.js';
import { fitsSomewhere } from '../predicates/index.js';
import { ordinalOf } from '../simulate/controller-pods.js';
import { isOutdated, partitionOf } from '../simulate/revisions.js';
import { successorOf } from '../simulate/successor.js';
import type { Case } from './case.js';
import { addingToFirst, type Explanation } from './explanation.js';
import { culpritOf, defineCauses, type Finding } from './finding.js';

const CAUSES = defineCauses('workloads', {
  /**
   * A StatefulSet's template has been corrected, but its Pending pod is of the earlier one and is never replaced.
   * Delete the pod.
   */
  PodOutdated: { needsNoChange: true },
});

/** The StatefulSet, if it would make the pod from a newer template. */
function updatedSetOf({ pod, owners: { top }, hypothetical }: Case): StatefulSet | undefined {
  if (hypothetical || top?.kind !== 'StatefulSet' || !isOutdated(pod, top)) return undefined;
  return ordinalOf(pod.metadata) < partitionOf(top) ? undefined : top;
}

/** The requests for which a template now has another amount than the pod. */
export const changedRequests = (containers: readonly Container[], template: PodSpec) =>
  containers.flatMap((old) =>
    Object.entries(old.resources?.requests ?? {}).flatMap(([resource, was]) => {
      const is = writtenRequest(findNamed(containersOf(template), old.name) ?? old, resource);
      return amountOf(resource, is ?? was) === amountOf(resource, was) ? [] : { resource, was, is };
    }),
  );

function describeChanges(pod: Pod, spec: PodSpec): string | false {
  const selection = describeSelection({ ...pod, spec });
  const ofContainers = containersOf(pod.spec).flatMap((old) => {
    const { image } = findNamed(containersOf(spec), old.name) ?? old;
    const requests = changedRequests([old], spec).map(
      ({ resource, was, is = '' }) => `${is} ${resource} in place of ${was}`,
    );
    return [...requests, image !== old.image && `image ${image ?? ''}`];
  });
  const labels =
    selection !== describeSelection(pod) && (selection ? `the node labels ${selection}` : 'no node labels');
  const changes = unique(present([...ofContainers, labels]));
  return changes.length > 0 && `The template now asks for ${listOf(changes)}.`;
}

/** Whether the template has lost the fault. For most faults of a pod that has a node, that is not known. */
function isMended(set: StatefulSet, first: Finding, { pod, snapshot }: Case): boolean {
  const images = containersOf(set.spec.template.spec).map(({ image = '' }) => image);
  if (pod.spec.nodeName) return first.image !== undefined && !images.includes(first.image);
  if (!snapshot.knows('Pod') || first.holdsPod) return false;
  return fitsSomewhere(successorOf(pod, set, set, snapshot, snapshot), snapshot);
}

export function withOutdatedPod(explanation: Explanation, podCase: Case): Explanation {
  const set = updatedSetOf(podCase);
  const [first] = explanation.findings;
  if (!set || !first || explanation.waitHelps === true || explanation.verdict === 'unknown') return explanation;
  const { pod } = podCase;
  const changes = describeChanges(pod, set.spec.template.spec);
  const replace: Proposal = {
    title: `delete the pod, so that it is made from the current template`,
    edits: [{ type: 'delete', pods: [pod], mode: 'pending' }],
    lastResort: true,
  };
  if (!isMended(set, first, podCase)) {
    const evidence = [`The pod is of an earlier template of StatefulSet ${set.metadata.name}.`, changes];
    return addingToFirst(explanation, { evidence, advice: [pod.spec.nodeName && replace] });
  }
  const finding = CAUSES.PodOutdated({
    headline: `its template is already corrected, but StatefulSet ${set.metadata.name} does not replace a pod that never ran`,
    culprit: culpritOf(set),
    rules: first.rules,
    evidence: changes,
    advice: replace,
  });
  const findings = [finding, ...explanation.findings.map((one) => one.with({ advice: [] }))];
  return { ...explanation, summary: `${first.headline}; ${finding.headline}`, waitHelps: false, findings };
}
