import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { unique } from '../../model/collections.js';
import { Failure } from '../../model/failure.js';

export type Bytes = AsyncIterable<Buffer | string>;

/** A file, or standard input. */
export interface Input {
  name: string;
  /** Found in a folder, where files of other sorts are to be expected. */
  isFound: boolean;
  size: number;
  open(): Bytes;
}

const OBJECT_FILE = /\.(json|jsonl|ndjson|ya?ml)(\.gz)?$/i;

/** The system's own words, such as "no such file or directory", without the call and the path. */
export function causeOf(error: unknown): string {
  const { errno = 0, syscall, message } = error as NodeJS.ErrnoException;
  return (syscall && getSystemErrorMap().get(errno)?.[1]) ?? message;
}

/** Links to folders are not followed, so there are no cycles. */
async function filesUnder(folder: string): Promise<string[]> {
  const paths: string[] = [];
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (entry.name.startsWith('.')) continue;
    if (entry.isDirectory()) paths.push(...(await filesUnder(join(folder, entry.name))));
    else if (OBJECT_FILE.test(entry.name)) paths.push(join(folder, entry.name));
  }
  return paths.sort();
}

async function inputsAt(path: string, isFound = false): Promise<Input[]> {
  const stats = await stat(path);
  if (!stats.isDirectory()) return [{ name: path, isFound, size: stats.size, open: () => createReadStream(path) }];
  if (isFound) return [];
  const found = await Promise.all((await filesUnder(path)).map((file) => inputsAt(file, true)));
  return found.flat();
}

async function* untilAborted(bytes: Bytes, signal: AbortSignal | undefined): Bytes {
  for await (const chunk of bytes) {
    signal?.throwIfAborted();
    yield chunk;
  }
}

/** `-` is standard input; a folder stands for the JSON and YAML files under it. */
export async function listInputs(paths: readonly string[], stdin: Bytes, signal?: AbortSignal): Promise<Input[]> {
  const inputs: Input[][] = [];
  for (const path of unique(paths)) {
    try {
      const stream: Input = { name: 'standard input', isFound: false, size: 0, open: () => stdin };
      inputs.push(path === '-' ? [stream] : await inputsAt(path));
    } catch (error) {
      const at = (error as NodeJS.ErrnoException).path ?? path;
      throw new Failure(`cannot read ${at}: ${causeOf(error)}`, undefined, { cause: error });
    }
  }
  return inputs.flat().map((input) => ({ ...input, open: () => untilAborted(input.open(), signal) }));
}
