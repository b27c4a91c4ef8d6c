import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { conditionOf } from '../../src/model/pods.js';
import { makeCertificate } from '../cluster-source/support/certificates.js';
import { waitFor } from '../cluster/support/wait.js';
import { freePorts } from '../cluster/support/workspace.js';
import { node, object, pod } from '../support/builders.js';
import { workload } from '../support/workloads.js';
import { manifestsIn, manifestsUnder } from './programs.js';

const RACK = 'example.com/rack';
const OURS = {
  matchExpressions: [
    { key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: ['kube-system', 'kueue-system'] },
  ],
};

const kueueObject = (kind, name, spec, namespace?) => ({
  apiVersion: 'kueue.x-k8s.io/v1beta2',
  kind,
  metadata: { name, namespace },
  spec,
});

/** Kueue's own webhooks for Jobs and pods, reached on loopback. */
function webhooksOf(source, port, certificate) {
  const [mutating] = manifestsIn(join(source, 'config/components/webhook/manifests.yaml'));
  const webhooks = mutating.webhooks
    .filter(({ clientConfig }) => /-v1-(job|pod)$/.test(clientConfig.service.path))
    .map((webhook) => ({
      ...webhook,
      namespaceSelector: OURS,
      clientConfig: {
        url: `https://127.0.0.1:${port}${webhook.clientConfig.service.path}`,
        caBundle: Buffer.from(certificate.cert).toString('base64'),
      },
    }));
  return { ...mutating, webhooks };
}

/** Kueue does not start without a conversion webhook to put its CA in. Only the stored version is used here. */
function withConversion(crd, port) {
  const webhook = { conversionReviewVersions: ['v1'], clientConfig: { url: `https://127.0.0.1:${port}/convert` } };
  return {
    ...crd,
    spec: {
      ...crd.spec,
      versions: crd.spec.versions.filter(({ storage }) => storage),
      conversion: { strategy: 'Webhook', webhook },
    },
  };
}

async function start(cluster, { program, source }) {
  const { workspace } = cluster;
  const [port] = await freePorts(1);
  const certificate = makeCertificate(workspace.dir, 'kueue', { names: ['IP:127.0.0.1'] });
  copyFileSync(certificate.certFile, join(workspace.dir, 'tls.crt'));
  copyFileSync(certificate.keyFile, join(workspace.dir, 'tls.key'));
  await cluster.create(
    manifestsUnder(join(source, 'config/components/crd/bases')).map((crd) => withConversion(crd, port)),
    { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'kueue-webhook-server-cert', namespace: 'kueue-system' } },
    webhooksOf(source, port, certificate),
    ['a', 'b'].map((name) => node(name, { labels: { [RACK]: name, racked: 'true' }, allocatable: { cpu: '16' } })),
    kueueObject('Topology', 'racks', { levels: [{ nodeLabel: RACK }] }),
    kueueObject('ResourceFlavor', 'plain', {}),
    kueueObject('ResourceFlavor', 'racked', { nodeLabels: { racked: 'true' }, topologyName: 'racks' }),
  );
  const config = workspace.write('kueue.json', {
    apiVersion: 'config.kueue.x-k8s.io/v1beta2',
    kind: 'Configuration',
    namespace: 'kueue-system',
    health: { healthProbeBindAddress: '0' },
    metrics: { bindAddress: '0' },
    webhook: { host: '127.0.0.1', port, certDir: workspace.dir },
    leaderElection: { leaderElect: false },
    integrations: { frameworks: ['batch/job', 'pod'] },
    manageJobsWithoutQueueName: true,
    managedJobsNamespaceSelector: OURS,
    waitForPodsReady: { timeout: '25s', blockAdmission: true, requeuingStrategy: { backoffBaseSeconds: 600 } },
    featureGates: { VisibilityOnDemand: false, AdmissionGatedBy: true },
  });
  workspace.start(program, { config, kubeconfig: cluster.kubeconfig });
  const probe = () => cluster.api.call('POST', '/api/v1/namespaces/default/pods?dryRun=All', pod('default/probe'));
  await waitFor("Kueue's webhook", () => (workspace.assertRunning(), probe().catch(() => false)), {
    timeout: 120_000,
    interval: 500,
  });
}

