import { describe, expect, test } from '@jest/globals';
import { explainMissingPods, missingPodsNeeds } from '../../../src/explain/missing-pods/index.js';
import { minutesAgo, object, ownedBy, pod, snapshotOf } from '../../support/builders.js';
import { callsOf, said } from '../../support/said.js';
import { replicaSet, workload } from '../../support/workloads.js';

const web = workload('Deployment', 'web', {}, { replicas: 3 });
const revision = (number, replicas, status?) => replicaSet(web, number, { replicas, status });
const current = revision(2, 3);

const explained = (subject, objects = []) => explainMissingPods(subject, snapshotOf([subject, ...objects]));
const failure = (about, text, times) => said(about, 'controller', 'FailedCreate', `Error creating: ${text}`, times);
const forbidden = (text) => `pods "web-2-" is forbidden: ${text}`;
const QUOTA = forbidden(
  'exceeded quota: team, requested: limits.memory=1Gi,requests.cpu=500m, used: limits.memory=2Gi,requests.cpu=1, limited: limits.memory=2Gi,requests.cpu=1',
);

test.each([
  ['QuotaExceeded', QUOTA, 'requests.cpu: 1 of 1 is used, and the next pod needs 500m'],
  [
    'QuotaNeedsResources',
    forbidden('failed quota: team: must specify limits.cpu for: app,proxy; requests.cpu for: app'),
    'set limits.cpu and requests.cpu',
  ],
  [
    'QuotaNeedsResources',
    forbidden('failed quota: team: must specify limits.cpu,limits.memory'),
    'set limits.cpu and limits.memory',
  ],
  ['LimitRangeViolated', forbidden('[maximum cpu usage per Container is 1, but limit is 2]'), 'is 1, but limit is 2'],
  [
    'LimitRangeViolated',
    'Pod "web-2-x" is invalid: spec.containers[0].resources.requests: Invalid value: "2": must be less than or equal to cpu limit of 500m',
    'cpu request is above the default limit',
  ],
  [
    'PodSecurityViolated',
    forbidden(
      'violates PodSecurity "baseline:latest": host namespaces (hostNetwork=true, hostPID=true), hostPort (port 80)',
    ),
    '|- host namespaces (hostNetwork=true, hostPID=true)|- hostPort',
  ],
  [
    'AdmissionDenied',
    'admission webhook "check.example.com" denied the request: serviceaccount "x" not found',
    'webhook check.example.com denies',
  ],
  [
    'AdmissionDenied',
    forbidden("ValidatingAdmissionPolicy 'owners' with binding 'all' denied request: name an owner"),
    'name an owner',
  ],
  [
    'WebhookUnreachable',
    'Internal error occurred: failed calling webhook "inject.example.com": failed to call webhook: no endpoints available',
    'no endpoints available',
  ],
  [
    'ServiceAccountMissing',
    forbidden('error looking up service account shop/api: serviceaccount "api" not found'),
    'ServiceAccount api does not exist',
  ],
  ['PriorityClassMissing', forbidden('no PriorityClass with name hihg was found'), 'The cluster has high'],
  [
    'RuntimeClassMissing',
    forbidden('pod rejected: RuntimeClass "gvisor" not found'),
    'RuntimeClass gvisor does not exist',
  ],
  [
    'PodCreationFailed',
    forbidden('unable to validate against any security context constraint'),
    'security context constraint',
  ],
])('%s from %s', (code, text, words) => {
  const { verdict, findings } = explained(web, [
    current,
    failure(current, text),
    object('PriorityClass', 'high'),
    object('ResourceQuota', 'team'),
    object('LimitRange', 'bounds'),
  ]);
  expect([verdict, findings[0].code]).toEqual(['blocked', code]);
  expect([findings[0].headline, ...(findings[0].evidence ?? [])].join('|')).toContain(words);
});

