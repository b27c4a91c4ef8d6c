// What custom resources say: those that a debt names, those that they refer to or own, and a storage vendor's own.
// A VolumeAttachment is read like one.
import { gistOf } from '../../events/condense.js';
import { severityOf } from '../../events/log-lines.js';
import { faultKindOf } from '../../knowledge/signatures/faults.js';
import { groupBy, present, unique } from '../../model/collections.js';
import { customKey, kindsOfVendor, MOST_LISTED, spellsKind } from '../../model/custom-resources.js';
import type { CustomNeed, CustomRef, CustomResource } from '../../model/custom-resources.js';
import { describing } from '../../model/edit.js';
import { groupOf, namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { VolumeAttachment } from '../../model/kube/index.js';
import type { CauseSource } from '../../model/report.js';
import type { Snapshot } from '../../model/snapshot.js';
import { attachmentsOf } from '../../model/storage.js';
import { ageOf, quote } from '../wording.js';
import { WEIGHT, type AnyObject, type DebtCase, type Statement } from './debt.js';
import { vendorWordsOf, type Role } from './ties.js';

const MOST_DEPTH = 4;
/** A kind with so few objects describes the system, and not somebody's volume. */
const FEW = 3;
const STORAGE_ROLES: readonly Role[] = ['provisioner', 'attacher', 'node plugin'];

const needOf = ({ kind, group = '', name, namespace }: CustomRef) => ({ type: `${kind}.${group}`, namespace, name });

const isNamedBy = ({ type, name, namespace }: CustomNeed, one: CustomResource): boolean =>
  (name ?? one.metadata.name) === one.metadata.name &&
  (one.metadata.namespace ?? namespace) === (namespace ?? one.metadata.namespace) &&
  spellsKind(type, one);

const isAbsent = (need: CustomNeed, { facts }: Snapshot): boolean =>
  facts.customReads?.some((read) => read.outcome === 'read' && customKey(read) === customKey(need)) ?? false;

/** The Secret that an object is there to write: the one that a field names, or else the one of its own name. */
const secretOf = ({ metadata, refs = [] }: CustomResource): string =>
  (refs.find(({ kind }) => kind === 'Secret') ?? metadata).name;

const isChildOf = ({ kind, metadata }: CustomResource, { metadata: child }: CustomResource): boolean =>
  child.namespace === metadata.namespace &&
  (child.ownerReferences ?? []).some((owner) => owner.kind === kind && owner.name === metadata.name);

/** The custom resources that have a part in a debt, and what must be read for them. */
export function trailOf({ debt, subject, snapshot }: DebtCase) {
  const { program = '', names = [], kinds = [], objects = [] } = debt;
  const all = snapshot.facts.customResources?.filter(({ faults }) => faults) ?? [];
  const [needs, missing]: [CustomNeed[], CustomRef[]] = [[], []];
  /** With how far each is from the stuck object. */
  const reached = new Map<CustomResource, number>();
  const reach = (found: readonly CustomResource[], depth = 0): void => {
    for (const one of found) if (!reached.has(one)) reached.set(one, depth);
  };
  const ask = (need: CustomNeed): CustomResource[] => {
    needs.push({ ...need, withStatus: true });
    return all.filter((one) => isNamedBy(need, one));
  };
  const askVendor = (domain: string, which?: Partial<CustomNeed>): CustomResource[] =>
    vendorWordsOf(domain).length > 0 ? ask({ type: kindsOfVendor(vendorWordsOf(domain)), ...which }) : [];
  const follow = (ref: CustomRef, depth: number): void => {
    const [found] = ask(needOf(ref));
    if (found) reach([found], depth);
    else if (isAbsent(needOf(ref), snapshot)) missing.push(ref);
  };

  const writers = kinds.flatMap((type) => ask({ type, namespace: namespaceOf(subject) }));
  reach(writers.filter((one) => secretOf(one) === program));
  for (const ref of objects) follow(ref, 0);
  const owners = (debt.owners ?? []).map(needOf).flatMap(ask);
  const isStorage = STORAGE_ROLES.includes(debt.role);
  const vendorKinds = [...groupBy(isStorage ? askVendor(program) : [], ({ kind }) => kind).values()];
  // A list is cut short, so the volume's own object may have to be asked for by name.
  if (vendorKinds.some(({ length }) => length >= MOST_LISTED))
    for (const name of names) if (name.startsWith('pvc-')) askVendor(program, { name });
  reach(vendorKinds.flat().filter(({ metadata }) => names.includes(metadata.name)));
  // Only an object that reports a fault is followed further.
  for (const [resource, depth] of reached) {
    const { apiVersion, metadata, faults = [], refs = [] } = resource;
    const { namespace } = metadata;
    if (faults.length === 0 || depth === MOST_DEPTH) continue;
    for (const ref of refs) if (ref.group) follow({ namespace, ...ref }, depth + 1);
    if (namespace && !isStorage) askVendor(groupOf(apiVersion).split('.').slice(-2).join('.'), { namespace });
    const failingChildren = all.filter((one) => one.faults?.length && isChildOf(resource, one));
    reach(failingChildren, depth + 1);
  }
  return { needs, reached, missing, owners, vendorKinds };
}

type Speaker = AnyObject & { apiVersion?: string };

function reportOf(object: Speaker, says: string, weight: number, via: CauseSource['via'] = 'status'): Statement {
  const { apiVersion = '', kind, metadata } = object;
  const component = `${kind} ${qualifiedName(object)}`;
  return {
    source: { kind, namespace: metadata.namespace, name: metadata.name, via, says },
    text: `${component} reports: ${quote(gistOf(says))}`,
    component,
    culprit: `${kind}/${qualifiedName(object)}`,
    weight,
    remedy: `mend what ${component} reports`,
    outlook: severityOf(says) > 0 ? 'lastsUnlessKnown' : undefined,
    calls: describing(`${kind.toLowerCase()}.${groupOf(apiVersion)}`, metadata.name, metadata.namespace),
  };
}

/** What is seen of an object, and does not pass by itself. */
function stateOf(object: Speaker, says: string, remedy: string): Statement {
  const report = reportOf(object, says, WEIGHT.down);
  return { ...report, text: `${report.component} ${says}`, remedy, outlook: 'lasts' };
}

function absenceOf({ kind, group = '', name, namespace }: CustomRef): Statement {
  const remedy = `create ${kind} ${name}, or name one that exists`;
  const state = stateOf({ kind, metadata: { name } }, 'does not exist', remedy);
  const calls = [{ namespace, args: ['get', `${kind.toLowerCase()}.${group}`] }];
  return { ...state, source: { ...state.source, namespace }, calls };
}

/** A controller that watches an object answers within seconds. */
export const USUAL_REACTION = 60_000;

/** More than a bare `phase=Failed`. */
const isInWords = (fault: string): boolean => fault.includes(' ');

function ofResource(resource: CustomResource, weight: number, { debt, snapshot }: DebtCase): Statement[] {
  const { apiVersion, kind, metadata, faults = [], hasStatus } = resource;
  const isIgnored =
    !hasStatus &&
    ['writer', 'scheduler'].includes(debt.role) &&
    (ageOf(metadata.creationTimestamp, snapshot) ?? Infinity) > USUAL_REACTION;
  const remake = `let the deletion of ${kind} ${metadata.name} finish and create it anew, or name another`;
  const install = `install the controller for ${groupOf(apiVersion)}, or get it running`;
  const worded = faults.filter(isInWords);
  // Some controllers give the reason in an event of type Normal.
  const warnings = (faults.length > 0 || !hasStatus ? snapshot.eventsAbout(resource) : [])
    .filter(({ type, message = '' }) => type === 'Warning' || faultKindOf(message))
    .flatMap(({ message }) => (message && !worded.some((fault) => fault.includes(message)) ? message : []));
  return present([
    metadata.deletionTimestamp
      ? stateOf(resource, 'is being deleted', remake)
      : isIgnored && stateOf(resource, 'has no status, so its controller has not acted on it', install),
    ...worded.map((fault) => reportOf(resource, fault, weight)),
    ...unique(warnings)
      .slice(0, 2)
      .map((warning) => reportOf(resource, warning, weight, 'event')),
    worded.length + warnings.length === 0 && faults[0] && reportOf(resource, faults[0], WEIGHT.lastError),
  ]);
}

/** Whether one of a vendor's objects stands for the whole system, or for the pod's node. */
function showsHealth({ kind, metadata: { name } }: CustomResource, ofItsKind: number, { debt, snapshot }: DebtCase) {
  if (/pvc-[\da-f]{4}/.test(name) || /snapshot|backup|volume$/i.test(kind)) return false;
  return debt.nodes && snapshot.node(name) ? debt.nodes.includes(name) : ofItsKind <= FEW;
}

function detachErrorOf(attachment: VolumeAttachment): Statement[] {
  const says = attachment.status?.detachError?.message;
  if (!says) return [];
  // The attacher keeps trying, so the detach may yet succeed.
  return [{ ...reportOf({ ...attachment, apiVersion: 'storage.k8s.io/v1' }, says, WEIGHT.status), outlook: undefined }];
}

/** The deepest object weighs most. */
export function customStatements(debtCase: DebtCase): Statement[] {
  const { debt, snapshot } = debtCase;
  const { reached, missing, owners, vendorKinds } = trailOf(debtCase);
  const ofHealth = (one: CustomResource, test: (fault: string, position: number) => boolean): Statement[] =>
    (one.faults ?? []).filter(test).map((fault) => reportOf(one, fault, WEIGHT.health));
  const system = vendorKinds.flatMap((all) =>
    all.filter((one) => !reached.has(one) && showsHealth(one, all.length, debtCase)),
  );
  return [
    ...missing.map(absenceOf),
    ...(debt.role === 'attacher' ? attachmentsOf(debt.names ?? [], snapshot) : []).flatMap(detachErrorOf),
    ...[...reached].flatMap(([one, depth]) => ofResource(one, WEIGHT.status + depth / 10, debtCase)),
    ...owners.flatMap((one) => ofHealth(one, (fault) => isInWords(fault) && severityOf(fault) > 0)),
    ...system.flatMap((one) => ofHealth(one, (fault, position) => position === 0 || isInWords(fault))),
  ];
}
