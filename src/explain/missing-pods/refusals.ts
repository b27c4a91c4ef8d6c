import type { AdmissionRefusal } from '../../events/failed-create.js';
import { own } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import { nearNames } from '../../model/near-names.js';
import { listOf } from '../../model/prose.js';
import type { Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import { culpritOf } from '../culprits.js';
import { namesOf, says } from '../wording.js';
import { RETRY_NOTE, type MissingPodsCause, type Refused } from './cause.js';
import { constraintViolated, podSecurityViolated } from './pod-security.js';
import { quotaExceeded, quotaScopeMissing } from './quota.js';
import { configurationOf, webhookFailed, webhookNeeds } from './webhooks.js';

declare module '../finding.js' {
  interface Causes {
    /**
     * A quota on CPU or memory admits only pods in which every container states them. Set the requests or limits named.
     */
    QuotaNeedsResources: 'workloads';
    /**
     * The pod is outside a LimitRange's bounds, or requests more than the default limit that one adds. Set requests and
     * limits within the bounds.
     */
    LimitRangeViolated: 'workloads';
    /**
     * An admission webhook or a ValidatingAdmissionPolicy denies the pod; its reason is quoted. Meet the rule, or ask
     * its owner for an exception.
     */
    AdmissionDenied: 'workloads';
    /** The template's ServiceAccount does not exist in the namespace. Create it, or correct the name. */
    ServiceAccountMissing: 'workloads';
    /** The template's PriorityClass does not exist. The report lists those that do. Create it, or correct the name. */
    PriorityClassMissing: 'workloads';
    /** The template's RuntimeClass does not exist. Install the runtime and its class, or correct the name. */
    RuntimeClassMissing: 'workloads';
    /** Any other refusal. The API server's message is quoted. */
    PodCreationFailed: 'workloads';
  }
}

const quoting = (who: string, text: string): string[] => (text ? [says(who, text)] : []);

const inTemplate = ({ workload }: Refused): string => `in ${workload.kind} ${workload.metadata.name}`;

function limitRange(text: string, refused: Refused): MissingPodsCause {
  const namespace = namespaceOf(refused.workload);
  const names = namesOf(refused.snapshot.list('LimitRange', namespace));
  return {
    code: 'LimitRangeViolated',
    cause: `its resources are outside the bounds of ${names.length > 0 ? `LimitRange ${listOf(names, 3, 'or')}` : 'a LimitRange'}`,
    culprit: `LimitRange/${namespace}`,
    evidence: quoting('The API server', text),
    advice: [
      {
        title: `bring requests and limits within bounds ${inTemplate(refused)}`,
        calls: [{ namespace, args: ['describe', 'limitrange'] }],
      },
    ],
  };
}

/** The template passed validation, so a limit below the request was added to it later. */
function requestAboveLimit(resource: string, text: string, refused: Refused): MissingPodsCause {
  const namespace = namespaceOf(refused.workload);
  const range = refused.snapshot
    .list('LimitRange', namespace)
    .find(({ spec }) => spec?.limits?.some((item) => own(item.default, resource)));
  return {
    code: 'LimitRangeViolated',
    cause: `its ${resource} request is above the default limit that ${range ? `LimitRange ${range.metadata.name}` : 'admission'} adds`,
    culprit: `LimitRange/${namespace}`,
    evidence: quoting('The API server', text),
    advice: [{ title: `set a ${resource} limit no lower than the request ${inTemplate(refused)}` }],
  };
}

function classMissing(kind: 'PriorityClass' | 'RuntimeClass', name: string, refused: Refused): MissingPodsCause {
  const { snapshot } = refused;
  const about = { code: `${kind}Missing`, culprit: `${kind}/${name}` } as const;
  if (snapshot.get(kind, name)) {
    return { ...about, cause: `${kind} ${name} was missing, and exists now`, evidence: [RETRY_NOTE], waitHelps: true };
  }
  // The built-in priority classes are not for workloads.
  const names = namesOf(snapshot.list(kind))
    .filter((one) => !one.startsWith('system-'))
    .sort();
  const [near] = nearNames(name, names);
  return {
    ...about,
    cause: `its ${kind} ${name} does not exist`,
    evidence: names.length > 0 ? [`The cluster has ${listOf(names, 5)}.`] : [],
    advice: [
      ...(near ? [{ title: `if ${near} was meant, name it ${inTemplate(refused)}` }] : []),
      { title: `have an administrator create ${kind} ${name}` },
    ],
  };
}

/** What it takes to say how things stand now. */
export function refusalNeeds(refusal: AdmissionRefusal, namespace: string, snapshot: Snapshot): Need[] {
  const { by } = refusal;
  if (by === 'webhook' || by === 'webhookFailure') return webhookNeeds(refusal, snapshot);
  if (by === 'podSecurity') return [{ kind: 'Namespace', name: namespace }];
  if (by === 'quota') return [{ kind: 'ResourceQuota', namespace }];
  if (by === 'limitRange' || by === 'requestAboveLimit') return [{ kind: 'LimitRange', namespace }];
  if (by === 'priorityClass') return [{ kind: 'PriorityClass' }];
  return by === 'runtimeClass' ? [{ kind: 'RuntimeClass' }] : [];
}

export function causeOfRefusal(refusal: AdmissionRefusal, refused: Refused): MissingPodsCause {
  const { workload } = refused;
  const namespace = namespaceOf(workload);
  switch (refusal.by) {
    case 'quota':
      return quotaExceeded(refusal, refused);
    case 'quotaUnspecified':
      return {
        code: 'QuotaNeedsResources',
        cause: `ResourceQuota ${refusal.quota} admits only pods that set ${listOf(refusal.keys)}`,
        culprit: `ResourceQuota/${namespace}/${refusal.quota}`,
        evidence: quoting('The API server', refusal.text),
        advice: [{ title: `set them for every container ${inTemplate(refused)}` }],
      };
    case 'quotaScope':
      return quotaScopeMissing(refusal.classes, refused);
    case 'securityContextConstraint':
      return constraintViolated(refusal.violations, refused);
    case 'limitRange':
      return limitRange(refusal.text, refused);
    case 'requestAboveLimit':
      return requestAboveLimit(refusal.resource, refusal.text, refused);
    case 'podSecurity':
      return podSecurityViolated(refusal, refused);
    case 'webhook':
    case 'policy': {
      const judge = refusal.by === 'webhook' ? 'admission webhook' : 'ValidatingAdmissionPolicy';
      const source = refusal.by === 'webhook' ? configurationOf(refusal, refused.snapshot) : undefined;
      return {
        code: 'AdmissionDenied',
        cause: `${judge} ${refusal.name} denies its pods`,
        culprit: `${judge}/${refusal.name}`,
        evidence: [
          ...quoting('It', refusal.detail),
          ...(source ? [`It is set up by ${source.kind} ${source.metadata.name}.`] : []),
        ],
        advice: [{ title: `meet the rule ${inTemplate(refused)}, or ask for an exception` }],
      };
    }
    case 'webhookFailure':
      return webhookFailed(refusal, refused);
    case 'serviceAccount':
      return {
        code: 'ServiceAccountMissing',
        cause: `its ServiceAccount ${refusal.name} does not exist in namespace ${namespace}`,
        culprit: `ServiceAccount/${namespace}/${refusal.name}`,
        advice: [
          {
            title: `create it, or correct serviceAccountName ${inTemplate(refused)}`,
            notes: ['A new account has no role bindings and no cloud identity.'],
            edits: [
              { type: 'create', object: { kind: 'ServiceAccount', metadata: { name: refusal.name, namespace } } },
            ],
          },
        ],
      };
    case 'priorityClass':
      return classMissing('PriorityClass', refusal.name, refused);
    case 'runtimeClass':
      return classMissing('RuntimeClass', refusal.name, refused);
    case 'other':
      return {
        code: 'PodCreationFailed',
        cause: 'the API server refuses to create them',
        culprit: culpritOf(workload),
        evidence: quoting('It', refusal.text),
        waitHelps: null,
      };
  }
}
