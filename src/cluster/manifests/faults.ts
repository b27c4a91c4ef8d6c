// Why the API server would refuse a field, and what names, labels and selectors may hold, which OpenAPI does not say.
import { maskCredentials } from '../../model/credentials.js';
import type { Labels, Requirement } from '../../model/kube/index.js';
import type { FieldPath } from '../../model/kube/values.js';

/** Why the API server would refuse an object. */
export interface Fault {
  path: FieldPath;
  /** Reads on from the field's name. */
  problem: string;
}

export const fieldAt = (value: unknown, path: FieldPath): unknown =>
  path.reduce((parent, key) => (parent as Record<string | number, unknown> | null | undefined)?.[key], value);

export const fault = (applies: unknown, path: FieldPath, problem: string): Fault[] =>
  applies ? [{ path, problem }] : [];

export const under = (path: FieldPath, faults: readonly Fault[]): Fault[] =>
  faults.map((one) => ({ ...one, path: [...path, ...one.path] }));

export const quoted = (value: unknown): string => maskCredentials(JSON.stringify(value)).slice(0, 80);

const LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
const SUBDOMAIN = `${LABEL}(\\.${LABEL})*`;
const VALUE = '[A-Za-z0-9]([-\\w.]{0,61}[A-Za-z0-9])?';
const ENDS = 'and start and end with a letter or digit';

const SYNTAXES = {
  dnsLabel: [new RegExp(`^(?=.{1,63}$)${LABEL}$`), `have at most 63 lower-case letters, digits and dashes, ${ENDS}`],
  subdomain: [
    new RegExp(`^(?=.{1,253}$)${SUBDOMAIN}$`),
    `have at most 253 lower-case letters, digits, dashes and dots, ${ENDS}`,
  ],
  labelValue: [new RegExp(`^${VALUE}$`), `have at most 63 letters, digits, dashes, underscores and dots, ${ENDS}`],
  labelKey: [new RegExp(`^((?=[^/]{1,253}/)${SUBDOMAIN}/)?${VALUE}$`), 'be a key such as app or example.com/tier'],
  dataKey: [/^[-\w.]{1,253}$/, 'have only letters, digits, dashes, underscores and dots'],
  portName: [
    /^(?=.{1,15}$)(?=.*[a-z])[a-z0-9]+(-[a-z0-9]+)*$/,
    'have at most 15 lower-case letters, digits and dashes, with a letter among them',
  ],
} as const;

/** An empty value passes: `required` is for that. */
export function syntaxFaults(as: keyof typeof SYNTAXES, value: string | undefined, ...path: FieldPath): Fault[] {
  const [pattern, rule] = SYNTAXES[as];
  return fault(value && !pattern.test(value), path, `must ${rule}, but is ${quoted(value ?? '')}`);
}

export const required = (value: { length: number } | undefined, ...path: FieldPath): Fault[] =>
  fault(!value?.length, path, value ? 'must not be empty' : 'is missing');

export const labelFaults = (labels: Labels | undefined, ...path: FieldPath): Fault[] =>
  Object.entries(labels ?? {}).flatMap(([key, value]) => [
    ...syntaxFaults('labelKey', key || ' ', ...path, key),
    ...syntaxFaults('labelValue', value, ...path, key),
  ]);

export function requirementFaults({ key, operator, values = [] }: Requirement, operators: readonly string[]): Fault[] {
  const isBare = operator === 'Exists' || operator === 'DoesNotExist';
  if (!operators.includes(operator))
    return fault(true, ['operator'], `must be one of ${operators.join(', ')}, but is ${quoted(operator)}`);
  return [
    ...required(key, 'key'),
    ...syntaxFaults('labelKey', key, 'key'),
    ...fault(isBare && values.length > 0, ['values'], `must be empty with ${operator}`),
    ...fault(!isBare && values.length === 0, ['values'], `must not be empty with ${operator}`),
    ...fault(['Gt', 'Lt'].includes(operator) && values.length > 1, ['values'], `must be one value with ${operator}`),
  ];
}

export const between = (low: number, high: number, value: number | undefined, ...path: FieldPath): Fault[] =>
  fault(
    value !== undefined && (value < low || value > high),
    path,
    `must be from ${low} to ${high}, but is ${value ?? 0}`,
  );

export const notNegative = (object: object, ...keys: string[]): Fault[] =>
  Object.entries(object).flatMap(([key, value]) =>
    fault(keys.includes(key) && Number.parseFloat(String(value)) < 0, [key], 'must not be negative'),
  );
