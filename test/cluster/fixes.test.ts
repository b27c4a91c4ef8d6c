import { expect, test } from '@jest/globals';
import { node, object, pod, REQUIRED } from '../support/builders.js';
import {
  allowing,
  claim,
  DRIVER_ZONE,
  HOSTNAME,
  mounting,
  storageClass,
  volume,
  ZONE,
  zonalNode,
} from '../support/volumes.js';
import { workload } from '../support/workloads.js';
import { describeCluster, waitFor } from './support/index.js';

const WEB = { labels: { app: 'web' } };
const taints = [{ key: 'dedicated', value: 'batch', effect: 'NoSchedule' }];
const toWeb = { labelSelector: { matchLabels: WEB.labels } };
const apart = (more = {}) => ({
  affinity: { podAntiAffinity: { [REQUIRED]: [{ topologyKey: HOSTNAME, ...toWeb, ...more }] } },
});
const spread = (more = {}) => ({
  topologySpreadConstraints: [
    { topologyKey: HOSTNAME, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', ...toWeb, ...more },
  ],
});
const requiring = (...matchExpressions) => ({
  affinity: { nodeAffinity: { [REQUIRED]: { nodeSelectorTerms: [{ matchExpressions }] } } },
});
const web = (kind, spec, rest?) => workload(kind, 'web', spec, rest);
const cpu = (amount) => ({ requests: { cpu: amount } });
const withoutStatus = (manifest) => ({ ...manifest, status: undefined });
const newClaim = (spec?) => withoutStatus(claim('data', spec));
const mistyped = { nodeSelector: { disk: 'SSD' } };
const ssdNode = node('a', { labels: { disk: 'ssd' } });
const TWO_NODES = [node('a'), node('b')];
const EAST = zonalNode('a', 'east');

/** Runs kubectl once the objects are in place and `running` of the pods have a node. */
const afterwards =
  (running, ...args) =>
  async (cluster) => {
    await waitFor(
      'the first pods',
      async () => (await cluster.pods('app=web')).filter(({ spec }) => spec.nodeName).length >= running,
    );
    expect(await cluster.kubectl(['-n', 'shop', ...args])).toMatchObject({ code: 0 });
  };

/** Each kind of edit, and each way of delivering one. `fix` picks the fix by its title; `pods` must then be bound. */
const CASES = [
  { name: 'a toleration, on the pod of a Job', fix: /^tolerate/, objects: [node('a', { taints }), web('Job')] },
  {
    name: 'a toleration, on a CronJob and its Job',
    fix: /^tolerate/,
    objects: [node('a', { taints }), web('CronJob')],
    then: (cluster) => cluster.kubectl(['-n', 'shop', 'create', 'job', 'web-1', '--from=cronjob/web']),
  },
  {
    name: 'a mended toleration, on a ReplicaSet',
    fix: /^mend the toleration/,
    objects: [node('a', { taints }), web('ReplicaSet', { tolerations: [{ key: 'dedicated' }] }, { replicas: 2 })],
    pods: 2,
  },
  { name: 'a mended selector, on a Job made anew', fix: /disk=ssd/, objects: [ssdNode, web('Job', mistyped)] },
  {
    name: 'a mended selector, on a bare pod with merged matchLabelKeys',
    fix: /disk=ssd/,
    objects: [
      ssdNode,
      pod('web', {
        labels: { app: 'web', track: 'x' },
        ...mistyped,
        ...spread({ matchLabelKeys: ['track'] }),
        ...apart({ matchLabelKeys: ['track'] }),
      }),
    ],
  },
  {
    name: 'a mended selector, on a StatefulSet whose strategy has no partition',
    fix: /disk=ssd/,
    objects: [ssdNode, web('StatefulSet', mistyped, { replicas: 2, updateStrategy: { type: 'RollingUpdate' } })],
    pods: 2,
  },
  {
    name: 'a renamed key, on a parallel StatefulSet',
    fix: /^change the nodeSelector/,
    objects: [
      node('a', { labels: { [ZONE]: 'east' } }),
      web(
        'StatefulSet',
        { nodeSelector: { 'failure-domain.beta.kubernetes.io/zone': 'east' } },
        { replicas: 3, podManagementPolicy: 'Parallel' },
      ),
    ],
    pods: 3,
  },
  {
    name: 'a new pod, for a StatefulSet whose template is mended already',
    fix: /made anew from the current template$/,
    objects: [ssdNode, web('StatefulSet', mistyped)],
    then: async (cluster) => {
      await cluster.refusedPod('app=web');
      await afterwards(
        0,
        'patch',
        'sts',
        'web',
        '-p',
        '{"spec":{"template":{"spec":{"nodeSelector":{"disk":"ssd"}}}}}',
      )(cluster);
    },
  },
  {
    name: 'a lower partition',
    fix: /partition to 0/,
    objects: [
      ssdNode,
      web('StatefulSet', mistyped, { replicas: 2, updateStrategy: { rollingUpdate: { partition: 2 } } }),
    ],
    pods: 2,
  },
  {
    name: 'a resumed rollout',
    fix: /resume/,
    objects: [ssdNode, web('Deployment', mistyped)],
    then: async (cluster) => {
      await cluster.refusedPod('app=web');
      await cluster.kubectl(['-n', 'shop', 'rollout', 'pause', 'deployment/web']);
    },
  },
  {
    name: 'a widened affinity',
    fix: /^allow/,
    objects: [
      node('a', { labels: { [ZONE]: 'east' } }),
      web('Deployment', requiring({ key: ZONE, operator: 'In', values: ['north'] })),
    ],
  },
  {
    name: 'a dropped affinity',
    fix: /^drop/,
    objects: [ssdNode, web('Deployment', requiring({ key: 'disk', operator: 'DoesNotExist' }))],
  },
  {
    name: 'a label and an uncordon',
    fix: /^label .* and uncordon|^uncordon .* and label/,
    objects: [node('a', { unschedulable: true }), web('Deployment', { nodeSelector: { role: 'web' } })],
  },
  {
    name: 'a request that lets every replica fit',
    fix: /^request 1250m cpu/,
    objects: [node('a'), web('Deployment', cpu('6'), { replicas: 3 })],
    pods: 3,
  },
  {
    name: 'nodeTaintsPolicy',
    fix: /nodeTaintsPolicy/,
    objects: [node('a'), node('b', { taints }), web('Deployment', spread(), { replicas: 2 })],
    pods: 2,
  },
  {
    name: 'minDomains',
    fix: /minDomains/,
    objects: [node('a'), web('Deployment', spread({ minDomains: 2 }), { replicas: 2 })],
    pods: 2,
  },
  {
    name: 'maxSkew',
    fix: /maxSkew/,
    objects: [node('a'), node('b', { taints }), web('StatefulSet', spread(), { replicas: 2 })],
    pods: 2,
  },
  {
    name: 'a soft spread',
    fix: /ScheduleAnyway/,
    objects: [node('a'), web('Deployment', spread({ topologyKey: ZONE, minDomains: 2 }))],
  },
  {
    name: 'a rollout strategy',
    fix: /maxUnavailable/,
    objects: [...TWO_NODES, web('Deployment', apart(), { replicas: 2 })],
    then: afterwards(2, 'set', 'image', 'deployment/web', 'app=app:2'),
    pods: 2,
  },
  {
    name: 'a soft anti-affinity, with the strategy that lets it roll out',
    fix: /preference.*Recreate/,
    objects: [...TWO_NODES, web('Deployment', apart(), { replicas: 3 })],
    pods: 3,
  },
  {
    name: 'a restart, for new pods that the old ones repel',
    fix: /^stop the old pods first/,
    objects: [...TWO_NODES, web('Deployment', apart(), { replicas: 2 })],
    then: afterwards(2, 'patch', 'deployment', 'web', '-p', '{"spec":{"template":{"spec":{"affinity":null}}}}'),
    pods: 2,
  },
  {
    name: 'a namespace for a pod affinity',
    fix: /namespace ops/,
    objects: [
      ...TWO_NODES,
      pod('ops/db', { labels: { app: 'db' }, nodeName: 'b' }),
      web('Deployment', {
        affinity: {
          podAffinity: { [REQUIRED]: [{ topologyKey: HOSTNAME, labelSelector: { matchLabels: { app: 'db' } } }] },
        },
      }),
    ],
  },
  {
    name: 'a schedulerName',
    fix: /schedulerName/,
    objects: [node('a'), web('Deployment', { schedulerName: 'default-scheduller' })],
  },
  {
    name: 'a lifted gate and a toleration, on a bare pod',
    fix: /^lift gate .* and tolerate/,
    objects: [node('a', { taints }), pod('web', { ...WEB, schedulingGates: [{ name: 'example.com/hold' }] })],
  },
  {
    name: "a DaemonSet's priority",
    fix: /priority class/,
    objects: [node('a'), workload('Deployment', 'filler', cpu('4'))],
    then: async (cluster) => {
      await cluster.boundPods('app=filler');
      await cluster.create(web('DaemonSet', cpu('1')));
    },
  },
  {
    name: "another namespace's replica, moved",
    fix: /^move ops\/filler/,
    objects: [ssdNode, workload('Deployment', 'ops/filler', cpu('2'), { replicas: 2 })],
    then: async (cluster) => {
      await cluster.boundPods('ops/app=filler', 2);
      await cluster.create(
        node('b', { allocatable: { cpu: '2' } }),
        web('Deployment', { ...cpu('2'), nodeSelector: { disk: 'ssd' } }),
      );
    },
  },
  {
    name: "a class's topology key",
    fix: /^rewrite the allowedTopologies/,
    objects: [...EAST, storageClass('fast', allowing(ZONE, 'east')), newClaim(), web('Deployment', mounting('data'))],
  },
  {
    name: "a class's zones",
    fix: /make volumes in east/,
    objects: [
      ...EAST,
      storageClass('fast', allowing(DRIVER_ZONE, 'north')),
      newClaim(),
      web('Deployment', mounting('data')),
    ],
  },
  {
    name: 'a missing class, copied from a working one',
    fix: /^create class gold/,
    objects: [...EAST, storageClass(), newClaim({ storageClassName: 'gold' }), web('Deployment', mounting('data'))],
  },
  {
    name: 'a claim made anew, for a bare pod',
    fix: /^make claim data anew in class fast/,
    objects: [
      ...EAST,
      storageClass(),
      newClaim({ storageClassName: 'fsat' }),
      pod('web', { ...WEB, ...mounting('data') }),
    ],
  },
  {
    name: 'a claim made anew, for a StatefulSet that would make it again',
    fix: /^make claim data-web-0 anew in class fast/,
    objects: [
      ...EAST,
      storageClass(),
      web(
        'StatefulSet',
        {},
        {
          replicas: 2,
          volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: newClaim({ storageClassName: 'fsat' }).spec }],
        },
      ),
    ],
    pods: 2,
  },
  {
    name: "a claim's class, for a Job",
    fix: /^give claim data class fast/,
    objects: [...EAST, storageClass(), newClaim({ storageClassName: undefined }), web('Job', mounting('data'))],
  },
  {
    name: 'a stale selected-node, for a bare pod',
    fix: /^free claim data/,
    objects: [...EAST, storageClass(), newClaim({ selected: 'gone' }), pod('web', { ...WEB, ...mounting('data') })],
  },
  {
    name: "a claim's name",
    fix: /^mount claim data/,
    objects: [...EAST, storageClass(), newClaim(), web('Deployment', mounting('data-v2'))],
  },
  {
    name: 'a Released volume',
    fix: /^let volume old bind/,
    objects: [
      node('a'),
      storageClass('fast', { provisioner: 'kubernetes.io/no-provisioner' }),
      volume('old', {
        phase: 'Released',
        persistentVolumeReclaimPolicy: 'Retain',
        claimRef: { namespace: 'shop', name: 'data', uid: 'gone' },
      }),
      newClaim(),
      web('Deployment', mounting('data')),
    ],
  },
  {
    name: "a volume's label",
    fix: /^label volume spare/,
    objects: [
      node('a'),
      storageClass('fast', { provisioner: 'kubernetes.io/no-provisioner' }),
      volume('spare'),
      newClaim({ selector: { matchLabels: { use: 'web' } } }),
      web('Deployment', mounting('data')),
    ],
  },
  {
    name: 'a request, within a LimitRange',
    fix: /^request 4 cpu/,
    objects: [
      node('a'),
      object('LimitRange', 'defaults', { spec: { limits: [{ type: 'Container', default: { cpu: '6' } }] } }),
      web('Deployment'),
    ],
  },
];

