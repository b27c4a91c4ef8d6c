import { parseFailedCreate, type AdmissionRefusal } from '../../events/failed-create.js';
import { own } from '../../model/collections.js';
import { lastFailure } from '../../model/failed-creates.js';
import { namespaceOf } from '../../model/kinds.js';
import { nearNames } from '../../model/near-names.js';
import { podsOf } from '../../model/owners.js';
import { count, listOf } from '../../model/prose.js';
import type { Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import { culpritOf } from '../case.js';
import { defineCauses, type Detector } from '../finding.js';
import { namesOf, says } from '../wording.js';
import { RETRY_NOTE, type MissingPodsCause, type ShortWorkload } from './cause.js';
import { constraintViolated, POD_SECURITY_CAUSES, podSecurityViolated } from './pod-security.js';
import { QUOTA_CAUSES, quotaExceeded, quotaScopeMissing } from './quota.js';
import { configurationOf, WEBHOOK_CAUSES, webhookFailed, webhookNeeds } from './webhooks.js';

export const REFUSAL_CAUSES = defineCauses('workloads', {
  /**
   * A quota on CPU or memory admits only pods in which every container states them. Set the requests or limits named.
   */
  QuotaNeedsResources: {},
  /**
   * The pod is outside a LimitRange's bounds, or requests more than the default limit that one adds. Set requests and
   * limits within the bounds.
   */
  LimitRangeViolated: { overResourceLimit: true },
  /**
   * An admission webhook or a ValidatingAdmissionPolicy denies the pod; its reason is quoted. Meet the rule, or ask
   * its owner for an exception.
   */
  AdmissionDenied: {},
  /** The template's ServiceAccount does not exist in the namespace. Create it, or correct the name. */
  ServiceAccountMissing: {},
  /** The template's PriorityClass does not exist. The report lists those that do. Create it, or correct the name. */
  PriorityClassMissing: {},
  /** The template's RuntimeClass does not exist. Install the runtime and its class, or correct the name. */
  RuntimeClassMissing: {},
  /** Any other refusal. The API server's message is quoted. */
  PodCreationFailed: {},
});

const quoting = (who: string, text: string): string[] => (text ? [says(who, text)] : []);

const inTemplate = ({ workload }: ShortWorkload): string => `in ${workload.kind} ${workload.metadata.name}`;

function limitRange(text: string, refused: ShortWorkload): MissingPodsCause {
  const namespace = namespaceOf(refused.workload);
  const names = namesOf(refused.snapshot.list('LimitRange', namespace));
  return {
    cause: REFUSAL_CAUSES.LimitRangeViolated,
    because: `its resources are outside the bounds of ${names.length > 0 ? `LimitRange ${listOf(names, 3, 'or')}` : 'a LimitRange'}`,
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
function requestAboveLimit(resource: string, text: string, refused: ShortWorkload): MissingPodsCause {
  const namespace = namespaceOf(refused.workload);
  const range = refused.snapshot
    .list('LimitRange', namespace)
    .find(({ spec }) => spec?.limits?.some((item) => own(item.default, resource)));
  return {
    cause: REFUSAL_CAUSES.LimitRangeViolated,
    because: `its ${resource} request is above the default limit that ${range ? `LimitRange ${range.metadata.name}` : 'admission'} adds`,
    culprit: `LimitRange/${namespace}`,
    evidence: quoting('The API server', text),
    advice: [{ title: `set a ${resource} limit no lower than the request ${inTemplate(refused)}` }],
  };
}

function classMissing(kind: 'PriorityClass' | 'RuntimeClass', name: string, refused: ShortWorkload): MissingPodsCause {
  const { snapshot } = refused;
  const about = { cause: REFUSAL_CAUSES[`${kind}Missing`], culprit: `${kind}/${name}` } as const;
  if (snapshot.get(kind, name)) {
    return {
      ...about,
      because: `${kind} ${name} was missing, and exists now`,
      evidence: [RETRY_NOTE],
      waitHelps: true,
    };
  }
  // The built-in priority classes are not for workloads.
  const names = namesOf(snapshot.list(kind))
    .filter((one) => !one.startsWith('system-'))
    .sort();
  const [near] = nearNames(name, names);
  return {
    ...about,
    because: `its ${kind} ${name} does not exist`,
    evidence: names.length > 0 ? [`The cluster has ${listOf(names, 5)}.`] : [],
    advice: [
      ...(near ? [{ title: `if ${near} was meant, name it ${inTemplate(refused)}` }] : []),
      { title: `have an administrator create ${kind} ${name}` },
    ],
  };
}

/** What it takes to say how things stand now. */
function refusalNeeds(refusal: AdmissionRefusal, namespace: string, snapshot: Snapshot): Need[] {
  const { by } = refusal;
  if (by === 'webhook' || by === 'webhookFailure') return webhookNeeds(refusal, snapshot);
  if (by === 'podSecurity') return [{ kind: 'Namespace', name: namespace }];
  if (by === 'quota') return [{ kind: 'ResourceQuota', namespace }];
  if (by === 'limitRange' || by === 'requestAboveLimit') return [{ kind: 'LimitRange', namespace }];
  if (by === 'priorityClass') return [{ kind: 'PriorityClass' }];
  return by === 'runtimeClass' ? [{ kind: 'RuntimeClass' }] : [];
}

function causeOfRefusal(refusal: AdmissionRefusal, refused: ShortWorkload): MissingPodsCause {
  const { workload } = refused;
  const namespace = namespaceOf(workload);
  switch (refusal.by) {
    case 'quota':
      return quotaExceeded(refusal, refused);
    case 'quotaUnspecified':
      return {
        cause: REFUSAL_CAUSES.QuotaNeedsResources,
        because: `ResourceQuota ${refusal.quota} admits only pods that set ${listOf(refusal.keys)}`,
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
        cause: REFUSAL_CAUSES.AdmissionDenied,
        because: `${judge} ${refusal.name} denies its pods`,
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
        cause: REFUSAL_CAUSES.ServiceAccountMissing,
        because: `its ServiceAccount ${refusal.name} does not exist in namespace ${namespace}`,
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
        cause: REFUSAL_CAUSES.PodCreationFailed,
        because: 'the API server refuses to create them',
        culprit: culpritOf(workload),
        evidence: quoting('It', refusal.text),
        waitHelps: null,
      };
  }
}

export const admission: Detector<ShortWorkload, ShortWorkload> = {
  causes: { ...REFUSAL_CAUSES, ...QUOTA_CAUSES, ...POD_SECURITY_CAUSES, ...WEBHOOK_CAUSES },
  needs({ workload, shortfall }, snapshot) {
    const failure = lastFailure(workload, shortfall.maker, snapshot);
    return failure ? refusalNeeds(parseFailedCreate(failure), namespaceOf(workload), snapshot) : [];
  },
  detect(short) {
    const { workload, shortfall, snapshot } = short;
    const failure = lastFailure(workload, shortfall.maker, snapshot);
    if (!failure) return [];
    const { cause, because, ...details } = causeOfRefusal(parseFailedCreate(failure), short);
    const { wanted, have } = shortfall;
    const noun = podsOf(workload, snapshot).length > have && workload.kind === 'Deployment' ? 'new pod' : 'pod';
    const lack =
      have === 0 ? `no ${noun} can be created` : `only ${have} of its ${count(wanted, noun)} could be created`;
    return [cause({ ...details, headline: `${lack}, because ${because}` })];
  },
};
