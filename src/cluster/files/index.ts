import { isDefined, sortBy } from '../../model/collections.js';
import { Failure } from '../../model/failure.js';
import { directly, type Interruptibly } from '../../model/interruptibly.js';
import type { KubeObject } from '../../model/kinds.js';
import { listOf } from '../../model/prose.js';
import type { Read } from '../../model/reads.js';
import { Collection } from '../objects/index.js';
import type { Source } from '../source.js';
import { MAKE_A_DUMP } from './wrong-input.js';
import { inNamespace } from './api-defaults.js';
import { InferredFacts } from './inferred-facts.js';
import { objectsIn, readContents, type Contents } from './contents.js';
import { coverageOf } from './coverage.js';
import { DumpSource } from './dump-source.js';
import { listInputs, type Bytes, type Input } from './inputs.js';
import { completeHandWritten, type Admit } from './hand-written.js';

export { refuseToOverwrite, saveSnapshot } from './save.js';

async function readAll(inputs: readonly Input[], inferredFacts: InferredFacts): Promise<Contents[]> {
  const files: Contents[] = [];
  for (const input of inputs) files.push(await readContents(input, inferredFacts));
  for (const batch of files.flatMap(({ batches }) => batches))
    batch.objects = batch.objects.map((object) => inNamespace(object, 'default'));
  return files;
}

function distinct(objects: readonly KubeObject[]): KubeObject[] {
  const collection = new Collection();
  for (const object of objects) collection.add(object);
  return collection.objects();
}

function sourceOf(
  paths: readonly string[],
  files: readonly Contents[],
  inferredFacts: InferredFacts,
  admit: Admit,
): Source {
  const ordinary = files.filter(({ saved }) => !saved);
  const saved = sortBy(files.map((file) => file.saved).filter(isDefined), ({ now }) => now);
  const inferred = coverageOf(ordinary, inferredFacts.hasRealNode || saved.length > 0);
  const objects = distinct([
    ...files.filter((file) => file.saved).flatMap(objectsIn),
    ...completeHandWritten(ordinary.flatMap(objectsIn), admit, inferredFacts.serverVersion),
  ]);
  if (objects.length + saved.length + inferred.length === 0) {
    const names = listOf(paths.map((path) => (path === '-' ? 'standard input' : path)));
    throw new Failure(`found no pods, nodes or other objects that bear on scheduling in ${names}`, MAKE_A_DUMP);
  }
  const facts = saved.at(-1) ?? { now: inferredFacts.newestTime, serverVersion: inferredFacts.serverVersion };
  const reads = [...saved.flatMap((one) => one.reads), ...inferred.map((need): Read => ({ ...need, outcome: 'read' }))];
  const custom = files.flatMap((file) => [...(file.saved?.customResources ?? []), ...file.customResources]);
  return new DumpSource(objects, { ...facts, reads, ...(custom.length > 0 && { customResources: custom }) });
}

/** The cluster that these files, folders or `-` describe. `admit` completes the pods written by hand. */
export async function openDump(
  paths: readonly string[],
  stdin: Bytes,
  admit: Admit = (pod) => pod,
  { signal, interruptibly = directly }: { signal?: AbortSignal; interruptibly?: Interruptibly } = {},
): Promise<Source> {
  const inferredFacts = new InferredFacts();
  const files = await readAll(await listInputs(paths, stdin, signal), inferredFacts);
  return interruptibly(() => sourceOf(paths, files, inferredFacts, admit));
}
