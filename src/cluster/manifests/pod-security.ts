// What the Pod Security Standards forbid, in the fields of a manifest that are dropped once it is read.
import { valueAt } from '../../model/kube/values.js';
import type { PodSecurityViolations } from '../../model/release.js';
import type { RawObject } from '../files/walk.js';

interface SecurityContext {
  privileged?: boolean;
  allowPrivilegeEscalation?: boolean;
  runAsNonRoot?: boolean;
  runAsUser?: number;
  seccompProfile?: { type?: string };
  capabilities?: { add?: string[]; drop?: string[] };
}

interface SecuredContainer {
  name: string;
  securityContext?: SecurityContext;
}

interface SecuredPodSpec {
  hostPID?: boolean;
  hostIPC?: boolean;
  hostUsers?: boolean;
  os?: { name?: string };
  securityContext?: SecurityContext;
  containers?: SecuredContainer[];
  initContainers?: SecuredContainer[];
}

const BASELINE_CAPABILITY =
  /^(AUDIT_WRITE|CHOWN|DAC_OVERRIDE|FOWNER|FSETID|KILL|MKNOD|NET_BIND_SERVICE|SET(FCAP|GID|PCAP|UID)|SYS_CHROOT)$/;

const SPEC_PATHS = [['spec', 'jobTemplate', 'spec', 'template', 'spec'], ['spec', 'template', 'spec'], ['spec']];

function* beyondBaseline(pod: SecuredPodSpec, { name, securityContext: own }: SecuredContainer): Generator<string> {
  if (pod.hostPID) yield 'hostPID';
  if (pod.hostIPC) yield 'hostIPC';
  if (own?.privileged) yield `privileged in container ${name}`;
  if ([own, pod.securityContext].some((context) => context?.seccompProfile?.type === 'Unconfined'))
    yield 'an Unconfined seccompProfile';
  for (const capability of own?.capabilities?.add ?? [])
    if (!BASELINE_CAPABILITY.test(capability)) yield `the capability ${capability} in container ${name}`;
}

function* beyondRestricted(pod: SecuredPodSpec, { name, securityContext: own }: SecuredContainer): Generator<string> {
  const { runAsNonRoot, runAsUser, seccompProfile } = { ...pod.securityContext, ...own };
  const { add = [], drop = [] } = own?.capabilities ?? {};
  if (pod.hostUsers !== false && (!runAsNonRoot || runAsUser === 0)) yield `container ${name} without runAsNonRoot`;
  if (pod.os?.name === 'windows') return;
  if (own?.allowPrivilegeEscalation !== false) yield `container ${name} without allowPrivilegeEscalation: false`;
  if (!seccompProfile?.type) yield `container ${name} without a seccompProfile`;
  if (!drop.includes('ALL') || add.some((capability) => capability !== 'NET_BIND_SERVICE'))
    yield `container ${name} with capabilities that are not dropped`;
}

/** For a pod or a workload that has passed its schema. */
export function podSecurityViolations(object: RawObject): PodSecurityViolations {
  const pod = (SPEC_PATHS.map((path) => valueAt(object, ...path)).find(Boolean) ?? {}) as SecuredPodSpec;
  const containers = [...(pod.initContainers ?? []), ...(pod.containers ?? [])];
  const baseline = containers.flatMap((container) => [...beyondBaseline(pod, container)]);
  return { baseline, restricted: [...baseline, ...containers.flatMap((one) => [...beyondRestricted(pod, one)])] };
}
