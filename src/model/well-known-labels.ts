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

export const POD_SECURITY_ENFORCE = 'pod-security.kubernetes.io/enforce';