describe('a quota', () => {
  const team = object('ResourceQuota', 'team');

  test('is raised by what the missing pods need', () => {
    const { summary, findings } = explained(web, [
      current,
      team,
      pod('web-2-a', { owner: current }),
      failure(current, QUOTA),
    ]);
    expect(summary).toMatch(/^only 1 of its 3 pods could be created/);
    expect(callsOf(findings[0])).toEqual([
      'patch resourcequota team --type=merge -p {"spec":{"hard":{"limits.memory":"4Gi","requests.cpu":"2"}}}',
    ]);
  });

  test('that has room now needs only patience', () => {
    const amounts = (cpu, memory) => ({ 'requests.cpu': cpu, 'limits.memory': memory });
    const quota = object('ResourceQuota', 'team', { status: { hard: amounts('8', '8Gi'), used: amounts('1', '2Gi') } });
    expect(explained(web, [current, quota, failure(current, QUOTA)]).waitHelps).toBe(true);
  });

  test('that old pods hold can be met by rolling without a surge', () => {
    const old = revision(1, 3);
    const { findings } = explained(web, [old, current, team, pod('web-1-a', { owner: old }), failure(current, QUOTA)]);
    expect(callsOf(findings[0])[0]).toContain('"maxSurge":0');
  });
});

describe('a refusal whose reason has gone since the controller last tried', () => {
  const SECURITY = forbidden('violates PodSecurity "restricted:latest": runAsNonRoot != true');
  const enforcing = (level) =>
    object('Namespace', 'shop', { metadata: { labels: { 'pod-security.kubernetes.io/enforce': level } } });
  const webhooks = [{ name: 'inject.example.com', failurePolicy: 'Ignore' }];
  const OVER_MAXIMUM = forbidden('[maximum cpu usage per Container is 1, but limit is 2]');
  const NO_LIMIT = forbidden('maximum cpu usage per Pod is 500m.  No limit is specified');
  const maximum = (cpu) => object('LimitRange', 'sizes', { spec: { limits: [{ type: 'Container', max: { cpu } }] } });
  const podsOnly = { status: { hard: { pods: '9' }, used: { pods: '1' } } };

  test.each([
    ['exists now', true, forbidden('serviceaccount "api" not found'), [object('ServiceAccount', 'api')]],
    ['enforces privileged now', true, SECURITY, [enforcing('privileged')]],
    ['enforces baseline now', null, SECURITY, [enforcing('baseline')]],
    ['which its pods violate', false, SECURITY, [enforcing('restricted')]],
    ['has room now', true, QUOTA, [object('ResourceQuota', 'team', podsOnly)]],
    ['has no such ResourceQuota now', null, QUOTA, []],
    ['has none now', true, OVER_MAXIMUM, []],
    ['has other bounds now', null, OVER_MAXIMUM, [maximum('2')]],
    ['outside the bounds of LimitRange sizes', false, OVER_MAXIMUM, [maximum('1000m')]],
    ['outside the bounds of LimitRange sizes', false, NO_LIMIT, [maximum('500m')]],
    [
      'lets pods past now',
      true,
      'Internal error occurred: failed calling webhook "inject.example.com": no endpoints available',
      [object('MutatingWebhookConfiguration', 'inject', { webhooks })],
    ],
  ])('%s', (words, waitHelps, text, objects) => {
    const answer = explained(web, [current, failure(current, text), ...objects]);
    expect([answer.summary, answer.waitHelps]).toEqual([expect.stringContaining(words), waitHelps]);
  });
});

test("a Job that is refused is not said to wait for a pod that won't terminate", () => {
  const job = workload('Job', 'once');
  const metadata = { deletionTimestamp: minutesAgo(60), finalizers: ['example.com/keep'] };
  const leaving = pod('once-a', { owner: job, nodeName: 'a', metadata });
  const refusal = failure(job, forbidden('serviceaccount "api" not found'));
  expect(explained(job, [leaving]).findings[0].evidence[0]).toContain('only once this one is gone');
  expect(explained(job, [leaving, refusal]).findings[0].code).toBe('ServiceAccountMissing');
});

