// Each folder of fixtures holds files that a release saved from a control plane, and what that build said of them.
// Never record one again: a new release gets a folder of its own.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from '@jest/globals';
import { Ajv } from 'ajv';
import { load } from 'js-yaml';
import { ROOT } from '../../scripts/lib/paths.js';
import { causeEntries } from '../../scripts/lib/cause-entries.js';
import { snapshotInfoOf } from '../../src/cluster/files/snapshot-info.js';
import { FLAGS } from '../../src/commands/flags.js';
import { diagnose } from '../../src/library/index.js';
import { everythingIn, openPaths } from '../cluster-source/files/dumps.js';
import { runPlugin } from '../support/run.js';

const FIXTURES = join(ROOT, 'test/compatibility/fixtures');
const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));

/** Every field, as `.pods[].name string`. */
function fieldsOf(value, path = '') {
  if (Array.isArray(value)) return value.flatMap((item) => fieldsOf(item, `${path}[]`));
  if (value === null || typeof value !== 'object') return [`${path} ${typeof value}`];
  return Object.entries(value).flatMap(([key, child]) => fieldsOf(child, `${path}.${key}`));
}

/** Every field of a schema with its type, whether it is required, and each value that it may take. */
function promisesOf(schema, root = schema, path = '') {
  const { $ref, type, enum: values = [], required = [], properties = {}, items, allOf = [] } = schema;
  const referred = $ref
    ? [
        $ref
          .split('/')
          .slice(1)
          .reduce((parent, key) => parent[key], root),
      ]
    : [];
  return [
    ...(type ? [`${path} is ${type}`] : []),
    ...values.map((value) => `${path} may be ${value}`),
    ...required.map((key) => `${path}.${key} is required`),
    ...[...referred, ...allOf].flatMap((part) => promisesOf(part, root, path)),
    ...(items ? promisesOf(items, root, `${path}[]`) : []),
    ...Object.entries(properties).flatMap(([key, field]) => promisesOf(field, root, `${path}.${key}`)),
  ];
}

const lost = (before, now) => [...new Set(before)].filter((one) => !now.includes(one));

/** What a script acts on. The order of entries is not promised. */
const outcomesOf = ({ pods }) =>
  Object.fromEntries(
    pods.map(({ namespace, name, verdict, waitHelps, causes, nodes, fixes }) => [
      `${namespace}/${name}`,
      {
        verdict,
        waitHelps,
        cause: causes[0]?.code,
        rules: nodes?.map(({ name, blockers }) => [name, blockers.map(({ rule }) => rule)]),
        hasProvenFix: fixes.some(({ proven }) => proven),
      },
    ]),
  );

describe.each(readdirSync(FIXTURES))('release %s', (release) => {
  const cwd = join(FIXTURES, release);
  const { flags, causeCodes, exits, answers } = readJson(cwd, 'recorded.json');
  const schema = readJson(cwd, 'report.schema.json');
  const validate = new Ajv({ allowUnionTypes: true }).compile(schema);

  test.each(flags)('keeps the flag $name', ({ name, options = [], ...definition }) => {
    expect(FLAGS[name]).toMatchObject(definition);
    expect(lost(options, FLAGS[name].options)).toEqual([]);
  });

  test('keeps its cause codes', () =>
    expect(
      lost(
        causeCodes,
        causeEntries().map(({ code }) => code),
      ),
    ).toEqual([]));

  test('keeps its JSON fields', () => {
    expect(lost(promisesOf(schema), promisesOf(readJson(ROOT, 'schemas/report.schema.json')))).toEqual([]);
  });

  test.each(exits)('exits with $code for $args', async ({ args, code }) => {
    expect(await runPlugin(args, { cwd })).toMatchObject({ code });
  });

  test.each([...new Set(answers.map(({ args }) => args[args.indexOf('--from') + 1]))])(
    '%s opens whole',
    async (name) => {
      const bytes = readFileSync(join(cwd, name));
      const [{ reads }, ...objects] = load(String(name.endsWith('.gz') ? gunzipSync(bytes) : bytes)).items;
      const snapshot = await openPaths(join(cwd, name));
      expect(new Set(everythingIn(snapshot))).toEqual(new Set(objects));
      expect(snapshot.facts.reads).toEqual(reads);
    },
  );

  test.each(answers)('answers $args as it did', async ({ args, code, report }) => {
    // What 0.1.0 did not read, such as a namespace's Pod Security level, is now a gap that -f must accept.
    const upgrade = release === '0.1.0' && args.includes('-f') ? ['--allow-unchecked'] : [];
    const ran = await runPlugin([...args, ...upgrade, '-o', 'json'], { cwd });
    expect(ran).toMatchObject({ code, stderr: '' });
    const now = JSON.parse(ran.stdout);
    expect(outcomesOf(now)).toEqual(outcomesOf(report));
    expect(lost(fieldsOf(report), fieldsOf(now))).toEqual([]);
    expect(validate(now) ? [] : validate.errors).toEqual([]);
  });
});

test('each format version up to the one that is written has a fixture', () => {
  const { formatVersion } = snapshotInfoOf({ now: 0, reads: [] });
  for (let version = 1; version <= formatVersion; version++) {
    const { items } = readJson(ROOT, `test/cluster-source/files/fixtures/format-${version}.json`);
    expect(items[0].formatVersion).toBe(version);
  }
});

test('a workload that was saved without its counts of pods is not called down', async () => {
  const { pods } = await diagnose({ from: [join(FIXTURES, '0.1.0/starting.json')] });
  expect(pods).toMatchObject([{ owner: { name: 'web' }, verdict: 'starting' }]);
  expect(pods[0].impact).toBeUndefined();
});
