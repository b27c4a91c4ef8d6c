// Why Karpenter adds no node for a pod.
import { parseKarpenterEvent, type PoolError } from '../../events/karpenter.js';
import { isNonEmpty, sortBy } from '../../model/collections.js';
import { describing, podsOfApp, type Proposal } from '../../model/edit.js';
import { conditionOf, controllerOf } from '../../model/pods.js';
import { count, listOf } from '../../model/prose.js';
import { amountOf, describeAmount, formatQuantity, largestOf } from '../../model/quantity.js';
import type { Snapshot } from '../../model/snapshot.js';
import { isOpen, type Case } from '../case.js';
import { defineCauses, type Detector, type Finding, type FindingDetails } from '../finding.js';
import { says } from '../wording.js';
import { parsedEventsOf, POOL_LABEL, wantsNewNode } from './autoscaling.js';
import { ADD_OWN_POOL, fitOf, heardInStatus, isBuiltInPool, karpenterDebt, type PoolFit } from './node-pools.js';

const NODE_POOL_CAUSES = defineCauses('capacity', {
  /**
   * A Karpenter NodePool suits the pod, but its `status.resources` leave no room under `spec.limits`, or Karpenter
   * says so. Raise the limit; the command makes room for about one more node.
   */
  NodePoolLimitReached: {},
  /**
   * Every NodePool is ruled out, and the report says by what: a requirement or label against the pod's selector, node
   * affinity or volume topology; a taint; a fixed size; not being ready. A custom label must be set by the pool,
   * while zone, architecture and the like are open unless the pool narrows them. Where the pools show no reason, as
   * when no instance type is large enough, Karpenter's own is quoted. Change the pod, or add a pool. EKS Auto Mode's
   * built-in pools cannot be edited, and by default no pool serves a pod with device claims.
   */
  NoNodePoolMatches: {},
  /**
   * Nothing in some NodePool rules the pod out, yet Karpenter has not spoken. Instance types are not known, so this
   * is no promise. If it lasts, check that Karpenter runs.
   */
  NodePoolMayLaunch: { inconclusive: true, waitHelps: null, basis: 'guessed' },
});

const MOST_POOLS_SHOWN = 5;

const namePools = (fits: readonly PoolFit[]): string => listOf(fits.map(({ name }) => name));

/** `why` reads on from "Karpenter adds no node". */
const addsNone = (why: string, details: Partial<FindingDetails>, cause = NODE_POOL_CAUSES.NoNodePoolMatches): Finding =>
  cause({ ...details, headline: `Karpenter adds no node${why}`, culprit: details.culprit ?? 'karpenter' });

/** Room for one more node as large as the pool's largest, or twice the pod if that is more. */
function raiseLimits({ pool, name, reached }: PoolFit, snapshot: Snapshot): Proposal {
  const nodes = snapshot.nodes.filter(({ labels }) => labels[POOL_LABEL] === name);
  const limits: Record<string, string> = {};
  for (const { resource, used, limit, wanted } of reached) {
    const sizes = nodes.map(({ node }) => amountOf(resource, node.status?.capacity?.[resource]));
    const least = amountOf(resource, { cpu: '2', memory: '4Gi' }[resource] ?? '1');
    const step = largestOf([least, ...sizes, 2n * wanted]);
    limits[resource] = formatQuantity(resource, largestOf([used, limit]) + step);
  }
  return {
    title: `raise the limits of NodePool ${name}`,
    notes: ['This makes room for about one more node, and raises what the cluster may cost.'],
    edits: [{ type: 'merge', object: pool, patch: { spec: { limits } } }],
  };
}

/** The limits that are reached. If none is, all of them: any instance on offer may be too large for what is left. */
const describeLimits = ({ name, limits, reached }: PoolFit): string[] =>
  (reached.length > 0 ? reached : limits).map(({ resource, used, limit, wanted }) => {
    const show = (amount: bigint): string => describeAmount(resource, amount);
    const need = reached.length > 0 && used < limit ? `; the pod needs ${show(wanted)}` : '';
    return `NodePool ${name} uses ${show(used)} ${resource}, and its limit is ${show(limit)}${need}.`;
  });

function limitFinding(full: readonly [PoolFit, ...PoolFit[]], snapshot: Snapshot): Finding {
  const [{ name, culprit }, second] = full;
  const which = second ? `NodePools ${namePools(full)} are at their limits` : `NodePool ${name} is at its limit`;
  const details = { culprit, evidence: full.flatMap(describeLimits), advice: raiseLimits(full[0], snapshot) };
  return addsNone(`, as ${which}`, details, NODE_POOL_CAUSES.NodePoolLimitReached);
}

/** A pool that would take the pod, were it ready. */
function unreadyFinding({ pool, name, culprit }: PoolFit): Finding {
  const calls = describing('nodepool', name);
  const advice = { title: `mend NodePool ${name} or its node class`, calls, kinds: ['mendsRoot'] };
  const details = { culprit, heard: heardInStatus(pool), debt: karpenterDebt(pool), advice };
  return addsNone(`, as NodePool ${name} is not ready`, details);
}

