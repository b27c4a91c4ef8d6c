// A webhook that fails closed, followed to its configuration, its Service and that Service's pods.
import { listing, type KubectlCall, type Proposal } from '../../model/edit.js';
import type { ServiceName } from '../../model/init-hosts.js';
import type { MutatingWebhookConfiguration, ValidatingWebhookConfiguration, Webhook } from '../../model/kube/index.js';
import { templateOf } from '../../model/owners.js';
import { hasLabels } from '../../model/selectors.js';
import { all, type Need } from '../../model/snapshot.js';
import { WEBHOOK_CONFIGURATIONS } from '../../simulate/webhooks.js';
import { defineCauses, type Finding, type FindingDetails } from '../finding.js';
import { backendsOf, describeBackends, serviceNeeds, type Backends } from '../ties/backends.js';
import { says } from '../wording.js';
import { LIFTED, RETRY_NOTE, type RefusedWorkload } from './shortfall.js';

const WEBHOOK_CAUSES = defineCauses('workloads', {
  /**
   * The API server cannot call a webhook that must approve each pod. The report follows it to its configuration, its
   * Service and that Service's pods; if one is Pending, its cause leads. Bring the service back, or delete a
   * configuration that an uninstalled add-on left.
   */
  WebhookUnreachable: { needsNoChange: true },
});

type Configuration = MutatingWebhookConfiguration | ValidatingWebhookConfiguration;

export const WEBHOOKS: KubectlCall[] = [
  { args: ['get', 'validatingwebhookconfigurations,mutatingwebhookconfigurations'] },
];

function serviceIn(failure: string): ServiceName | undefined {
  const [, name, namespace] = /https:\/\/([-a-z\d]+)\.([-a-z\d]+)\.svc\b/.exec(failure) ?? [];
  return name && namespace ? { name, namespace } : undefined;
}

/** Two revisions of a mesh have webhooks of one name, and differ in the Service that they call. */
export function configurationOf({ name, detail, snapshot }: RefusedWorkload): Configuration | undefined {
  const called = serviceIn(detail)?.name;
  const isIt = (one: Webhook): boolean => one.name === name && (!called || one.clientConfig?.service?.name === called);
  const configurations = WEBHOOK_CONFIGURATIONS.flatMap((kind): readonly Configuration[] => snapshot.list(kind));
  return configurations.find(({ webhooks }) => webhooks?.some(isIt));
}

export function webhookNeeds({ by, detail, snapshot }: RefusedWorkload): Need[] {
  const service = by === 'webhookFailure' && serviceIn(detail);
  return [...all(WEBHOOK_CONFIGURATIONS), ...(service ? serviceNeeds(service, snapshot) : [])];
}

function backendsBehind(service: ServiceName | undefined, { detail, snapshot }: RefusedWorkload): Backends {
  if (!service) return { state: 'unknown' };
  const isUnread = !snapshot.get('Service', service.name, service.namespace);
  return isUnread && /service "[^"]+" not found/.test(detail) ? { state: 'gone' } : backendsOf(service, snapshot);
}

function failOpen(object: Configuration | undefined, name: string): Proposal {
  if (!object) return { title: 'have an administrator find its configuration', calls: WEBHOOKS };
  return {
    title: `have an administrator let pods past ${name} until it is back`,
    edits: [{ type: 'merge', object, patch: { webhooks: [{ name, failurePolicy: 'Ignore' }] }, byName: true }],
    notes: ['Pods made meanwhile go unchecked, and lack what it would add. Set failurePolicy back to Fail afterwards.'],
  };
}

function repair({ state }: Backends, service: ServiceName | undefined, refused: RefusedWorkload): Proposal {
  const object = state === 'gone' ? configurationOf(refused) : undefined;
  if (service && object?.webhooks?.every(({ clientConfig }) => clientConfig?.service?.name === service.name))
    return {
      title: `if ${service.name} was uninstalled, have an administrator delete the configuration that it left`,
      edits: [{ type: 'remove', object }],
      notes: ['Nothing checks or changes pods in its place. If it is still wanted, install it again instead.'],
    };
  const calls = service ? listing('deployments,pods', service.namespace) : [];
  if (/x509|certificate/i.test(refused.detail))
    return { title: "renew the webhook's certificate, or the caBundle in its configuration", calls };
  if (state !== 'ready') return { title: 'bring back the service behind the webhook', calls };
  return { title: "open the firewall or network policy between the API server and the webhook's port", calls };
}

export function webhookFailed(refused: RefusedWorkload): Finding {
  const { name, detail, namespace, workload, snapshot } = refused;
  const [service, configuration] = [serviceIn(detail), configurationOf(refused)];
  const culprit = `admission webhook/${name}`;
  const unreachable = (state: string, details: Partial<FindingDetails>): Finding =>
    WEBHOOK_CAUSES.WebhookUnreachable({ culprit, headline: `admission webhook ${name} ${state}`, ...details });
  const said = detail && says('The API server', detail);
  // A cluster's provider may run webhooks that no configuration shows.
  if (!configuration && WEBHOOK_CONFIGURATIONS.every((kind) => snapshot.knows(kind))) {
    const state = 'did not answer; no configuration has it now, so it may have been removed';
    return unreachable(state, { evidence: [said, RETRY_NOTE], waitHelps: null });
  }
  if (configuration?.webhooks?.some((one) => one.name === name && one.failurePolicy === 'Ignore'))
    return unreachable('did not answer, and its failurePolicy lets pods past now', LIFTED);
  const backends = backendsBehind(service, refused);
  if (backends.state === 'ready' && /no endpoints available|service "[^"]+" not found/.test(detail))
    return unreachable('was down, and has a ready pod now', LIFTED);
  const fault = describeBackends(backends);
  const traced = fault && service && `calls Service ${service.namespace}/${service.name}, ${fault}`;
  const blocksItself =
    backends.state === 'noPods' &&
    service?.namespace === namespace &&
    hasLabels(backends.selector, templateOf(workload).metadata?.labels);
  return unreachable(traced || 'must approve each pod, and does not answer', {
    evidence: [
      configuration &&
        `${configuration.kind} ${configuration.metadata.name} refuses every pod that it cannot ask about.`,
      blocksItself && 'These are the pods that would serve the webhook, so each waits for the other.',
      !fault && said,
    ],
    debt: 'pod' in backends ? { role: 'backend', pods: [backends.pod] } : undefined,
    waitHelps: backends.state === 'gone' || blocksItself ? false : null,
    advice: [!blocksItself && repair(backends, service, refused), failOpen(configuration, name)],
  });
}
