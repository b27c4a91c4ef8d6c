import { own, unique } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { Container, Pod, PodSpec, SecuritySetting } from '../model/kube/index.js';
import { containersOf } from '../model/pods.js';
import { listOf } from '../model/prose.js';
import type { Snapshot } from '../model/snapshot.js';
import { minorOf } from '../model/versions.js';
import { ANNOTATION, POD_SECURITY_ENFORCE } from '../model/well-known.js';

type Level = 'baseline' | 'restricted';

interface Control {
  field: string;
  /** The values that it may have. A number is the minor release from which those that follow it are allowed too. */
  allows?: readonly (string | number)[] | RegExp;
  /** Every container must have a value that is allowed, or take one from the pod. */
  isRequired?: boolean;
  /** The first and the last minor release that have the control. */
  since?: number;
  until?: number;
  sparesWindows?: boolean;
  sparesUserNamespaces?: boolean;
}

const SPARES_WINDOWS_SINCE = 25;
const SPARES_USER_NAMESPACES_SINCE = 35;

const ipv4 = (...names: string[]): string[] => names.map((name) => `net.ipv4.${name}`);

const SAFE_SYSCTLS = [
  ...['kernel.shm_rmid_forced', ...ipv4('ip_local_port_range', 'ip_unprivileged_port_start')],
  ...ipv4('tcp_syncookies', 'ping_group_range'),
  ...[27, ...ipv4('ip_local_reserved_ports')],
  ...[29, ...ipv4('tcp_keepalive_time', 'tcp_keepalive_intvl', 'tcp_keepalive_probes', 'tcp_fin_timeout')],
  ...[32, ...ipv4('tcp_rmem', 'tcp_wmem')],
  ...[37, ...ipv4('tcp_slow_start_after_idle', 'tcp_notsent_lowat')],
];
const USUAL_CAPABILITIES =
  /^(AUDIT_WRITE|CHOWN|DAC_OVERRIDE|FOWNER|FSETID|KILL|MKNOD|NET_BIND_SERVICE|SET(FCAP|GID|PCAP|UID)|SYS_CHROOT)$/;
const SELINUX_TYPES = ['', 'container_t', 'container_init_t', 'container_kvm_t', 31, 'container_engine_t'];
const PLAIN_VOLUMES = /^(configMap|csi|downwardAPI|emptyDir|ephemeral|image|persistentVolumeClaim|projected|secret)$/;
const CONFINED = ['RuntimeDefault', 'Localhost'];

const SWITCHES = ['hostNetwork', 'hostPID', 'hostIPC', 'privileged', 'windowsOptions.hostProcess'];

const BASELINE: readonly Control[] = [
  ...SWITCHES.map((field) => ({ field, allows: ['false'] })),
  { field: 'hostPort' },
  { field: 'volume type', allows: /^(?!hostPath$)/ },
  { field: 'capabilities.add', allows: USUAL_CAPABILITIES },
  { field: 'sysctls.name', allows: SAFE_SYSCTLS },
  { field: 'procMount', allows: ['Default'], sparesUserNamespaces: true },
  { field: 'seLinuxOptions.type', allows: SELINUX_TYPES },
  { field: 'seLinuxOptions.user', allows: [''] },
  { field: 'seLinuxOptions.role', allows: [''] },
  { field: 'appArmorProfile.type', allows: CONFINED },
  { field: 'apparmor annotation', allows: /^(runtime\/default|localhost\/.*|)$/ },
  { field: 'seccomp annotation', allows: /^(?!unconfined$)/, until: 18 },
  { field: 'seccompProfile.type', allows: CONFINED, since: 19 },
  { field: 'host', since: 34 },
];

const RESTRICTED: readonly Control[] = [
  ...BASELINE,
  { field: 'volume type', allows: PLAIN_VOLUMES },
  { field: 'procMount', allows: ['Default'] },
  { field: 'runAsUser', allows: /^(?!0$)/, since: 23, sparesUserNamespaces: true },
  { field: 'runAsNonRoot', allows: ['true'], isRequired: true, sparesUserNamespaces: true },
  { field: 'allowPrivilegeEscalation', allows: ['false'], isRequired: true, since: 8, sparesWindows: true },
  { field: 'seccompProfile.type', allows: CONFINED, isRequired: true, since: 19, sparesWindows: true },
  { field: 'capabilities.add', allows: ['NET_BIND_SERVICE'], since: 22, sparesWindows: true },
  { field: 'capabilities.drop', allows: ['ALL'], isRequired: true, since: 22, sparesWindows: true },
];

