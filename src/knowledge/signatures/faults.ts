// What any component may say, in an event, a status or a log, and what to do about it. Such words are quoted with or
// without a row. A row without `waitHelps` is for a fault that does not pass by itself.
import { interpret, type Signatures } from './match.js';

type FaultRows = Signatures<'Fault', 'vague' | 'broad'>['rows'];

const NETWORK: FaultRows = [
  {
    pattern: /pod ?cidr not (assigned|available)|required IPv[46] PodCIDR|no PodCIDR/i,
    remedy: 'have the controller manager give each node a pod CIDR',
    notes: [
      "It needs --allocate-node-cidrs=true and a --cluster-cidr that is the network plugin's range, and large enough for every node. kubeadm sets both from --pod-network-cidr.",
    ],
    look: 'get nodes -o custom-columns=NAME:.metadata.name,CIDR:.spec.podCIDR',
  },
  {
    pattern: /subnet .{0,60}doesn't contain .{0,40}PodCIDR/i,
    remedy: "set the network plugin's range to the cluster's pod CIDR, and restart its pods",
  },
  {
    pattern: /br_netfilter|bridge-nf-call-ip/,
    remedy: 'load the kernel module br_netfilter on {node}, and list it in /etc/modules-load.d',
  },
  {
    pattern: /already has an IP address different from/,
    remedy: 'delete the stale bridge that the error names on {node} (ip link delete), or reboot that node',
  },
  {
    pattern: /failed to find plugin .{0,60} in path/,
    remedy:
      'install the CNI program that the error names in that folder on {node}, or remove the configuration in /etc/cni/net.d that asks for it',
  },
  {
    pattern:
      /InsufficientFreeAddresses|InsufficientCidrBlocks|SubnetIsFull|IP_SPACE_EXHAUSTED|no (more )?(free |available )?IP(s| addresses|\/Prefix)|range is full|not have enough free addresses/i,
    waitHelps: null,
    remedy: 'free or add addresses in the subnet or pod range that the node draws from',
  },
  {
    pattern: /cni (plugin not |config un)initialized|no CNI configuration file|no networks found in \S*\/cni\/net\.d/i,
    kind: 'vague',
    waitHelps: null,
    remedy: 'install a network plugin (CNI), or get the one that is installed to run on {node}',
    look: 'get daemonsets --all-namespaces',
  },
];

const STORAGE: FaultRows = [
  {
    pattern: /mount\.<type> helper|mount\.(nfs4?|cifs|glusterfs|ceph)\W.{0,30}not found|unknown filesystem type/,
    remedy: "install the file system's client on {node}",
    notes: [
      'The NFS client is the package nfs-common on Debian and Ubuntu, and nfs-utils elsewhere. For SMB it is cifs-utils.',
    ],
  },
  {
    pattern:
      /iscsiadm.{0,80}(not found|no such file)|(open-iscsi|iscsid).{0,60}(not |install)|connect to iSCSI daemon/i,
    remedy: 'install open-iscsi (or iscsi-initiator-utils) on the nodes, and start iscsid',
  },
  {
    pattern: /access denied by server|mount error\(13\)/,
    remedy: "let {node} in on the file server: check the export's allowed clients, or the share's credentials",
  },
  {
    pattern: /reason given by server: No such file|mount\.nfs.{0,120}No such file/,
    remedy: "create and export that path on the file server, or correct the volume's path",
  },
  {
    pattern: /mount\.nfs4?: (Connection (timed out|refused)|No route)/,
    remedy: 'open the way from {node} to the file server on port 2049, and check that the server runs',
  },
  {
    pattern: /volume attachment is being deleted/,
    kind: 'broad',
    waitHelps: null,
    remedy: "get the volume's earlier detach to finish: its VolumeAttachment says why it has not",
    look: 'get volumeattachments -o custom-columns=VOLUME:.spec.source.persistentVolumeName,NODE:.spec.nodeName,ERROR:.status.detachError.message',
  },
  {
    pattern: /applyFSGroup failed.*no such file/,
    remedy:
      "check that the driver is set up with the kubelet's real folder on {node}: its mount is not where the kubelet looks",
  },
  {
    pattern: /already mounted or mount point busy|apparently in use by the system/,
    remedy: 'find what holds the device on {node}; if it is multipathd, blacklist the device in /etc/multipath.conf',
  },
  {
    pattern: /UNEXPECTED INCONSISTENCY|'fsck' found errors|structure needs cleaning/i,
    remedy: 'take a snapshot of the volume, then repair its file system with fsck on {node}',
  },
  {
    pattern: /OSD count \d+ <|pgs? (undersized|inactive)/,
    remedy:
      "add OSDs until there are as many as the pools have replicas, on as many hosts, or lower the pools' replicated.size",
  },
  {
    pattern:
      /replica ?scheduling ?fail|out of space|insufficient storage|disks are unavailable|(not enough|insufficient) free (space|extents)/i,
    remedy: 'add or free disk space on the storage nodes, or ask for a smaller volume or fewer replicas',
  },
  {
    pattern: /volume group .{0,60}not found|no such pool|pool .{0,60}(not found|does not exist)/i,
    remedy: "create the pool or volume group that the error names, or correct the class's parameters",
  },
];

