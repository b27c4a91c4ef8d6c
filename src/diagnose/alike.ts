// Pods that are alike are replayed once. The later ones refer to the first.
import type { Blamed } from '../changes/index.js';
import { awaitsNode, caseOf, type Case } from '../explain/case.js';
import type { Finding } from '../explain/finding.js';
import type { RankedRejections } from '../explain/ranking.js';
import { adviceOnly } from '../fixes/index.js';
import type { Candidate } from '../fixes/judge.js';
import { spellCandidates } from '../fixes/spell/fix.js';
import { goalOf, subjectOf } from '../fixes/subject.js';
import { groupBy, memoize, unique, uniqueBy } from '../model/collections.js';
import type { NamedObject, Spelling } from '../model/edit.js';
import { namespaceOf, qualifiedName } from '../model/kinds.js';
import type { PersistentVolume, Pod } from '../model/kube/index.js';
import { ownersOf, workloadId } from '../model/owners.js';
import { claimNamesOf, conditionOf, controllerOf, isFinished, isTerminating, schedulingShape } from '../model/pods.js';
import type { Snapshot } from '../model/snapshot.js';
import { isBound } from '../model/storage.js';
import { isPasted } from '../model/unprinted.js';
import { repellingSelectors } from '../predicates/inter-pod-affinity.js';
import {
  fullAnswer,
  identityOf,
  inquire,
  searchLater,
  UNSEARCHED,
  waysOutOf,
  type Answer,
  type Asked,
  type Inquiry,
} from './answer.js';
import type { Scope } from './query.js';

// A StatefulSet's members differ in name, and in the volume that each has. Those whose volumes lie in one place are alike.

const OWN_LABELS = ['statefulset.kubernetes.io/pod-name', 'apps.kubernetes.io/pod-index'];

const mentionsOwnLabel = (value: object): boolean => OWN_LABELS.some((key) => JSON.stringify(value).includes(key));
const anyPodRepelsOneMember = memoize((snapshot: Snapshot) => mentionsOwnLabel(repellingSelectors(snapshot)));

const usersByClaim = memoize((pods: readonly Pod[]) =>
  groupBy(pods.filter((pod) => !isFinished(pod)).flatMap(claimNamesOf), (name) => name),
);

const attachedVolumes = memoize(
  (snapshot: Snapshot) =>
    new Set(snapshot.list('VolumeAttachment').map(({ spec }) => spec.source?.persistentVolumeName)),
);

function volumeBehind(claimName: string, namespace: string, snapshot: Snapshot): PersistentVolume | undefined {
  const claim = snapshot.get('PersistentVolumeClaim', claimName, namespace);
  const volume = claim && snapshot.get('PersistentVolume', claim.spec.volumeName ?? '');
  const isSound =
    claim?.status?.phase === 'Bound' && isBound(claim) && !isTerminating(claim) && volume && !isTerminating(volume);
  return isSound && volume.spec.claimRef?.name === claimName ? volume : undefined;
}

/** Undefined unless the claim is bound to a CSI volume that nothing else uses. */
function placeOf(claimName: string, namespace: string, snapshot: Snapshot): unknown {
  const volume = volumeBehind(claimName, namespace, snapshot);
  const isShared = usersByClaim(snapshot.list('Pod', namespace)).get(claimName)?.length !== 1;
  if (!volume?.spec.csi || isShared || attachedVolumes(snapshot).has(volume.metadata.name)) return undefined;
  return [volume.metadata.labels, volume.status, { ...volume.spec, claimRef: undefined, csi: volume.spec.csi.driver }];
}

/** The pod without what is each member's own, or the pod itself if that may matter. */
function asAnyMember(pod: Pod, snapshot: Snapshot): Pod {
  if (controllerOf(pod)?.kind !== 'StatefulSet' || mentionsOwnLabel(pod.spec) || anyPodRepelsOneMember(snapshot))
    return pod;
  const volumes = pod.spec.volumes?.map((volume) => {
    const claim = volume.persistentVolumeClaim;
    const place = claim && placeOf(claim.claimName, namespaceOf(pod), snapshot);
    return claim && place
      ? { ...volume, persistentVolumeClaim: { ...claim, claimName: JSON.stringify(place) } }
      : volume;
  });
  const labels = Object.entries(pod.metadata.labels ?? {}).filter(([key]) => !OWN_LABELS.includes(key));
  return { ...pod, metadata: { ...pod.metadata, labels: Object.fromEntries(labels) }, spec: { ...pod.spec, volumes } };
}

