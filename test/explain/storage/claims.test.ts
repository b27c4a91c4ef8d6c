import { describe, expect, test } from '@jest/globals';
import { nearClaims } from '../../../src/explain/storage/missing-claims.js';
import { minutesAgo, object, ownedBy, pod, podSpec, snapshotOf } from '../../support/builders.js';
import { event } from '../../support/said.js';
import {
  bound,
  claim,
  DEFAULT_CLASS,
  mounting,
  rollout,
  storageClass,
  TENANT,
  volume,
  zonalNode,
} from '../../support/volumes.js';
import { codesFor, only } from '../volume-findings.js';

const cluster = [...zonalNode('a', 'east-1'), storageClass('fast', { annotations: DEFAULT_CLASS })];
const app = pod('app', mounting('data'));

test('a sound claim gives no finding', () => {
  expect(codesFor([app, cluster, bound()])).toEqual([]);
  expect(codesFor([app, cluster, claim()])).toEqual([]);
});

describe('a missing claim', () => {
  test('is offered the near name, with a warning against a new, empty one', () => {
    const { text, holdsPod } = only('ClaimMissing', [app, cluster, bound('data-v2'), claim('mail')]);
    expect(text).toContain('data-v2 (bound to pv-data-v2)');
    expect(text).toContain('empty disk');
    expect(text).not.toContain('mail');
    expect(holdsPod).toBe(true);
  });

  test('points to the volume that its namesake left behind', () => {
    const left = volume('pv-old', { phase: 'Released', claimRef: { namespace: 'shop', name: 'data', uid: 'old' } });
    expect(only('ClaimMissing', [app, cluster, left]).text).toContain('pv-old (Released)');
  });

  test('is not called missing when claims could not be read', () => {
    expect(codesFor([app, cluster], { unread: ['PersistentVolumeClaim'] })).toEqual([]);
  });

  test("is never taken for another replica's, a dying one, or one already mounted", () => {
    const replica = pod('db-1', mounting('data-db-1', 'data-db-1x'));
    const dying = claim('data-db1', { metadata: { deletionTimestamp: minutesAgo(1) } });
    const snapshot = snapshotOf([claim('data-db-0'), claim('data-db-1x'), dying, claim('date-db-1')]);
    expect(nearClaims('data-db-1', replica, snapshot).map(({ metadata }) => metadata.name)).toEqual(['date-db-1']);
  });

  test.each([
    ['db-1', 'ClaimCreationRefused'],
    ['db-10', 'ClaimMissing'],
  ])('of replica db-1, where that of %s was refused, is %s', (replica, code) => {
    const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: claim().spec }];
    const set = object('StatefulSet', 'db', { spec: { template: { spec: podSpec() }, volumeClaimTemplates } });
    const said = `create Claim data-${replica} for Pod ${replica} in StatefulSet db failed error: it is forbidden`;
    const subject = pod('db-1', { owner: set, ...mounting('data-db-1') });
    expect(codesFor([subject, set, cluster, event(set, 'FailedCreate', said)])).toEqual([code]);
  });

  test.each([
    ['v1.34.3', null],
    ['v1.26.9', undefined],
  ])('of a StatefulSet on %s has waitHelps %s', (version, waitHelps) => {
    const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: claim().spec }];
    const set = object('StatefulSet', 'db', { spec: { template: { spec: podSpec() }, volumeClaimTemplates } });
    const finding = only('ClaimMissing', [pod('db-0', { owner: set, ...mounting('data-db-0') }), set, cluster], {
      version,
    });
    expect(finding.waitHelps).toBe(waitHelps);
    expect(finding.commands).toEqual([
      'delete pod --field-selector=metadata.name=db-0,status.phase=Pending --wait=false',
    ]);
  });
});

describe('an ephemeral claim', () => {
  const volumeClaimTemplate = { spec: { resources: { requests: { storage: '50Gi' } } } };
  const job = pod('job', { volumes: [{ name: 'tmp', ephemeral: { volumeClaimTemplate } }] });
  const quota = (key, hard, used) =>
    object('ResourceQuota', 'budget', { status: { hard: { [key]: hard }, used: { [key]: used } } });

  test.each([
    ['requests.storage', '60Gi', '20Gi', 'allows 60Gi of requests.storage; 20Gi is used and claim job-tmp needs 50Gi'],
    ['persistentvolumeclaims', '3', '3', 'allows 3 of persistentvolumeclaims; 3 is used'],
    ['fast.storageclass.storage.k8s.io/requests.storage', '10Gi', '0', 'fast.storageclass'],
  ])('over the quota on %s is found without an event', (key, hard, used, words) => {
    expect(only('ClaimCreationRefused', [job, cluster, quota(key, hard, used)]).message).toContain(words);
  });

  test('that fits its quota exactly is only awaited', () => {
    expect(only('ClaimMissing', [job, cluster, quota('requests.storage', '50Gi', '0')]).waitHelps).toBeNull();
  });

  test('refused for another reason has the event quoted', () => {
    const said =
      'ephemeral volume tmp: create PVC job-tmp: persistentvolumeclaims "job-tmp" is forbidden: maximum storage usage per PersistentVolumeClaim is 5Gi, but request is 50Gi';
    expect(only('ClaimCreationRefused', [job, cluster, event(job, 'FailedBinding', said)]).message).toBe(
      'Claim job-tmp is refused: maximum storage usage per PersistentVolumeClaim is 5Gi, but request is 50Gi',
    );
  });

  test('must belong to the pod', () => {
    expect(only('ClaimNotOwned', [job, cluster, claim('job-tmp')]).message).toContain('has no owner');
    expect(codesFor([job, cluster, claim('job-tmp', { metadata: ownedBy(job) })])).toEqual([]);
  });
});

