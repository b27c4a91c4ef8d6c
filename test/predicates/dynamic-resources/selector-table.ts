import { DRIVER } from '../../support/devices.js';

export const SAMPLE_DEVICE = {
  attributes: {
    model: { string: 'NVIDIA A100-SXM4' },
    cores: { int: 108 },
    healthy: { bool: true },
    firmware: { version: '1.10.2-rc.1+build5' },
    'bus.example.com/root': { string: 'pci0' },
  },
  capacity: { memory: { value: '40Gi' } },
};

const own = `device.attributes["${DRIVER}"]`;
const memory = `device.capacity["${DRIVER}"].memory`;

/** What each selector makes of the sample device. A cluster test holds the same table against the real scheduler. */
export const SELECTIONS = [
  [`device.driver == "${DRIVER}"`, true],
  [`${own}.model == "A100"`, false],
  [`${own}["model"].lowerAscii().contains("a100")`, true],
  [`${own}.model.matches("(?i)^nvidia a\\\\d+")`, true],
  [`${own}.cores > 100 && ${own}.healthy`, true],
  [`device.attributes["bus.example.com"].root == "pci0"`, true],
  [`has(${own}.root)`, false],
  [`has(device.attributes["other.example.com"].model)`, false],
  [`"other.example.com" in device.attributes`, false],
  [`"bus.example.com" in device.attributes && "model" in ${own}`, true],
  [`device.attributes.exists(domain, domain.startsWith("bus."))`, true],
  [`${memory}.compareTo(quantity("40960Mi")) == 0`, true],
  [`${memory} == quantity("42949672960")`, true],
  [`${memory}.isGreaterThan(quantity("43G"))`, false],
  [`${memory}.sub(quantity("1Gi")).add(1).isLessThan(quantity("40Gi"))`, true],
  [`${memory}.asInteger() == 42949672960 && ${memory}.asApproximateFloat() > 4e10`, true],
  [`${own}.firmware.isGreaterThan(semver("1.9.0"))`, true],
  [`${own}.firmware.isLessThan(semver("1.10.2"))`, true],
  [`${own}.firmware == semver("1.10.2-rc.1")`, true],
  [`${own}.firmware.major() == 1 && ${own}.firmware.minor() == 10 && ${own}.firmware.patch() == 2`, true],
  [`cel.bind(a, ${own}, a.healthy && a.cores == 108)`, true],
  [`cel.bind(n, ${own}.cores, cel.bind(n, n + 1, n == 109))`, true],
  [`cel.bind(absent, ${own}.colour, ${own}.healthy || absent == "red")`, true],
  [`${own}.colour == "red" || ${own}.healthy`, true],
  [`${own}.?cores.orValue(0) == 108 && ${own}.?colour.orValue("red") == "red"`, true],
  [`${own}[?"colour"].hasValue()`, false],
  [`${own}.?cores.value() == 108 && optional.of(1).hasValue() && !optional.none().hasValue()`, true],
  [`${own}.?colour.or(${own}.?model).orValue("").startsWith("NVIDIA")`, true],
  [`${own}.?cores.orValue(${own}.colour) == 108`, true],
  [`${own}.?firmware.orValue(semver("0.0.0")).isGreaterThan(semver("1.9.0"))`, true],
  [`${own}.?cores.optMap(n, n + 1).orValue(0) == 109`, true],
  [`${own}.?cores.optFlatMap(n, ${own}.?colour).hasValue()`, false],
  [`device.attributes[?"${DRIVER}"].cores.orValue(0) == 108`, true],
  [`device.capacity[?"other.example.com"].?memory.hasValue()`, false],
  [`device.attributes[?"other.example.com"].hasValue()`, true],
  [`has(device.attributes[?"${DRIVER}"].colour)`, false],
  [`size("a.?b[?") == 6 && ${own}[?["model"][0]].hasValue()`, true],
  [`${own}.colour == "red"`, { absentAttribute: 'colour' }],
  [`device.attributes["other.example.com"].model == "x"`, { absentAttribute: 'model' }],
];
