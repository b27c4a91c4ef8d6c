import { flatten, groupBy, present, sortBy } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { controllerKey, describeWorkload, nameWorkloadOf, templateOf, workloadOf } from '../../model/owners.js';
import { containersOf, controllerOf, priorityOf } from '../../model/pods.js';
import { count, HAS, IS, listOf } from '../../model/prose.js';
import { amountOf, describeAmount, largestOf, sum } from '../../model/quantity.js';
import type { ResourceBar } from '../../model/report.js';
import { allocatableOf, heldBy } from '../../model/requests.js';
import type { Need, NodeInfo, Snapshot } from '../../model/snapshot.js';
import type { NodeVerdict } from '../../predicates/blockers.js';
import { questionCache } from '../../predicates/caches.js';
import { freeOf, isSpecialResource, nodesOf, type Rejection } from '../case.js';
import { defineCauses, type Finding } from '../finding.js';
import { changedRequests } from '../outdated.js';
import { inheritsFrom, isLeaving } from '../terminating.js';
import { isMeantAsWritten, requestTypo } from '../typos.js';
import { nameNodes, namePods } from '../wording.js';
import { explainEach, type Rejected } from './context.js';
import { requestOriginAdvice, requestOrigins } from './requests.js';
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
   * free enough that no other pod takes first, and may help if Jobs will. Otherwise lower the request or add a node.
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

type ShortNode = Rejection<'insufficient'>;
type Short = Rejected<'insufficient'>;

const MOST_BARS = 3;
/** With less than this share requested, the nodes are not full: their free room is in pieces. */
const FULL_PERCENT = 90n;

const itRequests = ({ blocker: { resource, requested } }: Short): string =>
  `it requests ${describeAmount(resource, requested)} ${resource}`;

/** `no node`, or a narrower phrase where other nodes were never meant. */
const noNode = ({ meant, verdicts }: Short): string =>
  meant.length < verdicts.length ? 'no node meant for it' : 'no node';

/** A bare number needs its resource; `2Gi` and `500m` are clear beside the request. */
function describeAgain(resource: string, amount: bigint): string {
  const text = describeAmount(resource, amount);
  return resource === 'cpu' && /^\d+$/.test(text) ? `${text} cpu` : text;
}

/** The nearest of the nodes that would have room without some of its pods, and those pods. */
function roomWithout(podsOn: (shortage: ShortNode) => readonly Pod[], { alike, behaviour }: Short) {
  const found = alike.find((shortage) => {
    const { resource, used, requested, allocatable } = shortage.blocker;
    return used - sum(podsOn(shortage).map((pod) => heldBy(pod, resource, behaviour))) + requested <= allocatable;
  });
  return found && { ...found, pods: podsOn(found) };
}

