import { groupBy, memoize, present, sortBy, unique } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { ownersOf, workloadId, workloadOf } from '../../model/owners.js';
import { controllerOf, isFinished, isReady, isSlim, isTerminating } from '../../model/pods.js';
import { nodeTermsOf, selectorText } from '../../model/selectors.js';
import { eventsOf, type Need, type Snapshot } from '../../model/snapshot.js';
import { endOf } from '../missing-pods/shortfall.js';
import type { DebtCase } from './debt.js';
import { isWide, recognise, releaseOf, runsOnEachNode, signing, TIES, type Clues, type Component } from './ties.js';

/** A component, with those of its pods that could pay the debt. One that is not tied is only a candidate. */
export interface Party {
  component: Component;
  pods: readonly Pod[];
  isTied: boolean;
}

const MOST_REPLICAS = 3;
const MOST_CANDIDATES = 5;
const COMPONENT_KINDS = ['Deployment', 'StatefulSet', 'DaemonSet'] as const;

const componentsIn = memoize((snapshot: Snapshot): Component[] => {
  const lacksWorkload = (pod: Pod): boolean => {
    if (isSlim(pod) || isFinished(pod)) return false;
    const { kind, name, namespace } = workloadOf(pod, snapshot);
    return !COMPONENT_KINDS.some((one) => one === kind && snapshot.get(one, name, namespace));
  };
  return [...COMPONENT_KINDS.flatMap((kind) => snapshot.list(kind)), ...snapshot.list('Pod').filter(lacksWorkload)];
});

function inScope({ debt, subject, snapshot }: DebtCase): Component[] {
  const [{ scope }, namespace] = [TIES[debt.role], namespaceOf(subject)];
  if (scope === undefined) return componentsIn(snapshot);
  if (scope === 'node') return componentsIn(snapshot).filter(runsOnEachNode);
  if (scope === 'none') return [];
  const jobs = snapshot.list('Job', namespace).filter((job) => (endOf(job) ?? 'Failed').startsWith('Fail'));
  return scope === 'jobs' ? jobs : [...jobs, ...componentsIn(snapshot).filter((one) => namespaceOf(one) === namespace)];
}

const byWorkload = memoize((snapshot: Snapshot) =>
  memoize((pods: readonly Pod[]) => groupBy(pods, (pod) => workloadId(pod, snapshot))),
);

/** A Job's include those that have failed. */
function podsOfComponent(component: Component, snapshot: Snapshot): Pod[] {
  if (component.kind === 'Pod') return [component];
  const pods = snapshot.list('Pod', namespaceOf(component));
  if (component.kind === 'Job') return pods.filter((pod) => controllerOf(pod)?.name === component.metadata.name);
  const own = byWorkload(snapshot)(pods).get(workloadId(component, snapshot)) ?? [];
  return own.filter((pod) => !isFinished(pod) && !isTerminating(pod));
}

const nodeOf = ({ spec }: Pod): string => spec.nodeName ?? nodeTermsOf(spec)[0]?.matchFields?.[0]?.values?.[0] ?? '';

function partyOf(component: Component, isTied: boolean, { debt: { nodes }, snapshot }: DebtCase, clues: Clues): Party {
  const isAgent = runsOnEachNode(component);
  const all = podsOfComponent(component, snapshot).filter((pod) => !isAgent || !nodes || nodes.includes(nodeOf(pod)));
  // One ready replica of a controller is enough, and only its leader works.
  const pods = !isAgent && all.some(isReady) ? all.filter(isReady) : all;
  const ranked = sortBy(
    pods,
    (pod) => Number(!signing(pod, clues)),
    (pod) => Number(isReady(pod)),
  );
  return { component, isTied, pods: ranked.slice(0, isTied && !isAgent ? MOST_REPLICAS : 1) };
}

/** By the component's status, until its pods are read. */
function isUp({ component, pods: [pod] }: Party): boolean {
  if (pod) return isReady(pod);
  const hasReplicas = component.kind === 'Deployment' || component.kind === 'StatefulSet';
  return hasReplicas ? Boolean(component.status?.readyReplicas) : component.kind !== 'Job';
}

/** The tied components, and then the candidates, those that are down first. */
export function partiesTo(debtCase: DebtCase): Party[] {
  const { debt, subject, snapshot } = debtCase;
  const { program = '', pods = [], reporters = [] } = debt;
  const tie = TIES[debt.role];
  const self = snapshot.get('Pod', subject.metadata.name, namespaceOf(subject));
  const leases = snapshot.list('Lease').filter(({ metadata }) => metadata.name === tie.lease?.(program));
  const identities = [...reporters, ...leases.flatMap(({ spec }) => spec?.holderIdentity ?? [])];
  const release = self && (releaseOf(self) ?? releaseOf(ownersOf(self, snapshot).top ?? self));
  const clues = { program, identities, release, all: inScope(debtCase) };
  const isOther = (one: Component): boolean => !self || workloadId(one, snapshot) !== workloadId(self, snapshot);
  const { tied, nearby } = recognise(tie, clues, isOther);
  const candidates = nearby.map((one) => partyOf(one, false, debtCase, clues));
  return [
    ...pods.map((pod) => ({ component: pod, pods: [pod], isTied: true })),
    ...tied.map((one) => partyOf(one, true, debtCase, clues)),
    ...sortBy(candidates, (party) => Number(isUp(party))).slice(0, MOST_CANDIDATES),
  ];
}

export const podsOnNode = (node: string): Need => ({ kind: 'Pod', fieldSelector: `spec.nodeName=${node}` });

/** The list of the whole cluster's pods holds too little of each. */
export function podsNeedOf(component: Component): Need[] {
  const selector = component.kind === 'Pod' || component.kind === 'CronJob' ? undefined : component.spec.selector;
  const labelSelector = selector && selectorText(selector);
  return labelSelector ? [{ kind: 'Pod', namespace: namespaceOf(component), labelSelector }] : [];
}

/** What it takes to find the parties, and to see their pods whole. */
export function partyNeeds({ debt: { role, program, nodes = [] }, subject }: DebtCase, parties: Party[]): Need[] {
  const tie = TIES[role];
  const kinds = COMPONENT_KINDS.filter((kind) => isWide(tie) && (tie.scope !== 'node' || kind === 'DaemonSet'));
  const agents = parties.filter(({ component }) => runsOnEachNode(component));
  return present([
    ...kinds.map((kind) => ({ kind })),
    tie.lease && program && { kind: 'Lease', name: tie.lease(program) },
    ...(tie.needs?.(namespaceOf(subject)) ?? []),
    ...unique(agents.flatMap(({ pods: [pod] }) => pod?.spec.nodeName ?? nodes[0] ?? [])).map(podsOnNode),
    ...parties.flatMap(({ component, isTied, pods }) => {
      const isReadByNode = runsOnEachNode(component) && (nodes.length > 0 || !isTied);
      const down =
        pods.length === 0 && component.kind !== 'Deployment' ? [component] : pods.filter((it) => !isReady(it));
      const events = isTied ? down.map((one) => eventsOf(one.metadata.name, namespaceOf(one))) : [];
      return isReadByNode ? events : [...podsNeedOf(component), ...events];
    }),
  ]);
}
