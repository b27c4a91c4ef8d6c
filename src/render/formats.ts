import type { Report } from '../model/report.js';

export const FORMATS = ['text', 'wide', 'json', 'yaml', 'markdown'] as const;

export type Format = (typeof FORMATS)[number];

export const DEFAULT_WIDTH = 80;

export interface RenderOptions {
  /** `text` unless given. */
  format?: Format;
  /** Columns for `text` and `wide`: 80 unless given. */
  width?: number;
  /** ANSI colours for `text` and `wide`. */
  colour?: boolean;
  /** @internal The report is one of a series, as under `--watch`. */
  streaming?: boolean;
  /** @internal The one before it in that series. People are then told only what has changed. */
  previous?: Report;
}
