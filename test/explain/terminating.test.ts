import { describe, expect, test } from '@jest/globals';
import { ZONE } from '../../src/model/well-known.js';
import { node, pod, refused } from '../support/builders.js';
import { callsOf } from '../support/said.js';
import { terminating, unreachable } from '../support/terminating.js';
import { bound, mounting } from '../support/volumes.js';
import { deployed, workload } from '../support/workloads.js';
import { avoiding, explained, podTerm } from './explained.js';

const FINALIZER = { finalizers: ['example.com/drain'] };

describe.each([
  ['a host port', { ports: [{ hostPort: 80 }] }, 'host port 80/TCP', 'HostPortTaken'],
  ['room', { requests: { cpu: '3' } }, 'the cpu that it needs', 'InsufficientResources'],
])('a terminating pod that holds %s', (_, spec, what, ordinaryCode) => {
  const [subject, old] = [pod('new', { ...spec, status: refused() }), pod('old', { ...spec, nodeName: 'a' })];

  test('is the whole cause once it is stuck, and a new node is no fix', () => {
    const { codes, summary, waitHelps, advice } = explained(subject, [node('a'), terminating(old, 10, FINALIZER)]);
    expect([codes, waitHelps]).toEqual([['PodStuckTerminating'], false]);
    expect(summary).toBe(`shop/old holds ${what}, and is stuck Terminating behind the finalizer example.com/drain`);
    expect(advice).not.toContain('add a node');
  });

  test('is only waited for within its grace period', () => {
    const { codes, waitHelps } = explained(subject, [node('a'), terminating(old, -1, FINALIZER)]);
    expect([codes, waitHelps]).toEqual([[ordinaryCode], true]);
  });
});

test('a stuck pod whose room would not be enough is no cause', () => {
  const holders = [
    terminating(pod('old', { nodeName: 'a', requests: { cpu: '1' } })),
    pod('big', { nodeName: 'a', requests: { cpu: '3' } }),
  ];
  const { codes } = explained(pod('new', { requests: { cpu: '2' } }), [node('a'), ...holders]);
  expect(codes).toEqual(['InsufficientResources']);
});

test('a replica that is stuck in a lost zone is named with that zone', () => {
  const spec = { affinity: avoiding(podTerm({ app: 'web' }, ZONE)) };
  const [web, set, kept, lost, subject] = deployed(workload('Deployment', 'web', spec), ['a', 'b', undefined]);
  const nodes = [node('a', { labels: { [ZONE]: 'east' } }), unreachable('b', { labels: { [ZONE]: 'west' } })];
  const { summary, waitHelps } = explained(subject, [web, set, kept, terminating(lost, -1), ...nodes]);
  expect(summary).toContain('stuck Terminating on b (zone west), which is unreachable');
  expect(waitHelps).toBe(false);
});

describe('the way out of an unreachable node', () => {
  const data = bound('data', {}, { accessModes: ['ReadWriteOncePod'] });
  const holder = terminating(pod('old', { nodeName: 'b', ...mounting('data') }));
  const ask = (dead, options?) => explained(pod('new', mounting('data')), [node('a'), dead, ...data, holder], options);

  test('for a pod with a claim is to see that the node is off first', () => {
    const { findings, waitHelps } = ask(unreachable('b'));
    expect([findings[0].headline, waitHelps]).toEqual([expect.stringContaining('old holds its claim data'), false]);
    expect(findings[0].advice.map(({ title }) => title)).toEqual([
      'bring b back, or make sure that it is powered off',
      'only once b is powered off, mark it out of service',
    ]);
    expect(callsOf(findings[0]).at(-1)).toMatch(
      /^taint nodes? b node.kubernetes.io\/out-of-service=nodeshutdown:NoExecute/,
    );
  });

  test('is a forced deletion where the release has no out-of-service taint', () => {
    const { advice } = explained(holder, [unreachable('b')], { version: 'v1.25.3' });
    expect(advice).toContain('only once b is powered off, force-delete old');
  });

  test('is to wait, once the node is marked out of service', () => {
    const dead = unreachable('b', { taints: [{ key: 'node.kubernetes.io/out-of-service', effect: 'NoExecute' }] });
    expect(explained(holder, [dead]).verdict).toBe('running');
  });
});
