import { expect, test } from '@jest/globals';
import { loadDeviceSelectors, select } from '../../../src/predicates/dynamic-resources/selectors.js';
import { DRIVER, gpus, selectorsOf } from '../../support/devices.js';
import { SAMPLE_DEVICE, SELECTIONS } from './selector-table.js';

const selection = (...expressions) => select(selectorsOf(...expressions), { driver: DRIVER, device: SAMPLE_DEVICE });

test('a selector is unknown until the library is loaded', async () => {
  expect(selection('true')).toBe('unknown');
  await loadDeviceSelectors();
  expect(selection('true')).toBe(true);
});

test.each(SELECTIONS)('%s gives %j', async (expression, expected) => {
  await loadDeviceSelectors();
  expect(selection(expression)).toEqual(expected);
});

test.each([
  ['an optional element of a list', 'size([?optional.none()]) == 0'],
  ['a function that the library lacks', 'sets.contains([1], [1])'],
  ['such a function beside an absent attribute', `device.attributes["${DRIVER}"].colour == "x" || isURL("a")`],
  ['a result that is no boolean', 'device.driver'],
  ['a quantity that is none', 'quantity("lots") == quantity("1")'],
  ['a version with a prefix', 'semver("v1.0.0").major() == 1'],
  ['broken syntax', 'device.'],
])('%s is unknown', async (_, expression) => {
  await loadDeviceSelectors();
  expect(selection(expression)).toBe('unknown');
});

test.each([
  `device.attributes["${DRIVER}"].model == "a"`,
  `device.attributes["${DRIVER}"]["mo" + "del"] == "a"`,
  `device.attributes["${DRIVER}"].exists(name, device.attributes["${DRIVER}"][name] == "a")`,
  `device.attributes["${DRIVER}"].?model.orValue("") == "a"`,
  `device.attributes[?"${DRIVER}"].model.orValue("") == "a"`,
  `cel.bind(d, device, d.attributes["${DRIVER}"].model == "a")`,
])('%s tells two devices apart', async (expression) => {
  await loadDeviceSelectors();
  const devices = gpus({ model: 'a' }, { model: 'b' });
  expect(devices.map((device) => select(selectorsOf(expression), { driver: DRIVER, device }))).toEqual([true, false]);
});

test('the first selector that does not pass decides', async () => {
  await loadDeviceSelectors();
  expect(selection('true', 'false', 'device.')).toBe(false);
});
