import { expect, test } from '@jest/globals';
import { explainFocus } from '../../src/explain/named-node.js';
import { node, pod } from '../support/builders.js';
import { workload } from '../support/workloads.js';
import { nodeAffinity, oneOf, situationOf, taint } from './explained.js';

const focusOn = (name, subject, objects, options) => explainFocus(situationOf(subject, objects, options), name);
const nodes = [node('worker'), node('master', { taints: [taint('system', 'true')] })];

test('a toleration permits a node without attracting the pod', () => {
  const subject = pod('web', { nodeName: 'worker', tolerations: [taint('system', 'true')] });
  const { summary, evidence, blockers } = focusOn('master', subject, nodes);
  expect(summary).toBe('nothing forbids master, but nothing draws the pod there');
  expect(evidence[0]).toMatch(/only permits.*nodeSelector or an affinity/);
  expect(blockers).toEqual([]);
});

test('a running pod is judged as if it came now', () => {
  const subject = pod('web', { nodeName: 'worker', tolerations: [{ key: 'system' }] });
  const { summary, evidence, blockers } = focusOn('master', subject, nodes);
  expect(summary).toBe('master is ruled out by TaintToleration');
  expect(evidence.join()).toContain('Exists');
  expect(blockers).toHaveLength(1);
});

test('its own node needs no answer', () => {
  expect(focusOn('worker', pod('web', { nodeName: 'worker' }), nodes).summary).toBe('it is on worker already');
});

test("a DaemonSet's pin is not the reason why it has no pod on another node", () => {
  const owner = workload('DaemonSet', 'agent');
  const subject = pod('agent-1', {
    owner,
    nodeName: 'worker',
    affinity: nodeAffinity({ matchFields: [oneOf('metadata.name', 'worker')] }),
  });
  expect(focusOn('master', subject, [owner, ...nodes]).summary).toBe('master is ruled out by TaintToleration');
});

test('unchecked rules are not passed off as permission', () => {
  expect(focusOn('worker', pod('web'), nodes, { unread: ['Pod'] }).summary).toMatch(/some could not be checked/);
});

test('a node that could not be read is not judged', () => {
  expect(focusOn('worker', pod('web'), [], { unread: ['Node'] }).summary).toMatch(/could not be read/);
});
