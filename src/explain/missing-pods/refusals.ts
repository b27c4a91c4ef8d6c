import { gistOf } from '../../events/condense.js';
import {
  constraintViolations,
  listedViolations,
  parseFailedCreate,
  type AdmissionRefusal,
} from '../../events/failed-create.js';
import { own, unique } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import { namespaceOf } from '../../model/kinds.js';
import { nearNames } from '../../model/near-names.js';
import { podsOf, templateOf } from '../../model/owners.js';
import { priorityOf } from '../../model/pods.js';
import { count, listOf } from '../../model/prose.js';
import { formatQuantity } from '../../model/quantity.js';
import type { Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import { POD_SECURITY_ENFORCE as ENFORCE } from '../../model/well-known-labels.js';
import { lastFailure } from '../../model/workload-status.js';
import type { Attempt } from '../../simulate/progress.js';
import { podCharge, quotaExcess, resourceOf } from '../../simulate/quota.js';
import { missingReferences } from '../../simulate/refusals.js';
import { culpritOf } from '../case.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { namesOf, quote, says } from '../wording.js';
import {
  inTemplate,
  outsideLimitRange,
  QUOTA_CAUSES,
  quotaExceeded,
  quotaScopeMissing,
  quotaUnspecified,
  requestAboveLimit,
} from './quota.js';
import { RETRY_NOTE, type RefusedWorkload, type ShortWorkload } from './shortfall.js';
import { configurationOf, WEBHOOK_CAUSES, webhookFailed, webhookNeeds } from './webhooks.js';

export const REFUSAL_CAUSES = defineCauses('workloads', {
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
  /**
   * The namespace enforces a Pod Security level that the template violates. Each violation is listed. Correct them,
   * or have the namespace's `pod-security.kubernetes.io/enforce` label loosened. OpenShift's
   * SecurityContextConstraints have this code too.
   */
  PodSecurityViolated: {},
});

/** What an agent needs to reach its node. No securityContext makes up for these. */
const HOST_ACCESS = /^(host namespaces|hostPath volumes|hostPort|privileged|non-default capabilities)|"hostPath"/;

function podSecurityViolated({ refusal, namespace: name, workload, snapshot, because }: RefusedWorkload): Finding {
  const [level, violations] = [refusal.name, listedViolations(refusal)];
  const namespace = snapshot.get('Namespace', name);
  const isDefault = namespace !== undefined && own(namespace.metadata.labels, ENFORCE) === undefined;
  const needsHost = violations.some((violation) => HOST_ACCESS.test(violation));
  const looser = needsHost || !level.startsWith('restricted') ? 'privileged' : 'baseline';
  const correct: Proposal = {
    title: `correct the settings listed below in ${workload.kind} ${workload.metadata.name}`,
  };
  const patch = { metadata: { labels: { [ENFORCE]: looser } } };
  const loosen: Proposal = {
    title: `if it needs them, have an administrator label namespace ${name} ${looser}`,
    edits: [{ type: 'merge', object: { kind: 'Namespace', metadata: { name } }, patch }],
    notes: [`Every pod of ${name} may then do the same. A namespace of its own for this workload is safer.`],
  };
  return REFUSAL_CAUSES.PodSecurityViolated({
    headline: because(`namespace ${name} enforces the Pod Security level ${level}, which its pods violate`),
    culprit: `Namespace/${name}`,
    evidence: [
      ...violations.map((violation) => `- ${violation}`),
      isDefault
        ? `The namespace has no label ${ENFORCE}, so the level is the API server's default.`
        : `The namespace's label ${ENFORCE} sets the level.`,
    ],
    advice: needsHost && workload.kind === 'DaemonSet' ? [loosen, correct] : [correct, loosen],
  });
}

const MOST_VIOLATIONS = 6;

function constraintViolated({ refusal, workload, because }: RefusedWorkload): Finding {
  const { serviceAccountName = 'default' } = templateOf(workload).spec;
  return REFUSAL_CAUSES.PodSecurityViolated({
    headline: because(`no SecurityContextConstraint that ServiceAccount ${serviceAccountName} may use allows its pods`),
    culprit: `ServiceAccount/${namespaceOf(workload)}/${serviceAccountName}`,
    evidence: unique(constraintViolations(refusal))
      .slice(0, MOST_VIOLATIONS)
      .map((violation) => `- ${violation}`),
    advice: [
      {
        title: `remove the settings listed below from ${workload.kind} ${workload.metadata.name}`,
        notes: ["Without runAsUser and fsGroup, OpenShift gives the pod ids from the namespace's range."],
      },
      { title: `if it needs them, have an administrator grant ${serviceAccountName} a constraint that allows them` },
    ],
  });
}

/** Admission wrote the class's value into each pod that is still running. */
function asItsPodsShow(name: string, { workload, snapshot }: RefusedWorkload): Proposal | undefined {
  const { spec } =
    podsOf(workload, snapshot).find((pod) => priorityOf(pod) !== 0 && (pod.spec.priorityClassName ?? name) === name) ??
    {};
  if (!spec) return undefined;
  const { priority: value = 0, preemptionPolicy } = spec;
  const flags = [`--value=${value}`, ...(preemptionPolicy === 'Never' ? ['--preemption-policy=Never'] : [])];
  const object = { kind: 'PriorityClass', metadata: { name }, value, preemptionPolicy };
  return {
    title: `create PriorityClass ${name} again, with the value that its running pods have`,
    edits: [{ type: 'create', object, flags }],
    notes: [RETRY_NOTE],
  };
}

function classMissing(kind: 'PriorityClass' | 'RuntimeClass', refused: RefusedWorkload): Finding {
  const { refusal, snapshot, because } = refused;
  const { name } = refusal;
  const [cause, culprit] = [REFUSAL_CAUSES[`${kind}Missing`], `${kind}/${name}`];
  if (snapshot.get(kind, name)) {
    const headline = because(`${kind} ${name} was missing, and exists now`);
    return cause({ headline, culprit, evidence: [RETRY_NOTE], waitHelps: true });
  }
  // The built-in priority classes are not for workloads.
  const names = namesOf(snapshot.list(kind)).filter((one) => !one.startsWith('system-'));
  const [near] = nearNames(name, names.sort());
  return cause({
    headline: because(`its ${kind} ${name} does not exist`),
    culprit,
    evidence: [names.length > 0 && `The cluster has ${listOf(names, 5)}.`],
    advice: [
      near && { title: `if ${near} was meant, name it ${inTemplate(refused)}` },
      (kind === 'PriorityClass' && asItsPodsShow(name, refused)) || {
        title: `have an administrator create ${kind} ${name}`,
      },
    ],
  });
}

function denied(refused: RefusedWorkload): Finding {
  const { refusal, snapshot, because } = refused;
  const judge = refusal.by === 'webhook' ? 'admission webhook' : 'ValidatingAdmissionPolicy';
  const source = refusal.by === 'webhook' && configurationOf(refusal, snapshot);
  return REFUSAL_CAUSES.AdmissionDenied({
    headline: because(`${judge} ${refusal.name} denies its pods`),
    culprit: `${judge}/${refusal.name}`,
    evidence: [
      refusal.detail && says('It', refusal.detail),
      source && `It is set up by ${source.kind} ${source.metadata.name}.`,
    ],
    advice: [{ title: `meet the rule ${inTemplate(refused)}, or ask for an exception` }],
  });
}

function serviceAccountMissing(refused: RefusedWorkload): Finding {
  const { refusal, namespace, because } = refused;
  const account = { kind: 'ServiceAccount', metadata: { name: refusal.name, namespace } } as const;
  return REFUSAL_CAUSES.ServiceAccountMissing({
    headline: because(`its ServiceAccount ${refusal.name} does not exist in namespace ${namespace}`),
    culprit: `ServiceAccount/${namespace}/${refusal.name}`,
    advice: [
      {
        title: `create it, or correct serviceAccountName ${inTemplate(refused)}`,
        notes: ['A new account has no role bindings and no cloud identity.'],
        edits: [{ type: 'create', object: account }],
      },
    ],
  });
}

function otherRefusal(refused: RefusedWorkload): Finding {
  const { refusal, workload, because } = refused;
  const words = gistOf(refusal.text);
  // An invalid field is named by its path, and stays invalid.
  const isInvalid = /(^|invalid: )\[?(spec|metadata)\.\S+: /.test(refusal.text);
  return REFUSAL_CAUSES.PodCreationFailed({
    headline: because(`the API server refuses to create them${words && `: ${quote(words)}`}`),
    culprit: culpritOf(workload),
    evidence: [words !== refusal.text && says('It', refusal.text)],
    waitHelps: isInvalid ? false : null,
    advice: [
      isInvalid && { title: `correct the field that the error names ${inTemplate(refused)}` },
      refusal.text.startsWith('Timeout: ') && {
        title: 'look for an admission webhook that does not answer',
        calls: [{ args: ['get', 'mutatingwebhookconfigurations,validatingwebhookconfigurations'] }],
      },
    ],
  });
}

const FINDINGS: Record<AdmissionRefusal['by'], (refused: RefusedWorkload) => Finding> = {
  quota: quotaExceeded,
  quotaUnspecified,
  quotaScope: quotaScopeMissing,
  limitRange: outsideLimitRange,
  requestAboveLimit,
  podSecurity: podSecurityViolated,
  securityContextConstraint: constraintViolated,
  webhook: denied,
  policy: denied,
  webhookFailure: webhookFailed,
  serviceAccount: serviceAccountMissing,
  PriorityClass: (refused) => classMissing('PriorityClass', refused),
  RuntimeClass: (refused) => classMissing('RuntimeClass', refused),
  other: otherRefusal,
};

/** The cause of a refusal that only a replay has met. `short` has the cluster as it is, before that replay. */
export function foreseenRefusal(short: ShortWorkload, { pod, snapshot, refusal: text = '' }: Attempt): Finding {
  const because = (reason: string): string => `its new pods would be refused, because ${reason}`;
  const refused = { ...short, namespace: namespaceOf(pod), because };
  const { kind, name = '' } = missingReferences(pod, snapshot)[0] ?? {};
  const by = kind === 'ServiceAccount' ? 'serviceAccount' : kind === 'RuntimeClass' ? kind : 'PriorityClass';
  if (kind) return FINDINGS[by]({ ...refused, refusal: { by, name, text, detail: '' } });
  const excess = quotaExcess(podCharge(pod, snapshot), snapshot);
  const advice = [{ title: `meet the rule ${inTemplate(short)}, or ask for an exception` }];
  if (!excess)
    return REFUSAL_CAUSES.PodCreationFailed({ headline: because(text), culprit: culpritOf(short.workload), advice });
  const detail = `requested: ${excess.resource}=${formatQuantity(resourceOf(excess.resource), excess.wanted)}`;
  return quotaExceeded({ ...refused, snapshot, refusal: { by: 'quota', name: excess.quota, text, detail } });
}

/** What it takes to say how things stand now. */
function refusalNeeds(refusal: AdmissionRefusal, namespace: string, snapshot: Snapshot): Need[] {
  const { by } = refusal;
  if (by === 'webhook' || by === 'webhookFailure') return webhookNeeds(refusal, snapshot);
  if (by === 'podSecurity') return [{ kind: 'Namespace', name: namespace }];
  if (by === 'quota') return [{ kind: 'ResourceQuota', namespace }];
  if (by === 'limitRange' || by === 'requestAboveLimit') return [{ kind: 'LimitRange', namespace }];
  return by === 'PriorityClass' || by === 'RuntimeClass' ? [{ kind: by }] : [];
}

export const admission: Detector<ShortWorkload, ShortWorkload> = {
  causes: { ...REFUSAL_CAUSES, ...QUOTA_CAUSES, ...WEBHOOK_CAUSES },
  needs({ workload, shortfall }, snapshot) {
    const failure = lastFailure(workload, shortfall.maker, snapshot);
    return failure ? refusalNeeds(parseFailedCreate(failure), namespaceOf(workload), snapshot) : [];
  },
  detect(short) {
    const { workload, shortfall, snapshot } = short;
    const failure = lastFailure(workload, shortfall.maker, snapshot);
    if (!failure) return [];
    const { wanted, have } = shortfall;
    const noun = podsOf(workload, snapshot).length > have && workload.kind === 'Deployment' ? 'new pod' : 'pod';
    const lack =
      have === 0 ? `no ${noun} can be created` : `only ${have} of its ${count(wanted, noun)} could be created`;
    const refusal = parseFailedCreate(failure);
    const because = (reason: string): string => `${lack}, because ${reason}`;
    return [FINDINGS[refusal.by]({ ...short, refusal, namespace: namespaceOf(workload), because })];
  },
};
