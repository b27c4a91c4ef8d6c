// Spares a comparison of every node with every item: there can be a local volume, or a capacity report, for each node.
import { groupBy, own } from '../../model/collections.js';
import type { Labels, Requirement } from '../../model/kube/index.js';
import { HOSTNAME } from '../../model/well-known.js';

/** Every item that may select a node with these labels, in a few lists that each keep the items' order. */
export type LabelIndex<T> = (labels: Labels) => (readonly T[])[];

/** The requirement under which a term is filed: the one likely to fit the fewest nodes. */
function anchorOf(term: readonly Requirement[]): Requirement | undefined {
  const listing = term.filter(({ operator }) => operator === 'In');
  return listing.find(({ key }) => key === HOSTNAME) ?? listing[0];
}

/** `termsOf` gives an item's ORed terms, each a list of ANDed requirements. */
export function indexByLabels<T>(items: readonly T[], termsOf: (item: T) => (readonly Requirement[])[]): LabelIndex<T> {
  const anywhere: T[] = [];
  const filed: { key: string; value?: string; item: T }[] = [];
  for (const item of items) {
    const anchors = termsOf(item).map(anchorOf);
    if (!anchors.every((anchor) => anchor !== undefined)) anywhere.push(item);
    else for (const { key, values = [] } of anchors) for (const value of values) filed.push({ key, value, item });
  }
  const keys = [...groupBy(filed, ({ key }) => key)].map(([key, entries]) => {
    const byValue = [...groupBy(entries, ({ value }) => value)];
    return { key, lists: new Map(byValue.map(([value, same]) => [value, same.map(({ item }) => item)])) };
  });
  return (labels) => [anywhere, ...keys.map(({ key, lists }) => lists.get(own(labels, key)) ?? [])];
}
