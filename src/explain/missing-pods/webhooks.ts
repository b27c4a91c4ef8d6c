// A webhook that fails closed, followed to its configuration, its Service and that Service's pods.
import type { AdmissionRefusal } from '../../events/failed-create.js';
import type { Proposal } from '../../model/edit.js';
import type { ServiceName } from '../../model/init-hosts.js';
import { namespaceOf } from '../../model/kinds.js';
import type { MutatingWebhookConfiguration, ValidatingWebhookConfiguration } from '../../model/kube/index.js';
import { templateOf } from '../../model/owners.js';
import type { Need } from '../../model/reads.js';
import { hasLabels } from '../../model/selectors.js';
import type { Snapshot } from '../../model/snapshot.js';
import { WEBHOOK_CONFIGURATIONS } from '../../simulate/webhooks.js';
import { listing } from '../calls.js';
import { defineCauses, type Finding } from '../finding.js';
import { backendsOf, describeBackends, serviceNeeds, type Backends } from '../ties/backends.js';
import { says } from '../wording.js';
import { RETRY_NOTE, type RefusedWorkload } from './shortfall.js';

export const WEBHOOK_CAUSES = defineCauses('workloads', {
  /**
   * The API server cannot call a webhook that must approve each pod. The report follows it to its configuration, its
   * Service and that Service's pods; if one is Pending, its cause leads. Bring the service back, or delete a
   * configuration that an uninstalled add-on left.
   */
  WebhookUnreachable: {},
});

type Configuration = MutatingWebhookConfiguration | ValidatingWebhookConfiguration;

function serviceInUrl({ detail }: AdmissionRefusal): ServiceName | undefined {
  const [, name, namespace] = /https:\/\/([-a-z\d]+)\.([-a-z\d]+)\.svc\b/.exec(detail) ?? [];
  return name && namespace ? { name, namespace } : undefined;
}

/** Two revisions of a mesh have webhooks of one name, and differ in the Service that they call. */
export function configurationOf(failure: AdmissionRefusal, snapshot: Snapshot): Configuration | undefined {
  const called = serviceInUrl(failure);
  return WEBHOOK_CONFIGURATIONS.flatMap((kind): readonly Configuration[] => snapshot.list(kind)).find(
    ({ webhooks = [] }) =>
      webhooks.some(
        ({ name, clientConfig }) => name === failure.name && (!called || clientConfig?.service?.name === called.name),
      ),
  );
}

export function webhookNeeds(failure: AdmissionRefusal, snapshot: Snapshot): Need[] {
  const service = failure.by === 'webhookFailure' ? serviceInUrl(failure) : undefined;
  return [...WEBHOOK_CONFIGURATIONS.map((kind) => ({ kind })), ...(service ? serviceNeeds(service, snapshot) : [])];
}

function backendsBehind(failure: AdmissionRefusal, snapshot: Snapshot): Backends {
  const service = serviceInUrl(failure);
  const backends: Backends = service ? backendsOf(service, snapshot) : { state: 'unknown' };
  const isUnread = service && !snapshot.get('Service', service.name, service.namespace);
  return isUnread && /service "[^"]+" not found/.test(failure.detail) ? { state: 'gone' } : backends;
}

const failOpen = (configuration: Configuration, name: string): Proposal => ({
  title: `have an administrator let pods past ${name} until it is back`,
  edits: [
    { type: 'merge', object: configuration, patch: { webhooks: [{ name, failurePolicy: 'Ignore' }] }, byName: true },
  ],
  notes: ['Pods made meanwhile go unchecked, and lack what it would add. Set failurePolicy back to Fail afterwards.'],
});

function removeLeftover(configuration: Configuration, service: ServiceName): Proposal[] {
  if (!configuration.webhooks?.every(({ clientConfig }) => clientConfig?.service?.name === service.name)) return [];
  return [
    {
      title: `if ${service.name} was uninstalled, have an administrator delete the configuration that it left`,
      edits: [{ type: 'remove', object: configuration }],
      notes: ['Nothing checks or changes pods in its place. If it is still wanted, install it again instead.'],
    },
  ];
}

function repair(backends: Backends, service: ServiceName | undefined, { detail }: AdmissionRefusal): Proposal {
  const calls = service ? listing('deployments,pods', service.namespace) : [];
  if (/x509|certificate/i.test(detail))
    return { title: "renew the webhook's certificate, or the caBundle in its configuration", calls };
  if (backends.state === 'ready')
    return { title: "open the firewall or network policy between the API server and the webhook's port", calls };
  return { title: 'bring back the service behind the webhook', calls };
}

export function webhookFailed({ refusal: failure, workload, snapshot, because }: RefusedWorkload): Finding {
  const [service, configuration] = [serviceInUrl(failure), configurationOf(failure, snapshot)];
  const about = { culprit: `admission webhook/${failure.name}`, needsNoChange: true };
  const webhook = `admission webhook ${failure.name}`;
  const said = failure.detail && says('The API server', failure.detail);
  // A cluster's provider may run webhooks that no configuration shows.
  if (!configuration && WEBHOOK_CONFIGURATIONS.every((kind) => snapshot.knows(kind))) {
    const headline = because(`${webhook} did not answer; no configuration has it now, so it may have been removed`);
    return WEBHOOK_CAUSES.WebhookUnreachable({ ...about, headline, evidence: [said, RETRY_NOTE], waitHelps: null });
  }
  const backends = backendsBehind(failure, snapshot);
  if (backends.state === 'ready' && /no endpoints available|service "[^"]+" not found/.test(failure.detail)) {
    const headline = because(`${webhook} was down, and has a ready pod now`);
    return WEBHOOK_CAUSES.WebhookUnreachable({ ...about, headline, evidence: [RETRY_NOTE], waitHelps: true });
  }
  const fault = describeBackends(backends);
  const blocksItself =
    backends.state === 'noPods' &&
    service?.namespace === namespaceOf(workload) &&
    hasLabels(backends.selector, templateOf(workload).metadata?.labels);
  const letPast = configuration
    ? failOpen(configuration, failure.name)
    : {
        title: 'have an administrator find its configuration',
        calls: [{ args: ['get', 'validatingwebhookconfigurations,mutatingwebhookconfigurations'] }],
      };
  const leftover = backends.state === 'gone' && configuration && service ? removeLeftover(configuration, service) : [];
  return WEBHOOK_CAUSES.WebhookUnreachable({
    ...about,
    headline: because(
      fault && service
        ? `${webhook} calls Service ${service.namespace}/${service.name}, ${fault}`
        : `${webhook} must approve each pod, and does not answer`,
    ),
    evidence: [
      configuration &&
        `${configuration.kind} ${configuration.metadata.name} refuses every pod that it cannot ask about.`,
      blocksItself && 'These are the pods that would serve the webhook, so each waits for the other.',
      !fault && said,
    ],
    debt: 'pod' in backends ? { role: 'backend', pods: [backends.pod] } : undefined,
    waitHelps: backends.state === 'gone' || blocksItself ? false : null,
    advice: [...leftover, !blocksItself && leftover.length === 0 && repair(backends, service, failure), letPast],
  });
}
