// Who gave the pod what its template lacks, and how to change it there.
import { own, present } from '../model/collections.js';
import type { Edit, NamedObject, Proposal } from '../model/edit.js';
import { namespaceOf } from '../model/kinds.js';
import type { Container, Namespace, Pod, Requirement, Toleration, Webhook, Workload } from '../model/kube/index.js';
import { templateOf } from '../model/owners.js';
import { containersOf } from '../model/pods.js';
import { listOf } from '../model/prose.js';
import { describeLabel, describeRequirement, hasLabels, requirementsIn, requirementsOf } from '../model/selectors.js';
import type { Need, Snapshot } from '../model/snapshot.js';
import { ANNOTATION } from '../model/well-known.js';
import { isOutdated } from '../simulate/revisions.js';
import { isCalledFor } from '../simulate/webhooks.js';
import { caseOf, type Case } from './case.js';
import type { Remarks } from './finding.js';

const SELECTOR_ANNOTATIONS = [ANNOTATION.namespaceNodeSelector, ANNOTATION.projectNodeSelector];

const runtimeClassOf = ({ pod, snapshot }: Case) => snapshot.get('RuntimeClass', pod.spec.runtimeClassName ?? '');

const namespaceObjectOf = ({ pod, snapshot }: Case) => snapshot.get('Namespace', namespaceOf(pod));

const isWrittenIn = (workload: Workload, requirement: Requirement): boolean =>
  requirementsIn(templateOf(workload).spec).map(describeRequirement).includes(describeRequirement(requirement));

/** Whether the template has lost a requirement that the pod has. A guess at what was meant then comes too late. */
export function hasRequirementChanged({ pod, owners: { top, chain } }: Case, requirement: Requirement): boolean {
  const [maker] = chain;
  if (!top || !maker || isWrittenIn(top, requirement)) return false;
  return isOutdated(pod, top) || isWrittenIn(maker, requirement);
}

/** False for a pod without a template, of which nobody knows what was written. */
const isAdded = ({ owners }: Case, requirement: Requirement): boolean =>
  owners.chain[0] !== undefined && !isWrittenIn(owners.chain[0], requirement);

export function isInjected({ owners }: Case, { name }: Container): boolean {
  const [maker] = owners.chain;
  return maker !== undefined && !containersOf(templateOf(maker).spec).some((one) => one.name === name);
}

