import type { ResourceBar } from '../../model/cause.js';
import { sortBy } from '../../model/collections.js';
import type { Pod } from '../../model/kube/index.js';
import { controllerOf, priorityOf } from '../../model/pods.js';
import { count } from '../../model/prose.js';
import { describeAmount } from '../../model/quantity.js';
import { allocatableOf, heldBy } from '../../model/requests.js';
import { tenancyOf } from '../../model/tenancy.js';
import { specCulprit } from '../case.js';
import type { WaitHelps } from '../explanation.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { alikeRejections, freeOf, isSpecialResource, nodesOf, type Alike, type Rejection } from '../rejections.js';
import { isLeaving } from '../terminating/index.js';
import { requestTypo } from '../typos.js';
import { HAS, IS, nameNodes, namePods } from '../wording.js';
import { locate, nodesThat, noNode, type PlacementContext } from './context.js';
import { describeHolders } from './holders.js';
import { hasRequestChanged, requestOriginAdvice, requestOrigins } from './request-origin.js';
import { NOT_OFFERED_CAUSES, notOffered } from './resource-not-offered.js';

export const RESOURCE_CAUSES = defineCauses('scheduling', {
  /**
   * A request is far above every node, and would fit in the next smaller unit: `cpu: 500` for `500m`, or `512Gi` for
   * `512Mi`. Correct the unit.
   */
  RequestMistyped: {},
  /**
   * The request is larger than the allocatable of every node that the pod was meant for, so evicting pods or adding
   * like nodes cannot help. Lower the request, or add a larger node.
   *
   * Here, as for `InsufficientResources` and `FreeResourcesFragmented`, the request is traced to its origin: a limit
   * without a request, a LimitRange, an init container, sidecars, an injected container, pod-level `resources`, or a
   * RuntimeClass's overhead.
   */
  RequestExceedsNodeSize: { newNodeHelps: true },
  /**
   * The nodes have too little free. What counts is what their pods request, not what they use. The cause shows the
   * arithmetic for the nearest nodes and the largest requests on the nearest. Waiting helps if terminating pods will
   * free enough, and may help if Jobs will. Otherwise lower the request or add a node.
   */
  InsufficientResources: { newNodeHelps: true },
  /**
   * Together the nodes have enough free and are less than 90% requested, but no one node has enough. Move a replica,
   * lower the request, or add a node.
   */
  FreeResourcesFragmented: { newNodeHelps: true },
  /**
   * The pod would fit but for room that the scheduler keeps for a nominated pod of equal or higher priority, which is
   * named. Add a node, or wait if the pods terminating there leave enough for both.
   */
  RoomHeldForNominatedPod: { newNodeHelps: true },
  /**
   * The node holds as many pods as its kubelet allows. Smaller requests do not help. Move a pod, raise `maxPods`, or
   * add a node.
   */
  PodLimitReached: { newNodeHelps: true },
});

type ResourceRejection = Rejection<'insufficient'>;
type Shortages = Alike<'insufficient'>;

const MOST_BARS = 3;
/** With less than this share requested, the nodes are not full: their free room is in pieces. */
const FULL_PERCENT = 90n;

const total = (amounts: readonly bigint[]): bigint => amounts.reduce((sum, amount) => sum + amount, 0n);

const largest = (amounts: readonly bigint[]): bigint => amounts.reduce((a, b) => (a > b ? a : b), 0n);

const request = ({ blocker: { resource, requested } }: ResourceRejection): string =>
  `${describeAmount(resource, requested)} ${resource}`;

/** A bare number needs its resource; `2Gi` and `500m` are clear beside the request. */
function describeAgain(resource: string, amount: bigint): string {
  const text = describeAmount(resource, amount);
  return resource === 'cpu' && /^\d+$/.test(text) ? `${text} cpu` : text;
}

const isOfKind = (kind: string) => (pod: Pod) => controllerOf(pod)?.kind === kind;

function fitsWithout(scope: PlacementContext, { blocker }: ResourceRejection, pods: readonly Pod[]): boolean {
  const freed = total(pods.map((pod) => heldBy(pod, blocker.resource, scope.behaviour)));
  return blocker.used - freed + blocker.requested <= blocker.allocatable;
}

