// Where the number that the scheduler uses comes from, when that is not plain from the manifest.
import { ANNOTATION } from '../../model/annotations.js';
import { groupBy, own, sortBy } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Container, PodSpec, Resources } from '../../model/kube/index.js';
import { templateOf } from '../../model/owners.js';
import { setAt } from '../../model/patch.js';
import { containersOf, isSidecar } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { amountOf, describeAmount, isExtendedResource } from '../../model/quantity.js';
import { behaviourOf } from '../../model/versions.js';
import type { Case } from '../case.js';
import type { Advice } from '../finding.js';
import { describeMutator, isInjected, mutatorOf } from '../origins.js';
import { writtenRequest } from '../wording.js';

const requestOf = ({ resources }: { resources?: Resources }, resource: string): bigint =>
  amountOf(resource, own(resources?.requests, resource));

function limitRangeFor({ pod, snapshot }: Case, container: Container, resource: string): string | undefined {
  return snapshot.list('LimitRange', namespaceOf(pod)).find(({ spec }) =>
    spec?.limits?.some((item) => {
      const given = own(item.defaultRequest, resource) ?? own(item.default, resource);
      return item.type === 'Container' && amountOf(resource, given) === requestOf(container, resource);
    }),
  )?.metadata.name;
}

/** LimitRanger's note reads "… set: cpu, memory request for container web; cpu limit for init container setup". */
function wasDefaulted({ pod }: Case, { name }: Container, resource: string): boolean {
  const note = pod.metadata.annotations?.[ANNOTATION.limitRanger] ?? '';
  return note.split(';').some((clause) => {
    const words = clause.split(/[\s,]+/);
    return words.includes(resource) && words.includes('request') && words.at(-1) === name;
  });
}

/** The rest of a sentence about a container whose request was not written as one. */
function sourceOf(situation: Case, container: Container, resource: string): string | undefined {
  const [maker] = situation.owners.chain;
  const written = maker && containersOf(templateOf(maker).spec).find(({ name }) => name === container.name);
  const limitRange = limitRangeFor(situation, container, resource);
  const fromLimitRange = `no ${resource} request is written, so ${limitRange ? `LimitRange ${limitRange}` : 'a LimitRange'} supplies its default`;
  if (wasDefaulted(situation, container, resource)) return fromLimitRange;
  const limit = amountOf(resource, own(container.resources?.limits, resource));
  const equalsLimit = limit === requestOf(container, resource) && !isExtendedResource(resource);
  if (!maker) return equalsLimit ? 'the request equals the limit, as it does when only a limit is written' : undefined;
  if (!written) {
    const mutator = mutatorOf(situation);
    return `not in the template, so ${mutator ? describeMutator(mutator) : 'a webhook'} probably added it`;
  }
  if (own(written.resources?.requests, resource) !== undefined) return undefined;
  if (own(written.resources?.limits, resource) === undefined) {
    return limitRange ? fromLimitRange : `the template has no ${resource} request, so admission probably set it`;
  }
  return equalsLimit
    ? `the template sets a ${resource} limit and no request, so the limit becomes the request`
    : undefined;
}

/** The containers whose requests make up the pod's, and how, unless there is just one. */
interface Makeup {
  containers: readonly Container[];
  how?: string;
}

const sumOf = (containers: readonly Container[], resource: string): bigint =>
  containers.reduce((sum, container) => sum + requestOf(container, resource), 0n);

const describeShare = (container: Container, resource: string): string =>
  `${container.name} (${describeAmount(resource, requestOf(container, resource))})`;

/** Set when an ordinary init container, with the sidecars started before it, needs more than the running pod. */
function initPeak(
  { containers, initContainers = [] }: PodSpec,
  sidecars: readonly Container[],
  resource: string,
): Makeup | undefined {
  const stages = initContainers.flatMap((init, index) => {
    const beside = initContainers.slice(0, index).filter((earlier) => sidecars.includes(earlier));
    return sidecars.includes(init) ? [] : { init, beside, need: sumOf([init, ...beside], resource) };
  });
  const [peak] = sortBy(stages, ({ need }) => -need);
  const later = sumOf([...containers, ...sidecars], resource);
  if (!peak || peak.need <= later) return undefined;
  const asked = requestOf(peak.init, resource);
  const beside = peak.beside.filter((it) => requestOf(it, resource) > 0n).map((it) => describeShare(it, resource));
  const asks = `${describeAmount(resource, asked)}${beside.length > 0 ? ` on top of sidecar ${listOf(beside)}` : ''}`;
  const rest = later > 0n ? `only ${describeAmount(resource, later)}` : 'none';
  return {
    containers: [peak.init],
    how: `Init container ${peak.init.name} sets the request: it asks for ${asks}, and the containers that follow need ${rest}.`,
  };
}