const DEVICES: FaultRows = [
  {
    pattern: /CUDA driver version is insufficient|unsatisfied condition: cuda/,
    remedy: 'upgrade the GPU driver on {node}, or use an image that is built for an older CUDA',
  },
  {
    pattern: /driver\/library version mismatch/i,
    remedy: 'reboot {node}, so that its kernel loads the GPU driver that is installed',
  },
  {
    pattern:
      /(load|initialize) NVML|libnvidia-ml\.so|Incompatible (platform|strategy) detected|NVIDIA Container Toolkit/i,
    remedy: 'install the GPU driver and container toolkit on {node}, and run the plugin with the nvidia runtime',
    notes: ["Make it the runtime's default, or give the plugin's pods its runtimeClassName."],
  },
  {
    pattern: /no (\w+ )?devices ((were )?found|in )/i,
    remedy: "check that {node} has the device and its driver, and that the plugin's configuration selects it",
  },
];

const QUOTAS_AND_CLOUDS: FaultRows = [
  {
    pattern: /queue .{0,40}(quota insufficient|overused)/i,
    waitHelps: null,
    remedy: "raise the queue's capability or share, or wait for its other jobs to end",
  },
  { pattern: /RequestLimitExceeded|rate ?limit|throttl|TooManyRequests/i, kind: 'vague', waitHelps: null },
  { pattern: /exceeded quota: /, remedy: 'raise the ResourceQuota that the error names, or free some of it' },
  {
    pattern:
      /quota.{0,80}(exceed|reached)|(exceed|insufficient|out of).{0,80}quota|(Vcpu|Instance|Volume|Address)LimitExceeded|MaxSpotInstanceCount/i,
    kind: 'broad',
    remedy: "raise the cloud account's quota, or free some of it",
    notes: ["The cloud's console shows which quota is used up in that region."],
  },
  {
    pattern:
      /RESOURCE_POOL_EXHAUSTED|out of resources|Insufficient(Instance)?Capacity|(Zonal)?AllocationFailed|SkuNotAvailable|stockout/i,
    kind: 'broad',
    waitHelps: null,
    remedy: 'allow other machine types or zones: the cloud has none of these to give now',
  },
  {
    pattern:
      /AssumeRoleWithWebIdentity|no EC2 IMDS role|NoCredentialProviders|failed to (refresh cached|retrieve) credentials|could not find default credentials|get identity: get credentials/i,
    remedy: 'give {component} a cloud identity that works',
    notes: [
      "Check the role on its ServiceAccount, and that the role's trust policy names that account. Then restart its pods.",
    ],
  },
  {
    pattern: /not authorized to perform:? (?<action>[\w-]+:\w+)/,
    remedy: 'allow {action} in the cloud role of {component}',
  },
  {
    pattern:
      /(Subnet|SecurityGroup|AMI)(Selector did not match|sNotFound|NotFound)|no (subnets|security groups) (found|exist|matched)/i,
    remedy: 'tag the subnets, security groups or images that the node class selects, or correct its selector terms',
  },
];

