import { expect, test } from '@jest/globals';
import { node, pod } from '../support/builders.js';
import { answerFor } from '../support/fixes.js';
import { deployed, workload } from '../support/workloads.js';

const worker = node('work', { taints: [{ key: 'critical', effect: 'NoSchedule' }] });
const head = (labels) => node('head', { labels, unschedulable: true });
const app = (spec = {}) => deployed(workload('Deployment', 'ads', spec));
const titlesOf = ({ fixes, scaleUps = [] }) => [...fixes, ...scaleUps].map(({ title }) => title);

const ROLES = [
  { 'node-role.kubernetes.io/control-plane': '' },
  { 'node-role.kubernetes.io/master': 'true' },
  { 'node-role.kubernetes.io/controlplane': 'true' },
  { 'kubernetes.io/role': 'master' },
  { 'node.kubernetes.io/microk8s-controlplane': 'microk8s-controlplane' },
];

test.each(ROLES)('a cordoned node with %j is neither the cause nor the fix', (labels) => {
  const answer = answerFor([head(labels), worker, pod('kube-system/dns', { nodeName: 'head' }), ...app()]);
  expect(answer.causes.map(({ code }) => code)).toEqual(['UntoleratedTaint']);
  expect(titlesOf(answer)).toEqual(['tolerate critical:NoSchedule']);
});

test.each([
  ['the pod selects it', ROLES[0], [worker, ...app({ nodeSelector: ROLES[0] })]],
  ['it is a worker too', { ...ROLES[0], 'node-role.kubernetes.io/worker': '' }, [worker, ...app()]],
  ['it runs ordinary pods', ROLES[0], [worker, pod('web', { nodeName: 'head' }), ...app()]],
  ['there is no other node', ROLES[0], app()],
])('the control plane is meant where %s', (_, labels, objects) => {
  expect(titlesOf(answerFor([head(labels), ...objects]))[0]).toBe('uncordon head');
});

const PROVIDER = { key: 'virtual-kubelet.io/provider', value: 'azure', effect: 'NoSchedule' };
const virtual = node('aci', { labels: { type: 'virtual-kubelet' }, taints: [PROVIDER], allocatable: { cpu: '10k' } });

test('a pod that is too large for every machine is not sent to a virtual node', () => {
  expect(titlesOf(answerFor([node('a'), virtual, ...app({ requests: { cpu: '6' } })]))).toEqual([
    'request 4 cpu',
    'have whoever runs the cluster add a node',
  ]);
});

test.each([
  [[], true],
  [[{ name: 'logs', hostPath: { path: '/var/log' } }], false],
])('for a pod that selects a virtual node and mounts %j, the toleration is proven: %s', (volumes, proven) => {
  const [fix] = answerFor([
    node('a'),
    virtual,
    ...app({ nodeSelector: { type: 'virtual-kubelet' }, volumes }),
  ]).fixes.filter(({ title }) => title.startsWith('tolerate'));
  expect(fix.proven).toBe(proven);
});
