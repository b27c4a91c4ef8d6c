import { describe, expect, test } from '@jest/globals';
import { minutesAgo, node, object, pod } from '../../support/builders.js';
import { workload } from '../../support/workloads.js';
import { explained, taint } from '../explained.js';

const GPU = 'nvidia.com/gpu';
const using = (nodeName, cpu, more) => pod(`on-${nodeName}`, { nodeName, requests: { cpu }, ...more });
const wanting = (cpu) => pod('web', { requests: { cpu } });
const container = (name, cpu, more) => ({ name, resources: { requests: { cpu } }, ...more });

describe('a shortage', () => {
  test.each([
    [
      'larger than any node',
      '6',
      '1',
      'RequestExceedsNodeSize',
      'it requests 6 cpu, and no node has more than 4 cpu even when empty',
    ],
    ['a missing m', '500', '1', 'RequestMistyped', 'it requests 500 cpu, where 500m was probably meant'],
    ['a full cluster', '1', '3900m', 'InsufficientResources', 'it requests 1 cpu, and no node has more than 100m free'],
    ['fragmentation', '2', '3', 'FreeResourcesFragmented', 'it requests 2 cpu, and no node has more than 1 cpu free'],
  ])('%s', (_, wanted, used, code, summary) => {
    const cluster = ['a', 'b', 'c'].flatMap((name) => [node(name), using(name, used)]);
    expect(explained(wanting(wanted), cluster)).toMatchObject({ codes: [code], summary, waitHelps: false });
  });

  test('shows the arithmetic for the nearest node first, and who holds the room', () => {
    const finished = pod('done', { nodeName: 'b', requests: { cpu: '3' }, status: { phase: 'Succeeded' } });
    const { findings, evidence, advice } = explained(wanting('2'), [
      node('a'),
      node('b'),
      using('a', '4'),
      using('b', '2500m'),
      finished,
    ]);
    expect(findings[0].bars.map(({ node, used, free, short }) => [node, used, free, short])).toEqual([
      ['b', '2500m', '1500m', '500m'],
      ['a', '4', '0', '2'],
    ]);
    expect(evidence).toContain('Pod shop/on-b 2500m');
    expect(advice).toContain('It needs 2 cpu free after its DaemonSets.');
  });

  test.each([
    [{ metadata: { deletionTimestamp: minutesAgo(0) } }, true],
    [{ owner: workload('Job', 'report') }, null],
  ])('may end by itself when the holder is %j', (holder, waitHelps) => {
    expect(explained(wanting('2'), [node('a'), using('a', '3', holder)]).waitHelps).toBe(waitHelps);
  });

  test('does not end by itself on a node that is tainted as well', () => {
    const leaving = using('a', '3', { metadata: { deletionTimestamp: minutesAgo(0) } });
    expect(explained(wanting('2'), [node('a', { taints: [taint('team')] }), leaving]).waitHelps).toBe(false);
  });

  test('that DaemonSets cause is not cured by a like node', () => {
    const agent = using('a', '1', { owner: workload('DaemonSet', 'agent') });
    expect(explained(wanting('3500m'), [node('a'), agent]).evidence).toContain('DaemonSets alone leave too little');
  });

  test('may be room that is promised to a nominated pod', () => {
    const nominated = pod('urgent', { priority: 10, requests: { cpu: '4' }, status: { nominatedNodeName: 'a' } });
    const { codes, summary } = explained(wanting('1'), [node('a'), nominated]);
    expect(codes).toEqual(['RoomHeldForNominatedPod']);
    expect(summary).toContain('shop/urgent, nominated');
  });

  test('of pod slots names who holds them', () => {
    const { codes, evidence } = explained(pod('web'), [node('a', { allocatable: { pods: '1' } }), using('a', '0')]);
    expect(codes).toEqual(['PodLimitReached']);
    expect(evidence).toContain('a allows 1 pod and holds shop/on-a.');
  });
});

