// Before filtering, a plugin may narrow the attempt to nodes that it can name.
import type { Requirement } from '../model/kube/index.js';
import type { FilterInput } from './predicate.js';

/** The values that every `In` requirement on a key allows. Undefined if there is no such requirement. */
export function commonValues(requirements: readonly Requirement[], key: string): string[] | undefined {
  const lists = requirements.flatMap((each) => (each.key === key && each.operator === 'In' ? [each.values ?? []] : []));
  return lists[0]?.filter((value) => lists.every((list) => list.includes(value)));
}

/** The name that fails the whole attempt, in releases that expect every named node to exist. */
export const fatalName = (names: readonly string[], { snapshot, behaviour }: FilterInput): string | undefined =>
  behaviour.missingNamedNodesIgnored || !snapshot.knows('Node')
    ? undefined
    : names.find((name) => !snapshot.node(name));
