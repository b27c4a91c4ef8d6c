// The pods behind a Service that a pod or the API server depends on.
import { present, sortBy } from '../../model/collections.js';
import { readyChangedAt } from '../../model/history.js';
import type { ServiceName } from '../../model/init-hosts.js';
import { qualifiedName } from '../../model/kinds.js';
import type { Labels, Pod } from '../../model/kube/index.js';
import { isFinished, isPending, isReady, isTerminating } from '../../model/pods.js';
import { describeSelector, hasLabels } from '../../model/selectors.js';
import { podsIn, type Need, type Snapshot } from '../../model/snapshot.js';
import { describeUnready } from './pod-statements.js';

/** `unknown` includes a Service without a selector, whose endpoints are kept by someone else. */
export type Backends =
  | { state: 'unknown' | 'gone' }
  | { state: 'ready'; since: number }
  | { state: 'noPods'; selector: Labels }
  | { state: 'pending' | 'unready'; pod: Pod };

export const serviceNeeds = ({ namespace, name }: ServiceName, snapshot: Snapshot): Need[] =>
  present([{ kind: 'Service', namespace, name }, snapshot.get('Service', name, namespace) && podsIn(namespace)]);

export function backendsOf({ namespace, name }: ServiceName, snapshot: Snapshot): Backends {
  const service = snapshot.get('Service', name, namespace);
  if (!service) return { state: snapshot.knows('Service', namespace, name) ? 'gone' : 'unknown' };
  const { selector = {} } = service.spec ?? {};
  if (Object.keys(selector).length === 0 || !snapshot.knows('Pod', namespace)) return { state: 'unknown' };
  const pods = snapshot
    .list('Pod', namespace)
    .filter((pod) => !isFinished(pod) && hasLabels(selector, pod.metadata.labels));
  const ready = pods.filter((pod) => isReady(pod) && !isTerminating(pod));
  if (ready.length > 0) return { state: 'ready', since: Math.min(...ready.map((pod) => readyChangedAt(pod) ?? 0)) };
  const [pod] = sortBy(pods, (one) => Number(!isPending(one)), qualifiedName);
  return pod ? { state: isPending(pod) ? 'pending' : 'unready', pod } : { state: 'noPods', selector };
}

/** Reads on from the Service's name. Undefined if nothing is known to be wrong. */
export function describeBackends(backends: Backends): string | undefined {
  if ('selector' in backends)
    return `whose selector ${describeSelector({ matchLabels: backends.selector })} matches no pod`;
  if (!('pod' in backends)) return backends.state === 'gone' ? 'which does not exist' : undefined;
  const { pod } = backends;
  return `whose pod ${pod.metadata.name} ${isPending(pod) ? 'is Pending' : describeUnready(pod)}`;
}
