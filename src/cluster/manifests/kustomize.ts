import { Readable } from 'node:stream';
import spawn from 'cross-spawn';
import { Failure } from '../../model/failure.js';
import { causeOf, type Input } from '../files/inputs.js';

const MAX_OUTPUT_SIZE = 256 * 1024 * 1024;

/** What `kubectl kustomize` makes of a folder. */
export function kustomized(folder: string): Input {
  const { error, status, stdout, stderr } = spawn.sync('kubectl', ['kustomize', '--', folder], {
    stdio: ['ignore', 'pipe', 'pipe'],
    maxBuffer: MAX_OUTPUT_SIZE,
  });
  if (error) throw new Failure(`cannot run kubectl kustomize: ${causeOf(error)}`, '-k needs kubectl on the PATH.');
  if (status !== 0)
    throw new Failure(
      `kubectl kustomize ${folder} failed`,
      stderr
        .toString()
        .replace(/^error: /m, '')
        .trim(),
    );
  const open = (): Readable => Readable.from([stdout]);
  return { name: `the output of kubectl kustomize ${folder}`, isFound: false, size: stdout.length, open };
}
