export const HOSTNAME = 'kubernetes.io/hostname';
export const ZONE = 'topology.kubernetes.io/zone';
export const REGION = 'topology.kubernetes.io/region';
export const BETA_ZONE = 'failure-domain.beta.kubernetes.io/zone';
export const BETA_REGION = 'failure-domain.beta.kubernetes.io/region';
export const OS = 'kubernetes.io/os';
export const ARCH = 'kubernetes.io/arch';

/** A retired key and the one that took its place. */
const RENAMED: readonly (readonly [string, string])[] = [
  ['beta.kubernetes.io/os', OS],
  ['beta.kubernetes.io/arch', ARCH],
  ['beta.kubernetes.io/instance-type', 'node.kubernetes.io/instance-type'],
  [BETA_ZONE, ZONE],
  [BETA_REGION, REGION],
  ['node-role.kubernetes.io/master', 'node-role.kubernetes.io/control-plane'],
];

/** The other name, older or newer, of a well-known label or taint key. */
export const otherNameOf = (key: string): string | undefined =>
  RENAMED.find((pair) => pair.includes(key))?.find((name) => name !== key);

export const isRetiredKey = (key: string): boolean => RENAMED.some(([retired]) => retired === key);

export const isZoneKey = (key: string): boolean => /(^|[/._-])zone$/i.test(key);

const POOL_KEYS = new Set([
  'cloud.google.com/gke-nodepool',
  'eks.amazonaws.com/nodegroup',
  'alpha.eksctl.io/nodegroup-name',
  'karpenter.sh/nodepool',
  'kubernetes.azure.com/agentpool',
  'agentpool',
  'doks.digitalocean.com/node-pool',
  'kops.k8s.io/instancegroup',
]);

/** Whether a cloud names its node pools with this label. */
export const isPoolKey = (key: string): boolean => POOL_KEYS.has(key);

/** Prefixes under which Kubernetes, a cloud or a hardware agent reports what a node is. */
const REPORTING_DOMAINS =
  /(^|\.)(kubernetes\.io|k8s\.io|k8s\.aws|amazonaws\.com|aws\.com|eksctl\.io|google\.com|gke\.io|azure\.com|karpenter\.sh|digitalocean\.com|linode\.com|hetzner\.cloud|oraclecloud\.com|scaleway\.com|alibabacloud\.com|openshift\.io|nvidia\.com|amd\.com|intel\.com)$/;

/** Whether a label states a fact about the machine, which no fix may make up. Drivers' topology keys do too. */
export function statesAFact(key: string): boolean {
  const domain = key.includes('/') ? key.slice(0, key.indexOf('/')) : '';
  return (
    isPoolKey(key) ||
    REPORTING_DOMAINS.test(domain) ||
    /(^|\.)(topology|csi)\./.test(domain) ||
    /(^|[/._-])(zone|region|rack|datacenter|arch|os|hostname|nodename|instance-?type)$/i.test(key)
  );
}

export const POD_SECURITY_ENFORCE = 'pod-security.kubernetes.io/enforce';
