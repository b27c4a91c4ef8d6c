// Credentials are planted in every field that the schemas read, so a new field is covered as soon as it is read.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { PbfWriter } from 'pbf';
import { decodeList } from '../../../src/cluster/protobuf/index.js';
import { diagnose, render } from '../../../src/library/index.js';
import { AUTOSCALER_STATUS } from '../../../src/model/kinds.js';
import { SCHEMAS } from '../../../src/model/kube/schemas.js';
import { lenient } from '../../../src/model/kube/values.js';
import { ANNOTATION } from '../../../src/model/well-known.js';
import { FORMATS } from '../../../src/render/formats.js';
import { minutesAgo, node, object, pod } from '../../support/builders.js';
import { CREDENTIAL_FORMS, SECRET_MARK, secrets } from '../../support/credentials.js';
import { decodeAll } from '../decoding.js';

const folder = mkdtempSync(join(tmpdir(), 'credentials-'));
afterAll(() => rmSync(folder, { recursive: true }));

const credentials = fc
  .tuple(fc.constantFrom(...CREDENTIAL_FORMS), secrets)
  .map(([form, secret]) => form.replaceAll('§', secret));

/** Code that is evaluated. */
const NOT_MASKED = ['expression'];
/** In a node selector, `secret=a` is a label. */
const ANNOTATIONS = [...Object.values(ANNOTATION), 'kubernetes.io/change-cause'].filter(
  (key) => !key.endsWith('/node-selector'),
);

/** A value with every field of the schema, and `plant()` wherever that is taken. */
function filled(schema, plant, field = '') {
  const { type, fields, item } = schema;
  if (fields) return Object.fromEntries(fields.map(({ name, schema: one }) => [name, filled(one, plant, name)]));
  if (type === 'list') return [filled(item, plant, field)];
  if (type === 'record')
    return Object.fromEntries(
      (field === 'annotations' ? ANNOTATIONS : ['cpu']).map((key) => [key, filled(item, plant)]),
    );
  const text = NOT_MASKED.includes(field) ? 'true' : plant();
  return [text, '1', 'true', minutesAgo(5)].find((candidate) => lenient(schema, null).read(candidate) !== null);
}

/** Every format of the report, and the file that it saves. */
async function outputsFor(items, options = {}) {
  const [from, save] = [join(folder, 'dump.json'), join(folder, 'saved.json')];
  writeFileSync(from, JSON.stringify({ apiVersion: 'v1', items, kind: 'List' }));
  const report = await diagnose({ from: [from], save, ...options });
  expect((await diagnose({ from: [save], ...options })).pods).toEqual(report.pods);
  return { shown: FORMATS.map((format) => render(report, { format })).join('\n'), saved: readFileSync(save, 'utf8') };
}

const savedInfo = (...reads) => ({
  apiVersion: 'why-pending/v1',
  kind: 'SnapshotInfo',
  formatVersion: 1,
  savedAt: minutesAgo(0),
  reads: [{ kind: 'Pod', outcome: 'read' }, ...reads],
});

const starting = (status, fields = {}) =>
  pod('web', { nodeName: 'a', ...fields, status: { phase: 'Pending', conditions: [], ...status } });

test('no field of any kind carries a credential to a report or a saved file', async () => {
  const check = async (stream, isSaved) => {
    const plant = () => stream.next().value;
    const everyKind = Object.entries(SCHEMAS).map(([kind, schema]) => {
      const { metadata, ...fields } = filled(schema, plant);
      return { kind, ...fields, metadata: { ...metadata, name: AUTOSCALER_STATUS.name, namespace: 'other' } };
    });
    const waiting = { reason: 'CreateContainerError', message: plant() };
    const told = [
      node('a'),
      starting({ containerStatuses: [{ name: 'app', state: { waiting } }] }),
      ...(isSaved ? [savedInfo({ kind: 'Event', outcome: 'failed', detail: plant() })] : []),
    ];
    const { shown, saved } = await outputsFor([...everyKind, ...told], { namespace: 'shop' });
    expect(shown).toContain('***');
    expect(saved.split('***').length).toBeGreaterThan(2000);
    expect((shown + saved).match(new RegExp(`.{0,80}${SECRET_MARK}`))?.[0]).toBeUndefined();
  };
  await fc.assert(fc.asyncProperty(fc.infiniteStream(credentials), fc.boolean(), check), {
    seed: 1,
    numRuns: 4,
    endOnFailure: true,
  });
});

test('a running pod from protobuf, which passes no schema, is masked too', async () => {
  const encode = (fields) => {
    const writer = new PbfWriter();
    for (const [number, value] of Object.entries(fields))
      writer.writeBytesField(Number(number), typeof value === 'string' ? Buffer.from(value) : encode(value));
    return writer.finish();
  };
  const check = async (text) => {
    const metadata = { 1: 'web', 12: { 1: ANNOTATION.argoTracking, 2: text } };
    const spec = { 1: { 1: 'disk', 2: { 22: { 2: text } } }, 2: { 1: 'app' }, 10: 'a' };
    const list = encode({ 1: { 2: 'PodList' }, 2: { 1: {}, 2: { 1: metadata, 2: spec, 3: { 1: 'Running' } } } });
    const bytes = Buffer.concat([Buffer.from('k8s\0'), list]);
    const [kept] = (await decodeAll(decodeList, 'Pod', bytes, { detail: 'slim' })).objects;
    expect(kept.spec.volumes[0].azureDisk.diskURI).toContain('***');
    expect(JSON.stringify(kept)).not.toContain(SECRET_MARK);
  };
  await fc.assert(fc.asyncProperty(credentials, check), { seed: 1, numRuns: 50 });
});

test('a field that is refused is not quoted with its credential', async () => {
  const refused = outputsFor([pod('web', { priority: 'https://ci:hunter2@git.example' })]);
  await expect(refused).rejects.toThrow('but is "https://ci:***@git.example"');
});

test.each([
  ['a command', { command: ['sh', '-c', 'mysqladmin ping -p hunter2 -h db; nc -z hunter2.x 1'] }, undefined, []],
  [
    'an old saved file',
    {},
    { [ANNOTATION.initHosts]: 'init=hunter2,init=db' },
    [savedInfo(...['hunter2', 'db'].map((name) => ({ kind: 'Service', namespace: 'shop', name, outcome: 'read' })))],
  ],
])('of the words of %s, only a Service is shown or saved', async (_, invocation, annotations, info) => {
  const web = starting(
    { initContainerStatuses: [{ name: 'init', state: { running: { startedAt: minutesAgo(9) } } }] },
    { annotations, initContainers: [{ name: 'init', image: 'app:1', ...invocation }] },
  );
  const db = object('Service', 'db', { spec: { selector: { app: 'db' } } });
  const { shown, saved } = await outputsFor([...info, node('a'), db, web]);
  expect(shown).toContain('needs Service db');
  expect(shown + saved).not.toContain('hunter2');
});
