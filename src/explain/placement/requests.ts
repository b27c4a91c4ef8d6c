// Where the request that the scheduler uses comes from, when the manifest does not show it, and who holds the room.
import { ANNOTATION } from '../../model/annotations.js';
import { flatten, groupBy, own, sortBy } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Container, LimitRange, Pod, PodSpec, Resources } from '../../model/kube/index.js';
import { controllerKey, describeWorkload, templateOf, workloadOf } from '../../model/owners.js';
import { setAt } from '../../model/patch.js';
import { containersOf, isSidecar } from '../../model/pods.js';
import { count, listOf } from '../../model/prose.js';
import { amountOf, describeAmount, isExtendedResource } from '../../model/quantity.js';
import type { Need } from '../../model/reads.js';
import { allocatableOf, heldBy } from '../../model/requests.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';
import { questionCache } from '../../predicates/caches.js';
import type { NodeVerdict } from '../../predicates/predicate.js';
import type { Case } from '../case.js';
import { present } from '../finding.js';
import { describeMutator, isInjected, mutatorOf } from '../origins.js';
import { nodesOf } from '../rejections.js';
import { writtenRequest } from '../wording.js';

export const sum = (amounts: readonly bigint[]): bigint => amounts.reduce((total, amount) => total + amount, 0n);

const requestOf = ({ resources }: { resources?: Resources }, resource: string): bigint =>
  amountOf(resource, own(resources?.requests, resource));

const limitRangeFor = ({ pod, snapshot }: Case, container: Container, resource: string): LimitRange | undefined =>
  snapshot.list('LimitRange', namespaceOf(pod)).find(({ spec }) =>
    spec?.limits?.some((item) => {
      const given = own(item.defaultRequest, resource) ?? own(item.default, resource);
      return item.type === 'Container' && amountOf(resource, given) === requestOf(container, resource);
    }),
  );

/** LimitRanger's note reads "… set: cpu, memory request for container web; cpu limit for init container setup". */
function wasDefaulted({ pod }: Case, { name }: Container, resource: string): boolean {
  const note = pod.metadata.annotations?.[ANNOTATION.limitRanger] ?? '';
  return note.split(';').some((clause) => {
    const words = clause.split(/[\s,]+/);
    return words.includes(resource) && words.includes('request') && words.at(-1) === name;
  });
}

/** The rest of a sentence about a container whose request was not written as one. */
function sourceOf(situation: Case, container: Container, resource: string): string | undefined {
  const [maker] = situation.owners.chain;
  const written = maker && containersOf(templateOf(maker).spec).find(({ name }) => name === container.name);
  const limitRange = limitRangeFor(situation, container, resource)?.metadata.name;
  const fromLimitRange = `no ${resource} request is written, so ${limitRange ? `LimitRange ${limitRange}` : 'a LimitRange'} supplies its default`;
  if (wasDefaulted(situation, container, resource)) return fromLimitRange;
  const limit = amountOf(resource, own(container.resources?.limits, resource));
  const equalsLimit = limit === requestOf(container, resource) && !isExtendedResource(resource);
  if (!maker) return equalsLimit ? 'the request equals the limit, as it does when only a limit is written' : undefined;
  if (!written) {
    const mutator = mutatorOf(situation);
    return `not in the template, so ${mutator ? describeMutator(mutator) : 'a webhook'} probably added it`;
  }
  if (own(written.resources?.requests, resource) !== undefined) return undefined;
  if (own(written.resources?.limits, resource) === undefined) {
    return limitRange ? fromLimitRange : `the template has no ${resource} request, so admission probably set it`;
  }
  return equalsLimit
    ? `the template sets a ${resource} limit and no request, so the limit becomes the request`
    : undefined;
}

/** The containers whose requests make up the pod's, and how, unless there is just one. */
interface Makeup {
  containers: readonly Container[];
  how?: string;
}

const sumOf = (containers: readonly Container[], resource: string): bigint =>
  sum(containers.map((container) => requestOf(container, resource)));

