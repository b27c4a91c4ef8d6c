// Which workloads hold a resource on some nodes, and how much of it they use.
import { flatten, groupBy, sortBy } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { count, listOf } from '../../model/prose.js';
import { amountOf, describeAmount } from '../../model/quantity.js';
import type { Need } from '../../model/reads.js';
import { allocatableOf, heldBy } from '../../model/requests.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';
import { behaviourOf } from '../../model/versions.js';
import { controllerKey, describeWorkload, workloadOf } from '../../model/workload-names.js';
import { questionCache } from '../../predicates/question-cache.js';
import type { NodeVerdict } from '../../predicates/verdicts.js';

const MOST_NAMED = 3;
const MEASURED = ['cpu', 'memory'];

interface Holder {
  pods: readonly [Pod, ...Pod[]];
  held: bigint;
}

const sum = (amounts: readonly bigint[]): bigint => amounts.reduce((total, amount) => total + amount, 0n);

const rankings = questionCache<readonly NodeInfo[], Holder[]>();

/** Largest first. Many stuck workloads ask this of the same nodes. */
function holdersOn(nodes: readonly NodeInfo[], resource: string, snapshot: Snapshot): Holder[] {
  return rankings([resource, nodes.map(({ name }) => name).sort()], () => {
    const behaviour = behaviourOf(snapshot.facts.serverVersion);
    const controllers = groupBy(flatten(nodes.map(({ pods }) => pods)), controllerKey).values();
    const workloads = groupBy(controllers, ([first]) => describeWorkload(workloadOf(first, snapshot))).values();
    const holders = [...workloads].map(([[first, ...rest], ...others]): Holder => {
      const pods = [first, ...rest, ...others.flat()] as const;
      return { pods, held: sum(pods.map((pod) => heldBy(pod, resource, behaviour))) };
    });
    return sortBy(
      holders.filter(({ held }) => held > 0n),
      ({ held }) => -held,
      ({ pods }) => controllerKey(pods[0]),
    ).slice(0, MOST_NAMED);
  })(snapshot.nodes);
}

/** Undefined unless the metrics API has every one of the pods. */
function usageOf({ pods }: Holder, resource: string, snapshot: Snapshot): bigint | undefined {
  const metrics = pods.flatMap((pod) => snapshot.get('PodMetrics', pod.metadata.name, namespaceOf(pod)) ?? []);
  const amounts = metrics.flatMap(({ containers = [] }) =>
    containers.map(({ usage }) => amountOf(resource, usage?.[resource])),
  );
  return MEASURED.includes(resource) && metrics.length === pods.length ? sum(amounts) : undefined;
}

export function describeHolders(nodes: readonly NodeInfo[], resource: string, snapshot: Snapshot): string[] {
  const show = (amount: bigint): string => describeAmount(resource, amount);
  const size = show(sum(nodes.map(({ node }) => allocatableOf(node, resource))));
  const shares = holdersOn(nodes, resource, snapshot).map((holder, rank) => {
    const [workload, used] = [workloadOf(holder.pods[0], snapshot), usageOf(holder, resource, snapshot)];
    const details = [
      ...(workload.kind === 'Pod' ? [] : [`in ${count(holder.pods.length, 'pod')}`]),
      ...(used === undefined ? [] : [`using ${show(used)}`]),
    ];
    const share = rank === 0 ? `holds ${show(holder.held)} of the ${size} ${resource} there` : show(holder.held);
    return `${describeWorkload(workload)} ${share}${details.length > 0 ? ` (${details.join(', ')})` : ''}`;
  });
  return shares.length > 0 ? [`${listOf(shares)}. Requests count, not usage.`] : [];
}

export function usageNeeds(verdicts: readonly NodeVerdict[], snapshot: Snapshot): Need[] {
  return MEASURED.flatMap((resource) => {
    const short = verdicts.filter(
      ({ blockers }) =>
        blockers.every((each) => each.reason === 'insufficient') && blockers.some((each) => each.resource === resource),
    );
    const holders =
      short.length > 0
        ? holdersOn(
            short.map(({ node }) => node),
            resource,
            snapshot,
          )
        : [];
    return holders.map(({ pods }): Need => ({ kind: 'PodMetrics', namespace: namespaceOf(pods[0]) }));
  });
}
