import { readFileSync } from 'node:fs';
import path from 'node:path';
import { findHomeDir } from '@kubernetes/client-node/dist/config.js';
import { loadAll, YAMLException } from 'js-yaml';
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
export function readNamedFile(what: string, file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    const code = codeOf(error) ?? 'unknown error';
    throw new Failure(`Cannot read the ${what} ${file}: ${REASONS[code] ?? code}.`, 'Check the path and its access.');
  }
}

/** The contents of a setting that is given either as a file or as base64. */
export const readPem = (what: string, file?: string, data?: string): string | undefined =>
  data === undefined ? file && readNamedFile(what, file).toString() : Buffer.from(data, 'base64').toString();

export const kubeFolder = (env: NodeJS.ProcessEnv): string =>
  path.join((process.platform === 'win32' ? findHomeDir() : env.HOME) ?? '', '.kube');

export function readText(what: string, file: string): string {
  const bytes = readNamedFile(what, file);
  return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes);
}

/** The parser's own messages quote the text at fault, which may be a credential: only the place is passed on. */
export function yamlDocuments(text: string, invalid: (why: string) => Failure): unknown[] {
  try {
    return loadAll(text, null, { json: true });
  } catch (error) {
    const mark = error instanceof YAMLException ? (error.mark as YAMLException['mark'] | undefined) : undefined;
    throw invalid(`is not valid YAML${mark ? ` at line ${mark.line + 1}` : ''}`);
  }
}
