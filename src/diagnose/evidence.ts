// Reads what the causes' debts lead to. It takes the causes to tell, so this comes after everything else.
import type { Source } from '../cluster/source.js';
import { describing } from '../explain/calls.js';
import { awaitsNode, caseOf } from '../explain/case.js';
import type { Finding } from '../explain/finding.js';
import { idleResourceFinding } from '../explain/idle-resource.js';
import { explain } from '../explain/index.js';
import { explainMissingPods } from '../explain/missing-pods/index.js';
import { evidenceNeeds } from '../explain/ties/evidence.js';
import { logCall, tailOf } from '../explain/ties/logs.js';
import type { Creditor } from '../explain/ties/ties.js';
import { spell, type Spelling } from '../fixes/spell/commands.js';
import { groupBy, memoize, sortBy, uniqueBy } from '../model/collections.js';
import { customKey, type CustomNeed, type CustomResource } from '../model/custom-resources.js';
import { namespaceOf, qualifiedName } from '../model/kinds.js';
import type { Pod, Workload } from '../model/kube/index.js';
import { logKey, type LogNeed } from '../model/logs.js';
import { workloadId } from '../model/owners.js';
import { claimNamesOf, isPending } from '../model/pods.js';
import type { Need } from '../model/reads.js';
import type { Unread } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { usesDevices } from '../predicates/dynamic-resources/claims.js';
import { loadDeviceSelectors } from '../predicates/dynamic-resources/selectors.js';
import { oneOfEachShape } from './alike.js';
import { podNeeds } from './needs.js';
import { analyse, type Scope } from './query.js';
import type { Reader } from './reader.js';
import { failedRead } from './unread.js';

/** Of many stuck workloads, only so many are followed. The others share what was read for these. */
export const MOST_INQUESTS = 30;
/** A pod without a node or a claim costs a replay, and mostly has the same debts as the next, or none. */
const MOST_PLAIN = 8;
const MOST_LOGGED_PODS = 10;
/** A pod may wait for one that waits for another. */
const LONGEST_CHAIN = 4;

/** Something that is stuck, and its causes in a snapshot. */
export interface Inquest {
  subject: Creditor;
  findingsIn: (snapshot: Snapshot) => readonly Finding[];
}

/** Replicas that have started on different nodes may have different reasons, and the first few stand for all. */
export function inquestsOf(pods: readonly Pod[], snapshot: Snapshot): Inquest[] {
  const byWorkload = groupBy(oneOfEachShape(pods.filter(isPending)), (pod) => workloadId(pod, snapshot));
  const turns = [...byWorkload.values()].flatMap((own) => own.map((pod, turn) => ({ pod, turn })));
  const inTurn = sortBy(turns, ({ turn }) => turn);
  const isPlain = ({ pod }: { pod: Pod }): boolean => awaitsNode(pod) && claimNamesOf(pod).length === 0;
  const plain = inTurn.filter((one) => isPlain(one) && one.turn === 0).slice(0, MOST_PLAIN);
  return [...inTurn.filter((one) => !isPlain(one)).slice(0, MOST_INQUESTS), ...plain].map(({ pod }) => ({
    subject: pod,
    findingsIn: (current) =>
      explain(caseOf(current.get('Pod', pod.metadata.name, namespaceOf(pod)) ?? pod, current)).findings,
  }));
}

export const workloadInquest = (subject: Workload): Inquest => ({
  subject,
  findingsIn: (snapshot) => explainMissingPods(subject, snapshot)?.findings ?? [],
});

export const resourceInquest = (subject: CustomResource): Inquest => ({
  subject,
  findingsIn: (snapshot) => [idleResourceFinding(subject, snapshot)],
});

interface Gathered {
  /** The Pending pods that others wait for. */
  awaited: Pod[];
  /** Of the components in debt. */
  tiedPods: Pod[];
  quoted: ReadonlySet<string>;
  unread: Unread[];
  /** What the ties needed, and the cluster would not give. */
  refused: Need[];
}

