import { execFileSync } from 'node:child_process';
import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { load } from 'js-yaml';
import { spell } from '../../src/fixes/spell/commands.js';
import { node, ownedBy, pod } from '../support/builders.js';
import { fixesFor, provenFor } from '../support/fixes.js';
import { claim } from '../support/volumes.js';
import { deployed, workload } from '../support/workloads.js';

const tainted = node('a', { taints: [{ key: 'gpu', effect: 'NoSchedule' }] });
const ssd = node('a', { labels: { disk: 'ssd' } });
const mistyped = { nodeSelector: { disk: 'SSD' } };
const commandsFor = (objects, options?) => provenFor(objects, options)[0].commands;
const verbsOf = (commands) =>
  commands.map((command) => command.replace(/( --type=json)? -p '.*?'/, '').replaceAll('kubectl -n shop ', ''));

const DELETE_PENDING = 'delete pod --field-selector=metadata.name=web-0,status.phase=Pending --wait=false';

describe('an edit to the spec', () => {
  test.each([
    ['Deployment', ['patch deployment web']],
    ['StatefulSet', ['patch statefulset web', DELETE_PENDING]],
    ['ReplicaSet', ['patch replicaset web', DELETE_PENDING]],
  ])('reaches a %s as the API server allows', (kind, verbs) => {
    expect(verbsOf(commandsFor([ssd, ...deployed(workload(kind, 'web', mistyped))]))).toEqual(verbs);
  });

  test("gives a Job's pod its toleration in place, and the CronJob too", () => {
    const cronJob = workload('CronJob', 'nightly');
    const job = workload('Job', 'nightly', {}, { metadata: ownedBy(cronJob) });
    expect(verbsOf(commandsFor([tainted, cronJob, ...deployed(job)]))).toEqual([
      'patch cronjob nightly',
      'patch pod nightly-0',
    ]);
  });

  test('is shown as YAML, unproven, for an owner of an unknown kind', () => {
    const owner = { apiVersion: 'example.com/v1', kind: 'Database', metadata: { name: 'main' } };
    const [fix] = fixesFor([ssd, pod('db', { ...mistyped, owner })]);
    expect(fix).toMatchObject({ proven: false, commands: [], notes: [expect.stringContaining('Database main')] });
    expect(load(fix.yaml)).toEqual({ spec: { nodeSelector: { disk: 'ssd' } } });
  });

  test('is left out where a webhook has changed the same field', () => {
    const [deployment, replicaSet, made] = deployed(workload('Deployment', 'web', { requests: { cpu: '1' } }));
    const resized = {
      ...made,
      spec: { ...made.spec, containers: [{ name: 'app', resources: { requests: { cpu: '9' } } }] },
    };
    expect(provenFor([node('a'), deployment, replicaSet, resized])).toEqual([]);
  });

  test('counts the sidecar that a webhook adds', () => {
    const [deployment, replicaSet, made] = deployed(workload('Deployment', 'web', { requests: { cpu: '4' } }));
    const containers = [...made.spec.containers, { name: 'proxy', resources: { requests: { cpu: '1' } } }];
    expect(
      provenFor([node('a'), deployment, replicaSet, { ...made, spec: { ...made.spec, containers } }])[0].title,
    ).toBe('request 3 cpu');
  });
});

test.each([
  ['Helm release shop', { annotations: { 'meta.helm.sh/release-name': 'shop' } }],
  ['Argo CD application shop', { annotations: { 'argocd.argoproj.io/tracking-id': 'shop:apps/Deployment:shop/web' } }],
  ['Flux Kustomization apps', { labels: { 'kustomize.toolkit.fluxcd.io/name': 'apps' } }],
])('a patch that %s would undo comes with the YAML for the source', (manager, marks) => {
  const [fix] = provenFor([ssd, ...deployed(workload('Deployment', 'web', mistyped, marks))]);
  expect(fix.notes.join()).toContain(`managed by ${manager}`);
  expect(load(fix.yaml)).toEqual({ spec: { template: { spec: { nodeSelector: { disk: 'ssd' } } } } });
});

test('every call, and the undo, carries the connection flags', () => {
  const connectionArgs = ['--context', 'prod eu'];
  const [recreate] = commandsFor([ssd, pod('web', mistyped)], { connectionArgs });
  expect(new Set(recreate.match(/kubectl \S+ \S+ \S+/g))).toEqual(new Set(["kubectl --context 'prod eu'"]));
  const [uncordon] = provenFor([node('a', { unschedulable: true }), pod('web')], { connectionArgs });
  expect(uncordon.undo).toBe("kubectl --context 'prod eu' cordon a");
});

test('a name that starts with a dash is not taken for a flag', () => {
  expect(commandsFor([node('--all', { unschedulable: true }), pod('web')])).toEqual(['kubectl uncordon node/--all']);
});

test('any word reaches kubectl as it is', () => {
  const word = fc.string({ unit: fc.constantFrom(...'ab \t\n\'"\\$`;&|<>(){}[]*?~#!=é') });
  const args = fc.sample(word, { seed: 1, numRuns: 300 });
  const script = `kubectl() { printf '%s\\0' "$@"; }; ${spell([{ args }], { connectionArgs: [] })}`;
  expect(execFileSync('sh', ['-c', script], { encoding: 'utf8' }).split('\0').slice(0, -1)).toEqual(args);
});

describe('nothing is deleted and made anew', () => {
  const job = (rest?) => workload('Job', 'web', mistyped, rest);
  const ownedClaim = claim('results', { metadata: ownedBy(job()) });
  const jobSet = { apiVersion: 'jobset.x-k8s.io/v1alpha2', kind: 'JobSet', metadata: { name: 'all' } };

  test.each([
    ['that owns a claim', [ownedClaim, ...deployed(job())], 'delete its claim results'],
    ['that an operator would make again', deployed(job({ metadata: ownedBy(jobSet) })), 'made by JobSet all'],
    [
      'that a finalizer would keep',
      [pod('web', { ...mistyped, metadata: { finalizers: ['example.com/audit'] } })],
      'example.com/audit',
    ],
  ])('%s', (_, objects, reason) => {
    const [fix] = fixesFor([ssd, ...objects]);
    expect(fix).toMatchObject({ proven: false, commands: [], yaml: expect.stringContaining('disk: ssd') });
    expect(fix.notes[0]).toContain(reason);
  });
});
