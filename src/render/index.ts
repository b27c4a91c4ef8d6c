import type { Report } from '../model/report.js';
import { toJson, toYaml } from './data.js';
import type { Section } from './document.js';
import { DEFAULT_WIDTH, type RenderOptions } from './formats.js';
import { toMarkdown } from './markdown.js';
import { reportSections, updateSections } from './report-sections.js';
import { toText } from './text.js';

const timeOf = (report: Report): string => `${report.time.slice(11, 19)} UTC`;

/** JSON and YAML can run to hundreds of megabytes, and come some entries at a time. */
export function* renderInPieces(report: Report, options: RenderOptions = {}): Generator<string, void> {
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
      yield* toJson(report, streaming);
      break;
    case 'yaml':
      if (streaming) yield '---\n';
      yield* toYaml(report);
      break;
    case 'markdown':
      yield toMarkdown(sections()) + (streaming ? '\n' : '');
      break;
    case 'text':
    case 'wide':
      yield toText(sections(), { width, colour }) + (streaming && !previous ? '\n' : '');
  }
}

/** The report as the command prints it. */
export const render = (report: Report, options?: RenderOptions): string =>
  [...renderInPieces(report, options)].join('');
