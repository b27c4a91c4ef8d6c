// Who gave the pod what its template lacks, and how to change it there.
import { ANNOTATION } from '../model/annotations.js';
import { own } from '../model/collections.js';
import type { Edit, Proposal } from '../model/edit.js';
import { namespaceOf } from '../model/kinds.js';
import type { Container, Namespace, Pod, Requirement, Toleration, Webhook, Workload } from '../model/kube/index.js';
import { ownersOf, templateOf } from '../model/owners.js';
import { containersOf } from '../model/pods.js';
import { listOf } from '../model/prose.js';
import type { Need } from '../model/reads.js';
import { describeLabel, describeRequirement, hasLabels, requirementsOf } from '../model/selectors.js';
import type { Snapshot } from '../model/snapshot.js';
import { isOutdated } from '../simulate/revisions.js';
import { isCalledFor } from '../simulate/webhooks.js';
import type { Case } from './case.js';
import type { RequirementTypo } from './typos.js';
import { requirementsIn } from './wording.js';

export interface Origin {
  evidence: string[];
  advice: Proposal[];
}

export const NO_ORIGIN: Origin = { evidence: [], advice: [] };
const SELECTOR_ANNOTATIONS = [ANNOTATION.namespaceNodeSelector, ANNOTATION.projectNodeSelector];

type OwnedPod = Pick<Case, 'pod' | 'owners' | 'snapshot'>;

const isWrittenIn = (workload: Workload, requirement: Requirement): boolean =>
  requirementsIn(templateOf(workload).spec).map(describeRequirement).includes(describeRequirement(requirement));

/** Whether the template has lost a requirement that the pod has. A guess at what was meant then comes too late. */
export function hasRequirementChanged({ pod, owners: { top, chain } }: Case, requirement: Requirement): boolean {
  const [maker] = chain;
  if (!top || !maker || isWrittenIn(top, requirement)) return false;
  return isOutdated(pod, top) || isWrittenIn(maker, requirement);
}

/** False for a pod without a template, of which nobody knows what was written. */
const isAdded = ({ owners }: OwnedPod, requirement: Requirement): boolean =>
  owners.chain[0] !== undefined && !isWrittenIn(owners.chain[0], requirement);

export function isInjected({ owners }: OwnedPod, { name }: Container): boolean {
  const [maker] = owners.chain;
  return maker !== undefined && !containersOf(templateOf(maker).spec).some((one) => one.name === name);
}

/** Nothing is read unless the pod differs from its template, or selects no node. */
export function originNeeds(pod: Pod, snapshot: Snapshot): Need[] {
  const subject = { pod, snapshot, owners: ownersOf(pod, snapshot) };
  const ofRuntimeClass = snapshot.get('RuntimeClass', pod.spec.runtimeClassName ?? '')?.scheduling?.nodeSelector;
  const namespace: Need = { kind: 'Namespace', name: namespaceOf(pod) };
  const isChanged =
    requirementsIn(pod.spec).some((one) => isAdded(subject, one) && own(ofRuntimeClass, one.key) === undefined) ||
    containersOf(pod.spec).some((one) => isInjected(subject, one));
  if (isChanged) return [namespace, { kind: 'MutatingWebhookConfiguration' }];
  const [maker] = subject.owners.chain;
  if (!maker) return snapshot.nodes.some(({ labels }) => hasLabels(pod.spec.nodeSelector, labels)) ? [] : [namespace];
  const written = templateOf(maker).spec.tolerations?.map(({ key }) => key) ?? [];
  const isGiven = ({ key }: Toleration): boolean => !written.includes(key) && !key?.startsWith('node.kubernetes.io/');
  return pod.spec.tolerations?.some(isGiven) ? [namespace] : [];
}

/** The label by which a namespace or a pod asks for a webhook. */
function optInOf(webhook: Webhook, pod: Pod, namespace: Namespace): string | undefined {
  const asking = [
    [`namespace ${namespace.metadata.name}`, webhook.namespaceSelector, namespace],
    ['the pod', webhook.objectSelector, pod],
  ] as const;
  return asking.flatMap(([who, selector = {}, { metadata }]) =>
    requirementsOf(selector)
      .filter(({ key, operator }) => ['In', 'Exists'].includes(operator) && key !== 'kubernetes.io/metadata.name')
      .map(({ key }) => `${who} has the label ${describeLabel(key, own(metadata.labels, key) ?? '')}`),
  )[0];
}

interface Mutator {
  /** `MutatingWebhookConfiguration a`, or `… a or b`. */
  name: string;
  /** Why it is called, if the namespace or the pod asks for it. */
  because?: string;
  advice: (what: string) => Proposal;
}

/** The webhooks that may have changed the pod. Nothing records which one did, so any that was asked for comes first. */
export function mutatorOf({ pod, snapshot }: OwnedPod): Mutator | undefined {
  const namespace = snapshot.get('Namespace', namespaceOf(pod));
  if (!namespace) return undefined;
  const called = snapshot.list('MutatingWebhookConfiguration').flatMap(({ metadata, webhooks = [] }) => {
    const webhook = webhooks.find((one) => isCalledFor(one, pod, namespace.metadata.labels));
    return webhook ? { name: metadata.name, because: optInOf(webhook, pod, namespace) } : [];
  });
  const asked = called.filter(({ because }) => because);
  const suspects = asked.length > 0 ? asked : called;
  if (suspects.length === 0) return undefined;
  const names = suspects.map(({ name }) => name);
  const name = `MutatingWebhookConfiguration ${listOf(names, 3, 'or')}`;
  const because = suspects.length === 1 ? suspects[0]?.because : undefined;
  return {
    name,
    because,
    advice: (what) => ({
      title: `change ${what} in the settings of the webhook behind ${listOf(names, 3, 'or')}`,
      calls: [{ args: ['describe', 'mutatingwebhookconfiguration', ...names] }],
      notes: ['An edit to the template does not reach it. The change counts for pods that are made afterwards.'],
    }),
  };
}