const describeShare = (container: Container, resource: string): string =>
  `${container.name} (${describeAmount(resource, requestOf(container, resource))})`;

/** Set when an ordinary init container, with the sidecars started before it, needs more than the running pod. */
function initPeak(
  { containers, initContainers = [] }: PodSpec,
  sidecars: readonly Container[],
  resource: string,
): Makeup | undefined {
  const stages = initContainers.flatMap((init, index) => {
    const beside = initContainers.slice(0, index).filter((earlier) => sidecars.includes(earlier));
    return sidecars.includes(init) ? [] : { init, beside, need: sumOf([init, ...beside], resource) };
  });
  const [peak] = sortBy(stages, ({ need }) => -need);
  const later = sumOf([...containers, ...sidecars], resource);
  if (!peak || peak.need <= later) return undefined;
  const asked = requestOf(peak.init, resource);
  const beside = peak.beside.filter((it) => requestOf(it, resource) > 0n).map((it) => describeShare(it, resource));
  const asks = `${describeAmount(resource, asked)}${beside.length > 0 ? ` on top of sidecar ${listOf(beside)}` : ''}`;
  const rest = later > 0n ? `only ${describeAmount(resource, later)}` : 'none';
  return {
    containers: [peak.init],
    how: `Init container ${peak.init.name} sets the request: it asks for ${asks}, and the containers that follow need ${rest}.`,
  };
}

function runningSum(spec: PodSpec, sidecars: readonly Container[], resource: string): Makeup {
  const asking = [...spec.containers, ...sidecars].filter((it) => requestOf(it, resource) > 0n);
  const containers = sortBy(asking, (it) => -requestOf(it, resource));
  const parts = containers.map((it) => `${sidecars.includes(it) ? 'sidecar ' : ''}${describeShare(it, resource)}`);
  return { containers, how: parts.length > 1 ? `The request is the sum of ${listOf(parts, 4)}.` : undefined };
}

function containerOrigins(situation: Case, resource: string): string[] {
  const { spec } = situation.pod;
  const sidecars = situation.behaviour.sidecars ? (spec.initContainers ?? []).filter(isSidecar) : [];
  const { containers, how } = initPeak(spec, sidecars, resource) ?? runningSum(spec, sidecars, resource);
  const bySource = groupBy(containers, (container) => sourceOf(situation, container, resource));
  const traced = [...bySource].map(
    ([source, some]) =>
      source && `${some.length > 1 ? 'Containers' : 'Container'} ${listOf(some.map(({ name }) => name))}: ${source}.`,
  );
  return present([how, ...traced]);
}

export function requestOrigins(situation: Case, resource: string): string[] {
  const { spec } = situation.pod;
  const origins =
    situation.behaviour.podLevelResources && requestOf(spec, resource) > 0n
      ? ["The request is set for the pod as a whole, in spec.resources, and replaces its containers' requests."]
      : containerOrigins(situation, resource);
  const overhead = amountOf(resource, own(spec.overhead, resource));
  const ofClass = `${describeAmount(resource, overhead)} of it is the overhead of RuntimeClass ${spec.runtimeClassName ?? '(unnamed)'}.`;
  return overhead > 0n ? [...origins, ofClass] : origins;
}

function limitRangeAdvice(situation: Case, container: Container, resource: string, meant?: string): Proposal[] {
  const namespace = namespaceOf(situation.pod);
  const range = wasDefaulted(situation, container, resource) && limitRangeFor(situation, container, resource);
  if (!range) return [];
  const index = range.spec?.limits?.findIndex(({ type }) => type === 'Container') ?? 0;
  const patch = [setAt(range, ['spec', 'limits', index, 'defaultRequest', resource], meant)];
  return [
    {
      title: `have the default ${resource} request of LimitRange ${range.metadata.name} ${meant ? `set to ${meant}` : 'lowered'}`,
      ...(meant
        ? { edits: [{ type: 'patch', object: range, patch }] }
        : { calls: [{ namespace, args: ['describe', 'limitrange', range.metadata.name] }] }),
      notes: [`It counts for every pod of ${namespace} that is made afterwards and names no request.`],
    },
  ];
}

