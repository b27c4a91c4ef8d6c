// The programs that run in a cluster, and what tells one from another whatever its pods are called.
import { ANNOTATION } from '../../model/annotations.js';
import { groupBy, memoize, own, unique } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Pod, PodSpec, Workload } from '../../model/kube/index.js';
import { templateOf, workloadId, workloadOf } from '../../model/owners.js';
import { containersOf, controllerOf, isFinished, isSlim, isTerminating } from '../../model/pods.js';
import type { Need } from '../../model/reads.js';
import { hasLabels, matchesNodeSelector, selectorText } from '../../model/selectors.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';

/** A workload, or a pod whose workload is not at hand. */
export type Component = Pod | Workload;

export const specOf = (component: Component): PodSpec =>
  component.kind === 'Pod' ? component.spec : templateOf(component).spec;

const COMPONENT_KINDS = ['Deployment', 'StatefulSet', 'DaemonSet'] as const;

export const COMPONENT_LISTS: readonly Need[] = COMPONENT_KINDS.map((kind) => ({ kind }));

export const componentsIn = memoize((snapshot: Snapshot): Component[] => {
  const stands = (pod: Pod): boolean => {
    if (isSlim(pod) || isFinished(pod)) return false;
    const { kind, name, namespace } = workloadOf(pod, snapshot);
    return !COMPONENT_KINDS.some((one) => one === kind && snapshot.get(one, name, namespace));
  };
  return [...COMPONENT_KINDS.flatMap((kind) => snapshot.list(kind)), ...snapshot.list('Pod').filter(stands)];
});

export const runsOnEachNode = (component: Component): boolean =>
  (component.kind === 'Pod' ? controllerOf(component) : component)?.kind === 'DaemonSet';

const byWorkload = memoize((snapshot: Snapshot) =>
  memoize((pods: readonly Pod[]) => groupBy(pods, (pod) => workloadId(pod, snapshot))),
);

/** A Job's include those that have failed. */
export function podsOfComponent(component: Component, snapshot: Snapshot): Pod[] {
  if (component.kind === 'Pod') return [component];
  const pods = snapshot.list('Pod', namespaceOf(component));
  if (component.kind === 'Job') return pods.filter((pod) => controllerOf(pod)?.name === component.metadata.name);
  const own = byWorkload(snapshot)(pods).get(workloadId(component, snapshot)) ?? [];
  return own.filter((pod) => !isFinished(pod) && !isTerminating(pod));
}

/** The list of the whole cluster's pods holds too little of each. */
export function podsNeedOf(component: Component): Need[] {
  const selector = component.kind === 'Pod' || component.kind === 'CronJob' ? undefined : component.spec.selector;
  const labelSelector = selector && selectorText(selector);
  return labelSelector ? [{ kind: 'Pod', namespace: namespaceOf(component), labelSelector }] : [];
}

export const podsOnNode = (node: string): Need => ({ kind: 'Pod', fieldSelector: `spec.nodeName=${node}` });

export const mounts = (component: Component, path: RegExp): boolean =>
  specOf(component).volumes?.some(({ hostPath }) => hostPath && path.test(hostPath.path)) ?? false;

/** Without their tags. */
export const imagesOf = (component: Component): string[] =>
  containersOf(specOf(component)).map(({ image = '' }) => image.replace(/(:[^/]*)?(@.*)?$/, ''));

export const runsImage = (component: Component, image: RegExp): boolean =>
  imagesOf(component).some((one) => image.test(one));

/** The driver, scheduler or Secret that its flags or variables name. */
export const servedBy = ({ metadata: { annotations } }: Component): string[] =>
  [ANNOTATION.serves, ANNOTATION.registersDriver].flatMap((key) => own(annotations, key)?.split(',') ?? []);

const wordsIn = (text: string): string[] => text.toLowerCase().split(/[^a-z\d]+/);

/** These do not tell one vendor from another. */
const COMMON_WORDS = new Set(
  wordsIn(
    'csi com io org net dev example sh ai x k8s sigs kubernetes storage cluster local driver provisioner scheduler default node ' +
      'aws amazonaws eks gke google azure cloud disk file block path external operator controller agent gpu not ready',
  ),
);

/** `rook`, `ceph` and `cephfs` of rook-ceph.cephfs.csi.ceph.com. */
export const vendorWordsOf = (program: string): string[] =>
  unique(wordsIn(program)).filter((word) => word.length > 1 && !COMMON_WORDS.has(word));

const marksOf = memoize((component: Component): ReadonlySet<string> => {
  const { labels = {} } = (component.kind === 'Pod' ? component : templateOf(component)).metadata ?? {};
  return new Set(wordsIn([...imagesOf(component), ...Object.entries(labels).flat()].join(' ')));
});

/** As in kuberay, longhornio, volcanosh and cephcsi. */
const spellingsOf = (word: string): string[] => [word, `kube${word}`, `${word}io`, `${word}sh`, `${word}csi`];

/** How many of the program's words its images and labels have. Zero unless one of them is the vendor's own. */
export function likenessTo(program: string, component: Component): number {
  const has = (word: string): boolean => spellingsOf(word).some((spelling) => marksOf(component).has(spelling));
  const own = vendorWordsOf(program).filter(has).length;
  return own === 0 ? 0 : own + unique(wordsIn(program)).filter(has).length;
}

/** Those with the highest score, if that is above zero. */
export function likest(components: readonly Component[], scoreOf: (component: Component) => number): Component[] {
  const scores = components.map(scoreOf);
  const best = scores.reduce((a, b) => Math.max(a, b), 0);
  return components.filter((_, position) => best > 0 && scores[position] === best);
}

/** Whether one of its images has every word of the name. */
export const isImageOf = (name: string, component: Component): boolean =>
  imagesOf(component).some((image) => wordsIn(name).every((word) => wordsIn(image).includes(word)));

/** An event's source and a Lease's holder have the name of the pod in them, which may have been replaced since. */
export function signs(identities: readonly string[], { kind, metadata: { name } }: Component): boolean {
  const suffix = kind === 'Deployment' ? /^-[a-z\d]+-[a-z\d]{5}$/ : kind === 'Pod' ? /^$/ : /^-(\d+|[a-z\d]{5})$/;
  return identities.some((one) =>
    one.split('_').some((part) => part.startsWith(name) && suffix.test(part.slice(name.length))),
  );
}

export function releaseOf({ metadata: { labels, annotations } }: Component): string | undefined {
  return (
    own(labels, 'app.kubernetes.io/instance') ?? own(annotations, ANNOTATION.helmRelease) ?? own(labels, 'release')
  );
}

export const selectsNode = ({ nodeSelector, affinity }: PodSpec, { name, labels }: NodeInfo): boolean =>
  hasLabels(nodeSelector, labels) &&
  matchesNodeSelector(affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution, labels, name);
