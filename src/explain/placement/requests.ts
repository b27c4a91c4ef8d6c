// Where the request that the scheduler uses comes from, when the manifest does not show it.
import { groupBy, own, present, sortBy, type Some } from '../../model/collections.js';
import { describing, type Proposal } from '../../model/edit.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Container, LimitRange, Resources } from '../../model/kube/index.js';
import { templateOf } from '../../model/owners.js';
import { setAt } from '../../model/patch.js';
import { containersOf, isSidecar } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { amountOf, describeAmount, isExtendedResource, sum } from '../../model/quantity.js';
import { ANNOTATION } from '../../model/well-known.js';
import type { Case } from '../case.js';
import { isInjected, mutatorOf } from '../origins.js';

const requestOf = ({ resources }: { resources?: Resources }, resource: string): bigint =>
  amountOf(resource, own(resources?.requests, resource));

const limitRangeFor = ({ pod, snapshot }: Case, container: Container, resource: string): LimitRange | undefined =>
  snapshot.list('LimitRange', namespaceOf(pod)).find(({ spec }) =>
    spec?.limits?.some((item) => {
      const given = own(item.defaultRequest, resource) ?? own(item.default, resource);
      return item.type === 'Container' && amountOf(resource, given) === requestOf(container, resource);
    }),
  );

/** LimitRanger's note reads "… set: cpu, memory request for container web; cpu limit for init container setup". */
function wasDefaulted({ pod }: Case, { name }: Container, resource: string): boolean {
  const note = pod.metadata.annotations?.[ANNOTATION.limitRanger] ?? '';
  return note.split(';').some((clause) => {
    const words = clause.split(/[\s,]+/);
    return words.includes(resource) && words.includes('request') && words.at(-1) === name;
  });
}

/** The rest of a sentence about a container whose request was not written as one. */
function sourceOf(podCase: Case, container: Container, resource: string): string | false {
  const [maker] = podCase.owners.chain;
  const written = maker && containersOf(templateOf(maker).spec).find(({ name }) => name === container.name);
  const limitRange = limitRangeFor(podCase, container, resource)?.metadata.name;
  const fromLimitRange = `no ${resource} request is written, so ${limitRange ? `LimitRange ${limitRange}` : 'a LimitRange'} supplies its default`;
  if (wasDefaulted(podCase, container, resource)) return fromLimitRange;
  const limit = amountOf(resource, own(container.resources?.limits, resource));
  const equalsLimit = limit === requestOf(container, resource) && !isExtendedResource(resource);
  if (!maker) return equalsLimit && 'the request equals the limit, as it does when only a limit is written';
  if (!written) return `not in the template, so ${mutatorOf(podCase)?.name ?? 'a webhook'} probably added it`;
  if (own(written.resources?.requests, resource) !== undefined) return false;
  if (own(written.resources?.limits, resource) === undefined)
    return limitRange ? fromLimitRange : `the template has no ${resource} request, so admission probably set it`;
  return equalsLimit && `the template sets a ${resource} limit and no request, so the limit becomes the request`;
}

/** The containers whose requests make up the pod's, and how, unless there is just one. */
function makeupOf({ pod, behaviour }: Case, resource: string): { containers: Container[]; how: string | false } {
  const { containers, initContainers = [] } = pod.spec;
  const sidecars = behaviour.sidecars ? initContainers.filter(isSidecar) : [];
  const amount = (container: Container): bigint => requestOf(container, resource);
  const show = (value: bigint): string => describeAmount(resource, value);
  const share = (container: Container): string => `${container.name} (${show(amount(container))})`;
  const running = [...containers, ...sidecars].filter((it) => amount(it) > 0n);
  const later = sum(running.map(amount));
  // An ordinary init container, with the sidecars started before it, may need more than the running pod.
  const stages = initContainers.flatMap((init, index) => {
    const beside = initContainers.slice(0, index).filter((earlier) => running.includes(earlier));
    return sidecars.includes(init) ? [] : { init, beside, need: sum([init, ...beside].map(amount)) };
  });
  const [peak] = sortBy(stages, ({ need }) => -need);
  if (peak && peak.need > later) {
    const { init, beside } = peak;
    const asks = `${show(amount(init))}${beside.length > 0 ? ` on top of sidecar ${listOf(beside.map(share))}` : ''}`;
    const rest = later > 0n ? `only ${show(later)}` : 'none';
    const how = `Init container ${init.name} sets the request: it asks for ${asks}, and the containers that follow need ${rest}.`;
    return { containers: [init], how };
  }
  const largestFirst = sortBy(running, (it) => -amount(it));
  const parts = largestFirst.map((it) => `${sidecars.includes(it) ? 'sidecar ' : ''}${share(it)}`);
  return { containers: largestFirst, how: parts.length > 1 && `The request is the sum of ${listOf(parts, 4)}.` };
}

function containerOrigins(podCase: Case, resource: string): string[] {
  const { containers, how } = makeupOf(podCase, resource);
  const traced = [...groupBy(containers, (container) => sourceOf(podCase, container, resource))].map(
    ([source, some]) =>
      source && `${some.length > 1 ? 'Containers' : 'Container'} ${listOf(some.map(({ name }) => name))}: ${source}.`,
  );
  return present([how, ...traced]);
}

export function requestOrigins(podCase: Case, resource: string): string[] {
  const { spec } = podCase.pod;
  const origins =
    podCase.behaviour.podLevelResources && requestOf(spec, resource) > 0n
      ? ["The request is set for the pod as a whole, in spec.resources, and replaces its containers' requests."]
      : containerOrigins(podCase, resource);
  const overhead = amountOf(resource, own(spec.overhead, resource));
  const ofClass = `${describeAmount(resource, overhead)} of it is the overhead of RuntimeClass ${spec.runtimeClassName ?? '(unnamed)'}.`;
  return overhead > 0n ? [...origins, ofClass] : origins;
}

function limitRangeAdvice(range: LimitRange, resource: string, meant?: string): Proposal {
  const [{ name }, namespace] = [range.metadata, namespaceOf(range)];
  const title = `have the default ${resource} request of LimitRange ${name}`;
  const notes = [`It counts for every pod of ${namespace} that is made afterwards and names no request.`];
  if (!meant) return { title: `${title} lowered`, calls: describing('limitrange', name, namespace), notes };
  const index = range.spec?.limits?.findIndex(({ type }) => type === 'Container') ?? 0;
  const patch = [setAt(range, ['spec', 'limits', index, 'defaultRequest', resource], meant)];
  return { title: `${title} set to ${meant}`, edits: [{ type: 'patch', object: range, patch }], notes };
}

/** The change at whatever supplied most of the request, if the template did not. `meant` is for a mistyped one. */
export function requestOriginAdvice(podCase: Case, resource: string, meant?: string): Some<Proposal> {
  const [largest] = sortBy(containersOf(podCase.pod.spec), (container) => -requestOf(container, resource));
  if (!largest || requestOf(largest, resource) === 0n) return [];
  const range = wasDefaulted(podCase, largest, resource) && limitRangeFor(podCase, largest, resource);
  if (range) return limitRangeAdvice(range, resource, meant);
  return isInjected(podCase, largest) && mutatorOf(podCase)?.advice(`the ${resource} request of ${largest.name}`);
}
