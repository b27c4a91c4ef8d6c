// Parts of a pod's spec. The vocabulary is small, so that random pods and nodes collide often.
import { HOSTNAME, ZONE } from '../../src/model/well-known.js';
import { REQUIRED } from './builders.js';
import { between, listOf, merged, pick, shape, someOf, sometimes } from './chance.js';

export const NODE_NAMES = ['n1', 'n2', 'n3', 'n4', 'n5', 'n6'];
export const ZONES = ['east', 'west', 'north'];
export const NAMESPACES = ['shop', 'ops', 'lab'];
export const NODE_LABELS = { [ZONE]: ZONES, rack: ['r1', 'r2'], cores: ['4', '16', '008', 'many', ''] };
export const TAINT_KEYS = ['reserved', 'example.com/preemptible'];
export const WIDGET = 'example.com/widget';
export const HUGE_PAGES = 'hugepages-2Mi';
export const PRIORITIES = { low: -5, high: 100 };

const ROLES = ['api', 'queue', 'store'];
const TOPOLOGY_KEYS = [HOSTNAME, ZONE, 'rack'];

export const podLabels = shape({
  role: sometimes(90, pick('api', ...ROLES)),
  release: sometimes(60, pick('v1', 'v2')),
});

const requirement = (key, values) =>
  pick(
    shape({ key, operator: pick('In', 'In', 'NotIn'), values: someOf(values) }),
    shape({ key, operator: 'In', values: someOf(values) }),
    shape({ key, operator: pick('Exists', 'DoesNotExist') }),
  );

const labelSelector = (key, values) => {
  const byLabel = shape({ matchLabels: shape({ [key]: pick(values[0], ...values) }) });
  return pick(byLabel, byLabel, byLabel, shape({ matchExpressions: listOf(requirement(key, values)) }), {});
};

const podSelection = pick(
  ...Array(9).fill(shape({ labelSelector: labelSelector('role', ROLES), matchLabelKeys: sometimes(20, ['release']) })),
  {},
);

const cpu = pick('0', '50m', '0.25', '0.5', '1', '1001m', '0.0001', '2');
const memory = pick('0', '64Mi', '500M', '1Gi', '1073741825', '1e9', '1500m', '3Gi');

const resources = shape({
  requests: shape({
    cpu: sometimes(65, cpu),
    memory: sometimes(55, memory),
    'ephemeral-storage': sometimes(10, '6Gi'),
  }),
  limits: sometimes(15, pick({ [WIDGET]: '1' }, { [WIDGET]: '0' }, { [HUGE_PAGES]: '64Mi', memory: '3Gi' })),
}).map(({ requests, limits }) => ({ requests: { ...requests, ...limits }, limits }));

const hostPort = shape({
  containerPort: 8080,
  hostPort: pick(8080, 8080, 9090),
  protocol: pick('TCP', 'TCP', 'UDP'),
  hostIP: sometimes(50, pick('0.0.0.0', '::', '10.0.0.1', '10.0.0.2')),
});

const container = (name, fields?) => shape({ name, image: 'app:1', resources, ...fields });
const ports = sometimes(30, listOf(hostPort));

export const containers = pick(
  ...Array(9).fill(
    shape({
      containers: listOf(container('app', { ports }), sometimes(20, container('helper'))),
      initContainers: listOf(
        sometimes(15, container('fetch', { ports })),
        sometimes(20, container('proxy', { restartPolicy: 'Always', ports })),
        sometimes(15, container('migrate')),
      ),
      runtime: sometimes(10, { runtimeClassName: 'sandbox', overhead: { cpu: '250m', memory: '120Mi' } }),
    }).map(({ runtime, ...spec }) => ({ ...spec, ...runtime })),
  ),
  shape({
    containers: [{ name: 'app', image: 'app:1', resources: { requests: { cpu: '100m', memory: '64Mi' } } }],
    resources: shape({ requests: shape({ cpu: pick('1', '3'), memory: sometimes(50, '2Gi') }) }),
  }),
);

export const priority = sometimes(
  30,
  pick(...Object.entries(PRIORITIES).map(([priorityClassName, value]) => ({ priorityClassName, priority: value }))),
);

const effect = sometimes(60, pick('NoSchedule', 'NoExecute'));

export const tolerations = listOf(
  ...TAINT_KEYS.map((key) =>
    sometimes(
      40,
      merged(shape({ key, effect }), pick({ operator: 'Exists' }, { value: 'yes' }, { operator: 'Equal' })),
    ),
  ),
  sometimes(10, shape({ key: sometimes(60, 'node.kubernetes.io/unschedulable'), operator: 'Exists', effect })),
);

const nodeRequirement = pick(
  ...Object.entries(NODE_LABELS).map(([key, values]) => requirement(key, values)),
  shape({ key: 'cores', operator: pick('Gt', 'Lt'), values: pick(['4'], ['8'], ['0'], ['few']) }),
);

const nameRequirement = shape({
  key: 'metadata.name',
  operator: pick('In', 'In', 'NotIn'),
  values: listOf(pick(...NODE_NAMES, 'gone')),
});

const nodeTerm = pick(
  ...Array(3).fill(shape({ matchExpressions: between(1, 2, nodeRequirement) })),
  shape({ matchExpressions: between(0, 1, nodeRequirement), matchFields: between(0, 2, nameRequirement) }),
  shape({ matchFields: listOf(nameRequirement) }),
);

const podTerm = merged(
  podSelection,
  shape({
    topologyKey: pick(...TOPOLOGY_KEYS),
    namespaces: sometimes(20, someOf(NAMESPACES)),
    namespaceSelector: sometimes(25, labelSelector('tier', ['front', 'back'])),
  }),
);

export const podTerms = shape({ [REQUIRED]: pick(listOf(podTerm), between(1, 2, podTerm)) });

const spreadOver = (topologyKey) =>
  merged(
    podSelection,
    shape({
      topologyKey,
      maxSkew: pick(1, 1, 1, 2),
      nodeAffinityPolicy: sometimes(30, pick('Honor', 'Ignore')),
      nodeTaintsPolicy: sometimes(30, pick('Honor', 'Ignore')),
    }),
    pick(...Array(5).fill(shape({ whenUnsatisfiable: 'DoNotSchedule', minDomains: sometimes(25, pick(2, 3, 5)) })), {
      whenUnsatisfiable: 'ScheduleAnyway',
    }),
  );

/** Where a pod wants to go. */
export const placement = shape({
  tolerations,
  nodeSelector: sometimes(
    20,
    pick(...Object.entries(NODE_LABELS).map(([key, values]) => shape({ [key]: pick(...values) }))),
  ),
  topologySpreadConstraints: listOf(...TOPOLOGY_KEYS.map((key) => sometimes(22, spreadOver(key)))),
  affinity: shape({
    nodeAffinity: sometimes(35, shape({ [REQUIRED]: shape({ nodeSelectorTerms: between(1, 2, nodeTerm) }) })),
    podAffinity: sometimes(25, podTerms),
    podAntiAffinity: sometimes(25, podTerms),
  }),
});
