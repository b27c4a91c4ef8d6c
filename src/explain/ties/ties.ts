// How the component in debt is recognised: by relations that survive renaming a pod, a container or a namespace.
import { memoize, own, sortBy, unique } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Pod, PodSpec, Workload } from '../../model/kube/index.js';
import { templateOf } from '../../model/owners.js';
import { containersOf, controllerOf, DEFAULT_SCHEDULER } from '../../model/pods.js';
import { podsIn, type Need } from '../../model/snapshot.js';
import { ANNOTATION } from '../../model/well-known.js';

/** A workload, or a pod whose workload is not at hand. */
export type Component = Pod | Workload;

const specOf = (one: Component): PodSpec => (one.kind === 'Pod' ? one : templateOf(one)).spec;

export const runsOnEachNode = (one: Component): boolean =>
  (one.kind === 'Pod' ? controllerOf(one) : one)?.kind === 'DaemonSet';

export const releaseOf = ({ metadata: { labels, annotations } }: Component): string | undefined =>
  own(labels, 'app.kubernetes.io/instance') ?? own(annotations, ANNOTATION.helmRelease) ?? own(labels, 'release');

const hostPathsOf = (one: Component): string[] => specOf(one).volumes?.flatMap((it) => it.hostPath?.path ?? []) ?? [];
const mounts = (one: Component, pattern: RegExp): boolean => hostPathsOf(one).some((path) => pattern.test(path));

/** Without their tags. */
const imagesOf = (one: Component): string[] =>
  containersOf(specOf(one)).map(({ image = '' }) => image.replace(/(:[^/]*)?(@.*)?$/, ''));

const runsImage = (one: Component, pattern: RegExp): boolean => imagesOf(one).some((image) => pattern.test(image));

const wordsIn = (text: string): string[] => text.toLowerCase().split(/[^a-z\d]+/);

/** Whether one of its images has every word of the name. */
const isImageOf = (name: string, one: Component): boolean =>
  imagesOf(one).some((image) => wordsIn(name).every((word) => wordsIn(image).includes(word)));

/** The driver, scheduler or Secret that its flags or variables name. */
const servedBy = ({ metadata: { annotations } }: Component): string[] =>
  [ANNOTATION.serves, ANNOTATION.registersDriver].flatMap((key) => own(annotations, key)?.split(',') ?? []);

/** These do not tell one vendor from another. */
const COMMON_WORDS = wordsIn(
  'csi com io org net dev example sh ai x k8s sigs kubernetes storage cluster local driver provisioner scheduler default node ' +
    'aws amazonaws eks gke google azure cloud disk file block path external operator controller agent gpu not ready',
);

/** `rook`, `ceph` and `cephfs` of rook-ceph.cephfs.csi.ceph.com. */
export const vendorWordsOf = (program: string): string[] =>
  unique(wordsIn(program)).filter((word) => word.length > 1 && !COMMON_WORDS.includes(word));

const marksOf = memoize((one: Component): ReadonlySet<string> => {
  const { labels = {} } = (one.kind === 'Pod' ? one : templateOf(one)).metadata ?? {};
  return new Set(wordsIn([...imagesOf(one), ...Object.entries(labels).flat()].join(' ')));
});

/** As in kuberay, longhornio, volcanosh and cephcsi. */
const spellingsOf = (word: string): string[] => [word, `kube${word}`, `${word}io`, `${word}sh`, `${word}csi`];

/** How many of the program's words its images and labels have. Zero unless one of them is the vendor's own. */
export function likenessTo(program: string, one: Component): number {
  const has = (word: string): boolean => spellingsOf(word).some((spelling) => marksOf(one).has(spelling));
  const own = vendorWordsOf(program).filter(has).length;
  return own === 0 ? 0 : own + unique(wordsIn(program)).filter(has).length;
}

/** What the component in debt may be known by. */
export interface Clues {
  program: string;
  /** The sources of its events, and the holder of its Lease. */
  identities: readonly string[];
  /** The Helm release of the stuck pod. */
  release?: string;
  /** Those among which it is looked for. */
  all: readonly Component[];
}