test('a Lost claim names the volume that is gone', () => {
  const [lost] = bound('data', {}, { phase: 'Lost' });
  expect(only('ClaimLost', [app, cluster, lost]).message).toBe(
    'Claim data is Lost: its volume pv-data no longer exists.',
  );
});

test('a bound claim without its volume is told apart from one whose volume is unread', () => {
  const [orphan] = bound();
  expect(codesFor([app, cluster, orphan])).toEqual(['VolumeMissing']);
  expect(codesFor([app, cluster, orphan], { unread: ['PersistentVolume'] })).toEqual([]);
});

describe('a claim that is being deleted', () => {
  const dying = { metadata: { deletionTimestamp: minutesAgo(2) } };
  const keeper = pod('dump', { nodeName: 'a', ...mounting('data') });

  test('names the pod that keeps it, and first saves the data', () => {
    const { text, commands } = only('ClaimBeingDeleted', [app, keeper, cluster, bound('data', {}, dying)]);
    expect(text).toContain('only while pod dump uses it');
    expect(text).toContain('is Delete: its data is destroyed');
    expect(commands).toEqual(['patch pv pv-data -p {"spec":{"persistentVolumeReclaimPolicy":"Retain"}}']);
  });

  test('needs no command when its volume is retained', () => {
    const retained = bound('data', { persistentVolumeReclaimPolicy: 'Retain' }, dying);
    expect(only('ClaimBeingDeleted', [app, keeper, cluster, retained]).commands).toEqual([]);
  });

  test('leaves the policy open for a tenant, and holds the pod', () => {
    const { text, holdsPod } = only('ClaimBeingDeleted', [app, keeper, bound('data', {}, dying)[0]], TENANT);
    expect(text).toContain('If the reclaim policy of pv-data is Delete');
    expect(holdsPod).toBe(true);
  });
});

describe('a ReadWriteOncePod claim', () => {
  const accessModes = ['ReadWriteOncePod'];
  const exclusive = bound('data', { accessModes }, { accessModes });
  const holder = (rest) => pod('other', { nodeName: 'a', ...mounting('data'), ...rest });

  test('names its holder', () => {
    const { message, waitHelps } = only('ClaimHeldByAnotherPod', [app, holder(), cluster, exclusive]);
    expect(message).toBe('Claim data is ReadWriteOncePod, and pod other on a uses it.');
    expect(waitHelps).toBeUndefined();
  });

  test('is worth waiting for when the holder is terminating', () => {
    const leaving = holder({ metadata: { deletionTimestamp: minutesAgo(0) } });
    expect(only('ClaimHeldByAnotherPod', [app, leaving, cluster, exclusive]).waitHelps).toBe(true);
  });

  test('is free once the holder has finished', () => {
    expect(codesFor([app, holder({ status: { phase: 'Succeeded' } }), cluster, exclusive])).toEqual([]);
  });

  test('deadlocks a rolling update', () => {
    const finding = only('ClaimHeldByAnotherPod', [rollout(mounting('data'), { from: 'a' }), cluster, exclusive]);
    expect(finding.headline).toContain('each waits for the other');
    expect(finding.prevention).toContain('Recreate');
  });
});

describe('a selected node', () => {
  test('that is gone is stale', () => {
    const { headline, commands } = only('StaleSelectedNode', [app, cluster, claim('data', { selected: 'z' })]);
    expect(headline).toContain('z, which no longer exists');
    expect(commands).toEqual(['annotate pvc data volume.kubernetes.io/selected-node-']);
  });

  test('that now rejects the pod is stale', () => {
    const cordoned = zonalNode('b', 'east-1', { unschedulable: true });
    expect(only('StaleSelectedNode', [app, cluster, cordoned, claim('data', { selected: 'b' })]).text).toContain(
      'NodeUnschedulable',
    );
  });

  test('is not called gone when nodes could not be read', () => {
    expect(codesFor([app, storageClass(), claim('data', { selected: 'z' })], { unread: ['Node'] })).not.toContain(
      'StaleSelectedNode',
    );
  });
});
