// What admission adds to new pods, or refuses them for, that it did not before.
import { culpritOf } from '../explain/finding.js';
import { findNamed, own, unique } from '../model/collections.js';
import { createdAt, fieldOwnersOf, MOMENT, timeOf } from '../model/history.js';
import { namespaceOf, referenceTo } from '../model/kinds.js';
import type { LimitRange, Pod, PodSpec, ResourceQuota, Workload } from '../model/kube/index.js';
import { controllerKey, templateOf } from '../model/owners.js';
import { patched, setAt, under, type Patch } from '../model/patch.js';
import { containersOf, writtenRequest } from '../model/pods.js';
import { listOf } from '../model/prose.js';
import { agoIfKnown, type Incident, type Reversal, type Suspect, type SuspectSource } from './suspect.js';
import { fieldChanges, together } from './template-fields.js';

/** A container that states a request gets no default. */
function statedRequests(resources: readonly string[], spec: PodSpec, running: Pod): Reversal | false {
  const [specPatch, stated]: [Patch[number][], string[]] = [[], []];
  for (const [index, container] of spec.containers.entries()) {
    const ran = findNamed(running.spec.containers, container.name);
    for (const resource of resources.filter((each) => writtenRequest(container, each) === undefined)) {
      const quantity = own(ran?.resources?.requests, resource) ?? '0';
      specPatch.push(
        setAt(patched(spec, specPatch), ['containers', index, 'resources', 'requests', resource], quantity),
      );
      stated.push(`${quantity} ${resource} in ${container.name}`);
    }
  }
  const title = `request ${listOf(stated)}, as its running pods do`;
  return stated.length > 0 && { kind: 'stateRequests', title, specPatch };
}

function policyChange(policy: LimitRange | ResourceQuota, spec: PodSpec, incident: Incident): Suspect | undefined {
  const { snapshot, waiting, running } = incident;
  const created = createdAt(policy) ?? 0;
  const at = Math.max(created, ...fieldOwnersOf(policy).map(({ time }) => timeOf(time) ?? 0));
  if (at === 0) return undefined;
  const limits = policy.kind === 'LimitRange' ? (policy.spec?.limits ?? []) : [];
  const defaults = limits.flatMap((it) => Object.entries({ ...it.max, ...it.default, ...it.defaultRequest }));
  const amounts = listOf(defaults.map(([resource, quantity]) => `${quantity} ${resource}`));
  const effect =
    amounts && waiting.length > 0 ? `, and makes a new container without a request ask for ${amounts}` : '';
  return {
    code: 'AdmissionChanged',
    message: `${policy.kind} ${policy.metadata.name} was ${at > created + MOMENT ? 'changed' : 'created'}${agoIfKnown(at, snapshot)}${effect}.`,
    at,
    objects: [referenceTo(policy)],
    reversals: [running[0] && statedRequests(unique(defaults.map(([resource]) => resource)), spec, running[0])],
    event: culpritOf(policy),
    undo: [
      { type: 'remove', object: policy },
      { type: 'delete', pods: waiting, mode: 'pending' },
    ],
  };
}

/** Two pods of one ReplicaSet or Job differ only by what admission did: a webhook, a RuntimeClass, a namespace's default. */
function siblingDifference(pod: Pod, workload: Workload, { running, waiting }: Incident): Suspect | undefined {
  const isOfSameTemplate = (other: Pod): boolean => controllerKey(other) === controllerKey(pod);
  const sibling = running.find(isOfSameTemplate);
  if (!sibling || workload.kind === 'StatefulSet' || workload.kind === 'DaemonSet') return undefined;
  const { containers, initContainers, nodeSelector } = sibling.spec;
  const changes = fieldChanges({ ...pod.spec, containers, initContainers, nodeSelector }, pod.spec);
  const fields = changes.filter(({ isLossy }) => !isLossy);
  if (fields.length === 0 || containersOf(sibling.spec).length === 0) return undefined;
  const { did, restore } = together(fields);
  const alike = waiting.filter(
    (it) => isOfSameTemplate(it) && containersOf(it.spec).length === containersOf(pod.spec).length,
  );
  return {
    code: 'AdmissionChanged',
    message: `Since its running pods were made from the same template, admission has ${did}.`,
    objects: [referenceTo(workload)],
    undo: alike.slice(0, 50).map((object) => ({ type: 'patch', object, patch: under(['spec'], restore) })),
    isCircumstantial: true,
  };
}

export const admissionSuspects: SuspectSource = (incident) => {
  const { snapshot, pod, workload } = incident;
  if (!workload) return [];
  const quotas = pod ? [] : snapshot.list('ResourceQuota', namespaceOf(workload));
  const policies = [...snapshot.list('LimitRange', namespaceOf(workload)), ...quotas];
  const changes = policies.map((policy) => policyChange(policy, templateOf(workload).spec, incident));
  return [...changes, pod && siblingDifference(pod, workload, incident)];
};
