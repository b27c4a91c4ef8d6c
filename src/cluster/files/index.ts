import { isDefined, sortBy, unique } from '../../model/collections.js';
import { directly, Failure } from '../../model/failure.js';
import { AUTOSCALER_STATUS, type KubeObject } from '../../model/kinds.js';
import { listOf } from '../../model/prose.js';
import { covers, Snapshot, succeeded, type Need, type Read } from '../../model/snapshot.js';
import { Collection } from '../objects/collection.js';
import { readPastes } from '../pasted/index.js';
import type { Source, SourceHooks } from '../source.js';
import { objectsIn, readContents, type Contents } from './contents.js';
import { coverageOf } from './coverage.js';
import { completeHandWritten, type Admit } from './hand-written.js';
import { InferredFacts } from './inferred-facts.js';
import { isReadInFolder, listInputs, unpacked, type Bytes } from './inputs.js';
import { MAKE_A_DUMP } from './mistakes.js';

function missingFrom(dump: Snapshot, need: Need): Read {
  const namespaces = dump.facts.reads.flatMap((read) =>
    read.kind === need.kind && succeeded(read) && !read.name && !read.labelSelector ? (read.namespace ?? []) : [],
  );
  const hasSome = need.name === undefined && dump.list(need.kind, need.namespace).length > 0;
  const part = namespaces.length > 0 ? `those in ${listOf(unique(namespaces))}` : hasSome && 'some of them';
  return { ...need, outcome: 'notInDump', ...(part && { detail: `the dump has only ${part}` }) };
}

/** Everything is at hand from the start; a read only records what the dump cannot tell. */
function asSource(dump: Snapshot): Source {
  return {
    snapshot: () => dump,
    read(needs) {
      const reads = [...dump.facts.reads];
      for (const need of needs)
        if (!dump.answers(need) && !reads.some((read) => covers(read, need))) reads.push(missingFrom(dump, need));
      if (reads.length > dump.facts.reads.length) dump = dump.withFacts({ reads });
      return Promise.resolve();
    },
  };
}

function distinct(objects: readonly KubeObject[]): KubeObject[] {
  const collection = new Collection();
  for (const object of objects) collection.add(object);
  return collection.objects();
}

function snapshotOf(
  paths: readonly string[],
  files: readonly Contents[],
  found: InferredFacts,
  admit: Admit,
): Snapshot {
  const ordinary = files.filter(({ saved }) => !saved);
  const saved = sortBy(files.map((file) => file.saved).filter(isDefined), ({ now }) => now);
  const whole = distinct([
    ...files.filter((file) => file.saved).flatMap(objectsIn),
    ...completeHandWritten(ordinary.flatMap(objectsIn), admit, found.serverVersion),
  ]);
  const pastes = files.flatMap(({ paste, input }) => (paste ? { ...paste, name: input.name } : []));
  const pasted = pastes.length > 0 ? readPastes(pastes, whole, found) : undefined;
  const objects = pasted ? distinct([...whole, ...pasted.objects]) : whole;
  const inferred = [...coverageOf(ordinary, found.hasRealNode || saved.length > 0), ...(pasted?.covered ?? [])];
  if (objects.length + saved.length + inferred.length === 0) {
    const names = listOf(paths.map((path) => (path === '-' ? 'standard input' : path)));
    throw new Failure(`found no pods, nodes or other objects that bear on scheduling in ${names}`, MAKE_A_DUMP);
  }
  // An older release kept no ConfigMap but the autoscaler's, even where it recorded a list of them all.
  const configMaps = objects.filter(({ kind }) => kind === 'ConfigMap');
  const hasOnlyStatus =
    configMaps.length > 0 && configMaps.every(({ metadata }) => metadata.name === AUTOSCALER_STATUS.name);
  const isMeant = ({ kind, name }: Read): boolean => kind !== 'ConfigMap' || name !== undefined || !hasOnlyStatus;
  const facts = saved.at(-1) ?? { now: found.newestTime, serverVersion: found.serverVersion };
  const reads = [
    ...saved.flatMap((one) => one.reads).filter(isMeant),
    ...inferred.map((need): Read => ({ ...need, outcome: 'read' })),
  ];
  const custom = files.flatMap((file) => [...(file.saved?.customResources ?? []), ...file.customResources]);
  return Snapshot.of(objects, { ...facts, reads, ...(custom.length > 0 && { customResources: custom }) });
}

/** The cluster that these files, folders or `-` describe. `admit` completes the pods written by hand. */
export async function openDump(
  paths: readonly string[],
  stdin: Bytes,
  admit: Admit = (pod) => pod,
  { signal, interruptibly = directly, noLogs }: SourceHooks & { noLogs?: boolean } = {},
): Promise<Source> {
  const [files, found] = [new Array<Contents>(), new InferredFacts()];
  for (const input of await listInputs(paths, stdin, signal, isReadInFolder))
    for await (const file of unpacked(input)) files.push(await readContents(file, found));
  const dump = await interruptibly(() => snapshotOf(paths, files, found, admit));
  return asSource(noLogs ? dump.withFacts({ logs: undefined }) : dump);
}
