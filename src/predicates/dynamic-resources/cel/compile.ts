import { celEnv, celMap, isCelError, parse, plan, type CelInput } from '@bufbuild/cel';
import { strings } from '@bufbuild/cel/ext';
import { groupBy, memoizeByValue } from '../../../model/collections.js';
import type { Device } from '../../../model/kube/index.js';
import { entryOf, splitName, type PublishedDevice } from '../inventory.js';
import { expandOptionals, OPTIONAL_FUNCTIONS, spellOptionals } from './optionals.js';
import { callsIn, expandBindings, pathsRead } from './syntax.js';
import { KUBERNETES_FUNCTIONS, quantityValue, versionValue } from './values.js';

/** Reading an attribute that a device lacks is an error in the scheduler too. Any other error may be ours alone. */
export type Selection = boolean | { absentAttribute: string } | 'unknown';
export type Program = (device: PublishedDevice) => Selection;

const ENVIRONMENT = celEnv({ funcs: [...strings, ...KUBERNETES_FUNCTIONS, ...OPTIONAL_FUNCTIONS] });

/** Operators that the library evaluates itself, and does not list among its functions. */
const BUILT_IN = new Set(['_[_]', '_&&_', '_||_', '_?_:_', '@not_strictly_false']);

/** A domain in which a device has nothing reads as empty. */
class Domains extends Map<string, CelInput> {
  override get(domain: string): CelInput {
    return super.get(domain) ?? new Map();
  }
}

function byDomain<T>(
  entries: Readonly<Record<string, T>> | undefined,
  driver: string,
  valueOf: (entry: T) => CelInput,
): CelInput {
  const named = Object.entries(entries ?? {}).map(([name, entry]) => [...splitName(name, driver), entry] as const);
  const domains = new Domains();
  for (const [domain, members] of groupBy(named, ([domain]) => domain)) {
    domains.set(domain, new Map(members.map(([, id, entry]) => [id, valueOf(entry)])));
  }
  // The library answers `in` by reading the key, which would find every domain.
  return Object.assign(celMap(domains), { has: (domain: unknown) => domains.has(String(domain)) });
}

function attributeValue({ string, int, bool, version }: NonNullable<Device['attributes']>[string]): CelInput {
  if (int !== undefined) return BigInt(int);
  if (version !== undefined) return versionValue(version);
  const value = string ?? bool;
  if (value === undefined) throw new Error('an attribute of an unknown type');
  return value;
}

const variablesOf = ({ driver, device }: PublishedDevice) => ({
  device: new Map<string, CelInput>([
    ['driver', driver],
    ['attributes', byDomain(device.attributes, driver, attributeValue)],
    ['capacity', byDomain(device.capacity, driver, ({ value }) => quantityValue(value))],
    ['allowMultipleAllocations', device.allowMultipleAllocations ?? false],
  ]),
});

/** What a device has at a path: one attribute or capacity if the path leads that far, else all of the device. */
function partAt([section, domain, id]: readonly string[], { driver, device }: PublishedDevice): unknown {
  if (section === 'driver') return undefined;
  if (domain === undefined || id === undefined) return device;
  return entryOf<unknown>(section === 'capacity' ? device.capacity : device.attributes, `${domain}/${id}`, driver);
}

/** Syntax that the library lacks and values that it cannot represent are unknown. */
function orUnknown<T>(attempt: () => T): T | 'unknown' {
  try {
    return attempt();
  } catch {
    return 'unknown';
  }
}

function programOf(expression: string): Program {
  const { expr } = parse(spellOptionals(expression));
  expandOptionals(expr);
  expandBindings(expr);
  const paths = pathsRead(expr);
  const isFullyKnown = callsIn(expr).every((name) => BUILT_IN.has(name) || ENVIRONMENT.funcs.find(name));
  const evaluate = plan(ENVIRONMENT, expr);
  const run: Program = (device) => {
    const result = evaluate(variablesOf(device));
    if (typeof result === 'boolean') return result;
    const absentAttribute = isCelError(result) ? /^field not found: (.*)/.exec(result.message)?.[1] : undefined;
    return isFullyKnown && absentAttribute !== undefined ? { absentAttribute } : 'unknown';
  };
  // A cluster has thousands of devices, but few that differ in what one selector reads.
  return memoizeByValue(
    (device) => orUnknown(() => run(device)),
    (device) => device.driver + JSON.stringify(paths.map((path) => partAt(path, device))),
  );
}

export function compile(expression: string): Program {
  const program = orUnknown(() => programOf(expression));
  return program === 'unknown' ? () => program : program;
}
