// Dumps for `--from`, of lean objects, so that reading them does not hide the cost of the analysis.
import { writeFileSync } from 'node:fs';
import { node, object, ownedBy, pod, podSpec } from '../test/support/builders.js';
import { PODS_PER_NODE, times } from './world.js';

const ZONE = 'topology.kubernetes.io/zone';
const ZONES = 3;
const TEAMS = 40;
const CLAIM = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };

const zoneOf = (index) => `zone-${index % ZONES}`;

/** About 4 CPUs stay free on each. One in twenty is a tainted GPU node. */
function nodeWithPods(index, nodes) {
  const [name, isGpu] = [`node-${index}`, index % 20 === 0];
  const residents = times(PODS_PER_NODE, (slot) => {
    const app = Math.floor((index + slot * nodes) / 25);
    return pod(`team-${app % TEAMS}/app-${app}-${index}-${slot}`, {
      labels: { app: `app-${app}` },
      owner: object('ReplicaSet', `team-${app % TEAMS}/app-${app}`),
      nodeName: name,
      requests: { cpu: `${380 + (index % 40)}m`, memory: '128Mi' },
    });
  });
  return [
    node(name, {
      labels: { [ZONE]: zoneOf(index), pool: isGpu ? 'gpu' : 'general' },
      taints: isGpu ? [{ key: 'gpu', effect: 'NoSchedule' }] : [],
      allocatable: { cpu: '16', memory: '64Gi', pods: '110' },
    }),
    object('CSINode', name, { spec: { drivers: [{ name: 'disk', nodeID: name, allocatable: { count: 25 } }] } }),
    ...residents,
  ];
}

function boundClaim(namespace, name, zone) {
  const terms = [{ matchExpressions: [{ key: ZONE, operator: 'In', values: [zone] }] }];
  const status = { phase: 'Bound' };
  const spec = {
    accessModes: CLAIM.accessModes,
    capacity: CLAIM.resources.requests,
    claimRef: { namespace, name },
    csi: { driver: 'disk', volumeHandle: name },
    nodeAffinity: { required: { nodeSelectorTerms: terms } },
  };
  return [
    object('PersistentVolumeClaim', `${namespace}/${name}`, {
      annotations: { 'pv.kubernetes.io/bind-completed': 'yes' },
      spec: { ...CLAIM, volumeName: `pv-${name}` },
      status,
    }),
    object('PersistentVolume', `pv-${name}`, { spec, status }),
  ];
}

/** No two request the same, and none fits. */
function stuckWorkload(kind, index, replicas) {
  const [namespace, name] = [`team-${index % TEAMS}`, `stuck-${index}`];
  const [labels, fields] = [{ app: name }, { requests: { cpu: `${8000 + index}m`, memory: '128Mi' } }];
  const spec = {
    replicas,
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: podSpec(fields) },
  };
  const replica = (owner, ordinal, more = {}) =>
    pod(`${namespace}/${name}-${ordinal}`, { labels, owner, ...fields, ...more });
  if (kind === 'Deployment') {
    const deployment = object(kind, `${namespace}/${name}`, { spec });
    const replicaSet = object('ReplicaSet', `${namespace}/${name}-r1`, { metadata: ownedBy(deployment), spec });
    return [deployment, replicaSet, ...times(replicas, (ordinal) => replica(replicaSet, ordinal))];
  }
  const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: CLAIM }];
  const set = object(kind, `${namespace}/${name}`, {
    spec: { ...spec, podManagementPolicy: 'Parallel', volumeClaimTemplates },
  });
  const members = times(replicas, (ordinal) => {
    const claimName = `data-${name}-${ordinal}`;
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName } }];
    return [...boundClaim(namespace, claimName, zoneOf(ordinal)), replica(set, ordinal, { volumes })];
  });
  return [set, ...members.flat()];
}

export function writeDump(path, { nodes, workloads = 1, replicas = 1, kind = 'Deployment' }) {
  const items = [
    ...times(nodes, (index) => nodeWithPods(index, nodes)).flat(),
    ...times(workloads, (index) => stuckWorkload(kind, index, replicas)).flat(),
  ];
  // Without one, an object counts as written by hand, and takes a path that real dumps skip.
  for (const [index, { metadata }] of items.entries()) metadata.resourceVersion = String(index + 1);
  writeFileSync(path, JSON.stringify({ apiVersion: 'v1', items, kind: 'List' }));
}
