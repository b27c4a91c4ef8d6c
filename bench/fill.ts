import { findBinaries } from '../test/cluster/support/binaries.js';
import { Cluster } from '../test/cluster/support/cluster.js';
import { waitFor } from '../test/cluster/support/wait.js';
import { stamp } from './stamp.js';
import * as world from './world.js';

const PATIENCE = { timeout: 1_200_000, interval: 1000 };

/** Calls `use` with a control plane that holds the nodes, their pods and the three stuck cases. */
export async function withFilledCluster(nodes, use) {
  const cluster = new Cluster(findBinaries(), {
    controllers: false,
    standIns: false,
    scheduler: false,
    // Its retries of the stuck pods would take CPU from whichever run they fell in.
    schedulerFlags: { 'pod-max-in-unschedulable-pods-duration': '24h' },
  });
  try {
    await cluster.start();
    await fill(cluster, nodes);
    return await use(cluster);
  } finally {
    await cluster.stop();
  }
}

async function fill(cluster, nodes) {
  console.error(`Filling a cluster with ${nodes} nodes and ${nodes * world.PODS_PER_NODE} pods`);
  await cluster.create(world.NAMESPACES);
  await Promise.all(world.times(nodes, (index) => cluster.api.create(world.worker(index))));
  const apps = world.times(world.appCount(nodes), world.appTraits);
  await stamp(cluster, (traits) => world.controllersOf(traits)[0], apps);
  await stamp(cluster, (traits) => world.controllersOf(traits)[1], apps);
  await stamp(cluster, world.configOf, apps);
  await stamp(cluster, world.resident, [...world.residentTraits(nodes)]);
  await waitForWatchCache(cluster, nodes);
  await cluster.startScheduler();
  await addStuck(cluster, world.stuckCases());
}

function waitForWatchCache({ api }, nodes) {
  const query = { resourceVersion: '0', fieldSelector: `spec.nodeName=${world.worker(nodes - 1).metadata.name}` };
  const hasLastPod = async () => (await api.list('Pod', query)).length === world.PODS_PER_NODE;
  return waitFor('the API server to see every pod', hasLastPod, PATIENCE);
}

export async function addStuck(cluster, objects) {
  await cluster.create(objects);
  const isJudged = ({ status }) => status.conditions?.some(({ reason }) => reason === 'Unschedulable');
  const allJudged = async () => (await cluster.api.list('Pod', { namespace: world.NAMESPACE })).every(isJudged);
  await waitFor('the scheduler to refuse every stuck pod', allJudged, PATIENCE);
}
