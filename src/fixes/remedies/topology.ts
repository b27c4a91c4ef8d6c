// Rules about other pods: affinity, anti-affinity and topology spread.
import { labelValues, requirementTypo } from '../../explain/typos.js';
import { groupBy, memoize, own, sortBy, uniqueBy } from '../../model/collections.js';
import { COST } from '../../model/edit.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Pod, PodAffinityTerm, PodSpec, SpreadConstraint } from '../../model/kube/index.js';
import { isTypoOf, nearNames } from '../../model/near-names.js';
import { appendAt, removeAt, removeIfSet, setAt, type Path } from '../../model/patch.js';
import { isPlaced } from '../../model/pods.js';
import { describeLabel, describeSelector, matchesSelector, requirementsOf } from '../../model/selectors.js';
import type { Snapshot } from '../../model/snapshot.js';
import { HOSTNAME } from '../../model/well-known-labels.js';
import { unmergeLabelKeys } from '../../simulate/label-keys.js';
import { oldPodsOf, type Step } from '../draft.js';
import { provenLabelSteps } from './nodes.js';
import { REQUIRED, specEdit, type Context, type Remedy } from './remedy.js';
import { strategySteps, yieldingSteps } from './rollout.js';
import { fewerReplicaSteps, moveSteps } from './room.js';

/** For a spread constraint or an affinity term, at `path`, whose `topologyKey` the node lacks. */
function topologyKeySteps(key: string, path: Path, context: Context, taken: readonly string[] = []): Step[] {
  const { draft, node } = context;
  const requirement = { key, operator: 'Exists' };
  const meant = requirementTypo(requirement, draft.subject.snapshot.nodes)?.meant;
  const labelling = provenLabelSteps(requirement, context).map((step) => ({ ...step, cost: COST.complete }));
  if (meant === undefined || taken.includes(meant) || own(node.labels, meant) === undefined) return labelling;
  const edit = specEdit(setAt(draft.spec, [...path, 'topologyKey'], meant));
  return [
    { kind: 'mendTopologyKey', title: `change topologyKey ${key} to ${meant}`, cost: COST.mend, edit },
    ...labelling,
  ];
}

type Side = 'podAffinity' | 'podAntiAffinity';

const COMPANIONS_TRIED = 3;

const pathOf = (side: Side, index: number): Path => ['affinity', side, REQUIRED, index];

const writtenAs = (side: Side, index: number, { draft }: Context): PodAffinityTerm | undefined =>
  unmergeLabelKeys(draft.spec).affinity?.[side]?.[REQUIRED]?.[index];

function preferred(side: Side, index: number, term: PodAffinityTerm, { draft: { spec } }: Context): Step {
  const isOnly = spec.affinity?.[side]?.[REQUIRED]?.length === 1;
  const preferences = ['affinity', side, 'preferredDuringSchedulingIgnoredDuringExecution'];
  const [name, risk] = side === 'podAffinity' ? ['affinity', 'apart from'] : ['anti-affinity', 'beside'];
  return {
    kind: `soften ${side}`,
    title: `make the ${name} to ${describeSelector(term.labelSelector)} (by ${term.topologyKey}) a preference`,
    cost: COST.drop,
    edit: specEdit(
      appendAt(spec, preferences, { weight: 100, podAffinityTerm: term }),
      removeAt(isOnly ? pathOf(side, index).slice(0, -1) : pathOf(side, index)),
    ),
    notes: [`The pod may then run ${risk} those pods.`],
    gradual: true,
  };
}

/** One placed pod for each set of labels in each namespace: replicas share theirs. */
const distinctPods = memoize((snapshot: Snapshot): Pod[] =>
  [...groupBy(snapshot.list('Pod').filter(isPlaced), namespaceOf).values()].flatMap((pods) =>
    uniqueBy(pods, ({ metadata }) => metadata.labels),
  ),
);

/** A key that no pod has, where one that is nearly the same has the wanted value. */
function mendedKey(
  key: string,
  { labelSelector }: PodAffinityTerm,
  path: Path,
  pods: readonly Pod[],
  spec: PodSpec,
): Step[] {
  const { [key]: value = '', ...others } = labelSelector?.matchLabels ?? {};
  if (pods.some(({ metadata }) => own(metadata.labels, key) !== undefined)) return [];
  const keys = pods.flatMap(({ metadata: { labels = {} } }) =>
    Object.keys(labels).filter((other) => labels[other] === value),
  );
  return nearNames(key, keys, 1).map((meant) => ({
    kind: 'mendAffinity',
    title: `change the pod affinity to ${describeLabel(meant, value)}`,
    cost: COST.mend,
    edit: specEdit(setAt(spec, [...path, 'labelSelector', 'matchLabels'], { ...others, [meant]: value })),
    leadsTo: pods.find(({ metadata }) => own(metadata.labels, meant) === value)?.spec.nodeName,
  }));
}

