// Which admission webhooks a new pod must pass. None is ever called.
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

export const isCalledFor = (
  { rules = [], namespaceSelector = {}, objectSelector = {} }: Webhook,
  pod: Pod,
  labels?: Labels,
): boolean =>
  rules.some(coversNewPods) &&
  matchesSelector(namespaceSelector, labels) &&
  matchesSelector(objectSelector, pod.metadata.labels);

/** Those that refuse a pod when they cannot be reached, and are served in the cluster. */
export const failClosedWebhooks = (snapshot: Snapshot): Webhook[] =>
  WEBHOOK_CONFIGURATIONS.flatMap((kind) => snapshot.list(kind).flatMap(({ webhooks = [] }) => webhooks)).filter(
    ({ failurePolicy, clientConfig, rules = [] }) =>
      failurePolicy !== 'Ignore' && clientConfig?.service && rules.some(coversNewPods),
  );

const labelsOfNamespace = (pod: Pod, snapshot: Snapshot): Labels => ({
  'kubernetes.io/metadata.name': namespaceOf(pod),
  ...snapshot.get('Namespace', namespaceOf(pod))?.metadata.labels,
});

function serversOf({ clientConfig }: Webhook, snapshot: Snapshot): Pod[] {
  const { name = '', namespace } = clientConfig?.service ?? {};
  const { selector = {} } = snapshot.get('Service', name, namespace)?.spec ?? {};
  if (Object.keys(selector).length === 0) return [];
  return snapshot.list('Pod', namespace).filter((pod) => isReady(pod) && hasLabels(selector, pod.metadata.labels));
}

/** By workload, the webhook that it alone serves and that must approve its pods. Once none is ready, none can be made. */
export const selfApprovingWorkloads = memoize(
  (snapshot: Snapshot): ReadonlyMap<string, string> =>
    new Map(
      failClosedWebhooks(snapshot).flatMap((webhook) => {
        const [pod, ...others] = serversOf(webhook, snapshot);
        if (!pod || !isCalledFor(webhook, pod, labelsOfNamespace(pod, snapshot))) return [];
        const id = workloadId(pod, snapshot);
        return others.every((other) => workloadId(other, snapshot) === id) ? [[id, webhook.name] as const] : [];
      }),
    ),
);
