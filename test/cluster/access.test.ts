import { ROOT } from '../../scripts/lib/paths.js';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { load } from 'js-yaml';
import { KINDS } from '../../src/model/kinds.js';
import { hasDevices, stageEveryKind, STUCK, workload } from '../cluster-source/support/every-kind.js';
import { faultProxy } from '../cluster-source/support/fault-proxy.js';
import { run } from '../support/run.js';
import { describeCluster } from './support/index.js';

const ROLE = load(readFileSync(join(ROOT, 'deploy/cluster-role.yaml'), 'utf8'));
// There are no kubelets here, and so no logs.
const RESOURCES = [...new Set(ROLE.rules.flatMap(({ resources }) => resources))].filter((one) => one !== 'pods/log');
const DEVICE_RESOURCES = ROLE.rules.find(({ apiGroups }) => apiGroups[0] === 'resource.k8s.io').resources;
const TRIAGE = ['-n', 'shop'];

const without = (withheld) =>
  ROLE.rules
    .map((rule) => ({ ...rule, resources: rule.resources.filter((resource) => resource !== withheld) }))
    .filter(({ resources }) => resources.length > 0);

/** Undefined for `/version` and a group's list of versions. */
const resourceOf = (path) => /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/[^/]+(?=\/))?\/([^/]+)/.exec(path)?.[1];

/** Each pod's entry by name, with the nodes of the entry that it is the same as. */
function answersOf({ pods }) {
  const nodesOf = ({ nodes, sameAs }) => nodes ?? pods.find(({ name }) => `shop/${name}` === sameAs)?.nodes ?? [];
  return new Map(
    pods.filter(({ kind }) => !kind).map((answer) => [answer.name, { ...answer, nodes: nodesOf(answer) }]),
  );
}

const rulesOf = ({ blockers }) => blockers.map(({ rule }) => rule);

/** Every way in which an answer claims more than the full one bears out. */
function overstatements(partial, full, withheld) {
  const found = ['schedulable', 'running'].includes(partial.verdict) ? [`is called ${partial.verdict}`] : [];
  for (const node of partial.nodes) {
    const [said, truth] = [rulesOf(node), rulesOf(full.nodes.find(({ name }) => name === node.name))];
    const passed = truth.filter((rule) => !said.includes(rule) && !node.unchecked.includes(rule));
    found.push(...passed.map((rule) => `passes ${rule} on ${node.name}`));
    found.push(...said.filter((rule) => !truth.includes(rule)).map((rule) => `invents ${rule} on ${node.name}`));
  }
  const restsOnIt = Object.entries(STUCK).some(
    ([app, { restsOn }]) => partial.name.startsWith(app) && restsOn.includes(withheld),
  );
  const proven = partial.fixes.filter((fix) => fix.proven && restsOnIt);
  return [...found, ...proven.map(({ title }) => `proves "${title}"`)].map((text) => `${partial.name} ${text}`);
}

test('the role names the kinds that the plugin knows, and only to read them', () => {
  const granted = ROLE.rules.flatMap(({ apiGroups, resources }) => resources.map((name) => `${name}.${apiGroups}`));
  expect([...new Set(granted)].sort()).toEqual(
    [...Object.values(KINDS), { group: '', resource: 'pods/log' }]
      .map(({ group, resource }) => `${resource}.${group}`)
      .sort(),
  );
  expect(new Set(ROLE.rules.flatMap(({ verbs }) => verbs))).toEqual(new Set(['get', 'list', 'watch']));
});