function runningSum(spec: PodSpec, sidecars: readonly Container[], resource: string): Makeup {
  const asking = [...spec.containers, ...sidecars].filter((it) => requestOf(it, resource) > 0n);
  const containers = sortBy(asking, (it) => -requestOf(it, resource));
  const parts = containers.map((it) => `${sidecars.includes(it) ? 'sidecar ' : ''}${describeShare(it, resource)}`);
  return { containers, how: parts.length > 1 ? `The request is the sum of ${listOf(parts, 4)}.` : undefined };
}

function containerOrigins(situation: Case, resource: string): string[] {
  const { spec } = situation.pod;
  const behaviour = behaviourOf(situation.snapshot.facts.serverVersion);
  const sidecars = behaviour.sidecars ? (spec.initContainers ?? []).filter(isSidecar) : [];
  const { containers, how } = initPeak(spec, sidecars, resource) ?? runningSum(spec, sidecars, resource);
  const traced = [...groupBy(containers, (container) => sourceOf(situation, container, resource))].flatMap(
    ([source, some]) => {
      const names = listOf(some.map(({ name }) => name));
      return source ? `${some.length > 1 ? 'Containers' : 'Container'} ${names}: ${source}.` : [];
    },
  );
  return how ? [how, ...traced] : traced;
}

export function requestOrigins(situation: Case, resource: string): string[] {
  const { spec } = situation.pod;
  const isPodLevel =
    behaviourOf(situation.snapshot.facts.serverVersion).podLevelResources && requestOf(spec, resource) > 0n;
  const overhead = amountOf(resource, own(spec.overhead, resource));
  return [
    ...(isPodLevel
      ? ["The request is set for the pod as a whole, in spec.resources, and replaces its containers' requests."]
      : containerOrigins(situation, resource)),
    ...(overhead > 0n
      ? [
          `${describeAmount(resource, overhead)} of it is the overhead of RuntimeClass ${spec.runtimeClassName ?? '(unnamed)'}.`,
        ]
      : []),
  ];
}

function limitRangeAdvice(situation: Case, container: Container, resource: string, meant?: string): Advice[] {
  const namespace = namespaceOf(situation.pod);
  const name = wasDefaulted(situation, container, resource) ? limitRangeFor(situation, container, resource) : undefined;
  const range = situation.snapshot.get('LimitRange', name ?? '', namespace);
  if (!range) return [];
  const index = range.spec?.limits?.findIndex(({ type }) => type === 'Container') ?? 0;
  const patch = [setAt(range, ['spec', 'limits', index, 'defaultRequest', resource], meant)];
  return [
    {
      title: `have the default ${resource} request of LimitRange ${range.metadata.name} ${meant ? `set to ${meant}` : 'lowered'}`,
      ...(meant
        ? { edits: [{ type: 'patch', object: range, patch }] }
        : { calls: [{ namespace, args: ['describe', 'limitrange', range.metadata.name] }] }),
      notes: [`It counts for every pod of ${namespace} that is made afterwards and names no request.`],
    },
  ];
}

/** The change at whatever supplied most of the request, if the template did not. `meant` is for a mistyped one. */
export function requestOriginAdvice(situation: Case, resource: string, meant?: string): Advice[] {
  const [largest] = sortBy(containersOf(situation.pod.spec), (container) => -requestOf(container, resource));
  if (!largest || requestOf(largest, resource) === 0n) return [];
  const ofRange = limitRangeAdvice(situation, largest, resource, meant);
  const mutator = ofRange.length === 0 && isInjected(situation, largest) ? mutatorOf(situation) : undefined;
  return mutator ? [mutator.advice(`the ${resource} request of ${largest.name}`)] : ofRange;
}

/** Whether the template now asks for another amount than the pod does. */
export function hasRequestChanged({ pod, owners: { top } }: Case, resource: string): boolean {
  return containersOf(top ? templateOf(top).spec : { containers: [] }).some((container) => {
    const written = writtenRequest(container, resource);
    const live = own(containersOf(pod.spec).find((one) => one.name === container.name)?.resources?.requests, resource);
    return written !== undefined && live !== undefined && amountOf(resource, written) !== amountOf(resource, live);
  });
}
