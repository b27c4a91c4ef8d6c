import * as v from 'valibot';
import { Failure } from '../../model/failure.js';
import type { Schema } from '../../model/kube/values.js';

export type FieldPath = readonly (string | number)[];

export const spellPath = (path: FieldPath): string =>
  path.map((key, i) => (typeof key === 'number' ? `[${key}]` : i > 0 ? `.${key}` : key)).join('');

/** An object has a field that it cannot have. The path lets a file's reader find the line. */
export class InvalidField extends Failure {
  constructor(
    subject: string,
    readonly path: FieldPath,
    problem: string,
  ) {
    super(`${subject}: ${spellPath(path)} ${problem}`);
  }
}

export function validate<T>(schema: Schema<T>, value: unknown, subject: () => string): T {
  const result = v.safeParse(schema, value, { abortEarly: true });
  if (result.success) return result.output;
  const [{ path = [], message }] = result.issues;
  const keys = path.map(({ key }) => (typeof key === 'number' ? key : String(key)));
  throw new InvalidField(subject(), keys, message);
}
