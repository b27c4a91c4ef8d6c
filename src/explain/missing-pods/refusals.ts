// Why the API server refuses a workload's pods. Each headline here reads on from "no pod can be created, because".
import { gistOf } from '../../events/condense.js';
import { constraintViolations, listedViolations, parseFailedCreate } from '../../events/failed-create.js';
import type { AdmissionRefusal } from '../../events/failed-create.js';
import { own, present, unique } from '../../model/collections.js';
import type { Edit, Proposal } from '../../model/edit.js';
import { namesOf, namespaceOf } from '../../model/kinds.js';
import type { Kind, Pod } from '../../model/kube/index.js';
import { podsOf, templateOf } from '../../model/owners.js';
import { priorityOf } from '../../model/pods.js';
import { count, listOf, nearNames } from '../../model/prose.js';
import { formatQuantity } from '../../model/quantity.js';
import type { Need } from '../../model/snapshot.js';
import { POD_SECURITY_ENFORCE as ENFORCE } from '../../model/well-known.js';
import { lastFailure } from '../../model/workload-status.js';
import type { Attempt } from '../../simulate/progress.js';
import { podCharge, quotaExcess, resourceOf } from '../../simulate/quota.js';
import { missingReferences } from '../../simulate/refusals.js';
import { culpritOf, defineCauses, type Finding } from '../finding.js';
import { quote, says } from '../wording.js';
import { hasOldPods, outsideLimitRange, quotaExceeded, quotaScopeMissing, quotaUnspecified } from './quotas.js';
import { LIFTED, RETRY_NOTE, type RefusedWorkload, type ShortWorkload } from './shortfall.js';
import { configurationOf, webhookFailed, webhookNeeds, WEBHOOKS } from './webhooks.js';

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

function podSecurityViolated({ name: level, detail, namespace, workload, source, snapshot }: RefusedWorkload): Finding {
  const violations = listedViolations(detail);
  const live = snapshot.get('Namespace', namespace);
  const label = own(live?.metadata.labels, ENFORCE);
  const culprit = `Namespace/${namespace}`;
  if (label === 'privileged' || (label === 'baseline' && level.startsWith('restricted'))) {
    const headline = `namespace ${namespace} enforced the Pod Security level ${level}, and enforces ${label} now`;
    return REFUSAL_CAUSES.PodSecurityViolated({
      ...LIFTED,
      headline,
      culprit,
      waitHelps: label === 'privileged' || null,
    });
  }
  const needsHost = violations.some((violation) => HOST_ACCESS.test(violation));
  const looser = needsHost || !level.startsWith('restricted') ? 'privileged' : 'baseline';
  const correct = { title: `correct the settings listed below in ${source}` };
  const patch = { metadata: { labels: { [ENFORCE]: looser } } };
  const loosen: Proposal = {
    title: `if it needs them, have an administrator label namespace ${namespace} ${looser}`,
    edits: [{ type: 'merge', object: { kind: 'Namespace', metadata: { name: namespace } }, patch }],
    notes: [`Every pod of ${namespace} may then do the same. A namespace of its own for this workload is safer.`],
  };
  return REFUSAL_CAUSES.PodSecurityViolated({
    headline: `namespace ${namespace} enforces the Pod Security level ${level}, which its pods violate`,
    culprit,
    evidence: [
      ...violations.map((violation) => `- ${violation}`),
      live && label === undefined
        ? `The namespace has no label ${ENFORCE}, so the level is the API server's default.`
        : `The namespace's label ${ENFORCE} sets the level.`,
    ],
    advice: needsHost && workload.kind === 'DaemonSet' ? [loosen, correct] : [correct, loosen],
  });
}

const MOST_VIOLATIONS = 6;

function constraintViolated({ detail, namespace, workload, source }: RefusedWorkload): Finding {
  const { serviceAccountName = 'default' } = templateOf(workload).spec;
  const violations = unique(constraintViolations(detail)).slice(0, MOST_VIOLATIONS);
  const notes = ["Without runAsUser and fsGroup, OpenShift gives the pod ids from the namespace's range."];
  return REFUSAL_CAUSES.PodSecurityViolated({
    headline: `no SecurityContextConstraint that ServiceAccount ${serviceAccountName} may use allows its pods`,
    culprit: `ServiceAccount/${namespace}/${serviceAccountName}`,
    evidence: violations.map((violation) => `- ${violation}`),
    advice: [
      { title: `remove the settings listed below from ${source}`, notes },
      { title: `if it needs them, have an administrator grant ${serviceAccountName} a constraint that allows them` },
    ],
  });
}

