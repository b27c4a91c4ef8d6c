import { describe, expect, test } from '@jest/globals';
import { node, pod, REQUIRED } from '../../support/builders.js';
import { explained, podTerm } from '../explained.js';

const labels = { app: 'web' };
const notOps = { key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: ['ops'] };
const term = { ...podTerm(labels), namespaceSelector: { matchExpressions: [notOps] } };
const web = (kind, nodeSelector) => pod('web', { labels, nodeSelector, affinity: { [kind]: { [REQUIRED]: [term] } } });
const peerIn = (namespace) => pod(`${namespace}/peer`, { labels, nodeName: 'a' });

const FAULT =
  'Its namespaceSelector (kubernetes.io/metadata.name notin (ops)) leaves out ops, but a fault in this release of the scheduler makes it match every namespace.';

describe.each([
  ['podAntiAffinity', 'PodAntiAffinityConflict', [node('a')]],
  // Without the fault it would be let through, as the first of its kind.
  ['podAffinity', 'PodAffinityUnmet', [node('a'), node('b')]],
])('%s with a negative namespaceSelector', (kind, code, nodes) => {
  const nodeSelector = nodes.at(-1).metadata.labels;
  const beside = (namespace, version) => explained(web(kind, nodeSelector), [...nodes, peerIn(namespace)], { version });

  test('names the fault where it makes a pod count', () => {
    const { codes, evidence } = beside('ops', 'v1.34.3');
    expect(codes).toEqual([code]);
    expect(evidence.split('\n')).toContain(FAULT);
  });

  test('does not name it where the pod counts as written', () => {
    const { codes, evidence } = beside('data', 'v1.34.3');
    expect(codes).toEqual([code]);
    expect(evidence).not.toContain('fault');
  });

  test('is not blocked in a release without the fault', () => {
    expect(beside('ops', 'v1.33.5').codes).not.toContain(code);
  });
});
