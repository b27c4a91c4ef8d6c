// A pasted command reaches the cluster that was diagnosed, or fails.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { connectionArgs } from '../../src/diagnose/aim.js';
import { helmRollback } from '../../src/fixes/spell/sources.js';
import { diagnose, forecastDrain } from '../../src/library/index.js';
import { listOf, sendJson } from '../cluster-source/support/servers.js';
import { emptyCluster, useSite } from '../cluster-source/support/site.js';
import { scratchFolder } from '../commands/support.js';
import { node, pod, refused } from '../support/builders.js';
import { runPlugin } from '../support/run.js';
import { deployed, workload } from '../support/workloads.js';

const scratch = scratchFolder();
const web = workload('Deployment', 'web', { requests: { cpu: '3' } });
const stuck = deployed(web).map((each) => (each.kind === 'Pod' ? { ...each, status: refused() } : each));
const OBJECTS = [node('a', { unschedulable: true }), ...stuck];
const savedIn = (context) => ({
  apiVersion: 'why-pending/v1',
  kind: 'SnapshotInfo',
  formatVersion: 1,
  savedAt: '2026-03-02T10:00:00.000Z',
  context,
  reads: ['Node', 'Pod', 'Deployment', 'ReplicaSet'].map((kind) => ({ kind, outcome: 'read' })),
});
const dumpOf = (context, objects = OBJECTS) => [scratch.write('dump.json', [savedIn(context), ...objects])];

/** The distinct flags before the verb, of each kubectl command anywhere in the report. */
const aimsIn = (report) => [
  ...new Set([...JSON.stringify(report).matchAll(/kubectl((?: --[\w-]+ \S+)*) /g)].map(([, flags]) => flags.trim())),
];

describe('from a dump', () => {
  test.each([
    ['prod', {}, '--context prod', undefined],
    ['prod', { context: 'prod' }, '--context prod', undefined],
    ['prod', { context: '' }, '--context prod', undefined],
    ['prod', { kubeconfig: 'mine' }, '--context prod --kubeconfig mine', undefined],
    ['prod', { context: 'live' }, '--context live', 'The dump is of context prod'],
    ['prod', { cluster: 'live' }, '--cluster live', 'The dump is of context prod'],
    [undefined, {}, '', 'The dump names no cluster'],
    [undefined, { context: 'live' }, '--context live', undefined],
  ])('of context %s, with %j, every command has "%s"', async (context, connection, aim, note) => {
    const options = { from: dumpOf(context), connection };
    for (const report of [await diagnose(options), await forecastDrain({ ...options, nodes: ['a'] })]) {
      expect(aimsIn(report)).toEqual([aim]);
      expect(report.notes?.find((text) => /^The dump (is of|names)/.test(text))?.split(/[,:]/)[0]).toBe(note);
    }
  });

  test('an answer without a command says nothing of aim', async () => {
    const { notes } = await diagnose({ from: dumpOf(undefined, [node('a')]) });
    expect(notes.join()).not.toContain('--context');
  });

  test("a failure's next step is aimed too", async () => {
    await expect(forecastDrain({ from: dumpOf('prod'), nodes: ['nowhere'] })).rejects.toMatchObject({
      nextStep: 'List them with: kubectl --context prod get nodes',
    });
  });

  test.each([
    [undefined, '--project given'],
    ['gke_saved_us-east1_c', '--project saved'],
  ])("of context %s, a cloud's command has %s", async (context, words) => {
    const full = [
      node('a', { labels: { 'cloud.google.com/gke-nodepool': 'p' } }),
      pod('big', { nodeName: 'a', requests: { cpu: '4' } }),
    ];
    const connection = { context: 'gke_given_us-east1_c' };
    const { pods } = await diagnose({ from: dumpOf(context, [...full, ...stuck]), connection });
    expect(pods[0].scaleUps[0].commands[0]).toContain(words);
  });
});

describe('live', () => {
  const site = useSite();
  const plugin = (...args) => {
    site.setUp();
    for (const server of Object.values(site.servers))
      server.handle = (request, response) =>
        request.path === '/api/v1/nodes' ? sendJson(response, listOf([node('a')])) : emptyCluster(request, response);
    return runPlugin(['--drain', 'a', ...args], { env: site.env() });
  };

  test.each([
    ['markdown', 'kubectl --context main drain a'],
    ['text', 'kubectl drain a'],
    ['json', 'kubectl drain a'],
  ])('-o %s has %s', async (format, command) => {
    expect((await plugin('-o', format)).stdout).toContain(command);
  });

  test("the current context is neither named nor saved for another's server", async () => {
    const { url } = site.servers.other;
    const { stdout } = await plugin('--server', url, '-o', 'markdown', '--save', scratch.path('saved.json'));
    expect(stdout).toContain(`kubectl --server ${url} drain a`);
    expect(readFileSync(scratch.path('saved.json'), 'utf8')).not.toContain('"context"');
  });
});

describe('Helm', () => {
  const metadata = {
    ...web.metadata,
    labels: { 'app.kubernetes.io/managed-by': 'Helm' },
    annotations: { 'meta.helm.sh/release-name': 'web' },
  };
  const rollback = (flags, isLastAtFault) =>
    helmRollback({ ...web, metadata }, { isOfLastRevision: isLastAtFault }, { connectionArgs: connectionArgs(flags) });

  test.each([true, false])('gets the flags in its own words, in notes too (last upgrade at fault: %p)', (isLast) => {
    const { commands, notes } = rollback(
      { context: 'prod', kuberc: 'rc', 'insecure-skip-tls-verify': true, as: 'ann' },
      isLast,
    );
    const aimed = expect.stringMatching(
      / -n shop --kube-context prod --kube-insecure-skip-tls-verify=true --kube-as-user ann$/,
    );
    expect([...commands, ...notes].filter((text) => text.includes('helm '))).toEqual([aimed, aimed]);
  });

  test.each(['cluster', 'user', 'proxy-url', 'client-key', 'as-uid'])('gets no command with --%s', (flag) => {
    const { commands, notes } = rollback({ context: 'prod', [flag]: 'x' }, true);
    expect([commands, notes[0]]).toEqual([[], expect.stringContaining(`Helm has no --${flag},`)]);
  });
});
