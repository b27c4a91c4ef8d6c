// From a debt to the component that owes it, by relations that survive renaming a pod, a container or a namespace.
import { sortBy, unique } from '../../model/collections.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { Job, ObjectMeta, Pod, PodSpec } from '../../model/kube/index.js';
import { ownersOf, workloadId } from '../../model/owners.js';
import { controllerOf, DEFAULT_SCHEDULER, isReady } from '../../model/pods.js';
import { eventsOf, podsIn, type Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import { endOf } from '../missing-pods/shortfall.js';
import { nodeTermsOf } from '../wording.js';
import {
  COMPONENT_LISTS,
  componentsIn,
  imagesOf,
  isImageOf,
  likenessTo,
  likest,
  mounts,
  podsNeedOf,
  podsOfComponent,
  podsOnNode,
  releaseOf,
  runsImage,
  runsOnEachNode,
  servedBy,
  signs,
  specOf,
  type Component,
} from './components.js';
import type { Debt, Role } from './debt.js';

/** A pod, a workload or a custom resource that is owed something. */
export interface Creditor {
  kind: string;
  metadata: ObjectMeta;
}

/** A debt, and whom it is owed to. */
export interface Claimant {
  debt: Debt;
  subject: Creditor;
  snapshot: Snapshot;
}

type Way = (all: readonly Component[], claimant: Claimant & { program: string }) => readonly Component[];

interface Tie {
  /** The first that finds anything counts. */
  ways: readonly Way[];
  /** Candidates, besides the vendor's other components. */
  near?: Way;
  /** It must run on the pod's node. */
  isOnNode?: true;
  /** The Lease that its leader holds. */
  lease?: (program: string) => string;
  needs?: (claimant: Claimant) => readonly Need[];
}

const where =
  (test: (component: Component, program: string) => boolean): Way =>
  (all, { program }) =>
    all.filter((component) => test(component, program));

const mounting = (path: RegExp): Way => where((one) => mounts(one, path));
const serving = where((one, program) => servedBy(one).includes(program));
const ownsSocket = (one: Component, driver: string): boolean =>
  specOf(one).volumes?.some(({ hostPath }) => `${hostPath?.path ?? ''}/`.includes(`/plugins/${driver}/`)) ?? false;
const ofVendor: Way = (all, { program }) => likest(all, (one) => likenessTo(program, one));

/** Looks only among some. One that is set up for another driver is none of them. */
const among =
  (test: (component: Component) => boolean, way: Way): Way =>
  (all, claimant) =>
    way(
      all.filter((one) => test(one) && (servedBy(one).length === 0 || servedBy(one).includes(claimant.program))),
      claimant,
    );

function identitiesOf({ debt, snapshot }: Claimant): string[] {
  const name = debt.program && TIES[debt.role].lease?.(debt.program);
  const leases = snapshot.list('Lease').filter(({ metadata }) => metadata.name === name);
  return [...(debt.reporters ?? []), ...leases.flatMap(({ spec }) => spec?.holderIdentity ?? [])];
}

const signing: Way = (all, claimant) => {
  const identities = identitiesOf(claimant);
  return identities.length > 0 ? all.filter((one) => signs(identities, one)) : [];
};

const nodePlugin = where((one, driver) => servedBy(one).includes(driver) || ownsSocket(one, driver));

/** A driver's controller and its node plugin are one program, and the sidecars beside it are everyone's. */
const withImageOfNodePlugin: Way = (all, claimant) => {
  const images = nodePlugin(componentsIn(claimant.snapshot).filter(runsOnEachNode), claimant)
    .flatMap(imagesOf)
    .filter((image) => !/registrar|livenessprobe/.test(image));
  const sharing = all.filter((one) => imagesOf(one).some((image) => images.includes(image)));
  return likest(sharing, (one) => 1 + likenessTo(claimant.program, one));
};

function driverController(sidecar: RegExp): Way[] {
  const hasSidecar = (one: Component): boolean => runsImage(one, sidecar);
  return [
    signing,
    among(hasSidecar, nodePlugin),
    among((one) => !runsOnEachNode(one), serving),
    among(hasSidecar, withImageOfNodePlugin),
    among(hasSidecar, ofVendor),
  ];
}

const asLeaseName = (driver: string): string => driver.replace(/[^a-zA-Z\d-]/g, '-');

/** `local-path` of rancher.io/local-path. */
const builtAsNamed = where((one, name) => {
  const own = name.split('/')[1] ?? '';
  return own.includes('-') && runsImage(one, /provisioner/) && isImageOf(own, one);
});

const isStatic = (one: Component): boolean => one.kind === 'Pod' && (controllerOf(one)?.kind ?? 'Node') === 'Node';
const isScheduler = (one: Component): boolean => runsImage(one, /scheduler/);

const isOperator = (one: Component): boolean => runsImage(one, /operator|controller|manager/);

const inNamespace: Way = (all, { subject }) => all.filter((one) => namespaceOf(one) === namespaceOf(subject));

const unfinishedJobs = ({ subject, snapshot }: Claimant): Job[] =>
  snapshot.list('Job', namespaceOf(subject)).filter((job) => (endOf(job) ?? 'Failed').startsWith('Fail'));

/** What was installed with the pod may be what it waits for. */
function ofRelease(all: readonly Component[], { subject, snapshot }: Claimant): Component[] {
  const pod = snapshot.get('Pod', subject.metadata.name, namespaceOf(subject));
  const release = pod && (releaseOf(pod) ?? releaseOf(ownersOf(pod, snapshot).top ?? pod));
  return release === undefined ? [] : all.filter((one) => releaseOf(one) === release);
}

const jobsOf = ({ subject }: Claimant): Need[] => [{ kind: 'Job', namespace: namespaceOf(subject) }];
/** Some agents mount the parents of /opt/cni and /etc/cni. */
const aboveCniFolders = where((one) => mounts(one, /^\/opt\/?$/) && mounts(one, /^\/etc\/?$/));
const anyAgent: Way = (all) => all;

const TIES: Readonly<Record<Role, Tie>> = {
  provisioner: { ways: [...driverController(/(csi|external)-provisioner/), builtAsNamed], lease: asLeaseName },
  attacher: {
    ways: driverController(/(csi|external)-attacher/),
    lease: (driver) => `external-attacher-leader-${asLeaseName(driver)}`,
  },
  'node plugin': { isOnNode: true, ways: [nodePlugin, among((one) => runsImage(one, /registrar/), ofVendor)] },
  'network agent': { isOnNode: true, ways: [mounting(/\/cni(\/|$)/), aboveCniFolders], near: anyAgent },
  'node agent': { isOnNode: true, ways: [nodePlugin, among((one) => mounts(one, /\/cni(\/|$)/), ofVendor)] },
  'runtime installer': { isOnNode: true, ways: [mounting(/\/etc\/(containerd|crio)(\/|$)/)], near: anyAgent },
  'device plugin': {
    isOnNode: true,
    ways: [among((one) => mounts(one, /\/device-plugins/) || runsImage(one, /device-?plugin/), ofVendor)],
    near: mounting(/\/device-plugins/),
  },
  'device driver': { isOnNode: true, ways: [nodePlugin, among((one) => mounts(one, /\/plugins_registry/), ofVendor)] },
  scheduler: {
    ways: [
      where((one, name) => name === DEFAULT_SCHEDULER && isStatic(one) && runsImage(one, /kube-scheduler/)),
      signing,
      among(isScheduler, serving),
      among(isScheduler, ofVendor),
    ],
    near: where((one, name) => name !== DEFAULT_SCHEDULER && isScheduler(one) && !isStatic(one)),
    lease: (name) => name,
    needs: () => [{ kind: 'Pod', namespace: 'kube-system', labelSelector: 'component=kube-scheduler' }],
  },
  autoscaler: { ways: [where((one, name) => isImageOf(name, one))] },
  'cloud controller': { ways: [where((one) => runsImage(one, /cloud-(controller-manager|provider)|[/-]ccm$/))] },
  operator: {
    ways: [signing, among(isOperator, ofVendor), where((one, group) => isImageOf(group.split('.')[0] ?? '', one))],
    near: where((one) => runsImage(one, /operator/)),
  },
  backend: { ways: [] },
  writer: {
    ways: [(_, claimant) => serving(unfinishedJobs(claimant), claimant)],
    near: (_, claimant) => ofRelease(unfinishedJobs(claimant), claimant),
    needs: jobsOf,
  },
  'init container': {
    ways: [],
    near: (all, claimant) => ofRelease([...unfinishedJobs(claimant), ...inNamespace(all, claimant)], claimant),
    needs: (claimant) => [
      ...jobsOf(claimant),
      podsIn(namespaceOf(claimant.subject)),
      { kind: 'Service', namespace: namespaceOf(claimant.subject) },
    ],
  },
};

/** A component, with those of its pods that could pay the debt. */
export interface Party {
  component: Component;
  pods: readonly Pod[];
  isTied: boolean;
}

const MOST_REPLICAS = 3;
const MOST_CANDIDATES = 5;
const SHARED_NAMESPACES = ['kube-system', 'default'];

/** Only a debt that names a program is looked for in the whole cluster. */
const isWide = ({ role }: Debt): boolean => TIES[role].ways.length > 0 && role !== 'writer';

/** The vendor's components, and what shares a namespace with them. */
function neighboursOf(tied: readonly Component[], all: readonly Component[], program: string): Component[] {
  const alike = all.filter((one) => likenessTo(program, one) > 0);
  const homes = (tied.length > 0 ? tied : alike).map(namespaceOf).filter((name) => !SHARED_NAMESPACES.includes(name));
  return sortBy(
    unique([...alike, ...all.filter((one) => homes.includes(namespaceOf(one)))]),
    (one) => -likenessTo(program, one),
  );
}

function partyOf(component: Component, isTied: boolean, claimant: Claimant): Party {
  const { debt, snapshot } = claimant;
  const isThere = ({ spec }: Pod): boolean =>
    !runsOnEachNode(component) || !debt.nodes || debt.nodes.includes(spec.nodeName ?? pinnedNodeOf(spec) ?? '');
  const pods = podsOfComponent(component, snapshot).filter(isThere);
  // One ready replica of a controller is enough, and only its leader works.
  const ready = runsOnEachNode(component) ? [] : pods.filter(isReady);
  const identities = identitiesOf(claimant);
  const ranked = sortBy(
    ready.length > 0 ? ready : pods,
    (pod) => Number(!signs(identities, pod)),
    (pod) => Number(isReady(pod)),
  );
  return { component, isTied, pods: ranked.slice(0, isTied && !runsOnEachNode(component) ? MOST_REPLICAS : 1) };
}

const pinnedNodeOf = (spec: PodSpec): string | undefined => nodeTermsOf(spec)[0]?.matchFields?.[0]?.values?.[0];

/** The tied components, and then the candidates that have a pod, those that are down first. */
export function partiesTo(claimant: Claimant): Party[] {
  const { debt, subject, snapshot } = claimant;
  const { role, program = '', pods = [] } = debt;
  const { ways, near, isOnNode } = TIES[role];
  const self = snapshot.get('Pod', subject.metadata.name, namespaceOf(subject));
  const isOther = (one: Component): boolean => !self || workloadId(one, snapshot) !== workloadId(self, snapshot);
  const all = role === 'backend' ? [] : componentsIn(snapshot).filter((one) => !isOnNode || runsOnEachNode(one));
  const asked = { ...claimant, program };
  const found = ways.reduce<readonly Component[]>((first, way) => (first.length > 0 ? first : way(all, asked)), []);
  const tied = found.filter(isOther);
  const nearby = [
    ...(isWide(debt) && program ? neighboursOf(tied, all, program) : []),
    ...(found.length === 0 && near ? near(all, asked) : []),
  ];
  const candidates = unique(nearby)
    .filter((one) => isOther(one) && !tied.includes(one))
    .map((one) => partyOf(one, false, claimant));
  const isUp = ({ component, pods: [pod] }: Party): boolean => (pod ? isReady(pod) : !lacksReadyPods(component));
  return [
    ...pods.map((pod) => ({ component: pod, pods: [pod], isTied: true })),
    ...tied.map((one) => partyOf(one, true, claimant)),
    ...sortBy(candidates, (party) => Number(isUp(party))).slice(0, MOST_CANDIDATES),
  ];
}

/** By its status, for before its pods are read. */
const lacksReadyPods = (component: Component): boolean =>
  component.kind === 'Job' ||
  ((component.kind === 'Deployment' || component.kind === 'StatefulSet') && !component.status?.readyReplicas);

/** What it takes to find the parties, and to see their pods whole. */
export function partyNeeds(claimant: Claimant, parties: readonly Party[]): Need[] {
  const { role, program, nodes = [] } = claimant.debt;
  const { isOnNode, lease, needs } = TIES[role];
  const lists = isOnNode ? COMPONENT_LISTS.filter(({ kind }) => kind === 'DaemonSet') : COMPONENT_LISTS;
  const agents = parties.filter(({ component }) => runsOnEachNode(component));
  const places = agents.flatMap(({ pods: [pod] }) => pod?.spec.nodeName ?? nodes[0] ?? []);
  return [
    ...(isWide(claimant.debt) ? lists : []),
    ...(lease && program ? [{ kind: 'Lease', name: lease(program) } as const] : []),
    ...(needs?.(claimant) ?? []),
    ...unique(places).map(podsOnNode),
    ...parties.flatMap(({ component, isTied, pods }) => {
      const events = isTied && pods.length === 0 && component.kind !== 'Deployment';
      const ofAgent = runsOnEachNode(component) && (nodes.length > 0 || !isTied);
      return [
        ...(ofAgent ? [] : podsNeedOf(component)),
        ...(events ? [eventsOf(component.metadata.name, namespaceOf(component))] : []),
        ...pods.filter((pod) => isTied && !isReady(pod)).map((pod) => eventsOf(pod.metadata.name, namespaceOf(pod))),
      ];
    }),
  ];
}

export const isSubjectPod = (pod: Pod | undefined, subject: Creditor): boolean =>
  pod !== undefined && subject.kind === 'Pod' && qualifiedName(pod) === qualifiedName(subject);
