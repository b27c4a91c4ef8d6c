import { own, unique } from '../model/collections.js';
import { count } from '../model/prose.js';
import { describeAmount } from '../model/quantity.js';
import { describeLabel, describeRequirement, describeSelector } from '../model/selectors.js';
import { describeTaint } from '../model/taints.js';
import { HOSTNAME } from '../model/well-known-labels.js';
import type { Blocker, PlacementBlocker } from '../predicates/blockers.js';
import { describeDeviceBlocker } from './devices/describe.js';
import { freeOf, nodesOf, pinOf, type Alike, type Rejection } from './rejections.js';
import { describeVolumeBlocker } from './storage/topology.js';
import { describePort, describeRange, describeValues, namePodsIn } from './wording.js';

type PlacementReason = PlacementBlocker['reason'];

interface BlockerWording<R extends PlacementReason> {
  /** Equal for rejections that one message can describe. */
  likeness(rejection: Rejection<R>): string;
  /** True of each of the nodes, and reads on from its name. */
  message(alike: Alike<R>): string;
}

function unmetAffinity(alike: Alike<'noTermMatches'>): string {
  const [{ blocker }] = alike;
  const pin = pinOf(blocker);
  if (pin !== undefined) return `is not ${pin}, to which the pod is pinned`;
  const terms = blocker.terms.filter((unmet) => unmet.length > 0);
  if (terms.length === 0) return "fails the pod's node affinity, whose only terms are empty";
  const keys = unique(terms.flat().flatMap((unmet) => (unmet.list === 'matchFields' ? [] : unmet.requirement.key)));
  const has = keys.map((key) => describeValues(nodesOf(alike), key)).join(' and ');
  const wants = terms.map((unmet) => unmet.map(({ requirement }) => describeRequirement(requirement)).join(' and '));
  return `${has ? `has ${has}` : 'has the wrong name'}; the pod wants ${unique(wants).join(', or ')}`;
}

function shortfallOf({ blocker }: Rejection<'insufficient'>): 'none' | 'small' | 'promised' | 'full' {
  if (blocker.allocatable === 0n) return 'none';
  if (blocker.requested > blocker.allocatable) return 'small';
  return blocker.nominated.length > 0 ? 'promised' : 'full';
}

function shortage(alike: Alike<'insufficient'>): string {
  const { resource, requested } = alike[0].blocker;
  const amount = (value: bigint): string => describeAmount(resource, value);
  const blockers = alike.map(({ blocker }) => blocker);
  const allocatables = blockers.map(({ allocatable }) => allocatable);
  const sizes = (): string => describeRange(allocatables, amount);
  const shortfall = shortfallOf(alike[0]);
  const counting = shortfall === 'promised' ? ', counting nominated pods' : '';
  if (resource === 'pods') return `is at its limit of ${sizes()} pods${counting}`;
  const has =
    shortfall === 'none'
      ? `offers no ${resource}`
      : shortfall === 'small'
        ? `has only ${sizes()} ${resource} in all`
        : `has ${describeRange(blockers.map(freeOf), amount)} ${resource} free${counting}`;
  return `${has}; the pod requests ${amount(requested)}`;
}

function holdersOf(alike: Alike<'portTaken' | 'antiAffinity' | 'repelled'>): string {
  const lists = alike.map(({ blocker }) => ('holder' in blocker ? [blocker.holder] : blocker.holders));
  return namePodsIn(lists, 'or');
}

const near = (topologyKey: string): string => (topologyKey === HOSTNAME ? 'runs' : `shares its ${topologyKey} with`);

