import { maskCredentials } from '../../model/credentials.js';
import type { FieldPath } from '../objects/validate.js';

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
