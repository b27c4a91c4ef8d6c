import { groupBy, isDefined } from '../../model/collections.js';
import type { DaemonSet } from '../../model/kube/index.js';
import { isReady } from '../../model/pods.js';
import { pinnedNode, wantsDaemonPod } from '../controller-pods.js';
import { isOutdated, wantedRevision } from '../revisions.js';
import { inPods } from '../rollout-state.js';
import type { Controller } from './replicas.js';

export const daemonSetController: Controller<DaemonSet> = (set, simulation) => {
  const { cluster, changedNodes } = simulation;
  const pods = simulation.podsOf(set);
  const byNode = groupBy(pods, (pod) => pod.spec.nodeName ?? pinnedNode(pod));
  const createOn = (node: string): boolean => {
    const name = `${set.metadata.name}-${simulation.nextSerial(set) + 1}`;
    return simulation.createFor(set, {
      name: simulation.start.get('Pod', name, set.metadata.namespace) ? `${name}-next` : name,
      node,
    });
  };
  // Where nothing has changed, the controller has its reasons for what it has or has not made.
  const lookedAt = wantedRevision(set)
    ? cluster.nodes
    : [...changedNodes].map((name) => cluster.node(name)).filter(isDefined);
  const bare = lookedAt.filter((node) => !byNode.has(node.name) && wantsDaemonPod(set, node));
  const wanted = byNode.size + bare.length;
  bare.every(({ name }) => createOn(name));
  const { type, rollingUpdate } = set.spec.updateStrategy ?? {};
  if (type === 'OnDelete' || !wantedRevision(set)) return { wanted };

  // On a node that has been tainted since, the controller makes no new pod and goes on.
  const updates = [...byNode].flatMap(([name, here]) => {
    const [node, old] = [cluster.node(name), here.find((pod) => isOutdated(pod, set))];
    return node && old && wantsDaemonPod(set, node) ? { node, old, next: here.find((pod) => pod !== old) } : [];
  });
  const done = updates.filter(({ old, next }) => !isReady(old) || (next && isReady(next)));
  for (const { old } of done) simulation.delete(old);
  const surge = inPods(rollingUpdate?.maxSurge ?? 0, wanted, Math.ceil);
  const allowed = surge || inPods(rollingUpdate?.maxUnavailable ?? 1, wanted, Math.ceil);
  const isPaused = bare.length + pods.filter((pod) => !isReady(pod)).length >= allowed;
  // Each pod has a node to itself, so taking many at a time changes only how long the replay takes.
  const batch = isPaused || done.length > 0 ? 0 : Math.max(1, wanted >> 2);
  const untouched = updates.filter(({ next }) => !next);
  for (const { node, old } of untouched.slice(0, batch)) {
    if (surge > 0) createOn(node.name);
    else simulation.delete(old);
  }
  return { wanted, outdated: updates.length };
};
