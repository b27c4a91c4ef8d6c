import { expect, test } from '@jest/globals';
import { project } from '../../src/cluster/objects/project.js';
import { explain } from '../../src/explain/index.js';
import { RULE_NAMES } from '../../src/model/report.js';
import { prepareFilters } from '../../src/predicates/index.js';
import { situationOf } from '../explain/explained.js';
import { minutesAgo, node, pod, snapshotOf } from '../support/builders.js';

const read = (spec) => {
  const web = pod('web', { requests: { cpu: '2' }, metadata: { creationTimestamp: minutesAgo(0) } });
  return project({ ...web, spec: { ...web.spec, ...spec } }, 'whole');
};

test.each([
  [{ placement: { rack: 'r1' } }, 'placement', RULE_NAMES],
  [{ tolerations: [{ key: 'a', expression: 'true' }] }, 'tolerations[0].expression', ['TaintToleration']],
  [{ affinity: { nodeAffinity: { requiredAlways: {} } } }, 'affinity.nodeAffinity.requiredAlways', ['NodeAffinity']],
])('%j is unchecked, also once saved', (spec, path, unchecked) => {
  const subject = project(JSON.parse(JSON.stringify(read(spec))), 'whole');
  const snapshot = snapshotOf([node('a'), node('small', { allocatable: { cpu: '1' } })]);
  const { judge, accepts } = prepareFilters(subject, snapshot);
  expect(judge(snapshot.node('a'))).toMatchObject({ blockers: [], unchecked });
  expect(accepts(snapshot.node('a'))).toBe(false);
  expect(judge(snapshot.node('small')).blockers).toMatchObject([{ reason: 'insufficient' }]);
  const { verdict, summary } = explain(situationOf(subject, [node('a')]));
  expect([verdict, summary]).toEqual(['unknown', expect.stringContaining(`spec.${path}`)]);
});

test.each([
  [{ dnsPolicy: 'None', securityContext: { novel: true } }],
  [{ novel: null }],
  [{ novel: 1, nodeName: 'a' }],
])('%j has nothing that could bear on scheduling', (spec) => {
  expect(read(spec).spec).not.toHaveProperty('unknownFields');
});
