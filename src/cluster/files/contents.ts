import { asCustomResource, type CustomResource } from '../../model/custom-resources.js';
import { groupOf, isKind, KINDS, type Kind, type KubeObject } from '../../model/kinds.js';
import { isMapping, textAt } from '../../model/kube/values.js';
import type { SnapshotFacts } from '../../model/snapshot.js';
import { project } from '../objects/index.js';
import { isUsedType } from '../objects/project.js';
import { InvalidField } from '../objects/validate.js';
import { AS_WRITTEN } from './dialects.js';
import type { InferredFacts } from './inferred-facts.js';
import type { Input } from './inputs.js';
import { OWN_GROUP, readSnapshotInfo } from './snapshot-info.js';
import { walk } from './walk.js';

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

/** A manifest may leave its name to the API server. `made` counts those of each stem, which are all different objects. */
export function withName<T extends Record<string, unknown>>(object: T, made: Map<string, number>): T {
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

/** The objects in one input. Throws a `Failure` with the file, the line and the cause. */
export async function readContents(input: Input, inferred: InferredFacts): Promise<Contents> {
  const loose: Batch = { objects: [], isList: false };
  const contents: Contents = { input, batches: [loose], customResources: [] };
  const generatedNames = new Map<string, number>();
  await walk<Batch>(input, AS_WRITTEN, {
    startList: () => ({ objects: [], isList: true }),
    endList(batch, head) {
      const kind = textAt(head, 'kind').replace(/List$/, '');
      if (isUsedType(kind, textAt(head, 'apiVersion') || 'v1')) batch.kind = kind;
      batch.isPage = textAt(head, 'metadata', 'continue') !== '';
      contents.batches.push(batch);
    },
    object({ value }, batch = loose) {
      const apiVersion = textAt(value, 'apiVersion');
      refuseMisspeltKind(value.kind, apiVersion);
      if (groupOf(apiVersion) === OWN_GROUP) contents.saved = readSnapshotInfo(value);
      const object = project(withName(value, generatedNames), 'whole');
      const custom = object ? undefined : asCustomResource(value);
      if (custom) contents.customResources.push(custom);
      if (!object) return;
      batch.objects.push(object);
      inferred.noteObject(object, value);
    },
    excuses: (value) => inferred.noteVersionDocument(value) || input.isFound,
  });
  return contents;
}

export const objectsIn = ({ batches }: Contents): KubeObject[] => batches.flatMap(({ objects }) => objects);
