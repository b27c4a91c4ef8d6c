// Which nodes a pod was meant for. Only their blockers are causes.
import { isReservedAgainst } from '../knowledge/node-roles.js';
import { own, sortBy } from '../model/collections.js';
import type { Pod, Requirement } from '../model/kube/index.js';
import { describeRequirement, meetsLabels } from '../model/selectors.js';
import type { NodeInfo } from '../model/snapshot.js';
import type { Blocker } from '../predicates/blockers.js';
import type { NodeVerdict } from '../predicates/predicate.js';
import type { Case } from './case.js';
import { hasRequirementChanged } from './origins.js';
import { blockersOf, isPoolBlocker, isSelected, lacksDevice, pinOf } from './rejections.js';
import { contradiction, requirementTypo, tolerationTypo, type Contradiction, type RequirementTypo } from './typos.js';
import { describeSelection, nodeTermsOf } from './wording.js';

export interface Intent {
  /** The nodes that the pod was meant for. Empty only if there are no nodes. */
  meant: readonly NodeVerdict[];
  names: ReadonlySet<string>;
  /** The nodes that have its volume or its device, where its selector rules them all out. */
  withVolumeOrDevice: readonly NodeVerdict[];
  /** What sets the meant nodes apart from the rest. Each reads on from "those that". */
  criteria: readonly string[];
}

/** A requirement of the pod that a node fails, and the mistake that accounts for it, if one does. */
export interface SelectorMiss {
  requirement: Requirement;
  source: 'nodeSelector' | 'matchExpressions' | 'matchFields';
  typo?: RequirementTypo;
  contradiction?: Contradiction;
}

export const unexplained = (misses: readonly SelectorMiss[]): SelectorMiss[] =>
  misses.filter((miss) => !miss.typo && !miss.contradiction);

/** Yields, for a node, what it fails of the nodeSelector and of the affinity term that it comes nearest to. */
export function selectorMisses(situation: Case): (verdict: NodeVerdict) => SelectorMiss[] {
  const { pod, snapshot } = situation;
  const contradictions = nodeTermsOf(pod.spec).map(contradiction);
  const typos = new Map<string, RequirementTypo | undefined>();

  function typoOn({ labels }: NodeInfo, requirement: Requirement): RequirementTypo | undefined {
    const text = describeRequirement(requirement);
    if (!typos.has(text)) {
      const isStale = hasRequirementChanged(situation, requirement);
      typos.set(text, isStale ? undefined : requirementTypo(requirement, snapshot.nodes, pod.spec));
    }
    const typo = typos.get(text);
    return typo && meetsLabels(typo.mended, labels) ? typo : undefined;
  }

  function missOn(node: NodeInfo, requirement: Requirement, source: SelectorMiss['source'], term = -1): SelectorMiss {
    if (source === 'matchFields') return { requirement, source };
    const clash = contradictions[term];
    const value = own(node.labels, requirement.key);
    if (clash?.key === requirement.key && value !== undefined && clash.values.includes(value)) {
      return { requirement, source, contradiction: clash };
    }
    return { requirement, source, typo: typoOn(node, requirement) };
  }

  return (verdict) => {
    const { node } = verdict;
    const ofSelector = blockersOf(verdict, 'selectorMismatch').map(({ key, wanted }) =>
      missOn(node, { key, operator: 'In', values: [wanted] }, 'nodeSelector'),
    );
    const ofTerms = blockersOf(verdict, 'noTermMatches')
      .flatMap(({ terms }) =>
        terms.map((unmet, term) => unmet.map(({ requirement, list }) => missOn(node, requirement, list, term))),
      )
      .filter((misses) => misses.length > 0);
    const [nearest = []] = ofTerms.length > 1 ? sortBy(ofTerms, (misses) => unexplained(misses).length) : ofTerms;
    return [...ofSelector, ...nearest];
  };
}

/** How far a node is from one thing that the pod wants. */
type Distance = (verdict: NodeVerdict) => number;