/** Up to this many pods, each gets fixes in its own name. Beyond it, the search would take too long. */
const MOST_PODS_WITH_OWN_FIXES = 20;

/** A StatefulSet's or a DaemonSet's pods all differ, and each one's proof replays all the others. */
const MOST_SEARCHES_A_WORKLOAD = 3;

const shapeOf = memoize((pod: Pod): string => {
  if (!awaitsNode(pod)) return qualifiedName(pod);
  const status = [conditionOf(pod, 'PodScheduled')?.reason, isTerminating(pod)];
  // Pods may differ in what their text does not show, unless one controller made them.
  const maker = controllerOf(pod) ?? (isPasted(pod) && pod.metadata.name);
  return JSON.stringify([maker, pod.metadata.annotations, status]) + schedulingShape(pod);
});

export type PodSet = readonly [Pod, ...Pod[]];

/** One pod of each shape: the others need the same objects read, but for their own events. */
export const oneOfEachShape = (pods: readonly Pod[]): Pod[] => uniqueBy(pods, shapeOf);

/** Sets of pods that get the same answer. Of many members of a StatefulSet, only the first few stand alone. */
export function alikeSets(pods: readonly Pod[], snapshot: Snapshot): PodSet[] {
  const kindsOfEvents = (pod: Pod): string =>
    unique(snapshot.eventsAbout(pod).map((event) => event.reason))
      .sort()
      .join();
  const members = new Map<string, number>();
  const keyOf = (pod: Pod): string => {
    if (pods.length <= MOST_PODS_WITH_OWN_FIXES || !awaitsNode(pod) || controllerOf(pod)?.kind !== 'StatefulSet')
      return shapeOf(pod);
    const id = workloadId(pod, snapshot);
    const earlier = members.get(id) ?? 0;
    members.set(id, earlier + 1);
    return shapeOf(earlier < MOST_SEARCHES_A_WORKLOAD ? pod : asAnyMember(pod, snapshot));
  };
  return [...groupBy(pods, keyOf).values()].flatMap((same) => [...groupBy(same, kindsOfEvents).values()]);
}

/** Whether the pods of a set differ in their claims or labels. */
const areDistinctMembers = ([first, ...others]: PodSet): boolean =>
  others.some((other) => shapeOf(other) !== shapeOf(first));

/** Whether the candidate changes or looks at `pod`, and so is of no use to `other`. */
function isOnlyFor(pod: Pod, other: Pod, { proposal: { edits = [], calls = [] } }: Candidate): boolean {
  const named = [
    ...calls.flatMap(({ args }) => args),
    ...edits
      .flatMap((edit): readonly NamedObject[] => ('pods' in edit ? edit.pods : 'object' in edit ? [edit.object] : []))
      .map(({ metadata }) => metadata.name),
  ];
  return named.includes(pod.metadata.name) && !named.includes(other.metadata.name);
}

/** A StatefulSet's members each have claims of their own. */
const mayBeAboutClaims = ({ rules }: Finding): boolean => rules?.some((rule) => rule.includes('Volume')) ?? true;

export interface AlikePods {
  pods: PodSet;
  /** An earlier set of the same workload stands for it: no fix is searched for, and that set's changes are its own. */
  isSurplus: boolean;
  inquire: (shared?: RankedRejections) => Inquiry;
  /** `answerOne` gives the first pod's answer. The others' follow from it. */
  answer: (inquiry: Inquiry, answerOne: (inquiry: Inquiry) => Answer, spelling: Spelling) => [Answer, ...Answer[]];
}