/** How well a component answers to the clues. Those that do best are taken, unless none does at all. */
type Way = (one: Component, clues: Clues) => number | boolean;

/** Whether an identity has the name of one of its pods in it. That pod may have been replaced since. */
export function signing({ kind, metadata: { name } }: Component, { identities }: Clues): boolean {
  const suffix = kind === 'Deployment' ? /^-[a-z\d]+-[a-z\d]{5}$/ : kind === 'Pod' ? /^$/ : /^-(\d+|[a-z\d]{5})$/;
  const parts = identities.flatMap((identity) => identity.split('_'));
  return parts.some((part) => part.startsWith(name) && suffix.test(part.slice(name.length)));
}

const serving: Way = (one, { program }) => servedBy(one).includes(program);
const ofVendor: Way = (one, { program }) => likenessTo(program, one);
/** What was installed with the pod may be what it waits for. */
const ofRelease: Way = (one, { release }) => release !== undefined && releaseOf(one) === release;

const nodePlugin: Way = (one, { program }) =>
  servedBy(one).includes(program) || hostPathsOf(one).some((path) => `${path}/`.includes(`/plugins/${program}/`));

/** Looks only among some. One that is set up for another driver is none of them. */
function among(test: (one: Component) => boolean, way: Way): Way {
  return (one, clues) => test(one) && (servedBy(one).length === 0 || serving(one, clues)) && way(one, clues);
}

/** A driver's controller has the same image as its node plugin. The sidecars, which every driver has, do not count. */
const withImageOfNodePlugin: Way = (one, clues) => {
  const images = clues.all.filter((other) => runsOnEachNode(other) && nodePlugin(other, clues)).flatMap(imagesOf);
  const shares = imagesOf(one).some((image) => images.includes(image) && !/registrar|livenessprobe/.test(image));
  return shares && 1 + likenessTo(clues.program, one);
};

function driverController(sidecar: RegExp): Way[] {
  const beside = (way: Way): Way => among((one) => runsImage(one, sidecar), way);
  const servingAlone = among((one) => !runsOnEachNode(one), serving);
  return [signing, beside(nodePlugin), servingAlone, beside(withImageOfNodePlugin), beside(ofVendor)];
}

/** `local-path` of rancher.io/local-path. */
const builtAsNamed: Way = (one, { program }) => {
  const own = program.split('/')[1] ?? '';
  return own.includes('-') && runsImage(one, /provisioner/) && isImageOf(own, one);
};

const asLeaseName = (driver: string): string => driver.replace(/[^a-zA-Z\d-]/g, '-');
const mountsCni = (one: Component): boolean => mounts(one, /\/cni(\/|$)/);
/** Some agents mount the parents of /opt/cni and /etc/cni. */
const aboveCniFolders: Way = (one) => mounts(one, /^\/opt\/?$/) && mounts(one, /^\/etc\/?$/);
const anyAgent: Way = () => true;
const isStatic = (one: Component): boolean => one.kind === 'Pod' && (controllerOf(one)?.kind ?? 'Node') === 'Node';
const isScheduler = (one: Component): boolean => runsImage(one, /scheduler/);
const isOperator = (one: Component): boolean => runsImage(one, /operator|controller|manager/);
const ofDefaultScheduler: Way = (one, { program }) =>
  program === DEFAULT_SCHEDULER && isStatic(one) && runsImage(one, /kube-scheduler/);

interface Tie {
  /** The first that finds anything counts. */
  ways?: readonly Way[];
  /** Candidates, besides the vendor's other components. */
  near?: Way;
  /** Among which it is looked for: the agents on the pod's node, or what is in its namespace. By default, among all. */
  scope?: 'node' | 'namespace' | 'jobs' | 'none';
  /** The Lease that its leader holds. */
  lease?: (program: string) => string;
  needs?: (namespace: string) => readonly Need[];
}

