import { cpus, totalmem } from 'node:os';

export const count = (number) => number.toLocaleString('en-US');
export const seconds = (value) => (value < 1 ? `${Math.round(value * 1000)} ms` : `${value.toFixed(1)} s`);
export const ratio = (value) => `${value.toFixed(2)}x`;
export const mebibytes = (value) => `${Math.round(value)} MiB`;
export const megabytes = (value) => `${value.toFixed(2)} MB`;

/** A row of figures, one for each case. */
export const row = (measure, figures, format) => [measure, figures.map(format).join(' / ')];

export function markdown(rows, facts) {
  const machine = `${cpus().length} cores (${cpus()[0].model.trim()}), ${Math.round(totalmem() / 2 ** 30)} GiB`;
  const lines = [['Measure', 'Figure'], ['---', '--:'], ...rows].map((cells) => `| ${cells.join(' | ')} |`);
  return `${lines.join('\n')}\n\n${[machine, process.platform, `Node.js ${process.version}`, ...facts].join('; ')}.`;
}
