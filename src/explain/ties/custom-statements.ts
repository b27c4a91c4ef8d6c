// What custom resources say: those that a debt names, those that they refer to or own, and a storage vendor's own.
import { gistOf } from '../../events/condense.js';
import { severityOf } from '../../events/log-lines.js';
import { FAULTS } from '../../knowledge/signatures/faults.js';
import { interpret } from '../../knowledge/signatures/match.js';
import { groupBy, unique } from '../../model/collections.js';
import {
  customKey,
  kindsOfVendor,
  MOST_LISTED,
  spellsKind,
  type CustomNeed,
  type CustomRef,
  type CustomResource,
} from '../../model/custom-resources.js';
import { groupOf, namespaceOf, qualifiedName } from '../../model/kinds.js';
import { eventsOf, type Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import { describing } from '../calls.js';
import { ageOf, quote } from '../wording.js';
import { vendorWordsOf } from './components.js';
import { WEIGHT, type Role, type Statement } from './debt.js';
import type { Claimant } from './ties.js';

const MOST_DEPTH = 4;
/** A kind with so few objects describes the system, and not somebody's volume. */
const FEW = 3;
const STORAGE_ROLES: readonly Role[] = ['provisioner', 'attacher', 'node plugin'];

const needOf = ({ kind, group = '', name, namespace }: CustomRef): CustomNeed => ({
  type: `${kind}.${group}`,
  namespace,
  name,
  withStatus: true,
});

const withStatus = ({ facts }: Snapshot): CustomResource[] =>
  facts.customResources?.filter(({ faults }) => faults) ?? [];

const isNamedBy = ({ type, name, namespace }: CustomNeed, one: CustomResource): boolean =>
  (name ?? one.metadata.name) === one.metadata.name &&
  (one.metadata.namespace ?? namespace) === (namespace ?? one.metadata.namespace) &&
  spellsKind(type, one);

const isAbsent = (need: CustomNeed, { facts }: Snapshot): boolean =>
  facts.customReads?.some((read) => read.outcome === 'read' && customKey(read) === customKey(need)) ?? false;

const vendorNeed = (program: string, namespace?: string): CustomNeed[] => {
  const words = vendorWordsOf(program);
  return words.length > 0 ? [{ type: kindsOfVendor(words), namespace, withStatus: true }] : [];
};

interface Trail {
  needs: CustomNeed[];
  /** With how far each is from the stuck object. */
  reached: Map<CustomResource, number>;
  missing: CustomRef[];
}

/** The objects that are there to write a Secret, by a field or by having its name. */
function writersOf({ debt, subject, snapshot }: Claimant): Pick<Trail, 'needs'> & { found: CustomResource[] } {
  const needs = (debt.kinds ?? []).map((type) => ({ type, namespace: namespaceOf(subject), withStatus: true }));
  const writes = ({ metadata, refs = [] }: CustomResource): boolean =>
    (refs.find(({ kind }) => kind === 'Secret') ?? metadata).name === debt.program;
  return {
    needs,
    found: withStatus(snapshot).filter((one) => writes(one) && needs.some((need) => isNamedBy(need, one))),
  };
}

/** Only an object that reports a fault is followed further. */
export function trailOf(claimant: Claimant): Trail {
  const { debt, snapshot } = claimant;
  const all = withStatus(snapshot);
  const { needs, found } = writersOf(claimant);
  const trail: Trail = { needs, reached: new Map(found.map((one) => [one, 0])), missing: [] };
  const reach = (one: CustomResource, depth: number): unknown =>
    trail.reached.has(one) || trail.reached.set(one, depth);
  const follow = (ref: CustomRef, depth: number): void => {
    const need = needOf(ref);
    const one = all.find((it) => isNamedBy(need, it));
    needs.push(need);
    if (one) reach(one, depth);
    else if (isAbsent(need, snapshot)) trail.missing.push(ref);
  };
  for (const ref of debt.objects ?? []) follow(ref, 0);
  needs.push(...(debt.owners ?? []).map(needOf));
  if (STORAGE_ROLES.includes(debt.role)) {
    for (const need of vendorNeed(debt.program ?? '')) {
      const own = all.filter((one) => spellsKind(need.type, one));
      const isCrowded = (one: CustomResource): boolean =>
        own.filter(({ kind }) => kind === one.kind).length >= MOST_LISTED;
      // A list is cut short, so the volume's own object may have to be asked for by name.
      needs.push(
        need,
        ...(own.some(isCrowded)
          ? (debt.names ?? []).filter((name) => name.startsWith('pvc-')).map((name) => ({ ...need, name }))
          : []),
      );
      for (const one of own) if (debt.names?.includes(one.metadata.name)) reach(one, 0);
    }
  }
  for (const [{ apiVersion, kind, metadata, faults = [], refs = [] }, depth] of trail.reached) {
    if (faults.length === 0 || depth === MOST_DEPTH) continue;
    for (const ref of refs) if (ref.group) follow({ namespace: metadata.namespace, ...ref }, depth + 1);
    if (metadata.namespace && !STORAGE_ROLES.includes(debt.role))
      needs.push(...vendorNeed(groupOf(apiVersion).split('.').slice(-2).join('.'), metadata.namespace));
    for (const one of all) {
      const isChild = one.metadata.ownerReferences?.some(
        (owner) => owner.kind === kind && owner.name === metadata.name,
      );
      if (isChild && one.faults?.length && one.metadata.namespace === metadata.namespace) reach(one, depth + 1);
    }
  }
  return trail;
}

/** The events of a cluster-wide object lie in `default`. */
export const trailEventNeeds = ({ reached }: Trail): Need[] =>
  [...reached.keys()].map((one) => eventsOf(one.metadata.name, namespaceOf(one)));

function statementsOf(
  resource: CustomResource,
  faults: readonly string[],
  weight: number,
  via: 'status' | 'event' = 'status',
): Statement[] {
  const {
    apiVersion,
    kind,
    metadata: { name, namespace },
  } = resource;
  const component = `${kind} ${qualifiedName(resource)}`;
  return faults.map((says) => ({
    source: { kind, namespace, name, via, says },
    text: `${component} reports: ${quote(gistOf(says))}`,
    component,
    culprit: `${kind}/${qualifiedName(resource)}`,
    weight,
    remedy: `mend what ${component} reports`,
    outlook: severityOf(says) > 0 ? 'lastsUnlessKnown' : undefined,
    calls: describing(`${kind.toLowerCase()}.${groupOf(apiVersion)}`, name, namespace),
  }));
}

/** The vendor's objects that stand for the whole system, or for the pod's node. */
function healthOf({ debt, snapshot }: Claimant, { reached }: Trail): Statement[] {
  const [need] = STORAGE_ROLES.includes(debt.role) ? vendorNeed(debt.program ?? '') : [];
  const own = withStatus(snapshot).filter((one) => need && spellsKind(need.type, one));
  return [...groupBy(own, ({ kind }) => kind).values()].flatMap((ofKind) =>
    ofKind
      .filter(
        (one) =>
          !reached.has(one) && !/pvc-[\da-f]{4}/.test(one.metadata.name) && !/snapshot|backup|volume$/i.test(one.kind),
      )
      .filter(({ metadata: { name } }) =>
        debt.nodes && snapshot.node(name) ? debt.nodes.includes(name) : ofKind.length <= FEW,
      )
      .flatMap((one) =>
        statementsOf(
          one,
          (one.faults ?? []).filter((fault, position) => position === 0 || fault.includes(' ')),
          WEIGHT.health,
        ),
      ),
  );
}

/** A controller that watches an object answers within seconds. */
export const USUAL_REACTION = 60_000;

/** What is seen of an object, where its status does not say it. */
function stateOf(resource: CustomResource, { debt, snapshot }: Claimant): Statement[] {
  const { apiVersion, hasStatus, metadata } = resource;
  const isIgnored =
    !hasStatus &&
    (debt.role === 'writer' || debt.role === 'scheduler') &&
    (ageOf(metadata.creationTimestamp, snapshot) ?? Infinity) > USUAL_REACTION;
  const [says, remedy] = metadata.deletionTimestamp
    ? [
        'is being deleted',
        `let the deletion of ${resource.kind} ${metadata.name} finish and create it anew, or name another`,
      ]
    : [
        'has no status, so its controller has not acted on it',
        `install the controller for ${groupOf(apiVersion)}, or get it running`,
      ];
  if (!metadata.deletionTimestamp && !isIgnored) return [];
  return statementsOf(resource, [says], WEIGHT.down).map((one) => ({
    ...one,
    text: `${one.component} ${says}`,
    remedy,
    outlook: 'lasts',
  }));
}

function ofResource(resource: CustomResource, weight: number, claimant: Claimant): Statement[] {
  const { faults = [], hasStatus } = resource;
  const told = faults.filter((fault) => fault.includes(' '));
  // Some controllers give the reason in an event of type Normal.
  const warnings = (faults.length > 0 || !hasStatus ? claimant.snapshot.eventsAbout(resource) : [])
    .filter(({ type, message = '' }) => type === 'Warning' || interpret(FAULTS, message).isKnown)
    .flatMap(({ message }) => (message && !told.some((fault) => fault.includes(message)) ? message : []));
  return [
    ...stateOf(resource, claimant),
    ...statementsOf(resource, told, weight),
    ...statementsOf(resource, unique(warnings).slice(0, 2), weight, 'event'),
    // A bare `phase=Failed` is better only than nothing.
    ...statementsOf(resource, faults.slice(0, told.length + warnings.length > 0 ? 0 : 1), WEIGHT.lastError),
  ];
}

function ofOwners({ debt: { owners = [] }, snapshot }: Claimant): Statement[] {
  return withStatus(snapshot)
    .filter((one) => owners.some((owner) => isNamedBy(needOf(owner), one)))
    .flatMap((one) =>
      statementsOf(
        one,
        one.faults?.filter((fault) => fault.includes(' ') && severityOf(fault) > 0) ?? [],
        WEIGHT.health,
      ),
    );
}

/** The deepest object weighs most. */
export function customStatements(claimant: Claimant): Statement[] {
  const trail = trailOf(claimant);
  const said = [...trail.reached].flatMap(([one, depth]) => ofResource(one, WEIGHT.status + depth / 10, claimant));
  const absent = trail.missing.map(({ kind, group = '', name, namespace }): Statement => ({
    source: { kind, namespace, name, via: 'status', says: 'does not exist' },
    text: `${kind} ${name} does not exist`,
    component: `${kind} ${name}`,
    culprit: `${kind}/${name}`,
    weight: WEIGHT.down,
    remedy: `create ${kind} ${name}, or name one that exists`,
    outlook: 'lasts',
    calls: [{ namespace, args: ['get', `${kind.toLowerCase()}.${group}`] }],
  }));
  return [...absent, ...said, ...ofOwners(claimant), ...healthOf(claimant, trail)];
}