const ruledOutBy =
  (isBad: (blocker: Blocker) => boolean): Distance =>
  ({ blockers }) =>
    Number(blockers.some(isBad));

const byPin = ruledOutBy((blocker) => pinOf(blocker) !== undefined);

const byVolume = ruledOutBy(({ reason }) => reason === 'volumeElsewhere' || reason === 'zoneMismatch');

const byDevice = ruledOutBy(lacksDevice);

function bySelector(situation: Case): Distance {
  const missesOn = selectorMisses(situation);
  return situation.verdicts.some(isSelected)
    ? (verdict) => Number(!isSelected(verdict))
    : (verdict) => unexplained(missesOn(verdict)).length;
}

/** A node that fails to offer a device often still shows, by a label or a taint, that it has one. */
const bySignOfDevice: Distance = (verdict) => {
  const { node, labels } = verdict.node;
  const isHinted = (resource: string): boolean => {
    const mentions = (text: string): boolean => text.includes(resource.slice(resource.indexOf('/') + 1));
    return (
      own(node.status?.capacity, resource) !== undefined ||
      Object.keys(labels).some((key) => mentions(key) || key.includes('accelerator')) ||
      (node.spec?.taints ?? []).some(({ key, value = '' }) => mentions(key) || mentions(value))
    );
  };
  return blockersOf(verdict, 'insufficient').filter((blocker) => lacksDevice(blocker) && !isHinted(blocker.resource))
    .length;
};

/** Of the pools that the pod does not tolerate, that of the cluster's add-ons is the least likely to be meant. */
const byTaints =
  (pod: Pod): Distance =>
  (verdict) => {
    const taints = blockersOf(verdict, 'untoleratedTaint')
      .filter((blocker) => isPoolBlocker(blocker) && !tolerationTypo(blocker.taint, pod.spec.tolerations))
      .map(({ taint }) => taint.key);
    if (taints.length === 0) return 0;
    return taints.includes('CriticalAddonsOnly') ? 2 : 1;
  };

function nearest(verdicts: readonly NodeVerdict[], distance: Distance): readonly NodeVerdict[] {
  const distances = verdicts.map(distance);
  const least = distances.reduce((a, b) => Math.min(a, b), Infinity);
  return verdicts.filter((_, index) => distances[index] === least);
}

/** Narrows the nodes by each thing that the pod wants, the plainest statement of intent first. */
export function intentOf(situation: Case): Intent {
  const { pod, verdicts, snapshot } = situation;
  const steps: readonly (readonly [Distance, criterion?: string])[] = [
    [byPin],
    [bySelector(situation), `meet ${describeSelection(pod) ?? ''}`],
    [byDevice, 'offer its device'],
    [byVolume, 'can reach its volume'],
    [bySignOfDevice],
    [ruledOutBy(({ reason }) => reason === 'affinityUnmet'), 'meet its pod affinity'],
    [({ node }) => Number(isReservedAgainst(pod, node, snapshot)), 'are for ordinary pods'],
    [byTaints(pod), "have no other pool's taint"],
    [ruledOutBy(({ reason }) => reason === 'spreadKeyMissing'), 'have the label that it spreads over'],
    [
      ruledOutBy((blocker) => blocker.reason === 'insufficient' && blocker.requested > blocker.allocatable),
      'are large enough',
    ],
  ];
  const criteria: string[] = [];
  let meant = verdicts;
  for (const [distance, criterion] of steps) {
    const left = nearest(meant, distance);
    if (criterion && left.length < meant.length && left[0] && distance(left[0]) === 0) criteria.push(criterion);
    meant = left;
  }
  const withVolumeOrDevice = [byDevice, byVolume]
    .filter((distance) => meant.every((verdict) => distance(verdict) > 0))
    .flatMap((distance) => verdicts.filter((verdict) => distance(verdict) === 0 && byPin(verdict) === 0));
  return { meant, names: new Set(meant.map(({ node }) => node.name)), withVolumeOrDevice, criteria };
}
