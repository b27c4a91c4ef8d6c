// What admission adds to new pods, or refuses them for, that it did not before.
import { own, unique } from '../model/collections.js';
import { createdAt, fieldOwnersOf, timeOf } from '../model/history.js';
import { namespaceOf } from '../model/kinds.js';
import type { LimitRange, ResourceQuota } from '../model/kube/index.js';
import { controllerKey, templateOf } from '../model/owners.js';
import { patched, setAt, under, type Patch } from '../model/patch.js';
import { containersOf } from '../model/pods.js';
import { listOf } from '../model/prose.js';
import {
  agoIfKnown,
  MOMENT,
  referenceTo,
  type Incident,
  type Reversal,
  type Suspect,
  type SuspectSource,
} from './suspect.js';
import { fieldChanges } from './template-fields.js';

/** A container that states a request gets no default. */
function statedRequests(resources: readonly string[], { workload, running }: Incident): Reversal[] {
  const spec = workload && templateOf(workload).spec;
  const silent = (spec?.containers ?? []).flatMap(({ name, resources: { requests, limits } = {} }, index) =>
    resources
      .filter((resource) => own({ ...limits, ...requests }, resource) === undefined)
      .map((resource) => {
        const ran = running[0]?.spec.containers.find((container) => container.name === name)?.resources?.requests;
        return {
          name,
          resource,
          quantity: own(ran, resource) ?? '0',
          path: ['containers', index, 'resources', 'requests', resource],
        };
      }),
  );
  const specPatch = silent.reduce<Patch>(
    (patch, { path, quantity }) => [...patch, setAt(patched(spec, patch), path, quantity)],
    [],
  );
  const title = `request ${listOf(silent.map(({ name, resource, quantity }) => `${quantity} ${resource} in ${name}`))}, as its running pods do`;
  return running.length > 0 && silent.length > 0 ? [{ kind: 'stateRequests', title, change: { specPatch } }] : [];
}

function policyChange(policy: LimitRange | ResourceQuota, incident: Incident): Suspect[] {
  const { snapshot, waiting } = incident;
  const created = createdAt(policy) ?? 0;
  const at = Math.max(created, ...fieldOwnersOf(policy).map(({ time }) => timeOf(time) ?? 0));
  if (at === 0) return [];
  const defaults = (policy.kind === 'LimitRange' ? (policy.spec?.limits ?? []) : []).flatMap(
    ({ max, default: limits, defaultRequest }) => Object.entries({ ...max, ...limits, ...defaultRequest }),
  );
  const effect =
    defaults.length > 0 && waiting.length > 0
      ? `, and makes a new container without a request ask for ${listOf(defaults.map(([resource, quantity]) => `${quantity} ${resource}`))}`
      : '';
  return [
    {
      code: 'AdmissionChanged',
      message: `${policy.kind} ${policy.metadata.name} was ${at > created + MOMENT ? 'changed' : 'created'}${agoIfKnown(at, snapshot)}${effect}.`,
      at,
      objects: [referenceTo(policy)],
      reversals: statedRequests(unique(defaults.map(([resource]) => resource)), incident),
      event: `${policy.kind} ${namespaceOf(policy)}/${policy.metadata.name}`,
      undo: [
        { type: 'remove', object: policy },
        { type: 'delete', pods: waiting, mode: 'pending' },
      ],
    },
  ];
}

/** Two pods of one ReplicaSet or Job differ only by what admission did: a webhook, a RuntimeClass, a namespace's default. */
function siblingDifference({ pod, running, waiting, workload }: Incident): Suspect[] {
  const sibling = pod && running.find((other) => controllerKey(other) === controllerKey(pod));
  if (!pod || !sibling || !workload || workload.kind === 'StatefulSet' || workload.kind === 'DaemonSet') return [];
  const { containers, initContainers, nodeSelector } = sibling.spec;
  const fields = fieldChanges({ ...pod.spec, containers, initContainers, nodeSelector }, pod.spec).filter(
    ({ isLossy }) => !isLossy,
  );
  if (fields.length === 0 || containersOf(sibling.spec).length === 0) return [];
  const patch = under(
    ['spec'],
    fields.flatMap(({ restore }) => restore),
  );
  const alike = waiting.filter(
    (other) =>
      controllerKey(other) === controllerKey(pod) && containersOf(other.spec).length === containersOf(pod.spec).length,
  );
  return [
    {
      code: 'AdmissionChanged',
      message: `Since its running pods were made from the same template, admission has ${listOf(fields.map(({ did }) => did))}.`,
      objects: [referenceTo(workload)],
      undo: alike.slice(0, 50).map((object) => ({ type: 'patch', object, patch })),
      isCircumstantial: true,
    },
  ];
}

export const admissionSuspects: SuspectSource = (incident) => {
  const { snapshot, pod, workload } = incident;
  const namespace = (pod ?? workload)?.metadata.namespace;
  const policies = [
    ...snapshot.list('LimitRange', namespace),
    ...(pod ? [] : snapshot.list('ResourceQuota', namespace)),
  ];
  return workload
    ? [...policies.flatMap((policy) => policyChange(policy, incident)), ...siblingDifference(incident)]
    : [];
};
