import { readFileSync } from 'node:fs';
import { Failure } from '../../model/failure.js';

const REASONS: Readonly<Record<string, string>> = {
  ENOENT: 'it does not exist',
  EACCES: 'permission is denied',
  EISDIR: 'it is a folder',
};

/** The code of a system, TLS or stream error, such as `ENOENT`. */
export const codeOf = (error: unknown): string | undefined =>
  typeof error === 'object' && error !== null && 'code' in error && typeof error.code === 'string'
    ? error.code
    : undefined;

/** Reads a file that a flag or the kubeconfig names. `what` is its part, such as "token file". */
export function readNamedFile(what: string, path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    const code = codeOf(error) ?? 'unknown error';
    throw new Failure(`Cannot read the ${what} ${path}: ${REASONS[code] ?? code}.`, 'Check the path and its access.');
  }
}

/** The contents of a setting that is given either as a file or as base64. */
export const readPem = (what: string, path?: string, data?: string): string | undefined =>
  data === undefined ? path && readNamedFile(what, path).toString() : Buffer.from(data, 'base64').toString();
