// How each provider marks, names and grows a node pool. The commands are from the makers' documentation, and were not run.
import { join, quote } from 'shlex';
import { own } from '../model/collections.js';
import type { Node } from '../model/kube/index.js';
import { count } from '../model/prose.js';
import { ANNOTATION, BETA_REGION, REGION } from '../model/well-known.js';

/** What tells where a pool is. */
export interface PoolSite {
  /** Of one of its nodes. */
  metadata: Partial<Pick<Node['metadata'], 'name' | 'labels' | 'annotations'>>;
  /** The kubeconfig context, which some clouds' tools name after the cluster. */
  context?: string;
}

export interface PoolResize extends PoolSite {
  pool: string;
  connectionArgs: readonly string[];
  /** The new size. */
  total: number;
  /** The same for a cloud that counts a pool's nodes by zone. */
  perZone: number;
  /** How many nodes that brings in all. */
  addedByZones: number;
  /** Where an autoscaler sizes the pool, its least size. `total` is then the new maximum. */
  minimum?: number | 'MIN_SIZE';
}

/** Lines of shell. Whatever a tool would take from its own settings is given, if need be as a `PLACEHOLDER`. */
type Recipe = (resize: PoolResize) => { commands?: string[]; note?: string };

export interface ProviderFacts {
  /** Labels whose value is the pool's name. */
  labels?: readonly string[];
  /** The name, for a provider that has no such label. */
  nameFrom?: (site: PoolSite) => string | undefined;
  /** Tells its nodes from those of a later row with the same mark. */
  only?: (site: PoolSite) => boolean;
  /**
   * The whole name of the Cluster Autoscaler's group, as a pattern, from that of the pool. Where a pool has a group a
   * zone, it captures what they share.
   */
  group?: (pool: string, site: PoolSite) => string;
  /** Who adds nodes as pods need them, so that there is no count to set. */
  nodesMadeBy?: string;
  isCountedPerZone?: boolean;
  resize?: Recipe;
  raiseMaximum?: Recipe;
}

/** Each makes its command fail until it is filled in. */
export const PLACEHOLDER =
  /(?<= )(CLUSTER_NAME|REGION|PROFILE|PROJECT|LOCATION|SUBSCRIPTION|RESOURCE_GROUP|MANAGEMENT_CONTEXT|NAMESPACE|MIN_SIZE)(?= |$)/g;

/** A value stays one word whatever it holds, and a list gives a word an item. */
const sh = (fixed: TemplateStringsArray, ...values: (string | number | readonly string[])[]): string =>
  String.raw(fixed, ...values.map((value) => (typeof value === 'object' ? join([...value]) : quote(String(value)))));

/** The pattern that matches just this text. */
export const literally = (text: string): string => text.replace(/[^\w-]/g, '\\$&');

const label = ({ metadata }: PoolSite, key: string): string | undefined => own(metadata.labels, key);
const annotation = ({ metadata }: PoolSite, key: string): string | undefined => own(metadata.annotations, key);
const regionOf = (site: PoolSite): string | undefined => label(site, REGION) ?? label(site, BETA_REGION);

/** A Machine or a MachineSet is named after what is scaled, with a random suffix. */
const withoutSuffix = (name: string | undefined): string | undefined => name?.replace(/^.*\/|-[^-]*$/g, '');

/** No flag picks an AWS account, so the command first checks the one in use, or else asks for a profile. */
function onAws(site: PoolSite, command: (cluster: string) => string): string[] {
  const arn = /^arn:aws[\w-]*:eks:([^:]+):(\d+):cluster\/(.+)$/.exec(site.context ?? '');
  const byEksctl = /@([^.]+)\.([^.]+)\.eksctl\.io$/.exec(site.context ?? '');
  const cluster = label(site, 'alpha.eksctl.io/cluster-name') ?? arn?.[3] ?? byEksctl?.[1] ?? 'CLUSTER_NAME';
  const line = command(cluster) + sh` --region ${regionOf(site) ?? arn?.[1] ?? byEksctl?.[2] ?? 'REGION'}`;
  const account = arn?.[2];
  return account
    ? [`aws sts get-caller-identity --query Account --output text | grep -x ${account} && ${line}`]
    : [`${line} --profile PROFILE`];
}

