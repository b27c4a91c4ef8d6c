import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect } from '@jest/globals';
import { Ajv } from 'ajv';
import { ROOT } from '../../scripts/lib/paths.js';

/** The published schema allows for fields to come. Here, one that it lacks is a fault. */
const closed = (_, value) => (value?.properties ? { ...value, additionalProperties: false } : value);
const schema = JSON.parse(readFileSync(join(ROOT, 'schemas/report.schema.json'), 'utf8'), closed);
const validate = new Ajv({ allowUnionTypes: true }).compile(schema);

export const schemaErrors = (report) => (validate(report) ? [] : validate.errors);

/** Parses a JSON report and holds it to the schema. */
export function parseReport(text) {
  const report = JSON.parse(text);
  expect(schemaErrors(report)).toEqual([]);
  return report;
}

export const listOf = (items) => JSON.stringify({ apiVersion: 'v1', kind: 'List', items });

/** A folder that lasts for one test file. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'why-pending-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  const path = (name) => join(folder, name);
  const write = (name, items) => {
    writeFileSync(path(name), listOf(items));
    return path(name);
  };
  return { folder, path, write };
}
