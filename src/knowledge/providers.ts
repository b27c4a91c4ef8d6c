// How each provider marks, names and grows a node pool. The commands are from the makers' documentation, and were not run.
import { join, quote } from 'shlex';
import { ANNOTATION } from '../model/annotations.js';
import { own } from '../model/collections.js';
import type { Node } from '../model/kube/index.js';
import { count } from '../model/prose.js';
import { BETA_REGION, REGION } from '../model/well-known-labels.js';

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

/** The pattern that matches just this text. */
export const literally = (text: string): string => text.replace(/[^\w-]/g, '\\$&');

const label = ({ metadata }: PoolSite, key: string): string | undefined => own(metadata.labels, key);
const annotation = ({ metadata }: PoolSite, key: string): string | undefined => own(metadata.annotations, key);
const regionOf = (site: PoolSite): string | undefined => label(site, REGION) ?? label(site, BETA_REGION);

/** A Machine or a MachineSet is named after what is scaled, with a random suffix. */
const withoutSuffix = (name: string | undefined): string | undefined => name?.replace(/^.*\/|-[^-]*$/g, '');

/** What a site tells of the placeholders in a tool's commands. */
type Known = Record<string, string | undefined>;

/** A value stays one word whatever it holds, and a list gives a word an item. */
const asWords = (value: string | number | readonly string[]): string =>
  typeof value === 'object' ? join([...value]) : quote(String(value));

/** Commands, one a line, and the note may name any field of the resize, as in `{pool}`. */
function recipe(lines: string, note?: string, knownAt?: (site: PoolResize) => Known): Recipe {
  return (to) => {
    const { pool, total, perZone, minimum = 'MIN_SIZE', connectionArgs } = to;
    const [oc, added] = [['oc', ...connectionArgs], count(to.addedByZones, 'node')];
    const values = { pool, total, perZone, minimum, oc, added, ...knownAt?.(to) };
    const fill = (text: string, spell: typeof asWords): string =>
      text.replace(/\{(\w+)\}|[A-Z_]+/g, (word, field?: string) => spell(own(values, field ?? word) ?? word));
    return {
      commands: lines ? lines.split('\n').map((line) => fill(line, asWords)) : [],
      note: note && fill(note, String),
    };
  };
}

const byHand = (note: string): Recipe => recipe('', note);

/** No flag picks an AWS account, so the command first checks the one in use, or else asks for a profile. */
function onAws(command: string, note?: string): Recipe {
  return (to) => {
    const [, region, account, cluster] = /^arn:aws[\w-]*:eks:([^:]+):(\d+):cluster\/(.+)$/.exec(to.context ?? '') ?? [];
    const byEksctl = /@([^.]+)\.([^.]+)\.eksctl\.io$/.exec(to.context ?? '');
    const line = account
      ? `aws sts get-caller-identity --query Account --output text | grep -x ${account} && ${command} --region REGION`
      : `${command} --region REGION --profile PROFILE`;
    return recipe(line, note, () => ({
      CLUSTER_NAME: label(to, 'alpha.eksctl.io/cluster-name') ?? cluster ?? byEksctl?.[1],
      REGION: regionOf(to) ?? region ?? byEksctl?.[2],
    }))(to);
  };
}

const EKSCTL_SCALE = 'eksctl scale nodegroup --cluster CLUSTER_NAME --name {pool}';
const EKS_UPDATE =
  'aws eks update-nodegroup-config --cluster-name CLUSTER_NAME --nodegroup-name {pool} --scaling-config';
const eksGroup = (pool: string): string => `eks-${pool}-(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-)?[0-9a-f]+`;

const GKE_POOL = 'cloud.google.com/gke-nodepool';
const gkeNames = ({ context = '' }: PoolSite): Known =>
  /^gke_(?<PROJECT>[^_]+)_(?<LOCATION>[^_]+)_(?<CLUSTER_NAME>[^_]+)$/.exec(context)?.groups ?? {};
