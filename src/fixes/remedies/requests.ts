// Changing what a pod asks for. Devices, huge pages and a RuntimeClass's overhead are never cut.
import { requestTypo } from '../../explain/typos.js';
import { own, unique } from '../../model/collections.js';
import { COST } from '../../model/edit.js';
import type { PodSpec, Resources } from '../../model/kube/index.js';
import { isTypoOf } from '../../model/near-names.js';
import { renameAt, setAt, type Path } from '../../model/patch.js';
import { isPlaced } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { amountOf, describeAmount, formatQuantity } from '../../model/quantity.js';
import { allocatableOf, podRequests } from '../../model/requests.js';
import { autoscalerOf } from '../../model/workload-status.js';
import type { BlockerOf } from '../../predicates/blockers.js';
import type { Step } from '../draft.js';
import { specEdit, type Context } from './remedy.js';

const MEBIBYTE = 1024n ** 2n;

/** From which amount on, in which steps. Largest first. */
type Ladder = readonly (readonly [from: bigint, step: bigint])[];

const CPU_LADDER: Ladder = [
  [4000n, 1000n],
  [1000n, 250n],
  [100n, 50n],
  [10n, 10n],
];

const BYTE_LADDER: Ladder = [
  [4096n * MEBIBYTE, 1024n * MEBIBYTE],
  [512n * MEBIBYTE, 256n * MEBIBYTE],
  [32n * MEBIBYTE, 32n * MEBIBYTE],
];

/** The nearest amount at or below this one that a person would write. Undefined if too small to run anything on. */
export function roundDown(resource: string, amount: bigint): bigint | undefined {
  const step = (resource === 'cpu' ? CPU_LADDER : BYTE_LADDER).find(([from]) => amount >= from)?.[1];
  return step === undefined ? undefined : amount - (amount % step);
}

/** The largest amount up to `most` that passes a test which, once failed, fails for all larger amounts. 0 if none does. */
export function largestThat(passes: (amount: bigint) => boolean, most: bigint): bigint {
  let [low, high] = [0n, most];
  while (low < high) {
    const middle = (low + high + 1n) / 2n;
    if (passes(middle)) low = middle;
    else high = middle - 1n;
  }
  return low;
}

type ResourceBlocker = BlockerOf<'insufficient'>;

const RISKS: Readonly<Record<string, string>> = {
  cpu: 'it will be slowed when the node is busy',
  memory: 'it may be evicted or killed when the node runs short',
  'ephemeral-storage': 'it may be evicted when the disk fills',
};

/** A place in the edited spec where resources are written, with what the admitted pod has there. */
interface ResourcesField {
  name: string;
  path: Path;
  written: Resources;
  admitted: Resources;
}

function slotsOf({ draft: { spec }, pod }: Context): ResourcesField[] {
  const containers = (['containers', 'initContainers'] as const).flatMap((list) =>
    (spec[list] ?? []).map(({ name, resources = {} }, index) => ({
      name,
      path: [list, index, 'resources'],
      written: resources,
      admitted: pod.spec[list]?.find((container) => container.name === name)?.resources ?? {},
    })),
  );
  const podLevel = spec.resources && {
    name: 'spec.resources',
    path: ['resources'],
    written: spec.resources,
    admitted: pod.spec.resources ?? {},
  };
  return podLevel ? [...containers, podLevel] : containers;
}

const requestIn = ({ admitted }: ResourcesField, resource: string): bigint =>
  amountOf(resource, own(admitted.requests, resource));

function typoSteps({ resource }: ResourceBlocker, context: Context): Step[] {
  const { draft, snapshot, node } = context;
  const largest = snapshot.nodes.reduce(
    (most, other) => (allocatableOf(other.node, resource) > most ? allocatableOf(other.node, resource) : most),
    0n,
  );
  const offered =
    largest === 0n
      ? Object.keys(node.node.status?.allocatable ?? {}).find((name) => isTypoOf(resource, name))
      : undefined;
  return slotsOf(context).flatMap((slot): Step[] => {
    const sides = (['requests', 'limits'] as const).filter((side) => own(slot.written[side], resource) !== undefined);
    const patch = sides.flatMap((side) => {
      const meant = requestTypo(resource, amountOf(resource, own(slot.written[side], resource)), largest);
      if (meant !== undefined) return setAt(draft.spec, [...slot.path, side, resource], meant);
      return offered === undefined ? [] : renameAt([...slot.path, side], resource, offered);
    });
    const meant = offered ?? requestTypo(resource, requestIn(slot, resource), largest);
    if (meant === undefined || patch.length === 0) return [];
    const title = `request ${offered ?? `${meant} ${resource}`} in ${slot.name}`;
    return [{ kind: 'mendRequest', title, cost: COST.mend, edit: specEdit(...patch), gradual: true }];
  });
}

