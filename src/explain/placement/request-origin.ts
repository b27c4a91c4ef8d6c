// Where the number that the scheduler uses comes from, when that is not plain from the manifest.
import { ANNOTATION } from '../../model/annotations.js';
import { groupBy, own, sortBy } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Container, PodSpec, Resources } from '../../model/kube/index.js';
import { templateOf } from '../../model/owners.js';
import { isSidecar } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { amountOf, describeAmount } from '../../model/quantity.js';
import { podRequests } from '../../model/requests.js';
import { behaviourOf } from '../../model/versions.js';
import type { Situation } from '../finding.js';

const requestOf = ({ resources }: { resources?: Resources }, resource: string): bigint =>
  amountOf(resource, own(resources?.requests, resource));

const containersOf = (spec: PodSpec): Container[] => [...spec.containers, ...(spec.initContainers ?? [])];

function limitRangeFor({ pod, snapshot }: Situation, container: Container, resource: string): string | undefined {
  return snapshot.list('LimitRange', namespaceOf(pod)).find(({ spec }) =>
    spec?.limits?.some((item) => {
      const given = own(item.defaultRequest, resource) ?? own(item.default, resource);
      return item.type === 'Container' && amountOf(resource, given) === requestOf(container, resource);
    }),
  )?.metadata.name;
}

/** LimitRanger's note reads "… set: cpu, memory request for container web; cpu limit for init container setup". */
function wasDefaulted({ pod }: Situation, { name }: Container, resource: string): boolean {
  const note = pod.metadata.annotations?.[ANNOTATION.limitRanger] ?? '';
  return note.split(';').some((clause) => {
    const words = clause.split(/[\s,]+/);
    return words.includes(resource) && words.includes('request') && words.at(-1) === name;
  });
}

/** The rest of a sentence about a container whose request was not written as one. */
function sourceOf(situation: Situation, container: Container, resource: string): string | undefined {
  const [maker] = situation.owners.chain;
  const written = maker && containersOf(templateOf(maker).spec).find(({ name }) => name === container.name);
  const limitRange = limitRangeFor(situation, container, resource);
  const fromLimitRange = `no ${resource} request is written, so ${limitRange ? `LimitRange ${limitRange}` : 'a LimitRange'} supplies its default`;
  if (wasDefaulted(situation, container, resource)) return fromLimitRange;
  const limit = amountOf(resource, own(container.resources?.limits, resource));
  const equalsLimit = limit === requestOf(container, resource) && !resource.includes('/');
  if (!maker) return equalsLimit ? 'the request equals the limit, as it does when only a limit is written' : undefined;
  if (!written) return 'not in the template, so a webhook probably added it';
  if (own(written.resources?.requests, resource) !== undefined) return undefined;
  if (own(written.resources?.limits, resource) === undefined) {
    return limitRange ? fromLimitRange : `the template has no ${resource} request, so admission probably set it`;
  }
  return equalsLimit
    ? `the template sets a ${resource} limit and no request, so the limit becomes the request`
    : undefined;
}

function containerOrigins(situation: Situation, resource: string): string[] {
  const { spec } = situation.pod;
  const behaviour = behaviourOf(situation.snapshot.facts.serverVersion);
  const amount = (container: Container): string => describeAmount(resource, requestOf(container, resource));
  const largestFirst = (containers: readonly Container[]): Container[] =>
    sortBy(containers, (it) => -requestOf(it, resource)).filter((it) => requestOf(it, resource) > 0n);

  const inits = spec.initContainers ?? [];
  const sidecars = inits.filter((container) => behaviour.sidecars && isSidecar(container));
  const running = largestFirst([...spec.containers, ...sidecars]);
  const whileRunning = running.reduce((sum, container) => sum + requestOf(container, resource), 0n);
  const peak = podRequests({ containers: spec.containers, initContainers: inits }, behaviour).get(resource) ?? 0n;
  const init = peak > whileRunning ? peakInit(inits, sidecars, resource) : undefined;

  const parts = running.map((it) => `${sidecars.includes(it) ? 'sidecar ' : ''}${it.name} (${amount(it)})`);
  const sum = init
    ? [
        `Init container ${init.name} sets the request: it asks for ${amount(init)}${peak > requestOf(init, resource) ? ' on top of the sidecars before it' : ''}, and the containers that follow need only ${describeAmount(resource, whileRunning)}.`,
      ]
    : running.length > 1
      ? [`The request is the sum of ${listOf(parts, 4)}.`]
      : [];
  const sources = groupBy(init ? [init] : running, (container) => sourceOf(situation, container, resource));
  const traced = [...sources].flatMap(([source, containers]) => {
    const names = listOf(containers.map(({ name }) => name));
    return source ? `${containers.length > 1 ? 'Containers' : 'Container'} ${names}: ${source}.` : [];
  });
  return [...sum, ...traced];
}

/** The ordinary init container during which the pod needs most, counting the sidecars started before it. */
function peakInit(
  inits: readonly Container[],
  sidecars: readonly Container[],
  resource: string,
): Container | undefined {
  const needOf = (container: Container): bigint =>
    inits
      .slice(0, inits.indexOf(container))
      .filter((earlier) => sidecars.includes(earlier))
      .reduce((sum, sidecar) => sum + requestOf(sidecar, resource), requestOf(container, resource));
  return sortBy(
    inits.filter((container) => !sidecars.includes(container)),
    (container) => -needOf(container),
  )[0];
}

export function requestOrigins(situation: Situation, resource: string): string[] {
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
