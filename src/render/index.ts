import type { Report } from '../model/report.js';
import { toJson, toYaml } from './data.js';
import type { Section } from './document.js';
import type { Format } from './formats.js';
import { toMarkdown } from './markdown.js';
import { reportSections } from './report-sections.js';
import { toText, type Screen } from './text.js';
import { updateSections } from './updates.js';

export interface RenderOptions extends Screen {
  format: Format;
  /** The report is one of a series, as under `--watch`. */
  streaming?: boolean;
  /** The one before it in that series. People are then told only what has changed. */
  previous?: Report;
}

const timeOf = (report: Report): string => `${report.time.slice(11, 19)} UTC`;

export function render(report: Report, { format, streaming = false, previous, ...screen }: RenderOptions): string {
  const sections = (): Section[] =>
    previous
      ? updateSections(previous, report)
      : [
          ...(streaming ? [{ title: `--- ${timeOf(report)}`, tone: 'quiet', blocks: [] } as const] : []),
          ...reportSections(report, format === 'wide'),
        ];
  switch (format) {
    case 'json':
      return toJson(report, streaming);
    case 'yaml':
      return (streaming ? '---\n' : '') + toYaml(report);
    case 'markdown':
      return toMarkdown(sections()) + (streaming ? '\n' : '');
    case 'text':
    case 'wide':
      return toText(sections(), screen) + (streaming && !previous ? '\n' : '');
  }
}