const onGke = (command: string, note: string): Recipe =>
  recipe(`gcloud container ${command} --location LOCATION --project PROJECT`, note, gkeNames);

/** `gke-CLUSTER-POOL-ID-grp`. Long names are cut short in it, as they are in the names of its nodes. */
function gkeGroup(pool: string, site: PoolSite): string {
  const ofNode = /^(gke-.+)-[0-9a-f]{8}-\w{4}$/.exec(site.metadata.name ?? '')?.[1];
  const cluster = gkeNames(site).CLUSTER_NAME;
  return `(${ofNode ? literally(ofNode) : `gke-${cluster ? literally(cluster) : '.+'}-${pool}`})-\\w+-grp`;
}

/** Nodes name their own resource group, by default `MC_GROUP_CLUSTER_REGION`. More underscores leave it open. */
function aksNames(site: PoolSite): Known {
  const pattern = new RegExp(`^MC_(?<RESOURCE_GROUP>[^_]+)_(?<CLUSTER_NAME>[^_]+)_${literally(regionOf(site) ?? '')}$`);
  return pattern.exec(label(site, 'kubernetes.azure.com/cluster') ?? '')?.groups ?? {};
}

function onAks(verb: string, flags: string): Recipe {
  const pool = '--subscription SUBSCRIPTION --resource-group RESOURCE_GROUP --cluster-name CLUSTER_NAME --name {pool}';
  return recipe(`az aks nodepool ${verb} ${pool} ${flags}`, undefined, aksNames);
}

const KOPS_EDIT = 'kops edit instancegroup {pool} --name CLUSTER_NAME\nkops update cluster --name CLUSTER_NAME --yes';
/** kOps names a context after its cluster, whose name is a domain. */
const kopsNames = ({ context = '' }: PoolSite): Known =>
  /^(?<CLUSTER_NAME>[a-z0-9][a-z0-9-]*(\.[a-z0-9-]+)+)$/.exec(context)?.groups ?? {};

const DOKS_POOL_ID = 'doks.digitalocean.com/node-pool-id';

/** Another team may have the same names, so the cluster's is given only beside the pool's ID. */
const onDoks = (flags: string): Recipe =>
  recipe(`doctl kubernetes cluster node-pool update CLUSTER_NAME {pool} ${flags}`, undefined, (to) => {
    const id = label(to, DOKS_POOL_ID);
    return id ? { pool: id, CLUSTER_NAME: /^do-[a-z]+\d-(\w.*)$/.exec(to.context ?? '')?.[1] } : {};
  });

function clusterApi(kind: string, note: string): ProviderFacts {
  const names = (site: PoolSite): Known => ({ NAMESPACE: annotation(site, ANNOTATION.clusterApiNamespace) });
  const [kubectl, pool] = ['kubectl --context MANAGEMENT_CONTEXT -n NAMESPACE', `${kind.toLowerCase()} {pool}`];
  const maximum = 'cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size';
  return {
    group: (name) => `${kind}/[^/]+/${name}`,
    resize: recipe(`${kubectl} scale ${pool} --replicas {total}`, note, names),
    raiseMaximum: recipe(`${kubectl} annotate --overwrite ${pool} ${maximum}={total}`, note, names),
  };
}

const UNDER_A_CLASS = "Under a ClusterClass, edit the Cluster's topology instead.";
const HETZNER_FLAG = byHand(
  "In the autoscaler's flag --nodes=MIN:MAX:TYPE:REGION:{pool}, let MAX be at least {total}.",
);

