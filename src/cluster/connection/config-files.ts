// Reads the files that flags and the kubeconfig name. They hold credentials, so no error quotes them.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { findHomeDir } from '@kubernetes/client-node/dist/config.js';
import { decodeBuffer } from 'encoding-sniffer';
import { loadAll, YAMLException } from 'js-yaml';
import * as v from 'valibot';
import { own } from '../../model/collections.js';
import { Failure } from '../../model/failure.js';
import { textAt } from '../../model/kube/values.js';

const REASONS = { ENOENT: 'it does not exist', EACCES: 'permission is denied', EISDIR: 'it is a folder' };

/** The code of a system, TLS or stream error, such as `ENOENT`. */
export const codeOf = (error: unknown): string | undefined => textAt(error, 'code') || undefined;

/** Reads a file that a flag or the kubeconfig names. `what` is its part, such as "token file". */
export function readNamedFile(what: string, file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    const code = codeOf(error) ?? 'unknown error';
    throw new Failure(
      `Cannot read the ${what} ${file}: ${own(REASONS, code) ?? code}.`,
      'Check the path and its access.',
    );
  }
}

/** The contents of a setting that is given either as a file or as base64. */
export const readPem = (what: string, file?: string, data?: string): string | undefined =>
  data === undefined ? file && readNamedFile(what, file).toString() : Buffer.from(data, 'base64').toString();

export const base64 = (text?: string): string | undefined => text && Buffer.from(text).toString('base64');

export const kubeFolder = (env: NodeJS.ProcessEnv): string =>
  path.join((process.platform === 'win32' ? findHomeDir() : env.HOME) ?? '', '.kube');

/** UTF-8, unless a byte-order mark says otherwise. */
export const readText = (what: string, file: string): string =>
  decodeBuffer(readNamedFile(what, file), { transportLayerEncodingLabel: 'utf-8' });

/** The parser's own messages quote the text at fault, which may be a credential: only the place is passed on. */
export function yamlDocuments(text: string, invalid: (why: string) => Failure): unknown[] {
  try {
    return loadAll(text, null, { json: true });
  } catch (error) {
    const mark = error instanceof YAMLException ? (error.mark as YAMLException['mark'] | undefined) : undefined;
    throw invalid(`is not valid YAML${mark ? ` at line ${mark.line + 1}` : ''}`);
  }
}

/** The fault of a file that is named by its part and its path. */
export const faultOf = (what: string, file: string) => (why: string) =>
  new Failure(`The ${what} ${file} ${why}.`, 'Mend the file.');

export function parsed<T>(schema: v.GenericSchema<unknown, T>, value: unknown, invalid: (why: string) => Failure): T {
  const result = v.safeParse(schema, value);
  if (result.success) return result.output;
  throw invalid(`has the wrong type of value at ${v.getDotPath(result.issues[0]) ?? 'its top'}`);
}
