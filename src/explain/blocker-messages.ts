import { own, unique } from '../model/collections.js';
import type { PodAffinityTerm } from '../model/kube/index.js';
import { count } from '../model/prose.js';
import { describeAmount } from '../model/quantity.js';
import { describeLabel, describeRequirement, describeSelector } from '../model/selectors.js';
import { describeTaint } from '../model/taints.js';
import { HOSTNAME } from '../model/well-known.js';
import type { Blocker, BlockerOf, PlacementBlocker, UnmetRequirement } from '../predicates/blockers.js';
import { freeOf, holdersOf, nodesOf, pinOf, type Alike, type Rejection } from './case.js';
import { describeDeviceBlocker } from './devices/describe.js';
import { describeVolumeBlocker } from './storage/blockers.js';
import { describePort, describeRange, describeValues, namePodsIn } from './wording.js';

type PlacementReason = PlacementBlocker['reason'];

function unmetAffinity(blocker: BlockerOf<'noTermMatches'>, alike: Alike): string {
  const pin = pinOf(blocker);
  if (pin !== undefined) return `is not ${pin}, to which the pod is pinned`;
  const terms = blocker.terms.filter((unmet) => unmet.length > 0);
  if (terms.length === 0) return "fails the pod's node affinity, whose only terms are empty";
  const keys = unique(terms.flat().flatMap((unmet) => (unmet.list === 'matchFields' ? [] : unmet.requirement.key)));
  const has = keys.map((key) => describeValues(nodesOf(alike), key)).join(' and ');
  const wants = terms.map((unmet) => unmet.map(({ requirement }) => describeRequirement(requirement)).join(' and '));
  return `${has ? `has ${has}` : 'has the wrong name'}; the pod wants ${unique(wants).join(', or ')}`;
}

function shortfallOf({ allocatable, requested, nominated }: BlockerOf<'insufficient'>) {
  if (allocatable === 0n) return 'none';
  if (requested > allocatable) return 'small';
  return nominated.length > 0 ? 'promised' : 'full';
}

function shortage(first: BlockerOf<'insufficient'>, alike: Alike<'insufficient'>): string {
  const { resource, requested } = first;
  const amount = (value: bigint): string => describeAmount(resource, value);
  const range = (of: (blocker: typeof first) => bigint): string =>
    describeRange(
      alike.map(({ blocker }) => of(blocker)),
      amount,
    );
  const shortfall = shortfallOf(first);
  const counting = shortfall === 'promised' ? ', counting nominated pods' : '';
  const request = `the pod requests ${amount(requested)}`;
  if (resource === 'pods') return `is at its limit of ${range(({ allocatable }) => allocatable)} pods${counting}`;
  if (shortfall === 'none') return `offers no ${resource}; ${request}`;
  if (shortfall === 'small')
    return `has only ${range(({ allocatable }) => allocatable)} ${resource} in all; ${request}`;
  return `has ${range(freeOf)} ${resource} free${counting}; ${request}`;
}

function nameHolders(alike: Alike<PlacementReason>): string {
  const lists = alike.map(({ blocker }) => holdersOf(blocker));
  return namePodsIn(lists, 'or');
}

const near = ({ topologyKey }: PodAffinityTerm): string =>
  topologyKey === HOSTNAME ? 'runs' : `shares its ${topologyKey} with`;

/** True of each of the nodes, and reads on from its name. `blocker` is the first node's. */
type Message<R extends PlacementReason> = (blocker: BlockerOf<R>, alike: Alike<R>) => string;