function exclusionFinding(fits: readonly [PoolFit, ...PoolFit[]]): Finding {
  const nearest = sortBy(fits, ({ exclusions }) => exclusions.length);
  const editable = nearest.find(({ pool }) => !isBuiltInPool(pool));
  const [shown, hidden] = [nearest.slice(0, MOST_POOLS_SHOWN), fits.length - MOST_POOLS_SHOWN];
  const change = editable && {
    title: `change the pod or NodePool ${editable.name}, or add a pool`,
    notes: ["A change to a NodePool's template makes Karpenter replace the pool's nodes."],
    calls: [{ args: ['get', 'nodepool', editable.name, '-o', 'yaml'] }],
  };
  const evidence = shown.flatMap(({ name, exclusions }) => exclusions.map((why) => `NodePool ${name} ${why}.`));
  if (hidden > 0) evidence.push(`${count(hidden, 'other NodePool')} ruled out too.`);
  const [{ culprit }, advice] = [editable ?? fits[0], change ?? ADD_OWN_POOL];
  return addsNone(', as no NodePool can make one that would take the pod', { culprit, evidence, advice });
}

/** Karpenter has refused for a reason that the pools do not show, such as the sizes of instance on offer. */
function refusalFinding(errors: readonly PoolError[], open: readonly PoolFit[], all: readonly PoolFit[]): Finding {
  const relevant = errors.filter(({ pool }) => all.every((fit) => fit.name !== pool || open.includes(fit)));
  const isAllLimits = relevant.length > 0 && relevant.every(({ atLimit }) => atLimit);
  const limited = open.filter(
    ({ name }) => isAllLimits || relevant.some(({ atLimit, pool }) => atLimit && pool === name),
  );
  const isAtLimit = isAllLimits || limited.length > 0;
  const blamed = isAtLimit ? limited : open;
  const editable = blamed.filter(({ pool }) => !isBuiltInPool(pool));
  const pools = editable.length > 0 ? `NodePool ${namePools(editable)}` : 'a NodePool';
  const title = isAtLimit ? `raise the limits of ${pools}` : `let ${pools} make a node that suits the pod`;
  const change = { title, calls: [{ args: ['get', 'nodepools', '-o', 'yaml'] }] };
  const advice = blamed.length > 0 && editable.length === 0 ? ADD_OWN_POOL : change;
  const quoted = relevant.length > 0 && says('Karpenter', relevant.map(({ text }) => text).join('; '));
  const details = { culprit: blamed[0]?.culprit, evidence: [quoted, ...limited.flatMap(describeLimits)], advice };
  if (!isAtLimit) return addsNone(', as it finds none to launch that would take the pod', details);
  const why = `, as any that suits the pod would exceed the limits of ${pools}`;
  return addsNone(why, details, NODE_POOL_CAUSES.NodePoolLimitReached);
}

const IGNORES_DEVICES = addsNone(' for a pod with device claims', {
  evidence: 'Karpenter ignores such pods by default, so no change to a NodePool helps.',
  advice: { title: 'add a node with the device another way, or run Karpenter with --ignore-dra-requests=false' },
});

const restricted = (label: string): Finding =>
  addsNone(`, as a pod may not select the label ${label}`, {
    evidence: "In its own and its provider's domains it accepts only well-known labels, whatever the NodePools say.",
    advice: { title: `select nodes by ${POOL_LABEL}, or by a label of your own that a NodePool sets` },
  });

function mayLaunch(open: readonly PoolFit[], { pod, hypothetical }: Case): Finding {
  const calls = podsOfApp('karpenter');
  return NODE_POOL_CAUSES.NodePoolMayLaunch({
    headline: `Karpenter may add a node, as nothing in NodePool ${namePools(open)} rules the pod out`,
    culprit: 'karpenter',
    evidence: [
      !hypothetical && 'It has not nominated one, which it normally does within seconds.',
      pod.spec.resourceClaims?.[0] && 'By default it adds none for a pod with device claims.',
    ],
    debt: { ...karpenterDebt(open[0]?.pool), onceTraced: 'Karpenter has added no node' },
    advice: !hypothetical && { title: 'if that lasts, check that Karpenter is running', calls, lastResort: true },
  });
}

function findingOf(podCase: Case): Finding | undefined {
  const { pod, snapshot } = podCase;
  const [said] = parsedEventsOf(pod, snapshot, parseKarpenterEvent);
  const pools = sortBy(snapshot.list('NodePool'), ({ metadata }) => metadata.name);
  if (said && said.says !== 'refused') return undefined;
  if ((!said && pools.length === 0) || !wantsNewNode(podCase)) return undefined;
  if (said?.ignoresDevices) return IGNORES_DEVICES;
  if (said?.restrictedLabel) return restricted(said.restrictedLabel);
  // Karpenter launches no node for these, and says nothing of them.
  const isIgnored = controllerOf(pod)?.kind === 'DaemonSet' || pod.status?.nominatedNodeName !== undefined;
  if (!said && (isIgnored || podCase.verdicts.some(isOpen))) return undefined;

  const fits = pools.map((pool) => fitOf(pool, pod, snapshot));
  const suited = fits.filter(({ exclusions }) => exclusions.length === 0);
  const open = suited.filter(({ reached }) => reached.length === 0);
  if (open.length > 0 || !isNonEmpty(fits))
    return said ? refusalFinding(said.errors, open, fits) : mayLaunch(open, podCase);
  if (isNonEmpty(suited)) return limitFinding(suited, snapshot);
  const unready = fits.find(({ isUnready, exclusions }) => isUnready && exclusions.length === 1);
  return unready ? unreadyFinding(unready) : exclusionFinding(fits);
}

export const karpenter: Detector<Case> = {
  needs(pod, snapshot) {
    const isRefused = conditionOf(pod, 'PodScheduled')?.reason === 'Unschedulable';
    return isRefused || snapshot.eventsAbout(pod).some(parseKarpenterEvent) ? [{ kind: 'NodePool' }] : [];
  },
  detect: findingOf,
};
