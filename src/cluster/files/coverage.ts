// An ordinary dump does not say what was asked for, so where an absent object is really absent must be inferred.
import { basename, dirname } from 'node:path';
import { groupBy, isDefined, unique } from '../../model/collections.js';
import { AUTOSCALER_STATUS, KINDS, type Kind, type KubeObject } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { conditionOf, isTerminating } from '../../model/pods.js';
import type { Need } from '../../model/reads.js';
import type { Batch, Contents } from './contents.js';

/** Every cluster has these namespaces, and they hold no pods: nobody asks for them but with `-A`. */
const EMPTY_NAMESPACES = ['kube-node-lease', 'kube-public'];
/** Every cluster has the two above, `default` and `kube-system`. */
const FEWEST_NAMESPACES = 4;

interface DumpedObjects {
  batches: readonly Batch[];
  objects: ReadonlyMap<Kind, readonly KubeObject[]>;
  /** Objects that seem to have been fetched by name, which says nothing of others of their kind. */
  singles: ReadonlySet<KubeObject>;
  /** The namespaces that were dumped one by one, as by `cluster-info dump` and must-gather. */
  visited?: readonly string[];
  /** Nothing was left out: every namespace was visited, or the file describes a cluster that is made up. */
  isComplete: boolean;
}

const namespacesIn = (objects: readonly KubeObject[]): string[] =>
  unique(objects.map(({ metadata }) => metadata.namespace)).filter(isDefined);

const podListsOf = ({ batches }: Contents): Batch[] => batches.filter(({ kind }) => kind === 'Pod');

/** An empty list of pods names no namespace, but its folder does or, in a support bundle, its file. */
const placesOf = (file: Contents): string[] =>
  podListsOf(file).length > 0
    ? [basename(dirname(file.input.name)), basename(file.input.name).replace(/\..*/, '')]
    : [];

function visitsEveryNamespace(files: readonly Contents[]): boolean {
  const places = files.flatMap(placesOf);
  // In one stream an empty list names no namespace. The two empty namespaces sort next to each other.
  const hasEmptyPair = (lists: readonly Batch[]): boolean =>
    lists.length >= FEWEST_NAMESPACES &&
    lists.some(({ objects }, i) => objects.length === 0 && lists[i + 1]?.objects.length === 0);
  return EMPTY_NAMESPACES.every((name) => places.includes(name)) || files.map(podListsOf).some(hasEmptyPair);
}

function singleIn({ input, batches }: Contents): KubeObject[] {
  const objects = batches.flatMap((batch) => batch.objects);
  // must-gather keeps each of these in a file of its own, and has them all.
  const isGathered = /cluster-scoped-resources/.test(input.name);
  return objects.length === 1 && !isGathered && batches.every(({ isList }) => !isList) ? objects : [];
}

function dumpedObjectsOf(files: readonly Contents[], hasRealNode: boolean): DumpedObjects {
  const batches = files.flatMap((file) => file.batches);
  const all = batches.flatMap((batch) => batch.objects);
  const objects = groupBy(all, ({ kind }) => kind);
  const isByNamespace = files.flatMap(podListsOf).length > 1;
  const isMadeUp =
    !hasRealNode &&
    !files.some(({ paste }) => paste) &&
    (objects.has('Node') || all.every(({ metadata }) => !metadata.resourceVersion));
  const places = new Set(files.flatMap(placesOf));
  const namespaces = (objects.get('Namespace') ?? []).map(({ metadata }) => metadata.name);
  const listed = namespacesIn(batches.flatMap((batch) => (batch.kind ? batch.objects : [])));
  // The autoscaler's status is fetched by name, whatever comes with it.
  const statuses = (objects.get('ConfigMap') ?? []).filter(({ metadata }) => metadata.name === AUTOSCALER_STATUS.name);
  return {
    batches,
    objects,
    singles: new Set([...statuses, ...(isMadeUp ? [] : files.flatMap(singleIn))]),
    visited: isByNamespace ? unique([...listed, ...namespaces.filter((name) => places.has(name))]) : undefined,
    isComplete: isByNamespace ? visitsEveryNamespace(files) : isMadeUp,
  };
}

const nodeCountSeenBy = (pod: Pod): number =>
  Number(/^0\/(\d+) nodes/.exec(conditionOf(pod, 'PodScheduled')?.message ?? '')?.[1]);

function hasEveryNode({ objects, singles }: DumpedObjects): boolean {
  const nodes = objects.get('Node') ?? [];
  const pods = (objects.get('Pod') ?? []).filter((pod) => pod.kind === 'Pod');
  const names = new Set(nodes.map(({ metadata }) => metadata.name));
  if (pods.some((pod) => nodeCountSeenBy(pod) === names.size)) return true;
  const runsElsewhere = (pod: Pod): boolean =>
    pod.status?.phase === 'Running' &&
    pod.metadata.resourceVersion !== undefined &&
    !isTerminating(pod) &&
    !names.has(pod.spec.nodeName ?? '');
  return !pods.some(runsElsewhere) && (nodes.length === 0 || nodes.some((node) => !singles.has(node)));
}

function coverageOfKind(kind: Kind, dumped: DumpedObjects): Need[] {
  const { batches, objects, singles, visited, isComplete } = dumped;
  const holders = batches.filter((batch) => batch.kind === kind || batch.objects.some((held) => held.kind === kind));
  const listed = (objects.get(kind) ?? []).filter((object) => !singles.has(object));
  const hasTypedList = holders.some((batch) => batch.kind === kind);
  if (holders.findLast(({ isList }) => isList)?.isPage) return [];
  if (kind === 'Node') return hasEveryNode(dumped) ? [{ kind }] : [];
  if (listed.length === 0 && !hasTypedList) return [];
  const isWhole =
    !KINDS[kind].namespaced ||
    isComplete ||
    holders.some((batch) => namespacesIn(batch.objects).length > 1) ||
    (listed.length === 0 && !visited);
  if (isWhole) return [{ kind }];
  const namespaces = unique([...namespacesIn(listed), ...(hasTypedList ? (visited ?? []) : [])]);
  return namespaces.sort().map((namespace) => ({ kind, namespace }));
}

/** What these files may be taken to hold in full. docs/dumps.md gives the rules. */
export function coverageOf(files: readonly Contents[], hasRealNode: boolean): Need[] {
  const dumped = dumpedObjectsOf(files, hasRealNode);
  const kinds = unique([...dumped.objects.keys(), ...dumped.batches.map(({ kind }) => kind).filter(isDefined)]);
  return kinds.sort().flatMap((kind) => coverageOfKind(kind, dumped));
}