const eksUpdate = (to: PoolResize, size: string): string[] =>
  onAws(
    to,
    (cluster) =>
      sh`aws eks update-nodegroup-config --cluster-name ${cluster} --nodegroup-name ${to.pool} --scaling-config ${size}=${to.total}`,
  );

const eksctlScale = (to: PoolResize, flag: string): string[] =>
  onAws(to, (cluster) => sh`eksctl scale nodegroup --cluster ${cluster} --name ${to.pool} ${flag} ${to.total}`);

const eksGroup = (pool: string): string => `eks-${pool}-(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-)?[0-9a-f]+`;

const GKE_POOL = 'cloud.google.com/gke-nodepool';
const GKE_CONTEXT = /^gke_([^_]+)_([^_]+)_([^_]+)$/;

function onGke({ context = '' }: PoolSite, command: (cluster: string) => string): string[] {
  const [, project = 'PROJECT', location = 'LOCATION', cluster = 'CLUSTER_NAME'] = GKE_CONTEXT.exec(context) ?? [];
  return [command(cluster) + sh` --location ${location} --project ${project}`];
}

/** `gke-CLUSTER-POOL-ID-grp`. Long names are cut short in it, as they are in the names of its nodes. */
function gkeGroup(pool: string, { metadata: { name = '' }, context = '' }: PoolSite): string {
  const [ofNode, cluster] = [/^(gke-.+)-[0-9a-f]{8}-\w{4}$/.exec(name)?.[1], GKE_CONTEXT.exec(context)?.[3]];
  return `(${ofNode ? literally(ofNode) : `gke-${cluster ? literally(cluster) : '.+'}-${pool}`})-\\w+-grp`;
}

/** Nodes name their own resource group, by default `MC_GROUP_CLUSTER_REGION`. More underscores leave it open. */
function aksPool(verb: string, to: PoolResize): string {
  const [, group = 'RESOURCE_GROUP', cluster = 'CLUSTER_NAME'] =
    new RegExp(`^MC_([^_]+)_([^_]+)_${literally(regionOf(to) ?? '')}$`).exec(
      label(to, 'kubernetes.azure.com/cluster') ?? '',
    ) ?? [];
  return sh`az aks nodepool ${verb} --subscription SUBSCRIPTION --resource-group ${group} --cluster-name ${cluster} --name ${to.pool}`;
}

/** kOps names a context after its cluster, whose name is a domain. */
function kopsEdit({ pool, context = '' }: PoolResize): string[] {
  const cluster = /^[a-z0-9][a-z0-9-]*(\.[a-z0-9-]+)+$/.test(context) ? context : 'CLUSTER_NAME';
  return [sh`kops edit instancegroup ${pool} --name ${cluster}`, sh`kops update cluster --name ${cluster} --yes`];
}

const DOKS_POOL_ID = 'doks.digitalocean.com/node-pool-id';

/** Another team may have the same names, so the cluster's is given only beside the pool's ID. */
function doksUpdate(to: PoolResize): string {
  const id = label(to, DOKS_POOL_ID);
  const cluster = id && /^do-[a-z]+\d-(\w.*)$/.exec(to.context ?? '')?.[1];
  return sh`doctl kubernetes cluster node-pool update ${cluster ?? 'CLUSTER_NAME'} ${id ?? to.pool}`;
}

