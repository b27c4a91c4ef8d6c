import { sortBy } from '../../model/collections.js';
import type { Pod } from '../../model/kube/index.js';
import { controllerOf, priorityOf } from '../../model/pods.js';
import { count } from '../../model/prose.js';
import { describeAmount } from '../../model/quantity.js';
import type { ResourceBar } from '../../model/report.js';
import { allocatableOf, heldBy } from '../../model/requests.js';
import type { NodeInfo } from '../../model/snapshot.js';
import type { Case } from '../case.js';
import type { WaitHelps } from '../explanation.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { freeOf, isSpecialResource, type Rejection } from '../rejections.js';
import { isLeaving } from '../terminating.js';
import { requestTypo } from '../typos.js';
import { HAS, IS, nameNodes, namePods } from '../wording.js';
import { explainEach, nodesThat, type PlacementContext, type Rejected } from './context.js';
import {
  describeAgain,
  describeLargestRequests,
  hasRequestChanged,
  requestOriginAdvice,
  requestOrigins,
  sum,
} from './requests.js';
import { notOffered } from './resource-not-offered.js';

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

type Shortage = Rejection<'insufficient'>;
type Short = Rejected<'insufficient'>;

const MOST_BARS = 3;
/** With less than this share requested, the nodes are not full: their free room is in pieces. */
const FULL_PERCENT = 90n;

const largest = (amounts: readonly bigint[]): bigint => amounts.reduce((a, b) => (a > b ? a : b), 0n);

const itRequests = ({ blocker: { resource, requested } }: Short): string =>
  `it requests ${describeAmount(resource, requested)} ${resource}`;

/** `no node`, or a narrower phrase where other nodes were never meant. */
const noNode = ({ meant, verdicts }: Short): string =>
  meant.length < verdicts.length ? 'no node meant for it' : 'no node';

function hasRoomWithout(pods: readonly Pod[], { blocker }: Shortage, { behaviour }: Case): boolean {
  const freed = sum(pods.map((pod) => heldBy(pod, blocker.resource, behaviour)));
  return blocker.used - freed + blocker.requested <= blocker.allocatable;
}

