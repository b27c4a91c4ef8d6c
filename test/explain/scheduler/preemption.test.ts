import { describe, expect, test } from '@jest/globals';
import { describePreemption, nomination } from '../../../src/explain/scheduler/preemption.js';
import { minutesAgo, node, pod, REQUIRED } from '../../support/builders.js';
import { situationOf } from '../explained.js';

const resident = (name, cpu, fields?) => pod(name, { nodeName: 'a', requests: { cpu }, ...fields });
const web = (fields, others, options?) =>
  situationOf(pod('web', { requests: { cpu: '3' }, priority: 100, ...fields }), [node('a'), ...others], options);
const batch = resident('batch', '2');

describe('a pod without a nomination', () => {
  const db = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app: 'db' } } };
  const needsDb = { affinity: { podAffinity: { [REQUIRED]: [db] } } };

  test.each([
    ['can preempt', web({}, [batch]), /can preempt: evicting pods with a priority below 100 would make room on a/],
    ['can at priority 0', web({ priority: 0 }, [resident('spare', '2', { priority: -1 })]), /can preempt/],
    ['may not', web({ preemptionPolicy: 'Never' }, [batch]), /may not preempt .* would make room on a/],
    ['outranks no pod', web({}, [resident('db', '2', { priority: 100 })]), /none has a priority below the pod's 100/],
    ['outranks too few', web({}, [resident('db', '2', { priority: 100 }), batch]), /would not help/],
    [
      'needs the pod that it would evict',
      web(needsDb, [resident('db', '2', { labels: { app: 'db' } })]),
      /would not help/,
    ],
    ['has another blocker', web({ nodeSelector: { disk: 'ssd' } }, [batch]), /no eviction would clear/],
    ['is too large for the node', web({ requests: { cpu: '5' } }, [batch]), /no eviction would clear/],
  ])('%s', (_, situation, sentence) => {
    expect(describePreemption(situation)).toMatch(sentence);
  });

  test.each([
    ['all priorities are equal', web({ priority: 0 }, [batch])],
    ['the pod fits', web({}, [])],
    ['pods were not read', web({ requests: { cpu: '5' } }, [], { unread: ['Pod'] })],
  ])('hears nothing of preemption when %s', (_, situation) => {
    expect(describePreemption(situation)).toBeUndefined();
  });
});

describe('a nominated pod', () => {
  const nominated = { status: { nominatedNodeName: 'a' } };
  const victim = (minutesLeft, metadata?) =>
    resident('batch', '2', { metadata: { deletionTimestamp: minutesAgo(-minutesLeft), ...metadata } });

  test('waits for its victims', () => {
    const situation = web(nominated, [victim(5), resident('bystander', '1')]);
    expect(nomination(situation)).toMatchObject({
      code: 'AwaitingPreemption',
      headline: 'it is nominated to a, and waits for the preempted pod shop/batch to exit',
      evidence: expect.arrayContaining([expect.stringMatching(/grace period ends in 5m/)]),
      waitHelps: true,
    });
    expect(describePreemption(situation)).toBeUndefined();
  });

  test('is not told to wait for one that is stuck', () => {
    expect(nomination(web(nominated, [victim(-30, { finalizers: ['example.com/backup'] })]))).toMatchObject({
      code: 'PreemptionVictimStuck',
      headline: expect.stringContaining('finalizer example.com/backup'),
      waitHelps: false,
    });
  });

  test('claims no preemption that it cannot see', () => {
    const finding = nomination(web(nominated, [], { unread: ['Pod'], version: 'v1.35.0' }));
    expect([finding.waitHelps, finding.evidence.at(-1)]).toEqual([
      null,
      expect.stringMatching(/may have been no preemption/),
    ]);
  });

  test.each([
    [
      'its victims free too little',
      web(nominated, [victim(5), resident('late', '2')]),
      /no preemption under way there makes room/,
    ],
    ['its node is gone', web({ status: { nominatedNodeName: 'b' } }, [batch]), /that node is gone/],
    ['its victims are gone', web(nominated, []), /the pods that it preempted have gone/],
    ['it may just be binding', web(nominated, [], { version: 'v1.35.0' }), /both after preempting and while binding/],
  ])('is not waiting when %s', (_, situation, sentence) => {
    expect([nomination(situation), describePreemption(situation)]).toEqual([
      undefined,
      expect.stringMatching(sentence),
    ]);
  });
});
