// The answer from kubectl's text has the first cause of the answer from the objects, or says that it cannot tell.
// With WHY_PENDING_RECORD=1, this also records the texts in test/cluster-source/pasted anew.
import { writeFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { diagnose } from '../../src/library/index.js';
import { node, object, pod, REQUIRED } from '../support/builders.js';
import { outputOf, run } from '../support/run.js';
import { claim, mounting, pinnedTo, storageClass, volume } from '../support/volumes.js';
import { workload } from '../support/workloads.js';
import { findOldKubectl } from './support/binaries.js';
import { describeCluster, HANDS_OFF, waitFor } from './support/index.js';

const HOSTNAME = 'kubernetes.io/hostname';
/** Without nodes, an answer says that it cannot tell a full node from one that is too small. */
const SHORTAGES = ['RequestExceedsNodeSize', 'FreeResourcesFragmented'];
const CANNOT_TELL = ['SchedulerRejected', 'RulesUnchecked', 'StorageUnchecked'];

const taint = (key, value?) => ({ taints: [{ key, value, effect: 'NoSchedule' }] });
const onNodes = (key, ...values) => ({
  affinity: { nodeAffinity: { [REQUIRED]: pinnedTo(key, ...values).nodeAffinity.required } },
});
const near = (kind, app) => ({
  affinity: { [kind]: { [REQUIRED]: [{ topologyKey: HOSTNAME, labelSelector: { matchLabels: { app } } }] } },
});
const port = { ports: [{ containerPort: 80, hostPort: 8080 }] };
const waiting = (name, reason, message, spec = {}) =>
  pod(name, {
    nodeName: 'a',
    annotations: HANDS_OFF,
    status: {
      phase: 'Pending',
      conditions: [],
      containerStatuses: [
        {
          name: 'app',
          image: 'app:1',
          imageID: '',
          ready: false,
          restartCount: 0,
          state: { waiting: { reason, message } },
        },
      ],
    },
    ...spec,
  });

const CLUSTER = [
  node('control', {
    labels: { 'node-role.kubernetes.io/control-plane': '' },
    ...taint('node-role.kubernetes.io/control-plane'),
  }),
  node('a', { labels: { disk: 'ssd', zone: 'east' }, allocatable: { 'example.com/gpu': '1' } }),
  node('b', { labels: { disk: 'hdd', zone: 'west' } }),
  node('batch', { labels: { pool: 'batch' }, ...taint('dedicated', 'batch') }),
  node('old', { labels: { pool: 'old' }, unschedulable: true }),
  storageClass('manual', { provisioner: 'kubernetes.io/no-provisioner', volumeBindingMode: 'Immediate' }),
  storageClass('local', { provisioner: 'kubernetes.io/no-provisioner', volumeBindingMode: 'WaitForFirstConsumer' }),
  volume('small', { size: '1Gi', storageClassName: 'manual' }),
  volume('far', { storageClassName: 'far', ...pinnedTo('zone', 'north') }),
  claim('large', { storageClassName: 'manual' }),
  claim('typo', { storageClassName: 'manaul' }),
  claim('far', { storageClassName: 'far', volumeName: 'far' }),
  claim('local', { storageClassName: 'local' }),
  object('ResourceQuota', 'team/cpu', { spec: { hard: { 'requests.cpu': '1' } } }),
  object('LimitRange', 'team/sizes', {
    spec: { limits: [{ type: 'Container', max: { memory: '1Gi' }, defaultRequest: { cpu: '100m' } }] },
  }),
  pod('db-a', {
    nodeName: 'a',
    labels: { app: 'db' },
    requests: { cpu: '3' },
    limits: { 'example.com/gpu': '1' },
    ...port,
  }),
  pod('db-b', { nodeName: 'b', labels: { app: 'db' }, requests: { cpu: '3' }, ...port }),
];

/** Pods that the scheduler refuses. */
const REFUSED = {
  'too-large': { requests: { memory: '64Gi' } },
  'no-room': {
    containers: [
      {
        name: 'app',
        image: 'app:1',
        args: ['--password=hunter2'],
        env: [{ name: 'KEY', value: 'hunter2\nName: x' }],
        resources: { requests: { cpu: '2' } },
      },
    ],
  },
  'gpu-taken': { limits: { 'example.com/gpu': '1' } },
  selector: { nodeSelector: { disk: 'nvme' } },
  tainted: {
    nodeSelector: { pool: 'batch' },
    tolerations: [
      { key: 'dedicated', value: 'web' },
      { key: 'spot', operator: 'Exists' },
    ],
  },
  cordoned: { nodeSelector: { pool: 'old' } },
  affinity: onNodes('disk', 'nvme'),
  'affinity-tainted': { ...onNodes('pool', 'batch'), requests: { cpu: '2' } },
  port,
  apart: near('podAntiAffinity', 'db'),
  together: near('podAffinity', 'cache'),
  spread: {
    topologySpreadConstraints: [
      {
        topologyKey: 'rack',
        maxSkew: 1,
        whenUnsatisfiable: 'DoNotSchedule',
        labelSelector: { matchLabels: { app: 'web' } },
      },
    ],
  },
  gated: { schedulingGates: [{ name: 'example.com/wait' }] },
  'claim-large': mounting('large'),
  'claim-typo': mounting('typo'),
  'claim-far': mounting('far'),
  'claim-local': mounting('local'),
  'claim-absent': mounting('absent'),
};

/** Pods that have a node, with the kubelet's reason and its event. */
const STARTING = {
  'no-image': [
    'ErrImagePull',
    'Failed',
    'Failed to pull image "app:1": rpc error: code = NotFound desc = failed to resolve reference "docker.io/library/app:1": not found',
  ],
  'no-secret': ['CreateContainerConfigError', 'Failed', 'Error: secret "keys" not found'],
  'no-mount': [
    'ContainerCreating',
    'FailedMount',
    'MountVolume.SetUp failed for volume "conf" : configmap "conf" not found',
  ],
};

const WORKLOADS = {
  'deployment/over-quota': workload('Deployment', 'team/over-quota', { requests: { cpu: '2' } }),
  'statefulset/over-limit': workload('StatefulSet', 'team/over-limit', { limits: { memory: '2Gi' } }),
  'job/no-class': workload('Job', 'team/no-class', { priorityClassName: 'absent' }),
  'daemonset/agent': workload('DaemonSet', 'team/agent', { requests: { cpu: '2' } }),
};

const OTHER_KINDS = 'nodes,pvc,pv,storageclasses,deployments';
const WORKLOAD_KINDS = 'deployments,replicasets,statefulsets,daemonsets,jobs,resourcequotas,limitranges';
const POD_NAMES = [...Object.keys({ ...REFUSED, ...STARTING }), 'no-scheduler'];

describeCluster(
  "kubectl's text for people",
  (cluster) => {
    const printedBy = (kubectl, command) => outputOf(run(kubectl, command.split(' '), { env: cluster.env() }));
    const answers = async (input, names, namespace) => {
      const report = await diagnose({ from: ['-'], input, names, connection: { namespace } });
      return { report, codes: Object.fromEntries(report.pods.map(({ name, causes }) => [name, causes[0]?.code])) };
    };
    let truth;

    beforeAll(async () => {
      await cluster.create(
        CLUSTER,
        Object.entries(REFUSED).map(([name, spec]) => pod(name, spec)),
      );
      await cluster.create(pod('no-scheduler', { schedulerName: 'default' }));
      await cluster.create({ ...workload('Deployment', 'web', REFUSED.tainted), status: undefined });
      await cluster.create(Object.values(WORKLOADS).map((one) => ({ ...one, status: undefined })));
      for (const [name, [state, reason, message]] of Object.entries(STARTING)) {
        const [{ metadata }] = await cluster.create(
          waiting(name, state, reason === 'Failed' ? message.replace('Error: ', '') : undefined),
        );
        const now = new Date().toISOString();
        const involvedObject = { kind: 'Pod', namespace: 'shop', name, uid: metadata.uid };
        await cluster.api.create(
          object('Event', `${name}.1`, {
            metadata: { uid: undefined },
            involvedObject,
            type: 'Warning',
            reason,
            message,
            source: { component: 'kubelet' },
            count: 1,
            firstTimestamp: now,
            lastTimestamp: now,
          }),
        );
      }
      await waitFor('every refusal to have its event', async () => {
        const refusals = (await cluster.api.list('Event')).filter(({ reason }) =>
          /^Failed(Scheduling|Create)$/.test(reason),
        );
        // The gated pod has none, and the Deployment's pod has one.
        return (
          new Set(refusals.map(({ involvedObject }) => involvedObject.name)).size ===
          Object.keys({ ...REFUSED, ...WORKLOADS }).length
        );
      });
      const dump = await printedBy('kubectl', `get pods,events,csinodes,${OTHER_KINDS},${WORKLOAD_KINDS} -A -o json`);
      truth = {
        ...(await answers(dump, POD_NAMES, 'shop')).codes,
        ...(await answers(dump, Object.keys(WORKLOADS), 'team')).codes,
      };
      expect(Object.values(truth).filter((code) => !code || CANNOT_TELL.includes(code))).toEqual([]);
    });

    /** Returns the names of those for which the text cannot tell. */
    async function compare(text, names, namespace) {
      const { report, codes } = await answers(text, names, namespace);
      const open = Object.keys(codes).filter((name) => CANNOT_TELL.includes(codes[name]));
      const told = names.map((name) => name.replace(/.*\//, '')).filter((name) => !open.includes(name));
      const isCoarse = (name) => !text.includes('Allocatable:') && SHORTAGES.includes(truth[name]);
      expect(told.map((name) => [name, codes[name]])).toEqual(
        told.map((name) => [name, isCoarse(name) ? 'InsufficientResources' : truth[name]]),
      );
      expect(report.pods.filter(({ verdict }) => ['running', 'schedulable'].includes(verdict))).toEqual([]);
      expect(report.pods.flatMap(({ fixes }) => fixes).filter(({ proven }) => proven)).toEqual([]);
      expect(JSON.stringify(report)).not.toContain('hunter2');
      return { open: open.sort(), settledBy: report.settledBy };
    }

    describe.each([
      ['new', () => 'kubectl'],
      ['old', findOldKubectl],
    ])('from the %s kubectl', (age, findKubectl) => {
      let texts;

      beforeAll(async () => {
        const commands = {
          pods: 'describe pods -n shop',
          others: `describe ${OTHER_KINDS} -n shop`,
          workloads: `describe ${WORKLOAD_KINDS} -n team`,
          tables: 'get pods,pvc,events -n shop',
        };
        const kubectl = findKubectl();
        const print = async ([name, command]) => [name, `$ kubectl ${command}\n${await printedBy(kubectl, command)}`];
        texts = Object.fromEntries(await Promise.all(Object.entries(commands).map(print)));
        for (const [name, text] of process.env.WHY_PENDING_RECORD ? Object.entries(texts) : [])
          writeFileSync(new URL(`../cluster-source/pasted/${age}-${name}.txt`, import.meta.url), text);
      });

      // A selection's affinity, an unbound claim's size, gates and the scheduler's name are not printed.
      const NEVER_SHOWN = ['affinity', 'affinity-tainted', 'claim-local', 'gated', 'no-scheduler'];

      test('pods and all around them', async () => {
        const { open, settledBy } = await compare(texts.pods + texts.others, POD_NAMES, 'shop');
        expect(NEVER_SHOWN).toEqual(expect.arrayContaining(open));
        const settled = await answers(await printedBy('kubectl', settledBy.replace('kubectl ', '')), POD_NAMES, 'shop');
        expect(truth).toMatchObject(settled.codes);
      });

      test.each(['pods', 'tables'])('%s alone', async (name) => {
        const { open } = await compare(texts[name], POD_NAMES, 'shop');
        expect(
          open.filter((one) => !NEVER_SHOWN.includes(one) && !/^(claim-|selector|tainted|cordoned)/.test(one)),
        ).toEqual([]);
      });

      test('workloads without pods', async () => {
        expect((await compare(texts.workloads, Object.keys(WORKLOADS), 'team')).open).toEqual([]);
      });
    });
  },
  { keepObjects: true },
);
