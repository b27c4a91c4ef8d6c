import { labelValues } from '../../explain/typos.js';
import type { SpreadConstraint } from '../../model/kube/index.js';
import { appendAt, removeAt, removeIfSet, setAt, type Path } from '../../model/patch.js';
import { COST } from '../../model/proposal.js';
import { requirementsOf } from '../../model/selectors.js';
import { behaviourOf } from '../../model/versions.js';
import { oldPodsOf } from '../draft.js';
import type { Step } from '../step.js';
import { specEdit, type Context, type Remedy } from './remedy.js';
import { strategySteps } from './rollout.js';
import { topologyKeySteps } from './topology-key.js';

const REVISION_KEY = 'pod-template-hash';

const pathOf = (index: number): Path => ['topologySpreadConstraints', index];

/** The constraint as the author wrote it; undefined if a webhook added it. */
function writtenAs({ topologyKey }: SpreadConstraint, index: number, { draft }: Context): SpreadConstraint | undefined {
  const written = draft.spec.topologySpreadConstraints?.[index];
  return written?.topologyKey === topologyKey ? written : undefined;
}

function softened({ topologyKey }: SpreadConstraint, index: number, cost: number, { draft: { spec } }: Context): Step {
  // The API server takes one soft constraint a key, and no minDomains on it.
  const hasSoftTwin = spec.topologySpreadConstraints?.some(
    (other) => other.topologyKey === topologyKey && other.whenUnsatisfiable === 'ScheduleAnyway',
  );
  const path = pathOf(index);
  const patch = hasSoftTwin
    ? [removeAt(path)]
    : [setAt(spec, [...path, 'whenUnsatisfiable'], 'ScheduleAnyway'), ...removeIfSet(spec, [...path, 'minDomains'])];
  return {
    kind: 'softenSpread',
    title: `make the spread over ${topologyKey} a preference (ScheduleAnyway)`,
    cost,
    edit: specEdit(...patch),
    notes: ['Replicas may then end up together, and fail together.'],
  };
}

export const spreadKeyMissing: Remedy<'spreadKeyMissing'> = ({ constraint, index }, context) => {
  if (!writtenAs(constraint, index, context)) return [];
  const isOnSomeNode = labelValues(context.draft.subject.snapshot.nodes).has(constraint.topologyKey);
  // The API server takes one constraint a key, so a key cannot be mended into one that is there already.
  const taken = (context.draft.spec.topologySpreadConstraints ?? [])
    .filter(({ whenUnsatisfiable }) => whenUnsatisfiable === 'DoNotSchedule')
    .map(({ topologyKey }) => topologyKey);
  return [
    ...topologyKeySteps(constraint.topologyKey, pathOf(index), context, taken),
    softened(constraint, index, isOnSomeNode ? COST.drop : COST.adjust, context),
  ];
};

export const skewExceeded: Remedy<'skewExceeded'> = ({ constraint, index, counts, skew }, context) => {
  const written = writtenAs(constraint, index, context);
  if (!written) return [];
  const { draft, snapshot } = context;
  const { spreadPolicies, spreadMatchLabelKeys } = behaviourOf(snapshot.facts.serverVersion);
  const setting = (field: keyof SpreadConstraint, value: string | number, cost: number, note: string): Step => ({
    kind: field,
    title: `set ${field}: ${value} on the spread over ${written.topologyKey}`,
    cost,
    edit: specEdit(setAt(draft.spec, [...pathOf(index), field], value)),
    notes: [note],
  });
  const steps = [
    setting('maxSkew', skew, COST.loosen - 1, `One domain may then hold ${skew} more pods than another.`),
    softened(written, index, COST.loosen + 0.5, context),
  ];
  if (spreadPolicies && written.nodeTaintsPolicy !== 'Honor') {
    steps.push(
      setting('nodeTaintsPolicy', 'Honor', COST.complete, 'Nodes whose taints keep the pod out then no longer count.'),
    );
  }
  if (spreadPolicies && written.nodeAffinityPolicy === 'Ignore') {
    steps.push(
      setting('nodeAffinityPolicy', 'Honor', COST.complete, 'Nodes that the pod does not select then no longer count.'),
    );
  }
  if ((written.minDomains ?? 1) > counts.size && counts.size > 0) {
    steps.push(setting('minDomains', counts.size, COST.complete, 'The pods then no longer wait for a further domain.'));
  }
  if (oldPodsOf(draft).length === 0 || !written.labelSelector) return steps;
  const keys = [...(written.matchLabelKeys ?? []), ...requirementsOf(written.labelSelector).map(({ key }) => key)];
  const perRevision: Step = {
    kind: 'matchLabelKeys',
    title: `spread each revision over ${written.topologyKey} by itself`,
    cost: COST.adjust,
    edit: specEdit(appendAt(draft.spec, [...pathOf(index), 'matchLabelKeys'], REVISION_KEY)),
  };
  return [
    ...steps,
    ...strategySteps(draft, 'rule'),
    ...(spreadMatchLabelKeys && !keys.includes(REVISION_KEY) ? [perRevision] : []),
  ];
};
