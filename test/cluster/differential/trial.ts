import { project } from '../../../src/cluster/objects/project.js';
import { KINDS } from '../../../src/model/kinds.js';
import { ignoring } from '../support/api.js';

const READ = [
  ...['Namespace', 'Node', 'Pod', 'PersistentVolumeClaim', 'PersistentVolume'],
  ...Object.keys(KINDS).filter((kind) => ['storage.k8s.io', 'resource.k8s.io'].includes(KINDS[kind].group)),
];
/** They differ from run to run, and no filter reads them. */
const INCIDENTAL = new Set(['resourceVersion', 'creationTimestamp', 'lastTransitionTime']);

const nominationOf = ({ status }) => status?.nominatedNodeName;

const asRead = (raw) =>
  JSON.parse(JSON.stringify(project(raw, 'whole'), (key, value) => (INCIDENTAL.has(key) ? undefined : value)));

/** Nominations are written once the scheduler has refused the pod, so that its own update cannot undo them. */
export async function stage(objects, oracle) {
  const { cluster } = oracle;
  const nominees = objects.filter(nominationOf);
  await cluster.create(objects.filter((each) => !nominationOf(each)));
  for (const doomed of objects.filter(({ metadata }) => metadata.deletionTimestamp))
    await cluster.api.call('DELETE', await cluster.api.pathOf(doomed), { gracePeriodSeconds: 3600 });
  await cluster.create(nominees.map((nominee) => ({ ...nominee, status: undefined })));
  for (const nominee of nominees) {
    await oracle.refused(nominee);
    await cluster.api.patch(nominee, { status: nominee.status }, 'status');
  }
  await cluster.stage.settle();
}

/** The scheduler's verdicts on the pods, with the cluster as the API server then shows it. */
export async function recordTrial(pods, oracle) {
  const { api, version } = oracle.cluster;
  const verdicts = [];
  for (const pending of pods) {
    const { pod, accepted } = await oracle.ask(pending);
    verdicts.push({ pod: asRead(pod), accepted });
  }
  const lists = await Promise.all(READ.map((kind) => api.list(kind).catch(ignoring(404))));
  return { version, objects: lists.flatMap((list) => list ?? []).map(asRead), verdicts };
}
