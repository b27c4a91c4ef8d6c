// Kubernetes' quantity and semver types. The library has no opaque values, so each is a map with one reserved key.
import { celFunc, celMethod, CelScalar, mapType, type CelFunc, type CelInput, type CelMap } from '@bufbuild/cel';
import SemVer from 'semver/classes/semver.js';
import { compare } from '../../../model/collections.js';
import { parseQuantity } from '../../../model/quantity.js';

const { BOOL, DOUBLE, DYN, INT, STRING } = CelScalar;
const OPAQUE = mapType(DYN, DYN);
const QUANTITY = '@thousandths';
const VERSION = '@version';

const ofThousandths = (thousandths: bigint): Map<string, CelInput> => new Map([[QUANTITY, thousandths]]);

export function quantityValue(text: string): Map<string, CelInput> {
  const thousandths = parseQuantity(text);
  if (thousandths === undefined) throw new Error(`not a quantity: ${text}`);
  return ofThousandths(thousandths);
}

/** Build metadata is dropped, as it plays no part in a comparison. */
export function versionValue(text: string): Map<string, CelInput> {
  if (!/^\d\S*$/.test(text)) throw new Error(`not a version: ${text}`);
  return new Map([[VERSION, new SemVer(text).version]]);
}

function thousandthsOf(value: CelMap): bigint {
  const thousandths = value.get(QUANTITY);
  if (typeof thousandths !== 'bigint') throw new Error('not a quantity');
  return thousandths;
}

function versionOf(value: CelMap): SemVer {
  const version = value.get(VERSION);
  if (typeof version !== 'string') throw new Error('not a version');
  return new SemVer(version);
}

const order = (a: CelMap, b: CelMap): number =>
  a.has(VERSION) ? versionOf(a).compare(versionOf(b)) : compare(thousandthsOf(a), thousandthsOf(b));

/** A method that takes nothing but its target. */
const property = (name: string, result: typeof INT | typeof DOUBLE, read: (value: CelMap) => bigint | number) =>
  celMethod(name, OPAQUE, [], result, function () {
    return read(this);
  });

const comparison = (name: string, expected: number): CelFunc =>
  celMethod(name, OPAQUE, [OPAQUE], BOOL, function (other) {
    return order(this, other) === expected;
  });

const arithmetic = (name: string, sign: bigint): CelFunc =>
  celMethod(name, OPAQUE, [DYN], OPAQUE, function (other) {
    const operand = typeof other === 'bigint' ? other * 1000n : thousandthsOf(other as CelMap);
    return ofThousandths(thousandthsOf(this) + sign * operand);
  });

function wholeUnits(value: CelMap): bigint {
  if (thousandthsOf(value) % 1000n !== 0n) throw new Error('not a whole number');
  return thousandthsOf(value) / 1000n;
}

export const KUBERNETES_FUNCTIONS: readonly CelFunc[] = [
  celFunc('quantity', [STRING], OPAQUE, quantityValue),
  celFunc('semver', [STRING], OPAQUE, versionValue),
  celMethod('compareTo', OPAQUE, [OPAQUE], INT, function (other) {
    return BigInt(order(this, other));
  }),
  comparison('isGreaterThan', 1),
  comparison('isLessThan', -1),
  arithmetic('add', 1n),
  arithmetic('sub', -1n),
  property('asInteger', INT, wholeUnits),
  property('asApproximateFloat', DOUBLE, (value) => Number(thousandthsOf(value)) / 1000),
  ...(['major', 'minor', 'patch'] as const).map((part) =>
    property(part, INT, (value) => BigInt(versionOf(value)[part])),
  ),
];
