import { contradiction, requirementTypo, type RequirementTypo } from '../../explain/typos.js';
import { nameSuccessors, successorsOf } from '../../knowledge/node-life.js';
import { own, sortBy } from '../../model/collections.js';
import { COST } from '../../model/edit.js';
import type { NodeSelectorTerm, Requirement } from '../../model/kube/index.js';
import { appendAt, removeAt, renameAt, setAt, type Patch, type Path } from '../../model/patch.js';
import { listOf } from '../../model/prose.js';
import { describeLabel, describeRequirement, meetsLabels } from '../../model/selectors.js';
import { ARCH, HOSTNAME, isRetiredKey, OS, otherNameOf } from '../../model/well-known-labels.js';
import type { UnmetRequirement } from '../../predicates/blockers.js';
import type { Step } from '../draft.js';
import { chosenLabelSteps, provenLabelSteps } from './nodes.js';
import { REQUIRED, specEdit, type Context, type Remedy } from './remedy.js';

const AFFINITY: Path = ['affinity', 'nodeAffinity', REQUIRED];
const TERMS_TRIED = 2;

/** Elsewhere the image may not run, or a hostPath volume would be an empty directory. The cluster cannot tell. */
function mustStay(key: string, { pod }: Context): boolean {
  const pinsData = (key === HOSTNAME || key === 'metadata.name') && pod.spec.volumes?.some(({ hostPath }) => hostPath);
  return pinsData === true || [key, otherNameOf(key)].some((name) => name === ARCH || name === OS);
}

/** How one requirement, of a nodeSelector or of an affinity term, is rewritten. */
interface Written {
  requirement: Requirement;
  where: string;
  mend(to: Pick<RequirementTypo, 'mended'>): Patch;
  drop: Patch;
}

function dropSteps({ requirement, where, drop }: Written, context: Context): Step[] {
  if (mustStay(requirement.key, context)) return [];
  const wanted = describeRequirement(requirement);
  const notes = [`The pod may then land on nodes without ${wanted}; make sure that it can do without.`];
  return [
    {
      kind: 'relaxSelector',
      title: `drop ${wanted} from the ${where}`,
      cost: COST.drop,
      edit: specEdit(...drop),
      notes,
      gradual: true,
    },
  ];
}

/** Where all the nodes that the pod selects are being replaced, it follows to their successors. */
function successionSteps(written: Written, context: Context): Step[] {
  const { requirement } = written;
  const { snapshot } = context.draft.subject;
  const [node, value] = [snapshot.node(context.node.name), own(context.node.labels, requirement.key)];
  const old = snapshot.nodes.filter(({ labels }) => meetsLabels(requirement, labels));
  if (!node || !old[0] || value === undefined || requirement.operator !== 'In' || mustStay(requirement.key, context))
    return [];
  if (!old.every((each) => each.node.spec?.unschedulable) || !successorsOf(old[0], snapshot).includes(node)) return [];
  const title = `move it to ${nameSuccessors(old[0], [node])}: select ${describeLabel(requirement.key, value)}`;
  const edit = specEdit(...written.mend({ mended: { ...requirement, values: [value] } }));
  return [{ kind: 'mendSelector', title, cost: COST.undo, edit, gradual: true }];
}

function requirementSteps(written: Written, context: Context): Step[] {
  const { requirement, where } = written;
  const typo = requirementTypo(requirement, context.draft.subject.snapshot.nodes, context.pod.spec);
  const proven = provenLabelSteps(requirement, context);
  if (!typo)
    return [
      ...successionSteps(written, context),
      ...proven,
      ...chosenLabelSteps(requirement, context),
      ...dropSteps(written, context),
    ];
  // With the typo known, other ways around it would only hide it.
  if (!meetsLabels(typo.mended, context.node.labels))
    return [...proven, ...dropSteps(written, context).map((step) => ({ ...step, cost: COST.lastResort }))];
  const isBackward = isRetiredKey(typo.mended.key) && typo.kind === 'renamedKey';
  const mend: Step = {
    kind: 'mendSelector',
    title: `change the ${where} to ${describeRequirement(typo.mended)}`,
    cost: isBackward ? COST.adjust : COST.mend - 0.1,
    edit: specEdit(...written.mend(typo)),
    notes: isBackward ? [`${typo.meant} is deprecated, and newer nodes may lack it.`] : [],
    gradual: true,
  };
  return [mend, ...proven];
}

