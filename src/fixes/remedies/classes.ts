// A StorageClass's allowedTopologies, the one field of it that can be changed.
import { isDefined, own, unique, uniqueBy } from '../../model/collections.js';
import { COST } from '../../model/edit.js';
import type { StorageClass, TopologyTerm } from '../../model/kube/index.js';
import { removeAt, setAt } from '../../model/patch.js';
import { listOf } from '../../model/prose.js';
import type { NodeInfo } from '../../model/snapshot.js';
import { isZoneKey } from '../../model/well-known-labels.js';
import type { StepEdit } from '../draft.js';
import { clusterEdit, type Remedy } from './remedy.js';

type Expression = NonNullable<TopologyTerm['matchLabelExpressions']>[number];

const EXISTING_VOLUMES_STAY = 'It applies to every new volume of the class; those that exist are not touched.';

/** The API server refuses two terms that name the same places. */
const placesOf = ({ matchLabelExpressions = [] }: TopologyTerm): string =>
  matchLabelExpressions
    .map(({ key, values = [] }) => `${key}=${values.toSorted().join()}`)
    .sort()
    .join(' ');

const rewritten = (storageClass: StorageClass, terms: readonly TopologyTerm[]): StepEdit =>
  clusterEdit({
    type: 'patch',
    object: storageClass,
    // A term without expressions would allow nothing, where what is meant is no limit.
    patch: terms.every((term) => term.matchLabelExpressions?.length)
      ? [setAt(storageClass, ['allowedTopologies'], uniqueBy(terms, placesOf))]
      : [removeAt(['allowedTopologies'])],
  });

/** The same places under a key that the driver reports, as the nodes that have both labels show them. */
function translated(
  { key, values = [] }: Expression,
  reported: readonly string[],
  nodes: readonly NodeInfo[],
): Expression | undefined {
  const agrees = (other: string): boolean =>
    nodes.some(({ labels }) => own(labels, key) !== undefined && labels[key] === own(labels, other));
  const counterpart = reported.find(agrees) ?? (isZoneKey(key) ? reported.find(isZoneKey) : undefined);
  const under = (other: string) => (value: string) => {
    const found = nodes
      .filter(({ labels }) => own(labels, key) === value)
      .map(({ labels }) => own(labels, other))
      .filter(isDefined);
    return found.length > 0 ? found : [value];
  };
  return counterpart === undefined
    ? undefined
    : { key: counterpart, values: unique(values.flatMap(under(counterpart))) };
}

export const topologyKeyNotReported: Remedy<'topologyKeyNotReported'> = (
  { storageClass, reportedKeys, unreportedKeys },
  { snapshot },
) => {
  const dropped = new Set<string>();
  const terms = (storageClass.allowedTopologies ?? []).map(({ matchLabelExpressions = [] }) => {
    const expressions = new Map<string, Expression>();
    for (const expression of matchLabelExpressions) {
      const usable = reportedKeys.includes(expression.key)
        ? expression
        : translated(expression, reportedKeys, snapshot.nodes);
      if (!usable) dropped.add(expression.key);
      else if (!expressions.has(usable.key)) expressions.set(usable.key, usable);
    }
    return { matchLabelExpressions: [...expressions.values()] };
  });
  const { name } = storageClass.metadata;
  const keys = unique(terms.flatMap((term) => term.matchLabelExpressions.map(({ key }) => key)));
  const onlyDrops = unreportedKeys.every((key) => dropped.has(key));
  return [
    {
      kind: 'allowedTopologies',
      title: onlyDrops
        ? `drop ${listOf(unreportedKeys)} from the allowedTopologies of ${name}`
        : `rewrite the allowedTopologies of ${name} with ${listOf(keys)}`,
      cost: dropped.size > 0 ? COST.adjust : COST.mend,
      edit: rewritten(storageClass, terms),
      notes: [
        ...(dropped.size > 0
          ? [`The driver knows nothing like ${listOf([...dropped])}, so volumes are no longer limited by it.`]
          : []),
        `${EXISTING_VOLUMES_STAY} The provisioner's next try can be five minutes away.`,
      ],
    },
  ];
};

export const topologyNotAllowed: Remedy<'topologyNotAllowed'> = ({ storageClass }, { node, snapshot, draft }) => {
  const [first, ...rest] = storageClass.allowedTopologies ?? [];
  const expressions = first?.matchLabelExpressions ?? [];
  const reported =
    snapshot.get('CSINode', node.name)?.spec?.drivers?.flatMap(({ topologyKeys = [] }) => topologyKeys) ?? [];
  const present = expressions.map((expression) =>
    own(node.labels, expression.key) === undefined ? translated(expression, reported, snapshot.nodes) : expression,
  );
  if (expressions.length === 0 || !present.every(isDefined)) return [];
  // Every place where only the class stands in the way, so that the workload's other pods can spread out too.
  const held = draft.subject.verdicts.filter(({ blockers }) =>
    blockers.every(({ reason }) => reason === 'topologyNotAllowed'),
  );
  const nodes = [node, ...held.map((verdict) => verdict.node)];
  const lacks = ({ key, values = [] }: Expression): boolean => !values.includes(own(node.labels, key) ?? '');
  const additions = (expression: Expression): string[] =>
    lacks(expression) ? unique(nodes.map(({ labels }) => own(labels, expression.key)).filter(isDefined)).sort() : [];
  const widened = present.map((expression) => ({
    key: expression.key,
    values: unique([...(expression.values ?? []), ...additions(expression)]),
  }));
  const added = present.flatMap(additions);
  const { name } = storageClass.metadata;
  return [
    {
      kind: 'allowedTopologies',
      title:
        added.length > 0
          ? `let class ${name} make volumes in ${listOf(added)}`
          : `rewrite the allowedTopologies of ${name} with ${listOf(present.map(({ key }) => key))}`,
      cost: added.length > 0 ? COST.adjust : COST.mend,
      edit: rewritten(storageClass, [{ matchLabelExpressions: widened }, ...rest]),
      notes: [EXISTING_VOLUMES_STAY],
    },
  ];
};