describe('a request is traced to', () => {
  const limitRange = object('LimitRange', 'defaults', {
    spec: { limits: [{ type: 'Container', defaultRequest: { cpu: '5' } }] },
  });
  const five = { requests: { cpu: '5' } };

  test.each([
    ['a limit', { limits: five.requests }, { ...five, limits: five.requests }, /sets a cpu limit and no request/],
    ['a LimitRange', {}, five, /LimitRange defaults supplies its default/],
    [
      'an injected container',
      { containers: [container('app', '1')] },
      { containers: [container('app', '1'), container('proxy', '4')] },
      /proxy: not in the template/,
    ],
  ])('%s', (_, template, admitted, origin) => {
    const owner = workload('StatefulSet', 'web', template);
    expect(explained(pod('web-0', { owner, ...admitted }), [owner, node('a'), limitRange]).evidence).toMatch(origin);
  });

  test.each([
    [
      'an init container',
      { requests: { cpu: '1' }, initContainers: [container('warm', '5')] },
      /Init container warm sets the request/,
    ],
    [
      'a sidecar',
      { requests: { cpu: '2' }, initContainers: [container('mesh', '3', { restartPolicy: 'Always' })] },
      /sum of sidecar mesh \(3\) and app \(2\)/,
    ],
    ['the pod as a whole', { resources: five }, /spec\.resources/],
    [
      'a RuntimeClass',
      { requests: { cpu: '4' }, overhead: { cpu: '250m' }, runtimeClassName: 'vm' },
      /250m of it is the overhead of RuntimeClass vm/,
    ],
    [
      "LimitRanger's note",
      {
        ...five,
        annotations: { 'kubernetes.io/limit-ranger': 'LimitRanger plugin set: cpu, memory request for container app' },
      },
      /a LimitRange supplies/,
    ],
  ])('%s', (_, spec, origin) => {
    expect(explained(pod('web', spec), [node('a')]).evidence).toMatch(origin);
  });

  test('nothing when it is written as it stands', () => {
    const owner = workload('StatefulSet', 'web', five);
    expect(explained(pod('web-0', { owner, ...five }), [owner, node('a'), limitRange]).evidence).toBe('');
  });
});

describe('a device', () => {
  const subject = pod('train', { requests: { [GPU]: '1' } });
  const withCard = (name, more) => node(name, { allocatable: { [GPU]: '1' }, ...more });

  test('that is in use is not called absent', () => {
    const holder = pod('other', { nodeName: 'gpu', requests: { [GPU]: '1' } });
    const { codes, intended } = explained(subject, [node('cpu'), withCard('gpu'), holder]);
    expect(codes).toEqual(['InsufficientResources']);
    expect([...intended]).toEqual(['gpu']);
  });

  test('on a tainted node makes the taint the cause', () => {
    expect(explained(subject, [node('cpu'), withCard('gpu', { taints: [taint(GPU)] })]).codes).toEqual([
      'UntoleratedTaint',
    ]);
  });

  test('that no node offers leads to the plugin on the node that shows signs of one', () => {
    const crashing = {
      conditions: [],
      containerStatuses: [{ name: 'app', state: { waiting: { reason: 'CrashLoopBackOff' } } }],
    };
    const { codes, evidence, advice } = explained(subject, [
      node('cpu'),
      node('gpu', { labels: { 'nvidia.com/gpu.present': 'true' } }),
      pod('kube-system/nvidia-device-plugin-x', { nodeName: 'gpu', status: crashing }),
    ]);
    expect(codes).toEqual(['ResourceNotOffered']);
    expect(evidence).toBe(
      'kube-system/nvidia-device-plugin-x looks like the device plugin on gpu; it is not ready (CrashLoopBackOff).',
    );
    expect(advice).toContain('logs nvidia-device-plugin-x');
  });

  test("that no node offers leads to the taint that keeps the plugin's DaemonSet away", () => {
    const tolerant = pod('train', { requests: { [GPU]: '1' }, tolerations: [taint('gpu')] });
    const cluster = [node('a', { taints: [taint('gpu')] }), workload('DaemonSet', 'kube-system/nvidia-device-plugin')];
    expect(explained(tolerant, cluster).evidence).toContain(
      'DaemonSet kube-system/nvidia-device-plugin does not tolerate gpu:NoSchedule',
    );
  });

  test('whose name is mistyped', () => {
    expect(explained(pod('train', { requests: { 'nvidia.com/gpus': '1' } }), [withCard('gpu')]).evidence).toContain(
      `${GPU} is offered`,
    );
  });

  test('on nodes that the selector rules out keeps those in view', () => {
    const selective = pod('train', { requests: { [GPU]: '1' }, nodeSelector: { pool: 'cpu' } });
    const { evidence, nodeGroups } = explained(selective, [node('cpu', { labels: { pool: 'cpu' } }), withCard('gpu')]);
    expect(evidence).toContain('off the nodes that do: gpu');
    expect(nodeGroups.map(({ intended }) => intended)).toEqual([true, true]);
  });
});
