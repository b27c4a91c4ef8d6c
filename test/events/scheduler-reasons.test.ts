import { expect, test } from '@jest/globals';
import { classifyReason, parseCountedReasons } from '../../src/events/scheduler.js';

const SPELLINGS = {
  'NodeUnschedulable cordoned': ['node(s) were unschedulable'],
  'NodeName otherNodeNamed': [
    "node(s) didn't match the requested hostname",
    "node(s) didn't match the requested node name",
  ],
  'TaintToleration untoleratedTaint': [
    "node(s) had taints that the pod didn't tolerate",
    'node(s) had untolerated taint(s)',
  ],
  'TaintToleration nodeCondition': [
    'node(s) were not ready',
    'node(s) had pid pressure',
    'node(s) were out of disk space',
  ],
  'NodeAffinity nodeNotSelected': [
    "node(s) didn't match node selector",
    "node(s) didn't match Pod's node affinity",
    "node(s) didn't match Pod's node affinity/selector",
    'pod affinity terms conflict',
  ],
  'NodeAffinity profileAffinity': ["node(s) didn't match scheduler-enforced node affinity"],
  'NodeAffinity narrowedOut': [
    'node is filtered out by the prefilter result',
    "node(s) didn't satisfy plugin(s) [NodeAffinity]",
    "node(s) didn't satisfy plugin(s) [NodeAffinity VolumeBinding] simultaneously",
  ],
  'NodePorts portTaken': ["node(s) didn't have free ports for the requested pod ports"],
  'VolumeRestrictions diskInUse': ['node(s) had no available disk'],
  'VolumeRestrictions claimHeldByOnePod': [
    'node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode',
    'node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod',
  ],
  'NodeVolumeLimits attachLimit': ['node(s) exceed max volume count'],
  'NodeVolumeLimits driverNotOnNode': ['ebs.csi.aws.com CSI driver is not installed on the node'],
  'VolumeBinding claimUnbound': [
    'pod has unbound immediate PersistentVolumeClaims',
    'pod has unbound PersistentVolumeClaims (repeated 3 times)',
  ],
  'VolumeBinding volumeMissing': [
    'persistentvolume "pv" not found',
    'pvc(s) bound to non-existent pv(s)',
    'node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)',
  ],
  'VolumeBinding volumeElsewhere': [
    'node(s) had volume node affinity conflict',
    "node(s) didn't match PersistentVolume's node affinity",
  ],
  'VolumeBinding noVolumeFound': ["node(s) didn't find available persistent volumes to bind"],
  'VolumeBinding noCapacity': ['node(s) did not have enough free storage'],
  'VolumeBinding narrowedOut': ["node(s) didn't satisfy plugin VolumeBinding"],
  'VolumeZone zoneMismatch': ['node(s) had no available volume zone'],
  'PodTopologySpread skewExceeded': ["node(s) didn't match pod topology spread constraints"],
  'PodTopologySpread spreadKeyMissing': [
    "node(s) didn't match pod topology spread constraints (missing required label)",
  ],
  'InterPodAffinity affinityUnmet': ["node(s) didn't match pod affinity rules"],
  'InterPodAffinity antiAffinity': ["node(s) didn't match pod anti-affinity rules"],
  'InterPodAffinity repelled': ["node(s) didn't satisfy existing pods anti-affinity rules"],
  'InterPodAffinity anyPodAffinity': [
    "node(s) didn't match pod affinity/anti-affinity",
    "node(s) didn't match pod affinity/anti-affinity rules",
  ],
  'DynamicResources devices': [
    'cannot allocate all claims',
    'resourceclaim in use',
    'request gpu: device class gpu.example.com does not exist',
  ],
  'NodeDeclaredFeatures featuresMissing': [
    'node declared features check failed - unsatisfied requirements: A, B',
    "node(s) didn't match Pod's required features",
  ],
};

test.each(Object.entries(SPELLINGS))('%s', (meaning, texts) => {
  const [rule, blocker] = meaning.split(' ');
  expect(texts.map(classifyReason)).toEqual(texts.map((text) => ({ text, rule, blocker })));
});

test.each([
  ['Insufficient nvidia.com/gpu', { blocker: 'insufficient', resource: 'nvidia.com/gpu' }],
  ['Insufficient pods', { blocker: 'insufficient', resource: 'pods' }],
  ['Too many pods', { blocker: 'insufficient', resource: 'pods' }],
  ["node(s) had taint {pool: gpu}, that the pod didn't tolerate", { taint: { key: 'pool', value: 'gpu' } }],
  ['node(s) had untolerated taint {example.com/spot: }', { taint: { key: 'example.com/spot', value: '' } }],
  ['persistentvolumeclaim "data" not found', { blocker: 'claimMissing' }],
  ['waiting for ephemeral volume controller to create the persistentvolumeclaim "a-tmp"', { blocker: 'claimMissing' }],
  ['persistentvolumeclaim "data" is being deleted', { blocker: 'claimDeleting' }],
  ['persistentvolumeclaim "data" bound to non-existent persistentvolume "pv"', { blocker: 'claimLost' }],
  ['PVC shop/a-tmp was not created for pod shop/a (pod is not owner)', { blocker: 'claimNotOwned' }],
])('%s has details', (text, details) => {
  expect(classifyReason(text)).toMatchObject(details);
});

test('unknown reasons are kept as they are, commas and all', () => {
  expect(parseCountedReasons('10 no licence: a, b, 2 max node group size reached')).toEqual([
    { count: 10, text: 'no licence: a, b' },
    { count: 2, text: 'max node group size reached' },
  ]);
});
