/**
 * Tests against a real control plane. Each `describeCluster` starts its own, which takes some seconds, so use one a file.
 *
 *   describeCluster('a tainted node', (cluster) => {
 *     test('takes the pod after the fix', async () => {
 *       await cluster.create(node('a', { taints }), pod('web'));
 *       await cluster.refusedPod('web');
 *       const { pods } = await cluster.report(['web', '-n', 'shop']);
 *       await cluster.runFix(pods[0].fixes[0]);
 *       await cluster.boundPods('web');
 *     });
 *   });
 *
 * Options, as a third argument:
 *   scheduler       fields of its configuration, such as `profiles` and `extenders`; false for no scheduler
 *   controllers     false for no controller manager
 *   standIns        false for no kubelet and no provisioner; `annotations: HANDS_OFF` does that for one object
 *   featureGates    `{ Gate: true }`, for every component
 *   apiServerFlags  `{ 'runtime-config': '…' }`; likewise schedulerFlags
 *   version         of Kubernetes; by default WHY_PENDING_KUBE_VERSION, else the one in binaries.ts
 *   keepObjects     true not to empty the cluster after each test
 *
 * The cluster, once a test or a hook runs:
 *   create(...objects)       in order, with status and namespaces; uids that refer to earlier objects are mended
 *   clear()                  removes all that tests, controllers and fixes made
 *   pods(ref)                `ref` is `[namespace/]name` or `[namespace/]label=value`; the default is `shop`
 *   refusedPod(ref)          waits for one that the scheduler has refused
 *   boundPods(ref, count)    waits until there are at least `count`, all bound
 *   kubectl(args, options)   `{ stdout, stderr, code }`; options are `user`, `env` and `input`
 *   plugin, startPlugin      the same for `kubectl why-pending`; see test/support/run.ts
 *   report(args, options)    its parsed `-o json`
 *   runFix(fix, options)     runs `fix.commands` under sh, and throws if one fails
 *   user(rights)             `{ name, token, kubeconfig }`; rights are `rules` or `clusterRole` (a name), and
 *                            `namespaces: { shop: rules or a name }`; they last until the cluster is emptied
 *   startScheduler(config), stopScheduler()
 *   api                      get, list, create, patch, remove, call, open; see api.ts
 *   kubeconfig, server, caFile, token, version, minor, workspace
 */
import { afterAll, afterEach, beforeAll, describe, test } from '@jest/globals';
import { findBinaries, NoBinaries } from './binaries.js';
import { Cluster } from './cluster.js';

export { HANDS_OFF } from './stand-ins.js';
export { waitFor } from './wait.js';

export function describeCluster(title, defineTests, options = {}) {
  let bin;
  try {
    bin = findBinaries(options.version);
  } catch (error) {
    if (!(error instanceof NoBinaries) || process.env.CI === 'true') throw error;
    process.stderr.write(`Skipped "${title}". ${error.message}\n`);
    test.skip(title, () => {});
    return;
  }
  describe(title, () => {
    const cluster = new Cluster(bin, options);
    beforeAll(() => cluster.start());
    afterAll(() => cluster.stop());
    if (!options.keepObjects) afterEach(() => cluster.clear());
    defineTests(cluster);
  });
}
