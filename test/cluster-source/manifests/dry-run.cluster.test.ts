import { expect, test } from '@jest/globals';
import { Catalogue } from '../../../src/cluster/manifests/catalogue.js';
import { connect } from '../../../src/cluster/live/index.js';
import { describeCluster } from '../../cluster/support/index.js';
import { folderOf, yaml } from '../files/dumps.js';
import { damagedManifests, SOUND, SOUND_TEXT } from './damage.js';
import { gate } from './support.js';

const SEED = Number(process.env.WHY_PENDING_SEED ?? 1);
const COUNT = Number(process.env.WHY_PENDING_MANIFESTS ?? 400);

describeCluster(
  "-f against the API server's dry run",
  (cluster) => {
    /** Undefined if the server accepts the object. */
    async function refusalOf(object, like = object) {
      const collection = await cluster.api.collectionOf({ ...like, metadata: { namespace: 'default' } });
      return cluster.api.call('POST', `${collection}?dryRun=All&fieldValidation=Strict`, object).then(
        () => undefined,
        (error) => error.message.replace(/^[^]*?"message":"/, '').slice(0, 300),
      );
    }

    test('the sound manifests pass both', async () => {
      expect(await Promise.all(SOUND.map((object) => refusalOf(object)))).toEqual(SOUND.map(() => undefined));
      expect(await gate(SOUND_TEXT)).toMatchObject({ code: 0 });
    });

    test('a damaged manifest is refused by both or by neither, with either schema', async () => {
      const source = await connect({ kubeconfig: cluster.kubeconfig });
      const servers = await Catalogue.for(SOUND, source).finally(() => source.close());
      expect(servers.isServers).toBe(true);
      const [disagreements, refusals] = [[], []];
      for (const { title, object, original } of damagedManifests(SEED, COUNT)) {
        const [refusal, { code, error }] = await Promise.all([refusalOf(object, original), gate(yaml(object))]);
        if (refusal) refusals.push(title);
        // The server fills these in from the URL, where kubectl needs them to find the URL. It also takes any image.
        const isKubectlsOwn = /^\w+\.(kind|apiVersion) |\.image /.test(title);
        if (refusal && code === 0) disagreements.push(`${title}: passed, but ${refusal}`);
        if (isKubectlsOwn) continue;
        if (!refusal && error) disagreements.push(`${title}: the server accepts it, but ${error}`);
        if (original.kind !== 'ReplicationController' && servers.faultsOf(object).length > 0 !== Boolean(error))
          disagreements.push(`${title}: the server's schema and the bundled one differ`);
      }
      expect(disagreements).toEqual([]);
      expect(refusals.length).toBeGreaterThan(COUNT / 2);
      expect(refusals.length).toBeLessThan(COUNT * 0.95);
    });

    test.each(['*/5 0-6,22 ? JAN-MAR mon', '0,30, * * * *', '@daily', '-0 3 * * *', '0 3- * * *', '*/ * * * *'])(
      'both say the same of the schedule %s',
      async (schedule) => {
        const sound = SOUND.find(({ kind }) => kind === 'CronJob');
        const object = { ...sound, spec: { ...sound.spec, schedule } };
        const [refusal, { error }] = await Promise.all([refusalOf(object), gate(yaml(object))]);
        expect(Boolean(error)).toBe(Boolean(refusal));
      },
    );

    test('unquoted values are text just where kubectl reads them as text', async () => {
      const values =
        'yes No y on OFF tRue 1 010 09 0x1F 0o7 1_000 1.10 .5 1e3 1.2.3 12:30 2026-03-02 +1 0b1 ~ 1e 1m'.split(' ');
      const documents = values.map(
        (value, i) => `{ apiVersion: v1, kind: ConfigMap, metadata: { name: c${i} }, data: { k: ${value} } }\n`,
      );
      const input = documents
        .map((document) => `# A comment tells kubectl that this is no JSON.\n${document}`)
        .join('---\n');
      const { stdout } = await cluster.kubectl(['create', '--dry-run=server', '-o', 'name', '-f', '-'], { input });
      const accepted = values.filter((_, i) => stdout.includes(`configmap/c${i}\n`));
      const passed = [];
      for (const [i, document] of documents.entries())
        if ((await gate(`${document}---\n${yaml(SOUND.at(-1))}`)).code === 0) passed.push(values[i]);
      expect(passed).toEqual(accepted);
      expect(accepted).toContain('1.2.3');
    });

    test("the command uses the cluster's schema as any user, and -k builds a folder", async () => {
      const user = await cluster.user({ clusterRole: 'view' });
      const folder = folderOf({
        'web.yaml': yaml(SOUND[0]),
        'kustomization.yaml': yaml({
          resources: ['web.yaml'],
          patches: [{ target: { name: 'web' }, patch: '- { op: add, path: /spec/replica, value: 3 }' }],
        }),
      });
      const { code, stderr } = await cluster.plugin(['-k', folder], { user });
      expect(stderr).toMatch(
        /kustomize \S+, line \d+: Deployment web: spec.replica is not a field; did you mean replicas/,
      );
      expect([code, stderr]).toEqual([3, expect.stringContaining("The schema is the cluster's own")]);
      const missing = await cluster.plugin(['-k', `${folder}/absent`]);
      expect([missing.code, missing.stderr]).toEqual([3, expect.stringMatching(/kubectl kustomize \S+ failed\n.+/)]);
    });
  },
  { scheduler: false, controllers: false, standIns: false, keepObjects: true },
);
