import { groupBy, memoize, own, sortBy, uniqueBy } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Pod, PodAffinityTerm, PodSpec } from '../../model/kube/index.js';
import { isTypoOf, nearNames } from '../../model/near-names.js';
import { appendAt, removeAt, setAt, type Path } from '../../model/patch.js';
import { isPlaced } from '../../model/pods.js';
import { COST } from '../../model/proposal.js';
import { describeLabel, describeSelector, matchesSelector } from '../../model/selectors.js';
import type { Snapshot } from '../../model/snapshot.js';
import { HOSTNAME } from '../../model/well-known-labels.js';
import { unmergeLabelKeys } from '../../simulate/label-keys.js';
import type { Step } from '../step.js';
import { moveSteps } from './move.js';
import { REQUIRED, specEdit, type Context, type Remedy } from './remedy.js';
import { yieldingSteps } from './rollout.js';
import { topologyKeySteps } from './topology-key.js';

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
  const others = [...yieldingSteps(holders, context), ...moveSteps(problem, context)];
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