function answerSet(
  set: PodSet,
  areFew: boolean,
  ...[inquiry, answerOne, spelling]: Parameters<AlikePods['answer']>
): [Answer, ...Answer[]] {
  const [first, second] = set;
  const { stuck, explanation, changes } = inquiry;
  const { snapshot } = stuck;
  const model = answerOne(inquiry);
  if (!second) return [model];
  if (areDistinctMembers(set) && explanation.findings.some(mayBeAboutClaims))
    return [model, ...set.slice(1).map((pod) => answerOne(inquire(caseOf(pod, snapshot), undefined, changes)))];

  const ways = model.offered;
  const candidates = ways?.ranked ?? [];
  const common = candidates.filter((candidate) => !isOnlyFor(first, second, candidate));
  const isPersonal = common.length < candidates.length || (model.report.focus !== undefined && !stuck.owners.top);
  const { focus } = model.report;
  const shared = isPersonal && {
    fixes: ways ? spellCandidates(common, ways.goal, spelling).fixes : [],
    focus: focus && { ...focus, fixes: [] },
    ...UNSEARCHED,
  };
  const offered = ways && { ...ways, ranked: common };
  const copyFor = (pod: Pod): Answer => {
    const twin: Case = { ...stuck, pod };
    const id = workloadId(pod, snapshot);
    // A pod without a controller is a workload of its own, and a plan must clear or leave each.
    const recovery =
      model.recovery && id !== model.recovery.id
        ? {
            ...model.recovery,
            id,
            pod: model.recovery.pod && pod,
            waysOut: searchLater(pod, snapshot, spelling),
            late: {},
          }
        : model.recovery;
    const { report, ...facts } =
      isPersonal && areFew
        ? answerOne(inquire(twin, undefined, changes))
        : {
            ...model,
            recovery,
            offered,
            report: { ...model.report, ...identityOf(twin), ...shared, scheduler: undefined },
          };
    const withoutNodes = { nodes: undefined, nodeGroups: undefined, funnel: undefined };
    return { ...facts, report: { ...report, ...withoutNodes, sameAs: qualifiedName(first) } };
  };
  return [model, ...set.slice(1).map(copyFor)];
}

export function alikePods(pods: readonly Pod[], snapshot: Snapshot): AlikePods[] {
  const areFew = pods.length <= MOST_PODS_WITH_OWN_FIXES;
  const workloads = new Map<string, { sets: number; changes?: readonly Blamed[] }>();
  return alikeSets(pods, snapshot).map((set) => {
    const [first] = set;
    const { namespace, name, owner } = identityOf({ pod: first, owners: ownersOf(first, snapshot) });
    const key = JSON.stringify([namespace, owner ?? name]);
    const workload = workloads.get(key) ?? { sets: 0 };
    workloads.set(key, workload);
    const isSurplus = workload.sets++ >= MOST_SEARCHES_A_WORKLOAD && !areFew;
    return {
      pods: set,
      isSurplus,
      inquire: (shared) => {
        const stuck = caseOf(first, snapshot, undefined, shared?.verdicts);
        const inquiry = inquire(stuck, shared, isSurplus ? workload.changes : undefined);
        workload.changes ??= inquiry.changes;
        return inquiry;
      },
      answer: (...args) => answerSet(set, areFew, ...args),
    };
  });
}

/** A set's full answers. `countsNodes` is as for `findWaysOut`. */
export function answerInFull(set: AlikePods, asked: Asked, countsNodes?: boolean): [Answer, ...Answer[]] {
  const answerOne = (inquiry: Inquiry): Answer => {
    const { stuck, explanation } = inquiry;
    if (!set.isSurplus) return fullAnswer(inquiry, waysOutOf(inquiry, asked.spelling, countsNodes), asked);
    const answer = fullAnswer(inquiry, adviceOnly(goalOf(subjectOf(stuck), explanation.findings)), asked);
    return { ...answer, report: { ...answer.report, noFix: undefined, ...UNSEARCHED } };
  };
  return set.answer(set.inquire(), answerOne, asked.spelling);
}

export const answerPods = (
  pods: readonly Pod[],
  snapshot: Snapshot,
  asked: Asked & Pick<Scope, 'progress'>,
): Answer[] =>
  alikePods(pods, snapshot).flatMap((set) => {
    asked.progress?.(`Replaying ${qualifiedName(set.pods[0])}`);
    return answerInFull(set, asked);
  });
