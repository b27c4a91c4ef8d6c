// Pods that are to make a volume, or to set up a node, and are Pending themselves.
import { groupBy, memoize, sortBy } from '../../model/collections.js';
import { qualifiedName } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { isPending, isReady, isTerminating } from '../../model/pods.js';
import { podsIn, type Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import { isBound } from '../../model/storage.js';
import { chainsOf, provisionerOf, type Chain } from '../storage/chain.js';
import type { Supplier } from '../traits.js';

const MAKES_VOLUMES = /provisioner|csi.*controller/;
const INSTALLS_RUNTIME = /container-toolkit|kata-deploy|gvisor|runtime-installer/;
/** Parts of a provisioner's name that do not tell one from another. */
const COMMON_PARTS = new Set(
  'csi com io org net k8s sigs kubernetes storage cluster local driver provisioner'.split(' '),
);

const wordsOf = ({ metadata, spec }: Pod): string =>
  [metadata.name, ...spec.containers.map(({ name }) => name)].join(' ');

const isStuck = (pod: Pod): boolean => isPending(pod) && !isTerminating(pod);

const provisionersIn = memoize((pods: readonly Pod[]) =>
  sortBy(
    pods.filter((pod) => MAKES_VOLUMES.test(wordsOf(pod))),
    qualifiedName,
  ),
);

/** Local provisioners make each volume with a pod that is named after it. */
const helpersIn = memoize((pods: readonly Pod[]) =>
  groupBy(pods.filter(isStuck), ({ metadata }) => /(?:create|init)-pvc-(.+)$/.exec(metadata.name)?.[1]),
);

function volumeMaker(chain: Chain, snapshot: Snapshot): Wait | undefined {
  const [pods, provisioner = ''] = [snapshot.list('Pod'), provisionerOf(chain)];
  const [helper] = helpersIn(pods).get(chain.claim.metadata.uid ?? '') ?? [];
  if (helper) {
    const link = `${provisioner} makes the volume of claim ${chain.name} with that pod.`;
    return { root: helper, link, role: 'volumeHelper' };
  }
  // The first telling part: `ebs` of ebs.csi.aws.com, `local-path` of rancher.io/local-path.
  const hint = provisioner
    .slice(provisioner.indexOf('/') + 1)
    .split('.')
    .find((part) => !COMMON_PARTS.has(part));
  const replicas = hint
    ? provisionersIn(pods).filter((pod) => `-${wordsOf(pod).replaceAll(' ', '-')}-`.includes(`-${hint}-`))
    : [];
  const root = replicas.some(isReady) ? undefined : replicas.find(isStuck);
  const link = `That pod looks like the provisioner of ${provisioner}, and no replica of it is ready.`;
  return root && { root, link, isGuess: true, role: 'provisioner' };
}

const lacksRuntime = (pod: Pod, snapshot: Snapshot): boolean =>
  pod.spec.nodeName !== undefined &&
  snapshot
    .eventsAbout(pod)
    .some(
      ({ reason, message = '' }) =>
        reason === 'FailedCreatePodSandBox' && /no runtime for|runtime handler/i.test(message),
    );

function runtimeInstaller(pod: Pod, snapshot: Snapshot): Wait | undefined {
  const isInstaller = (other: Pod): boolean =>
    other !== pod &&
    other.spec.nodeName === pod.spec.nodeName &&
    isStuck(other) &&
    INSTALLS_RUNTIME.test(other.metadata.name);
  const root = snapshot.list('Pod', pod.metadata.namespace).find(isInstaller);
  const link = `That pod looks like the one that sets up the runtime on ${pod.spec.nodeName ?? ''}.`;
  return root && { root, link, isGuess: true, role: 'runtimeInstaller' };
}

/** A pod without a node has had the whole cluster's pods read already. */
export const supplierNeeds = (pod: Pod, snapshot: Snapshot): Need[] =>
  lacksRuntime(pod, snapshot) ? [podsIn(pod.metadata.namespace)] : [];

export function supplierOf(pod: Pod, snapshot: Snapshot): Wait | undefined {
  if (pod.spec.nodeName) return lacksRuntime(pod, snapshot) ? runtimeInstaller(pod, snapshot) : undefined;
  const unbound = chainsOf({ pod, snapshot }).flatMap((chain) => (chain.claim && !isBound(chain.claim) ? [chain] : []));
  return unbound.map((chain) => volumeMaker(chain, snapshot)).find((wait) => wait && wait.root !== pod);
}

/** A Pending pod that is to supply what another pod or a workload lacks. */
export interface Wait {
  root: Pod;
  /** The root's cause leads only where the waiter's own first cause `waitsFor` such a pod. */
  role: Supplier;
  /** Nothing in the API ties the two together: the root was told by its name or labels. */
  isGuess?: boolean;
  /** A sentence on what the root has to do with it, unless the waiter's own cause says so. */
  link?: string;
}
