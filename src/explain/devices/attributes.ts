// What devices publish of themselves, beside what a selector asks of them.
import { oneLine } from '../../events/condense.js';
import { groupBy, unique } from '../../model/collections.js';
import type { DeviceSelector } from '../../model/kube/index.js';
import { nearNames } from '../../model/near-names.js';
import { listOf } from '../../model/prose.js';
import { splitName, type PublishedDevice } from '../../predicates/dynamic-resources/inventory.js';
import type { DeviceMatches } from '../../predicates/dynamic-resources/selectors.js';

const MOST_SHOWN = 5;

/** Its attributes and capacities, with values as they would be written in a selector. */
function propertiesOf({ device, driver }: PublishedDevice): { domain: string; id: string; value: string }[] {
  const attributes = Object.entries(device.attributes ?? {}).map(
    ([name, { string, int, bool, version }]) =>
      [name, { value: version ?? JSON.stringify(string ?? int ?? bool) }] as const,
  );
  return [...attributes, ...Object.entries(device.capacity ?? {})].map(([name, { value }]) => {
    const [domain, id] = splitName(name, driver);
    return { domain, id, value };
  });
}

export const expressionsOf = (selectors: readonly DeviceSelector[] | undefined): string[] =>
  (selectors ?? []).flatMap(({ cel }) => (cel ? oneLine(cel.expression) : []));

/** `model "a100" or "t4"`, for each attribute and capacity that the expressions mention. */
export function valuesMentioned(expressions: readonly string[], devices: readonly PublishedDevice[]): string[] {
  const words = new Set(expressions.join(' ').match(/\w+/g));
  const mentioned = devices.flatMap(propertiesOf).filter(({ id }) => words.has(id));
  return [...groupBy(mentioned, ({ id }) => id)].map(
    ([id, properties]) => `${id} ${listOf(unique(properties.map(({ value }) => value)).sort(), MOST_SHOWN, 'or')}`,
  );
}

/** What the devices have in place of an attribute that a selector looked for in vain. */
export function describeAlternatives(absent: string, devices: readonly PublishedDevice[]): string {
  const properties = devices.flatMap(propertiesOf);
  const domains = unique(properties.filter(({ id }) => id === absent).map(({ domain }) => domain));
  if (domains.length > 0) return `Devices that have ${absent} publish it under the domain ${listOf(domains)}.`;
  const ids = unique(properties.map(({ id }) => id)).sort();
  const near = nearNames(absent, ids);
  if (near.length > 0) return `The devices have ${listOf(valuesMentioned(near, devices))}.`;
  return ids.length > 0 ? `The devices have ${listOf(ids, 3 * MOST_SHOWN)}.` : 'The devices have no attributes.';
}

export const quoteSelectors = ({ selectors }: DeviceMatches['wish']): string[] =>
  expressionsOf(selectors).map((text) => `Selector: ${text}`);
