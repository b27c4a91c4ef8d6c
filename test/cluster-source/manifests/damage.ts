import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { loadAll } from 'js-yaml';

export const SOUND_TEXT = readFileSync(new URL('fixtures/sound.yaml', import.meta.url), 'utf8');
export const SOUND = loadAll(SOUND_TEXT);

const isNested = (value) => typeof value === 'object' && value !== null;

/** Every field and item, with the mapping or list that holds it and the one above that. */
const slotsIn = (holder, above?, path = '') =>
  Object.entries(holder).flatMap(([key, value]) => [
    { holder, above, key, value, path: `${path}.${key}` },
    ...(isNested(value) ? slotsIn(value, Array.isArray(holder) ? above : holder, `${path}.${key}`) : []),
  ]);

const remove = ({ holder, key }) => (Array.isArray(holder) ? holder.splice(key, 1) : delete holder[key]);
const become = (change) => (slot) => (slot.holder[slot.key] = change(slot.value));
const rename = (change) => (slot) => {
  remove(slot);
  slot.holder[change(slot.key)] = slot.value;
};
const moveTo = (homeOf) => (slot) => {
  const home = homeOf(slot);
  if (home && remove(slot)) home[slot.key] = slot.value;
};

const DAMAGES = {
  'left out': remove,
  'cut short': rename((key) => key.slice(0, -1)),
  'in another case': rename((key) => (key === key.toLowerCase() ? key.toUpperCase() : key.toLowerCase())),
  outdented: moveTo(({ above }) => above),
  indented: moveTo(({ holder, value }) => Object.values(holder).find((one) => one !== value && isNested(one))),
  emptied: become((value) => (Array.isArray(value) ? [] : isNested(value) ? {} : '')),
  null: become(() => null),
  'made a list': become((value) => (Array.isArray(value) ? value[0] : [value])),
  'made text': become((value) => (isNested(value) ? 'none' : `${value} `)),
  'made a number': become((value) => (typeof value === 'number' ? value + 0.5 : 1)),
  'made true': become(() => true),
  'made negative': become((value) => (typeof value === 'string' ? `-${value}` : -1)),
  capitalised: become((value) => (typeof value === 'string' ? value.toUpperCase() : 2 ** 31)),
};

/** Copies of the sound objects, each with one typo. Larger objects get more. */
export function damagedManifests(seed, count) {
  const targets = SOUND.flatMap((object) => slotsIn(object).map((_, at) => ({ object, at })));
  const choice = fc.noBias(fc.tuple(fc.constantFrom(...targets), fc.constantFrom(...Object.keys(DAMAGES))));
  return fc.sample(choice, { seed, numRuns: count }).map(([{ object: original, at }, damage]) => {
    const object = structuredClone(original);
    const slot = slotsIn(object)[at];
    DAMAGES[damage](slot);
    return { title: `${original.kind}${slot.path} ${damage}`, original, object: JSON.parse(JSON.stringify(object)) };
  });
}
