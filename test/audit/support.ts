import { audit, exitCodeOf, render } from '../../src/library/index.js';
import { POOL } from '../drain/support.js';
import { node } from '../support/builders.js';
import { ZONE } from '../support/volumes.js';

/** Nodes of 4 CPUs, each in the zone that its first letter names. */
export const zoned = (names, rest = {}) =>
  names.map((name) => node(name, { ...rest, labels: { [POOL]: 'general', [ZONE]: name[0], ...rest.labels } }));

export async function auditOf(objects, options = {}) {
  const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects.flat() });
  const report = await audit({ from: ['-'], input, ...options });
  const of = (kind) => report.audit.losses.filter((loss) => loss.kind === kind);
  const text = render(report, { width: 200 }).replace(/\s+/g, ' ');
  return { ...report.audit, report, code: exitCodeOf(report), text, of };
}
