import { parseArgs } from 'node:util';
import { KUBERNETES_NODE_LIMIT } from './local.js';

const ROWS = ['start-up', 'one-pod', 'latency', 'triage', 'drain', 'audit', 'dumps', 'interrupt', 'in-memory'];

const OPTIONS = {
  rows: { type: 'string', default: ROWS.join(',') },
  nodes: { type: 'string', default: '10,100,1000' },
  'memory-nodes': { type: 'string', default: `${KUBERNETES_NODE_LIMIT}` },
  runs: { type: 'string', default: '5' },
  keep: { type: 'boolean' },
  reuse: { type: 'string' },
};

const USAGE = `npm run bench -- [--rows ${ROWS.join(',')}] [--nodes N,…] [--memory-nodes N] [--runs N] [--keep | --reuse FILE]`;

function positive(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`"${text}" is not a positive whole number.`);
  return Number(text);
}

export function readOptions() {
  try {
    const { values } = parseArgs({ options: OPTIONS });
    const rows = new Set(values.rows.split(','));
    for (const name of rows) if (!ROWS.includes(name)) throw new Error(`There is no row "${name}".`);
    const sizes = values.nodes
      .split(',')
      .map(positive)
      .sort((a, b) => a - b);
    return { ...values, rows, sizes, runs: positive(values.runs), memoryNodes: positive(values['memory-nodes']) };
  } catch (error) {
    console.error(`error: ${error.message}\nusage: ${USAGE}`);
    process.exit(2);
  }
}