describe('which failure counts', () => {
  test('the condition outlives the events', () => {
    const conditions = [{ type: 'ReplicaFailure', status: 'True', reason: 'FailedCreate', message: QUOTA }];
    expect(explained(web, [revision(2, 3, { conditions })]).findings[0].code).toBe('QuotaExceeded');
  });

  test('that of a Deployment whose ReplicaSet was refused', () => {
    const message = 'Failed to create new replica set "web-1": replicasets.apps "web-1" is forbidden: not today';
    const status = { conditions: [{ type: 'Progressing', status: 'False', reason: 'ReplicaSetCreateError', message }] };
    expect(explained({ ...web, status }).findings[0].headline).toMatch(/refuses to create them: "not today"$/);
  });

  test("not an older revision's", () => {
    expect(explained(web, [revision(1, 1), current, failure(revision(1, 1), QUOTA)])).toBeUndefined();
  });

  test('not one that a created pod has overtaken', () => {
    const events = [
      failure(current, QUOTA, { minutes: 9 }),
      said(current, 'controller', 'SuccessfulCreate', 'Created pod'),
    ];
    expect(explained(web, [current, ...events])).toBeUndefined();
  });

  test.each([
    [workload('StatefulSet', 'db'), `create Pod db-0 in StatefulSet db failed error: ${QUOTA}`],
    [workload('DaemonSet', 'agent'), QUOTA],
    [workload('CronJob', 'nightly'), `Error creating job: ${QUOTA}`],
    [workload('Job', 'once'), `(combined from similar events): Error creating: ${QUOTA}`],
  ])('that of a $kind', (subject, message) => {
    expect(explained(subject, [said(subject, 'controller', 'FailedCreate', message)]).findings[0].code).toBe(
      'QuotaExceeded',
    );
  });
});

describe('a workload that is held back', () => {
  const queueLabel = { labels: { 'kueue.x-k8s.io/queue-name': 'night' } };

  test('a suspended Job can be resumed', () => {
    const [finding] = explained(workload('Job', 'once', {}, { suspend: true })).findings;
    expect([finding.code, ...callsOf(finding)]).toEqual([
      'WorkloadSuspended',
      'patch job once --type=merge -p {"spec":{"suspend":false}}',
    ]);
  });

  test('one that Kueue has queued is left to Kueue', () => {
    const job = workload('Job', 'once', {}, { suspend: true, ...queueLabel });
    const conditions = [{ type: 'QuotaReserved', status: 'False', message: 'insufficient unused quota for cpu' }];
    const { findings, waitHelps } = explained(job, [
      object('Workload', 'job-once', { metadata: ownedBy(job), status: { conditions } }),
    ]);
    expect([findings[0].code, waitHelps]).toEqual(['WaitingInQueue', true]);
    expect(callsOf(findings[0]).join()).not.toContain('patch');
    expect(missingPodsNeeds(job, snapshotOf([job]))).toEqual([{ kind: 'Workload', namespace: 'shop' }]);
  });

  test('a Deployment that was paused from the start', () => {
    expect(explained(workload('Deployment', 'web', {}, { paused: true })).summary).toBe(
      'Deployment web is paused, so it creates no pod',
    );
  });
});

test.each([
  [workload('Deployment', 'web', {}, { replicas: 0 }), 'scaled to zero'],
  [workload('StatefulSet', 'db', {}, { replicas: 0 }), 'scaled to zero'],
  [workload('Job', 'once', {}, { status: { conditions: [{ type: 'Complete', status: 'True' }] } }), 'completed'],
  [workload('CronJob', 'nightly', {}, { suspend: true }), 'suspended'],
])('a $kind that wants no pod is not stuck', (subject, words) => {
  expect(explained(subject)).toMatchObject({
    verdict: 'running',
    summary: expect.stringContaining(words),
    findings: [],
  });
});
