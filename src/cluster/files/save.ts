import { fstatSync, statSync, type Stats } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { dump } from 'js-yaml';
import { customRead, customResource } from '../../model/custom-resources.js';
import { directly, Failure, UsageFailure, type Interruptibly } from '../../model/failure.js';
import { readsWithOnlyHosts, withOnlyHosts } from '../../model/init-hosts.js';
import { ALL_KINDS, isKind } from '../../model/kinds.js';
import {
  integer,
  list,
  mapped,
  mapping,
  mappings,
  refuse,
  required,
  text,
  timestamp,
  validate,
  verbatim,
} from '../../model/kube/values.js';
import { logTail } from '../../model/logs.js';
import type { Read, ReadOutcome, Snapshot, SnapshotFacts } from '../../model/snapshot.js';
import { failureTo, isReadInFolder, listInputs } from './inputs.js';

export const OWN_GROUP = 'why-pending';
const KIND = 'SnapshotInfo';
/** Raised only when an older release would misread the file. Added fields and kinds need no new version. */
const FORMAT_VERSION = 1;
const OUTCOMES = ['read', 'notServed', 'forbidden', 'failed', 'notInDump'] as const satisfies readonly ReadOutcome[];

const ANY_OUTCOME = `one of ${OUTCOMES.join(', ')}`;
const outcome = mapped(text, (written) => OUTCOMES.find((one) => one === written) ?? refuse(ANY_OUTCOME, written));
const versioned = mapping({ formatVersion: required(integer) });

const savedFacts = mapping({
  savedAt: required(timestamp),
  serverVersion: text,
  context: verbatim,
  customResources: list(customResource),
  customReads: list(customRead),
  logs: list(logTail),
  reads: mappings({
    kind: required(text),
    outcome: required(outcome),
    namespace: text,
    name: text,
    labelSelector: verbatim,
    fieldSelector: verbatim,
    detail: text,
  }),
});

/** The first item of a saved List. */
export const snapshotInfoOf = ({ now, ...facts }: SnapshotFacts): object => ({
  apiVersion: `${OWN_GROUP}/v1`,
  kind: KIND,
  metadata: { name: 'snapshot' },
  formatVersion: FORMAT_VERSION,
  savedAt: new Date(now).toISOString(),
  ...facts,
});

export function readSnapshotInfo(info: Record<string, unknown>): SnapshotFacts {
  if (info.kind !== KIND)
    throw new Failure(`this is a ${String(info.kind)}, where a ${KIND} was expected`, 'Make a dump with --save.');
  const { formatVersion } = validate(versioned, info, () => KIND);
  if (formatVersion > FORMAT_VERSION)
    throw new Failure(
      `the file is in format version ${formatVersion}, and this release reads up to version ${FORMAT_VERSION}`,
      'Upgrade kubectl why-pending.',
    );
  const { savedAt, reads = [], ...facts } = validate(savedFacts, info, () => KIND);
  return { ...facts, now: Date.parse(savedAt), reads: reads.filter((read): read is Read => isKind(read.kind)) };
}

// As kubectl does, both put the List's kind last, where its absence shows that a copy was cut short.
const asJson = (items: readonly object[]): string =>
  `{"apiVersion":"v1","items":[\n${items.map((item) => JSON.stringify(item)).join(',\n')}\n],"kind":"List"}\n`;

const asYaml = (items: readonly object[]): string =>
  `apiVersion: v1\nitems:\n${items.map((item) => dump([item], { noRefs: true, lineWidth: -1 })).join('')}kind: List\n`;

/** An ordinary List: YAML for `.yaml` and `.yml`, else JSON; gzipped for `.gz`. */
function serialise(path: string, snapshot: Snapshot): string | Buffer {
  const all = ALL_KINDS.flatMap((kind) => snapshot.list(kind));
  const objects = all.map((object) => (object.kind === 'Pod' ? withOnlyHosts(object, snapshot) : object));
  const items = [snapshotInfoOf({ ...snapshot.facts, reads: readsWithOnlyHosts(snapshot) }), ...objects];
  const text = /\.ya?ml(\.gz)?$/i.test(path) ? asYaml(items) : asJson(items);
  return /\.gz$/i.test(path) ? gzipSync(text) : text;
}

/** Writes all of it or nothing. */
export async function saveSnapshot(
  path: string,
  snapshot: Snapshot,
  interruptibly: Interruptibly = directly,
): Promise<void> {
  const data = await interruptibly(() => serialise(path, snapshot));
  // Loading it sets a global, which a program that never saves is spared.
  const { default: writeFileAtomic } = await import('write-file-atomic');
  // A device or a pipe must be written to; renaming a file over it would destroy it.
  const isSpecial = statsOf(path)?.isFile() === false && path !== '-';
  await (isSpecial ? writeFile(path, data) : writeFileAtomic(path, data)).catch((error: unknown) => {
    throw failureTo(`save to ${path}`, error);
  });
}

function statsOf(path: string): Stats | undefined {
  try {
    return path === '-' ? fstatSync(0) : statSync(path);
  } catch {
    return undefined;
  }
}

/** Throws if `path` is, by any name, one of these files, a file that is read in these folders, or `-`. */
export async function refuseToOverwrite(path: string, inputPaths: readonly string[]): Promise<void> {
  const target = statsOf(path);
  if (!target?.isFile()) return;
  const folders = inputPaths.filter((one) => statsOf(one)?.isDirectory());
  const found = (await listInputs(folders, Readable.from([]), undefined, isReadInFolder)).map(({ name }) => name);
  const isTarget = (stats: Stats | undefined): boolean => stats?.dev === target.dev && stats.ino === target.ino;
  if ([...inputPaths, ...found].map(statsOf).some(isTarget))
    throw new UsageFailure(`--save would overwrite ${path}, which this run reads.`, 'Save to another file.');
}
