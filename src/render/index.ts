import type { Report } from '../model/report.js';
import { toJson, toYaml } from './data.js';
import type { Section } from './document.js';
import { DEFAULT_WIDTH, type RenderOptions } from './formats.js';
import { toMarkdown } from './markdown.js';
import { reportSections, updateSections } from './report-sections.js';
import { toText } from './text.js';

/** JSON and YAML can run to hundreds of megabytes, and come some entries at a time. */
export function* renderInPieces(report: Report, options: RenderOptions = {}): Generator<string, void> {
  const { format = 'text', width = DEFAULT_WIDTH, colour = false, streaming = false, previous } = options;
  if (format === 'yaml' && streaming) yield '---\n';
  if (format === 'json' || format === 'yaml')
    return yield* format === 'json' ? toJson(report, streaming) : toYaml(report);
  const stamp: Section[] = streaming
    ? [{ title: `--- ${report.time.slice(11, 19)} UTC`, tone: 'quiet', blocks: [] }]
    : [];
  const sections = previous
    ? updateSections(previous, report)
    : [...stamp, ...reportSections(report, format === 'wide')];
  if (format === 'markdown') yield toMarkdown(sections) + (streaming ? '\n' : '');
  else yield toText(sections, { width, colour }) + (streaming && !previous ? '\n' : '');
}

/** The report as the command prints it. */
export const render = (report: Report, options?: RenderOptions): string =>
  [...renderInPieces(report, options)].join('');
