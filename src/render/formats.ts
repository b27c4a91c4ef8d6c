export const FORMATS = ['text', 'wide', 'json', 'yaml', 'markdown'] as const;

export type Format = (typeof FORMATS)[number];
