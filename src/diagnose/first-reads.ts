// What a question alone says must be read. It is sent for before the analysis is even loaded.
import { AUTOSCALER_STATUS, WORKLOAD_KINDS } from '../model/kinds.js';
import { all, eventsOf, podsIn, type Need } from '../model/snapshot.js';
import type { Scope, Target } from './query.js';
import { widen } from './reader.js';

export const PENDING_PODS = 'status.phase=Pending';

export const pendingPodsIn = ({ namespace, selector }: Pick<Scope, 'namespace' | 'selector'>): Need => ({
  kind: 'Pod',
  namespace,
  labelSelector: selector?.text,
  fieldSelector: PENDING_PODS,
});

export const isScan = ({ targets }: Scope): boolean => targets.length === 0;

function targetNeeds({ kind, name }: Target, namespace: string): Need[] {
  if (kind === 'CustomResource') return [podsIn(namespace), ...all(WORKLOAD_KINDS, namespace)];
  if (kind === 'Pod') return [{ kind, namespace, name }];
  const needs: Need[] = [{ kind, namespace, name }, podsIn(namespace)];
  if (kind === 'Deployment') needs.push({ kind: 'ReplicaSet', namespace });
  if (kind === 'CronJob') needs.push({ kind: 'Job', namespace });
  return needs;
}

/** What it takes to find the subjects. */
export const selectionNeeds = (scope: Scope): Need[] =>
  isScan(scope)
    ? [pendingPodsIn(scope)]
    : scope.targets.flatMap((target) => targetNeeds(target, scope.namespace ?? 'default'));

/** A Deployment's ReplicaSets, which are most of all workloads, are left out by the label that it gives them. */
export const workloadLists = (namespace: string | undefined): Need[] =>
  WORKLOAD_KINDS.map((kind) =>
    kind === 'ReplicaSet' ? { kind, namespace, labelSelector: '!pod-template-hash' } : { kind, namespace },
  );

/** The labels that built-in controllers, and Argo Rollouts, give their pods. */
const WITHOUT_WORKLOAD = '!pod-template-hash,!controller-revision-hash,!job-name,!rollouts-pod-template-hash';

/** No status speaks for the pods that an operator makes itself, so a scan lists them with the workloads. */
export const scanNeeds = (namespace: string | undefined): Need[] => [
  ...workloadLists(namespace),
  { ...podsIn(namespace), labelSelector: WITHOUT_WORKLOAD },
];

/**
 * A named pod mostly waits for a node, and then wants these small things. Asking at once also opens the connections
 * for the next round, each of which takes two round trips.
 */
export function likelyNeeds(scope: Scope): Need[] {
  const { targets, namespace = 'default' } = scope;
  if (isScan(scope)) return [...selectionNeeds(scope), ...scanNeeds(scope.namespace)];
  return widen([
    ...selectionNeeds(scope),
    ...targets.filter(({ kind }) => kind === 'Pod').map(({ name }) => eventsOf(name, namespace)),
    { kind: 'Namespace', name: namespace },
    ...all(['LimitRange', 'ResourceQuota'], namespace),
    { kind: 'NodePool' },
    AUTOSCALER_STATUS,
  ]);
}
