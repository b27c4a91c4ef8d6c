import { setTimeout as sleep } from 'node:timers/promises';
import { node } from '../../support/builders.js';
import { waitFor } from './wait.js';

const HOSTNAME = 'kubernetes.io/hostname';

/** By `namespace/Kind/name`, how many pods each workload has on nodes and how many wait. */
export async function census(cluster) {
  const counts = {};
  for (const { metadata, spec, status } of await cluster.api.list('Pod')) {
    if (metadata.deletionTimestamp || ['Succeeded', 'Failed'].includes(status.phase)) continue;
    const { kind, name } = metadata.ownerReferences?.[0] ?? { kind: 'Pod', name: metadata.name };
    const hash = metadata.labels?.['pod-template-hash'];
    const id = `${metadata.namespace}/${hash ? `Deployment/${name.slice(0, -hash.length - 1)}` : `${kind}/${name}`}`;
    (counts[id] ??= { placed: 0, waiting: 0 })[spec.nodeName ? 'placed' : 'waiting']++;
  }
  return counts;
}

/** The census, once no pod has come, gone or changed its state for two seconds. */
export function atRest(cluster) {
  const state = async () =>
    JSON.stringify(
      (await cluster.api.list('Pod')).map(({ metadata, spec, status }) => [
        metadata.uid,
        metadata.deletionTimestamp,
        spec.nodeName,
        status.phase,
      ]),
    );
  return waitFor('the cluster to come to rest', async () => {
    const before = await state();
    await sleep(2000);
    return (await state()) === before && census(cluster);
  });
}

let serial = 0;

/** Adds real Node objects for the copies that a scale-up asks for. DaemonSets get onto them first, as on a starting node. */
export async function joinNodes(cluster, copies) {
  const existing = await cluster.api.list('Node');
  const made = copies.flatMap(({ like, count }) => {
    const { metadata, spec, status } = existing.find((each) => each.metadata.name === like);
    const taints = spec.taints?.filter(({ key }) => !key.startsWith('node.kubernetes.io/'));
    return Array.from({ length: count }, () => `new-${serial++}`).map((name) =>
      node(name, {
        labels: { ...metadata.labels, [HOSTNAME]: name },
        allocatable: status.allocatable,
        taints,
        unschedulable: true,
      }),
    );
  });
  const created = await cluster.create(made);
  await sleep(1000);
  for (const each of created) await cluster.api.patch(each, { spec: { unschedulable: false } });
  return atRest(cluster);
}
