// Taking a change back is a fix like any other: a draft, and its proof.
import type { Blamed, Reversal } from '../changes/index.js';
import type { Finding } from '../explain/finding.js';
import { operatorOf } from '../knowledge/owners.js';
import { emptyDraft, extend } from './draft.js';
import { prove } from './proof.js';
import { clusterEdit, specEdit } from './remedies/remedy.js';
import type { Candidate } from './search.js';
import { COST, type Step } from './step.js';
import type { Subject } from './subject.js';

const CHANGES_TAKEN_BACK = 2;

/** kubectl refuses to roll back a paused Deployment, and an operator puts back its own template and replicas. */
const canBeMade = ({ change }: Reversal): boolean =>
  !('edits' in change) ||
  change.edits.every(
    (edit) =>
      (edit.type !== 'rollBack' && edit.type !== 'scale') ||
      !(
        operatorOf(edit.object) ??
        (edit.type === 'rollBack' && 'paused' in edit.object.spec && edit.object.spec.paused)
      ),
  );

const stepOf = ({ kind, title, notes, change, looksMeant }: Reversal, rank: number): Step => ({
  kind,
  title,
  notes,
  cost: (looksMeant ? COST.loosen - 1 : COST.undo) + rank / 10,
  edit: 'edits' in change ? clusterEdit(...change.edits) : specEdit(...change.specPatch),
});

export const reversalCandidates = (
  subject: Subject,
  blamed: readonly Blamed[],
  findings: readonly Finding[],
): Candidate[] =>
  blamed
    .slice(0, CHANGES_TAKEN_BACK)
    .flatMap(({ reversals = [] }) => reversals.filter(canBeMade))
    .flatMap((reversal, rank) => {
      const draft = extend(emptyDraft(subject), stepOf(reversal, rank));
      const proof = prove(draft, findings);
      return 'setback' in proof ? [] : { draft, proof };
    });