/** Those that were noted, and those that the model holds and an edit may change. */
const settingsOf = (spec: PodSpec): SecuritySetting[] => [
  ...(spec.securitySettings ?? []),
  ...(spec.hostNetwork ? [{ field: 'hostNetwork', value: 'true' }] : []),
  ...(spec.volumes ?? [])
    .flatMap((volume) => Object.keys(volume).filter((key) => key !== 'name'))
    .map((value) => ({ field: 'volume type', value })),
  ...containersOf(spec).flatMap(({ name: container, ports = [] }) =>
    ports.flatMap(({ hostPort }) => (hostPort ? { container, field: 'hostPort', value: String(hostPort) } : [])),
  ),
];

function isAllowed(value: string, { allows = [] }: Control, minor: number): boolean {
  if (allows instanceof RegExp) return allows.test(value);
  const position = allows.indexOf(value);
  return position >= 0 && allows.slice(0, position).every((since) => typeof since === 'string' || since <= minor);
}

/** What the level forbids in the spec. With `onlySet`, a field that is left out is no violation. */
export function podSecurityViolations(spec: PodSpec, level: Level, minor: number, onlySet: boolean): string[] {
  const settings = settingsOf(spec);
  const isWindows = settings.some(({ field, value }) => field === 'os.name' && value === 'windows');
  const applies = ({ since = 0, until = Infinity, ...control }: Control): boolean =>
    minor >= since &&
    minor <= until &&
    !(control.sparesWindows && isWindows && minor >= SPARES_WINDOWS_SINCE) &&
    !(control.sparesUserNamespaces && spec.hostUsers === false && minor >= SPARES_USER_NAMESPACES_SINCE);
  const violations = (level === 'restricted' ? RESTRICTED : BASELINE).filter(applies).flatMap((control) => {
    const { field, allows } = control;
    const written = settings.filter((setting) => setting.field === field);
    const isGood = ({ value }: SecuritySetting): boolean => isAllowed(value, control, minor);
    // To drop other capabilities besides is no fault.
    const counted = field === 'capabilities.drop' ? written.filter(isGood) : written;
    const forbidden = counted.filter((setting) => !isGood(setting));
    const isSetFor = ({ name }: Container): boolean => counted.some(({ container = name }) => container === name);
    const lacking = control.isRequired && !onlySet ? containersOf(spec).filter((one) => !isSetFor(one)) : [];
    return [
      ...forbidden.map(({ container, value }) => `${field} ${value}${container ? ` in container ${container}` : ''}`),
      ...lacking.map(({ name }) => `container ${name} without ${field} ${Array.isArray(allows) ? allows[0] : ''}`),
    ];
  });
  return unique(violations);
}

/** The level that the pod's namespace enforces, unless it allows everything. */
export function enforcedOn(pod: Pod, snapshot: Snapshot): Level | undefined {
  const level = own(snapshot.get('Namespace', namespaceOf(pod))?.metadata.labels, POD_SECURITY_ENFORCE);
  return level === 'baseline' || level === 'restricted' ? level : undefined;
}

export function podSecurityRefusal(pod: Pod, snapshot: Snapshot): string | undefined {
  const level = enforcedOn(pod, snapshot);
  if (!level) return undefined;
  const { labels, annotations } = snapshot.get('Namespace', namespaceOf(pod))?.metadata ?? {};
  const pinned = /^v1\.(\d+)$/.exec(own(labels, `${POD_SECURITY_ENFORCE}-version`) ?? '')?.[1];
  const minor = Math.min(Number(pinned ?? Infinity), minorOf(snapshot.facts.serverVersion));
  // OpenShift fills in what a pod leaves out before Pod Security sees it.
  const onlySet = !pod.spec.securitySettings || own(annotations, ANNOTATION.projectUserIds) !== undefined;
  const violations = podSecurityViolations(pod.spec, level, minor, onlySet);
  if (violations.length === 0) return undefined;
  return `namespace ${namespaceOf(pod)} enforces the Pod Security level ${level}, which forbids ${listOf(violations, 4)}`;
}

/** Whether OpenShift admits the pod only under a SecurityContextConstraint that must be granted to its account. */
export function needsConstraint(pod: Pod, snapshot: Snapshot): boolean {
  const range = own(snapshot.get('Namespace', namespaceOf(pod))?.metadata.annotations, ANNOTATION.projectUserIds);
  if (range === undefined) return false;
  const [first = 0, size = 0] = range.split('/').map(Number);
  const isOtherUser = ({ field, value }: SecuritySetting): boolean =>
    field === 'runAsUser' && (Number(value) < first || Number(value) >= first + size);
  const minor = minorOf(snapshot.facts.serverVersion);
  return (
    settingsOf(pod.spec).some(isOtherUser) || podSecurityViolations(pod.spec, 'restricted', minor, true).length > 0
  );
}
