// Which admission webhooks a new pod meets, and which of them need that pod to answer.
import { memoize } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { Labels, Pod, Webhook } from '../model/kube/index.js';
import { workloadId } from '../model/owners.js';
import { isReady } from '../model/pods.js';
import { hasLabels, matchesSelector } from '../model/selectors.js';
import type { Snapshot } from '../model/snapshot.js';

export const WEBHOOK_CONFIGURATIONS = ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration'] as const;

const includes = (list: readonly string[] | undefined, item: string): boolean =>
  list?.some((one) => one === item || one === '*' || one === '*/*') ?? false;

const coversNewPods = ({ operations, resources }: NonNullable<Webhook['rules']>[number]): boolean =>
  includes(operations, 'CREATE') && includes(resources, 'pods');

export function isCalledFor(webhook: Webhook, pod: Pod, labels?: Labels): boolean {
  const { rules = [], namespaceSelector = {}, objectSelector = {} } = webhook;
  const selects = matchesSelector(namespaceSelector, labels) && matchesSelector(objectSelector, pod.metadata.labels);
  return selects && rules.some(coversNewPods);
}

/** Those that refuse a pod when they cannot be reached, and are served in the cluster. */
export const failClosedWebhooks = (snapshot: Snapshot): Webhook[] =>
  WEBHOOK_CONFIGURATIONS.flatMap((kind) => snapshot.list(kind).flatMap(({ webhooks = [] }) => webhooks)).filter(
    ({ failurePolicy, clientConfig, rules = [] }) =>
      failurePolicy !== 'Ignore' && clientConfig?.service && rules.some(coversNewPods),
  );

function serversOf({ clientConfig }: Webhook, snapshot: Snapshot): Pod[] {
  const { name = '', namespace } = clientConfig?.service ?? {};
  const { selector = {} } = snapshot.get('Service', name, namespace)?.spec ?? {};
  if (Object.keys(selector).length === 0) return [];
  return snapshot.list('Pod', namespace).filter((pod) => isReady(pod) && hasLabels(selector, pod.metadata.labels));
}

/** By workload, the webhook that it alone serves and that must approve its pods. Once none is ready, none can be made. */
export const selfApprovingWorkloads = memoize((snapshot: Snapshot): ReadonlyMap<string, string> => {
  const found = new Map<string, string>();
  for (const webhook of failClosedWebhooks(snapshot)) {
    const [pod, ...others] = serversOf(webhook, snapshot);
    if (!pod) continue;
    const [id, name] = [workloadId(pod, snapshot), namespaceOf(pod)];
    const labels = { 'kubernetes.io/metadata.name': name, ...snapshot.get('Namespace', name)?.metadata.labels };
    const servesAlone = others.every((other) => workloadId(other, snapshot) === id);
    if (servesAlone && isCalledFor(webhook, pod, labels)) found.set(id, webhook.name);
  }
  return found;
});