/** What the pod would ask for in all if no slot asked for more than `cap`. */
function totalUnder(
  cap: bigint,
  resource: string,
  slots: readonly ResourcesField[],
  { pod: { spec }, snapshot }: Context,
): bigint {
  const capped = <T extends { resources?: Resources }>(holder: T): T => {
    const slot = slots.find(({ admitted }) => admitted === holder.resources);
    return slot && requestIn(slot, resource) > cap
      ? { ...holder, resources: { requests: { [resource]: formatQuantity(resource, cap) } } }
      : holder;
  };
  const containers: PodSpec = {
    containers: spec.containers.map(capped),
    initContainers: spec.initContainers?.map(capped),
    overhead: spec.overhead,
  };
  const behaviour = snapshot.behaviour;
  const totalOf = (whole: PodSpec): bigint => podRequests(whole, behaviour).get(resource) ?? 0n;
  const [ofContainers, ofPod] = [totalOf(containers), totalOf({ ...containers, resources: capped(spec).resources })];
  // A pod-level request may not fall below its containers' sum, which must then be capped further.
  return ofContainers > ofPod ? ofContainers * 1_000_000n : ofPod;
}

/** The largest total with which all of the workload's Pending pods would fit on the nodes that it was meant for. */
function shareOfFreeRoom(resource: string, most: bigint, { draft, snapshot }: Context): bigint {
  const pending = BigInt(draft.subject.pods.filter((pod) => !isPlaced(pod)).length);
  if (pending < 2n) return most;
  const behaviour = snapshot.behaviour;
  const free = draft.subject.verdicts
    .filter(({ blockers }) => blockers.every(({ reason }) => reason === 'insufficient'))
    .map(({ node }) => allocatableOf(node.node, resource) - (node.room(behaviour).used.get(resource) ?? 0n))
    .filter((room) => room > 0n)
    .sort((a, b) => Number(b - a))
    .slice(0, Number(pending));
  return largestThat((total) => free.reduce((fit, room) => fit + room / total, 0n) >= pending, most);
}

function cutSteps({ resource, requested }: ResourceBlocker, room: bigint, context: Context): Step[] {
  const slots = slotsOf(context);
  const cap = roundDown(
    resource,
    largestThat((tried) => totalUnder(tried, resource, slots, context) <= room, room),
  );
  const cut = slots.filter((slot) => cap !== undefined && requestIn(slot, resource) > cap);
  if (cap === undefined || cut.length === 0) return [];
  const total = totalUnder(cap, resource, slots, context);
  const kept = Number(total) / Number(requested);
  // Nobody chose a request that was copied from a limit or a LimitRange.
  const wasChosen = cut.some(({ written }) => own(written.requests, resource) !== undefined);
  const fitsNoNode = context.snapshot.nodes.every(({ node }) => allocatableOf(node, resource) < requested);
  const least = !wasChosen ? COST.complete : fitsNoNode ? COST.adjust - 0.5 : COST.cut;
  const { workload } = context.draft;
  const autoscaler = workload && autoscalerOf(workload, context.snapshot)?.metadata.name;
  const quantity = formatQuantity(resource, cap);
  const show = (amount: bigint): string => describeAmount(resource, amount);
  const which = slots.length > 1 ? ` in ${listOf(cut.map(({ name }) => name))}` : '';
  return [
    {
      kind: 'request',
      title: `request ${quantity} ${resource}${which}`,
      cost: least + (least === COST.cut ? 2 : 8) * (1 - kept) ** 2 + (kept < 0.1 ? COST.loosen : 0),
      edit: specEdit(...cut.map(({ path }) => setAt(context.draft.spec, [...path, 'requests', resource], quantity))),
      notes: [
        `The pod is then sure of ${show(total)} ${resource}, not ${show(requested)}. If it needs more, ${own(RISKS, resource) ?? ''}.`,
        ...(autoscaler
          ? [`HorizontalPodAutoscaler ${autoscaler} then sees a higher utilisation, and may add replicas.`]
          : []),
      ],
    },
  ];
}

export function requestSteps(shortage: ResourceBlocker, context: Context): Step[] {
  const { resource, allocatable, used } = shortage;
  const typos = typoSteps(shortage, context);
  // Cutting the request to whatever is free would hide the typo.
  if (typos.length > 0 || !own(RISKS, resource) || used >= allocatable) return typos;
  const rooms = unique([allocatable - used, shareOfFreeRoom(resource, allocatable - used, context)]);
  return rooms.flatMap((room) => cutSteps(shortage, room, context));
}