function barOf({ node, blocker }: ResourceRejection): ResourceBar {
  const { resource, allocatable, used, requested } = blocker;
  const amount = (value: bigint): string => describeAmount(resource, value);
  return {
    node: node.name,
    resource,
    allocatable: amount(allocatable),
    used: amount(used),
    free: amount(freeOf(blocker)),
    requested: amount(requested),
    short: amount(used + requested - allocatable),
    usedShare: Number(used) / Number(allocatable),
    requestedShare: Number(requested) / Number(allocatable),
  };
}

const barsOf = (shortages: readonly ResourceRejection[]): ResourceBar[] =>
  shortages
    .filter(({ blocker }) => blocker.allocatable > 0n)
    .slice(0, MOST_BARS)
    .map(barOf);

const leavingFrom = ({ snapshot }: PlacementContext, { node }: ResourceRejection): Pod[] =>
  tenancyOf(node.pods).terminating.filter((pod) => isLeaving(pod, snapshot));

/** Whether room will come free by itself: surely when pods are terminating, perhaps when Jobs hold it. */
function whetherToWait(scope: PlacementContext, shortages: Shortages): { waitHelps: WaitHelps; evidence: string[] } {
  const freedBy = (podsOn: (shortage: ResourceRejection) => readonly Pod[]): string | undefined => {
    const found = shortages.find((it) => fitsWithout(scope, it, podsOn(it)));
    return found && `${found.node.name} will have room after ${namePods(podsOn(found))}`;
  };
  const terminating = freedBy((it) => leavingFrom(scope, it));
  if (terminating) return { waitHelps: true, evidence: [`${terminating}, now terminating.`] };
  const finishing = freedBy(({ node }) => tenancyOf(node.pods).runByJobs);
  return finishing
    ? { waitHelps: null, evidence: [`${finishing}, run by a Job.`] }
    : { waitHelps: false, evidence: [] };
}

function tooLarge(scope: PlacementContext, shortages: Shortages): Finding {
  const { resource, requested } = shortages[0].blocker;
  const [biggest = shortages[0]] = sortBy(shortages, ({ blocker }) => -blocker.allocatable);
  const sizes = scope.snapshot.nodes.map(({ node }) => allocatableOf(node, resource));
  const meant = hasRequestChanged(scope, resource) ? undefined : requestTypo(resource, requested, largest(sizes));
  const asked = `it requests ${request(biggest)}`;
  const size = describeAgain(resource, biggest.blocker.allocatable);
  const origins = requestOrigins(scope, resource);
  if (meant !== undefined) {
    const unit = resource === 'cpu' ? 'A cpu request without "m" is in whole cores. ' : '';
    return RESOURCE_CAUSES.RequestMistyped({
      headline: `${asked}, where ${meant} was probably meant`,
      culprit: specCulprit(scope),
      evidence: [`${unit}The largest node has ${describeAmount(resource, largest(sizes))}.`, ...origins],
      advice: requestOriginAdvice(scope, resource, meant),
    });
  }
  const bigEnough = scope.snapshot.nodes.filter((_, index) => (sizes[index] ?? 0n) >= requested);
  return RESOURCE_CAUSES.RequestExceedsNodeSize({
    headline:
      shortages.length === 1
        ? `${asked}, and ${nodesThat(scope, [biggest.node], HAS)} only ${size} even when empty`
        : `${asked}, and ${noNode(scope)} has more than ${size} even when empty`,
    culprit: specCulprit(scope),
    evidence: [...origins, ...(bigEnough.length > 0 ? [`Large enough, but ruled out: ${nameNodes(bigEnough)}.`] : [])],
    bars: barsOf([biggest]),
    advice: requestOriginAdvice(scope, resource),
  });
}

function heldForNominated(scope: PlacementContext, shortage: ResourceRejection): Finding {
  const { node, blocker } = shortage;
  const priority = Math.max(...blocker.nominated.map(priorityOf));
  const leaving = tenancyOf(node.pods).terminating;
  return RESOURCE_CAUSES.RoomHeldForNominatedPod({
    headline: `the free ${blocker.resource === 'pods' ? 'pod slots' : blocker.resource} of ${node.name} went to ${namePods(blocker.nominated)}, nominated to that node`,
    culprit: `Node/${node.name}`,
    evidence: [
      `The scheduler keeps a nominated pod's room from pods of no higher priority. Theirs is ${priority}; this pod's is ${priorityOf(scope.pod)}.`,
      ...(leaving.length > 0 ? [`The node is waiting for ${namePods(leaving)} to terminate.`] : []),
    ],
    bars: barsOf([shortage]),
    waitHelps: fitsWithout(scope, shortage, leavingFrom(scope, shortage)),
  });
}

