import { exitCodeOf, Failure, tryManifests } from '../../../src/library/index.js';
import { node, object, pod } from '../../support/builders.js';
import { fileOf, json } from '../files/dumps.js';

export const none = (kind, apiVersion = 'v1') => ({ apiVersion, kind: `${kind}List`, items: [] });

const ROOMY = [
  none('ResourceQuota'),
  object('ConfigMap', 'web'),
  node('a', { labels: { pool: 'general' } }),
  pod('kube-system/dns', { nodeName: 'a' }),
];

/** What `-f - --from` does with this text: the exit code, and the report or the lines of the error. */
export async function gate(text, { cluster = ROOMY, ...options } = {}) {
  const defaults = { files: ['-'], from: [fileOf(json(cluster))], connection: { namespace: 'shop' } };
  try {
    const report = await tryManifests({ ...defaults, ...options, input: text });
    return { code: exitCodeOf(report), report };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return { code: 3, error: `${error.message}\n${error.nextStep ?? ''}` };
  }
}
