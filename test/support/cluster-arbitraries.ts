// Random clusters, dense in the filters' corner cases. They serve as a snapshot as they are, and an API server takes them.
import fc from 'fast-check';
import * as parts from './pod-arbitraries.js';
import { BETA_ZONE, HOSTNAME, REGION, ZONE } from '../../src/model/well-known.js';
import { minutesAgo, node, object, pod } from './builders.js';
import { between, listOf, merged, pick, shape, sometimes } from './chance.js';
import { deviceScene } from './device-arbitraries.js';
import { DRIVER_ZONE_KEYS, storageObjects, volumes } from './storage-arbitraries.js';

const { HUGE_PAGES, NAMESPACES, NODE_LABELS, NODE_NAMES, PRIORITIES, TAINT_KEYS, WIDGET, ZONES } = parts;

const FIRST_MINOR_WITH_DEVICES = 34;

const CLASSES = [
  ...Object.entries(PRIORITIES).map(([name, value]) => object('PriorityClass', name, { value })),
  object('RuntimeClass', 'sandbox', { handler: 'sandbox', overhead: { podFixed: { cpu: '250m', memory: '120Mi' } } }),
];

const namespace = (name) =>
  shape({ tier: sometimes(80, pick('front', 'back')) }).map((labels) => object('Namespace', name, { labels }));

const zoneLabels = pick(...ZONES).chain((zone) =>
  shape({
    [ZONE]: sometimes(88, zone),
    [BETA_ZONE]: sometimes(25, zone),
    [REGION]: sometimes(60, 'eu'),
    ...Object.fromEntries(DRIVER_ZONE_KEYS.map((key) => [key, sometimes(60, zone)])),
  }),
);

const taint = (key) =>
  shape({
    key,
    value: sometimes(50, pick('yes', 'no')),
    effect: pick('NoSchedule', 'NoSchedule', 'NoExecute', 'PreferNoSchedule'),
  });

const randomNode = (name) =>
  shape({
    labels: merged(
      zoneLabels,
      shape({
        [HOSTNAME]: pick(...Array(9).fill(name), `host-${name}`),
        rack: sometimes(80, pick(...NODE_LABELS.rack)),
        cores: sometimes(80, pick(...NODE_LABELS.cores)),
      }),
    ),
    allocatable: shape({
      cpu: pick('1', '2', '3920m', '8', '16'),
      memory: pick('1Gi', '4G', '7800000Ki', '32Gi'),
      pods: pick('2', '4', '110', '110', '110'),
      'ephemeral-storage': sometimes(80, '10Gi'),
      [WIDGET]: sometimes(50, pick('0', '1', '2')),
      [HUGE_PAGES]: sometimes(50, '128Mi'),
    }),
    taints: listOf(...TAINT_KEYS.map((key) => sometimes(18, taint(key)))),
    unschedulable: sometimes(10, true),
  }).map((fields) => node(name, fields));

const size = shape({ cpu: pick('100m', '1', '3'), memory: sometimes(50, pick('64Mi', '2Gi')) });

const resizing = shape({
  containerStatuses: listOf(shape({ name: 'app', resources: shape({ requests: size }), allocatedResources: size })),
  conditions: listOf(
    sometimes(60, shape({ type: 'PodResizePending', status: 'True', reason: pick('Infeasible', 'Deferred') })),
  ),
});

/** Where another pod stands: running, finished, terminating, being resized, or nominated to a node. */
const standing = (nodeName) =>
  pick(
    ...Array(5).fill({ nodeName }),
    shape({ nodeName, status: shape({ phase: pick('Succeeded', 'Failed', 'Pending') }) }),
    { nodeName, metadata: { deletionTimestamp: minutesAgo(-1) } },
    shape({ nodeName, status: resizing }),
    { status: { nominatedNodeName: nodeName } },
  );

const anyPod = (withStorage) =>
  merged(
    parts.containers,
    parts.priority,
    shape({ labels: parts.podLabels, volumes: withStorage ? volumes : undefined }),
  );

const otherPod = (nodeNames, withStorage) =>
  merged(
    anyPod(withStorage),
    pick(...nodeNames).chain(standing),
    shape({
      namespace: pick('shop', 'shop', ...NAMESPACES),
      affinity: sometimes(15, shape({ podAntiAffinity: parts.podTerms })),
    }),
  );

/** The first pod asks for the devices. */
const withDevices = ({ objects, pods: [first, ...rest], devices }) => ({
  objects: [...objects, ...(devices?.objects ?? [])],
  pods: [{ ...first, spec: { ...first.spec, resourceClaims: devices?.resourceClaims } }, ...rest],
});

function context(nodeNames, withStorage, { minor, pending }) {
  const others = between(3, 16, otherPod(nodeNames, withStorage)).map((specs) =>
    specs.map(({ namespace, ...fields }, index) => pod(`${namespace}/other-${index}`, fields)),
  );
  return shape({
    devices: sometimes(minor >= FIRST_MINOR_WITH_DEVICES ? 40 : 0, deviceScene(nodeNames, 'shop')),
    objects: listOf(
      CLASSES,
      ...NAMESPACES.map(namespace),
      ...nodeNames.map(randomNode),
      withStorage ? storageObjects(minor) : undefined,
      others,
    ),
    pods: between(pending, pending, merged(anyPod(withStorage), parts.placement)).map((specs) =>
      specs.map((fields, index) => pod(`pending-${index}`, fields)),
    ),
  }).map(withDevices);
}

/**
 * `{ objects, pods }`: a cluster, in an order in which it can be created, and `pending` pods that are not in it.
 * Await `loadDeviceSelectors()` before replaying them.
 */
export const clusterScene = ({ minor = 34, pending = 1 } = {}) =>
  fc
    .tuple(fc.integer({ min: 3, max: NODE_NAMES.length }), fc.boolean())
    .chain(([nodes, withStorage]) => context(NODE_NAMES.slice(0, nodes), withStorage, { minor, pending }))
    // Drops the fields that came out undefined.
    .map((made) => JSON.parse(JSON.stringify(made)));