const ANY_PROGRAM: FaultRows = [
  {
    pattern: /selfLink was empty|could not find the requested resource|no matches for kind/,
    remedy: 'upgrade {component} to a release that suits this version of Kubernetes, with its CRDs',
    notes: ['It relies on an API or a field that this cluster does not serve.'],
  },
  {
    pattern: /cannot (?<verb>get|list|watch|create|update|patch|delete) resource/,
    remedy: 'grant the ServiceAccount of {component} the right to {verb} the resource that the error names',
    notes: ['Its role is often older than its image: apply the RBAC manifests of the release that runs.'],
  },
  { pattern: /exec format error/, remedy: 'give {component} an image that is built for the architecture of {node}' },
  {
    pattern: /too many open files|inotify.{0,40}(limit|no space)/i,
    remedy: 'raise fs.inotify.max_user_instances and max_user_watches, or the limit of open files, on {node}',
  },
  {
    pattern: /module [\w-]+ not found(?!:)|modprobe.{0,60}(fail|error)/i,
    remedy: 'install and load the kernel module that the error names on {node}',
  },
  {
    pattern: /No chain\/target\/match by that name|unable to initialize table|Table does not exist/,
    remedy: 'load the iptables modules that the rule needs (such as iptable_nat and xt_REDIRECT) on {node}',
  },
  {
    pattern: /read init-p: connection reset|init was OOM-killed/,
    remedy: "raise the pod's memory limits: the runtime's first process was killed, as it is when they are too low",
  },
  { pattern: /OOMKilled/, remedy: 'raise the memory limit of {component}' },
  {
    pattern: /waiting for (\w+ )?migrations|unapplied migrations/i,
    waitHelps: null,
    remedy:
      'run the migration that it waits for; if that is a Helm hook, run it as a plain Job, or deploy without --wait',
    notes: [
      'With --wait or --atomic, and under Argo CD or Flux, a post-install hook starts only once this pod is ready.',
    ],
  },
  {
    pattern: /dial tcp [\d.]+\.1:443: (i\/o timeout|connect: )/,
    waitHelps: null,
    remedy: "let {component} reach the API server's Service: check kube-proxy and the firewall on its node",
  },
];

/** Words that many faults have in common. */
const COMMON_ERRORS: FaultRows = [
  {
    pattern: /x509: |certificate (has expired|verify failed)/,
    remedy: 'renew the certificate that the error is about, or have {component} trust its CA',
  },
  { pattern: /no space left on device/i, remedy: 'free or enlarge the disk that the error names' },
  {
    pattern: /(executable file|command) not found/,
    remedy: 'install the program that the error names where {component} runs, or correct the command',
  },
  {
    pattern:
      /unauthori[sz]ed|not authori[sz]ed|access ?denied|auth(entication|orization) ?fail|invalid (credentials|token|password|api key)/i,
    remedy: 'mend the credentials or the role of {component}',
  },
  {
    pattern: /read-only file system/i,
    remedy: 'make the mount or export under that path writable, or have {component} write elsewhere',
  },
  {
    pattern: /permission denied(?! (for|to) )|operation not permitted/i,
    remedy: "give {component} access to what the error names: check its securityContext, and the path's owner and mode",
  },
  {
    pattern:
      /no such host|bad address|can't resolve|NXDOMAIN|(could not|failed to) (resolve|translate) (host|server)|Name or service not known/i,
    waitHelps: null,
    remedy: 'correct the host name in the error or create what it names; if it is right, check DNS',
  },
  {
    pattern: /connection refused|no route to host|network is unreachable|i\/o timeout/i,
    waitHelps: null,
    remedy: 'bring up what listens at the address in the error, or open the way to it',
  },
];

const BROAD = COMMON_ERRORS.map((row) => ({ ...row, kind: 'broad' as const }));

const SLOW =
  /deadline ?exceeded|timed out|timeout|in progress|operation .{0,160}(already exists|pending)|not (yet )?ready|try again|object has been modified/i;
const ECHOES: FaultRows = [{ pattern: SLOW, kind: 'vague', waitHelps: null }];

/** A `vague` message is mostly the echo of another fault. A `broad` row yields to a table that knows who spoke. */
export const FAULTS: Signatures<'Fault', 'vague' | 'broad'> = {
  rows: [...NETWORK, ...STORAGE, ...DEVICES, ...QUOTAS_AND_CLOUDS, ...ANY_PROGRAM, ...BROAD, ...ECHOES],
  otherwise: { code: 'Fault', meaning: '' },
};

/** How precisely the message names a fault. Undefined if no row knows it. */
export function faultKindOf(message: string): 'specific' | 'broad' | 'vague' | undefined {
  const { isKnown, kind = 'specific' } = interpret(FAULTS, message);
  return isKnown ? kind : undefined;
}