function barOf({ node, blocker }: ShortNode): ResourceBar {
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

function barsOf(shortages: readonly ShortNode[]): ResourceBar[] {
  const offering = shortages.filter(({ blocker }) => blocker.allocatable > 0n);
  return offering.slice(0, MOST_BARS).map(barOf);
}

const roomOnceLeft = (short: Short) =>
  roomWithout(({ node }) => node.tenancy.terminating.filter((pod) => isLeaving(pod, short.snapshot)), short);

/** Adds whether room will come free by itself, as terminating pods or those of Jobs end. */
function withOutlook(finding: Finding, short: Short): Finding {
  const terminating = roomOnceLeft(short);
  const found = terminating ?? roomWithout(({ node }) => node.tenancy.runByJobs, short);
  if (!found) return finding;
  const why = terminating ? 'now terminating' : 'which a Job runs';
  const evidence = () => `${found.node.name} will have room after the end of ${namePods(found.pods)}, ${why}.`;
  const waitHelps = terminating ? inheritsFrom(terminating.pods, short) : null;
  return finding.with(waitHelps ? { waitHelps, advice: [] } : { waitHelps }).adding({ evidence });
}

function tooLarge(short: Short): Finding {
  const { pod, owners, alike, snapshot } = short;
  const { resource, requested } = short.blocker;
  const sizeOf = ({ node }: NodeInfo): bigint => allocatableOf(node, resource);
  const most = largestOf(snapshot.nodes.map(sizeOf));
  const changed = owners.top ? changedRequests(containersOf(pod.spec), templateOf(owners.top).spec) : [];
  const isMeant = changed.some((it) => it.resource === resource) || isMeantAsWritten(resource, short);
  const meant = isMeant ? undefined : requestTypo(resource, requested, most);
  const advice = () => requestOriginAdvice(short, resource, meant);
  if (meant !== undefined) {
    const unit = resource === 'cpu' ? 'A cpu request without "m" is in whole cores. ' : '';
    const size = `${unit}The largest node has ${describeAmount(resource, most)}.`;
    const headline = `${itRequests(short)}, where ${meant} was probably meant`;
    const evidence = () => [size, ...requestOrigins(short, resource)];
    return RESOURCE_CAUSES.RequestMistyped({ headline, evidence, advice });
  }
  const [biggest = short] = sortBy(alike, ({ blocker }) => -blocker.allocatable);
  const atMost = alike.length === 1 ? `${short.nodesThat(HAS)} only` : `${noNode(short)} has more than`;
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

function heldForNominated(short: Short): Finding {
  const { pod, node } = short;
  const { resource, nominated } = short.blocker;
  const { terminating } = node.tenancy;
  return RESOURCE_CAUSES.RoomHeldForNominatedPod({
    culprit: `Node/${node.name}`,
    waitHelps: roomOnceLeft(short) !== undefined,
    headline: `the free ${resource === 'pods' ? 'pod slots' : resource} of ${node.name} went to ${namePods(nominated)}, nominated to that node`,
    evidence: () => [
      `The scheduler keeps a nominated pod's room from pods of no higher priority. Theirs is ${Math.max(...nominated.map(priorityOf))}; this pod's is ${priorityOf(pod)}.`,
      terminating.length > 0 && `The node is waiting for ${namePods(terminating)} to terminate.`,
    ],
    bars: () => barsOf([short]),
  });
}

const outOfSlots = ({ node: { name, pods }, blocker, nodesThat }: Short): Finding =>
  RESOURCE_CAUSES.PodLimitReached({
    culprit: 'Resource/pods',
    headline: `${nodesThat(IS)} at the limit on pods per node`,
    evidence: () => [
      pods.length > 0 && `${name} allows ${count(Number(blocker.allocatable), 'pod')} and holds ${namePods(pods)}.`,
      "The limit is the kubelet's maxPods, which on some clouds follows from the node's IP addresses. Smaller requests do not help.",
    ],
  });

const allButDaemons = ({ node }: ShortNode): Pod[] =>
  node.pods.filter((pod) => controllerOf(pod)?.kind !== 'DaemonSet');

const MOST_NAMED = 3;
const MEASURED = ['cpu', 'memory'];

/** A workload, and how much of a resource it requests on some nodes. */
type Holder = Readonly<{ pods: readonly [Pod, ...Pod[]]; held: bigint }>;

const rankings = questionCache<readonly NodeInfo[], Holder[]>();

/** Largest first. Many stuck workloads ask this of the same nodes. */
function holdersOn(nodes: readonly NodeInfo[], resource: string, snapshot: Snapshot): Holder[] {
  return rankings([resource, nodes.map(({ name }) => name).sort()], () => {
    const controllers = groupBy(flatten(nodes.map(({ pods }) => pods)), controllerKey).values();
    const workloads = groupBy(controllers, ([first]) => nameWorkloadOf(first, snapshot)).values();
    const holders = [...workloads].map(([[first, ...rest], ...others]): Holder => {
      const pods = [first, ...rest, ...others.flat()] as const;
      return { pods, held: sum(pods.map((pod) => heldBy(pod, resource, snapshot.behaviour))) };
    });
    return sortBy(
      holders.filter(({ held }) => held > 0n),
      ({ held }) => -held,
      ({ pods }) => controllerKey(pods[0]),
    ).slice(0, MOST_NAMED);
  })(snapshot.nodes);
}

/** Undefined unless the metrics API has every one of the pods. */
function usageOf({ pods }: Holder, resource: string, snapshot: Snapshot): bigint | undefined {
  const metrics = pods.flatMap((pod) => snapshot.get('PodMetrics', pod.metadata.name, namespaceOf(pod)) ?? []);
  const amounts = metrics.flatMap(({ containers = [] }) =>
    containers.map(({ usage }) => amountOf(resource, usage?.[resource])),
  );
  return MEASURED.includes(resource) && metrics.length === pods.length ? sum(amounts) : undefined;
}

function describeLargestRequests({ nodes, snapshot, blocker: { resource } }: Short) {
  const show = (amount: bigint): string => describeAmount(resource, amount);
  const size = show(sum(nodes.map(({ node }) => allocatableOf(node, resource))));
  const shares = holdersOn(nodes, resource, snapshot).map((holder, rank) => {
    const [workload, used] = [workloadOf(holder.pods[0], snapshot), usageOf(holder, resource, snapshot)];
    const details = present([
      workload.kind !== 'Pod' && `in ${count(holder.pods.length, 'pod')}`,
      used !== undefined && `using ${show(used)}`,
    ]);
    // Beside millicores, a bare number would read as millicores too.
    const held = size.endsWith('m') ? describeAgain(resource, holder.held) : show(holder.held);
    const share = rank === 0 ? `holds ${held} of the ${size} ${resource} there` : held;
    return `${describeWorkload(workload)} ${share}${details.length > 0 ? ` (${details.join(', ')})` : ''}`;
  });
  return shares.length > 0 && `${listOf(shares)}. Requests count, not usage.`;
}

export const usageNeeds = (verdicts: readonly NodeVerdict[], snapshot: Snapshot): Need[] =>
  MEASURED.flatMap((resource) => {
    const isOnlyShort = ({ blockers }: NodeVerdict): boolean =>
      blockers.every((each) => each.reason === 'insufficient') && blockers.some((each) => each.resource === resource);
    const holders = holdersOn(nodesOf(verdicts.filter(isOnlyShort)), resource, snapshot);
    return holders.map(({ pods }): Need => ({ kind: 'PodMetrics', namespace: namespaceOf(pods[0]) }));
  });

function describeFree(short: Short, most: bigint): string {
  const { length } = short.alike;
  const amount = describeAgain(short.blocker.resource, most);
  if (length > 2 && length === short.meant.length)
    return `${noNode(short)} has ${most === 0n ? 'any' : `more than ${amount}`}`;
  return `${short.nodesThat(HAS)} ${most === 0n ? 'none' : `${length > 1 ? 'at most' : 'only'} ${amount}`}`;
}

function outOfRoom(short: Short): Finding {
  const { alike, meant } = short;
  const { resource, requested } = short.blocker;
  const frees = alike.map(({ blocker }) => freeOf(blocker));
  const [free, size] = [sum(frees), sum(alike.map(({ blocker }) => blocker.allocatable))];
  const percent = size > 0n ? ((size - free) * 100n) / size : 100n;
  const isFragmented = free >= requested && percent < FULL_PERCENT;
  const together = isFragmented
    ? `have ${describeAmount(resource, free)} free (${100n - percent}%), but a pod must fit on one node`
    : `are ${percent}% requested`;
  const isFullOfDaemons = (): boolean => alike.length === meant.length && !roomWithout(allButDaemons, short);
  return RESOURCE_CAUSES[isFragmented ? 'FreeResourcesFragmented' : 'InsufficientResources']({
    culprit: `Resource/${resource}`,
    headline: () => `${itRequests(short)}, and ${describeFree(short, largestOf(frees))} free`,
    evidence: () => [
      ...requestOrigins(short, resource),
      alike.length > 1 && `Together the ${count(alike.length, 'node')} ${together}.`,
      describeLargestRequests(short),
      isFullOfDaemons() && 'DaemonSets alone leave too little, so another node of the same size would not help.',
    ],
    bars: () => barsOf(alike),
    advice: () => requestOriginAdvice(short, resource),
  });
}

export const resources = explainEach('insufficient', (short) => {
  const { alike, meant } = short;
  const { resource, requested } = short.blocker;
  const promised = roomWithout(({ blocker }) => blocker.nominated, short);
  if (promised) return heldForNominated({ ...short, ...promised, alike: [promised] });
  if (resource === 'pods') return withOutlook(outOfSlots(short), short);
  const size = largestOf(alike.map(({ blocker }) => blocker.allocatable));
  if (size === 0n && isSpecialResource(resource)) return notOffered(short);
  return size < requested && alike.length === meant.length ? tooLarge(short) : withOutlook(outOfRoom(short), short);
});
