// Where an edited object comes from, and what a patch behind the back of that source costs.
import { dump } from 'js-yaml';
import { join } from 'shlex';
import { managerOf } from '../../knowledge/owners.js';
import type { Proposal } from '../../model/edit.js';
import { fieldOwnersOf } from '../../model/history.js';
import { isWorkloadKind, type KubeObject } from '../../model/kinds.js';
import type { Pod, PodSpec, Workload } from '../../model/kube/index.js';
import { editedObjects } from '../../simulate/apply-edit.js';
import type { Draft } from '../draft.js';
import { mergePatch } from './short-patch.js';

/** The fields to set in an object's manifest. Only scheduling fields are known here, so no secret can be among them. */
function sourceYaml(before: KubeObject, after: KubeObject): string {
  const text = dump(mergePatch(before, after), { lineWidth: -1, noRefs: true, skipInvalid: true });
  return text.replace(/: null$/gm, ': null # remove').trimEnd();
}

export const isHelms = (object: KubeObject): boolean => managerOf(object)?.startsWith('Helm release') ?? false;

/** Each object whose manifest would have to follow. */
function* editedVersions(draft: Draft): Generator<[before: KubeObject, after: KubeObject]> {
  const { pod, cronJob, snapshot, workload } = draft.subject;
  const bare = ({ spec }: { spec: PodSpec }): Pod => ({ ...pod, spec });
  const inSource = (object: Workload): KubeObject =>
    cronJob && object.kind === 'Job' ? { ...cronJob, spec: { jobTemplate: { spec: object.spec } } } : object;
  if (draft.specPatch.length + draft.workloadPatch.length > 0) {
    yield workload && draft.workload
      ? [inSource(workload), inSource(draft.workload)]
      : [bare(draft.subject), bare(draft)];
  }
  for (const edit of draft.edits) {
    if (edit.type !== 'patch' && edit.type !== 'rollBack' && edit.type !== 'scale') continue;
    const [before, [after]] = [edit.object, editedObjects(edit, snapshot)];
    if (after && (before.kind === 'StorageClass' || isWorkloadKind(before.kind))) yield [before, after];
  }
}

/** Helm 4 applies server-side, and so owns the fields that it wrote until someone else writes them. */
function costOfPatch(object: KubeObject): string {
  if (!isHelms(object)) return ', which will overwrite this. Set it in the source too.';
  return fieldOwnersOf(object, 'template').some(({ manager, operation }) => manager === 'helm' && operation === 'Apply')
    ? '. This takes the field from it, so its next upgrade or rollback to any other value fails with a conflict, unless given --force-conflicts.'
    : ', whose next upgrade will overwrite this. Set it in the values too.';
}

export function sourceAdvice(draft: Draft, isByHand: boolean): Pick<Proposal, 'yaml' | 'notes'> {
  const shown = [...editedVersions(draft)].filter(
    ([before]) => managerOf(before) !== undefined || (isByHand && before.kind !== 'StorageClass'),
  );
  const notes = shown.flatMap(([before]) => {
    const manager = managerOf(before);
    if (manager === undefined || before.kind === 'Pod' || draft.subject.hypothetical) return [];
    const advice =
      isByHand || draft.delivery?.way === 'inPlace' ? '; make the change in its source.' : costOfPatch(before);
    return `${before.kind} ${before.metadata.name} is managed by ${manager}${advice}`;
  });
  return { notes, yaml: shown.map(([before, after]) => sourceYaml(before, after)).join('\n---\n') || undefined };
}
