import { flatten, isMapping, textAt } from '../../model/collections.js';
import { asCustomResource, type CustomResource } from '../../model/custom-resources.js';
import { ALL_KINDS, isKind, KINDS, type KubeObject } from '../../model/kinds.js';
import { InvalidField } from '../../model/kube/values.js';
import type { SnapshotFacts } from '../../model/snapshot.js';
import { isUsedType, project } from '../objects/project.js';
import { MAX_PIECE_SIZE, MIB, type TextChunks } from '../objects/text-cursor.js';
import { holdsText, splitPaste, type Paste } from '../pasted/split.js';
import { inNamespace } from './hand-written.js';
import type { InferredFacts } from './inferred-facts.js';
import { isObjectFile, peek, textOf, type Input } from './inputs.js';
import { recogniseMistake } from './mistakes.js';
import { OWN_GROUP, readSnapshotInfo } from './snapshot-info.js';
import { apiGroupOf, LOG_START, walk, type Batch, type Item, type RawObject } from './walk.js';
import { AS_WRITTEN } from './yaml.js';

export interface Contents {
  input: Input;
  batches: Batch[];
  customResources: CustomResource[];
  /** Set for a file that `--save` wrote. */
  saved?: SnapshotFacts;
  /** What it holds beside YAML and JSON. */
  paste?: Paste;
}

/** A manifest may leave its name to the API server. `made` counts the objects of each `generateName`, to number them. */
export function withName(object: RawObject, made: Map<string, number>): RawObject {
  const { metadata } = object;
  if (!isMapping(metadata) || metadata.name || typeof metadata.generateName !== 'string') return object;
  const stem = metadata.generateName.replace(/[-.]+$/, '');
  const serial = (made.get(stem) ?? 0) + 1;
  made.set(stem, serial);
  return { ...object, metadata: { ...metadata, name: serial === 1 ? stem : `${stem}-${serial}` } };
}

/** `kind: pod` must not be passed over as a kind that is not used. */
function refuseMisspeltKind(written: string, apiVersion: string): void {
  if (isKind(written)) return;
  const plain = written.normalize('NFKC').toLowerCase();
  const letters = plain.replace(/[^a-z\d]/g, '');
  const meant = ALL_KINDS.find((kind) => kind.toLowerCase() === letters || KINDS[kind].resource === letters);
  if (meant && (!apiVersion || isUsedType(meant, apiVersion)))
    throw new InvalidField(`must be spelled ${meant}`, ['kind'], written);
}

async function readObjects(input: Input, inferred: InferredFacts, text?: TextChunks): Promise<Contents> {
  const contents: Omit<Contents, 'batches'> = { input, customResources: [] };
  const generatedNames = new Map<string, number>();
  const read = ({ value }: Item<RawObject>, batch: Batch): void => {
    refuseMisspeltKind(value.kind, textAt(value, 'apiVersion'));
    if (apiGroupOf(value) === OWN_GROUP) contents.saved = readSnapshotInfo(value);
    const object = project(withName(value, generatedNames), contents.saved ? 'saved' : 'whole');
    const custom = object ? undefined : asCustomResource(value);
    if (custom) contents.customResources.push(custom);
    if (!object) return;
    batch.objects.push(inNamespace(object, 'default'));
    inferred.noteObject(object, value);
  };
  const maySkip = (value: unknown): boolean => inferred.noteVersionDocument(value) || input.isFound;
  const batches = await walk(input, AS_WRITTEN, { read, maySkip }, text);
  return { ...contents, batches };
}

/** A longer input is streamed as a dump, unless it starts like kubectl's text for people. */
const USUAL_PASTE = 4 * MIB;
const DESCRIBED = /^Name: {2,}\S/m;

/** The objects in one input, and kubectl's text among them. Throws a `Failure` with the file, the line and the cause. */
export async function readContents(input: Input, inferred: InferredFacts): Promise<Contents> {
  if (input.isFound && isObjectFile(input.name)) return readObjects(input, inferred);
  let start = await peek(textOf(input), USUAL_PASTE);
  const opening = { text: start.head[0]?.slice(0, 4096) ?? '', lineAt: () => 1, isLast: true };
  if (!start.isWhole && recogniseMistake(opening)) start = await peek(start.all, MAX_PIECE_SIZE);
  if (!start.isWhole) return readObjects(input, inferred, start.all);

  const text = start.head.join('');
  const strictly = (): Promise<Contents> => readObjects(input, inferred, [text].values());
  if (text.includes(LOG_START)) return strictly();
  // A description can pass for YAML. Any other text that is sound as it stands is taken so.
  const sound = input.isFound || DESCRIBED.test(text) ? undefined : await strictly().catch(() => undefined);
  if (sound) return sound;
  const paste = splitPaste(text);
  // In a folder, a line that only quotes the scheduler is more likely a log's.
  if (input.isFound) paste.events = paste.events.filter(({ from, kind }) => from ?? kind);
  if (!holdsText(paste) && !paste.documents && !input.isFound) return strictly();
  const contents = await readObjects({ ...input, isFound: false }, inferred, [paste.documents].values());
  return holdsText(paste) ? { ...contents, paste } : contents;
}

export const objectsIn = ({ batches }: Contents): KubeObject[] => flatten(batches.map(({ objects }) => objects));
