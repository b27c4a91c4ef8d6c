// Reads what only the causes can tell to read: where their debts lead, and what their fixes need.
import { componentNeeds } from '../changes/index.js';
import { awaitsNode, caseOf } from '../explain/case.js';
import type { Finding } from '../explain/finding.js';
import { idleResourceFinding } from '../explain/idle-resource.js';
import { explain, startingFindings } from '../explain/index.js';
import { explainMissingPods } from '../explain/missing-pods/index.js';
import { evidenceNeeds, type EvidenceNeeds } from '../explain/ties/evidence.js';
import { logCall, tailOf } from '../explain/ties/pod-statements.js';
import { mayLeaveNode } from '../fixes/index.js';
import { spell } from '../fixes/spell/commands.js';
import { groupBy, memoize, sortBy, uniqueBy } from '../model/collections.js';
import { customKey, type CustomNeed, type CustomResource } from '../model/custom-resources.js';
import { describing, type Spelling } from '../model/edit.js';
import { namespaceOf, qualifiedName } from '../model/kinds.js';
import type { Pod, Workload } from '../model/kube/index.js';
import { logKey, type LogNeed } from '../model/logs.js';
import { ownersOf, workloadId } from '../model/owners.js';
import { claimNamesOf, controllerOf, isPending, isPlaced } from '../model/pods.js';
import type { Unread } from '../model/report.js';
import type { Need, Snapshot } from '../model/snapshot.js';
import { oneOfEachShape } from './alike.js';
import { podNeeds, replayNeeds } from './needs.js';
import { analyse, type Scope } from './query.js';
import type { Reader } from './reader.js';
import { prepare, type Subjects } from './subjects.js';
import { failedRead } from './unread.js';
import { sketchOf } from './what-if.js';

/** Of many stuck workloads, only so many are followed. The others share what was read for these. */
const MOST_FOLLOWED = 30;
/** A pod without a node or a claim costs a replay, and mostly has the same debts as the next, or none. */
const MOST_PLAIN = 8;
const MOST_LOGGED_PODS = 10;
/** A pod may wait for one that waits for another. */
const LONGEST_CHAIN = 4;

type Stuck = Pod | Workload | CustomResource;

/** Replicas that have started on different nodes may have different reasons, and the first few stand for all. */
function podsToFollow(pods: readonly Pod[], snapshot: Snapshot): Pod[] {
  const byWorkload = [...groupBy(oneOfEachShape(pods.filter(isPending)), (pod) => workloadId(pod, snapshot)).values()];
  const isPlain = (pod: Pod): boolean => awaitsNode(pod) && claimNamesOf(pod).length === 0;
  const plain = byWorkload.map(([first]) => first).filter(isPlain);
  const others = inTurns(byWorkload).filter((pod) => !isPlain(pod));
  return [...others.slice(0, MOST_FOLLOWED), ...plain.slice(0, MOST_PLAIN)];
}

/** The first of each list comes before the second of any. */
function inTurns<T>(lists: readonly (readonly T[])[]): T[] {
  const turns = lists.flatMap((list) => list.map((item, turn) => ({ item, turn })));
  return sortBy(turns, ({ turn }) => turn).map(({ item }) => item);
}

function findingsOf(stuck: Stuck, snapshot: Snapshot): readonly Finding[] {
  if (!('spec' in stuck)) return [idleResourceFinding(stuck, snapshot)];
  if (stuck.kind !== 'Pod') return explainMissingPods(stuck, snapshot)?.findings ?? [];
  return explain(caseOf(snapshot.get('Pod', stuck.metadata.name, namespaceOf(stuck)) ?? stuck, snapshot)).findings;
}

/** The answer is made from this, so a saved file holds no other line, and yet gives the same answer. */
export function withOnlyQuoted(snapshot: Snapshot, quoted: ReadonlySet<string>): Snapshot {
  const logs = snapshot.facts.logs?.map((tail) => ({
    ...tail,
    lines: tail.lines.filter((line, position) => quoted.has(line) && tail.lines.lastIndexOf(line) === position),
  }));
  return logs ? snapshot.withFacts({ logs }) : snapshot;
}

function unreadIn(snapshot: Snapshot, logs: LogNeed[], custom: CustomNeed[], spelling: Spelling): Unread[] {
  const failed = logs.flatMap((need) => tailOf(need, snapshot) ?? []).filter(({ outcome }) => outcome !== 'read');
  const asked = new Set(custom.filter(({ name }) => name !== undefined).map(customKey));
  const denied = (snapshot.facts.customReads ?? []).filter(
    (read) => asked.has(customKey(read)) && /forbidden|failed/.test(read.outcome),
  );
  const reasonOf = (outcome: string): Unread['reason'] => (outcome === 'forbidden' ? outcome : 'failed');
  return [
    ...uniqueBy(failed, ({ namespace }) => namespace).map((tail) => ({
      resource: 'pods/log',
      reason: reasonOf(tail.outcome),
      namespace: tail.namespace,
      detail: tail.detail,
      leavesOpen: `what pod ${tail.pod} logs`,
      command: spell([logCall(tail)], spelling),
    })),
    ...uniqueBy(denied, ({ type }) => type).map(({ type, namespace, name = '', outcome }) => ({
      resource: type.toLowerCase(),
      reason: reasonOf(outcome),
      namespace,
      leavesOpen: `what ${name} reports`,
      command: spell(describing(type.toLowerCase(), name, namespace), spelling),
    })),
  ];
}

