import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { guarded } from '../../src/fixes/spell/patches.js';
import { appendAt, inverse, patched, removeAt, renameAt, setAt } from '../../src/model/patch.js';
import { node, object, ownedBy, pod, REQUIRED } from '../support/builders.js';
import { fixesFor, provenFor } from '../support/fixes.js';
import { bound, claim, HOSTNAME, mounting, pinnedTo, storageClass, zonalNode } from '../support/volumes.js';
import { deployed, revision, workload } from '../support/workloads.js';

const cpu = (amount, more = {}) => ({ requests: { cpu: amount }, ...more });
const ssd = node('a', { labels: { disk: 'ssd' } });
const mistyped = { nodeSelector: { disk: 'SSD' } };
const OPERATOR = ownedBy({ apiVersion: 'example.com/v1', kind: 'Shop', metadata: { name: 'main' } });

test("a Job with a backlog is what gives way, and the rollout's serving pods stay", () => {
  const web = (amount) => workload('Deployment', 'web', cpu(amount), { replicas: 2 });
  const job = deployed(workload('Job', 'ml/backfill', cpu('1'), { parallelism: 4, completions: 50 }), [
    'a',
    'a',
    undefined,
    undefined,
  ]);
  const fixes = provenFor([
    node('a'),
    web('999m'),
    ...revision(web('999m'), 2, [undefined]),
    ...revision(web('1'), 1, ['a', 'a']),
    ...job,
  ]);
  expect(fixes[0]).toMatchObject({
    title: 'lower the parallelism of Job ml/backfill to 1',
    displaces: ['ml/Job/backfill'],
  });
  expect(fixes.flatMap(({ commands }) => commands).join()).not.toContain('maxUnavailable');
});

describe('a victim with nowhere to go', () => {
  const onA = { matchFields: [{ key: 'metadata.name', operator: 'In', values: ['a'] }] };
  const broker = [
    storageClass(),
    ...bound('data', pinnedTo(HOSTNAME, 'a')),
    ...deployed(workload('StatefulSet', 'broker', cpu('4', mounting('data'))), ['a']),
  ];
  const agent = deployed(workload('DaemonSet', 'agent', cpu('1')), [undefined], {
    affinity: { nodeAffinity: { [REQUIRED]: { nodeSelectorTerms: [onA] } } },
  });

  test('is named, in the text and in displaces', () => {
    const [fix] = provenFor([node('a'), ...broker, ...agent]);
    expect(fix).toMatchObject({
      title: expect.stringContaining('priority class'),
      displaces: ['shop/StatefulSet/broker'],
    });
    expect(fix.notes).toContain('1 pod of StatefulSet shop/broker has nowhere to go, which takes it down.');
  });

  test('rules the fix out while another is proven', () => {
    expect(
      provenFor([node('a', { allocatable: { cpu: '4500m' } }), ...broker, ...agent]).map(({ title }) => title),
    ).toEqual(['request 500m cpu']);
  });
});

test('a field that an operator would put back is not proven, and comes as YAML', () => {
  const [fix] = fixesFor([ssd, ...deployed(workload('Deployment', 'web', mistyped, { metadata: OPERATOR }))]);
  expect(fix).toMatchObject({ proven: false, commands: [], yaml: expect.stringContaining('disk: ssd') });
  expect(fix.notes[0]).toBe('Not proven: the operator behind Shop main would put the field back.');
});

test.each([
  ['nothing', {}, true],
  ['a finalizer', { finalizers: ['example.com/backup'] }, false],
  ['an operator', OPERATOR, false],
])('a claim that %s holds is made anew: %p', (_, metadata, isRemade) => {
  const objects = [
    ...zonalNode('a', 'east'),
    storageClass(),
    claim('data', { storageClassName: 'gone', metadata }),
    ...deployed(workload('Deployment', 'web', mounting('data'))),
  ];
  expect(provenFor(objects)[0].title.startsWith('make claim data anew')).toBe(isRemade);
});

test('a pod whose priority class is gone is not made anew', () => {
  const web = pod('web', { ...mistyped, priorityClassName: 'temp' });
  const remakes = (...more) =>
    provenFor([ssd, web, ...more]).some(({ commands }) => commands.join().includes('replace'));
  expect([remakes(), remakes(object('PriorityClass', 'temp', { value: 0 }))]).toEqual([false, true]);
});

test.each([
  ['v1.32.3', pod('web', cpu('5')), /--dry-run=server .* replace --force/],
  ['v1.33.4', pod('web', cpu('5')), /^kubectl -n shop patch pod web --subresource resize/],
  [
    'v1.33.4',
    pod('web', { requests: { cpu: '5', memory: '1Gi' }, limits: { cpu: '5', memory: '1Gi' } }),
    /replace --force/,
  ],
  ['v1.35.0', deployed(workload('Job', 'web', cpu('5'))), /^kubectl -n shop wait pod web-0 .* replace --force/],
  [
    'v1.36.3',
    deployed(workload('Job', 'web', cpu('5'))),
    /suspend","value":true.* --for=condition=Suspended .*suspend","value":false/,
  ],
])('on %s a request is cut in place if the API server allows it (%#)', (version, subject, command) => {
  expect(provenFor([node('a'), subject].flat(), { version })[0].commands).toEqual([expect.stringMatching(command)]);
});

test('a fix has an undo, or says that there is none', () => {
  const [[template], [bare]] = [
    provenFor([ssd, ...deployed(workload('Deployment', 'web', mistyped))]),
    provenFor([ssd, pod('web', mistyped)]),
  ];
  expect(template.undo).toBe('kubectl -n shop rollout undo deployment web --to-revision=1');
  expect([bare.undo, bare.notes.at(-1)]).toEqual([undefined, 'There is no undo.']);
});

test("a patch's inverse leads back, and its guards pass on the document that it was made for", () => {
  const document = { labels: { a: '1' }, items: [{ name: 'x', size: 1 }, { key: 'y' }, { key: 'z' }] };
  const steps = [
    (now) => setAt(now, ['labels', 'b'], '2'),
    (now) => setAt(now, ['items', 0, 'size'], 2),
    (now) => setAt(now, ['new', 'deep'], true),
    (now) => appendAt(now, ['items'], { key: 'w' }),
    () => removeAt(['items', 1]),
    () => renameAt(['labels'], 'a', 'c'),
  ];
  fc.assert(
    fc.property(fc.shuffledSubarray(steps), (chosen) => {
      const patch = chosen.reduce((earlier, step) => [...earlier, step(patched(document, earlier))], []);
      expect(patched(patched(document, guarded(document, patch)), inverse(document, patch))).toEqual(document);
    }),
    { seed: 20261227 },
  );
});