/** Nothing is read unless the pod differs from its template, or selects no node. */
export function originNeeds(pod: Pod, snapshot: Snapshot): Need[] {
  const subject = caseOf(pod, snapshot);
  const ofRuntimeClass = runtimeClassOf(subject)?.scheduling?.nodeSelector;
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

/** The webhooks that may have changed the pod. Nothing records which one did, so any that was asked for comes first. */
export function mutatorOf({ pod, snapshot }: Case): { name: string; advice: (what: string) => Proposal } | undefined {
  const namespace = snapshot.get('Namespace', namespaceOf(pod));
  if (!namespace) return undefined;
  const called = snapshot.list('MutatingWebhookConfiguration').flatMap(({ metadata, webhooks = [] }) => {
    const webhook = webhooks.find((one) => isCalledFor(one, pod, namespace.metadata.labels));
    return webhook ? { name: metadata.name, optIn: optInOf(webhook, pod, namespace) } : [];
  });
  const asked = called.filter(({ optIn }) => optIn);
  const names = (asked.length > 0 ? asked : called).map(({ name }) => name);
  if (names.length === 0) return undefined;
  const optIn = asked.length === 1 && asked[0]?.optIn;
  return {
    name: `MutatingWebhookConfiguration ${listOf(names, 3, 'or')}${optIn ? ` (${optIn})` : ''}`,
    advice: (what) => ({
      title: `change ${what} in the settings of the webhook behind ${listOf(names, 3, 'or')}`,
      calls: [{ args: ['describe', 'mutatingwebhookconfiguration', ...names] }],
      notes: ['An edit to the template does not reach it. The change counts for pods that are made afterwards.'],
    }),
  };
}

/** Patches what admission goes by. A controller then makes the pod again, and so it gets the new value. */
function mendAt(object: NamedObject, patch: object, { pod, owners: { top } }: Case): Edit[] {
  const isRemade = top && top.kind !== 'Job' && top.kind !== 'CronJob';
  return present<Edit>([
    { type: 'merge', object, patch },
    isRemade && { type: 'delete', pods: [pod], mode: 'pending' },
  ]);
}

const AFTERWARDS = 'It counts only for pods that are made afterwards.';

function fromRuntimeClass(podCase: Case, key: string, mended?: Requirement): Remarks | undefined {
  const runtimeClass = runtimeClassOf(podCase);
  if (!runtimeClass || own(runtimeClass.scheduling?.nodeSelector, key) === undefined) return undefined;
  const name = `RuntimeClass ${runtimeClass.metadata.name}`;
  const evidence = `${name} adds ${key} to the nodeSelector of every pod that uses it.`;
  const install = `install the runtime of ${name} on a node, or drop runtimeClassName if the pod can do without`;
  if (!mended) return { evidence, advice: { title: install, lastResort: true } };
  const nodeSelector = { [key]: null, [mended.key]: mended.values?.[0] };
  const title = `have an administrator correct the nodeSelector of ${name}`;
  const edits = mendAt(runtimeClass, { scheduling: { nodeSelector } }, podCase);
  return { evidence, advice: { title, edits, notes: [AFTERWARDS] } };
}

function fromNamespace(podCase: Case, key: string, mended?: Requirement): Remarks | undefined {
  const namespace = namespaceObjectOf(podCase);
  const pairsIn = (annotation: string): string[] =>
    (own(namespace?.metadata.annotations, annotation) ?? '').split(',').map((pair) => pair.trim());
  const isOurs = (pair: string): boolean => pair.split('=')[0]?.trim() === key;
  const annotation = SELECTOR_ANNOTATIONS.find((one) => pairsIn(one).some(isOurs));
  if (!namespace || !annotation) return undefined;
  const { name } = namespace.metadata;
  const replacement = mended ? [`${mended.key}=${mended.values?.[0] ?? ''}`] : [];
  const pairs = pairsIn(annotation).flatMap((pair) => (isOurs(pair) ? replacement : pair));
  return {
    evidence: `Namespace ${name} adds ${key} to every pod's nodeSelector, by its annotation ${annotation}.`,
    advice: {
      title: `have an administrator ${mended ? 'correct' : 'remove'} ${key} in the annotation of namespace ${name}`,
      edits: mendAt(namespace, { metadata: { annotations: { [annotation]: pairs.join() } } }, podCase),
      notes: [mended ? AFTERWARDS : `New pods of ${name} may then land on nodes that it kept them from.`],
    },
  };
}

/** Where a requirement on nodes comes from, if not from the workload's template. `mended` is for a mistyped one. */
export function requirementOrigin(podCase: Case, requirement: Requirement, mended?: Requirement): Remarks | undefined {
  const { key } = requirement;
  const known = fromRuntimeClass(podCase, key, mended) ?? fromNamespace(podCase, key, mended);
  if (known || !isAdded(podCase, requirement) || hasRequirementChanged(podCase, requirement)) return known;
  const mutator = mutatorOf(podCase);
  const unwritten = `The template does not select ${key}`;
  if (mutator)
    return { evidence: `${unwritten}. It was probably added by ${mutator.name}.`, advice: mutator.advice(key) };
  const { runtimeClassName } = podCase.pod.spec;
  const isUnread = runtimeClassName && !podCase.snapshot.knows('RuntimeClass', undefined, runtimeClassName);
  const suspect = isUnread ? `RuntimeClass ${runtimeClassName}` : 'a webhook';
  return { evidence: `${unwritten} now. It has changed since, or ${suspect} or the namespace added it.` };
}

/** Where a toleration comes from, if not from the workload's template. */
export function tolerationOrigin(podCase: Case, { key = '' }: Toleration): Remarks | undefined {
  const from = (source: string): Remarks => ({
    evidence: `The toleration comes from ${source}.`,
    advice: { title: `have an administrator correct the toleration in ${source}`, notes: [AFTERWARDS] },
  });
  const runtimeClass = runtimeClassOf(podCase);
  if (runtimeClass?.scheduling?.tolerations?.some((one) => one.key === key))
    return from(`RuntimeClass ${runtimeClass.metadata.name}`);
  const defaults = own(namespaceObjectOf(podCase)?.metadata.annotations, ANNOTATION.namespaceTolerations);
  if (!defaults?.includes(JSON.stringify(key))) return undefined;
  return from(`the annotation ${ANNOTATION.namespaceTolerations} of namespace ${namespaceOf(podCase.pod)}`);
}
