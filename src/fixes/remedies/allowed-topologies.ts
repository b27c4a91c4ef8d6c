// A StorageClass's allowedTopologies, the one field of it that can be changed.
import { valuesOf } from '../../explain/wording.js';
import { isDefined, own, present, unique, uniqueBy } from '../../model/collections.js';
import { COST, type Step } from '../../model/edit.js';
import type { StorageClass, TopologyTerm } from '../../model/kube/index.js';
import { fingerprint, removeAt, setAt } from '../../model/patch.js';
import { listOf } from '../../model/prose.js';
import type { Snapshot } from '../../model/snapshot.js';
import { isZoneKey } from '../../model/well-known.js';
import type { Remedy } from '../draft.js';

const EXISTING_VOLUMES_STAY = 'It applies to every new volume of the class; those that exist are not touched.';

type Expression = NonNullable<TopologyTerm['matchLabelExpressions']>[number];

/** The API server refuses two terms that name the same places. */
const placesOf = ({ matchLabelExpressions = [] }: TopologyTerm): string =>
  fingerprint(Object.fromEntries(matchLabelExpressions.map(({ key, values = [] }) => [key, values.toSorted()])));

/** As a mere translation into the driver's keys. A remedy that does more says so itself. */
function rewriting(object: StorageClass, terms: readonly TopologyTerm[]): Step {
  const rewritten = terms.filter((term) => !object.allowedTopologies?.includes(term));
  const keys = rewritten.flatMap(({ matchLabelExpressions = [] }) => matchLabelExpressions.map(({ key }) => key));
  // A term without expressions would allow nothing, where what is meant is no limit.
  const operation = terms.every((term) => term.matchLabelExpressions?.length)
    ? setAt(object, ['allowedTopologies'], uniqueBy(terms, placesOf))
    : removeAt(['allowedTopologies']);
  return {
    kind: 'allowedTopologies',
    title: `rewrite the allowedTopologies of ${object.metadata.name} with ${listOf(unique(keys))}`,
    cost: COST.mend,
    edits: [{ type: 'patch', object, patch: [operation] }],
    notes: [EXISTING_VOLUMES_STAY],
  };
}

/** The same places under a key that the driver reports, as the nodes that have both labels show them. */
function translated({ key, values = [] }: Expression, reported: readonly string[], { nodes }: Snapshot) {
  const agrees = (other: string): boolean =>
    nodes.some(({ labels }) => own(labels, key) !== undefined && labels[key] === own(labels, other));
  const counterpart = reported.find(agrees) ?? (isZoneKey(key) ? reported.find(isZoneKey) : undefined);
  if (counterpart === undefined) return undefined;
  const translate = (value: string): string[] => {
    const found = nodes.flatMap(({ labels }) => (own(labels, key) === value ? (own(labels, counterpart) ?? []) : []));
    return found.length > 0 ? found : [value];
  };
  return { key: counterpart, values: unique(values.flatMap(translate)) };
}

export const topologyKeyNotReported: Remedy<'topologyKeyNotReported'> = (problem, { snapshot }) => {
  const { storageClass, reportedKeys, unreportedKeys } = problem;
  const usable = (it: Expression) => (reportedKeys.includes(it.key) ? it : translated(it, reportedKeys, snapshot));
  const written = (storageClass.allowedTopologies ?? []).map(({ matchLabelExpressions = [] }) => matchLabelExpressions);
  const dropped = unique(written.flat().flatMap((expression) => (usable(expression) ? [] : expression.key)));
  const kept = written.map((expressions) => uniqueBy(present(expressions.map(usable)), ({ key }) => key));
  const terms = kept.map((matchLabelExpressions) => ({ matchLabelExpressions }));
  const step = rewriting(storageClass, terms);
  if (unreportedKeys.every((key) => dropped.includes(key)))
    step.title = `drop ${listOf(unreportedKeys)} from the allowedTopologies of ${storageClass.metadata.name}`;
  const notes = present([
    dropped.length > 0 && `The driver knows nothing like ${listOf(dropped)}, so volumes are no longer limited by it.`,
    `${EXISTING_VOLUMES_STAY} The provisioner's next try can be five minutes away.`,
  ]);
  return { ...step, cost: dropped.length > 0 ? COST.adjust : step.cost, notes };
};

export const topologyNotAllowed: Remedy<'topologyNotAllowed'> = ({ storageClass }, { node, snapshot, subject }) => {
  const [first, ...rest] = storageClass.allowedTopologies ?? [];
  const drivers = snapshot.get('CSINode', node.name)?.spec?.drivers ?? [];
  const reported = drivers.flatMap(({ topologyKeys = [] }) => topologyKeys);
  const expressions = (first?.matchLabelExpressions ?? []).map((expression) =>
    own(node.labels, expression.key) === undefined ? translated(expression, reported, snapshot) : expression,
  );
  if (expressions.length === 0 || !expressions.every(isDefined)) return [];
  // Every place where only the class stands in the way, so that the workload's other pods can spread out too.
  const held = subject.verdicts.filter(({ blockers }) =>
    blockers.every(({ reason }) => reason === 'topologyNotAllowed'),
  );
  const additions = ({ key, values = [] }: Expression): string[] =>
    values.includes(own(node.labels, key) ?? '') ? [] : valuesOf([node, ...held.map((it) => it.node)], key);
  const widened = expressions.map((it) => ({ key: it.key, values: unique([...(it.values ?? []), ...additions(it)]) }));
  const step = rewriting(storageClass, [{ matchLabelExpressions: widened }, ...rest]);
  const added = expressions.flatMap(additions);
  const title = `let class ${storageClass.metadata.name} make volumes in ${listOf(added)}`;
  return added.length > 0 ? { ...step, title, cost: COST.adjust } : step;
};
