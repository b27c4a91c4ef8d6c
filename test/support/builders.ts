import { KINDS } from '../../src/model/kinds.js';
import { Snapshot } from '../../src/model/snapshot.js';

export const NOW = Date.parse('2026-03-02T10:00:00Z');
export const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';

export const minutesAgo = (minutes) => new Date(NOW - minutes * 60_000).toISOString().replace('.000', '');

/** Any object. `name` may be `namespace/name`; a namespaced kind defaults to `shop`. */
export function object(kind, name, { labels, annotations, metadata, ...rest } = {}) {
  const [bare, namespace = 'shop'] = name.split('/').reverse();
  const { group, versions, namespaced } = KINDS[kind];
  return {
    apiVersion: group ? `${group}/${versions[0]}` : versions[0],
    kind,
    metadata: {
      name: bare,
      ...(namespaced && { namespace }),
      uid: `uid-${kind}-${bare}`,
      creationTimestamp: minutesAgo(14),
      ...(labels && { labels }),
      ...(annotations && { annotations }),
      ...metadata,
    },
    ...rest,
  };
}

/** Ready, with 4 CPUs, 16Gi and 110 pod slots unless told otherwise. */
export const node = (name, { labels, allocatable, status, ...spec } = {}) =>
  object('Node', name, {
    labels: { 'kubernetes.io/hostname': name, ...labels },
    spec,
    status: {
      allocatable: { cpu: '4', memory: '16Gi', pods: '110', ...allocatable },
      conditions: [{ type: 'Ready', status: 'True' }],
      ...status,
    },
  });

/** A pod spec with one container, which `requests`, `limits` and `ports` describe. */
export const podSpec = ({ requests, limits, ports, ...spec } = {}) => ({
  containers: [
    {
      name: 'app',
      image: 'app:1',
      resources: { ...(requests && { requests }), ...(limits && { limits }) },
      ...(ports && { ports }),
    },
  ],
  ...spec,
});

export const ownedBy = ({ apiVersion, kind, metadata }) => ({
  ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }],
});

/** Running and Ready if it has a `nodeName`, else Pending. */
export const pod = (name, { labels, annotations, metadata, owner, status, ...spec } = {}) =>
  object('Pod', name, {
    labels,
    annotations,
    metadata: { ...(owner && ownedBy(owner)), ...metadata },
    spec: podSpec(spec),
    status: {
      ...(spec.nodeName ? { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] } : { phase: 'Pending' }),
      ...status,
    },
  });

/** The status of a pod that the scheduler first refused `minutes` ago. */
export const refused = (message?, { minutes = 2, reason = 'Unschedulable' } = {}) => ({
  conditions: [{ type: 'PodScheduled', status: 'False', reason, message, lastTransitionTime: minutesAgo(minutes) }],
});

/** A snapshot in which every kind was read in full, but for those named in `unread`. */
export const snapshotOf = (objects, { version = 'v1.34.3', unread = [], now = NOW } = {}) =>
  Snapshot.of(objects, {
    now,
    serverVersion: version,
    reads: Object.keys(KINDS).map((kind) => ({ kind, outcome: unread.includes(kind) ? 'forbidden' : 'read' })),
  });
