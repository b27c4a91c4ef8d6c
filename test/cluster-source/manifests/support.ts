import { exitCodeOf } from '../../../src/commands/exit-codes.js';
import { queryOf } from '../../../src/commands/options.js';
import { diagnose } from '../../../src/diagnose/index.js';
import { Failure } from '../../../src/model/failure.js';
import { node, pod } from '../../support/builders.js';
import { fileOf, json, stdinOf } from '../files/dumps.js';

const ROOMY = [node('a', { labels: { pool: 'general' } }), pod('kube-system/dns', { nodeName: 'a' })];

/** What `-f - --from` does with this text: the exit code, and the report or the lines of the error. */
export async function gate(text, { cluster = ROOMY, ...query } = {}) {
  const defaults = queryOf({ filename: ['-'], from: [fileOf(json(cluster))], namespace: 'shop' }, []);
  try {
    const report = await diagnose({ ...defaults, ...query }, { stdin: () => stdinOf(text) });
    return { code: exitCodeOf(report), report };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return { code: 3, error: `${error.message}\n${error.nextStep ?? ''}` };
  }
}
