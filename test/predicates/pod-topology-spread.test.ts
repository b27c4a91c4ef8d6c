import { expect, test } from '@jest/globals';
import { replay } from '../../src/predicates/index.js';
import { node, pod, snapshotOf } from '../support/builders.js';
import { nominatedTo, PASSES, ruleTable, TERMINATING, UNCHECKED } from './outcomes.js';

const OPEN = { a: PASSES, b: PASSES };
const SKEWED = { a: ['skewExceeded'], b: PASSES };
const labels = { app: 'web' };
const NODES = [node('a', { labels: { zone: 'east', disk: 'ssd' } }), node('b', { labels: { zone: 'west' } })];
const constraint = (fields?) => ({
  topologyKey: 'zone',
  maxSkew: 1,
  whenUnsatisfiable: 'DoNotSchedule',
  labelSelector: { matchLabels: labels },
  ...fields,
});
const spread = (fields?, podFields?) => ({ labels, topologySpreadConstraints: [constraint(fields)], ...podFields });
const peer = (fields?, name = 'peer') => pod(name, { labels, nodeName: 'a', ...fields });
const taintedB = node('b', { labels: { zone: 'west' }, taints: [{ key: 'spot', effect: 'NoSchedule' }] });
const onSsd = { nodeSelector: { disk: 'ssd' } };
const both = [peer(), peer({ nodeName: 'b' }, 'second')];

ruleTable('PodTopologySpread', NODES, [
  ['a domain that is ahead', spread(), [peer()], SKEWED],
  ['within maxSkew', spread({ maxSkew: 2 }), [peer()], OPEN],
  ['a soft constraint', spread({ whenUnsatisfiable: 'ScheduleAnyway' }), [peer()], OPEN],
  ['a pod that its own selector misses adds nothing', spread({}, { labels: {} }), [peer()], OPEN],
  ['other namespaces do not count', spread(), [peer({}, 'ops/peer')], OPEN],
  ['nor do terminating pods', spread(), [peer(TERMINATING)], OPEN],
  ['a nominated pod counts on its own node', spread(), [peer(nominatedTo('a'))], SKEWED],
  ['but never lifts the minimum elsewhere', spread(), [peer(), peer(nominatedTo('b'), 'second')], SKEWED],
  [
    'a node without the key fails, and is no domain',
    spread(),
    [node('b'), peer()],
    { a: PASSES, b: ['spreadKeyMissing'] },
  ],
  ['a tainted node is a domain', spread(), [taintedB, peer()], SKEWED],
  ['unless taints are honoured', spread({ nodeTaintsPolicy: 'Honor' }), [taintedB, peer()], OPEN],
  [
    'which they cannot be before 1.26',
    spread({ nodeTaintsPolicy: 'Honor' }),
    [taintedB, peer()],
    SKEWED,
    { version: 'v1.25.3' },
  ],
  ['a node that the pod does not select is no domain', spread({}, onSsd), [peer()], OPEN],
  ['unless affinity is ignored', spread({ nodeAffinityPolicy: 'Ignore' }, onSsd), [peer()], SKEWED],
  ['too few domains make the minimum zero', spread({ minDomains: 3 }), both, { a: SKEWED.a, b: SKEWED.a }],
  ['enough domains', spread({ minDomains: 2 }), both, OPEN],
  ['no selector counts nothing', spread({ labelSelector: undefined }), [peer()], OPEN],
  ['nor does the empty one', spread({ labelSelector: {} }), [peer()], OPEN],
  ['which counted all before 1.27', spread({ labelSelector: {} }), [peer()], SKEWED, { version: 'v1.26.5' }],
  [
    'matchLabelKeys leaves out other revisions',
    spread({ matchLabelKeys: ['rev'] }, { labels: { ...labels, rev: '2' } }),
    [peer()],
    OPEN,
  ],
  ['but not by a key that the pod lacks', spread({ matchLabelKeys: ['rev'] }), [peer()], SKEWED],
  [
    'every constraint is listed, and a node needs all their keys to form a domain',
    { labels, topologySpreadConstraints: [constraint({ topologyKey: 'disk' }), constraint({ topologyKey: 'rack' })] },
    [peer()],
    { a: ['spreadKeyMissing'], b: ['spreadKeyMissing', 'spreadKeyMissing'] },
  ],
  ['pods unread', spread(), [node('b')], { a: UNCHECKED, b: ['spreadKeyMissing'] }, { unread: ['Pod'] }],
]);

test('gives the counts behind a skew', () => {
  const [{ blockers }] = replay(pod('web', spread()), snapshotOf([...NODES, ...both, peer({}, 'third')]));
  const counts = new Map(Object.entries({ east: 2, west: 1 }));
  expect(blockers).toMatchObject([{ index: 0, domain: 'east', counts, minimum: 1, skew: 2 }]);
});
