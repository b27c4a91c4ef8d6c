// A draft and its proof, as the Fix that is reported.
import type { Advice } from '../../explain/finding.js';
import { unique } from '../../model/collections.js';
import type { Edit } from '../../model/edit.js';
import { isReplicaSetKind, namespaceOf, qualifiedName } from '../../model/kinds.js';
import { isPlaced } from '../../model/pods.js';
import { count, listOf } from '../../model/prose.js';
import type { Fix } from '../../model/report.js';
import type { Snapshot } from '../../model/snapshot.js';
import { attachmentHolder } from '../../simulate/binder.js';
import { settle } from '../../simulate/settle.js';
import { hasProgress, whyTemplateIsIgnored } from '../delivery.js';
import { carriesOverToCronJob, clusterEdits, editsOf, needsRetry, retryEdits } from '../draft-edits.js';
import { deliveryFor, stepEdits, type Draft } from '../draft.js';
import { harmOf, NO_HARM } from '../harm.js';
import type { Candidate } from '../search.js';
import { undoOf } from '../undo.js';
import { commandsFor } from './commands.js';
import { spell, type Spelling } from './shell.js';
import { sourceAdvice } from './sources.js';

function* deliveryNotes(draft: Draft): Generator<string> {
  const { workload, cronJob, owners, pods } = draft.subject;
  const delivery = deliveryFor(draft);
  const running = pods.filter(isPlaced).length;
  const owner = workload ?? (owners.beyond && { kind: owners.beyond.kind, metadata: owners.beyond });
  const rollsOut =
    delivery?.way === 'template' && !isReplicaSetKind(workload?.kind) && stepEdits(draft, 'podSpec').length > 0;
  if (rollsOut && workload && running > 0)
    yield `This also replaces ${running === 1 ? 'the running pod' : `the ${count(running, 'running pod')}`} of ${workload.kind} ${workload.metadata.name}.`;
  if (delivery?.way === 'suspend')
    yield `The Job is suspended meanwhile, which stops its running pods. It keeps its completions.`;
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
  if (needsRetry(draft)) {
    yield retryEdits(draft).length > 0
      ? 'The Pending pod is made anew, so that the scheduler tries it at once.'
      : 'The scheduler may take five minutes to try the pod again.';
  }
  if (delivery && cronJob && !carriesOverToCronJob(draft)) {
    yield `CronJob ${cronJob.metadata.name} has changed since it made this Job; check whether it needs the same change.`;
  }
}

function* sideEffects({ draft, proof }: Candidate): Generator<string> {
  const { pod, snapshot } = draft.subject;
  yield* proof.harm.notes;
  const [node] = proof.opens;
  const others = pod.spec.volumes
    ? snapshot.list('Pod', namespaceOf(pod)).filter((other) => isPlaced(other) && !draft.subject.pods.includes(other))
    : [];
  const holder = node === undefined ? undefined : attachmentHolder(pod, node, others, snapshot);
  if (holder)
    yield `The pod will get a node, but cannot start there while ${qualifiedName(holder)} has its volume attached to ${holder.spec.nodeName ?? ''}.`;
}

/** The commands for some edits, with their undo or the word that there is none. */
function spelled(edits: readonly Edit[], snapshot: Snapshot, spelling: Spelling) {
  const [commands, undo] = [commandsFor(edits, spelling), commandsFor(undoOf(edits, snapshot), spelling).join(' && ')];
  return { commands, undo: undo || undefined, notes: commands.length > 0 && !undo ? ['There is no undo.'] : [] };
}

const unlessEmpty = <T>(items: T[]): T[] | undefined => (items.length > 0 ? items : undefined);

export function asFix(candidate: Candidate, spelling: Spelling): Fix {
  const { draft, proof } = candidate;
  const proven = proof.caveats.length === 0;
  const source = sourceAdvice(draft);
  const isByHand = draft.subject.hypothetical || deliveryFor(draft)?.way === 'byHand';
  const {
    commands,
    undo,
    notes: undoNotes,
  } = spelled(isByHand ? clusterEdits(draft) : editsOf(draft), draft.subject.snapshot, spelling);
  const notes = unique([
    ...proof.caveats.map((caveat) => `Not proven: ${caveat}.`),
    ...draft.steps.flatMap((step) => step.notes ?? []),
    ...deliveryNotes(draft),
    ...sideEffects(candidate),
    ...source.notes,
    ...undoNotes,
  ]);
  return {
    title: listOf(unique(draft.steps.map(({ title }) => title)), draft.steps.length),
    proven,
    commands,
    displaces: proof.harm.displaces,
    opens: proven ? proof.opens : [],
    notes: unlessEmpty(notes),
    undo,
    yaml: source.yaml,
    places: proof.places,
  };
}

/** No replay can show that advice helps, but one does show whom its edits hurt. */
export function adviceAsFix(
  { title, notes = [], calls = [], edits = [], yaml }: Advice,
  snapshot: Snapshot,
  spelling: Spelling,
): Fix {
  const harm = edits.length > 0 ? harmOf(settle(snapshot, edits, [])) : NO_HARM;
  const { commands, undo, notes: undoNotes } = spelled(edits, snapshot, spelling);
  return {
    title,
    proven: false,
    commands: [...calls.map((call) => spell([call], spelling)), ...commands],
    displaces: harm.displaces,
    opens: [],
    notes: unlessEmpty([...notes, ...harm.notes, ...undoNotes]),
    undo,
    yaml,
  };
}