export const describeMutator = ({ name, because }: Mutator): string => `${name}${because ? ` (${because})` : ''}`;

/** A controller makes the pod again, and admission then gives it the new value. */
const remake = ({ pod, owners }: OwnedPod): Edit[] =>
  owners.top && owners.top.kind !== 'Job' && owners.top.kind !== 'CronJob'
    ? [{ type: 'delete', pods: [pod], mode: 'pending' }]
    : [];

const AFTERWARDS = 'It counts only for pods that are made afterwards.';

function fromRuntimeClass(subject: OwnedPod, key: string, typo?: RequirementTypo): Origin | undefined {
  const runtimeClass = subject.snapshot.get('RuntimeClass', subject.pod.spec.runtimeClassName ?? '');
  if (!runtimeClass || own(runtimeClass.scheduling?.nodeSelector, key) === undefined) return undefined;
  const { name } = runtimeClass.metadata;
  const nodeSelector = typo && { [key]: null, [typo.mended.key]: typo.mended.values?.[0] };
  const advice: Proposal = nodeSelector
    ? {
        title: `have an administrator correct the nodeSelector of RuntimeClass ${name}`,
        edits: [{ type: 'merge', object: runtimeClass, patch: { scheduling: { nodeSelector } } }, ...remake(subject)],
        notes: [AFTERWARDS],
      }
    : {
        title: `install the runtime of RuntimeClass ${name} on a node, or drop runtimeClassName if the pod can do without`,
        lastResort: true,
      };
  return {
    evidence: [`RuntimeClass ${name} adds ${key} to the nodeSelector of every pod that uses it.`],
    advice: [advice],
  };
}

function fromNamespace(subject: OwnedPod, key: string, typo?: RequirementTypo): Origin | undefined {
  const namespace = subject.snapshot.get('Namespace', namespaceOf(subject.pod));
  const pairsIn = (annotation: string): string[] =>
    (own(namespace?.metadata.annotations, annotation) ?? '').split(',').map((pair) => pair.trim());
  const isOurs = (pair: string): boolean => pair.split('=')[0]?.trim() === key;
  const annotation = SELECTOR_ANNOTATIONS.find((one) => pairsIn(one).some(isOurs));
  if (!namespace || !annotation) return undefined;
  const { name } = namespace.metadata;
  const mended = typo ? [`${typo.mended.key}=${typo.mended.values?.[0] ?? ''}`] : [];
  const value = pairsIn(annotation)
    .flatMap((pair) => (isOurs(pair) ? mended : pair))
    .join();
  return {
    evidence: [`Namespace ${name} adds ${key} to every pod's nodeSelector, by its annotation ${annotation}.`],
    advice: [
      {
        title: `have an administrator ${typo ? 'correct' : 'remove'} ${key} in the annotation of namespace ${name}`,
        edits: [
          { type: 'merge', object: namespace, patch: { metadata: { annotations: { [annotation]: value } } } },
          ...remake(subject),
        ],
        notes: [typo ? AFTERWARDS : `New pods of ${name} may then land on nodes that it kept them from.`],
      },
    ],
  };
}

function fromWebhook(situation: Case, key: string): Origin {
  const mutator = mutatorOf(situation);
  if (mutator) {
    const evidence = [`The template does not select ${key}. It was probably added by ${describeMutator(mutator)}.`];
    return { evidence, advice: [mutator.advice(key)] };
  }
  const { runtimeClassName } = situation.pod.spec;
  const isUnread = runtimeClassName && !situation.snapshot.knows('RuntimeClass', undefined, runtimeClassName);
  const suspect = isUnread ? `RuntimeClass ${runtimeClassName}` : 'a webhook';
  const line = `The template does not select ${key} now. It has changed since, or ${suspect} or the namespace added it.`;
  return { evidence: [line], advice: [] };
}

/** Where a requirement on nodes comes from, if not from the workload's template. */
export function requirementOrigin(situation: Case, requirement: Requirement, typo?: RequirementTypo): Origin {
  const { key } = requirement;
  const isForeign = isAdded(situation, requirement) && !hasRequirementChanged(situation, requirement);
  const known = fromRuntimeClass(situation, key, typo) ?? fromNamespace(situation, key, typo);
  return known ?? (isForeign ? fromWebhook(situation, key) : NO_ORIGIN);
}

/** Where a toleration comes from, if not from the workload's template. */
export function tolerationOrigin({ pod, snapshot }: OwnedPod, { key = '' }: Toleration): Origin {
  const runtimeClass = snapshot.get('RuntimeClass', pod.spec.runtimeClassName ?? '');
  const namespace = snapshot.get('Namespace', namespaceOf(pod));
  const defaults = own(namespace?.metadata.annotations, ANNOTATION.namespaceTolerations);
  const source = runtimeClass?.scheduling?.tolerations?.some((one) => one.key === key)
    ? `RuntimeClass ${runtimeClass.metadata.name}`
    : defaults?.includes(JSON.stringify(key))
      ? `the annotation ${ANNOTATION.namespaceTolerations} of namespace ${namespaceOf(pod)}`
      : undefined;
  if (!source) return NO_ORIGIN;
  const advice = [{ title: `have an administrator correct the toleration in ${source}`, notes: [AFTERWARDS] }];
  return { evidence: [`The toleration comes from ${source}.`], advice };
}
