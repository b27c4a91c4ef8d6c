import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from '@jest/globals';
import { MAKE_A_DUMP } from '../../src/cluster/files/mistakes.js';
import { folderOf, openPaths, openText } from '../cluster-source/files/dumps.js';
import { node, pod } from '../support/builders.js';
import { outputOf } from '../support/run.js';
import { describeCluster } from './support/index.js';

describeCluster(
  "kubectl's own output",
  (cluster) => {
    const kubectl = (command) => outputOf(cluster.kubectl(command.split(' ')));
    const coreOf = (snapshot) => ['Node', 'Pod'].map((kind) => snapshot.list(kind));
    let expected;

    beforeAll(async () => {
      const labels = { version: '1.10', build: '010', on: 'yes' };
      await cluster.create(node('a', { labels }), pod('web', { labels }), pod('data/pg'), pod('kube-system/dns'));
      expected = coreOf(await openText(await kubectl('get nodes,pods -A -o json')));
      expect(expected[1].map(({ metadata }) => metadata.labels)).toEqual([undefined, undefined, labels]);
    });

    test.each(['get nodes,pods -A -o yaml', 'cluster-info dump -A', 'cluster-info dump -A -o yaml'])(
      '%s',
      async (command) => {
        const snapshot = await openText(await kubectl(command));
        expect(coreOf(snapshot)).toEqual(expected);
        expect(snapshot.knows('Pod')).toBe(true);
      },
    );

    test.each([
      ['-A', true],
      ['--namespaces=shop,data,kube-system', false],
    ])('cluster-info dump %s, as a folder and as one stream', async (scope, isWhole) => {
      const folder = folderOf();
      await outputOf(cluster.kubectl(['cluster-info', 'dump', scope, '--output-directory', folder]));
      for (const snapshot of [await openPaths(folder), await openText(await kubectl(`cluster-info dump ${scope}`))]) {
        expect(coreOf(snapshot)).toEqual(expected);
        expect([snapshot.knows('Pod'), snapshot.knows('DaemonSet', 'shop')]).toEqual([isWhole, true]);
      }
    });

    test('the command for a dump works, and is the one in the manual', async () => {
      const [, command] = /kubectl (.*) > /.exec(MAKE_A_DUMP);
      expect(coreOf(await openText(await kubectl(command)))).toEqual(expected);
      const manual = readFileSync(new URL('../../docs/dumps.md', import.meta.url), 'utf8');
      expect(manual.replaceAll('\\\n', '')).toContain(command);
    });
  },
  { scheduler: false, controllers: false, standIns: false, keepObjects: true },
);