/** A ClusterQueue, and the LocalQueue `main` before it. */
function queue(name, { cpu = '2', flavor = 'plain', ...spec } = {}) {
  const flavors = [{ name: flavor, resources: [{ name: 'cpu', nominalQuota: cpu }] }];
  return [
    kueueObject('ClusterQueue', name, {
      namespaceSelector: {},
      resourceGroups: [{ coveredResources: ['cpu'], flavors }],
      ...spec,
    }),
    kueueObject('LocalQueue', 'main', { clusterQueue: name }, name),
  ];
}

const QUEUED = { 'kueue.x-k8s.io/queue-name': 'main' };

function job(name, { cpu = '1', podAnnotations, spec, ...rest } = {}) {
  const made = workload('Job', name, { requests: { cpu }, ...spec }, { labels: QUEUED, ...rest });
  made.spec.template.metadata.annotations = podAnnotations;
  return made;
}

const unreserved = (words) => (it) => words.test(conditionOf(it, 'QuotaReserved')?.message ?? '');
const has = (type) => (it) => conditionOf(it, type)?.status === 'True';

/** Waits until the Workload of a Job or pod is as `isSo` wants it. */
const until = (cluster, namespace, owner, isSo) =>
  waitFor(
    `the Workload of ${owner}`,
    async () =>
      (await cluster.api.list('Workload', { namespace })).find(
        (it) => it.metadata.ownerReferences[0].name === owner && isSo(it),
      ),
    { interval: 200 },
  );

async function submit(cluster, made, isSo) {
  await cluster.create(made);
  return until(cluster, made.metadata.namespace, made.metadata.name, isSo);
}

/** One Job, `etl`, in a queue of its own. */
const alone = (queueSpec, jobSpec, isSo) => async (cluster, name) => {
  await cluster.create(queueSpec ? queue(name, queueSpec) : []);
  await submit(cluster, job(`${name}/etl`, jobSpec), isSo);
};

async function filled(cluster, name, queueSpec?) {
  await cluster.create(queue(name, queueSpec));
  await submit(cluster, job(`${name}/first`, { cpu: '2' }), has('PodsReady'));
}

const target = 'job/etl';
const waits = (waitHelps, says) => ({ code: 'WaitingInQueue', waitHelps, says });
const never = (says) => ({ code: 'QueueCannotAdmit', waitHelps: false, says });
const inOneRack = { podAnnotations: { 'kueue.x-k8s.io/podset-required-topology': RACK } };
const NO_QUOTA = unreserved(/insufficient unused/);

