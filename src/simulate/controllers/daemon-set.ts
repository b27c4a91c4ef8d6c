import { groupBy, isDefined, sortBy } from '../../model/collections.js';
import type { DaemonSet } from '../../model/kube/index.js';
import { isReady } from '../../model/pods.js';
import { isSimulated } from '../../model/simulated.js';
import { pinnedNode, wantsDaemonPod } from '../controller-pods.js';
import { isOutdated, wantedRevision } from '../revisions.js';
import { inPods } from '../rollout-state.js';
import type { Controller } from './replicas.js';

/** Beyond this many, running pods are taken to fare in an update as those on the fullest nodes do. */
const MOST_UPDATES = 200;

export const daemonSetController: Controller<DaemonSet> = (set, simulation) => {
  const { snapshot, changedNodes } = simulation;
  const pods = simulation.podsOf(set);
  const byNode = groupBy(pods, (pod) => pod.spec.nodeName ?? pinnedNode(pod));
  const createOn = (node: string): boolean => {
    const name = `${set.metadata.name}-${simulation.nextSerial(set) + 1}`;
    return simulation.createFor(set, {
      name: snapshot.get('Pod', name, set.metadata.namespace) ? `${name}-next` : name,
      node,
    });
  };
  // Where nothing has changed, the controller has its reasons for what it has or has not made.
  const lookedAt = wantedRevision(set)
    ? snapshot.nodes
    : [...changedNodes].map((name) => snapshot.node(name)).filter(isDefined);
  const bare = lookedAt.filter((node) => !byNode.has(node.name) && wantsDaemonPod(set, node));
  const wanted = byNode.size + bare.length;
  bare.every(({ name }) => createOn(name));
  const { type, rollingUpdate } = set.spec.updateStrategy ?? {};
  if (type === 'OnDelete' || !wantedRevision(set)) return { wanted };

  // On a node that has been tainted since, the controller makes no new pod and goes on.
  const updates = [...byNode].flatMap(([name, here]) => {
    const [node, old] = [snapshot.node(name ?? ''), here.find((pod) => isOutdated(pod, set))];
    return node && old && wantsDaemonPod(set, node) ? { node, old, next: here.find((pod) => pod !== old) } : [];
  });
  const done = updates.filter(({ old, next }) => !isReady(old) || (next && isReady(next)));
  for (const { old } of done) simulation.delete(old);
  const surge = inPods(rollingUpdate?.maxSurge ?? 0, wanted, Math.ceil);
  const allowed = surge || inPods(rollingUpdate?.maxUnavailable ?? 1, wanted, Math.ceil);
  const isPaused = bare.length + pods.filter((pod) => !isReady(pod)).length >= allowed;
  const left = MOST_UPDATES - pods.filter((pod) => isSimulated(pod) && !isOutdated(pod, set)).length;
  // Each pod has a node to itself, so taking many at a time changes only how long the replay takes.
  const batch = isPaused || done.length > 0 ? 0 : Math.min(left, Math.max(1, wanted >> 2));
  const untouched = updates.filter(({ next }) => !next);
  for (const { node, old } of sortBy(untouched, (update) => -update.node.pods.length).slice(0, Math.max(0, batch))) {
    if (surge > 0) createOn(node.name);
    else simulation.delete(old);
  }
  return { wanted, outdated: left > 0 ? updates.length : 0 };
};
