import { expect, test } from '@jest/globals';
import { causeEntries } from '../../scripts/lib/cause-entries.js';
import { CLUSTER_AUTOSCALER, KUEUE } from '../../src/knowledge/signatures/capacity.js';
import { CONTAINER_CREATION, IMAGE_PULL, SANDBOX } from '../../src/knowledge/signatures/kubelet.js';
import { interpret, UNNAMED, type Signatures } from '../../src/knowledge/signatures/match.js';
import { ATTACH, MOUNT, PROVISIONER } from '../../src/knowledge/signatures/storage.js';

const TABLES = {
  IMAGE_PULL,
  SANDBOX,
  CONTAINER_CREATION,
  PROVISIONER,
  MOUNT,
  ATTACH,
  CLUSTER_AUTOSCALER,
  KUEUE,
};

const TABLE: Signatures = {
  rows: [
    {
      pattern: /(?<program>\S+): not installed/,
      meaning: '{node} lacks {program}',
      remedy: 'install {program}',
      look: '-n {namespace} describe pvc {claim}',
    },
    { pattern: /quota|installed/, code: 'Other', waitHelps: null },
  ],
  otherwise: { code: 'Failed', meaning: '{driver} fails', remedy: 'read its log' },
};

test('the first row that matches is filled from the subject and the pattern', () => {
  const { code, details } = interpret(TABLE, 'iscsiadm: not installed', { node: 'n', namespace: 'a', claim: 'b c' });
  expect(code).toBe('Failed');
  expect(details).toEqual({
    headline: 'n lacks iscsiadm',
    advice: [{ title: 'install iscsiadm', calls: [{ namespace: 'a', args: ['describe', 'pvc', 'b c'] }] }],
  });
});

test('a row takes the meaning that it lacks from the table, but not the remedy', () => {
  expect(interpret(TABLE, 'over quota')).toMatchObject({
    isKnown: true,
    code: 'Other',
    details: { headline: 'the provisioner fails', waitHelps: null, advice: [] },
  });
});

test('a quoted name matches no row, and a name is never filled in its turn', () => {
  const { isKnown, details } = interpret(TABLE, 'class "quota-free" broke', { driver: '{node} $&', node: 'n' });
  expect([isKnown, details.headline]).toEqual([false, '{node} $& fails']);
});

test.each(Object.entries(TABLES))(
  'each row of %s has a real code, known names and a command that only reads',
  (_, table: Signatures<string, string>) => {
    for (const row of [...table.rows, table.otherwise]) {
      const groups = 'pattern' in row ? [...row.pattern.source.matchAll(/\(\?<(\w+)>/g)].map(([, name]) => name) : [];
      const names = [...JSON.stringify(row).matchAll(/\{(\w+)\}/g)].map(([, name]) => name);
      expect([...Object.keys(UNNAMED), ...groups]).toEqual(expect.arrayContaining(names));
      expect(causeEntries().map(({ code }) => code)).toContain(row.code ?? table.otherwise.code);
      expect(row.look ?? 'get ').toMatch(/^(-n \S+ )?(get|describe|logs) /);
    }
  },
);
