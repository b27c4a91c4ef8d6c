import { isReservedAgainst } from '../knowledge/node-roles.js';
import { own } from '../model/collections.js';
import type { Pod } from '../model/kube/index.js';
import type { Blocker } from '../predicates/blockers.js';
import type { NodeVerdict } from '../predicates/verdicts.js';
import type { Case } from './case.js';
import { isPoolBlocker, lacksDevice } from './node-mismatches.js';
import { blockersOf, isSelected, pinOf } from './rejections.js';
import { describeSelection, selectorMisses, unexplained } from './selector-mismatches.js';
import { tolerationTypo } from './typos.js';

export interface Intent {
  /** The nodes that the pod was meant for. Empty only if there are no nodes. */
  meant: readonly NodeVerdict[];
  /** The nodes that have its volume or its device, where its selector rules them all out. */
  rivals: readonly NodeVerdict[];
  /** What sets the meant nodes apart from the rest. Each reads on from "those that". */
  traits: readonly string[];
}

/** How far a node is from one thing that the pod wants. */
type Sieve = (verdict: NodeVerdict) => number;

const unless =
  (isBad: (blocker: Blocker) => boolean): Sieve =>
  ({ blockers }) =>
    Number(blockers.some(isBad));

const byPin = unless((blocker) => pinOf(blocker) !== undefined);

const byVolume = unless(({ reason }) => reason === 'volumeElsewhere' || reason === 'zoneMismatch');

const byDevice = unless(lacksDevice);

const byCompanions = unless(({ reason }) => reason === 'affinityUnmet');

const bySize = unless((blocker) => blocker.reason === 'insufficient' && blocker.requested > blocker.allocatable);

const bySpreadKey = unless(({ reason }) => reason === 'spreadKeyMissing');

function bySelector(situation: Case): Sieve {
  const missesOn = selectorMisses(situation);
  return situation.verdicts.some(isSelected)
    ? (verdict) => Number(!isSelected(verdict))
    : (verdict) => unexplained(missesOn(verdict)).length;
}

/** A node that fails to offer a device often still shows, by a label or a taint, that it has one. */
const bySignOfDevice: Sieve = (verdict) => {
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
  (pod: Pod): Sieve =>
  (verdict) => {
    const taints = blockersOf(verdict, 'untoleratedTaint')
      .filter((blocker) => isPoolBlocker(blocker) && !tolerationTypo(blocker.taint, pod.spec.tolerations))
      .map(({ taint }) => taint.key);
    if (taints.length === 0) return 0;
    return taints.includes('CriticalAddonsOnly') ? 2 : 1;
  };

function nearest(verdicts: readonly NodeVerdict[], sieve: Sieve): readonly NodeVerdict[] {
  const distances = verdicts.map(sieve);
  const least = distances.reduce((a, b) => Math.min(a, b), Infinity);
  return verdicts.filter((_, index) => distances[index] === least);
}

/** Narrows the nodes by each thing that the pod wants, the plainest statement of intent first. */
export function intentOf(situation: Case): Intent {
  const { pod, verdicts, snapshot } = situation;
  const steps: readonly (readonly [Sieve, trait?: string])[] = [
    [byPin],
    [bySelector(situation), `meet ${describeSelection(pod) ?? ''}`],
    [byDevice, 'offer its device'],
    [byVolume, 'can reach its volume'],
    [bySignOfDevice],
    [byCompanions, 'meet its pod affinity'],
    [({ node }) => Number(isReservedAgainst(pod, node, snapshot)), 'are for ordinary pods'],
    [byTaints(pod), "have no other pool's taint"],
    [bySpreadKey, 'have the label that it spreads over'],
    [bySize, 'are large enough'],
  ];
  const traits: string[] = [];
  let meant = verdicts;
  for (const [sieve, trait] of steps) {
    const left = nearest(meant, sieve);
    if (trait && left.length < meant.length && left[0] && sieve(left[0]) === 0) traits.push(trait);
    meant = left;
  }
  const rivals = [byDevice, byVolume]
    .filter((sieve) => meant.every((verdict) => sieve(verdict) > 0))
    .flatMap((sieve) => verdicts.filter((verdict) => sieve(verdict) === 0 && byPin(verdict) === 0));
  return { meant, rivals, traits };
}
