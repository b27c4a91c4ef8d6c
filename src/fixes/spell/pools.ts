// The commands that grow a node pool. They are taken from the makers' documentation, and were not run.
import { join } from 'shlex';
import type { Provider } from '../../capacity/pools.js';
import { ANNOTATION } from '../../model/annotations.js';
import { own, unique } from '../../model/collections.js';
import type { Node } from '../../model/kube/index.js';
import { count, listOf } from '../../model/prose.js';

export interface PoolResize {
  pool: string;
  sample: Node;
  /** The kubeconfig context, which some clouds' tools name after the cluster. */
  context?: string;
  /** The new size. */
  total: number;
  /** The same for a cloud that counts a pool's nodes by zone. */
  perZone: number;
  /** How many nodes that brings in all. */
  addedByZones: number;
  /** Where an autoscaler sizes the pool, its least size. `total` is then the new maximum. */
  minimum?: number | 'MIN_SIZE';
}

interface Recipe {
  /** Each is a line of words. Words in capitals are placeholders. */
  resize?: (growth: PoolResize) => string[][];
  raiseMaximum?: (growth: PoolResize) => string[][];
  note?: (growth: PoolResize) => string;
}

const PLACEHOLDER = /^(CLUSTER_NAME|RESOURCE_GROUP|LOCATION|MIN_SIZE|MANAGEMENT_CONTEXT)$/;

/** Fixed words are split at spaces, and a value stays one word whatever it holds. */
const words = (fixed: TemplateStringsArray, ...values: (string | number)[]): string[] =>
  fixed.flatMap((text, index) => [
    ...text.split(' ').filter(Boolean),
    ...(index < values.length ? [String(values[index])] : []),
  ]);

const eksCluster = ({ sample, context = '' }: PoolResize): string =>
  own(sample.metadata.labels, 'alpha.eksctl.io/cluster-name') ??
  /^arn:aws[\w-]*:eks:.*:cluster\/(.+)$/.exec(context)?.[1] ??
  'CLUSTER_NAME';

function gkeCluster({ context = '' }: PoolResize): { cluster: string; flags: string[] } {
  const [, project, location = 'LOCATION', cluster = 'CLUSTER_NAME'] =
    /^gke_([^_]+)_([^_]+)_([^_]+)$/.exec(context) ?? [];
  return { cluster, flags: [...words`--location ${location}`, ...(project ? words`--project ${project}` : [])] };
}

const eksUpdate = (growth: PoolResize, size: string): string[][] => [
  words`aws eks update-nodegroup-config --cluster-name ${eksCluster(growth)} --nodegroup-name ${growth.pool} --scaling-config ${`${size}=${growth.total}`}`,
];

const eksctlScale = (growth: PoolResize, flag: string): string[][] => [
  words`eksctl scale nodegroup --cluster ${eksCluster(growth)} --name ${growth.pool} ${flag} ${growth.total}`,
];

const aks: Recipe = {
  resize: ({ pool, total }) => [
    words`az aks nodepool scale --resource-group RESOURCE_GROUP --cluster-name CLUSTER_NAME --name ${pool} --node-count ${total}`,
  ],
  raiseMaximum: ({ pool, total, minimum }) => [
    words`az aks nodepool update --resource-group RESOURCE_GROUP --cluster-name CLUSTER_NAME --name ${pool} --update-cluster-autoscaler --min-count ${minimum ?? 'MIN_SIZE'} --max-count ${total}`,
  ],
};

const onManagementCluster = ({ sample }: PoolResize): string[] =>
  words`kubectl --context MANAGEMENT_CONTEXT -n ${sample.metadata.annotations?.[ANNOTATION.clusterApiNamespace] ?? 'default'}`;

