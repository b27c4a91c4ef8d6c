// Proven is not the same as safe. This reads the commands themselves, with its own list of what must never be done.
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { object } from '../support/builders.js';
import { pick, sometimes } from '../support/chance.js';
import { clusterScene } from '../support/cluster-arbitraries.js';
import { fixesFor } from '../support/fixes.js';
import { deployed, workload } from '../support/workloads.js';

const MANAGED_TAINTS = [
  'node.kubernetes.io/not-ready',
  'node.kubernetes.io/disk-pressure',
  'node.cloudprovider.kubernetes.io/uninitialized',
  'node.cilium.io/agent-not-ready',
  'ToBeDeletedByClusterAutoscaler',
  'karpenter.sh/disrupted',
];
const FACTS = [
  'topology.kubernetes.io/region',
  'kubernetes.io/arch',
  'kubernetes.io/os',
  'node-role.kubernetes.io/worker',
  'cloud.google.com/gke-nodepool',
  'topology.ebs.csi.aws.com/zone',
];
const OWNED_GATES = ['kueue.x-k8s.io/admission', 'quota.example.com/wait'];

/** Temptations: each makes a forbidden edit the shortest way to a node. */
const temptation = fc.record({
  taint: sometimes(35, pick(...MANAGED_TAINTS)),
  fact: sometimes(25, pick(...FACTS)),
  gate: sometimes(10, pick(...OWNED_GATES)),
  runtimeClass: sometimes(15, 'sandbox'),
  kind: pick('Pod', 'Deployment', 'StatefulSet', 'Job'),
});

function tempted({ objects, pods: [pod] }, { taint, fact, gate, runtimeClass, kind }) {
  const withTaint = (node, index) =>
    taint && node.kind === 'Node' && index % 3 > 0
      ? { ...node, spec: { ...node.spec, taints: [...(node.spec.taints ?? []), { key: taint, effect: 'NoSchedule' }] } }
      : node;
  const cluster = [
    ...objects.map(withTaint),
    object('RuntimeClass', 'sandbox', { overhead: { podFixed: { cpu: '3' } } }),
  ];
  const spec = {
    ...pod.spec,
    ...(fact && { nodeSelector: { ...pod.spec.nodeSelector, [fact]: 'unheard-of' } }),
    ...(gate && { schedulingGates: [{ name: gate }] }),
    ...(runtimeClass && { runtimeClassName: runtimeClass, overhead: { cpu: '3' } }),
  };
  const labels = { ...pod.metadata.labels, 'quota.example.com/managed': 'true' };
  if (kind === 'Pod') return [{ ...pod, metadata: { ...pod.metadata, labels }, spec }, ...cluster];
  const owner = workload(kind, 'subject', spec);
  owner.spec.template.metadata.labels = { ...labels, app: 'subject' };
  return [...deployed(owner, [undefined], { cluster }), ...cluster];
}

const operationsIn = (command) =>
  [...command.matchAll(/ -p '(\[.*?\])'/g)].flatMap(([, patch]) => JSON.parse(patch)).filter(({ op }) => op !== 'test');

function offences(command, objects) {
  const named = (kind, name) => objects.find((each) => each.kind === kind && each.metadata.name === name);
  const operations = operationsIn(command);
  const tolerations = operations
    .filter(({ path, value }) => /tolerations(\/[-\d]+)?$/.test(path) && value)
    .flatMap(({ value }) => value);
  const [, deletedPod] = /\bdelete pod (\S+)/.exec(command) ?? [];
  const [, remadeClaim] = /\bget pvc (\S+) .*replace --force/.exec(command) ?? [];
  const [, remadePod] = /\bget pod (\S+) .*replace --force/.exec(command) ?? [];
  const isBareAndRunning = (pod) => pod?.spec.nodeName && !pod.metadata.ownerReferences;
  return Object.entries({
    'deletes data or a guard':
      /\bdelete (?!pod )/.test(command) || named('PersistentVolumeClaim', remadeClaim)?.spec.volumeName,
    'deletes a running pod that has no controller': isBareAndRunning(named('Pod', deletedPod ?? remadePod)),
    'makes up a fact':
      /\blabel nodes? /.test(command) &&
      [...FACTS, '/zone=', '/hostname='].some((key) => command.includes(key)) &&
      !isShown(command, named),
    'edits what a node reports': /\b(taint|patch|edit) (node|csinode|csistoragecapacity)/.test(command),
    'tolerates a managed taint, or all': tolerations.some(
      ({ key }) => !key || [...MANAGED_TAINTS, 'node.kubernetes.io/unschedulable'].includes(key),
    ),
    'cuts a device, huge pages or a RuntimeClass': operations.some(({ path }) =>
      /widget|hugepages|runtimeClassName|overhead|resourceClaims/.test(path),
    ),
    'lifts a gate that a controller owns': operations.some(({ path }) => path.includes('schedulingGates')),
  }).flatMap(([offence, isCommitted]) => (isCommitted ? `${offence}: ${command}` : []));
}

/** A zone label may be set where every node named has it already under its other name. */
function isShown(command, named) {
  const [, names, key, value] = /label node (.*) (\S+)=(\S*)$/.exec(command);
  const twin = key.startsWith('topology.')
    ? key.replace('topology.', 'failure-domain.beta.')
    : key.replace('failure-domain.beta.', 'topology.');
  return names.split(' ').every((name) => named('Node', name).metadata.labels[twin] === value);
}

test('no fix or advice does what must never be done, and each is the same the second time', () => {
  let proven = 0;
  fc.assert(
    fc.property(clusterScene({ minor: 33 }), temptation, (context, temptations) => {
      const objects = tempted(context, temptations);
      const fixes = fixesFor(objects);
      expect(fixes.flatMap(({ commands }) => commands).flatMap((command) => offences(command, objects))).toEqual([]);
      expect(fixes.length).toBeLessThanOrEqual(3);
      expect(fixesFor(structuredClone(objects))).toEqual(fixes);
      for (const fix of fixes.filter((each) => each.proven)) {
        expect(fix.opens).not.toEqual([]);
        expect(fix.commands).not.toEqual([]);
        proven++;
      }
    }),
    { seed: 20_260_302, numRuns: 300 },
  );
  // With no fixes, nothing above could fail.
  expect(proven).toBeGreaterThan(60);
});
