// Webhooks cannot be run, but a live pod shows what they did: it differs from what its template alone would give.
import type { Container, PodSpec, ResourceList } from '../model/kube/index.js';
import { milli } from '../model/quantity.js';

/** JSON that is the same for equal values, whatever the order of their keys. */
export const fingerprint = (value: unknown): string =>
  JSON.stringify([value], (_, inner: unknown) =>
    typeof inner === 'object' && inner !== null && !Array.isArray(inner)
      ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)))
      : inner,
  );

const same = (a: unknown, b: unknown): boolean => fingerprint(a) === fingerprint(b);

export const amountsIn = (list: ResourceList = {}): Record<string, string> =>
  Object.fromEntries(Object.entries(list).map(([resource, quantity]) => [resource, String(milli(quantity))]));

const sameResources = ({ resources: a }: Container, { resources: b }: Container): boolean =>
  same(amountsIn(a?.requests), amountsIn(b?.requests)) && same(amountsIn(a?.limits), amountsIn(b?.limits));

/** A value as the live pod has it, as its template explains it, and as the edited template would give it. */
interface FieldValues<T> {
  live: T;
  expected: T;
  next: T;
}

const UNPREDICTABLE = Symbol('unpredictable');

function mergeContainers({ live = [], expected = [], next = [] }: FieldValues<readonly Container[] | undefined>) {
  const named = (list: readonly Container[], name: string) => list.find((container) => container.name === name);
  const merged = live.filter(({ name }) => !named(expected, name) && !named(next, name));
  for (const container of next) {
    const [was, is] = [named(expected, container.name), named(live, container.name)];
    if (!was || !is || sameResources(was, is)) merged.push(container);
    else if (sameResources(was, container)) merged.push({ ...container, resources: is.resources });
    else return UNPREDICTABLE;
  }
  // Init containers run in order, which decides the pod's request.
  const position = ({ name }: Container): number => live.findIndex((container) => container.name === name);
  return merged.every((container) => position(container) >= 0)
    ? merged.sort((a, b) => position(a) - position(b))
    : merged;
}

function withAdded<T>(
  { live = [], expected = [], next = [] }: FieldValues<readonly T[] | undefined>,
  keyOf: (item: T) => string,
): T[] {
  const explained = new Set([...expected, ...next].map(keyOf));
  return [...next, ...live.filter((item) => !explained.has(keyOf(item)))];
}

function mergeField(field: keyof PodSpec, specs: FieldValues<PodSpec>): unknown {
  const pick = <F extends keyof PodSpec>(name: F): FieldValues<PodSpec[F]> => ({
    live: specs.live[name],
    expected: specs.expected[name],
    next: specs.next[name],
  });
  const { live, expected, next } = pick(field);
  if (same(expected, next)) return live;
  switch (field) {
    case 'containers':
    case 'initContainers':
      return mergeContainers(pick(field));
    case 'tolerations':
      return withAdded(pick(field), fingerprint);
    case 'volumes':
    case 'schedulingGates':
      return withAdded<{ name: string }>(pick(field), ({ name }) => name);
    case 'nodeSelector': {
      const added = Object.entries(specs.live.nodeSelector ?? {}).filter(
        ([key, value]) => specs.expected.nodeSelector?.[key] !== value,
      );
      return { ...specs.next.nodeSelector, ...Object.fromEntries(added) };
    }
    case 'affinity':
    case 'topologySpreadConstraints':
    case 'resources':
    case 'schedulerName':
      return live === undefined || same(live, expected) ? next : UNPREDICTABLE;
    default:
      return next;
  }
}

/** The next spec with what webhooks did to the live one. Undefined if they changed a field that the edit changes too. */
export function withWebhookChanges(specs: FieldValues<PodSpec>): PodSpec | undefined {
  const fields = Object.keys({ ...specs.live, ...specs.expected, ...specs.next }) as (keyof PodSpec)[];
  const merged = fields.map((field) => [field, mergeField(field, specs)] as const);
  return merged.some(([, value]) => value === UNPREDICTABLE)
    ? undefined
    : { ...specs.next, ...Object.fromEntries(merged) };
}