/** What only brings a fix or its proof, and so is not missed if it cannot be read. */
function optionalNeeds(
  pods: readonly Pod[],
  found: ReadonlyMap<Stuck, readonly Finding[]>,
  snapshot: Snapshot,
): Need[] {
  const mayMove = (pod: Pod): boolean =>
    mayLeaveNode({ owners: ownersOf(pod, snapshot) }, found.get(pod) ?? startingFindings(caseOf(pod, snapshot)));
  const proposesEdits = ({ advice = [] }: Finding): boolean => advice.some(({ edits }) => edits);
  const toBeMade = [...found].flatMap(([stuck, findings]) =>
    'spec' in stuck && stuck.kind !== 'Pod' && findings.some(proposesEdits) ? sketchOf(stuck) : [],
  );
  const toBeMoved = pods.filter((pod) => isPending(pod) && isPlaced(pod) && controllerOf(pod) && mayMove(pod));
  const tiedPods = [...found.values()].flat().flatMap((finding) => finding.tiedPods ?? []);
  return [
    ...[...toBeMoved, ...toBeMade].flatMap((pod) => replayNeeds(pod, snapshot)),
    ...componentNeeds(tiedPods, snapshot),
  ];
}

/** Follows the debts of the subjects, and of the Pending pods that they wait for. */
export async function gatherEvidence(
  subjects: Subjects,
  idle: readonly CustomResource[],
  reader: Reader,
  scope: Scope,
) {
  const { source } = reader;
  const workloads = [...subjects.workloads, ...subjects.suspects].slice(0, MOST_FOLLOWED);
  const followed = [...podsToFollow(subjects.pods, source.snapshot()), ...workloads, ...idle];
  const [awaited, logs, debts] = [new Map<string, Pod>(), new Map<string, LogNeed[]>(), new Set<string>()];
  const asked: EvidenceNeeds[] = [];
  let found: Map<Stuck, readonly Finding[]>;
  for (let round = 0; ; round++) {
    const before = source.snapshot();
    found = await analyse(scope, undefined, () => new Map(followed.map((one) => [one, findingsOf(one, before)])));
    const owed = [...found].flatMap(([stuck, all]) => all.flatMap(({ debt }) => (debt ? { debt, stuck } : [])));
    const keys = owed.map(({ debt, stuck }) =>
      [qualifiedName(stuck), debt.role, debt.program, debt.pods?.length ?? 0].join(),
    );
    const waitedFor = [...found.values()].flat().flatMap(({ waitsFor }) => waitsFor?.pod ?? []);
    const roots = uniqueBy(waitedFor, qualifiedName).filter((pod) => !awaited.has(qualifiedName(pod)));
    if (round === 2 * LONGEST_CHAIN || (roots.length === 0 && keys.every((key) => debts.has(key)))) break;

    scope.progress?.('Following the evidence');
    for (const key of keys) debts.add(key);
    for (const pod of roots) awaited.set(qualifiedName(pod), pod);
    const wantedIn = memoize((current: Snapshot) => owed.map(({ debt, stuck }) => evidenceNeeds(debt, stuck, current)));
    const snapshot = await reader.readAll(
      (current) => [...podNeeds(roots, current, false), ...wantedIn(current).flatMap(({ objects }) => objects)],
      (current) => wantedIn(current).flatMap(({ custom }) => custom),
    );
    asked.push(...wantedIn(snapshot));
    for (const ofPod of scope.noLogs ? [] : inTurns(wantedIn(snapshot).map((wanted) => wanted.logs)))
      if (ofPod[0] && logs.size < MOST_LOGGED_PODS) logs.set(logKey(ofPod[0]), ofPod);
    await source.readLogs?.([...logs.values()].flat());
    await prepare(roots, scope, snapshot);
    followed.push(...podsToFollow(roots, snapshot));
  }

  const snapshot = source.snapshot();
  const custom = asked.flatMap((wanted) => wanted.custom);
  const isRefused = (need: Need): boolean => (failedRead(need, snapshot)?.outcome ?? 'notInDump') !== 'notInDump';
  return {
    awaited: [...awaited.values()],
    quoted: new Set([...found.values()].flat().flatMap(({ quotedLines = [] }) => quotedLines)),
    unread: unreadIn(snapshot, [...logs.values()].flat(), custom, scope.spelling),
    refused: asked.flatMap(({ objects }) => objects).filter(isRefused),
    optional: await analyse(scope, undefined, () => optionalNeeds(subjects.pods, found, snapshot)),
  };
}
