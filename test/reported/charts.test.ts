// Situations modelled on public reports about charts and operators. Each file opens with its model-labelled answer.
import { fileURLToPath } from 'node:url';
import { expect, test } from '@jest/globals';
import { runPlugin } from '../support/run.js';

test.each([
  [
    'secret-of-a-failing-job',
    'edge-controller-7d9-x',
    /the writer, pod edge\/edge-admission-create-k2, keeps crashing/,
    /Job edge\/edge-admission-create/,
  ],
  ['provisioner-helper-cannot-start', 'video', /^it waits for pod kube-system\/helper-pod.*registry/, /registry/],
  ['critical-priority-needs-a-quota', 'deploy/audit', /only where a ResourceQuota covers it/, /add a ResourceQuota/],
  ['provisioner-is-pending-itself', 'backup', /^it waits for pod addons\/csi-provisioner-s3-0.*taint/, /^tolerate/],
  ['chart-default-exceeds-the-node', 'chunks-cache-0', /9830Mi.*even when empty/, /memory|node/],
  [
    'security-context-constraint',
    'sts/graph',
    /SecurityContextConstraint that ServiceAccount graph/,
    /^remove the settings/,
  ],
  ['two-replicas-on-one-node', 'net-operator-7d9-y', /one replica per/, /^run one replica/],
  [
    'runtime-installer-is-stuck',
    'device-plugin-x',
    /^it waits for pod nvidia-container-toolkit-x/,
    /driver-validation/,
  ],
  ['manifest-expects-a-node-label', 'deploy/controller', /ingress-ready=true, which no node has/, /^label a/],
])('%s', async (file, target, summary, firstFix) => {
  const path = fileURLToPath(new URL(`fixtures/${file}.yaml`, import.meta.url));
  const { stdout, code } = await runPlugin([target, '--from', path, '-o', 'json']);
  const [answer] = JSON.parse(stdout).pods;
  expect([code, answer.summary, answer.fixes[0].title]).toEqual([
    1,
    expect.stringMatching(summary),
    expect.stringMatching(firstFix),
  ]);
});

test("a container's name is no evidence", async () => {
  const path = fileURLToPath(new URL('fixtures/migration-hook-never-runs.yaml', import.meta.url));
  const [answer] = JSON.parse((await runPlugin(['deploy/scheduler', '--from', path, '-o', 'json'])).stdout).pods;
  expect(answer.causes.map(({ code }) => code)).toEqual(['InitContainerRunning']);
  expect(answer.fixes.map(({ title }) => title)).toEqual(['read the log of wait-for-migrations']);
});