/** Admission wrote the class's value into each pod that is still running. */
function asItsPodsShow({ name, workload, snapshot }: RefusedWorkload): Proposal | undefined {
  const isOfClass = (pod: Pod): boolean => priorityOf(pod) !== 0 && (pod.spec.priorityClassName ?? name) === name;
  const { priority: value, preemptionPolicy } = podsOf(workload, snapshot).find(isOfClass)?.spec ?? {};
  if (value === undefined) return undefined;
  const flags = present([`--value=${value}`, preemptionPolicy === 'Never' && '--preemption-policy=Never']);
  const object = { kind: 'PriorityClass', metadata: { name }, value, preemptionPolicy };
  const title = `create PriorityClass ${name} again, with the value that its running pods have`;
  return { title, edits: [{ type: 'create', object, flags }], notes: [RETRY_NOTE] };
}

const existsNow = (kind: Kind, name: string) => ({
  ...LIFTED,
  headline: `${kind} ${name} was missing, and exists now`,
});

function classMissing(kind: 'PriorityClass' | 'RuntimeClass', refused: RefusedWorkload): Finding {
  const { name, source, snapshot } = refused;
  const [cause, culprit] = [REFUSAL_CAUSES[`${kind}Missing`], `${kind}/${name}`];
  if (snapshot.get(kind, name)) return cause({ ...existsNow(kind, name), culprit });
  // The built-in priority classes are not for workloads.
  const names = namesOf(snapshot.list(kind)).filter((one) => !one.startsWith('system-'));
  const [near] = nearNames(name, names.sort());
  const again = kind === 'PriorityClass' ? asItsPodsShow(refused) : undefined;
  return cause({
    headline: `its ${kind} ${name} does not exist`,
    culprit,
    evidence: [names.length > 0 && `The cluster has ${listOf(names, 5)}.`],
    advice: [
      near && { title: `if ${near} was meant, name it in ${source}` },
      again ?? { title: `have an administrator create ${kind} ${name}` },
    ],
  });
}

function serviceAccountMissing({ name, namespace, source, snapshot }: RefusedWorkload): Finding {
  const culprit = `ServiceAccount/${namespace}/${name}`;
  if (snapshot.get('ServiceAccount', name, namespace))
    return REFUSAL_CAUSES.ServiceAccountMissing({ ...existsNow('ServiceAccount', name), culprit });
  const edits: Edit[] = [{ type: 'create', object: { kind: 'ServiceAccount', metadata: { name, namespace } } }];
  const notes = ['A new account has no role bindings and no cloud identity.'];
  return REFUSAL_CAUSES.ServiceAccountMissing({
    headline: `its ServiceAccount ${name} does not exist in namespace ${namespace}`,
    culprit,
    advice: { title: `create it, or correct serviceAccountName in ${source}`, notes, edits },
  });
}

const meetTheRule = (source: string): Proposal => ({ title: `meet the rule in ${source}, or ask for an exception` });

function denied(refused: RefusedWorkload): Finding {
  const { by, name, detail, source } = refused;
  const judge = by === 'webhook' ? 'admission webhook' : 'ValidatingAdmissionPolicy';
  const setUp = by === 'webhook' && configurationOf(refused);
  return REFUSAL_CAUSES.AdmissionDenied({
    headline: `${judge} ${name} denies its pods`,
    culprit: `${judge}/${name}`,
    evidence: [detail && says('It', detail), setUp && `It is set up by ${setUp.kind} ${setUp.metadata.name}.`],
    advice: [meetTheRule(source)],
  });
}

