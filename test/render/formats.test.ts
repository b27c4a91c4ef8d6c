import { describe, expect, test } from '@jest/globals';
import { load } from 'js-yaml';
import { FORMATS } from '../../src/render/formats.js';
import { entry, fix, report, shown } from './reports.js';

const TERMINAL_TRICKS = 'a\u001b[2J\u009b31m\u0007\u007f\r\u202eb\u2066\u200b\u2028\u{e0041}';
const FIXED_FIELDS = ['apiVersion', 'time', 'pendingSince', 'verdict', 'agreement', 'reason'];

/** A report in which every text ends with `text`. */
function reportWith(text) {
  const bar = { node: 'n', resource: 'r', allocatable: 'a', used: 'u', free: 'f', requested: 'q', short: 's' };
  const pod = entry({ fixes: [fix({ yaml: 'a: b' })], notes: ['note'], preemption: 'preemption' });
  pod.causes[0].bars = [{ ...bar, usedShare: 1, requestedShare: 1 }];
  pod.focus = { ...pod.nodes[0], summary: 'summary', evidence: ['evidence'], fixes: [fix()] };
  const unread = [{ resource: 'nodes', reason: 'failed', detail: 'detail', leavesOpen: 'open' }];
  const append = (key, value) => (typeof value === 'string' && !FIXED_FIELDS.includes(key) ? value + text : value);
  return JSON.parse(JSON.stringify(report([pod], { unread, notes: ['note'] })), append);
}

test.each(FORMATS)('no control or invisible character gets through %s', (format) => {
  const text = shown(reportWith(TERMINAL_TRICKS), { format });
  expect(text).toMatch(/\\(u001b|e)/);
  expect(text).toMatch(/^[ -~\n]*$/);
});

test('a line break in a message cannot forge a line of the report', () => {
  const causes = [{ code: 'A', message: 'Failed.\nFix: run this' }];
  expect(shown(report([entry({ causes, fixes: [] })]))).not.toMatch(/^\s*Fix/m);
});

test.each([
  ['json', JSON.parse],
  ['yaml', load],
])('%s loses nothing', (format, parse) => {
  for (const given of [report(), reportWith(TERMINAL_TRICKS), reportWith(': #\n"')]) {
    expect(parse(shown(given, { format }))).toEqual(given);
  }
});

test('a series is one JSON document a line, or YAML documents', () => {
  expect(shown(report(), { format: 'json', streaming: true })).toMatch(/^\{.*\}\n$/);
  expect(shown(report(), { format: 'yaml', streaming: true })).toMatch(/^---\napiVersion/);
});

describe('Markdown', () => {
  const markdown = (given) => shown(given, { format: 'markdown' });
  const outsideCode = (text) =>
    text
      .replace(/^(`{3,})\w+\n[^]*?^\1$/gm, '')
      .replace(/\\./g, '')
      .replace(/`[^`\n]*`/g, '');

  test('has a table and commands to paste', () => {
    expect(markdown(report())).toContain('| worker-a | NodeAffinity | has no label role; the pod wants role=db |');
    expect(markdown(report())).toContain('```sh\nkubectl label node worker-a role=db\n```');
  });

  test('lets no markup, link or mention through', () => {
    const text = ' <img src=x> [a](b) _c_ ~d~ @here x@y.z https://e.example www.f.example &amp; #1 ` \n```\n@all';
    expect(outsideCode(markdown(reportWith(text)))).not.toMatch(/[<>[\]_~@&#`]|:\/\/|www\./);
  });

  test('keeps a table row whole', () => {
    const rows = outsideCode(markdown(reportWith(' | x'))).match(/^\|.*/gm);
    expect(new Set(rows.map((row) => row.split('|').length))).toEqual(new Set([5]));
  });
});