const TABLE = {
  karpenter: { labels: ['karpenter.sh/nodepool'], nodesMadeBy: 'Karpenter' },
  fargate: {
    nameFrom: (site) => (label(site, 'eks.amazonaws.com/compute-type') === 'fargate' ? 'fargate' : undefined),
    nodesMadeBy: 'Fargate',
  },
  eksctl: {
    labels: ['alpha.eksctl.io/nodegroup-name'],
    group: (pool) => `${eksGroup(pool)}|eksctl-.+-nodegroup-${pool}-NodeGroup-\\w+`,
    resize: onAws(`${EKSCTL_SCALE} --nodes {total}`, "If the group's maximum is lower, add --nodes-max {total}."),
    raiseMaximum: onAws(`${EKSCTL_SCALE} --nodes-max {total}`),
  },
  eks: {
    labels: ['eks.amazonaws.com/nodegroup'],
    group: eksGroup,
    resize: onAws(
      `${EKS_UPDATE} desiredSize={total}`,
      "If the group's maxSize is lower, add ,maxSize={total} to desiredSize.",
    ),
    raiseMaximum: onAws(`${EKS_UPDATE} maxSize={total}`),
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
    resize: onGke(
      'clusters resize CLUSTER_NAME --node-pool {pool} --num-nodes {perZone}',
      'That count is per zone, so the pool grows by {added}.',
    ),
    raiseMaximum: onGke(
      'node-pools update {pool} --cluster CLUSTER_NAME --enable-autoscaling --max-nodes {perZone}',
      'That count is per zone.',
    ),
  },
  aks: {
    labels: ['kubernetes.azure.com/agentpool', 'agentpool'],
    // The second is a Windows pool's.
    group: (pool) => `aks-${pool}-\\w+-vmss|aks${pool}`,
    resize: onAks('scale', '--node-count {total}'),
    raiseMaximum: onAks('update', '--update-cluster-autoscaler --min-count {minimum} --max-count {total}'),
  },
  kops: {
    labels: ['kops.k8s.io/instancegroup'],
    group: (pool) => `${pool}\\..+`,
    resize: recipe(KOPS_EDIT, 'Set minSize, and maxSize if it is lower, to {total}.', kopsNames),
    raiseMaximum: recipe(KOPS_EDIT, 'Set maxSize to {total}.', kopsNames),
  },
  digitalOcean: {
    labels: ['doks.digitalocean.com/node-pool'],
    group: (pool, site) => literally(label(site, DOKS_POOL_ID) ?? '') || pool,
    resize: onDoks('--count {total}'),
    raiseMaximum: onDoks('--auto-scale --min-nodes {minimum} --max-nodes {total}'),
  },
  hetzner: { labels: ['hcloud/node-group'], resize: HETZNER_FLAG, raiseMaximum: HETZNER_FLAG },
  // Its nodes have Cluster API's marks too, but the NodePool writes its own count over the MachineDeployment's.
  hostedOpenShift: {
    labels: ['hypershift.openshift.io/nodePool'],
    group: (pool) => `MachineDeployment/[^/]+/${pool}`,
    resize: recipe(
      'oc --context MANAGEMENT_CONTEXT -n NAMESPACE scale nodepool.hypershift.openshift.io {pool} --replicas {total}',
      "Where a service runs the management cluster, as on ROSA, use the service's own tool.",
    ),
    raiseMaximum: byHand('Set spec.autoScaling.max of its NodePool, on the management cluster, to {total}.'),
  },
  openShift: {
    nameFrom: (site) => withoutSuffix(annotation(site, ANNOTATION.openShiftMachine)),
    group: (pool) => `(?:MachineSet/)?[^/]+/${pool}`,
    resize: recipe(
      '{oc} scale machineset {pool} --replicas {total} -n openshift-machine-api',
      "The name is worked out from the node's Machine.",
    ),
    raiseMaximum: byHand('Set maxReplicas of its MachineAutoscaler to {total}.'),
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
    resize: recipe('oci ce node-pool update --node-pool-id {pool} --size {total}'),
    raiseMaximum: byHand("Set the maximum in the autoscaler's --nodes flag to {total}."),
  },
} satisfies Record<string, ProviderFacts>;

export type Provider = keyof typeof TABLE;

/** Where a node has the marks of several, the first here is whoever sizes its pool. */
export const PROVIDERS: Readonly<Record<Provider, ProviderFacts>> = TABLE;
