// The release of a component that owes the pod something, such as a node agent, and that has been down since.
import { operatorOf } from '../knowledge/owners.js';
import { uniqueBy } from '../model/collections.js';
import { COST, type Proposal } from '../model/edit.js';
import { createdAt, timeOf } from '../model/history.js';
import type { Pod } from '../model/kube/index.js';
import { controllerKey, describeWorkload, ownersOf, revisionOf, workloadOf, workloadPods } from '../model/owners.js';
import { conditionOf, isPlaced, isReady } from '../model/pods.js';
import { listOf } from '../model/prose.js';
import type { Snapshot } from '../model/snapshot.js';
import { revisionsOf } from '../simulate/revisions.js';
import { dateOf } from './revision.js';
import { agoIfKnown, referenceTo, type Suspect } from './suspect.js';
import { changedImages } from './template-fields.js';

/** A pod that went down this long after a release had run well with it. */
const SETTLING_TIME = 30 * 60_000;

/** One pod of each workload that has a node and is not ready. */
export const downAmong = (tiedPods: readonly Pod[]): Pod[] =>
  uniqueBy(
    tiedPods.filter((pod) => isPlaced(pod) && !isReady(pod)),
    controllerKey,
  );

export function componentSuspects(pod: Pod, snapshot: Snapshot): Suspect[] {
  const { top: workload } = ownersOf(pod, snapshot);
  const revisions = workload ? revisionsOf(workload, snapshot) : [];
  const [present, last] = revisions;
  if (!workload || !present || !last) return [];
  const isOfRelease = (each: Pod): boolean => revisionOf(each) === present.hash;
  const at = dateOf(present, revisions);
  const downSince = timeOf(conditionOf(pod, 'Ready')?.lastTransitionTime) ?? createdAt(pod) ?? Infinity;
  const runsWell = workloadPods(pod, snapshot).some((each) => isOfRelease(each) && isReady(each));
  if (!isOfRelease(pod) || runsWell || at === undefined || downSince - at > SETTLING_TIME) return [];
  const name = describeWorkload(workloadOf(workload, snapshot));
  const images = changedImages(last.template.spec, present.template.spec);
  const { number: revision, template, hash } = last;
  return [
    {
      code: 'ComponentReleased',
      message: `${name} has been down since its revision ${present.number}${agoIfKnown(at, snapshot)}${images.length > 0 ? `, which brought ${listOf(images)}` : ''}.`,
      at,
      objects: [referenceTo(workload)],
      event: name,
      undo: [{ type: 'rollBack', object: workload, revision, template, hash, from: present.number }],
      isEvident: true,
      isLasting: true,
    },
  ];
}

/** No replay shows that a program stops crashing, so this is advice. It is still the first thing to try. */
export const componentRollbacks = (changes: readonly Suspect[]): Proposal[] =>
  changes.flatMap(({ code, undo: [edit], event }) =>
    code === 'ComponentReleased' && edit?.type === 'rollBack' && !operatorOf(edit.object)
      ? {
          title: `roll ${event ?? ''} back to revision ${edit.revision}`,
          kinds: ['rollBackComponent'],
          cost: COST.undo,
          edits: [edit],
          notes: ['This takes back all of that release, wherever it runs. Tell its owners.'],
        }
      : [],
  );
