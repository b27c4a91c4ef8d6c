import { fstatSync, statSync, type Stats } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { dump } from 'js-yaml';
import { directly, UsageFailure, type Interruptibly } from '../../model/failure.js';
import { readsWithOnlyHosts, withOnlyHosts } from '../../model/init-hosts.js';
import { ALL_KINDS } from '../../model/kinds.js';
import type { Snapshot } from '../../model/snapshot.js';
import { failureTo, isReadInFolder, listInputs } from './inputs.js';
import { snapshotInfoOf } from './snapshot-info.js';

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
