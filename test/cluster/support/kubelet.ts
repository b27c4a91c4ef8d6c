const READY_CONDITIONS = ['PodScheduled', 'Initialized', 'ContainersReady', 'Ready'];

/** Stands in for every node's kubelet: a bound pod runs at once, and a deleted one is gone at once. */
export async function tendPod(api, pod) {
  if (!pod.spec.nodeName) return;
  if (pod.metadata.deletionTimestamp) return api.remove(pod);
  if (pod.status.phase !== 'Pending') return;
  const now = new Date().toISOString();
  const conditions = READY_CONDITIONS.map((type) => ({ type, status: 'True', lastTransitionTime: now }));
  // The version keeps this from landing on a newer pod of the same name.
  const metadata = { resourceVersion: pod.metadata.resourceVersion };
  await api.patch(pod, { metadata, status: { phase: 'Running', startTime: now, conditions } }, 'status');
}
