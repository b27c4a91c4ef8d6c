import { beforeAll, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { connect } from '../../src/cluster/live/index.js';
import { project } from '../../src/cluster/objects/project.js';
import { amountsIn } from '../../src/model/requests.js';
import { UNFINISHED_PODS } from '../../src/model/snapshot.js';
import { admit, admitClaim } from '../../src/simulate/admission.js';
import { admissionRefusal, claimRefusal, startObstacle } from '../../src/simulate/refusals.js';
import { haveSameTemplate } from '../../src/simulate/successor.js';
import { SOUND } from '../cluster-source/manifests/damage.js';
import { describeCluster, waitFor } from '../cluster/support/index.js';
import { CLAIM_SPECS, GPU, namespaceRules, POD_SPECS } from '../support/admission-arbitraries.js';
import { node, object, pod } from '../support/builders.js';
import { deployed, workload } from '../support/workloads.js';

const SEED = Number(process.env.WHY_PENDING_SEED ?? 1);
const COUNT = Number(process.env.WHY_PENDING_PODS ?? 1200);
const NAMESPACES = 40;

const plain = (value) => JSON.parse(JSON.stringify(value));
const sample = (arbitrary, numRuns, salt = 0) =>
  plain(fc.sample(arbitrary, { seed: SEED + salt, numRuns, unbiased: true }));
const bare = (kind, name, rest) =>
  object(kind, name, { metadata: { uid: undefined, creationTimestamp: undefined }, ...rest });
const spreadOver = (kind, specs) => specs.map((spec, i) => bare(kind, `n${i % NAMESPACES}/x${i}`, { spec }));

/** What admission adds that bears on scheduling. */
const additionsIn = ({ spec }) => ({
  resources: [...spec.containers, ...(spec.initContainers ?? [])].map(({ resources }) =>
    [resources?.requests, resources?.limits].map(amountsIn),
  ),
  priority: [spec.priorityClassName, spec.priority],
  nodeSelector: spec.nodeSelector ?? {},
  tolerated: spec.tolerations.map(({ key }) => key).sort(),
});

describeCluster(
  "admission against the API server's dry run",
  (cluster) => {
    let snapshot;

    async function read(needs) {
      const source = await connect({ kubeconfig: cluster.kubeconfig });
      await source.read(needs).finally(() => source.close());
      return source.snapshot();
    }

    /** What the server would store, or why it refuses. */
    async function dryRun(manifest) {
      const path = `${await cluster.api.collectionOf(manifest)}?dryRun=All`;
      return cluster.api.call('POST', path, manifest).then(
        (stored) => ({ stored }),
        (error) => ({ refusal: error.message.replace(/^[^]*?"message":"/, '') }),
      );
    }

    /** Many pods break a rule of the API's own, which is for the check of manifests to find. */
    const isMalformed = (refusal) => /is invalid: /.test(refusal ?? '') && !/less than or equal to/.test(refusal);

    beforeAll(async () => {
      const accounts = (name) => ['default', 'robot'].map((account) => object('ServiceAccount', `${name}/${account}`));
      await cluster.create(
        object('PriorityClass', 'standard', { value: 10, globalDefault: true }),
        object('PriorityClass', 'urgent', { value: 1000 }),
        object('RuntimeClass', 'sandbox', {
          handler: 'sandbox',
          overhead: { podFixed: { cpu: '250m' } },
          scheduling: { nodeSelector: { disk: 'ssd' } },
        }),
        ...accounts('shop'),
        object('ConfigMap', 'settings', { data: { password: 'hunter2' } }),
        // Its running pod is the only sign that ExtendedResourceToleration is on.
        node('a', { taints: [{ key: GPU, effect: 'NoSchedule' }] }),
        ...deployed(workload('StatefulSet', 'model', { limits: { [GPU]: '1' } }), ['a'], { priority: 10 }),
      );
      for (const [i, { metadata, limits, quotas }] of sample(namespaceRules, NAMESPACES).entries()) {
        await cluster.create(object('Namespace', `n${i}`, metadata));
        const ranges = limits.length > 0 ? [bare('LimitRange', `n${i}/range`, { spec: { limits } })] : [];
        for (const one of [...accounts(`n${i}`), ...ranges]) await cluster.api.create(one);
        for (const [j, { spec, used }] of quotas.entries()) {
          const quota = await cluster.api.create(bare('ResourceQuota', `n${i}/q${j}`, { spec }));
          await cluster.api.patch(quota, { status: { hard: spec.hard, used } }, 'status');
        }
      }
      await cluster.create(
        object('Namespace', 'last', { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } }),
        ...accounts('last'),
      );
      await waitFor("the plugins' caches", async () => (await dryRun(pod('last/x'))).refusal?.includes('PodSecurity'));
      const kinds = 'Node Pod StatefulSet Namespace ServiceAccount LimitRange ResourceQuota PriorityClass RuntimeClass';
      snapshot = await read([
        ...kinds.split(' ').map((kind) => ({ kind })),
        { kind: 'Pod', namespace: 'shop', name: 'model-0' },
      ]);
    });

    test('a pod is refused by both or by neither, and is given the same', async () => {
      const [disagreements, refusals] = [[], []];
      let accepted = 0;
      for (const manifest of spreadOver('Pod', sample(POD_SPECS, COUNT))) {
        const { stored, refusal } = await dryRun(manifest);
        if (isMalformed(refusal)) continue;
        const admitted = admit(project(manifest, 'whole'), snapshot);
        const own = admissionRefusal(admitted, snapshot);
        if (Boolean(own) !== Boolean(refusal)) disagreements.push({ own, refusal, manifest: JSON.stringify(manifest) });
        else if (stored) expect(additionsIn(admitted)).toEqual(additionsIn(stored));
        if (refusal) refusals.push(refusal);
        else accepted++;
      }
      expect(disagreements.slice(0, 5)).toEqual([]);
      expect(accepted).toBeGreaterThan(COUNT / 10);
      const reasons = [
        'baseline:',
        'restricted:',
        'exceeded quota',
        'must specify',
        'usage per',
        'serviceaccount',
        'PriorityClass',
        'node label selector',
      ];
      expect(reasons.filter((reason) => !refusals.some((refusal) => refusal.includes(reason)))).toEqual([]);
    });

    test('so is a claim', async () => {
      const verdicts = [];
      for (const manifest of spreadOver('PersistentVolumeClaim', sample(CLAIM_SPECS, COUNT / 6))) {
        const { refusal } = await dryRun(manifest);
        const own = claimRefusal(admitClaim(project(manifest, 'whole'), snapshot), snapshot);
        expect({ manifest, refusal, isRefused: Boolean(own) }).toEqual({
          manifest,
          refusal,
          isRefused: Boolean(refusal),
        });
        verdicts.push(Boolean(refusal));
      }
      expect(new Set(verdicts).size).toBe(2);
    });

    test('what the server fills into a template is no change to it', async () => {
      const sound = SOUND.filter(({ kind }) => /^(Deployment|StatefulSet|DaemonSet|Job)$/.test(kind));
      const drawn = sample(POD_SPECS, COUNT / 10, 1).map((spec) =>
        workload('Deployment', 'web', { ...spec, activeDeadlineSeconds: undefined }),
      );
      let compared = 0;
      for (const manifest of [...sound, ...drawn].map((one) => ({
        ...one,
        metadata: { name: 'web', namespace: 'shop' },
      }))) {
        const { stored } = await dryRun(manifest);
        if (!stored) continue;
        const isSame = haveSameTemplate(project(manifest, 'whole'), project(stored, 'whole'));
        expect(isSame ? [] : [manifest.spec.template, stored.spec.template]).toEqual([]);
        compared++;
      }
      expect(compared).toBeGreaterThan(COUNT / 20);
    });

    test("a node's pods come through protobuf with all that admission judges, and a ConfigMap without its data", async () => {
      const created = [];
      for (const [i, spec] of sample(POD_SPECS, COUNT / 8, 2).entries())
        created.push(
          await cluster.api.create(bare('Pod', `p${i}`, { spec: { ...spec, nodeName: 'b' } })).catch(() => []),
        );
      const live = await read([
        { kind: 'Pod', fieldSelector: `spec.nodeName=b,${UNFINISHED_PODS}` },
        ...['settings', 'absent'].map((name) => ({ kind: 'ConfigMap', namespace: 'shop', name })),
      ]);
      const pods = created.flat().map((stored) => live.get('Pod', stored.metadata.name, 'shop'));
      expect(pods.map(({ spec }) => spec)).toEqual(created.flat().map((stored) => project(stored, 'whole').spec));
      expect(new Set(pods.map((one) => startObstacle(one, live)))).toEqual(
        new Set([undefined, 'namespace shop has no ConfigMap absent']),
      );
      expect(JSON.stringify(live.list('ConfigMap'))).toMatch(/^(?!.*hunter2).*"settings"/);
    });
  },
  {
    scheduler: false,
    controllers: false,
    standIns: false,
    keepObjects: true,
    apiServerFlags: {
      'disable-admission-plugins': 'TaintNodesByCondition',
      'enable-admission-plugins': 'PodNodeSelector,ExtendedResourceToleration',
    },
  },
);