const WORDINGS: { [R in PlacementReason]: BlockerWording<R> } = {
  cordoned: { likeness: () => '', message: () => 'is cordoned' },
  otherNodeNamed: {
    likeness: () => '',
    message: ([{ blocker }]) => `is not ${blocker.nodeName}, which the pod's nodeName names`,
  },
  untoleratedTaint: {
    likeness: ({ blocker }) => describeTaint(blocker.taint),
    message: ([{ blocker }]) => `has the untolerated taint ${describeTaint(blocker.taint)}`,
  },
  selectorMismatch: {
    likeness: ({ node, blocker }) => `${blocker.key} ${own(node.labels, blocker.key) === undefined}`,
    message: (alike) => {
      const { key, wanted } = alike[0].blocker;
      return `has ${describeValues(nodesOf(alike), key)}; the pod wants ${describeLabel(key, wanted)}`;
    },
  },
  noTermMatches: {
    likeness: ({ node, blocker }) =>
      pinOf(blocker) ??
      blocker.terms
        .map((unmet) => unmet.map((it) => `${it.list}${it.index}${own(node.labels, it.requirement.key) === undefined}`))
        .join(';'),
    message: unmetAffinity,
  },
  namedNodeMissing: {
    likeness: () => '',
    message: ([{ blocker }]) => `is never tried: the pod's affinity names ${blocker.nodeName}, which does not exist`,
  },
  portTaken: {
    likeness: ({ blocker }) => describePort(blocker.port),
    message: (alike) => `has host port ${describePort(alike[0].blocker.port)} taken by ${holdersOf(alike)}`,
  },
  insufficient: {
    likeness: (rejection) => `${rejection.blocker.resource} ${shortfallOf(rejection)}`,
    message: shortage,
  },
  spreadKeyMissing: {
    likeness: ({ blocker }) => blocker.constraint.topologyKey,
    message: ([{ blocker }]) => `has no label ${blocker.constraint.topologyKey}, over which the pod must spread`,
  },
  skewExceeded: {
    likeness: ({ blocker }) => String(blocker.index),
    message: (alike) => {
      const { topologyKey, maxSkew } = alike[0].blocker.constraint;
      const skews = alike.map(({ blocker }) => blocker.skew);
      return `would give a skew of ${describeRange(skews, String)} over ${topologyKey}; maxSkew is ${maxSkew}`;
    },
  },
  affinityUnmet: {
    likeness: ({ blocker }) => `${blocker.index} ${blocker.keyMissing}`,
    message: ([{ blocker }]) =>
      blocker.keyMissing
        ? `has no label ${blocker.term.topologyKey}, which the pod's affinity goes by`
        : `${near(blocker.term.topologyKey)} no pod that meets the pod's affinity (${describeSelector(blocker.term.labelSelector)})`,
  },
  antiAffinity: {
    likeness: ({ blocker }) => String(blocker.index),
    message: (alike) =>
      `${near(alike[0].blocker.term.topologyKey)} ${holdersOf(alike)}, which the pod's anti-affinity avoids`,
  },
  repelled: {
    likeness: ({ blocker }) => blocker.term.topologyKey,
    message: (alike) =>
      `${near(alike[0].blocker.term.topologyKey)} ${holdersOf(alike)}, whose anti-affinity repels the pod`,
  },
  featuresMissing: {
    likeness: ({ blocker }) => blocker.features.join(),
    message: ([{ blocker }]) =>
      `lacks ${count(blocker.features.length, 'feature')} that the pod needs: ${blocker.features.join(', ')}`,
  },
};

export const isPlacementBlocker = (blocker: Blocker): blocker is PlacementBlocker =>
  Object.hasOwn(WORDINGS, blocker.reason);

const wordingFor = ({ reason }: PlacementBlocker): BlockerWording<PlacementReason> => WORDINGS[reason];

/** Equal for rejections that `describeAlike` can describe together. */
export function likenessOf({ node, blocker }: Rejection): string {
  if (isPlacementBlocker(blocker)) return `${blocker.reason} ${wordingFor(blocker).likeness({ node, blocker })}`;
  return `${blocker.reason} ${'claim' in blocker ? blocker.claim.metadata.name : ''}`;
}

export function describeRejection({ node, blocker }: Rejection): string {
  if (isPlacementBlocker(blocker)) return wordingFor(blocker).message([{ node, blocker }]);
  return blocker.rule === 'DynamicResources' ? describeDeviceBlocker(blocker) : describeVolumeBlocker(blocker, node);
}

/** One message for rejections of equal likeness, with ranges where their numbers differ. */
export function describeAlike(alike: Alike): string {
  const [first] = alike;
  if (isPlacementBlocker(first.blocker)) return wordingFor(first.blocker).message(alike as Alike<PlacementReason>);
  const message = describeRejection(first);
  const isTrueOfAll = alike.every((rejection) => describeRejection(rejection) === message);
  return isTrueOfAll ? message : `fails in the same way as ${first.node.name}, which ${message}`;
}
