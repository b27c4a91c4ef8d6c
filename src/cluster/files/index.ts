import { isDefined, sortBy, unique } from '../../model/collections.js';
import { directly, Failure, type Interruptibly } from '../../model/failure.js';
import { AUTOSCALER_STATUS, type KubeObject } from '../../model/kinds.js';
import { listOf } from '../../model/prose.js';
import { covers, succeeded, type Need, type Read } from '../../model/reads.js';
import { Snapshot, type SnapshotFacts } from '../../model/snapshot.js';
import { Collection } from '../objects/collection.js';
import { readPastes } from '../pasted/index.js';
import type { Source } from '../source.js';
import { unpacked } from './archives.js';
import { InferredFacts, objectsIn, readContents, type Contents } from './contents.js';
import { coverageOf } from './coverage.js';
import { completeHandWritten, inNamespace, type Admit } from './hand-written.js';
import { isReadInFolder, listInputs, type Bytes, type Input } from './inputs.js';
import { MAKE_A_DUMP } from './mistakes.js';

export { refuseToOverwrite, saveSnapshot } from './save.js';

/** Everything is at hand from the start; a read only records what the dump cannot tell. */
class DumpSource implements Source {
  private current: Snapshot;

  constructor(
    private readonly objects: readonly KubeObject[],
    facts: SnapshotFacts,
  ) {
    this.current = Snapshot.of(objects, facts);
  }

  read(needs: readonly Need[]): Promise<void> {
    const { facts } = this.current;
    const reads = [...facts.reads];
    for (const need of needs)
      if (!this.isAnswered(need) && !reads.some((read) => covers(read, need))) reads.push(this.missing(need));
    if (reads.length > facts.reads.length) this.current = Snapshot.of(this.objects, { ...facts, reads });
    return Promise.resolve();
  }

  snapshot(): Snapshot {
    return this.current;
  }

  private isAnswered({ kind, namespace, name }: Need): boolean {
    const { current } = this;
    return current.knows(kind, namespace, name) || (name !== undefined && !!current.get(kind, name, namespace));
  }

  private missing(need: Need): Read {
    const namespaces = this.current.facts.reads.flatMap((read) =>
      read.kind === need.kind && succeeded(read) && !read.name && !read.labelSelector ? (read.namespace ?? []) : [],
    );
    if (namespaces.length > 0)
      return {
        ...need,
        outcome: 'notInDump',
        detail: `the dump has only those in ${listOf(unique(namespaces))}`,
      };
    const hasSome = need.name === undefined && this.current.list(need.kind, need.namespace).length > 0;
    return { ...need, outcome: 'notInDump', ...(hasSome && { detail: 'the dump has only some of them' }) };
  }
}

async function readAll(inputs: readonly Input[], inferredFacts: InferredFacts): Promise<Contents[]> {
  const files: Contents[] = [];
  for (const input of inputs)
    for await (const file of unpacked(input)) files.push(await readContents(file, inferredFacts));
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
  const whole = distinct([
    ...files.filter((file) => file.saved).flatMap(objectsIn),
    ...completeHandWritten(ordinary.flatMap(objectsIn), admit, inferredFacts.serverVersion),
  ]);
  const pastes = files.flatMap(({ paste, input }) => (paste ? { ...paste, name: input.name } : []));
  const pasted = pastes.length > 0 ? readPastes(pastes, whole, inferredFacts) : undefined;
  const objects = pasted ? distinct([...whole, ...pasted.objects]) : whole;
  const inferred = [...coverageOf(ordinary, inferredFacts.hasRealNode || saved.length > 0), ...(pasted?.covered ?? [])];
  if (objects.length + saved.length + inferred.length === 0) {
    const names = listOf(paths.map((path) => (path === '-' ? 'standard input' : path)));
    throw new Failure(`found no pods, nodes or other objects that bear on scheduling in ${names}`, MAKE_A_DUMP);
  }
  // An older release kept no ConfigMap but the autoscaler's, even where it recorded a list of them all.
  const hasOthers = objects.some(
    ({ kind, metadata }) => kind === 'ConfigMap' && metadata.name !== AUTOSCALER_STATUS.name,
  );
  const hasOnlyStatus = !hasOthers && objects.some(({ kind }) => kind === 'ConfigMap');
  const isMeant = ({ kind, name }: Read): boolean => kind !== 'ConfigMap' || name !== undefined || !hasOnlyStatus;
  const facts = saved.at(-1) ?? { now: inferredFacts.newestTime, serverVersion: inferredFacts.serverVersion };
  const reads = [
    ...saved.flatMap((one) => one.reads).filter(isMeant),
    ...inferred.map((need): Read => ({ ...need, outcome: 'read' })),
  ];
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
  const files = await readAll(await listInputs(paths, stdin, signal, isReadInFolder), inferredFacts);
  return interruptibly(() => sourceOf(paths, files, inferredFacts, admit));
}