const MESSAGES: { [R in PlacementReason]: Message<R> } = {
  cordoned: () => 'is cordoned',
  otherNodeNamed: ({ nodeName }) => `is not ${nodeName}, which the pod's nodeName names`,
  untoleratedTaint: ({ taint }) => `has the untolerated taint ${describeTaint(taint)}`,
  selectorMismatch: ({ key, wanted }, alike) =>
    `has ${describeValues(nodesOf(alike), key)}; the pod wants ${describeLabel(key, wanted)}`,
  noTermMatches: unmetAffinity,
  namedNodeMissing: ({ nodeName }) => `is never tried: the pod's affinity names ${nodeName}, which does not exist`,
  portTaken: ({ port }, alike) => `has host port ${describePort(port)} taken by ${nameHolders(alike)}`,
  insufficient: shortage,
  spreadKeyMissing: ({ constraint }) => `has no label ${constraint.topologyKey}, over which the pod must spread`,
  skewExceeded({ constraint: { topologyKey, maxSkew } }, alike) {
    const skews = alike.map(({ blocker }) => blocker.skew);
    return `would give a skew of ${describeRange(skews, String)} over ${topologyKey}; maxSkew is ${maxSkew}`;
  },
  affinityUnmet: ({ term, keyMissing }) =>
    keyMissing
      ? `has no label ${term.topologyKey}, which the pod's affinity goes by`
      : `${near(term)} no pod that meets the pod's affinity (${describeSelector(term.labelSelector)})`,
  antiAffinity: ({ term }, alike) => `${near(term)} ${nameHolders(alike)}, which the pod's anti-affinity avoids`,
  repelled: ({ term }, alike) => `${near(term)} ${nameHolders(alike)}, whose anti-affinity repels the pod`,
  featuresMissing: ({ features }) =>
    `lacks ${count(features.length, 'feature')} that the pod needs: ${features.join(', ')}`,
};

export const isPlacementBlocker = (blocker: Blocker): blocker is PlacementBlocker =>
  Object.hasOwn(MESSAGES, blocker.reason);

/** What tells apart the blockers that a pod meets for one reason, such as its two ports or its three terms. */
export function matterOf(blocker: Blocker): string | number {
  if ('claim' in blocker) return blocker.claim.metadata.name;
  if (!isPlacementBlocker(blocker)) return blocker.reason === 'deviceObjectMissing' ? blocker.kind + blocker.name : '';
  if ('index' in blocker) return blocker.index;
  if ('resource' in blocker) return blocker.resource;
  if ('taint' in blocker) return describeTaint(blocker.taint);
  if ('port' in blocker) return describePort(blocker.port);
  if ('key' in blocker) return blocker.key;
  if ('term' in blocker) return blocker.term.topologyKey;
  return 'features' in blocker ? blocker.features.join() : '';
}

/** How a node fails, where that changes the message. */
function mannerOf({ node, blocker }: Rejection): string | boolean {
  const lacks = (key: string): boolean => own(node.labels, key) === undefined;
  if (blocker.reason === 'insufficient') return shortfallOf(blocker);
  if (blocker.reason === 'selectorMismatch') return lacks(blocker.key);
  if (blocker.reason !== 'noTermMatches') return blocker.reason === 'affinityUnmet' && blocker.keyMissing;
  const spell = ({ list, index, requirement }: UnmetRequirement): string => `${list}${index}${lacks(requirement.key)}`;
  return pinOf(blocker) ?? blocker.terms.map((unmet) => unmet.map(spell)).join(';');
}

/** Equal for rejections that `describeAlike` can describe together. */
export const likenessOf = (rejection: Rejection): string =>
  `${rejection.blocker.reason} ${matterOf(rejection.blocker)} ${mannerOf(rejection)}`;

/** One message for rejections of equal likeness, with ranges where their numbers differ. */
export function describeAlike(alike: Alike): string {
  const [{ node, blocker }] = alike;
  if (isPlacementBlocker(blocker))
    return (MESSAGES[blocker.reason] as Message<PlacementReason>)(blocker, alike as Alike<PlacementReason>);
  const message =
    blocker.rule === 'DynamicResources' ? describeDeviceBlocker(blocker) : describeVolumeBlocker(blocker, node);
  const isTrueOfAll = alike.slice(1).every((other) => describeRejection(other) === message);
  return isTrueOfAll ? message : `fails in the same way as ${node.name}, which ${message}`;
}

export const describeRejection = (rejection: Rejection): string => describeAlike([rejection]);