function otherRefusal({ text, workload, source }: RefusedWorkload): Finding {
  const words = gistOf(text);
  // An invalid field is named by its path, and stays invalid.
  const isInvalid = /(^|invalid: )\[?(spec|metadata)\.\S+: /.test(text);
  return REFUSAL_CAUSES.PodCreationFailed({
    headline: `the API server refuses to create them${words && `: ${quote(words)}`}`,
    culprit: culpritOf(workload),
    evidence: [words !== text && says('It', text)],
    waitHelps: isInvalid ? false : null,
    advice: [
      isInvalid && { title: `correct the field that the error names in ${source}` },
      text.startsWith('Timeout: ') && { title: 'look for an admission webhook that does not answer', calls: WEBHOOKS },
    ],
  });
}

/** A refusal that the replay has put into words already. */
const asReplayed = ({ text, workload, source }: RefusedWorkload): Finding =>
  REFUSAL_CAUSES.PodCreationFailed({ headline: text, culprit: culpritOf(workload), advice: [meetTheRule(source)] });

interface RefusalRow {
  explain: (refused: RefusedWorkload) => Finding;
  /** What it takes to say how things stand now. */
  needs?: (refused: RefusedWorkload) => Need[];
}

const EXPLAINERS: Record<AdmissionRefusal['by'], RefusalRow> = {
  quota: { explain: quotaExceeded, needs: ({ namespace }) => [{ kind: 'ResourceQuota', namespace }] },
  quotaUnspecified: { explain: quotaUnspecified },
  quotaScope: { explain: quotaScopeMissing },
  limitRange: { explain: outsideLimitRange, needs: ({ namespace }) => [{ kind: 'LimitRange', namespace }] },
  requestAboveLimit: { explain: outsideLimitRange, needs: ({ namespace }) => [{ kind: 'LimitRange', namespace }] },
  podSecurity: { explain: podSecurityViolated, needs: ({ namespace }) => [{ kind: 'Namespace', name: namespace }] },
  securityContextConstraint: { explain: constraintViolated },
  webhook: { explain: denied, needs: webhookNeeds },
  policy: { explain: denied },
  webhookFailure: { explain: webhookFailed, needs: webhookNeeds },
  ServiceAccount: {
    explain: serviceAccountMissing,
    needs: ({ name, namespace }) => [{ kind: 'ServiceAccount', namespace, name }],
  },
  PriorityClass: { explain: (it) => classMissing('PriorityClass', it), needs: () => [{ kind: 'PriorityClass' }] },
  RuntimeClass: { explain: (it) => classMissing('RuntimeClass', it), needs: () => [{ kind: 'RuntimeClass' }] },
  other: { explain: otherRefusal },
};

function refusedBy(refusal: AdmissionRefusal, short: ShortWorkload): RefusedWorkload {
  const { kind, metadata } = short.workload;
  return { ...short, ...refusal, namespace: namespaceOf(short.workload), source: `${kind} ${metadata.name}` };
}

function findingFor(lack: string, refused: RefusedWorkload, explain = EXPLAINERS[refused.by].explain): Finding {
  const finding = explain(refused);
  return finding.with({ headline: `${lack}, because ${finding.headline}` });
}

/** The cause of a refusal that only a replay has met. `short` has the cluster as it is, before that replay. */
export function foreseenRefusal(short: ShortWorkload, { pod, snapshot, refusal: text = '' }: Attempt): Finding {
  const lack = 'its new pods would be refused';
  const refused = refusedBy({ by: 'other', name: '', text, detail: '' }, short);
  const [missing] = missingReferences(pod, snapshot);
  if (missing) return findingFor(lack, { ...refused, by: missing.kind, name: missing.name });
  const excess = quotaExcess(podCharge(pod, snapshot), snapshot);
  if (!excess) return findingFor(lack, refused, asReplayed);
  const detail = `requested: ${excess.resource}=${formatQuantity(resourceOf(excess.resource), excess.wanted)}`;
  return findingFor(lack, { ...refused, snapshot, by: 'quota', name: excess.quota, detail });
}

function lastRefusal(short: ShortWorkload): RefusedWorkload | undefined {
  const failure = lastFailure(short.workload, short.maker, short.snapshot);
  return failure ? refusedBy(parseFailedCreate(failure), short) : undefined;
}

export function refusalNeeds(short: ShortWorkload): Need[] {
  const refused = lastRefusal(short);
  return (refused && EXPLAINERS[refused.by].needs?.(refused)) ?? [];
}

/** The cause of the refusal that the controller last met. */
export function reportedRefusal(short: ShortWorkload): Finding | undefined {
  const refused = lastRefusal(short);
  const noun = hasOldPods(short) ? 'new pod' : 'pod';
  const some = `only ${short.have} of its ${count(short.wanted, noun)} could be created`;
  return refused && findingFor(short.have === 0 ? `no ${noun} can be created` : some, refused);
}
