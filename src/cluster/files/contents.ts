import type { CustomResource } from '../../model/custom-resources.js';
import { Failure } from '../../model/failure.js';
import { groupOf, isKind, KINDS, type Kind, type KubeObject } from '../../model/kinds.js';
import type { SnapshotFacts } from '../../model/snapshot.js';
import { asCustomResource } from '../objects/custom-resource.js';
import { project } from '../objects/index.js';
import type { Instalment } from '../objects/instalments.js';
import { isUsedType } from '../objects/project.js';
import { isMapping, valueAt } from '../objects/schemas/values.js';
import { BrokenText, TextCursor } from '../objects/text-cursor.js';
import { InvalidField, type FieldPath } from '../objects/validate.js';
import { recogniseMistake } from './advice.js';
import type { Clues } from './clues.js';
import { documentsOf, type Parsed } from './documents.js';
import type { Input } from './inputs.js';
import { OWN_GROUP, readSnapshotInfo } from './snapshot-info.js';
import { textOf } from './text.js';
import { lineOf } from './yaml-text.js';

/** Objects that were written out together: a list's items, or a file's documents that are in no list. */
export interface Batch {
  objects: KubeObject[];
  isList: boolean;
  /** Set for a typed list, such as a PodList, which tells its kind even when it is empty. */
  kind?: Kind;
  /** The list is one page of a longer one. */
  isPage?: boolean;
}

export interface Contents {
  input: Input;
  batches: Batch[];
  customResources: CustomResource[];
  /** Set for a file that `--save` wrote. */
  saved?: SnapshotFacts;
}

interface Item {
  value: unknown;
  source: Instalment;
  path: FieldPath;
}

const TYPE_FIELD = /\b(kind|apiVersion|gitVersion)"?\s*:/;
const SNIFF_SIZE = 4096;

const textAt = (value: unknown, ...path: string[]): string => {
  const text = valueAt(value, ...path);
  return typeof text === 'string' ? text : '';
};

/** Undefined for what is no list. */
function itemsOf(list: unknown): unknown[] | undefined {
  const kind = textAt(list, 'kind');
  if (kind && !kind.endsWith('List')) return undefined;
  const items = Array.isArray(list) ? list : (valueAt(list, 'items') ?? (kind && []));
  return Array.isArray(items) ? (items as unknown[]) : undefined;
}

/** A manifest may leave its name to the API server. `made` counts those of each stem, which are all different objects. */
function withName(object: Record<string, unknown>, made: Map<string, number>): Record<string, unknown> {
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
  const letters = written
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^a-z\d]/g, '');
  const [meant] =
    Object.entries(KINDS).find(([kind, { resource }]) => [kind.toLowerCase(), resource].includes(letters)) ?? [];
  if (meant && (!apiVersion || isUsedType(meant, apiVersion)))
    throw new InvalidField(written, ['kind'], `must be spelled ${meant}`);
}

interface OpenList {
  batch: Batch;
  /** Items that name no kind, in a list that names its own only after them. */
  waiting: Item[];
}

const newList = (): OpenList => ({ batch: { objects: [], isList: true }, waiting: [] });

class ContentsReader {
  private readonly generatedNames = new Map<string, number>();
  readonly contents: Contents;
  private readonly loose: Batch = { objects: [], isList: false };
  private list = newList();

  constructor(
    private readonly input: Input,
    private readonly clues?: Clues,
  ) {
    this.contents = { input, batches: [this.loose], customResources: [] };
  }

  read({ value, source }: Parsed): void {
    const item = { value, source, path: [] };
    if (itemsOf(value)) this.readList(item, this.list, source.isLast);
    else this.readObject(item, this.loose);
    if (source.isLast) this.list = newList();
  }

  private readList({ value: list, source, path }: Item, { batch, waiting }: OpenList, isLast: boolean): void {
    const listKind = textAt(list, 'kind');
    const [kind, apiVersion] = [listKind.replace(/List$/, ''), textAt(list, 'apiVersion')];
    // kubectl writes a list's kind after its items, so YAML that was cut still parses, and only this shows it.
    if (isLast && apiVersion && !listKind)
      throw new BrokenText(source.lineAt(0), 'this list has no kind, so the file seems to be cut short');
    const at = Array.isArray(list) ? path : [...path, 'items'];
    const items = (itemsOf(list) ?? []).map((value, i): Item => ({ value, source, path: [...at, i] }));
    for (const item of isLast ? [...waiting, ...items] : items) {
      if (!isMapping(item.value) || item.value.kind) this.readItem(item, batch);
      else if (kind) this.readObject({ ...item, value: { apiVersion, ...item.value, kind } }, batch);
      else if (isLast || listKind) this.readItem(item, batch);
      else waiting.push(item);
    }
    if (!isLast) return;
    if (isUsedType(kind, apiVersion || 'v1')) batch.kind = kind;
    batch.isPage = textAt(list, 'metadata', 'continue') !== '';
    this.contents.batches.push(batch);
  }

  private readItem(item: Item, batch: Batch): void {
    if (itemsOf(item.value)) this.readList(item, newList(), true);
    else this.readObject(item, batch);
  }

  private readObject({ value, source, path }: Item, batch: Batch): void {
    if (value === null) return;
    const toldVersion = this.clues?.noteVersionDocument(value);
    if (!isMapping(value) || typeof value.kind !== 'string') {
      if (toldVersion || this.input.isFound || (isMapping(value) && Object.keys(value).length === 0)) return;
      const { problem = 'this is no Kubernetes object: it has no kind', nextStep } =
        recogniseMistake(source.text) ?? {};
      throw new BrokenText(lineOf(source, path), problem, nextStep);
    }
    try {
      const apiVersion = textAt(value, 'apiVersion');
      refuseMisspeltKind(value.kind, apiVersion);
      if (groupOf(apiVersion) === OWN_GROUP) this.contents.saved = readSnapshotInfo(value);
      const object = project(withName(value, this.generatedNames), 'whole');
      const custom = object ? undefined : asCustomResource(value);
      if (custom) this.contents.customResources.push(custom);
      if (!object) return;
      batch.objects.push(object);
      this.clues?.noteObject(object, value);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      const field = error instanceof InvalidField ? error.path : [];
      throw new BrokenText(lineOf(source, [...path, ...field]), error.message, error.nextStep);
    }
  }
}

/** The objects in one input. Throws a `Failure` with the file, the line and the cause. */
export async function readContents(input: Input, clues?: Clues): Promise<Contents> {
  const text = textOf(input);
  const cursor = new TextCursor(text);
  const reader = new ContentsReader(input, clues);
  try {
    await cursor.more(SNIFF_SIZE);
    if (!input.isFound || TYPE_FIELD.test(cursor.text))
      for await (const document of documentsOf(cursor)) reader.read(document);
    return reader.contents;
  } catch (error) {
    if (!(error instanceof BrokenText)) throw error;
    throw new Failure(`${input.name}, line ${error.line}: ${error.problem}`, error.nextStep, { cause: error });
  } finally {
    await text.return(undefined);
  }
}

export const objectsIn = ({ batches }: Contents): KubeObject[] => batches.flatMap(({ objects }) => objects);
