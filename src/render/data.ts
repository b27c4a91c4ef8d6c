import { dump } from 'js-yaml';
import type { Report } from '../model/report.js';
import { escapeUnsafe } from './safe-text.js';

export const toJson = (report: Report, oneLine: boolean): string =>
  `${escapeUnsafe(JSON.stringify(report, undefined, oneLine ? undefined : 2))}\n`;

export function toYaml(report: Report): string {
  const options = { lineWidth: -1, noRefs: true, skipInvalid: true };
  const plain = dump(report, options);
  // Only double-quoted YAML has escapes.
  return escapeUnsafe(plain) === plain
    ? plain
    : escapeUnsafe(dump(report, { ...options, forceQuotes: true, quotingType: '"' }));
}
