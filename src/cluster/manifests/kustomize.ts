import { execFile } from 'node:child_process';
import { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { maskCredentials } from '../../model/credentials.js';
import { Failure } from '../../model/failure.js';
import { causeOf, type Input } from '../files/inputs.js';

const MAX_OUTPUT_SIZE = 256 * 1024 * 1024;

function failureOf(folder: string, error: unknown): Failure {
  const { code, stderr = '' } = error as { code?: number | string; stderr?: string };
  return typeof code === 'number'
    ? new Failure(
        `kubectl kustomize ${folder} failed`,
        maskCredentials(stderr)
          .replace(/^error: /m, '')
          .trim(),
      )
    : new Failure(`cannot run kubectl kustomize: ${causeOf(error)}`, '-k needs kubectl on the PATH.');
}

/** What `kubectl kustomize` makes of a folder. */
export async function kustomized(folder: string, signal?: AbortSignal): Promise<Input> {
  const run = promisify(execFile)('kubectl', ['kustomize', '--', folder], { maxBuffer: MAX_OUTPUT_SIZE, signal });
  const { stdout } = await run.catch((error: unknown) => {
    throw failureOf(folder, error);
  });
  const open = (): Readable => Readable.from([stdout]);
  return { name: `the output of kubectl kustomize ${folder}`, isFound: false, size: stdout.length, open };
}
