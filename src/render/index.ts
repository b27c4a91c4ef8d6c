import type { Report } from '../model/report.js';
import { toJson, toYaml } from './data.js';
import type { Section } from './document.js';
import { DEFAULT_WIDTH, type RenderOptions } from './formats.js';
import { toMarkdown } from './markdown.js';
import { reportSections } from './report-sections.js';
import { toText } from './text.js';
import { updateSections } from './updates.js';

const timeOf = (report: Report): string => `${report.time.slice(11, 19)} UTC`;

/** The report as the command prints it. */
export function render(report: Report, options: RenderOptions = {}): string {
  const { format = 'text', width = DEFAULT_WIDTH, colour = false, streaming = false, previous } = options;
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
      return toText(sections(), { width, colour }) + (streaming && !previous ? '\n' : '');
  }
}
