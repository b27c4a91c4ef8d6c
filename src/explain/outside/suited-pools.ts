// Which node pools the Cluster Autoscaler could grow for a pod, judged by the nodes that they have.
import { poolOf } from '../../knowledge/pools.js';
import { PROVIDERS } from '../../knowledge/providers.js';
import { groupBy, isDefined } from '../../model/collections.js';
import { controllerOf } from '../../model/pods.js';
import { podRequests } from '../../model/requests.js';
import { behaviourOf } from '../../model/versions.js';
import type { Blocker } from '../../predicates/blockers.js';
import type { NodeVerdict } from '../../predicates/verdicts.js';
import type { Case } from '../case.js';
import { blockersOf, isPoolBlocker, lacksDevice } from '../rejections.js';

export interface PoolSuitability {
  /** Undefined for the nodes of no pool. */
  name?: string;
  /** An empty node of the pool would take the pod. */
  suits: boolean;
  /** Set where only size is against it: the resource that even an empty node lacks. */
  lacks?: string;
}

const OF_THE_PLACE = new Set<Blocker['reason']>([
  'volumeElsewhere',
  'zoneMismatch',
  'topologyNotAllowed',
  'spreadKeyMissing',
  'featuresMissing',
]);

const isOtherKindOfNode = ({ blockers }: NodeVerdict): boolean =>
  blockers.some((blocker) => isPoolBlocker(blocker) || lacksDevice(blocker) || OF_THE_PLACE.has(blocker.reason));

/** What the node would lack with only its DaemonSets' and static pods. */
function lackWhenEmpty(verdict: NodeVerdict, { snapshot }: Case): string | undefined {
  const behaviour = behaviourOf(snapshot.facts.serverVersion);
  const overhead = (resource: string): bigint =>
    verdict.node.pods
      .filter((pod) => ['DaemonSet', 'Node'].includes(controllerOf(pod)?.kind ?? ''))
      .reduce((sum, { spec }) => sum + (podRequests(spec, behaviour).get(resource) ?? 0n), 0n);
  return blockersOf(verdict, 'insufficient').find(
    ({ resource, requested, allocatable }) => requested > allocatable || requested + overhead(resource) > allocatable,
  )?.resource;
}

export function poolSuitabilities(situation: Case): PoolSuitability[] {
  return [...groupBy(situation.verdicts, ({ node }) => poolOf(node.node)?.name)].map(([name, verdicts]) => {
    const alike = verdicts.filter((verdict) => !isOtherKindOfNode(verdict));
    const suits = alike.some((verdict) => !lackWhenEmpty(verdict, situation));
    return { name, suits, lacks: alike[0] && !suits ? lackWhenEmpty(alike[0], situation) : undefined };
  });
}

/** The platform that would make a node to order, where the pod lacks only room. Karpenter's pools may not allow one. */
export function platformThatAddsRoom({ verdicts }: Case): string | undefined {
  return verdicts
    .filter(({ blockers }) => blockers.length > 0 && blockers.every(({ reason }) => reason === 'insufficient'))
    .flatMap(({ node }) => poolOf(node.node) ?? [])
    .map(({ provider }) => (provider === 'karpenter' ? undefined : PROVIDERS[provider].nodesMadeBy))
    .find(isDefined);
}