export const selectorMismatch: Remedy<'selectorMismatch'> = ({ key, wanted }, context) => {
  const { draft, pod, snapshot } = context;
  const requirement = { key, operator: 'In', values: [wanted] };
  const ofRuntimeClass = snapshot.get('RuntimeClass', pod.spec.runtimeClassName ?? '')?.scheduling?.nodeSelector;
  // What admission added says what the node must be able to do, and is not the template's to change.
  if (own(draft.spec.nodeSelector, key) !== wanted || own(ofRuntimeClass, key) !== undefined)
    return provenLabelSteps(requirement, context);
  const mend = ({ mended }: Pick<RequirementTypo, 'mended'>): Patch =>
    mended.key === key
      ? [setAt(draft.spec, ['nodeSelector', key], mended.values?.[0])]
      : [renameAt(['nodeSelector'], key, mended.key)];
  return requirementSteps(
    { requirement, where: 'nodeSelector', mend, drop: [removeAt(['nodeSelector', key])] },
    context,
  );
};

function mergeSteps(term: NodeSelectorTerm, path: Path, { draft }: Context): Step[] | undefined {
  const clash = contradiction(term);
  if (!clash) return undefined;
  const { key, values, indexes } = clash;
  const others = (term.matchExpressions ?? []).filter((_, index) => !indexes.includes(index));
  const edit = specEdit(setAt(draft.spec, [...path, 'matchExpressions'], [{ key, operator: 'In', values }, ...others]));
  return [
    {
      kind: 'mendSelector',
      title: `accept ${key} ${listOf(values, values.length, 'or')}`,
      cost: COST.mend,
      edit,
      gradual: true,
    },
  ];
}

function widenSteps({ key, operator }: Requirement, path: Path, context: Context): Step[] {
  const { node, draft } = context;
  const value = own(node.labels, key);
  if (operator !== 'In' || value === undefined || mustStay(key, context)) return [];
  const edit = specEdit(appendAt(draft.spec, [...path, 'values'], value));
  const notes = [`The pod may then land on any node with ${describeLabel(key, value)}.`];
  return [
    {
      kind: 'relaxSelector',
      title: `allow ${describeLabel(key, value)} in the node affinity`,
      cost: COST.loosen,
      edit,
      notes,
      gradual: true,
    },
  ];
}

function termSteps(
  term: NodeSelectorTerm,
  termIndex: number,
  unmet: UnmetRequirement | undefined,
  context: Context,
): Step[] {
  const termPath = [...AFFINITY, 'nodeSelectorTerms', termIndex];
  const merged = mergeSteps(term, termPath, context);
  if (merged || !unmet) return merged ?? [];
  const { requirement, list, index } = unmet;
  const path = [...termPath, list, index];
  // An emptied term would match no node, so the last requirement takes the whole affinity with it.
  const isLast = (term.matchExpressions?.length ?? 0) + (term.matchFields?.length ?? 0) === 1;
  const written: Written = {
    requirement,
    where: 'node affinity',
    mend: ({ mended }) => [setAt(context.draft.spec, path, mended)],
    drop: [removeAt(isLast ? AFFINITY : path)],
  };
  if (list === 'matchFields') return dropSteps(written, context);
  const isTypo = requirementTypo(requirement, context.draft.subject.snapshot.nodes, context.pod.spec) !== undefined;
  return [...requirementSteps(written, context), ...(isTypo ? [] : widenSteps(requirement, path, context))];
}

export const noTermMatches: Remedy<'noTermMatches'> = ({ terms: unmet }, context) => {
  const { spec, workload, subject } = context.draft;
  const terms = spec.affinity?.nodeAffinity?.[REQUIRED]?.nodeSelectorTerms;
  // A DaemonSet's pod is pinned by its controller, and is of no use on another node.
  if (!terms || (workload ?? subject.owners.beyond)?.kind === 'DaemonSet') return [];
  const tried = [...terms.entries()].filter(([index]) => unmet[index]?.length);
  if (tried.length === 0) {
    return [
      {
        kind: 'mendSelector',
        title: 'remove the empty node affinity',
        cost: COST.complete,
        edit: specEdit(removeAt(AFFINITY)),
      },
    ];
  }
  return sortBy(tried, ([index]) => unmet[index]?.length ?? 0)
    .slice(0, TERMS_TRIED)
    .flatMap(([index, term]) => termSteps(term, index, unmet[index]?.[0], context));
};
