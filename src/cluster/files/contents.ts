import { sortBy } from '../../model/collections.js';
import { asCustomResource, type CustomResource } from '../../model/custom-resources.js';
import { lastSeen } from '../../model/history.js';
import { groupOf, isKind, KINDS, type Kind, type KubeObject } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { InvalidField, isMapping, itemsAt, textAt, valueAt } from '../../model/kube/values.js';
import type { SnapshotFacts } from '../../model/snapshot.js';
import { isUsedType, project } from '../objects/project.js';
import { MAX_PIECE_SIZE, MIB } from '../objects/text-cursor.js';
import { holdsText, splitPaste, type Paste } from '../pasted/split.js';
import { isObjectFile, peek, textOf, type Input } from './inputs.js';
import { recogniseMistake } from './mistakes.js';
import { OWN_GROUP, readSnapshotInfo } from './save.js';
import { LOG_START, walk } from './walk.js';
import { AS_WRITTEN } from './yaml.js';

const VERSION = /^v?(\d+)\.(\d+)\.(\d+)/;
const API_SERVER_IMAGE = /(?:^|\/)kube-apiserver(?:-\w+)?:(v\d+\.\d+\.\d+[^@]*)/;
/** A `deletionTimestamp` is not among them: it is a deadline, and may lie ahead. */
const CONDITION_TIMES = ['lastTransitionTime', 'lastHeartbeatTime', 'lastUpdateTime', 'lastProbeTime'];

/** Where a version was found, the most reliable first. A kubelet is never newer than its server. */
const ORIGINS = ['server', 'image', 'kubelet'] as const;

function timesIn(object: KubeObject, raw: unknown): unknown[] {
  const times: unknown[] = [object.metadata.creationTimestamp];
  for (const condition of itemsAt(raw, 'status', 'conditions'))
    for (const field of CONDITION_TIMES) times.push(valueAt(condition, field));
  if (object.kind === 'Lease') times.push(object.spec?.renewTime);
  if (object.kind === 'Pod') times.push(object.status?.startTime);
  return times;
}

const apiServerVersion = ({ metadata, spec }: Pod): string | undefined =>
  metadata.namespace === 'kube-system' ? API_SERVER_IMAGE.exec(spec.containers[0]?.image ?? '')?.[1] : undefined;

/** What a dump tells about the cluster, in fields that the model drops. */
export class InferredFacts {
  /** Milliseconds since the epoch; 0 if no time is written. */
  newestTime = 0;
  /** Whether a node reports a container runtime, as only a real kubelet does. */
  hasRealNode = false;
  private readonly versions = new Map<string, number>();

  /** The output of `kubectl version -o json` or of `/version`. */
  noteVersionDocument(value: unknown): boolean {
    this.noteVersion(valueAt(value, 'serverVersion', 'gitVersion') ?? valueAt(value, 'gitVersion'), 'server');
    return (valueAt(value, 'clientVersion') ?? valueAt(value, 'gitVersion')) !== undefined;
  }

  noteObject(object: KubeObject, raw: unknown): void {
    for (const time of timesIn(object, raw)) if (typeof time === 'string') this.noteTime(Date.parse(time));
    if (object.kind === 'Event') this.noteTime(lastSeen(object));
    if (object.kind === 'Pod') this.noteVersion(apiServerVersion(object), 'image');
    if (object.kind !== 'Node') return;
    this.noteVersion(valueAt(raw, 'status', 'nodeInfo', 'kubeletVersion'), 'kubelet');
    this.hasRealNode ||= Boolean(valueAt(raw, 'status', 'nodeInfo', 'containerRuntimeVersion'));
  }

  /** The newest of the most reliable origin. */
  get serverVersion(): string | undefined {
    const descending = [1, 2, 3].map(
      (part) =>
        ([version]: [string, number]) =>
          -Number(VERSION.exec(version)?.[part]),
    );
    return sortBy(this.versions, ([, origin]) => origin, ...descending)[0]?.[0];
  }

  private noteTime(time: number): void {
    if (time > this.newestTime) this.newestTime = time;
  }

  private noteVersion(version: unknown, origin: (typeof ORIGINS)[number]): void {
    if (typeof version !== 'string' || !VERSION.test(version)) return;
    this.versions.set(version, Math.min(ORIGINS.indexOf(origin), this.versions.get(version) ?? Infinity));
  }
}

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
  /** What it holds beside YAML and JSON. */
  paste?: Paste;
}

/** A manifest may leave its name to the API server. `made` counts the objects of each `generateName`, to number them. */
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
    throw new InvalidField(`must be spelled ${meant}`, ['kind'], written);
}

async function readObjects(input: Input, inferred: InferredFacts, text: AsyncGenerator<string>): Promise<Contents> {
  const loose: Batch = { objects: [], isList: false };
  const contents: Contents = { input, batches: [loose], customResources: [] };
  const generatedNames = new Map<string, number>();
  await walk<Batch>(
    input,
    AS_WRITTEN,
    {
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
        const object = project(withName(value, generatedNames), contents.saved ? 'saved' : 'whole');
        const custom = object ? undefined : asCustomResource(value);
        if (custom) contents.customResources.push(custom);
        if (!object) return;
        batch.objects.push(object);
        inferred.noteObject(object, value);
      },
      maySkip: (value) => inferred.noteVersionDocument(value) || input.isFound,
    },
    text,
  );
  return contents;
}

/** A longer text is taken for a dump, and is never held whole, unless its start shows otherwise. */
const USUAL_PASTE = 4 * MIB;
const DESCRIBED = /^Name: {2,}\S/m;

async function* streamOf(text: string): AsyncGenerator<string> {
  yield await Promise.resolve(text);
}

/** The objects in one input, and kubectl's text among them. Throws a `Failure` with the file, the line and the cause. */
export async function readContents(input: Input, inferred: InferredFacts): Promise<Contents> {
  if (input.isFound && isObjectFile(input.name)) return readObjects(input, inferred, textOf(input));
  let start = await peek(textOf(input), USUAL_PASTE);
  const opening = { text: start.head[0]?.slice(0, 4096) ?? '', lineAt: () => 1, isLast: true };
  if (!start.isWhole && recogniseMistake(opening)) start = await peek(start.all, MAX_PIECE_SIZE);
  if (!start.isWhole) return readObjects(input, inferred, start.all);

  const text = start.head.join('');
  const strictly = (): Promise<Contents> => readObjects(input, inferred, streamOf(text));
  if (text.includes(LOG_START)) return strictly();
  // A description can pass for YAML. Any other text that is sound as it stands is taken so.
  const sound = input.isFound || DESCRIBED.test(text) ? undefined : await strictly().catch(() => undefined);
  if (sound) return sound;
  const paste = splitPaste(text);
  // In a folder, a line that only quotes the scheduler is more likely a log's.
  if (input.isFound) paste.events = paste.events.filter(({ from, kind }) => from ?? kind);
  if (!holdsText(paste) && !paste.documents && !input.isFound) return strictly();
  const contents = await readObjects({ ...input, isFound: false }, inferred, streamOf(paste.documents));
  return holdsText(paste) ? { ...contents, paste } : contents;
}

export const objectsIn = ({ batches }: Contents): KubeObject[] => batches.flatMap(({ objects }) => objects);
