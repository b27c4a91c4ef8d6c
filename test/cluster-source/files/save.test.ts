import { lstatSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { expect, test } from '@jest/globals';
import { openDump } from '../../../src/cluster/files/index.js';
import { saveSnapshot } from '../../../src/cluster/files/save.js';
import { KINDS } from '../../../src/model/kinds.js';
import { Snapshot } from '../../../src/model/snapshot.js';
import { node, NOW, snapshotOf } from '../../support/builders.js';
import { everythingIn, fileOf, folderOf, json, listOf, openPaths, openText, stdinOf } from './dumps.js';

// Files like this one sit in tickets for years. Never regenerate it: a new format gets a fixture of its own.
const FORMAT_1 = fileURLToPath(new URL('fixtures/format-1.json', import.meta.url));
const [INFO, ...OBJECTS] = JSON.parse(readFileSync(FORMAT_1, 'utf8')).items;

test('a file of format version 1 opens whole', async () => {
  const snapshot = await openPaths(FORMAT_1);
  expect(new Set(everythingIn(snapshot))).toEqual(new Set(OBJECTS));
  expect(snapshot.facts).toEqual({
    now: Date.parse('2026-12-25T13:30:00.123Z'),
    serverVersion: 'v1.34.3',
    context: 'prod',
    reads: INFO.reads,
  });
});

test.each([
  ['saved.json', '{"apiVersion":"v1"'],
  ['saved', '{"apiVersion":"v1"'],
  ['saved.yaml', 'apiVersion: v1\n'],
  ['saved.json.gz', '{"apiVersion":"v1"'],
  ['saved.YML.gz', 'apiVersion: v1\n'],
])('%s is read back as it was saved', async (name, start) => {
  const labels = { a: 'null', b: '', c: '1.10', d: 'x\n---\nkind: Pod\n', '<<': '*a', e: '\u001b[0m\u2028\ufeff' };
  const original = (await openPaths(FORMAT_1)).with({ put: [node('odd', { labels })] });
  const path = join(folderOf(), name);
  await saveSnapshot(path, original);
  const bytes = readFileSync(path);
  expect((name.endsWith('.gz') ? gunzipSync(bytes) : bytes).toString().slice(0, start.length)).toBe(start);
  const reopened = await openPaths(path);
  expect(reopened.facts).toStrictEqual(original.facts);
  expect(everythingIn(reopened)).toEqual(everythingIn(original));
});

test('a snapshot of nothing is saved too', async () => {
  const path = join(folderOf(), 'saved.yaml');
  await saveSnapshot(path, Snapshot.of([], { now: NOW, reads: [] }));
  expect((await openPaths(path)).facts).toEqual({ now: NOW, reads: [] });
});

test('a read that was denied stays denied, and is not called missing', async () => {
  const source = await openDump([FORMAT_1], stdinOf(''));
  await source.read([
    { kind: 'CSINode' },
    { kind: 'CSINode', name: 'a' },
    { kind: 'Pod', fieldSelector: 'spec.nodeName=a' },
  ]);
  expect(source.snapshot().facts.reads).toEqual(INFO.reads);
});

test('a newer format is refused before its objects are judged', async () => {
  const newer = listOf([{ ...INFO, formatVersion: 2, reads: 'changed' }, { kind: 'Pod' }]);
  await expect(openText(json(newer))).rejects.toThrow('format version 2, and this release reads up to version 1');
});

test("a newer release's further kinds and fields are passed over", async () => {
  const reads = [
    { kind: 'Gadget', outcome: 'read' },
    { kind: 'Node', outcome: 'read', took: 3 },
  ];
  const { facts } = await openText(json(listOf([{ ...INFO, reads, more: true }])));
  expect(facts.reads).toEqual([{ kind: 'Node', outcome: 'read' }]);
});

test('saving replaces a file by renaming a finished one over it, through a link too', async () => {
  const target = fileOf('old', 'saved.json');
  const link = join(folderOf(), 'link.json');
  symlinkSync(target, link);
  const { ino } = lstatSync(target);
  await saveSnapshot(link, snapshotOf([node('a')]));
  expect(lstatSync(target).ino).not.toBe(ino);
  expect(readdirSync(join(target, '..'))).toEqual(['saved.json']);
  expect((await openPaths(target)).facts.reads).toHaveLength(Object.keys(KINDS).length);
});

test('a place that cannot be written is named, and nothing is left', async () => {
  const folder = folderOf();
  const path = join(folder, 'absent', 'saved.json');
  await expect(saveSnapshot(path, snapshotOf([]))).rejects.toThrow(`cannot save to ${path}: no such file or directory`);
  await expect(saveSnapshot(folder, snapshotOf([]))).rejects.toThrow(`cannot save to ${folder}`);
  expect(readdirSync(folder)).toEqual([]);
});
