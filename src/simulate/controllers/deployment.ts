import { ANNOTATION } from '../../model/annotations.js';
import type { Deployment, ReplicaSet } from '../../model/kube/index.js';
import { revisionOf } from '../../model/owners.js';
import { isPlaced, isReady } from '../../model/pods.js';
import { asSimulated } from '../../model/simulated.js';
import { controlledBy } from '../controller-pods.js';
import { replicaSetsOf, revisionNumber, wantedRevision } from '../revisions.js';
import { rolloutBudget } from '../rollout-state.js';
import type { Simulation } from '../simulation.js';
import { activePods, keepReplicas, type Controller } from './replicas.js';

/** Makes the ReplicaSet of an edited template the newest, creating it unless an earlier revision had that template. */
function adoptTemplate(deployment: Deployment, simulation: Simulation): void {
  const [hash, sets] = [wantedRevision(deployment), replicaSetsOf(deployment, simulation.cluster.objects)];
  const [newest, earlier] = [sets.at(-1), sets.find((set) => revisionOf(set) === hash)];
  if (hash === undefined || deployment.spec.paused || (earlier && earlier === newest)) return;
  const { metadata, spec } = deployment;
  const labels = { ...spec.template.metadata?.labels, 'pod-template-hash': hash };
  const set: ReplicaSet = earlier ?? {
    kind: 'ReplicaSet',
    metadata: asSimulated({
      name: `${metadata.name}-${hash}`,
      namespace: metadata.namespace,
      labels,
      ownerReferences: controlledBy(deployment),
    }),
    spec: { replicas: 0, template: { ...spec.template, metadata: { ...spec.template.metadata, labels } } },
  };
  const annotations = {
    ...set.metadata.annotations,
    [ANNOTATION.deploymentRevision]: String((newest ? revisionNumber(newest) : 0) + 1),
  };
  simulation.put({ ...set, metadata: { ...set.metadata, annotations } });
}

export const deploymentController: Controller<Deployment> = (deployment, simulation, scenario) => {
  adoptTemplate(deployment, simulation);
  const { replicas = 1, paused, strategy } = deployment.spec;
  const { maxSurge, maxUnavailable } = rolloutBudget(deployment);
  const old = replicaSetsOf(deployment, simulation.cluster.objects).map((set) => {
    const active = activePods(set, simulation);
    return { set, active, size: set.spec.replicas ?? active.length, ready: active.filter(isReady).length };
  });
  const newest = old.pop();
  if (!newest) return { wanted: replicas };
  const related = [newest, ...old].flatMap(({ active }) => active);
  const resize = ({ set }: { set: ReplicaSet }, size: number): void => {
    if (size !== set.spec.replicas) simulation.put({ ...set, spec: { ...set.spec, replicas: size } });
    keepReplicas(set, size, simulation, scenario, related);
  };
  const oldTotal = (): number => old.reduce((sum, { size }) => sum + size, 0);

  // Old pods that are down go before those that serve.
  let spare = paused ? 0 : Math.max(0, oldTotal() + newest.ready - (replicas - maxUnavailable));
  for (const floorOf of [({ ready }: { ready: number }) => ready, () => 0]) {
    for (const each of old) {
      const fewer = Math.min(spare, Math.max(0, each.size - floorOf(each)));
      [each.size, spare] = [each.size - fewer, spare - fewer];
    }
  }
  for (const each of old) if (each.size + each.active.length > 0) resize(each, each.size);

  const lingering = old.flatMap(({ set }) => simulation.podsOf(set));
  const waits = strategy?.type === 'Recreate' ? lingering.length > 0 : paused === true && oldTotal() > 0;
  resize(newest, Math.min(replicas, waits ? newest.size : Math.max(newest.size, replicas + maxSurge - oldTotal())));
  const outdated = paused ? [] : old.flatMap(({ set }) => activePods(set, simulation)).filter(isPlaced);
  return { wanted: replicas, outdated: outdated.length };
};