const TABLE = {
  provisioner: { ways: [...driverController(/(csi|external)-provisioner/), builtAsNamed], lease: asLeaseName },
  attacher: {
    ways: driverController(/(csi|external)-attacher/),
    lease: (driver) => `external-attacher-leader-${asLeaseName(driver)}`,
  },
  'node plugin': { scope: 'node', ways: [nodePlugin, among((one) => runsImage(one, /registrar/), ofVendor)] },
  'network agent': { scope: 'node', ways: [mountsCni, aboveCniFolders], near: anyAgent },
  'node agent': { scope: 'node', ways: [nodePlugin, among(mountsCni, ofVendor)] },
  'runtime installer': {
    scope: 'node',
    ways: [(one) => mounts(one, /\/etc\/(containerd|crio)(\/|$)/)],
    near: anyAgent,
  },
  'device plugin': {
    scope: 'node',
    ways: [among((one) => mounts(one, /\/device-plugins/) || runsImage(one, /device-?plugin/), ofVendor)],
    near: (one) => mounts(one, /\/device-plugins/),
  },
  'device driver': { scope: 'node', ways: [nodePlugin, among((one) => mounts(one, /\/plugins_registry/), ofVendor)] },
  scheduler: {
    ways: [ofDefaultScheduler, signing, among(isScheduler, serving), among(isScheduler, ofVendor)],
    near: (one, { program }) => program !== DEFAULT_SCHEDULER && isScheduler(one) && !isStatic(one),
    lease: (name) => name,
    needs: () => [{ kind: 'Pod', namespace: 'kube-system', labelSelector: 'component=kube-scheduler' }],
  },
  autoscaler: { ways: [(one, { program }) => isImageOf(program, one)] },
  'cloud controller': { ways: [(one) => runsImage(one, /cloud-(controller-manager|provider)|[/-]ccm$/)] },
  operator: {
    ways: [signing, among(isOperator, ofVendor), (one, { program }) => isImageOf(program.split('.')[0] ?? '', one)],
    near: (one) => runsImage(one, /operator/),
  },
  backend: { scope: 'none' },
  writer: { scope: 'jobs', ways: [serving], near: ofRelease, needs: (namespace) => [{ kind: 'Job', namespace }] },
  'init container': {
    scope: 'namespace',
    near: ofRelease,
    needs: (namespace) => [{ kind: 'Job', namespace }, podsIn(namespace), { kind: 'Service', namespace }],
  },
} satisfies Record<string, Tie>;

/** As it is called in a sentence. */
export type Role = keyof typeof TABLE;
export const TIES: Readonly<Record<Role, Tie>> = TABLE;

export const isWide = ({ scope }: Tie): boolean => scope === undefined || scope === 'node';

function bestMatches(way: Way, clues: Clues): Component[] {
  const scores = clues.all.map((one) => Number(way(one, clues)));
  const best = scores.reduce((a, b) => Math.max(a, b), 0);
  return clues.all.filter((_, position) => best > 0 && scores[position] === best);
}

const SHARED_NAMESPACES = ['kube-system', 'default'];

/** The vendor's components, and what shares a namespace with them. */
function neighboursOf(tied: readonly Component[], { all, program }: Clues): Component[] {
  const alike = all.filter((one) => likenessTo(program, one) > 0);
  const homes = (tied.length > 0 ? tied : alike).map(namespaceOf).filter((name) => !SHARED_NAMESPACES.includes(name));
  const housemates = all.filter((one) => homes.includes(namespaceOf(one)));
  return sortBy(unique([...alike, ...housemates]), (one) => -likenessTo(program, one));
}

/** Of the components that are `eligible`, those that are tied by the clues, and those that are only near. */
export function recognise(tie: Tie, clues: Clues, eligible: (one: Component) => boolean) {
  const { ways = [], near } = tie;
  const found = ways.reduce<Component[]>((first, way) => (first.length > 0 ? first : bestMatches(way, clues)), []);
  const tied = found.filter(eligible);
  const neighbours = isWide(tie) && clues.program ? neighboursOf(tied, clues) : [];
  const nearby = unique([...neighbours, ...(found.length === 0 && near ? bestMatches(near, clues) : [])]);
  return { tied, nearby: nearby.filter((one) => eligible(one) && !tied.includes(one)) };
}