/** The pod that the term was meant to find may be in another namespace, or carry a label that differs by a typo. */
function companionSteps(term: PodAffinityTerm, path: Path, { draft, pod }: Context): Step[] {
  const scope = term.namespaces?.length ? term.namespaces : term.namespaceSelector ? [] : [namespaceOf(pod)];
  const pods = distinctPods(draft.subject.snapshot);
  const matching = pods.filter(({ metadata }) => matchesSelector(term.labelSelector, metadata.labels));
  const isFoundAtHome = matching.some((other) => scope.includes(namespaceOf(other)));
  const abroad = uniqueBy(
    matching.filter((other) => !scope.includes(namespaceOf(other))),
    namespaceOf,
  );
  const widened = sortBy(abroad, namespaceOf).map((other): Step => ({
    kind: 'mendAffinity',
    title: `let the pod affinity look in namespace ${namespaceOf(other)}`,
    cost: isFoundAtHome ? COST.loosen : COST.mend,
    edit: specEdit(setAt(draft.spec, [...path, 'namespaces'], [...scope, namespaceOf(other)])),
    leadsTo: other.spec.nodeName,
  }));
  const mended = Object.entries(matching.length > 0 ? {} : (term.labelSelector?.matchLabels ?? {})).flatMap(
    ([key, written]) => {
      const other = pods.find(({ metadata }) => isTypoOf(written, own(metadata.labels, key) ?? written));
      const meant = own(other?.metadata.labels, key);
      if (!other || meant === undefined) return mendedKey(key, term, path, pods, draft.spec);
      const edit = specEdit(setAt(draft.spec, [...path, 'labelSelector', 'matchLabels', key], meant));
      const title = `change the pod affinity to ${describeLabel(key, meant)}`;
      return { kind: 'mendAffinity', title, cost: COST.mend, edit, leadsTo: other.spec.nodeName };
    },
  );
  return [...widened.slice(0, COMPANIONS_TRIED), ...mended];
}

export const affinityUnmet: Remedy<'affinityUnmet'> = ({ index, keyMissing }, context) => {
  const term = writtenAs('podAffinity', index, context);
  if (!term) return [];
  const path = pathOf('podAffinity', index);
  const mending = keyMissing ? topologyKeySteps(term.topologyKey, path, context) : companionSteps(term, path, context);
  return [...mending.map((step) => ({ ...step, gradual: true })), preferred('podAffinity', index, term, context)];
};

export const antiAffinity: Remedy<'antiAffinity'> = (problem, context) => {
  const { index, holders } = problem;
  const term = writtenAs('podAntiAffinity', index, context);
  const others = [
    ...yieldingSteps(holders, context),
    ...moveSteps(problem, context),
    ...fewerReplicaSteps(holders, context),
  ];
  if (!term) return others;
  const byNode: Step = {
    kind: 'narrowAntiAffinity',
    title: `keep apart from ${describeSelector(term.labelSelector)} by node, not by ${term.topologyKey}`,
    cost: COST.loosen,
    edit: specEdit(setAt(context.draft.spec, [...pathOf('podAntiAffinity', index), 'topologyKey'], HOSTNAME)),
    notes: [`The pods may then share one ${term.topologyKey}.`],
  };
  const isAloneHere = holders.every(({ spec }) => spec.nodeName !== context.node.name);
  return [...others, ...(isAloneHere ? [byNode] : []), preferred('podAntiAffinity', index, term, context)];
};

const REVISION_KEY = 'pod-template-hash';

const constraintPath = (index: number): Path => ['topologySpreadConstraints', index];

/** The constraint as the author wrote it; undefined if a webhook added it. */
function writtenConstraint(
  { topologyKey }: SpreadConstraint,
  index: number,
  { draft }: Context,
): SpreadConstraint | undefined {
  const written = draft.spec.topologySpreadConstraints?.[index];
  return written?.topologyKey === topologyKey ? written : undefined;
}

function softened({ topologyKey }: SpreadConstraint, index: number, cost: number, { draft: { spec } }: Context): Step {
  // The API server takes one soft constraint a key, and no minDomains on it.
  const hasSoftTwin = spec.topologySpreadConstraints?.some(
    (other) => other.topologyKey === topologyKey && other.whenUnsatisfiable === 'ScheduleAnyway',
  );
  const path = constraintPath(index);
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
  if (!writtenConstraint(constraint, index, context)) return [];
  const isOnSomeNode = labelValues(context.draft.subject.snapshot.nodes).has(constraint.topologyKey);
  // The API server takes one constraint a key, so a key cannot be mended into one that is there already.
  const taken = (context.draft.spec.topologySpreadConstraints ?? [])
    .filter(({ whenUnsatisfiable }) => whenUnsatisfiable === 'DoNotSchedule')
    .map(({ topologyKey }) => topologyKey);
  return [
    ...topologyKeySteps(constraint.topologyKey, constraintPath(index), context, taken),
    softened(constraint, index, isOnSomeNode ? COST.drop : COST.adjust, context),
  ];
};

export const skewExceeded: Remedy<'skewExceeded'> = ({ constraint, index, counts, skew }, context) => {
  const written = writtenConstraint(constraint, index, context);
  if (!written) return [];
  const { draft, snapshot } = context;
  const { spreadPolicies, spreadMatchLabelKeys } = snapshot.behaviour;
  const setting = (field: keyof SpreadConstraint, value: string | number, cost: number, note: string): Step => ({
    kind: field,
    title: `set ${field}: ${value} on the spread over ${written.topologyKey}`,
    cost,
    edit: specEdit(setAt(draft.spec, [...constraintPath(index), field], value)),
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
    edit: specEdit(appendAt(draft.spec, [...constraintPath(index), 'matchLabelKeys'], REVISION_KEY)),
  };
  return [
    ...steps,
    ...strategySteps(draft, 'rule'),
    ...(spreadMatchLabelKeys && !keys.includes(REVISION_KEY) ? [perRevision] : []),
  ];
};
