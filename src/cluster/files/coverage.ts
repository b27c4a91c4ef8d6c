// An ordinary dump does not say what was asked for, so where an absent object is really absent must be inferred.
import { basename, dirname } from 'node:path';
import { flatten, groupBy, isDefined, unique } from '../../model/collections.js';
import { AUTOSCALER_STATUS, KINDS, type Kind, type KubeObject } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { conditionOf, isTerminating } from '../../model/pods.js';
import type { Need } from '../../model/snapshot.js';
import { nodeCountIn } from '../pasted/events.js';
import { objectsIn, type Contents } from './contents.js';
import type { Batch } from './walk.js';

/** Every cluster has these namespaces, and they hold no pods: nobody asks for them but with `-A`. */
const EMPTY_NAMESPACES = ['kube-node-lease', 'kube-public'];
/** Every cluster has the two above, `default` and `kube-system`. */
const FEWEST_NAMESPACES = 4;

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

/** The namespaces that were dumped one by one, as by `cluster-info dump` and must-gather. */
function visitedIn(files: readonly Contents[], namespaces: readonly KubeObject[] = []): string[] {
  const places = new Set(files.flatMap(placesOf));
  const listed = files.flatMap(({ batches }) =>
    batches.flatMap(({ kind, objects }) => (kind ? namespacesIn(objects) : [])),
  );
  return [...listed, ...namespaces.map(({ metadata }) => metadata.name).filter((name) => places.has(name))];
}

/** An object that seems to have been fetched by name says nothing of others of its kind. */
function singleIn(file: Contents): KubeObject[] {
  // must-gather keeps each of these in a file of its own, and has them all.
  const isGathered = /cluster-scoped-resources/.test(file.input.name);
  const objects = isGathered || file.batches.some(({ isList }) => isList) ? [] : objectsIn(file);
  return objects.length === 1 ? objects : [];
}

function hasEveryNode(nodes: readonly KubeObject[], pods: readonly Pod[], areSingles: boolean): boolean {
  const names = new Set(nodes.map(({ metadata }) => metadata.name));
  const runsElsewhere = (pod: Pod): boolean =>
    pod.status?.phase === 'Running' &&
    pod.metadata.resourceVersion !== undefined &&
    !isTerminating(pod) &&
    !names.has(pod.spec.nodeName ?? '');
  const countsThem = (pod: Pod): boolean => nodeCountIn(conditionOf(pod, 'PodScheduled')?.message) === names.size;
  return pods.some(countsThem) || !(areSingles || pods.some(runsElsewhere));
}

/** What these files may be taken to hold in full. docs/dumps.md gives the rules. */
export function coverageOf(files: readonly Contents[], hasRealNode: boolean): Need[] {
  const [batches, all] = [files.flatMap((file) => file.batches), flatten(files.map(objectsIn))];
  const byKind = groupBy(all, ({ kind }) => kind);
  const isMadeUp =
    !hasRealNode &&
    !files.some(({ paste }) => paste) &&
    (byKind.has('Node') || all.every(({ metadata }) => !metadata.resourceVersion));
  const visited = files.flatMap(podListsOf).length > 1 ? visitedIn(files, byKind.get('Namespace')) : undefined;
  const leavesNothingOut = visited ? visitsEveryNamespace(files) : isMadeUp;
  // The autoscaler's status is fetched by name, whatever comes with it.
  const statuses = byKind.get('ConfigMap')?.filter(({ metadata }) => metadata.name === AUTOSCALER_STATUS.name) ?? [];
  const singles = new Set([...statuses, ...(isMadeUp ? [] : files.flatMap(singleIn))]);

  const coverageOfKind = (kind: Kind): Need[] => {
    const holders = batches.filter((batch) => batch.kind === kind || batch.objects.some((held) => held.kind === kind));
    const objects = byKind.get(kind) ?? [];
    const listed = objects.filter((object) => !singles.has(object));
    const hasTypedList = holders.some((batch) => batch.kind === kind);
    if (holders.findLast(({ isList }) => isList)?.isPage) return [];
    const areSingles = objects.length > 0 && listed.length === 0;
    if (kind === 'Node') return hasEveryNode(objects, (byKind.get('Pod') ?? []) as Pod[], areSingles) ? [{ kind }] : [];
    if (listed.length === 0 && !hasTypedList) return [];
    const isWhole =
      !KINDS[kind].namespaced ||
      leavesNothingOut ||
      holders.some((batch) => namespacesIn(batch.objects).length > 1) ||
      (listed.length === 0 && !visited);
    if (isWhole) return [{ kind }];
    const namespaces = unique([...namespacesIn(listed), ...(hasTypedList ? (visited ?? []) : [])]);
    return namespaces.sort().map((namespace) => ({ kind, namespace }));
  };
  const kinds = unique([...byKind.keys(), ...batches.map(({ kind }) => kind).filter(isDefined)]);
  return kinds.sort().flatMap(coverageOfKind);
}