function outOfSlots(scope: PlacementContext, shortages: Shortages): Finding {
  const [{ node, blocker }] = shortages;
  const { waitHelps, evidence } = whetherToWait(scope, shortages);
  const holders =
    node.pods.length > 0
      ? [`${node.name} allows ${count(Number(blocker.allocatable), 'pod')} and holds ${namePods(node.pods)}.`]
      : [];
  return RESOURCE_CAUSES.PodLimitReached({
    headline: `${nodesThat(scope, nodesOf(shortages), IS)} at the limit on pods per node`,
    culprit: 'Resource/pods',
    evidence: [
      ...holders,
      "The limit is the kubelet's maxPods, which on some clouds follows from the node's IP addresses. Smaller requests do not help.",
      ...evidence,
    ],
    waitHelps,
  });
}

function daemonSetShare(scope: PlacementContext, shortages: Shortages): string[] {
  const isHopeless = (it: ResourceRejection): boolean =>
    !fitsWithout(
      scope,
      it,
      it.node.pods.filter((pod) => !isOfKind('DaemonSet')(pod)),
    );
  return shortages.length === scope.meant.length && shortages.every(isHopeless)
    ? ['DaemonSets alone leave too little, so another node of the same size would not help.']
    : [];
}

function outOfRoom(scope: PlacementContext, shortages: Shortages): Finding {
  const [nearest] = shortages;
  const { resource, requested } = nearest.blocker;
  const amount = (value: bigint): string => describeAmount(resource, value);
  const frees = shortages.map(({ blocker }) => freeOf(blocker));
  const size = total(shortages.map(({ blocker }) => blocker.allocatable));
  const percent = size > 0n ? ((size - total(frees)) * 100n) / size : 100n;
  const isFragmented = total(frees) >= requested && percent < FULL_PERCENT;
  const most = largest(frees);
  const free = most === 0n ? 'none' : `${shortages.length > 1 ? 'at most' : 'only'} ${describeAgain(resource, most)}`;
  const isEverywhere = shortages.length > 2 && shortages.length === scope.meant.length;
  const lack = isEverywhere
    ? `${noNode(scope)} has ${most === 0n ? 'any' : `more than ${describeAgain(resource, most)}`}`
    : `${nodesThat(scope, nodesOf(shortages), HAS)} ${free}`;
  const together = isFragmented
    ? `Together the ${count(shortages.length, 'node')} have ${amount(total(frees))} free (${100n - percent}%), but a pod must fit on one node.`
    : `Together the ${count(shortages.length, 'node')} are ${percent}% requested.`;
  const { waitHelps, evidence } = whetherToWait(scope, shortages);
  return RESOURCE_CAUSES[isFragmented ? 'FreeResourcesFragmented' : 'InsufficientResources']({
    headline: `it requests ${request(nearest)}, and ${lack} free`,
    culprit: `Resource/${resource}`,
    evidence: () => [
      ...requestOrigins(scope, resource),
      ...(shortages.length > 1 ? [together] : []),
      ...describeHolders(nodesOf(shortages), resource, scope.snapshot),
      ...daemonSetShare(scope, shortages),
      ...evidence,
    ],
    bars: barsOf(shortages),
    waitHelps,
    advice: waitHelps ? [] : requestOriginAdvice(scope, resource),
  });
}

function shortOf(scope: PlacementContext, shortages: Shortages): Finding {
  const { resource, requested } = shortages[0].blocker;
  const promised = shortages.find(
    (it) => it.blocker.nominated.length > 0 && fitsWithout(scope, it, it.blocker.nominated),
  );
  if (promised) return heldForNominated(scope, promised);
  if (resource === 'pods') return outOfSlots(scope, shortages);
  const size = largest(shortages.map(({ blocker }) => blocker.allocatable));
  if (size === 0n && isSpecialResource(resource)) return notOffered(scope, shortages);
  return size < requested && shortages.length === scope.meant.length
    ? tooLarge(scope, shortages)
    : outOfRoom(scope, shortages);
}

const detect = (scope: PlacementContext): Finding[] =>
  alikeRejections(scope.meant, 'insufficient', ({ resource }) => resource).map((shortages) =>
    locate(shortages, shortOf(scope, shortages)),
  );

export const resources: Detector<PlacementContext> = { causes: { ...RESOURCE_CAUSES, ...NOT_OFFERED_CAUSES }, detect };