/** The answer is made from this, so a saved file holds no other line, and yet gives the same answer. */
export function withOnlyQuoted(snapshot: Snapshot, quoted: ReadonlySet<string>): Snapshot {
  const logs = snapshot.facts.logs?.map((tail) => ({
    ...tail,
    lines: tail.lines.filter((line, position) => quoted.has(line) && tail.lines.lastIndexOf(line) === position),
  }));
  return logs ? snapshot.withFacts({ logs }) : snapshot;
}

function unreadIn(
  snapshot: Snapshot,
  logs: readonly LogNeed[],
  custom: readonly CustomNeed[],
  spelling: Spelling,
): Unread[] {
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

export async function gatherEvidence(
  first: readonly Inquest[],
  reader: Reader,
  source: Source,
  scope: Scope,
): Promise<Gathered> {
  const [inquests, awaited] = [[...first], new Map<string, Pod>()];
  const [logs, custom, debts] = [new Map<string, LogNeed[]>(), new Map<string, CustomNeed>(), new Set<string>()];
  const asked: Need[] = [];
  let findings: Finding[];
  for (let round = 0; ; round++) {
    const before = source.snapshot();
    const found = await analyse(scope, undefined, () =>
      inquests.flatMap(({ subject, findingsIn }) => findingsIn(before).map((finding) => ({ subject, finding }))),
    );
    findings = found.map(({ finding }) => finding);
    const owed = found.flatMap(({ subject, finding: { debt } }) =>
      debt
        ? {
            debt,
            subject,
            key: `${qualifiedName(subject)} ${debt.role} ${debt.program ?? ''} ${debt.pods?.length ?? 0}`,
          }
        : [],
    );
    const roots = uniqueBy(
      found.flatMap(({ finding }) => finding.waitsFor?.pod ?? []),
      qualifiedName,
    ).filter((pod) => !awaited.has(qualifiedName(pod)));
    if (round === 2 * LONGEST_CHAIN || (roots.length === 0 && owed.every(({ key }) => debts.has(key)))) break;
    scope.progress?.('Following the evidence');
    for (const { key } of owed) debts.add(key);
    for (const pod of roots) awaited.set(qualifiedName(pod), pod);
    const wantedIn = memoize((snapshot: Snapshot) =>
      owed.map(({ debt, subject }) => evidenceNeeds(debt, subject, snapshot)),
    );
    const objectNeeds = (snapshot: Snapshot): Need[] => [
      ...podNeeds(roots, snapshot, false),
      ...wantedIn(snapshot).flatMap(({ objects }) => objects),
    ];
    for (let fresh: CustomNeed[] = []; ;) {
      await Promise.all(fresh.map(async (need) => source.readCustom?.(need)));
      fresh = uniqueBy(
        wantedIn(await reader.readAll(objectNeeds)).flatMap((wanted) => wanted.custom),
        customKey,
      ).filter((need) => !custom.has(customKey(need)));
      for (const need of fresh) custom.set(customKey(need), need);
      if (fresh.length === 0) break;
    }
    const snapshot = source.snapshot();
    asked.push(...wantedIn(snapshot).flatMap(({ objects }) => objects));
    // Each debt's first pod is read before any debt's second.
    const turns = wantedIn(snapshot).flatMap((wanted) => wanted.logs.map((ofPod, turn) => ({ ofPod, turn })));
    for (const { ofPod } of scope.noLogs ? [] : sortBy(turns, ({ turn }) => turn))
      if (ofPod[0] && logs.size < MOST_LOGGED_PODS) logs.set(logKey(ofPod[0]), ofPod);
    await source.readLogs?.([...logs.values()].flat());
    if (roots.some((pod) => usesDevices(pod, snapshot))) await loadDeviceSelectors();
    inquests.push(...inquestsOf(roots, snapshot));
  }
  const unread = unreadIn(source.snapshot(), [...logs.values()].flat(), [...custom.values()], scope.spelling);
  const quoted = new Set(findings.flatMap(({ quotedLines = [] }) => quotedLines));
  return {
    awaited: [...awaited.values()],
    tiedPods: findings.flatMap(({ tiedPods = [] }) => tiedPods),
    quoted,
    unread,
    refused: asked.filter((need) => (failedRead(need, source.snapshot())?.outcome ?? 'notInDump') !== 'notInDump'),
  };
}