function clusterApi(kind: string, note: string): ProviderFacts {
  const call = (to: PoolResize, verb: string[]): string =>
    sh`kubectl --context MANAGEMENT_CONTEXT -n ${annotation(to, ANNOTATION.clusterApiNamespace) ?? 'NAMESPACE'} ${verb} ${kind.toLowerCase()} ${to.pool}`;
  const maximum = 'cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size';
  return {
    group: (pool) => `${kind}/[^/]+/${pool}`,
    resize: (to) => ({ commands: [`${call(to, ['scale'])} --replicas ${to.total}`], note }),
    raiseMaximum: (to) => ({ commands: [`${call(to, ['annotate', '--overwrite'])} ${maximum}=${to.total}`], note }),
  };
}

const UNDER_A_CLASS = "Under a ClusterClass, edit the Cluster's topology instead.";

const hetznerFlag: Recipe = ({ pool, total }) => ({
  note: `In the autoscaler's flag --nodes=MIN:MAX:TYPE:REGION:${pool}, let MAX be at least ${total}.`,
});

const TABLE = {
  karpenter: { labels: ['karpenter.sh/nodepool'], nodesMadeBy: 'Karpenter' },
  fargate: {
    nameFrom: (site) => (label(site, 'eks.amazonaws.com/compute-type') === 'fargate' ? 'fargate' : undefined),
    nodesMadeBy: 'Fargate',
  },
  eksctl: {
    labels: ['alpha.eksctl.io/nodegroup-name'],
    group: (pool) => `${eksGroup(pool)}|eksctl-.+-nodegroup-${pool}-NodeGroup-\\w+`,
    resize: (to) => ({
      commands: eksctlScale(to, '--nodes'),
      note: `If the group's maximum is lower, add --nodes-max ${to.total}.`,
    }),
    raiseMaximum: (to) => ({ commands: eksctlScale(to, '--nodes-max') }),
  },
  eks: {
    labels: ['eks.amazonaws.com/nodegroup'],
    group: eksGroup,
    resize: (to) => ({
      commands: eksUpdate(to, 'desiredSize'),
      note: `If the group's maxSize is lower, use desiredSize=${to.total},maxSize=${to.total}.`,
    }),
    raiseMaximum: (to) => ({ commands: eksUpdate(to, 'maxSize') }),
  },
  autopilot: {
    labels: [GKE_POOL],
    only: ({ metadata: { name = '' } }) => name.startsWith('gk3-'),
    nodesMadeBy: 'GKE Autopilot',
  },
  gke: {
    labels: [GKE_POOL],
    group: gkeGroup,
    isCountedPerZone: true,
    resize: (to) => ({
      commands: onGke(
        to,
        (cluster) => sh`gcloud container clusters resize ${cluster} --node-pool ${to.pool} --num-nodes ${to.perZone}`,
      ),
      note: `--num-nodes counts per zone, so this command adds ${count(to.addedByZones, 'node')} in all.`,
    }),
    raiseMaximum: (to) => ({
      commands: onGke(
        to,
        (cluster) =>
          sh`gcloud container node-pools update ${to.pool} --cluster ${cluster} --enable-autoscaling --max-nodes ${to.perZone}`,
      ),
      note: '--max-nodes counts per zone.',
    }),
  },
  aks: {
    labels: ['kubernetes.azure.com/agentpool', 'agentpool'],
    // The second is a Windows pool's.
    group: (pool) => `aks-${pool}-\\w+-vmss|aks${pool}`,
    resize: (to) => ({ commands: [`${aksPool('scale', to)} --node-count ${to.total}`] }),
    raiseMaximum: (to) => ({
      commands: [
        `${aksPool('update', to)} --update-cluster-autoscaler --min-count ${to.minimum ?? 'MIN_SIZE'} --max-count ${to.total}`,
      ],
    }),
  },
  kops: {
    labels: ['kops.k8s.io/instancegroup'],
    group: (pool) => `${pool}\\..+`,
    resize: (to) => ({ commands: kopsEdit(to), note: `Set minSize, and maxSize if it is lower, to ${to.total}.` }),
    raiseMaximum: (to) => ({ commands: kopsEdit(to), note: `Set maxSize to ${to.total}.` }),
  },
  digitalOcean: {
    labels: ['doks.digitalocean.com/node-pool'],
    group: (pool, site) => literally(label(site, DOKS_POOL_ID) ?? '') || pool,
    resize: (to) => ({ commands: [`${doksUpdate(to)} --count ${to.total}`] }),
    raiseMaximum: (to) => ({
      commands: [`${doksUpdate(to)} --auto-scale --min-nodes ${to.minimum ?? 'MIN_SIZE'} --max-nodes ${to.total}`],
    }),
  },
  hetzner: { labels: ['hcloud/node-group'], resize: hetznerFlag, raiseMaximum: hetznerFlag },
  // Its nodes have Cluster API's marks too, but the NodePool writes its own count over the MachineDeployment's.
  hostedOpenShift: {
    labels: ['hypershift.openshift.io/nodePool'],
    group: (pool) => `MachineDeployment/[^/]+/${pool}`,
    resize: ({ pool, total }) => ({
      commands: [
        sh`oc --context MANAGEMENT_CONTEXT -n NAMESPACE scale nodepool.hypershift.openshift.io ${pool} --replicas ${total}`,
      ],
      note: "Where a service runs the management cluster, as on ROSA, use the service's own tool.",
    }),
    raiseMaximum: ({ total }) => ({
      note: `Set spec.autoScaling.max of its NodePool, on the management cluster, to ${total}.`,
    }),
  },
  openShift: {
    nameFrom: (site) => withoutSuffix(annotation(site, ANNOTATION.openShiftMachine)),
    group: (pool) => `(?:MachineSet/)?[^/]+/${pool}`,
    resize: ({ pool, total, connectionArgs }) => ({
      commands: [
        sh`${['oc', ...connectionArgs]} scale machineset ${pool} --replicas ${total} -n openshift-machine-api`,
      ],
      note: "The name is worked out from the node's Machine.",
    }),
    raiseMaximum: ({ total }) => ({ note: `Set maxReplicas of its MachineAutoscaler to ${total}.` }),
  },
  machinePool: {
    nameFrom: (site) => annotation(site, ANNOTATION.clusterApiOwner),
    only: (site) => annotation(site, ANNOTATION.clusterApiOwnerKind) === 'MachinePool',
    ...clusterApi('MachinePool', UNDER_A_CLASS),
  },
  machineDeployment: {
    nameFrom: (site) => withoutSuffix(annotation(site, ANNOTATION.clusterApiOwner)),
    only: (site) => (annotation(site, ANNOTATION.clusterApiOwnerKind) ?? 'MachineSet') === 'MachineSet',
    ...clusterApi('MachineDeployment', `The name is worked out from the node's MachineSet. ${UNDER_A_CLASS}`),
  },
  // An OCID names one pool in the world.
  oke: {
    nameFrom: (site) => annotation(site, ANNOTATION.okeNodePool),
    resize: ({ pool, total }) => ({ commands: [sh`oci ce node-pool update --node-pool-id ${pool} --size ${total}`] }),
    raiseMaximum: ({ total }) => ({ note: `Set the maximum in the autoscaler's --nodes flag to ${total}.` }),
  },
} satisfies Record<string, ProviderFacts>;

export type Provider = keyof typeof TABLE;

/** Where a node has the marks of several, the first here is whoever sizes its pool. */
export const PROVIDERS: Readonly<Record<Provider, ProviderFacts>> = TABLE;

/** Annotations with which a pod declines a platform that makes a node for each pod. Its nodes have the key as a label. */
export const OPT_OUTS = [
  {
    key: ANNOTATION.computeType,
    value: 'ec2',
    onItsNodes: 'fargate',
    platform: 'Fargate',
    note: "A Fargate profile must select the pod's namespace and labels.",
  },
];