/** The change at whatever supplied most of the request, if the template did not. `meant` is for a mistyped one. */
export function requestOriginAdvice(situation: Case, resource: string, meant?: string): Proposal[] {
  const [largest] = sortBy(containersOf(situation.pod.spec), (container) => -requestOf(container, resource));
  if (!largest || requestOf(largest, resource) === 0n) return [];
  const ofRange = limitRangeAdvice(situation, largest, resource, meant);
  const mutator = ofRange.length === 0 && isInjected(situation, largest) ? mutatorOf(situation) : undefined;
  return mutator ? [mutator.advice(`the ${resource} request of ${largest.name}`)] : ofRange;
}

/** Whether the template now asks for another amount than the pod does. */
export function hasRequestChanged({ pod, owners: { top } }: Case, resource: string): boolean {
  return containersOf(top ? templateOf(top).spec : { containers: [] }).some((container) => {
    const written = writtenRequest(container, resource);
    const live = own(containersOf(pod.spec).find((one) => one.name === container.name)?.resources?.requests, resource);
    return written !== undefined && live !== undefined && amountOf(resource, written) !== amountOf(resource, live);
  });
}

const MOST_NAMED = 3;
const MEASURED = ['cpu', 'memory'];

/** A workload, and how much of a resource it requests on some nodes. */
interface Holder {
  pods: readonly [Pod, ...Pod[]];
  held: bigint;
}

const rankings = questionCache<readonly NodeInfo[], Holder[]>();

/** Largest first. Many stuck workloads ask this of the same nodes. */
function holdersOn(nodes: readonly NodeInfo[], resource: string, snapshot: Snapshot): Holder[] {
  return rankings([resource, nodes.map(({ name }) => name).sort()], () => {
    const behaviour = snapshot.behaviour;
    const controllers = groupBy(flatten(nodes.map(({ pods }) => pods)), controllerKey).values();
    const workloads = groupBy(controllers, ([first]) => describeWorkload(workloadOf(first, snapshot))).values();
    const holders = [...workloads].map(([[first, ...rest], ...others]): Holder => {
      const pods = [first, ...rest, ...others.flat()] as const;
      return { pods, held: sum(pods.map((pod) => heldBy(pod, resource, behaviour))) };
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

export function describeLargestRequests(
  nodes: readonly NodeInfo[],
  resource: string,
  snapshot: Snapshot,
): string | false {
  const show = (amount: bigint): string => describeAmount(resource, amount);
  const size = show(sum(nodes.map(({ node }) => allocatableOf(node, resource))));
  const shares = holdersOn(nodes, resource, snapshot).map((holder, rank) => {
    const [workload, used] = [workloadOf(holder.pods[0], snapshot), usageOf(holder, resource, snapshot)];
    const details = present([
      workload.kind !== 'Pod' && `in ${count(holder.pods.length, 'pod')}`,
      used !== undefined && `using ${show(used)}`,
    ]);
    const share = rank === 0 ? `holds ${show(holder.held)} of the ${size} ${resource} there` : show(holder.held);
    return `${describeWorkload(workload)} ${share}${details.length > 0 ? ` (${details.join(', ')})` : ''}`;
  });
  return shares.length > 0 && `${listOf(shares)}. Requests count, not usage.`;
}

export const usageNeeds = (verdicts: readonly NodeVerdict[], snapshot: Snapshot): Need[] =>
  MEASURED.flatMap((resource) => {
    const short = verdicts.filter(
      ({ blockers }) =>
        blockers.every((each) => each.reason === 'insufficient') && blockers.some((each) => each.resource === resource),
    );
    const holders = holdersOn(nodesOf(short), resource, snapshot);
    return holders.map(({ pods }): Need => ({ kind: 'PodMetrics', namespace: namespaceOf(pods[0]) }));
  });