const RECIPES: Readonly<Record<Provider, Recipe>> = {
  eks: {
    resize: (growth) => eksUpdate(growth, 'desiredSize'),
    raiseMaximum: (growth) => eksUpdate(growth, 'maxSize'),
    note: ({ total, minimum }) =>
      minimum === undefined ? `If the group's maxSize is lower, add ,maxSize=${total}.` : '',
  },
  eksctl: {
    resize: (growth) => eksctlScale(growth, '--nodes'),
    raiseMaximum: (growth) => eksctlScale(growth, '--nodes-max'),
    note: ({ total, minimum }) =>
      minimum === undefined ? `If the group's maximum is lower, add --nodes-max ${total}.` : '',
  },
  gke: {
    resize: (growth) => [
      [
        ...words`gcloud container clusters resize ${gkeCluster(growth).cluster} --node-pool ${growth.pool} --num-nodes ${growth.perZone}`,
        ...gkeCluster(growth).flags,
      ],
    ],
    raiseMaximum: (growth) => [
      [
        ...words`gcloud container node-pools update ${growth.pool} --cluster ${gkeCluster(growth).cluster} --enable-autoscaling --max-nodes ${growth.perZone}`,
        ...gkeCluster(growth).flags,
      ],
    ],
    note: ({ addedByZones, minimum }) =>
      `That count is per zone${minimum === undefined ? `, so the pool grows by ${count(addedByZones, 'node')}` : ''}.`,
  },
  aks,
  formerAks: aks,
  kops: {
    resize: ({ pool }) => [words`kops edit instancegroup ${pool}`, words`kops update cluster --yes`],
    raiseMaximum: ({ pool }) => [words`kops edit instancegroup ${pool}`, words`kops update cluster --yes`],
    note: ({ total, minimum }) =>
      `Set ${minimum === undefined ? 'minSize, and maxSize if it is lower,' : 'maxSize'} to ${total}.`,
  },
  clusterApi: {
    resize: (growth) => [
      [...onManagementCluster(growth), ...words`scale machinedeployment ${growth.pool} --replicas ${growth.total}`],
    ],
    raiseMaximum: (growth) => [
      [
        ...onManagementCluster(growth),
        ...words`annotate --overwrite machinedeployment ${growth.pool} ${`cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size=${growth.total}`}`,
      ],
    ],
    note: () =>
      "The name is worked out from the node's MachineSet. Under a ClusterClass, edit the Cluster's topology instead.",
  },
  openShift: {
    resize: ({ pool, total }) => [words`oc scale machineset ${pool} --replicas ${total} -n openshift-machine-api`],
    note: ({ total, minimum }) =>
      minimum === undefined
        ? "The name is worked out from the node's Machine."
        : `Set maxReplicas of its MachineAutoscaler to ${total}.`,
  },
  digitalOcean: {
    resize: ({ pool, total }) => [
      words`doctl kubernetes cluster node-pool update CLUSTER_NAME ${pool} --count ${total}`,
    ],
    raiseMaximum: ({ pool, total, minimum }) => [
      words`doctl kubernetes cluster node-pool update CLUSTER_NAME ${pool} --auto-scale --min-nodes ${minimum ?? 'MIN_SIZE'} --max-nodes ${total}`,
    ],
  },
  oke: {
    resize: ({ pool, total }) => [words`oci ce node-pool update --node-pool-id ${pool} --size ${total}`],
    note: ({ total, minimum }) =>
      minimum === undefined ? '' : `Set the maximum in the autoscaler's --nodes flag to ${total}.`,
  },
  hetzner: {
    note: ({ pool, total }) =>
      `In the autoscaler's flag --nodes=MIN:MAX:TYPE:REGION:${pool}, let MAX be at least ${total}.`,
  },
  karpenter: {},
};

export function growthCommands(provider: Provider, growth: PoolResize): { commands: string[]; notes: string[] } {
  const { resize, raiseMaximum, note } = RECIPES[provider];
  const lines = (growth.minimum === undefined ? resize : raiseMaximum)?.(growth) ?? [];
  const unknown = unique(lines.flat().filter((word) => PLACEHOLDER.test(word)));
  const notes = [
    note?.(growth),
    unknown.length > 0 ? `Fill in ${listOf(unknown)}, which the cluster does not tell.` : '',
  ];
  return { commands: lines.map((line) => join(line)), notes: notes.filter((text): text is string => Boolean(text)) };
}
