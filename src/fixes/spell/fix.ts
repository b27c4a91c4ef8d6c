// A draft and its proof, as the Fix that is reported.
import type { Advice } from '../../explain/finding.js';
import { unique } from '../../model/collections.js';
import { namespaceOf, qualifiedName, type KubeObject } from '../../model/kinds.js';
import { isPlaced } from '../../model/pods.js';
import { count, listOf } from '../../model/prose.js';
import type { Fix } from '../../model/report.js';
import { attachmentHolder } from '../../simulate/binder.js';
import { hasProgress, whyTemplateIsIgnored } from '../delivery.js';
import { deliveryFor, editsOf, type Draft } from '../draft.js';
import { patched } from '../../model/patch.js';
import type { Candidate } from '../search.js';
import { clusterCommands, clusterUndo } from './cluster-commands.js';
import { commandsFor } from './commands.js';
import { managerOf } from './managers.js';
import { spell, type Spelling } from './shell.js';
import { sourceYaml } from './source-yaml.js';
import {
  carriesOverToCronJob,
  needsRetry,
  retryCommands,
  workloadCommands,
  workloadUndo,
} from './workload-commands.js';

const MOST_UNDO_LENGTH = 220;

function* deliveryNotes(draft: Draft): Generator<string> {
  const { workload, cronJob, owners, pods } = draft.subject;
  const delivery = deliveryFor(draft);
  const running = pods.filter(isPlaced).length;
  const owner = workload ?? (owners.beyond && { kind: owners.beyond.kind, metadata: owners.beyond });
  if (
    delivery?.way === 'template' &&
    running > 0 &&
    workload?.kind !== 'ReplicaSet' &&
    editsOf(draft, 'podSpec').length > 0
  ) {
    yield `This also replaces ${running === 1 ? 'the running pod' : `the ${count(running, 'running pod')}`} of ${delivery.workload.kind} ${delivery.workload.metadata.name}.`;
  }
  if (delivery?.way === 'recreate') {
    const hasWorked = delivery.object.kind === 'Job' && hasProgress(delivery.object, pods);
    const kind = delivery.object.kind === 'Job' ? "A started Job's template" : "A pod's spec";
    yield `${kind} cannot be changed, so it is deleted, with whatever it owns, and made anew${hasWorked ? '; all its work starts over' : ''}.`;
    if (cronJob) yield `CronJob ${cronJob.metadata.name} may then also start a run that it skipped meanwhile.`;
  }
  const ignored = delivery?.way === 'inPlace' && workload && whyTemplateIsIgnored(workload, draft.subject.pod);
  if (ignored) yield `The pod itself is patched, since ${ignored}.`;
  if (delivery?.way === 'inPlace' && owner && !cronJob)
    yield `Later pods of ${owner.kind} ${owner.metadata.name} need the same change.`;
  if (needsRetry(draft) && !draft.subject.hypothetical) {
    yield retryCommands(draft).length > 0
      ? 'The Pending pod is made anew, so that the scheduler tries it at once.'
      : 'The scheduler may take five minutes to try the pod again.';
  }
  if (delivery && cronJob && !carriesOverToCronJob(draft)) {
    yield `CronJob ${cronJob.metadata.name} has changed since it made this Job; check whether it needs the same change.`;
  }
}

function* sideEffects({ draft, proof }: Candidate): Generator<string> {
  const { pod, snapshot } = draft.subject;
  if (proof.evicted.length > 0)
    yield `It evicts ${listOf(proof.evicted.map(qualifiedName))}, which their controllers then make again.`;
  const [node] = proof.opens;
  const others = pod.spec.volumes
    ? snapshot.list('Pod', namespaceOf(pod)).filter((other) => isPlaced(other) && !draft.subject.pods.includes(other))
    : [];
  const holder = node === undefined ? undefined : attachmentHolder(pod, node, others, snapshot);
  if (holder)
    yield `The pod will get a node, but cannot start there while ${qualifiedName(holder)} has its volume attached to ${holder.spec.nodeName ?? ''}.`;
}

/** Each object whose manifest would have to follow, before and after. */
function editedObjects(draft: Draft): [KubeObject, KubeObject][] {
  const { subject, workload, spec } = draft;
  const classes = editsOf(draft, 'patchClass').map((edit): [KubeObject, KubeObject] => [
    edit.storageClass,
    patched(edit.storageClass, edit.patch),
  ]);
  if (editsOf(draft, 'podSpec', 'workload').length === 0) return classes;
  const { pod, cronJob } = subject;
  if (cronJob && workload?.kind === 'Job' && subject.workload?.kind === 'Job') {
    const around = (job: typeof workload): KubeObject => ({ ...cronJob, spec: { jobTemplate: { spec: job.spec } } });
    return [[around(subject.workload), around(workload)], ...classes];
  }
  return [
    subject.workload && workload
      ? [subject.workload, workload]
      : [
          { ...pod, spec: subject.spec },
          { ...pod, spec },
        ],
    ...classes,
  ];
}

function lasting(draft: Draft): Pick<Fix, 'yaml'> & { notes: string[] } {
  const way = deliveryFor(draft)?.way;
  const isByHand = draft.subject.hypothetical || way === 'byHand';
  const edited = editedObjects(draft).map(([before, after]) => ({ before, after, manager: managerOf(before) }));
  const shown = edited.filter(
    ({ before, manager }) => manager !== undefined || (isByHand && before.kind !== 'StorageClass'),
  );
  const advice =
    isByHand || way === 'inPlace'
      ? '; make the change in its source.'
      : ', which will overwrite this. Set it in the source too.';
  const notes = (draft.subject.hypothetical ? [] : shown).flatMap(({ before: { kind, metadata }, manager }) =>
    manager === undefined || kind === 'Pod' ? [] : `${kind} ${metadata.name} is managed by ${manager}${advice}`,
  );
  return { notes, yaml: shown.map(({ before, after }) => sourceYaml(before, after)).join('\n---\n') || undefined };
}

function undoOf(draft: Draft, spelling: Spelling): string | undefined {
  const [only, second] = draft.steps;
  const pipeline = workloadUndo(draft) ?? (only && !second ? clusterUndo(only.edit) : undefined);
  const command = pipeline && spell(pipeline, spelling);
  return command && command.length <= MOST_UNDO_LENGTH ? command : undefined;
}

export function asFix(candidate: Candidate, spelling: Spelling): Fix {
  const { draft, proof } = candidate;
  const proven = proof.doubts.length === 0;
  const source = lasting(draft);
  const pipelines = [...draft.steps.flatMap(({ edit }) => clusterCommands(edit)), ...workloadCommands(draft)];
  const notes = unique([
    ...proof.doubts.map((doubt) => `Not proven: ${doubt}.`),
    ...draft.steps.flatMap((step) => step.notes ?? []),
    ...deliveryNotes(draft),
    ...sideEffects(candidate),
    ...source.notes,
  ]);
  return {
    title: listOf(unique(draft.steps.map(({ title }) => title)), draft.steps.length),
    proven,
    commands: pipelines.map((pipeline) => spell(pipeline, spelling)),
    opens: proven ? proof.opens : [],
    notes: notes.length > 0 ? notes : undefined,
    undo: undoOf(draft, spelling),
    yaml: source.yaml,
    places: proof.places,
  };
}

export const adviceAsFix = ({ title, notes, calls = [], edits = [], yaml }: Advice, spelling: Spelling): Fix => ({
  title,
  proven: false,
  commands: [...calls.map((call) => spell([call], spelling)), ...commandsFor(edits, spelling)],
  opens: [],
  notes: notes && [...notes],
  yaml,
});
