// Advice is not proven by a replay, so its commands are run here.
import { expect, test } from '@jest/globals';
import { object, pod, podSpec } from '../support/builders.js';
import { run } from '../support/run.js';
import { bareNode, claim, DRIVER, DRIVER_ZONE, mounting } from '../support/volumes.js';
import { pinnedTo, storageClass, volume, zonalNode } from '../support/volumes.js';
import { describeCluster, HANDS_OFF, waitFor } from './support/index.js';

const workload = (kind, app, spec) =>
  object(kind, app, {
    spec: {
      selector: { matchLabels: { app } },
      template: {
        metadata: { labels: { app }, annotations: HANDS_OFF }, // No kubelet ends these pods, so they must go at once when deleted.
        spec: podSpec({ terminationGracePeriodSeconds: 0, ...spec }),
      },
    },
  });

describeCluster('advice on storage and start-up', (cluster) => {
  /** Runs the fix with that title, once the pod's first cause is the one expected. */
  async function follow({ metadata }, code, title) {
    const [report] = (await cluster.report([metadata.name, '-n', 'shop'])).pods;
    expect(report.causes[0].code).toBe(code);
    await cluster.runFix(report.fixes.find((fix) => title.test(fix.title)));
  }

  /** Creates claim `data` and its volume, and lets the controller bind them. */
  async function createDiskIn(zone) {
    const disk = volume('pv-data', pinnedTo(DRIVER_ZONE, zone));
    await cluster.create(disk, claim('data', { volumeName: 'pv-data' }));
    await waitFor('the claim to be bound', async () => (await cluster.api.reread(claim())).status.phase === 'Bound');
    return disk;
  }

  const podWhere = (reference, holds) =>
    waitFor(`a changed ${reference}`, async () => (await cluster.pods(reference)).find(holds));

  test("brings the driver's DaemonSet to a tainted node", async () => {
    const taint = { key: 'dedicated', value: 'db', effect: 'NoSchedule' };
    const args = [`--kubelet-registration-path=/var/lib/kubelet/plugins/${DRIVER}/csi.sock`];
    const plugin = workload('DaemonSet', 'plugin', { containers: [{ name: 'registrar', image: 'registrar:2', args }] });
    const db = pod('db', { ...mounting('data'), tolerations: [taint] });
    await createDiskIn('east-1');
    await cluster.create(...bareNode('a', 'east-1', { taints: [taint] }), plugin, db);
    await follow(await cluster.refusedPod('db'), 'CSIDriverNotOnNode', /tolerate/);
    expect((await cluster.boundPods('app=plugin'))[0].spec.nodeName).toBe('a');
  });

  test('keeps the data of a volume that is out of reach', async () => {
    const disk = await createDiskIn('east-2');
    await cluster.create(...zonalNode('a', 'east-1'), pod('db', mounting('data')));
    await follow(await cluster.refusedPod('db'), 'VolumeNodeAffinityConflict', /move the data/);
    expect((await cluster.api.reread(disk)).spec.persistentVolumeReclaimPolicy).toBe('Retain');
  });

  test.each([/volume made/, /nodeSelector/])('gets a volume for a pod that sets nodeName: %s', async (title) => {
    const web = workload('Deployment', 'web', { nodeName: 'a', ...mounting('data') });
    await cluster.create(...zonalNode('a', 'east-1'), storageClass(), claim(), web);
    await follow((await cluster.boundPods('app=web'))[0], 'NodeNameBypassesBinding', title);
    const volumeName = await waitFor('a volume', async () => (await cluster.api.reread(claim())).spec.volumeName);
    expect(volumeName).toMatch(/^pvc-/);
  });

  test("corrects a StatefulSet's memory and replaces its pod", async () => {
    await cluster.create(...zonalNode('a', 'east-1'), workload('StatefulSet', 'db', { limits: { memory: '512m' } }));
    await follow((await cluster.boundPods('db-0'))[0], 'MemoryLimitTooSmall', /512Mi/);
    const { spec } = await podWhere('db-0', (it) => it.spec.containers[0].resources.limits.memory !== '512m');
    expect(spec.containers[0]).toMatchObject({ image: 'app:1', resources: { limits: { memory: '512Mi' } } });
  });

  test("lists a Secret's keys and none of its values", async () => {
    const waiting = { reason: 'CreateContainerConfigError', message: "couldn't find key PASS in Secret shop/login" };
    const containerStatuses = [
      { name: 'app', image: 'app:1', imageID: '', ready: false, restartCount: 0, state: { waiting } },
    ];
    const secret = {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'login', namespace: 'shop' },
      stringData: { password: 'x' },
    };
    const app = pod('app', {
      nodeName: 'a',
      annotations: HANDS_OFF,
      status: { phase: 'Pending', conditions: [], containerStatuses },
    });
    await cluster.create(...zonalNode('a', 'east-1'), secret, app);
    const [report] = (await cluster.report(['app', '-n', 'shop'])).pods;
    const { stdout } = await run('sh', ['-c', report.fixes[0].commands[0]], { env: cluster.env() });
    expect(stdout).toBe('password\n');
  });
});