describeCluster(
  'with limited access',
  (cluster) => {
    let proxy, full, reader;
    // No pod here is of a gang, which takes a feature gate.
    const isUsed = { podgroups: () => false, devicetaintrules: () => cluster.minor >= 37 };
    const isServed = (resource) =>
      isUsed[resource]?.() ?? (hasDevices(cluster) || !DEVICE_RESOURCES.includes(resource));

    beforeAll(async () => {
      await stageEveryKind(cluster);
      await cluster.create(ROLE);
      proxy = await faultProxy(cluster);
      reader = await cluster.user({ clusterRole: ROLE.metadata.name });
      full = answersOf(await cluster.report([...TRIAGE, ...proxy.flags]));
    });
    afterAll(() => proxy.stop());

    test('the role gives the answers that an administrator gets, and all of it is used', async () => {
      proxy.requests = [];
      const report = await cluster.report([...TRIAGE, ...proxy.flags], { user: reader });
      const condensed = ({ name, verdict, causes, nodes, fixes }) => ({
        name,
        verdict,
        nodes,
        fixes,
        codes: causes.map(({ code }) => code),
      });
      expect(report.unread).toEqual([]);
      expect([...answersOf(report).values()].map(condensed)).toEqual([...full.values()].map(condensed));
      expect(report.pods.flatMap(({ fixes }) => fixes).some(({ proven }) => proven)).toBe(true);
      const asked = proxy.requests.map(({ path }) => resourceOf(path));
      expect(RESOURCES.filter((resource) => isServed(resource) && !asked.includes(resource))).toEqual([]);
    });

    test.each(RESOURCES)('without %s, nothing that rests on them is passed or proven', async (withheld) => {
      // Without the pods of its own namespace, a user has nothing to ask about.
      const own = [{ apiGroups: [''], resources: ['pods'], verbs: ['get', 'list'] }];
      const user = await cluster.user({
        rules: without(withheld),
        namespaces: withheld === 'pods' ? { shop: own } : {},
      });
      const report = await cluster.report(TRIAGE, { user });
      const unread = new Set(report.unread.map(({ resource, reason }) => `${resource} ${reason}`));
      expect([...unread]).toEqual(isServed(withheld) ? [`${withheld} forbidden`] : []);
      if (isServed(withheld)) expect(report.accessRequest).toContain(withheld);
      const answers = answersOf(report);
      expect([...answers.keys()]).toEqual([...full.keys()]);
      expect([...answers].flatMap(([name, answer]) => overstatements(answer, full.get(name), withheld))).toEqual([]);
    });

    test('every request of every mode is a read, and none is for a Secret', async () => {
      const saved = join(cluster.workspace.dir, 'saved.json');
      const secretive = workload('Deployment', 'new', { volumes: [{ name: 'key', secret: { secretName: 'key' } }] });
      const manifests = [secretive, { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'key' } }];
      const modes = [
        [['-A'], 1],
        [['repelled', '--node', 'b'], 1],
        [['deploy/crowded', 'sts/wrong-zone', 'ds/agent', 'job/nightly-1', 'cronjob/nightly'], 1],
        [['-l', 'app=no-capacity', '--save', saved], 1],
        [['-f', cluster.workspace.write('new.json', { apiVersion: 'v1', kind: 'List', items: manifests })], 0],
        [['-w', '--timeout', '5s'], 1],
        [['repeled'], 3],
        [['secret/key'], 2],
      ];
      proxy.requests = [];
      const scope = (args) => (args[0] === '-A' ? [] : TRIAGE);
      for (const [args, code] of modes) {
        expect([args, (await cluster.plugin([...args, ...scope(args), ...proxy.flags])).code]).toEqual([args, code]);
      }
      const completed = await run(join(ROOT, 'kubectl_complete-why_pending'), [...proxy.flags, '-n', 'sh'], {
        env: cluster.env(),
      });
      expect(completed.stdout).toContain('shop');

      expect(proxy.requests.some(({ query }) => query.watch)).toBe(true);
      expect(new Set(proxy.requests.map(({ method }) => method))).toEqual(new Set(['GET']));
      const isKnown = ({ path }) =>
        RESOURCES.includes(resourceOf(path)) || /^\/(version|apis\/[^/]+|openapi\/v3.*)$/.test(path);
      expect(proxy.requests.filter((request) => !isKnown(request) || /secret/i.test(request.path))).toEqual([]);
      const configMaps = proxy.requests.filter(({ path }) => resourceOf(path) === 'configmaps');
      const namesAsked = configMaps.map(({ path, query }) => (query.fieldSelector ?? path).split(/[=/]/).at(-1));
      expect(new Set(namesAsked)).toEqual(new Set(['cluster-autoscaler-status']));
      expect(readFileSync(saved, 'utf8')).not.toContain(cluster.token);
    });
  },
  { keepObjects: true },
);