function barOf({ node, blocker }: Shortage): ResourceBar {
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

const barsOf = (shortages: readonly Shortage[]): ResourceBar[] =>
  shortages
    .filter(({ blocker }) => blocker.allocatable > 0n)
    .slice(0, MOST_BARS)
    .map(barOf);

const leavingFrom = ({ node }: Shortage, { snapshot }: Case): Pod[] =>
  node.tenancy.terminating.filter((pod) => isLeaving(pod, snapshot));

/** Whether room will come free by itself: surely when pods are terminating, perhaps when Jobs hold it. */
function whetherToWait(short: Short): { waitHelps: WaitHelps; why?: string } {
  const freedBy = (podsOn: (shortage: Shortage) => readonly Pod[]): string | undefined => {
    const found = short.alike.find((it) => hasRoomWithout(podsOn(it), it, short));
    return found && `${found.node.name} will have room after the end of ${namePods(podsOn(found))}`;
  };
  const terminating = freedBy((it) => leavingFrom(it, short));
  if (terminating) return { waitHelps: true, why: `${terminating}, now terminating.` };
  const finishing = freedBy(({ node }) => node.tenancy.runByJobs);
  return finishing ? { waitHelps: null, why: `${finishing}, which a Job runs.` } : { waitHelps: false };
}

function tooLarge(short: Short): Finding {
  const { alike, snapshot } = short;
  const { resource, requested } = short.blocker;
  const sizeOf = ({ node }: NodeInfo): bigint => allocatableOf(node, resource);
  const most = largest(snapshot.nodes.map(sizeOf));
  const meant = hasRequestChanged(short, resource) ? undefined : requestTypo(resource, requested, most);
  const advice = () => requestOriginAdvice(short, resource, meant);
  if (meant !== undefined) {
    const unit = resource === 'cpu' ? 'A cpu request without "m" is in whole cores. ' : '';
    const size = `${unit}The largest node has ${describeAmount(resource, most)}.`;
    const headline = `${itRequests(short)}, where ${meant} was probably meant`;
    return RESOURCE_CAUSES.RequestMistyped({
      headline,
      evidence: () => [size, ...requestOrigins(short, resource)],
      advice,
    });
  }
  const [biggest = short] = sortBy(alike, ({ blocker }) => -blocker.allocatable);
  const atMost = alike.length === 1 ? `${nodesThat(short, HAS)} only` : `${noNode(short)} has more than`;
  const bigEnough = snapshot.nodes.filter((node) => sizeOf(node) >= requested);
  return RESOURCE_CAUSES.RequestExceedsNodeSize({
    headline: () =>
      `${itRequests(short)}, and ${atMost} ${describeAgain(resource, biggest.blocker.allocatable)} even when empty`,
    evidence: () => [
      ...requestOrigins(short, resource),
      bigEnough.length > 0 && `Large enough, but ruled out: ${nameNodes(bigEnough)}.`,
    ],
    bars: () => barsOf([biggest]),
    advice,
  });
}

function heldForNominated(shortage: Shortage, podCase: Case): Finding {
  const { node, blocker } = shortage;
  const { terminating } = node.tenancy;
  return RESOURCE_CAUSES.RoomHeldForNominatedPod({
    culprit: `Node/${node.name}`,
    waitHelps: hasRoomWithout(leavingFrom(shortage, podCase), shortage, podCase),
    headline: () =>
      `the free ${blocker.resource === 'pods' ? 'pod slots' : blocker.resource} of ${node.name} went to ${namePods(blocker.nominated)}, nominated to that node`,
    evidence: () => [
      `The scheduler keeps a nominated pod's room from pods of no higher priority. Theirs is ${Math.max(...blocker.nominated.map(priorityOf))}; this pod's is ${priorityOf(podCase.pod)}.`,
      terminating.length > 0 && `The node is waiting for ${namePods(terminating)} to terminate.`,
    ],
    bars: () => barsOf([shortage]),
  });
}

function outOfSlots(short: Short): Finding {
  const { node, blocker } = short;
  const { waitHelps, why } = whetherToWait(short);
  return RESOURCE_CAUSES.PodLimitReached({
    culprit: 'Resource/pods',
    waitHelps,
    headline: () => `${nodesThat(short, IS)} at the limit on pods per node`,
    evidence: () => [
      node.pods.length > 0 &&
        `${node.name} allows ${count(Number(blocker.allocatable), 'pod')} and holds ${namePods(node.pods)}.`,
      "The limit is the kubelet's maxPods, which on some clouds follows from the node's IP addresses. Smaller requests do not help.",
      why,
    ],
  });
}

function isFullOfDaemonSets(short: Short): boolean {
  const others = ({ pods }: NodeInfo): Pod[] => pods.filter((pod) => controllerOf(pod)?.kind !== 'DaemonSet');
  return (
    short.alike.length === short.meant.length && !short.alike.some((it) => hasRoomWithout(others(it.node), it, short))
  );
}

function describeFree(short: Short, most: bigint): string {
  const { length } = short.alike;
  const amount = describeAgain(short.blocker.resource, most);
  if (length > 2 && length === short.meant.length)
    return `${noNode(short)} has ${most === 0n ? 'any' : `more than ${amount}`}`;
  return `${nodesThat(short, HAS)} ${most === 0n ? 'none' : `${length > 1 ? 'at most' : 'only'} ${amount}`}`;
}

function outOfRoom(short: Short): Finding {
  const { alike } = short;
  const { resource, requested } = short.blocker;
  const frees = alike.map(({ blocker }) => freeOf(blocker));
  const [free, size] = [sum(frees), sum(alike.map(({ blocker }) => blocker.allocatable))];
  const percent = size > 0n ? ((size - free) * 100n) / size : 100n;
  const isFragmented = free >= requested && percent < FULL_PERCENT;
  const together = isFragmented
    ? `have ${describeAmount(resource, free)} free (${100n - percent}%), but a pod must fit on one node`
    : `are ${percent}% requested`;
  const { waitHelps, why } = whetherToWait(short);
  return RESOURCE_CAUSES[isFragmented ? 'FreeResourcesFragmented' : 'InsufficientResources']({
    culprit: `Resource/${resource}`,
    waitHelps,
    headline: () => `${itRequests(short)}, and ${describeFree(short, largest(frees))} free`,
    evidence: () => [
      ...requestOrigins(short, resource),
      alike.length > 1 && `Together the ${count(alike.length, 'node')} ${together}.`,
      describeLargestRequests(short),
      isFullOfDaemonSets(short) &&
        'DaemonSets alone leave too little, so another node of the same size would not help.',
      why,
    ],
    bars: () => barsOf(alike),
    advice: () => (waitHelps ? [] : requestOriginAdvice(short, resource)),
  });
}

function shortOf(short: Short): Finding {
  const { alike, meant } = short;
  const { resource, requested } = short.blocker;
  const promised = alike.find(
    (it) => it.blocker.nominated.length > 0 && hasRoomWithout(it.blocker.nominated, it, short),
  );
  if (promised) return heldForNominated(promised, short);
  if (resource === 'pods') return outOfSlots(short);
  const size = largest(alike.map(({ blocker }) => blocker.allocatable));
  if (size === 0n && isSpecialResource(resource)) return notOffered(short);
  return size < requested && alike.length === meant.length ? tooLarge(short) : outOfRoom(short);
}

export const resources: Detector<PlacementContext> = (scope) =>
  explainEach(scope, 'insufficient', shortOf, ({ resource }) => resource);