describeCluster('a proven fix, run as it is printed', (cluster) => {
  const provenFix = async (title) => {
    const { pods } = await cluster.report(['-n', 'shop', '-l', 'app=web']);
    return pods.flatMap(({ fixes }) => fixes).find((fix) => fix.proven && !fix.places && title.test(fix.title));
  };

  test.each(CASES)('binds the pods: $name', async ({ objects, then, fix: title, pods = 1 }) => {
    await cluster.create(objects);
    await then?.(cluster);
    const fix = await waitFor(`a proven fix like ${title}`, () => provenFix(title));
    const before = (await cluster.pods('app=web'))
      .filter(({ spec }) => spec.nodeName)
      .map(({ metadata }) => metadata.uid);

    await cluster.runFix(fix);

    const after = await waitFor('the workload to settle', async () => {
      const live = await cluster.pods('app=web');
      const revisions = new Set(live.map(({ metadata }) => metadata.labels['pod-template-hash']));
      return live.length === pods && revisions.size === 1 && live.every(({ spec }) => spec.nodeName) && live;
    });
    const landed = after.filter(({ metadata }) => !before.includes(metadata.uid)).map(({ spec }) => spec.nodeName);
    expect(landed).not.toEqual([]);
    expect(fix.opens).toEqual(expect.arrayContaining(landed));
  });
});
