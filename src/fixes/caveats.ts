// What a successful replay still leaves open. Any of it keeps a fix from being called proven.
import type { Case } from '../explain/case.js';
import type { Finding } from '../explain/finding.js';
import { needsRealNode, roleOf } from '../knowledge/node-roles.js';
import { operatorOf } from '../knowledge/owners.js';
import { groupBy } from '../model/collections.js';
import { KINDS, namespaceOf, type Kind } from '../model/kinds.js';
import type { Pod, StorageClass } from '../model/kube/index.js';
import { DEFAULT_SCHEDULER, schedulerOf } from '../model/pods.js';
import type { Snapshot } from '../model/snapshot.js';
import { classNameOf, waitsForConsumer } from '../model/storage.js';
import { allowsTopology } from '../predicates/volume-binding/index.js';
import { awaitsNewVolume, claimsOf, topologyOf } from '../simulate/binder.js';
import { editsOf } from './draft-edits.js';
import { deliveryFor, isRevised, type Draft, type EditedPod } from './draft.js';

function* lastingHolds(before: Pod, pod: Pod, findings: readonly Finding[]): Generator<string> {
  const changesScheduler = schedulerOf(pod) !== schedulerOf(before);
  for (const finding of findings) {
    const { simulated, schedulerMissing } = finding.traits;
    if (finding.holdsPod && !simulated && !(schedulerMissing && changesScheduler)) yield finding.headline;
  }
  if (schedulerOf(pod) !== DEFAULT_SCHEDULER)
    yield `scheduler ${schedulerOf(pod)} may apply other rules than the default ones`;
}

/** A dump seldom holds these kinds, and most namespaces have none; a read that was refused is another matter. */
function* unreadAdmission({ subject: { snapshot, pod } }: Draft): Generator<string> {
  const kinds: Kind[] = ['LimitRange', 'ResourceQuota'];
  for (const kind of kinds.filter((unknown) => !snapshot.knows(unknown, namespaceOf(pod)))) {
    const wasRefused = snapshot.facts.reads.some(
      (read) => read.kind === kind && ['forbidden', 'failed'].includes(read.outcome),
    );
    if (wasRefused) yield `${KINDS[kind].resource} could not be read, and might refuse the new pod`;
  }
}

/** Whether the pod has a node in every zone that the class could choose. */
function coversEveryZone(storageClass: StorageClass, opens: readonly string[], snapshot: Snapshot): boolean {
  const allowed = snapshot.nodes.filter(({ labels }) => allowsTopology(storageClass, labels));
  const zones = groupBy(allowed, (node) => JSON.stringify(topologyOf(node, storageClass, snapshot) ?? null));
  const open = new Set(opens);
  return [...zones].every(([zone, nodes]) => zone === 'null' || nodes.some(({ name }) => open.has(name)));
}

function* zoneGambles({ pod, snapshot }: EditedPod, opens: readonly string[]): Generator<string> {
  for (const claim of claimsOf(pod, snapshot)) {
    const storageClass = snapshot.get('StorageClass', classNameOf(claim) ?? '');
    if (!storageClass || waitsForConsumer(storageClass) || !awaitsNewVolume(claim, snapshot)) continue;
    if (!coversEveryZone(storageClass, opens, snapshot)) {
      yield `class ${storageClass.metadata.name} makes the volume at once, maybe in a zone where the pod has no node`;
    }
  }
}

function* virtualLandings({ pod, snapshot }: EditedPod, opens: readonly string[]): Generator<string> {
  const nodes = needsRealNode(pod) ? opens.flatMap((name) => snapshot.node(name) ?? []) : [];
  const virtual = nodes.find((node) => roleOf(node) === 'virtual');
  if (virtual) yield `${virtual.name} is a virtual node, which may refuse the pod's volumes or its use of the host`;
}

function* operatorsAgainst(draft: Draft): Generator<string> {
  for (const edit of editsOf(draft)) {
    const operator = edit.type === 'patch' && edit.object.kind !== 'Pod' ? operatorOf(edit.object) : undefined;
    if (operator && edit.type === 'patch' && edit.object.kind !== 'PersistentVolumeClaim')
      yield `${operator} would put the field back`;
  }
}

export function caveatsAbout(
  draft: Draft,
  edited: EditedPod,
  opens: readonly string[],
  findings: readonly Finding[],
): string[] {
  const delivery = deliveryFor(draft);
  return [
    ...(delivery?.way === 'byHand' && delivery.because ? [delivery.because] : []),
    ...draft.steps.flatMap(({ caveat }) => caveat ?? []),
    ...lastingHolds(draft.subject.pod, edited.pod, findings),
    ...operatorsAgainst(draft),
    ...(isRevised(draft) ? unreadAdmission(draft) : []),
    ...zoneGambles(edited, opens),
    ...virtualLandings(edited, opens),
  ];
}

/** New nodes lift no hold, even one that the replay could judge after an edit. */
export const caveatsAboutNewNodes = ({ pod }: Case, findings: readonly Finding[]): string[] => [
  ...lastingHolds(pod, pod, findings),
  ...findings
    .filter(({ traits, holdsPod }) => holdsPod === true || traits.provisionerFault)
    .map(({ headline }) => headline),
];