const situations = {
  'quota-in-use': {
    target,
    async stage(cluster, name) {
      await filled(cluster, name);
      await submit(cluster, job(`${name}/etl`), NO_QUOTA);
    },
    answer: waits(true, /until there is quota.*1 more needed/),
    async afterwards(cluster, name) {
      await cluster.kubectl(['delete', 'job', 'first', '-n', name]);
      await until(cluster, name, 'etl', has('PodsReady'));
    },
  },
  'gated-pod': {
    target: 'solo',
    async stage(cluster, name) {
      await filled(cluster, name);
      await submit(cluster, pod(`${name}/solo`, { labels: QUEUED, requests: { cpu: '1' }, status: {} }), NO_QUOTA);
    },
    answer: waits(true, /until there is quota.*lifts the gate kueue.x-k8s.io\/admission/),
  },
  preempted: {
    target: 'job/first',
    async stage(cluster, name) {
      await filled(cluster, name, { preemption: { withinClusterQueue: 'LowerPriority' } });
      await cluster.create(object('PriorityClass', 'urgent', { value: 100 }));
      await submit(cluster, job(`${name}/etl`, { spec: { priorityClassName: 'urgent' } }), has('PodsReady'));
      await until(cluster, name, 'first', NO_QUOTA);
    },
    answer: waits(true, /had been admitted.*Preempted/),
  },
  'too-large': { target, stage: alone({}, { cpu: '3' }, unreserved(/maximum/)), answer: never(/maximum capacity/) },
  'resource-not-covered': {
    target,
    stage: alone({}, { spec: { requests: { memory: '1Gi' } } }, unreserved(/memory/)),
    answer: never(/memory unavailable/),
  },
  'missing-queue-in-a-scan': {
    stage: alone(undefined, {}, unreserved(/main/)),
    answer: never(/LocalQueue main doesn't exist/),
  },
  'stopped-queue': {
    target,
    stage: alone({ stopPolicy: 'Hold' }, {}, unreserved(/inactive/)),
    answer: never(/is inactive/),
  },
  'other-namespaces': {
    target,
    stage: alone({ namespaceSelector: { matchLabels: { team: 'ml' } } }, {}, unreserved(/selector/)),
    answer: never(/namespace doesn't match/),
  },
  unlabelled: {
    target,
    stage: alone(undefined, { labels: undefined }, unreserved(/./)),
    answer: never(/names no queue/),
  },
  'topology-full': {
    target,
    stage: alone({ cpu: '100', flavor: 'racked' }, { ...inOneRack, cpu: '6', parallelism: 3 }, unreserved(/topology/)),
    answer: waits(null, /no domain.*only 2 out of 3/),
  },
  'flavor-without-topology': {
    target,
    stage: alone({}, inOneRack, unreserved(/Flavor/)),
    answer: never(/topology request does not suit/),
  },
  'admission-gate': {
    target,
    stage: alone(
      {},
      { annotations: { 'kueue.x-k8s.io/admission-gated-by': 'example.com/budget' } },
      unreserved(/gated/),
    ),
    answer: waits(null, /admission gate.*example.com\/budget/),
  },
  'behind-the-head': {
    target,
    async stage(cluster, name) {
      await cluster.create(queue(name, { queueingStrategy: 'StrictFIFO' }));
      await submit(cluster, job(`${name}/huge`, { cpu: '3' }), unreserved(/maximum/));
      await submit(cluster, job(`${name}/etl`), () => true);
    },
    answer: waits(null, /behind Workload job-huge.*maximum capacity/),
  },
  'admission-check': {
    target,
    async stage(cluster, name) {
      const active = { type: 'Active', status: 'True', reason: 'Active', message: '', lastTransitionTime: new Date() };
      await cluster.create({
        ...kueueObject('AdmissionCheck', 'budget', { controllerName: 'example.com/budget' }),
        status: { conditions: [active] },
      });
      await alone(
        { admissionChecksStrategy: { admissionChecks: [{ name: 'budget' }] } },
        {},
        has('QuotaReserved'),
      )(cluster, name);
    },
    answer: waits(null, /budget is Pending/),
    // It would block all later admission.
    afterwards: (cluster, name) => cluster.kubectl(['delete', 'job', 'etl', '-n', name]),
  },
  deactivated: {
    target: 'job/first',
    async stage(cluster, name) {
      await filled(cluster, name);
      await cluster.api.patch(await until(cluster, name, 'first', () => true), { spec: { active: false } });
      await until(cluster, name, 'first', (it) => !has('QuotaReserved')(it));
    },
    answer: never(/deactivated/),
  },
  'others-not-ready': {
    target,
    async stage(cluster, name) {
      await cluster.create(queue(name));
      await submit(cluster, job(`${name}/stuck`, { spec: { nodeSelector: { pool: 'none' } } }), has('Admitted'));
      await submit(cluster, job(`${name}/etl`), unreserved(/PodsReady/));
    },
    answer: waits(null, /admits nothing until.*not ready: job-stuck/),
    async afterwards(cluster, name) {
      await cluster.kubectl(['delete', 'job', 'stuck', '-n', name]);
      await until(cluster, name, 'etl', has('PodsReady'));
    },
  },
  'own-pods-not-ready': {
    target,
    stage: alone({}, { spec: { nodeSelector: { pool: 'none' } } }, unreserved(/PodsReady timeout/)),
    answer: waits(null, /admitted once.*next try is in (9|10)m/),
  },
};

export const kueue = {
  name: 'kueue',
  module: 'sigs.k8s.io/kueue',
  version: 'v0.17.0',
  main: 'cmd/kueue',
  start,
  situations,
};
