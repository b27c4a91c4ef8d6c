import { join } from 'node:path';
import { conditionOf } from '../../src/model/pods.js';
import { waitFor } from '../cluster/support/wait.js';
import { freePorts } from '../cluster/support/workspace.js';
import { node, object, pod } from '../support/builders.js';
import { manifestsUnder } from './programs.js';

const CLASS = { group: 'karpenter.kwok.sh', kind: 'KWOKNodeClass' };

const nodeClass = (name, nodeRegistrationDelay) => ({
  apiVersion: `${CLASS.group}/v1alpha1`,
  kind: CLASS.kind,
  metadata: { name },
  spec: { nodeRegistrationDelay },
});

async function start(cluster, { program, source }) {
  await cluster.create(
    ['pkg/apis/crds', 'kwok/apis/crds'].flatMap((folder) => manifestsUnder(join(source, folder))),
    nodeClass('slow', '1h'),
    nodeClass('quick', '0s'),
    node('small', { allocatable: { cpu: '500m' } }),
  );
  const [metrics, health] = await freePorts(2);
  const flags = { 'disable-leader-election': true, 'metrics-port': metrics, 'health-probe-port': health };
  cluster.workspace.start(program, flags, { KUBECONFIG: cluster.kubeconfig });
}

const nodePool = (name, { limits, requirements = [], className = 'slow', ...spec } = {}) =>
  object('NodePool', name, {
    spec: { limits, template: { spec: { nodeClassRef: { ...CLASS, name: className }, requirements, ...spec } } },
  });

const only = (key, ...values) => ({ requirements: [{ key, operator: 'In', values }] });
const SMALL = only('karpenter.kwok.sh/instance-cpu', '2');
const GPU_AT_LIMIT = nodePool('gpu', { limits: { cpu: '0' }, taints: [{ key: 'gpu', effect: 'NoSchedule' }] });

const among = (pools, spec, words, { objects, until } = {}) => ({
  target: 'web',
  async stage(cluster, name) {
    for (const pool of await cluster.create(pools)) {
      const isReady = async () => conditionOf(await cluster.api.reread(pool), 'Ready')?.status === 'True';
      await waitFor(`NodePool ${pool.metadata.name}`, isReady, { timeout: 120_000, interval: 300 });
    }
    await cluster.create(objects?.(name) ?? [], pod(`${name}/web`, { requests: { cpu: '1' }, ...spec }));
    const isSaid = async () =>
      (await cluster.api.list('Event', { namespace: name })).some(({ message }) => words.test(message));
    await waitFor(`an event like ${words}`, isSaid, { interval: 300 });
    await until?.(cluster);
  },
  async afterwards(cluster, name) {
    await cluster.api.remove(pod(`${name}/web`));
    for (const claim of await cluster.api.list('NodeClaim')) await cluster.api.remove(claim);
    for (const pool of pools) await cluster.api.remove(pool);
  },
});

const REFUSED = /^Failed to schedule pod/;
const NOMINATED = /^Pod should schedule on/;
const underWay = (says) => ({ code: 'ScaleUpUnderWay', waitHelps: true, says });
const noPool = (says) => ({ code: 'NoNodePoolMatches', waitHelps: false, says });
const atLimit = (says) => ({ code: 'NodePoolLimitReached', waitHelps: false, says });

const situations = {
  'at-limit': {
    ...among([nodePool('full', { limits: { cpu: '0' } })], {}, REFUSED),
    answer: atLimit(/full is at its limit/),
  },
  'no-type-within-limit': {
    ...among(
      [nodePool('tight', { ...only('karpenter.kwok.sh/instance-cpu', '8'), limits: { cpu: '4' } })],
      {},
      REFUSED,
    ),
    answer: atLimit(/exceed the limits of NodePool tight/),
  },
  'limit-of-another-pool': {
    ...among([nodePool('little', SMALL), GPU_AT_LIMIT], { requests: { cpu: '6' } }, REFUSED),
    answer: noPool(/^(?!.*limits).*no instance type/),
  },
  'custom-label': {
    ...among([nodePool('plain')], { nodeSelector: { team: 'ml' } }, REFUSED),
    answer: noPool(/plain does not set the label team/),
  },
  'restricted-label': {
    ...among([nodePool('classy')], { nodeSelector: { 'karpenter.kwok.sh/kwoknodeclass': 'slow' } }, REFUSED),
    answer: noPool(/pod may not select the label karpenter.kwok.sh\/kwoknodeclass/),
  },
  'device-claim': {
    ...among([nodePool('devices')], { resourceClaims: [{ name: 'gpu', resourceClaimName: 'gpu' }] }, REFUSED, {
      objects: (name) => [
        object('DeviceClass', 'gpu', { spec: {} }),
        object('ResourceClaim', `${name}/gpu`, {
          spec: { devices: { requests: [{ name: 'gpu', exactly: { deviceClassName: 'gpu' } }] } },
        }),
      ],
    }),
    answer: noPool(/pod with device claims/),
  },
  'node-on-its-way': { ...among([nodePool('open')], {}, NOMINATED), answer: underWay(/NodeClaim open-/) },
  'node-starting': {
    ...among(
      [nodePool('booting', { className: 'quick', startupTaints: [{ key: 'agent', effect: 'NoSchedule' }] })],
      {},
      NOMINATED,
      {
        until: (cluster) =>
          waitFor('the node to register', async () =>
            (await cluster.api.list('NodeClaim')).some((claim) => conditionOf(claim, 'Registered')?.status === 'True'),
          ),
      },
    ),
    answer: underWay(/is not initialized yet/),
  },
};

export const karpenter = {
  name: 'karpenter',
  module: 'sigs.k8s.io/karpenter',
  version: 'v1.14.1',
  main: 'kwok',
  start,
  situations,
};
